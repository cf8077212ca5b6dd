"""Time fuzzy inference against scikit-fuzzy's simulator, on the shipped rules.

Usage: python benchmarks/fuzzy_inference.py
"""

import operator
import time
import timeit
from functools import reduce

import numpy as np
from skfuzzy import control, trimf

from nutgraf.models.scoring.fuzzy import ANTECEDENTS, GRID, FloatVector, RuleBase, load_rules

SENTENCE_COUNT = 1000  # about one topic of 25 articles
SIMULATED_SENTENCE_COUNT = 100


def generate_random_inputs(sentence_count: int) -> dict[str, FloatVector]:
    rng = np.random.default_rng(0)
    inputs = {name: rng.random(sentence_count) for name in ANTECEDENTS}
    return inputs | {"length": rng.integers(1, 70, sentence_count).astype(float)}


def simulate_ranks(rules: RuleBase, inputs: dict[str, FloatVector]) -> tuple[FloatVector, float]:
    """Return the simulator's ranks and its inference time in seconds, excluding setup."""
    variables = {
        name: control.Antecedent(np.linspace(*rules.get_bounds(name), 201), name) for name in inputs
    }
    variables["rank"] = control.Consequent(GRID, "rank", defuzzify_method="mom")
    for name, variable in variables.items():
        for term, vertices in rules.sets[name].items():
            variable[term] = trimf(variable.universe, vertices)
    system = control.ControlSystem()
    for rule in rules.rules:
        disjunctions = [
            reduce(operator.or_, [variables[name][term] for term in terms])
            for name, terms in rule.conditions.items()
        ]
        system.addrule(
            control.Rule(reduce(operator.and_, disjunctions), variables["rank"][rule.rank])
        )
    simulation = control.ControlSystemSimulation(system)
    ranks, start_time = [], time.perf_counter()
    for values in zip(*inputs.values(), strict=True):
        simulation.inputs(dict(zip(inputs, values, strict=True)))
        simulation.compute()
        ranks.append(simulation.output["rank"])
    return np.array(ranks), time.perf_counter() - start_time


def main() -> None:
    rules, inputs = load_rules(), generate_random_inputs(SENTENCE_COUNT)
    nutgraf_seconds = (
        min(timeit.repeat(lambda: rules.infer_ranks(inputs), number=1, repeat=20)) / SENTENCE_COUNT
    )
    simulator_ranks, total_seconds = simulate_ranks(
        rules, {name: values[:SIMULATED_SENTENCE_COUNT] for name, values in inputs.items()}
    )
    simulator_seconds = total_seconds / SIMULATED_SENTENCE_COUNT
    max_difference = np.abs(
        rules.infer_ranks(inputs)[:SIMULATED_SENTENCE_COUNT] - simulator_ranks
    ).max()
    print(
        f"{len(rules.rules)} rules: {nutgraf_seconds * 1e6:.1f} µs per sentence, "
        f"simulator {simulator_seconds * 1e3:.0f} ms"
    )
    print(
        f"{simulator_seconds / nutgraf_seconds:,.0f} times as fast; "
        f"maximum difference {max_difference:.4f}, grid step {GRID[1]}"
    )


if __name__ == "__main__":
    main()
