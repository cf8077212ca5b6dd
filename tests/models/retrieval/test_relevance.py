import numpy as np
import pytest

from nutgraf.models.retrieval.query import extract_keywords, is_direct_question
from nutgraf.models.retrieval.relevance import (
    boost_exact_matches,
    compute_lexical_evidence,
    rank_relevant_articles,
    select_embedding_candidates,
)


def test_extract_keywords_excludes_query_stop_words():
    words = [
        keyword.word
        for keyword in extract_keywords("Describe what the WHO said about Samoa's laws")
    ]
    assert words == ["WHO", "said", "Samoa", "laws"]


def test_extract_keywords_weights_rare_words_and_names_higher():
    weights = dict(extract_keywords("Government measles policy in Turkey or turkey"))
    assert weights["measles"] > weights["policy"] > weights["Government"]
    assert weights["Turkey"] == 2 * weights["turkey"]


def test_extract_keywords_does_not_boost_multiword_names():
    assert [keyword.weight for keyword in extract_keywords("Flu in Hong Kong")] == [
        keyword.weight for keyword in extract_keywords("flu in hong kong")
    ]


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Did the U.S. Senate vote?", True),
        ("why did the ferry sink", True),
        ("Hurricane Rita", False),
        ("Who voted? Why?", False),
        ("Describe the vote. Who won?", False),
        ("Votes\nWho won?", False),
    ],
)
def test_is_direct_question_accepts_only_single_questions(question, expected):
    assert is_direct_question(question) == expected


def test_compute_lexical_evidence_subtracts_required_coverage():
    term_counts = np.array([[1, 1, 1, 1], [2, 0, 0, 0], [2, 0, 0, 0]])
    is_prominent = np.array([[True] * 4, [False] * 4, [False] * 4])
    evidence = compute_lexical_evidence(
        np.array([5, 1, 2, 2]), term_counts, is_prominent, np.array([90, 400, 1600])
    )
    assert evidence == pytest.approx([1 - 0.55, 0.5 * 0.8 - 0.55, 0.5 * 0.5 - 0.55])


def test_rank_relevant_articles_requires_nonnegative_evidence():
    bm25 = np.array([9.0, 8.0, 7.0, 1.0])
    assert rank_relevant_articles(bm25, np.array([-0.1, -0.1, -0.5, -0.1]), None) == []
    assert rank_relevant_articles(bm25, np.array([-0.1, 0.1, -0.5, 0.1]), None) == [0, 1]


def test_rank_relevant_articles_filters_and_reorders_by_cosine():
    bm25, evidence = np.array([9.0, 8.0]), np.array([0.1, 0.1])
    assert rank_relevant_articles(bm25, evidence, np.array([0.1, 0.2])) == []
    assert rank_relevant_articles(bm25, evidence, np.array([0.4, 0.7])) == [1, 0]
    assert rank_relevant_articles(bm25, evidence - 0.3, np.array([0.99, 0.99])) == []
    assert select_embedding_candidates(evidence - 0.3).tolist() == []
    assert select_embedding_candidates(np.array([-0.1, -0.5, -0.3])).tolist() == [0, 2]


def test_boost_exact_matches_raises_cosine_for_rare_terms():
    cosines, is_prominent = np.array([0.1, 0.1]), np.array([[True], [False]])
    assert boost_exact_matches(cosines, np.array([9.0]), is_prominent).tolist() == [0.44, 0.1]
    assert boost_exact_matches(cosines, np.array([2.0]), is_prominent).tolist() == [0.1, 0.1]
