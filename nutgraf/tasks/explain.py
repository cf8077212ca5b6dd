"""Explain each sentence's selection from the pipeline's intermediate tables."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TypedDict

import pyarrow as pa

from nutgraf.config import Settings
from nutgraf.models.scoring.fuzzy import FloatVector, Rule, RuleBase, load_rules
from nutgraf.models.text.tokens import extract_stems, tokenize_words
from nutgraf.progress import track_progress
from nutgraf.sources.topics import Topic
from nutgraf.storage.rows import Citation
from nutgraf.storage.schemas import CITATION
from nutgraf.tasks.pipeline import InMemoryPipeline, build_query_table, limit_blas_threads
from nutgraf.tasks.schemas import CandidateRow, SelectionRow
from nutgraf.tasks.stage import build_lookup, get_column_values, split_by_topic
from nutgraf.tasks.stages.compose import build_summary_table, collect_drafts, split_small_topics
from nutgraf.tasks.stages.rank import compute_antecedents
from nutgraf.tasks.stages.resolve import get_first_candidates
from nutgraf.tasks.stages.weigh import ConceptIndex
from nutgraf.tasks.tables import read_rows

_REJECTED_SENTENCE_COUNT = 3
_NAMED_VALUES = pa.list_(pa.struct([("name", pa.string()), ("value", pa.float64())]))
EXPLANATION = pa.struct(
    [
        ("text", pa.string()),
        ("chosen", pa.bool_()),
        ("citations", pa.list_(CITATION)),
        *((name, _NAMED_VALUES) for name in ("concepts", "antecedents", "rules", "ranks")),
        ("cluster", pa.int64()),
        ("cluster_size", pa.int64()),
        ("against", pa.list_(pa.string())),
    ]
)


class _Explanation(TypedDict):
    """One element of the `explanation` column, before conversion to `EXPLANATION`."""

    text: str
    chosen: bool
    citations: list[Citation]
    concepts: list[tuple[str, float]]
    antecedents: list[tuple[str, float]]
    rules: list[tuple[str, float]]
    ranks: list[tuple[str, float]]
    cluster: int
    cluster_size: int
    against: list[str]


def explain_topics(articles: pa.Table, topics: Mapping[str, Topic], settings: Settings) -> pa.Table:
    """Return the table of `summarize_topics` with an `explanation` column."""
    articles, drafts = split_small_topics(articles, settings.min_articles)
    explanations_by_topic = {}
    for topic_id, topic_articles in track_progress(split_by_topic(articles).items(), "topics"):
        pipeline = InMemoryPipeline(topic_articles, build_query_table(topic_articles, topics))
        result = pipeline.compute_drafts(settings)
        drafts += collect_drafts(topic_articles, result)
        if not result.failures and len(pipeline.stage_inputs["candidates"]):
            explainer = _SelectionExplainer(settings, pipeline.stage_inputs)
            with limit_blas_threads():  # the antecedents must equal those of the rank stage
                explanations_by_topic[topic_id] = explainer.explain_sentences()
    table = build_summary_table(drafts, settings)
    explanations = [
        explanations_by_topic.get(topic_id, []) for topic_id in get_column_values(table, "topic_id")
    ]
    return table.append_column("explanation", pa.array(explanations, pa.list_(EXPLANATION)))


class _SelectionExplainer:
    """Explains one topic's selection, given its intermediate `tables` by stage input name."""

    def __init__(self, settings: Settings, tables: Mapping[str, pa.Table]) -> None:
        self._settings, self._embeddings = settings, tables["embeddings"]
        self._sentences = get_first_candidates(tables["candidates"])
        self._index_by_sentence = {
            row.sentence_id: index for index, row in enumerate(self._sentences)
        }
        self._concept_index = ConceptIndex(tables["concepts"])
        self._ranks = build_lookup(tables["ranks"], "sentence_id", "ranks")
        self._clusters = build_lookup(tables["clusters"], "sentence_id", "cluster")
        self._cluster_sizes = Counter(self._clusters.values())
        candidates = read_rows(tables["candidates"], CandidateRow)
        # The generate stage may have changed the text and citations of a selected candidate.
        self._selected_rows = [
            replace(candidates[row.candidate_id], text=row.text, citations=row.citations)
            for row in read_rows(tables["selection"], SelectionRow)
        ]

    def explain_sentences(self) -> list[_Explanation]:
        return [
            *(self._explain_sentence(row, is_selected=True) for row in self._selected_rows),
            *(self._explain_sentence(row, is_selected=False) for row in self._find_top_rejected()),
        ]

    def _find_top_rejected(self) -> list[CandidateRow]:
        """Return the unselected sentences with the highest individual scores."""
        settings, sum_weights = self._settings.select, self._concept_index.sum_weights
        max_weight = max(sum_weights(row.text) for row in self._sentences) or 1

        def score_sentence(row: CandidateRow) -> float:
            concept_score = sum_weights(row.text) / max_weight
            rank_score = float(sum(self._ranks[row.sentence_id]))
            return settings.concept_weight * concept_score + settings.rank_weight * rank_score

        selected_ids = {row.sentence_id for row in self._selected_rows}
        rejected_rows = (row for row in self._sentences if row.sentence_id not in selected_ids)
        return sorted(rejected_rows, key=score_sentence, reverse=True)[:_REJECTED_SENTENCE_COUNT]

    def _explain_sentence(self, row: CandidateRow, *, is_selected: bool) -> _Explanation:
        index, cluster = self._index_by_sentence[row.sentence_id], self._clusters[row.sentence_id]
        names, weights = self._concept_index.names, self._concept_index.weights
        concept_weights = {
            _find_surface_form(names[concept], row.text): weights[concept]
            for concept in self._concept_index.find_concept_indices(row.text)
        }
        activations = {
            rule: values[index] for rule, values in self._rule_activations.items() if values[index]
        }
        return _Explanation(
            text=row.text,
            chosen=is_selected,
            citations=row.citations,
            concepts=_sort_by_value(concept_weights),
            antecedents=[(name, values[index]) for name, values in self._antecedents.items()],
            rules=_sort_by_value(activations),
            ranks=list(zip(self._settings.rank.rankers, self._ranks[row.sentence_id], strict=True)),
            cluster=cluster,
            cluster_size=self._cluster_sizes[cluster],
            against=[] if is_selected else self._list_rejection_factors(row),
        )

    def _list_rejection_factors(self, row: CandidateRow) -> list[str]:
        """List the factors in a sentence's rejection; the ILP optimum has no single cause."""
        settings, factors = self._settings.select, []
        for number, selected_row in enumerate(self._selected_rows, 1):
            is_same_cluster = (
                self._clusters[selected_row.sentence_id] == self._clusters[row.sentence_id]
            )
            if is_same_cluster and settings.strategy != "top_rank":
                factors.append(f"sentence {number} is of the same cluster")
        find_indices = self._concept_index.find_concept_indices
        if indices := set(find_indices(row.text)):
            covered_concepts = {
                index
                for selected_row in self._selected_rows
                for index in find_indices(selected_row.text)
            }
            gain = sum(
                self._concept_index.weights[index] for index in sorted(indices - covered_concepts)
            )
            factors.append(f"its concepts would add {gain:.2f} to the summary's")
        if row.word_count < settings.min_sentence_words:
            factors.append(f"it is shorter than {settings.min_sentence_words} words")
        remaining_words = self._settings.words - sum(
            selected_row.word_count for selected_row in self._selected_rows
        )
        factors.append(
            f"it has {row.word_count} words, and the summary has room for {remaining_words}"
        )
        return factors

    @cached_property
    def _antecedents(self) -> dict[str, FloatVector]:
        settings = self._settings.rank
        if "fuzzy" not in settings.rankers:
            return {}
        antecedents = compute_antecedents(self._sentences, self._concept_index, self._embeddings)
        used_names = load_rules(settings.rules).sets.keys() - set(settings.without)
        return {name: values for name, values in antecedents.items() if name in used_names}

    @cached_property
    def _rule_activations(self) -> dict[str, FloatVector]:
        """Each rule's activation for each sentence, by the rule's description."""
        if not (antecedents := self._antecedents):
            return {}
        rule_base, activations_by_rule = load_rules(self._settings.rank.rules), {}
        for rule in rule_base.rules:
            activations = RuleBase(rule_base.sets, [rule]).compute_activations(antecedents)
            activations_by_rule[_format_rule(rule, antecedents)] = activations.max(axis=0)
        return activations_by_rule


def _format_rule(rule: Rule, antecedents: Mapping[str, FloatVector]) -> str:
    conditions = (
        f"{name} is {' or '.join(set_names)}"
        for name, set_names in rule.conditions.items()
        if name in antecedents
    )
    return f"if {', '.join(conditions) or 'anything'}, then rank is {rule.rank}"


def _find_surface_form(concept: str, text: str) -> str:
    """Return the first words of `text` whose stems equal `concept`."""
    concept_stems, text_stems = concept.split(), extract_stems(text)
    size = len(concept_stems)
    start = next(
        index
        for index in range(len(text_stems))
        if text_stems[index : index + size] == concept_stems
    )
    return " ".join(tokenize_words(text)[start : start + size])


def _sort_by_value(values: Mapping[str, float]) -> list[tuple[str, float]]:
    """Return the items of `values`, highest value first."""
    return sorted(values.items(), key=lambda item: -item[1])
