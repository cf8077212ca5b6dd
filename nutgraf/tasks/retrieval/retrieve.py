"""Retrieve the articles relevant to a question: BM25, then embeddings, then a cross-encoder."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from heapq import nlargest
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from nutgraf.config import EmbedSettings
from nutgraf.models.retrieval.query import extract_keywords, get_first_sentence, is_direct_question
from nutgraf.models.retrieval.relevance import (
    FloatArray,
    boost_exact_matches,
    compute_lexical_evidence,
    has_similar_article,
    rank_relevant_articles,
    select_embedding_candidates,
)
from nutgraf.models.retrieval.reranker import has_answering_passage
from nutgraf.models.scoring.embedding import TFIDF, embed_texts
from nutgraf.storage.batches import Batches
from nutgraf.storage.rows import ArticleRow
from nutgraf.storage.search.index import Searcher, extract_lead, tokenize_search_terms
from nutgraf.tasks.topic_table import join_topic_articles

_MAX_HITS = 50
_MAX_ARTICLES = 25  # not counting near-duplicates; bounds the pipeline's running time
_MAX_RERANKED_ARTICLES = 10
_EXCERPTS_PER_ARTICLE = 2
_MIN_PASSAGE_COVERAGE = 0.9  # fraction of the question's term weight
_MAX_PASSAGE_CHARACTERS = 600
# An approximation: the pipeline's sentence splitter would take longer than the search itself.
_SENTENCE_BOUNDARY_PATTERN = re.compile(r"(?<=[a-z]{3}[.!?])\s+|\n\s*\n")


class _SearchHit(NamedTuple):
    version: str
    lead: str
    passage: str  # the first sentence with coverage >= `_MIN_PASSAGE_COVERAGE`, or ""
    excerpts: list[str]  # the sentences with the highest coverage, each prefixed with the title
    term_counts: Counter[str]
    duplicate_key: tuple[str, ...]  # the lead's terms without the title, which a reprint may change


def retrieve_articles(
    question: str,
    searcher: Searcher,
    batches: Batches,
    members: pd.DataFrame,
    embed_settings: EmbedSettings,
) -> pa.Table:
    """Return the `members` that are relevant to `question`, as a `TOPIC_ARTICLES` table."""
    term_counts, term_weights = Counter[str](), defaultdict[str, float](float)
    for keyword, weight in extract_keywords(question):
        for term in tokenize_search_terms(keyword):
            term_counts[term] += 1
            term_weights[term] += weight
    scores_by_version = searcher.search_versions(term_counts, _MAX_HITS)
    articles = batches.read_articles(members[members["version"].isin(scores_by_version)])
    articles_by_version = {row["version"]: row for row in articles.to_pylist()}
    hits = [_build_hit(articles_by_version[version], term_weights) for version in scores_by_version]
    if hits:
        bm25_scores = np.array([*scores_by_version.values()])
        hits = _filter_relevant_hits(question, term_weights, hits, bm25_scores, embed_settings)
    duplicate_keys = list(dict.fromkeys(hit.duplicate_key for hit in hits))[:_MAX_ARTICLES]
    versions = [hit.version for hit in hits if hit.duplicate_key in duplicate_keys]
    return join_topic_articles(members[members["version"].isin(versions)], articles)


def _build_hit(article: ArticleRow, term_weights: Mapping[str, float]) -> _SearchHit:
    title, text = article["title"], article["text"]
    terms_by_sentence = {
        sentence: tokenize_search_terms(sentence)
        for sentence in _SENTENCE_BOUNDARY_PATTERN.split(text)
        if len(sentence) <= _MAX_PASSAGE_CHARACTERS
    }
    coverage = {
        sentence: sum(weight for term, weight in term_weights.items() if term in terms)
        for sentence, terms in terms_by_sentence.items()
    }
    min_coverage = _MIN_PASSAGE_COVERAGE * sum(term_weights.values())
    top_sentences = nlargest(_EXCERPTS_PER_ARTICLE, coverage, key=coverage.__getitem__)
    return _SearchHit(
        version=article["version"],
        lead=extract_lead(title, text),
        passage=next((sentence for sentence in coverage if coverage[sentence] >= min_coverage), ""),
        excerpts=[f"{title or ''} {sentence}" for sentence in top_sentences],
        term_counts=Counter(tokenize_search_terms(f"{title or ''}\n{text}")),
        duplicate_key=tuple(tokenize_search_terms(extract_lead(None, text))),
    )


def _filter_relevant_hits(
    question: str,
    term_weights: Mapping[str, float],
    hits: list[_SearchHit],
    bm25_scores: FloatArray,
    embed_settings: EmbedSettings,
) -> list[_SearchHit]:
    """Return the relevant `hits`, most relevant first."""
    prominent_terms = [set(tokenize_search_terms(f"{hit.lead}\n{hit.passage}")) for hit in hits]
    is_prominent = np.array([[term in terms for term in term_weights] for terms in prominent_terms])
    term_counts = np.array([[hit.term_counts[term] for term in term_weights] for hit in hits])
    weights = np.array([*term_weights.values()])
    article_lengths = np.array([hit.term_counts.total() for hit in hits])
    evidence = compute_lexical_evidence(weights, term_counts, is_prominent, article_lengths)
    if embed_settings.model == TFIDF:
        return [hits[index] for index in rank_relevant_articles(bm25_scores, evidence, None)]

    indices = select_embedding_candidates(evidence)
    if not len(indices):  # avoids loading the embedding model, which takes seconds
        return []
    hits = [hits[index] for index in indices]
    texts = list(dict.fromkeys(text for hit in hits for text in (hit.lead, hit.passage) if text))
    vectors = embed_texts([question, *texts], embed_settings, query_indices=[0])
    similarity_by_text = dict(zip(texts, (vectors[1:] @ vectors[0]).tolist(), strict=True))
    similarities = np.array(
        [max(similarity_by_text[hit.lead], similarity_by_text.get(hit.passage, 0)) for hit in hits]
    )
    similarities = boost_exact_matches(similarities, weights, is_prominent[indices])
    ranking = rank_relevant_articles(bm25_scores[indices], evidence[indices], similarities)
    relevant_hits = [hits[index] for index in ranking]
    if not (relevant_hits and embed_settings.judge):
        return relevant_hits

    top_hits = relevant_hits[:_MAX_RERANKED_ARTICLES]
    if is_direct_question(question):
        # Term overlap is not sufficient here: an article on influenza in Hong Kong has half the
        # terms of "Did Hong Kong drop the bill?".
        passages = [text for hit in top_hits for text in (hit.lead, *hit.excerpts)]
    elif has_similar_article(similarities[ranking]):
        return relevant_hits  # the reranker underestimates relevance to a broad subject
    else:
        passages = [text for hit in top_hits for text in (hit.lead, hit.passage) if text]
    has_answer = has_answering_passage(get_first_sentence(question), passages, embed_settings.judge)
    return relevant_hits if has_answer else []
