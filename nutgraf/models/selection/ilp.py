"""Concept-based sentence selection as an integer linear program (Gillick and Favre, 2009)."""

from collections import defaultdict

from nutgraf.models.selection.problem import SelectionProblem, select_by_density

_OBJECTIVE_SCALE = 1e6  # CP-SAT requires integer coefficients


def solve_ilp(problem: SelectionProblem, work_limit: float) -> list[int]:
    """Return the indices of the best selection found within `work_limit` deterministic time."""
    from ortools.sat.python import cp_model

    model = cp_model.CpModel()
    is_selected = [model.new_bool_var("") for _ in problem.lengths]
    model.add(cp_model.LinearExpr.weighted_sum(is_selected, problem.lengths) <= problem.max_words)
    for group in problem.exclusion_groups:
        model.add_at_most_one([is_selected[index] for index in group])
    for candidate_index, providers in problem.prerequisites:
        model.add_bool_or(
            [~is_selected[candidate_index], *(is_selected[index] for index in providers)]
        )

    # The epsilon keeps the selection non-empty when every score is zero.
    variables, gains = list(is_selected), [score + 1 / _OBJECTIVE_SCALE for score in problem.scores]
    for candidates, weight in _merge_concepts(problem).items():
        if (
            any(
                group.issuperset(candidates)
                for group in problem.exclusion_groups_by_candidate[candidates[0]]
            )
            or not candidates[1:]
        ):
            for candidate_index in candidates:  # at most one is selected, so no variable is needed
                gains[candidate_index] += weight
            continue
        is_covered = model.new_bool_var("")
        # A concept is covered if and only if a selected candidate contains it.
        model.add_bool_or([~is_covered, *(is_selected[index] for index in candidates)])
        model.add_bool_and([~is_selected[index] for index in candidates]).only_enforce_if(
            ~is_covered
        )
        variables.append(is_covered)
        gains.append(weight)
    for first_indices, second_indices, gain in problem.pair_bonuses:
        is_paired = model.new_bool_var("")
        for group in (first_indices, second_indices):
            model.add_bool_or([~is_paired, *(is_selected[index] for index in group)])
        variables.append(is_paired)
        gains.append(gain)
    model.maximize(
        cp_model.LinearExpr.weighted_sum(
            variables, [round(gain * _OBJECTIVE_SCALE) for gain in gains]
        )
    )

    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    solver.parameters.random_seed = 0
    solver.parameters.max_deterministic_time = work_limit
    solver.parameters.linearization_level = 2
    # On problems this small, presolve takes longer than the search.
    solver.parameters.cp_model_presolve = solver.parameters.use_sat_inprocessing = False
    solver.parameters.symmetry_level = solver.parameters.cp_model_probing_level = 0
    solver.parameters.cut_level = 0
    solver.parameters.add_lp_constraints_lazily = False
    solver.parameters.catch_sigint_signal = False
    status = solver.solve(model)
    is_solved = status in (cp_model.OPTIMAL, cp_model.FEASIBLE)
    selected_indices = [
        index for index, variable in enumerate(is_selected) if is_solved and solver.value(variable)
    ]
    if status == cp_model.OPTIMAL:
        return selected_indices
    return max(select_by_density(problem), selected_indices, key=problem.compute_objective)


def _merge_concepts(problem: SelectionProblem) -> dict[tuple[int, ...], float]:
    """Sum the weights of concepts that occur in exactly the same candidates."""
    candidates_by_concept = defaultdict(list)
    for candidate_index, concepts in enumerate(problem.concepts):
        for concept in concepts:
            candidates_by_concept[concept].append(candidate_index)
    weight_by_candidates: dict[tuple[int, ...], float] = defaultdict(float)
    for concept, candidates in candidates_by_concept.items():
        weight_by_candidates[tuple(candidates)] += problem.weights[concept]
    return weight_by_candidates
