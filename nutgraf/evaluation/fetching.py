"""Loaders of the models that methods and metrics use. Loading a model downloads it."""

from collections.abc import Callable
from functools import partial

from nutgraf.config import Settings
from nutgraf.evaluation.metrics import (
    DEFAULT_BERTSCORE_MODEL,
    DEFAULT_WORD_VECTORS,
    BertScore,
    load_word_vectors,
)
from nutgraf.models.generation.loading import load_generator
from nutgraf.models.retrieval.reranker import load_reranker
from nutgraf.models.scoring.embedding import TFIDF, embed_texts
from nutgraf.models.text.parser import load_parser

ModelLoaders = dict[str, Callable[[], object]]


def get_model_loaders(settings: Settings) -> ModelLoaders:
    """Return CPU loaders for the models in `settings`: the downloading machine may have no GPU."""
    loaders: ModelLoaders = {}
    if settings.resolve.needs_parser or settings.generate.generator:
        loaders[settings.resolve.parser] = partial(load_parser, settings.resolve.parser)
    if settings.embed.model != TFIDF:
        embed_settings = settings.embed.model_copy(update={"device": "cpu", "precision": "float32"})
        loaders[embed_settings.model] = partial(embed_texts, ["A test."], embed_settings)
        if embed_settings.judge:
            loaders[embed_settings.judge] = partial(load_reranker, embed_settings.judge)
    if generator_name := settings.generate.generator:
        loaders[generator_name] = partial(
            load_generator, generator_name, device="cpu", precision="float32"
        )
    return loaders


def get_metric_model_loaders() -> ModelLoaders:
    return {DEFAULT_WORD_VECTORS: load_word_vectors, DEFAULT_BERTSCORE_MODEL: BertScore}
