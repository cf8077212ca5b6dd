"""PG-MMR as published, without the faithfulness check. Its summaries are for scoring only."""

from nutgraf.config import GenerateSettings
from nutgraf.evaluation.corpus import Corpus
from nutgraf.models.generation.loading import load_generator
from nutgraf.models.generation.paper import VARIANTS, PaperTopic, generate_unchecked_summaries
from nutgraf.models.text.edits import apply_edits
from nutgraf.models.text.sentences import split_sentences

UNCHECKED_VARIANTS = {
    f"pg-{name.lower().removeprefix('pg-')}": variant for name, variant in VARIANTS.items()
}


def run_unchecked_variant(
    name: str, corpus: Corpus, settings: GenerateSettings
) -> dict[str, list[str]]:
    """Return each topic's generated sentences; `settings.generator` defaults to `pointer`."""
    generator = load_generator(
        settings.generator or "pointer", device=settings.device, precision=settings.precision
    )
    references = corpus.get_references()
    topics = {
        topic_id: PaperTopic(list(map(split_sentence_texts, texts)), references[topic_id])
        for topic_id, texts in corpus.get_article_texts().items()
    }
    return dict(
        zip(
            topics,
            generate_unchecked_summaries([*topics.values()], generator, UNCHECKED_VARIANTS[name]),
            strict=True,
        )
    )


def split_sentence_texts(text: str) -> list[str]:
    return [apply_edits(text, sentence.span) for sentence in split_sentences(text)]
