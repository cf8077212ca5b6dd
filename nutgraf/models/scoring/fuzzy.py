"""Mamdani inference with mean-of-maxima or centroid defuzzification, for all sentences at once."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from pathlib import Path
from typing import Annotated, Self, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, TypeAdapter

from nutgraf.config import DATA_DIRECTORY, Antecedent, Defuzzification
from nutgraf.errors import SettingsError

FloatVector = NDArray[np.float64]
DEFAULT_RULES = DATA_DIRECTORY / "fuzzy_rules.toml"
ANTECEDENTS: tuple[str, ...] = get_args(Antecedent)
GRID = np.linspace(0, 1, 101)
"""The discretized output universe: the values that a rank can take."""


def _validate_triangle(corners: tuple[float, float, float]) -> tuple[float, float, float]:
    if list(corners) != sorted(corners):
        raise ValueError(f"expected a triangle [left foot, peak, right foot], got {list(corners)}")
    return corners


Triangle = Annotated[tuple[float, float, float], AfterValidator(_validate_triangle)]


@dataclass(frozen=True)
class Rule:
    conditions: dict[str, tuple[str, ...]]  # each antecedent is in one of these sets
    rank: str


@dataclass(frozen=True)
class RuleBase:
    sets: dict[str, dict[str, Triangle]]
    rules: list[Rule]

    @classmethod
    def parse(cls, text: str) -> Self:
        document = tomllib.loads(text)
        sets = TypeAdapter(dict[str, dict[str, Triangle]]).validate_python(document.get("sets"))
        lines = (line.partition("#")[0].split() for line in document.get("rules", "").splitlines())
        header, *rows = [cells for cells in lines if cells] or [[]]
        if not {"rank"} < set(header) == sets.keys() <= {*ANTECEDENTS, "rank"}:
            raise ValueError(
                f"sets and rules must both name rank and a subset of {ANTECEDENTS}; "
                f"got sets={list(sets)} and rules={header}"
            )
        rules = []
        for row in rows:
            if len(row) != len(header):
                raise ValueError(f"the rule {' '.join(row)!r} needs {len(header)} cells")
            cells = dict(zip(header, row, strict=True))
            rank = cells.pop("rank")
            conditions = {
                name: tuple(cell.split("|")) for name, cell in cells.items() if cell != "any"
            }
            for name, terms in {**conditions, "rank": (rank,)}.items():
                if not sets[name].keys() >= set(terms):
                    raise ValueError(f"{name} has the sets {list(sets[name])}, not {terms}")
            rules.append(Rule(conditions, rank))
        rule_base = cls(sets, rules)
        rule_base._validate_coverage()
        return rule_base

    def infer_ranks(
        self, inputs: Mapping[str, FloatVector], defuzzification: Defuzzification = "mean_of_maxima"
    ) -> FloatVector:
        """Return each sentence's rank, from 0 to 1. An omitted antecedent is unconstrained."""
        output = np.minimum(
            self.compute_activations(inputs)[:, :, None], self._output_memberships[:, None]
        ).max(axis=0)
        if defuzzification == "centroid":
            output += 1e-12  # a set that lies between two points of `GRID` has no area
            return np.asarray(np.trapezoid(output * GRID) / np.trapezoid(output))
        is_maximum = output == output.max(axis=1, keepdims=True)  # (sentences, grid)
        return np.asarray(is_maximum @ GRID / is_maximum.sum(axis=1))

    def compute_activations(self, inputs: Mapping[str, FloatVector]) -> FloatVector:
        """Return the activation of each output set, as (set_count, sentence_count)."""
        strengths = np.ones((len(self.rules), len(next(iter(inputs.values())))))
        for name in inputs.keys() & self.sets.keys():
            values = np.clip(inputs[name], *self.get_bounds(name))
            degrees = {
                term: _compute_membership(values, corners)
                for term, corners in self.sets[name].items()
            }
            for terms, rules in self._rules_by_condition[name].items():
                disjunction = np.maximum.reduce([degrees[term] for term in terms])
                strengths[rules] = np.minimum(strengths[rules], disjunction)
        ranks = np.array([rule.rank for rule in self.rules])
        return np.array([strengths[ranks == term].max(0, initial=0) for term in self.sets["rank"]])

    @cached_property
    def _rules_by_condition(self) -> dict[str, dict[tuple[str, ...], list[int]]]:
        """The indices of the rules that have each condition, by antecedent."""
        rule_indices: dict[str, dict[tuple[str, ...], list[int]]] = {name: {} for name in self.sets}
        for index, rule in enumerate(self.rules):
            for name, terms in rule.conditions.items():
                rule_indices[name].setdefault(terms, []).append(index)
        return rule_indices

    @cached_property
    def _output_memberships(self) -> FloatVector:
        return np.array(
            [_compute_membership(GRID, corners) for corners in self.sets["rank"].values()]
        )

    def get_bounds(self, name: str) -> tuple[float, float]:
        """Return the outermost peaks; inputs are clipped to them."""
        peaks = [peak for _, peak, _ in self.sets[name].values()]
        return min(peaks), max(peaks)

    def _validate_coverage(self) -> None:
        """Raise ValueError if an input activates no rule; testing triangle vertices suffices."""
        names = [name for name in self.sets if name != "rank"]
        corners = [
            np.unique(np.clip([*self.sets[name].values()], *self.get_bounds(name)))
            for name in names
        ]
        probes = np.array(list(product(*corners)))
        is_uncovered = (
            self.compute_activations(dict(zip(names, probes.T, strict=True))).max(axis=0) == 0
        )
        if is_uncovered.any():
            example = dict(zip(names, probes[is_uncovered][0].tolist(), strict=True))
            raise ValueError(f"no rule fires for {example}")


def load_rules(path: Path | None = None) -> RuleBase:
    try:
        return _parse_rules((path or DEFAULT_RULES).read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SettingsError(f"Cannot use the rules in {path}: {error}") from error


_parse_rules = lru_cache(maxsize=8)(RuleBase.parse)


def _compute_membership(values: FloatVector, corners: Triangle) -> FloatVector:
    from skfuzzy.membership import trimf

    return np.asarray(trimf(values, corners))
