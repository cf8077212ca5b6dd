import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nutgraf.models.generation.importance import compute_cosine_importance, compute_summary_recall
from nutgraf.models.generation.mmr import (
    compute_lcs_lengths,
    compute_marginal_relevance,
    normalize_scores,
    select_attended_sentences,
)


@given(st.text("abc", max_size=9), st.text("abc", max_size=9))
def test_compute_lcs_lengths_matches_dynamic_programming(first_terms, second_terms):
    table = np.zeros((len(first_terms) + 1, len(second_terms) + 1))
    for i, j in np.ndindex(len(first_terms), len(second_terms)):
        table[i + 1, j + 1] = max(
            table[i, j] + (first_terms[i] == second_terms[j]), table[i, j + 1], table[i + 1, j]
        )
    assert compute_lcs_lengths([first_terms], second_terms) == [table[-1, -1]]


def test_compute_marginal_relevance_subtracts_rouge_l_precision():
    sentences = [["the", "dam", "broke", "today"], ["rain", "fell"]]
    relevance = compute_marginal_relevance(
        np.array([1, 0.5]), sentences, "The old dam broke.", balance=0.6
    )
    assert relevance == pytest.approx([0.6 - 0.4 * 3 / 4, 0.3])


def test_select_attended_sentences_returns_top_k_with_positive_weights():
    relevance = np.array([-0.2, 0.5, -np.inf, 0.1])
    assert select_attended_sentences(relevance, k=2, reweight=False) == {1: 1, 3: 1}
    assert select_attended_sentences(relevance, k=None, reweight=True) == {1: 0.5, 3: 0.1, 0: 0.001}


def test_normalize_scores_maps_to_unit_interval():
    assert normalize_scores([2, 4, 3]).tolist() == [0, 1, 0.5]
    assert normalize_scores([7, 7]).tolist() == [1, 1]


def test_compute_cosine_importance_ranks_off_topic_sentence_last():
    scores = compute_cosine_importance(
        ["The dam broke.", "Floods followed the dam break.", "Tea is up."]
    )
    assert scores.argmin() == 2
    assert compute_cosine_importance(["It is.", ""]).tolist() == [0, 0]


def test_compute_summary_recall_averages_over_references():
    assert compute_summary_recall(["The dam broke."], ["The old dam held.", "Rain."]) == [0.25]
