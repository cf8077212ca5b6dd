"""The terms and constraints with which the selection ILP yields coherent passages."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

from nutgraf.models.passages.additions import AdditionScores
from nutgraf.models.passages.redundancy import is_redundant
from nutgraf.models.passages.scorer import SentenceScores
from nutgraf.models.selection.problem import PairBonus, SelectionProblem


class PassageWeights(NamedTuple):
    """Objective terms for a 100-word summary, where the concept coverage term is at most 1."""

    importance: float  # scaled by the sentence's fraction of `max_words`
    min_importance: float  # a less important sentence has a negative score
    missing_previous: float
    missing_referent: float
    boilerplate: float
    outdated: float
    edit: float
    dispute: float  # for all claims of the first dispute
    source_change: float
    older_source: float
    addition_value: float
    addition_harm: float
    supersedes: float


NEWS_WEIGHTS = PassageWeights(
    importance=1.0,
    min_importance=0.12,
    missing_previous=0.35,
    missing_referent=0.12,
    boilerplate=0.6,
    outdated=0.3,
    edit=0.015,
    dispute=1.6,
    source_change=0.05,
    older_source=0.17,
    addition_value=0.5,
    addition_harm=0.55,
    supersedes=1.2,
)
# Query-relevant facts can occur in any article, so the `source_change` penalty is lower.
QUERY_WEIGHTS = PassageWeights(
    importance=0.02,
    min_importance=0.0,
    missing_previous=0.03,
    missing_referent=0.005,
    boilerplate=0.15,
    outdated=0.0,
    edit=0.0,
    dispute=0.2,
    source_change=0.003,
    older_source=0.0,
    addition_value=0.0,
    addition_harm=0.0,
    supersedes=0.0,
)
_OPENER_SCORE = 10.0  # exceeds all other terms, so one variant of the opener is selected
_ADDITION_REFERENT_FACTOR = 3.0
_MIN_LEAD_SCORE = 0.15  # a page's subheading may duplicate its lead
_SHORT_ANCHOR_FRACTION = 0.3  # fraction of `max_words`
_MIN_SUPERSEDES = 0.25
_OPENER_OVERLAP_MARGIN, _ARTICLE_OVERLAP_MARGIN = 0.1, 0.25  # added to `max_overlap`


@dataclass(frozen=True)
class Variant:
    text: str
    requires: Collection[str]
    provides: Collection[str]
    is_context_dependent: bool
    has_relative_date: bool
    is_edited: bool


@dataclass(frozen=True)
class PassageSentence:
    """A shortlisted sentence. Its variants are consecutive candidates of the ILP."""

    sentence_id: int
    article: str
    position: int
    may_be_older: bool  # its article is undated, or dated before the anchor's day
    scores: SentenceScores
    addition: AdditionScores  # ignored for a sentence of the anchor
    is_parallel_event: bool
    cluster: int
    disputes: Collection[int]
    variants: Sequence[Variant]


def add_passage_terms(
    problem: SelectionProblem,
    sentences: Sequence[PassageSentence],
    weights: PassageWeights,
    max_overlap: float,
) -> SelectionProblem:
    """Extend `problem`, whose candidates are the variants of `sentences`.

    `sentences` are in reading order: the opener, the rest of its article, then the additions.
    """
    return _PassageModel(problem, sentences, weights).build_problem(max_overlap)


class _PassageModel:
    def __init__(
        self,
        problem: SelectionProblem,
        sentences: Sequence[PassageSentence],
        weights: PassageWeights,
    ) -> None:
        self._problem, self._sentences, self._weights = problem, sentences, weights
        self._scale = 100 / max(problem.max_words, 100)
        self._scores = list(problem.scores)
        self._prerequisites: list[tuple[int, tuple[int, ...]]] = []
        self._bonuses: list[PairBonus] = []
        self._candidates: list[range] = []
        for sentence in sentences:
            start = self._candidates[-1].stop if self._candidates else 0
            self._candidates.append(range(start, start + len(sentence.variants)))
        self._anchor = sentences[0].article

    def build_problem(self, max_overlap: float) -> SelectionProblem:
        for candidate, variant in zip(
            self._candidates[0], self._sentences[0].variants, strict=True
        ):
            penalty = self._weights.missing_previous * variant.is_context_dependent
            self._scores[candidate] += _OPENER_SCORE - penalty - self._compute_edit_cost(variant)
        for index in range(1, len(self._sentences)):
            self._add_content_terms(index)
            self._add_context_terms(index)
        self._add_dispute_terms()
        return replace(
            self._problem,
            scores=self._scores,
            exclusion_groups=[*self._candidates, *self._find_redundant_groups(max_overlap)],
            prerequisites=self._prerequisites,
            pair_bonuses=self._bonuses,
        )

    def _add_content_terms(self, index: int) -> None:
        sentence, weights = self._sentences[index], self._weights
        importance = sentence.scores.importance
        outdated_score = 0 if sentence.is_parallel_event else sentence.scores.outdated
        value = (
            -weights.outdated * outdated_score - weights.boilerplate * sentence.scores.boilerplate
        )
        if sentence.article != self._anchor:
            # Similarity to the opener raises `importance`, so discount it by the predicted harm.
            importance *= 1 - self._get_harm(sentence)
            value += weights.addition_value * sentence.addition.value
            value += weights.supersedes * sentence.addition.supersedes
            value -= weights.addition_harm * self._get_harm(sentence)
        for candidate, variant in zip(self._candidates[index], sentence.variants, strict=True):
            length_fraction = self._problem.lengths[candidate] / self._problem.max_words
            self._scores[candidate] += (
                weights.importance * (importance - weights.min_importance) * length_fraction
                + self._scale * value
                - self._compute_edit_cost(variant)
            )

    def _add_context_terms(self, index: int) -> None:
        """Penalize missing context, and cancel the penalty if the previous sentence is selected."""
        sentence, earlier_sentence, weights = (
            self._sentences[index],
            self._sentences[index - 1],
            self._weights,
        )
        is_consecutive = (earlier_sentence.article, earlier_sentence.sentence_id + 1) == (
            sentence.article,
            sentence.sentence_id,
        )
        previous_candidates = tuple(self._candidates[index - 1]) if is_consecutive else ()
        is_addition = sentence.article != self._anchor
        penalty = weights.missing_previous * sentence.scores.needs_previous
        if is_addition:
            penalty += weights.source_change + weights.older_source * sentence.may_be_older
        if previous_candidates:
            self._bonuses.append(
                PairBonus(previous_candidates, self._candidates[index], self._scale * penalty)
            )
        providers, is_complete = self._find_providers(index)
        # No referent penalty for contiguous sentences from the lead: name expansion can be wrong.
        referent_factor = 0.0 if is_complete and previous_candidates else 1.0
        if is_addition:
            referent_factor = _ADDITION_REFERENT_FACTOR if sentence.position else 1
        for candidate, variant in zip(self._candidates[index], sentence.variants, strict=True):
            self._prerequisites.append((candidate, tuple(self._candidates[0])))
            if variant.is_context_dependent:
                self._prerequisites.append((candidate, previous_candidates))
            if variant.has_relative_date and is_addition:
                self._prerequisites.append((candidate, ()))  # would resolve to the anchor's date
            self._prerequisites += [
                (candidate, tuple(providers[label]))
                for label in variant.requires
                if label in providers
            ]
            missing_count = sum(label not in providers for label in variant.requires)
            referent_penalty = referent_factor * weights.missing_referent * missing_count
            self._scores[candidate] -= self._scale * (penalty + referent_penalty)

    def _find_providers(self, index: int) -> tuple[dict[str, list[int]], bool]:
        """Return the candidates before sentence `index` by provided label, and `is_complete`.

        `is_complete` is True if every earlier sentence of its article is shortlisted. Then a label
        without a provider is probably common knowledge.
        """
        sentence, providers = self._sentences[index], defaultdict(list)
        earlier_count = 0
        for earlier_sentence, candidates in zip(
            self._sentences[:index], self._candidates, strict=False
        ):
            earlier_count += earlier_sentence.article == sentence.article
            if earlier_sentence.article in (self._anchor, sentence.article):
                for candidate, variant in zip(candidates, earlier_sentence.variants, strict=True):
                    for label in variant.provides:
                        providers[label].append(candidate)
        return providers, earlier_count == sentence.position

    def _add_dispute_terms(self) -> None:
        """Add a `PairBonus` between the first claim of each dispute and each other claim."""
        claims = defaultdict(list)
        for sentence, candidates in zip(self._sentences, self._candidates, strict=True):
            for dispute in sentence.disputes:
                claims[dispute].append(candidates)
        for dispute, (first_claim, *other_claims) in claims.items():
            bonus = self._scale * self._weights.dispute / (1 + dispute) / max(len(other_claims), 1)
            self._bonuses += [
                PairBonus(first_claim, other_claim, bonus) for other_claim in other_claims
            ]
            for candidate in (
                candidate for claim in (first_claim, *other_claims) for candidate in claim
            ):
                self._scores[candidate] -= bonus / 8

    def _find_redundant_groups(self, max_overlap: float) -> Iterator[list[int]]:
        # Ignore clusters for a short anchor: feed items with distinct facts cluster by subject.
        anchor_word_count = sum(
            len(sentence.variants[0].text.split())
            for sentence in self._sentences
            if sentence.article == self._anchor
        )
        uses_clusters = anchor_word_count > _SHORT_ANCHOR_FRACTION * self._problem.max_words
        for (left_index, left), (right_index, right) in combinations(enumerate(self._sentences), 2):
            if not {*left.disputes}.isdisjoint(right.disputes):
                continue
            # A sentence of the same article, or about a later state, must repeat the subject.
            margin = 0.0
            if left.article == right.article:
                margin = _ARTICLE_OVERLAP_MARGIN if left_index else _OPENER_OVERLAP_MARGIN
            elif right.is_parallel_event:
                margin = 1.0 if left.article == self._anchor else _OPENER_OVERLAP_MARGIN
            elif left_index == 0 and right.addition.supersedes > _MIN_SUPERSEDES:
                margin = _ARTICLE_OVERLAP_MARGIN
            is_lead = right.scores.opener > _MIN_LEAD_SCORE and left.article == right.article
            is_same_cluster = uses_clusters and left.cluster == right.cluster
            if (is_same_cluster and (is_lead or not margin)) or is_redundant(
                left.variants[0].text, right.variants[0].text, max_overlap + margin
            ):
                yield [*self._candidates[left_index], *self._candidates[right_index]]

    @staticmethod
    def _get_harm(sentence: PassageSentence) -> float:
        """Return `addition.harm`, or 0 for a dispute or parallel event, which is not redundant."""
        return 0 if sentence.disputes or sentence.is_parallel_event else sentence.addition.harm

    def _compute_edit_cost(self, variant: Variant) -> float:
        return self._scale * self._weights.edit * variant.is_edited
