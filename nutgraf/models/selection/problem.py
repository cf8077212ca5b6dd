"""The sentence selection problem, and its greedy solvers."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class PairBonus(NamedTuple):
    """An objective term for selecting one candidate from each of two groups."""

    first_indices: Sequence[int]
    second_indices: Sequence[int]
    gain: float


@dataclass(frozen=True)
class SelectionProblem:
    """Maximize the selected candidates' scores plus the weights of the concepts that they cover."""

    lengths: Sequence[int]
    scores: Sequence[float]
    concepts: Sequence[Sequence[int]]  # of each candidate, as indices into `weights`
    weights: Sequence[float]  # non-negative
    max_words: int
    exclusion_groups: Sequence[Sequence[int]] = ()  # at most one candidate per group is selected
    # (candidate, providers): the candidate requires one of its providers
    prerequisites: Sequence[tuple[int, tuple[int, ...]]] = ()
    pair_bonuses: Sequence[PairBonus] = ()

    def compute_objective(self, selected_indices: Collection[int]) -> float:
        selected_set = set(selected_indices)
        covered_concepts = {
            concept
            for candidate_index in selected_indices
            for concept in self.concepts[candidate_index]
        }
        return (
            sum(self.scores[index] for index in selected_indices)
            + sum(self.weights[concept] for concept in sorted(covered_concepts))
            + sum(
                gain
                for first_indices, second_indices, gain in self.pair_bonuses
                if {*first_indices} & selected_set and {*second_indices} & selected_set
            )
        )

    def can_add_candidate(self, candidate_index: int, selected_indices: set[int]) -> bool:
        return (
            candidate_index not in selected_indices
            and sum(self.lengths[index] for index in selected_indices)
            + self.lengths[candidate_index]
            <= self.max_words
            and all(
                selected_indices.isdisjoint(group)
                for group in self.exclusion_groups_by_candidate[candidate_index]
            )
            and not any(
                selected_indices.isdisjoint(group)
                for group in self._prerequisites_by_candidate[candidate_index]
            )
        )

    @cached_property
    def exclusion_groups_by_candidate(self) -> list[list[set[int]]]:
        groups: list[list[set[int]]] = [[] for _ in self.lengths]
        for group in map(set, self.exclusion_groups):
            for candidate_index in group:
                groups[candidate_index].append(group)
        return groups

    @cached_property
    def _prerequisites_by_candidate(self) -> list[list[tuple[int, ...]]]:
        prerequisites: list[list[tuple[int, ...]]] = [[] for _ in self.lengths]
        for candidate_index, providers in self.prerequisites:
            prerequisites[candidate_index].append(providers)
        return prerequisites


def select_by_density(problem: SelectionProblem) -> list[int]:
    """Greedily add the feasible candidate with the highest marginal gain per word."""
    selected_indices: set[int] = set()
    uncovered_weights = list(problem.weights)
    while feasible_indices := [
        index
        for index in range(len(problem.lengths))
        if problem.can_add_candidate(index, selected_indices)
    ]:
        gains = [
            problem.scores[index]
            + sum(uncovered_weights[concept] for concept in problem.concepts[index])
            for index in feasible_indices
        ]
        best_index = feasible_indices[
            int(np.argmax(np.divide(gains, [problem.lengths[index] for index in feasible_indices])))
        ]
        selected_indices.add(best_index)
        for concept in problem.concepts[best_index]:
            uncovered_weights[concept] = 0
    return sorted(selected_indices)


def select_by_rank(
    problem: SelectionProblem,
    ranks: NDArray[np.float64],
    similarity: NDArray[np.float32] | None = None,
    relevance: float = 0.6,
) -> list[int]:
    """Greedily add the feasible candidate with the highest rank.

    With `similarity` this is maximal marginal relevance (Carbonell and Goldstein, 1998).
    """
    selected_indices: set[int] = set()
    redundancy = np.zeros(len(ranks))
    while feasible_indices := [
        index for index in range(len(ranks)) if problem.can_add_candidate(index, selected_indices)
    ]:
        best_index = feasible_indices[
            np.argmax((relevance * ranks - (1 - relevance) * redundancy)[feasible_indices])
        ]
        selected_indices.add(best_index)
        if similarity is not None:
            redundancy = np.maximum(redundancy, similarity[best_index])
    return sorted(selected_indices)


def compute_knapsack_bound(
    values: NDArray[np.float64], lengths: NDArray[np.int64], max_words: int
) -> float:
    """Return the fractional knapsack optimum of `values` within `max_words`, or 1 if it is 0."""
    order = np.argsort(-values / lengths, kind="stable")
    word_counts, totals = np.cumsum(lengths[order]), np.cumsum(values[order])
    return float(np.interp(max_words, [0, *word_counts], [0, *totals])) or 1.0
