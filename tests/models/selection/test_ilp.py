import random
from itertools import combinations

import numpy as np
import pytest

from nutgraf.models.selection.ilp import solve_ilp
from nutgraf.models.selection.problem import (
    PairBonus,
    SelectionProblem,
    compute_knapsack_bound,
    select_by_density,
    select_by_rank,
)


def make_random_problem(seed, size=9, concept_count=12):
    rng = random.Random(seed)
    return SelectionProblem(
        lengths=[rng.randint(1, 12) for _ in range(size)],
        scores=[rng.random() * rng.randint(0, 1) for _ in range(size)],
        concepts=[rng.sample(range(concept_count), rng.randint(0, 5)) for _ in range(size)],
        weights=[rng.random() for _ in range(concept_count)],
        max_words=rng.randint(0, 4 * size),
        exclusion_groups=[rng.sample(range(size), 3) for _ in range(rng.randint(0, 3))],
        prerequisites=[(i, tuple(rng.sample(range(i), rng.randint(0, 2)))) for i in (3, 7)],
        pair_bonuses=[PairBonus([i, i + 1], [rng.randrange(size)], rng.random()) for i in (0, 4)],
    )


def is_feasible(problem, selected_indices):
    return (
        sum(problem.lengths[i] for i in selected_indices) <= problem.max_words
        and all(len(set(group) & set(selected_indices)) <= 1 for group in problem.exclusion_groups)
        and all(
            i not in selected_indices or set(providers) & set(selected_indices)
            for i, providers in problem.prerequisites
        )
    )


@pytest.mark.parametrize("seed", range(40))
def test_solve_ilp_matches_brute_force(seed):
    problem = make_random_problem(seed)
    subsets = (subset for size in range(10) for subset in combinations(range(9), size))
    optimum = max(
        problem.compute_objective(subset) for subset in subsets if is_feasible(problem, subset)
    )
    selected_indices = solve_ilp(problem, work_limit=5)
    assert is_feasible(problem, selected_indices)
    assert problem.compute_objective(selected_indices) == pytest.approx(optimum, abs=1e-4)


@pytest.mark.parametrize("work_limit", [1e-9, 0.005])
def test_solve_ilp_is_feasible_and_deterministic_at_low_work_limit(work_limit):
    problem = make_random_problem(1, size=200, concept_count=300)
    selected_indices = solve_ilp(problem, work_limit)
    assert is_feasible(problem, selected_indices)
    assert (
        problem.compute_objective(selected_indices)
        >= problem.compute_objective(select_by_density(problem))
        > 0
    )
    assert solve_ilp(problem, work_limit) == selected_indices


def test_select_by_rank_skips_infeasible_and_redundant_candidates():
    problem = SelectionProblem([5, 5, 9, 5], [0] * 4, [[]] * 4, [], max_words=10)
    ranks, similarity = np.array([1, 0.8, 0.9, 0.5]), np.eye(4)
    similarity[0, 1] = 0.9
    assert select_by_rank(problem, ranks) == [0, 1]
    assert select_by_rank(problem, ranks, similarity) == [0, 3]


def test_compute_knapsack_bound_takes_highest_density_first():
    assert compute_knapsack_bound(np.array([2.0, 6.0]), np.array([4, 3]), max_words=5) == 6 + 2 / 2
