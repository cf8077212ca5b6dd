"""The baselines by method name."""

from nutgraf.evaluation.baselines.dpp import summarize_with_dpp
from nutgraf.evaluation.baselines.erss import summarize_with_erss
from nutgraf.evaluation.baselines.extract_rewrite import summarize_with_extract_rewrite
from nutgraf.evaluation.baselines.opinosis import summarize_with_opinosis
from nutgraf.evaluation.baselines.sentences import BaselineTopic
from nutgraf.evaluation.corpus import Corpus
from nutgraf.evaluation.unchecked import split_sentence_texts
from nutgraf.progress import track_progress
from nutgraf.tasks.pipeline import limit_blas_threads

BASELINES = {
    "dpp": summarize_with_dpp,
    "opinosis": summarize_with_opinosis,
    "extract-rewrite": summarize_with_extract_rewrite,
    "erss": summarize_with_erss,
}


def summarize_with_baseline(name: str, corpus: Corpus, max_words: int) -> dict[str, str]:
    topics = build_baseline_topics(corpus)
    with limit_blas_threads():
        return {
            topic_id: BASELINES[name](topics[topic_id], max_words)
            for topic_id in track_progress(topics, name)
        }


def build_baseline_topics(corpus: Corpus) -> dict[str, BaselineTopic]:
    topics = {}
    for topic_id, texts in corpus.get_article_texts().items():
        topic = corpus.topics[topic_id]
        query = ". ".join(filter(None, [topic.query_title, topic.query_description]))
        articles = [list(filter(str.strip, split_sentence_texts(text))) for text in texts]
        topics[topic_id] = BaselineTopic(articles, query)
    return topics
