"""The order of the stages, and the driver that executes them.

Every method uses the same pipeline, with different settings.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol, TypeVar, cast

import pyarrow as pa
from threadpoolctl import threadpool_limits

from nutgraf.config import Settings, compute_digest
from nutgraf.progress import track_progress
from nutgraf.sources.topics import Topic
from nutgraf.storage.rows import DraftRow
from nutgraf.tasks.cache import Cache, CacheReference
from nutgraf.tasks.schemas import QUERIES
from nutgraf.tasks.stage import Stage, StageResult, split_by_topic
from nutgraf.tasks.stages.cluster import CLUSTER
from nutgraf.tasks.stages.compose import (
    COMPOSE,
    build_summary_table,
    collect_drafts,
    split_small_topics,
)
from nutgraf.tasks.stages.embed import EMBED
from nutgraf.tasks.stages.focus import FIND_FOCUS
from nutgraf.tasks.stages.generate import GENERATE
from nutgraf.tasks.stages.keyphrases import FILTER_KEYPHRASES, FIND_KEYPHRASES
from nutgraf.tasks.stages.novelty import FILTER_NOVELTY
from nutgraf.tasks.stages.passages.anchor import ANCHOR
from nutgraf.tasks.stages.passages.disputes import FIND_CLAIMS
from nutgraf.tasks.stages.passages.headline import HEADLINE
from nutgraf.tasks.stages.passages.score import SCORE
from nutgraf.tasks.stages.query_weights import ADD_QUERY_WEIGHTS
from nutgraf.tasks.stages.rank import RANK
from nutgraf.tasks.stages.resolve import RESOLVE
from nutgraf.tasks.stages.segment import SEGMENT
from nutgraf.tasks.stages.select import SELECT, SELECT_PASSAGES
from nutgraf.tasks.stages.shortlist import SHORTLIST_ALL, SHORTLIST_BEST
from nutgraf.tasks.stages.weigh import WEIGH

HandleT = TypeVar("HandleT")
"""How a runner represents a table: as a `StageResult`, a `CacheReference` or a key."""

_GENERATION_BATCH_SIZE = 64  # topics


class StageRunner(Protocol[HandleT]):
    """Runs one stage: in memory, through the cache or as a Prefect task."""

    def __call__(self, stage: Stage[Any], /, **inputs: HandleT) -> HandleT: ...


def run_pipeline(
    run_stage: StageRunner[HandleT],
    settings: Settings,
    articles: HandleT,
    queries: HandleT,
    prior_texts: HandleT | None = None,
    *,
    is_question: bool = False,
) -> HandleT:
    """Execute the stages with `run_stage`, and return each topic's draft.

    Args:
        prior_texts: If given, each draft excludes sentences that restate these texts.
        is_question: Whether the query is a question to answer rather than a subject.
    """
    with limit_blas_threads():
        return _call_stages(run_stage, settings, articles, queries, prior_texts, is_question)


def limit_blas_threads() -> AbstractContextManager[object]:
    """Use one BLAS thread: floating-point sums, and thus summaries, depend on thread count."""
    return cast("AbstractContextManager[object]", threadpool_limits(1, user_api="blas"))


def _call_stages(
    run_stage: StageRunner[HandleT],
    settings: Settings,
    articles: HandleT,
    queries: HandleT,
    prior_texts: HandleT | None,
    is_question: bool,
) -> HandleT:
    strategy = settings.select.strategy
    sentences = selectable_sentences = run_stage(SEGMENT, articles=articles)
    if prior_texts is not None:
        # Weights and scores still come from all sentences, which identify the main event.
        selectable_sentences = run_stage(
            FILTER_NOVELTY, sentences=sentences, prior_texts=prior_texts
        )
    topic = {"articles": articles, "sentences": sentences}
    focus = run_stage(FIND_FOCUS, **topic, queries=queries)
    shortlist = candidates = None
    if settings.weigh.concepts == "keyphrases":
        # The fuzzy ranking paper's algorithm extracts keyphrases after coreference resolution.
        shortlist = run_stage(SHORTLIST_ALL, sentences=selectable_sentences)
        candidates = run_stage(RESOLVE, **topic, shortlist=shortlist)
        keyphrases = run_stage(FIND_KEYPHRASES, candidates=candidates, focus=focus)
        concepts = run_stage(FILTER_KEYPHRASES, keyphrases=keyphrases)
    else:
        concepts = run_stage(WEIGH, **topic, queries=queries)
        if is_question and settings.weigh.concepts == "learned":
            concepts = run_stage(
                ADD_QUERY_WEIGHTS, concepts=concepts, sentences=sentences, queries=queries
            )

    passage_inputs, compose_inputs = {}, {}
    if strategy == "passages":
        scores = run_stage(SCORE, **topic, concepts=concepts, queries=queries)
        compose_inputs["claims"] = run_stage(FIND_CLAIMS, **topic, scores=scores)
        passage_inputs = {"scores": scores, "queries": queries, **compose_inputs}
        shortlist = run_stage(
            ANCHOR,
            articles=articles,
            sentences=selectable_sentences,
            concepts=concepts,
            **passage_inputs,
        )
        passage_inputs["shortlist"] = compose_inputs["shortlist"] = shortlist
    elif shortlist is None and settings.shortlist.sentences:
        shortlist = run_stage(SHORTLIST_BEST, sentences=selectable_sentences, concepts=concepts)
    elif shortlist is None:
        shortlist = run_stage(SHORTLIST_ALL, sentences=selectable_sentences)
    if candidates is None or strategy == "passages":
        candidates = run_stage(RESOLVE, **topic, shortlist=shortlist)

    embeddings = run_stage(EMBED, candidates=candidates, focus=focus)
    ranks = run_stage(RANK, candidates=candidates, concepts=concepts, embeddings=embeddings)
    clusters = run_stage(CLUSTER, embeddings=embeddings)
    inputs = {"candidates": candidates, "concepts": concepts, "clusters": clusters}
    if strategy == "passages":
        selection = run_stage(SELECT_PASSAGES, **inputs, ranks=ranks, **passage_inputs)
    elif strategy == "mmr":
        selection = run_stage(SELECT, **inputs, ranks=ranks, embeddings=embeddings)
    else:
        selection = run_stage(SELECT, **inputs, ranks=ranks)
    if settings.generate.generator:
        selection = run_stage(GENERATE, **inputs, selection=selection)
    return run_stage(
        COMPOSE,
        articles=articles,
        focus=focus,
        headline=run_stage(HEADLINE, articles=articles, focus=focus, selection=selection),
        candidates=candidates,
        selection=selection,
        **compose_inputs,
    )


def compute_pipeline_key(settings: Settings) -> str:
    """Return a digest of the versions, parameters, models and files of the stages in use."""

    def compute_stage_key(stage: Stage[Any], /, **input_keys: str) -> str:
        return stage.compute_key(settings, input_keys)

    return _call_stages(
        compute_stage_key, settings, "articles", "queries", "prior_texts", is_question=False
    )


class InMemoryPipeline:
    """Runs the pipeline on fixed inputs. Stage results are memoized across settings."""

    def __init__(
        self, articles: pa.Table, queries: pa.Table, prior_texts: pa.Table | None = None
    ) -> None:
        self._results = {"articles": StageResult(articles), "queries": StageResult(queries)}
        if prior_texts is not None:
            self._results["prior_texts"] = StageResult(prior_texts)
        self.stage_inputs: dict[str, pa.Table] = {}
        """The table most recently passed to a stage under each input name."""

    def compute_drafts(self, settings: Settings, *, is_question: bool = False) -> StageResult:
        def run_stage(stage: Stage[Any], /, **input_keys: str) -> str:
            inputs = {name: self._results[key] for name, key in input_keys.items()}
            self.stage_inputs.update({name: result.table for name, result in inputs.items()})
            # `Stage.compute_key` would also hash model files, which cannot differ within one run.
            key = compute_digest(stage.name, repr(stage.get_parameters(settings)), input_keys)
            if key not in self._results:
                self._results[key] = stage.run_topics(settings, inputs)
            return key

        prior_texts_key = "prior_texts" if "prior_texts" in self._results else None
        drafts_key = run_pipeline(
            run_stage, settings, "articles", "queries", prior_texts_key, is_question=is_question
        )
        return self._results[drafts_key]


class CachedPipeline:
    """Runs the pipeline on fixed inputs, which it writes to `cache` under `name`."""

    def __init__(
        self,
        cache: Cache,
        name: str,
        create_runner: Callable[[Settings], StageRunner[CacheReference]],
        articles: pa.Table,
        queries: pa.Table,
    ) -> None:
        self._cache, self._create_runner = cache, create_runner
        self._articles, self._queries = (
            cache.write_result(name, compute_digest(str(table.to_pylist())), StageResult(table))
            for table in (articles, queries)
        )

    def compute_drafts(self, settings: Settings, *, is_question: bool = False) -> StageResult:
        run_stage = self._create_runner(settings)
        reference = run_pipeline(
            run_stage, settings, self._articles, self._queries, is_question=is_question
        )
        return self._cache.read_result(reference)


PipelineFactory = Callable[[pa.Table, pa.Table], InMemoryPipeline | CachedPipeline]
"""Creates a pipeline from an articles table and a queries table."""


def summarize_topics(
    articles: pa.Table, topics: Mapping[str, Topic], settings: Settings
) -> pa.Table:
    """Run the pipeline in memory, and return the summary table."""
    articles, skipped_drafts = split_small_topics(articles, settings.min_articles)
    batch_size = _choose_batch_size([settings])
    [drafts] = _compute_topic_drafts(articles, topics, [settings], InMemoryPipeline, batch_size)
    return build_summary_table(drafts + skipped_drafts, settings)


def summarize_with_each_settings(
    articles: pa.Table,
    topics: Mapping[str, Topic],
    settings_variants: Sequence[Settings],
    create_pipeline: PipelineFactory = InMemoryPipeline,
    batch_size: int | None = None,
) -> list[pa.Table]:
    """Return one summary table for each of `settings_variants`, computing shared stages once.

    `batch_size` is the number of topics in each pipeline run: by default 1, or
    `_GENERATION_BATCH_SIZE` if a generator is configured.
    """
    batch_size = batch_size or _choose_batch_size(settings_variants)
    drafts = _compute_topic_drafts(articles, topics, settings_variants, create_pipeline, batch_size)
    return list(map(build_summary_table, drafts, settings_variants))


def build_query_table(articles: pa.Table, topics: Mapping[str, Topic]) -> pa.Table:
    """Return the queries of the `topics` that occur in `articles`."""
    topic_ids = [topic_id for topic_id in split_by_topic(articles) if topic_id in topics]
    return pa.Table.from_pylist([topics[topic_id].model_dump() for topic_id in topic_ids], QUERIES)


def _choose_batch_size(settings_variants: Sequence[Settings]) -> int:
    uses_generator = any(settings.generate.generator for settings in settings_variants)
    return _GENERATION_BATCH_SIZE if uses_generator else 1


def _compute_topic_drafts(
    articles: pa.Table,
    topics: Mapping[str, Topic],
    settings_variants: Sequence[Settings],
    create_pipeline: PipelineFactory,
    batch_size: int,
) -> list[list[DraftRow]]:
    drafts_by_variant: list[list[DraftRow]] = [[] for _ in settings_variants]
    partitions = list(split_by_topic(articles).values())
    batch_starts = range(0, len(partitions), batch_size)
    for start in track_progress(batch_starts, "topics" if batch_size == 1 else "batches"):
        batch_articles = pa.concat_tables(partitions[start : start + batch_size])
        pipeline = create_pipeline(batch_articles, build_query_table(batch_articles, topics))
        for settings, drafts in zip(settings_variants, drafts_by_variant, strict=True):
            drafts += collect_drafts(batch_articles, pipeline.compute_drafts(settings))
    return drafts_by_variant
