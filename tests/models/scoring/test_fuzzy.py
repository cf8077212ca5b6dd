import numpy as np
import pytest

from benchmarks.fuzzy_inference import generate_random_inputs, simulate_ranks
from nutgraf.errors import SettingsError
from nutgraf.models.scoring.fuzzy import ANTECEDENTS, GRID, RuleBase, load_rules

TWO_RULES = '''
rules = """
position  rank
early     good
late      poor
"""
[sets.position]
early = [0, 0, 1]
late = [0, 1, 1]
[sets.rank]
poor = [0, 0, 0.5]
good = [0.5, 1, 1]
'''


def test_infer_ranks_returns_mean_of_maxima():
    # At position 0.2, `good` is clipped at 0.8, so its maximum spans ranks 0.9 to 1.
    ranks = RuleBase.parse(TWO_RULES).infer_ranks({"position": np.array([0, 0.2, 1])})
    assert ranks == pytest.approx([1, 0.95, 0], abs=0.005)


def test_infer_ranks_returns_centroid():
    # At position 0.2, `poor` and `good` have areas 0.09 and 0.24, and a total moment of 0.219.
    inputs = {"position": np.array([0, 0.2, 0.5, 1])}
    ranks = RuleBase.parse(TWO_RULES).infer_ranks(inputs, "centroid")
    assert ranks == pytest.approx([5 / 6, 0.219 / 0.33, 0.5, 1 / 6], abs=0.001)


def test_infer_ranks_matches_scikit_fuzzy():
    rules, inputs = load_rules(), generate_random_inputs(12)
    assert rules.infer_ranks(inputs) == pytest.approx(simulate_ranks(rules, inputs)[0], abs=GRID[1])


@pytest.mark.parametrize("omitted_antecedent", [None, *ANTECEDENTS])
def test_default_rules_cover_every_input(omitted_antecedent):
    inputs = generate_random_inputs(20_000)
    inputs["length"] *= 5
    for values in inputs.values():
        values[:5000] = values[:5000].round()
    inputs.pop(omitted_antecedent, None)
    assert load_rules().compute_activations(inputs).max(axis=0).min() > 0


@pytest.mark.parametrize(
    ("old_text", "new_text", "message"),
    [
        ("late      poor\n", "", "no rule fires for .'position': 1.0"),
        ("late      poor", "later poor", "position has the sets"),
        ("late      poor", "late", "needs 2 cells"),
        ("[0, 1, 1]", "[1, 0, 1]", "left foot, peak, right foot"),
        ("position", "place", "must both name rank"),
    ],
)
def test_load_rules_rejects_invalid_file(tmp_path, old_text, new_text, message):
    (tmp_path / "rules.toml").write_text(TWO_RULES.replace(old_text, new_text))
    with pytest.raises(SettingsError, match=message):
        load_rules(tmp_path / "rules.toml")
