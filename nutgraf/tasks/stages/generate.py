"""Generate each summary with PG-MMR from the selected and the highest-weighted candidates."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa

from nutgraf.config import DATA_DIRECTORY, GenerateSettings, Precision, Settings
from nutgraf.models.generation.generator import Generator
from nutgraf.models.generation.loading import load_generator
from nutgraf.models.generation.paper import PaperTopic, estimate_importance
from nutgraf.models.generation.writing import (
    CheckedSentence,
    TopicInput,
    generate_checked_summaries,
)
from nutgraf.models.runtime.hub import get_model_revision
from nutgraf.models.text.parser import get_parser_fingerprint, load_parser
from nutgraf.tasks.schemas import CandidateRow, SelectionRow
from nutgraf.tasks.stage import Stage, build_lookup, get_column_values
from nutgraf.tasks.stages.weigh import ConceptIndex
from nutgraf.tasks.tables import read_rows

_MAX_CONTEXT_PROBABILITY = 0.3  # for an unselected sentence, which is added without its context


class GenerateParameters(NamedTuple):
    generate: GenerateSettings
    max_words: int
    parser: str

    @classmethod
    def from_settings(cls, settings: Settings) -> "GenerateParameters":
        return cls(settings.generate, settings.words, settings.resolve.parser)


def generate_summaries(
    parameters: GenerateParameters, topics: Sequence[Mapping[str, pa.Table]]
) -> list[list[SelectionRow]]:
    settings = parameters.generate
    generator = _load_cached_generator(settings.generator, settings.device, settings.precision)
    sources_by_topic, topic_inputs = zip(
        *(_build_topic_input(settings, generator, **tables) for tables in topics), strict=True
    )
    summaries = generate_checked_summaries(
        topic_inputs,
        generator,
        max_words=parameters.max_words,
        k=settings.k,
        balance=settings.balance,
        reweight=settings.reweight,
        beams=settings.beams,
        parser=load_parser(parameters.parser),
    )
    return [
        [_to_selection_row(sentence, sources) for sentence in summary]
        for summary, sources in zip(summaries, sources_by_topic, strict=True)
    ]


def _build_topic_input(
    settings: GenerateSettings,
    generator: Generator,
    *,
    candidates: pa.Table,
    concepts: pa.Table,
    clusters: pa.Table,
    selection: pa.Table,
) -> tuple[list[CandidateRow], TopicInput]:
    """Return the source candidates and the generator's input.

    The sources are the selection, then the best standalone candidate of each remaining cluster.
    """
    rows, concept_index = read_rows(candidates, CandidateRow), ConceptIndex(concepts)
    selected_rows = [
        rows[candidate_id] for candidate_id in get_column_values(selection, "candidate_id")
    ]
    covered_concepts = {
        index for row in selected_rows for index in concept_index.find_concept_indices(row.text)
    }

    def compute_gain_per_word(row: CandidateRow) -> float:
        indices = set(concept_index.find_concept_indices(row.text))
        if row not in selected_rows:
            indices -= covered_concepts
        return sum(concept_index.weights[index] for index in sorted(indices)) / row.word_count

    cluster_by_sentence = build_lookup(clusters, "sentence_id", "cluster")
    best_by_cluster = {cluster_by_sentence[row.sentence_id]: row for row in selected_rows}
    for row in sorted(rows, key=compute_gain_per_word, reverse=True):
        # Generation may delete an entity's introduction, so `requires` must be empty.
        can_follow = not (row.requires or row.is_context_dependent or row.has_relative_date)
        if (
            selected_rows
            and can_follow
            and (row.context_probability or 0) < _MAX_CONTEXT_PROBABILITY
        ):
            best_by_cluster.setdefault(cluster_by_sentence[row.sentence_id], row)
    sources = selected_rows + [row for row in best_by_cluster.values() if row not in selected_rows]
    texts = [row.text for row in sources]
    if settings.importance == "chain" or not sources:
        gains = list(map(compute_gain_per_word, sources))
        return sources, TopicInput(texts, gains, range(len(selected_rows)))

    importance = estimate_importance(settings.importance, PaperTopic([texts]), generator)
    # Only the opener keeps its position, so drop the later sentences that have prerequisites.
    kept_indices = [
        index
        for index, row in enumerate(sources)
        if not (index and (row.requires or row.is_context_dependent))
    ]
    topic_input = TopicInput(
        [texts[index] for index in kept_indices],
        importance[kept_indices].tolist(),
        [0] if kept_indices else [],
    )
    return [sources[index] for index in kept_indices], topic_input


def _to_selection_row(sentence: CheckedSentence, sources: list[CandidateRow]) -> SelectionRow:
    main_source = sources[sentence.source_indices[0]]
    if sentence.text == main_source.text:
        fell_back = not sentence.is_generated and sentence.failure_reason is not None
        return SelectionRow.from_candidate(main_source, fell_back=fell_back)
    citations = [
        citation for index in sentence.source_indices for citation in sources[index].citations
    ]
    return SelectionRow(
        main_source.candidate_id, sentence.text, "generated", citations, fell_back=False
    )


@lru_cache(maxsize=1)
def _load_cached_generator(name: str, device: str, precision: Precision) -> Generator:
    return load_generator(name, device=device, precision=precision)


def _get_model_fingerprints(parameters: GenerateParameters) -> list[str]:
    """Return the model revisions, without the device, so all hosts compute the same cache key."""
    name = parameters.generate.generator
    model = str(DATA_DIRECTORY / "pointer.safetensors") if name == "pointer" else name
    return [get_model_revision(model), get_parser_fingerprint(parameters.parser)]


GENERATE = Stage(
    "generate",
    3,
    SelectionRow,
    generate_summaries,
    GenerateParameters.from_settings,
    _get_model_fingerprints,
    is_batched=True,
)
