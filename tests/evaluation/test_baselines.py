import math
from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import check_grad

from nutgraf.evaluation.baselines import dpp, erss, opinosis
from nutgraf.evaluation.baselines.registry import BASELINES
from nutgraf.evaluation.baselines.sentences import BaselineTopic

FLOOD = BaselineTopic(
    [
        ["The river flooded the old town on Monday.", "Tea prices rose."],
        ["The river flooded the town.", "A bakery stayed open."],
        ["The river flooded the town.", "Officials closed the school near the river."],
    ]
)


def make_dpp_input():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(5, 7))
    return dpp.DppInput(rng.normal(size=(5, 2)), np.corrcoef(vectors))


def compute_minor(matrix, indices):
    return np.linalg.det(matrix[np.ix_(indices, indices)])


@pytest.mark.parametrize("name", BASELINES)
@pytest.mark.parametrize("articles", [[], [[]], [["It is."]], [[], ["?!", "..."]], FLOOD.articles])
def test_baseline_respects_word_limit_on_any_input(name, articles):
    summary = BASELINES[name](BaselineTopic(articles), 4)
    assert len(summary.split()) in ([4] if articles is FLOOD.articles else range(5))


def test_dpp_loss_matches_enumeration_of_subsets():
    dpp_input, weights = make_dpp_input(), np.array([0.5, -1])
    qualities = np.exp(dpp_input.features @ weights / 2)
    ensemble = dpp_input.kernel * np.outer(qualities, qualities)
    subsets = [subset for size in range(1, 6) for subset in combinations(range(5), size)]
    normalizer = 1 + sum(compute_minor(ensemble, subset) for subset in subsets)
    probability = compute_minor(ensemble, [1, 3]) / normalizer
    constant = math.log(compute_minor(dpp_input.kernel, [1, 3]))
    examples = [(dpp_input, [1, 3])]
    loss, _ = dpp.compute_loss(weights, examples)
    assert loss == pytest.approx(-math.log(probability) + constant + 0.625)
    gradient_error = check_grad(
        lambda point: dpp.compute_loss(point, examples)[0],
        lambda point: dpp.compute_loss(point, examples)[1],
        weights,
    )
    assert gradient_error < 1e-5


def test_dpp_fit_weights_favors_features_of_target_sentences():
    example = dpp.DppInput(np.eye(2), np.eye(2)), [0]
    # Independent sentences: the weight w solves w = 1 - sigmoid(w).
    assert dpp.fit_weights([example]) == pytest.approx([0.401, -0.401], abs=0.05)


def test_dpp_greedy_indices_maximize_determinant_at_each_step():
    kernel, gains = make_dpp_input().kernel, np.array([1, 1.2, 1.1, 0.9, 1.3])
    expected = []
    for _ in range(5):
        scores = [gains[index] * compute_minor(kernel, [*expected, index]) for index in range(5)]
        expected.append(int(np.argmax(scores)))
    assert list(dpp.iterate_greedy_indices(kernel, gains)) == expected


def test_dpp_never_selects_duplicate_sentence():
    assert BASELINES["dpp"](FLOOD, 100).count("The river flooded the town.") == 1


def test_opinosis_scores_path_that_skips_words():
    sentences = ["dam broke .", "dam nearly broke .", "dam held ."]
    [path] = opinosis.find_paths([sentence.split() for sentence in sentences], min_redundancy=2)
    assert (path.tokens, path.positions) == (("dam", "broke"), {0: 1, 1: 2})
    assert path.compute_score() == 2 * math.log2(2) / 2


def test_opinosis_writes_redundant_clause_first():
    sentences = [
        "Officials closed the village school.",
        "On Monday the swollen river flooded the old town.",
        "The swollen river quickly flooded the town.",
    ]
    expected = "The swollen river flooded the town. Officials closed the village school."
    assert BASELINES["opinosis"](BaselineTopic([sentences]), 100) == expected


def test_extract_rewrite_starts_with_headline_of_central_sentence():
    summary = BASELINES["extract-rewrite"](FLOOD, 100).lower()
    assert summary.split(".")[0].replace("the ", "") == "river floods town"
    assert summary.replace("the ", "").count("river floods town.") == 1


def test_erss_clusters_contain_coreference_degrees():
    phrases = [[("old", "dam")], [("old", "dam"), ("tea",)], [("dam",)], [("new", "dam")]]
    assert erss.build_clusters(phrases).tolist() == [[1, 1, 0.8, 0.6], [0, 1, 0, 0]]


@pytest.mark.parametrize(
    ("query", "expected"),
    [("Describe the tea prices", "Tea prices rose."), ("", "The river flooded")],
)
def test_erss_starts_with_cluster_of_query_or_largest_cluster(query, expected):
    assert BASELINES["erss"](FLOOD._replace(query=query), 3) == expected
