import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nutgraf.errors import InputError
from nutgraf.evaluation.rouge import (
    compute_mean_rouge,
    compute_rouge,
    tokenize_stems,
    truncate_words,
)

SUMMARY = (
    "Environmental officers went to the U.S. harbour on Monday.\n"
    "Two children were possibly hurt when a 40-foot ferry sank, the port's technology chief said."
)
REFERENCES = [
    "A ferry sinks in the harbour, and it is possible that a child was hurt.\n"
    "The environment office said that officers go there on Monday.",
    "Technological faults sank the 40 foot ferry.\n"
    "The chief of the port says two children were hurt.",
]


@pytest.mark.parametrize(
    ("max_words", "recall", "f1"),
    [  # printed by ROUGE-1.5.5, for ROUGE-1, 2, SU4 and L
        (100, [66.667, 25.0, 25.455, 50.0], [58.334, 21.739, 21.875, 43.75]),
        (12, [12.5, 0.0, 3.571, 12.5], [12.0, 0.0, 3.39, 12.0]),
    ],
)
def test_compute_rouge_matches_perl_script(max_words, recall, f1):
    scores = compute_rouge(SUMMARY, REFERENCES, max_words=max_words).values()
    assert [score.recall for score in scores] == pytest.approx(recall, abs=0.002)
    assert [score.f1 for score in scores] == pytest.approx(f1, abs=0.002)


def test_compute_rouge_clips_and_pools_matches():
    # 1 + 2 matches, against 2 + 4 reference words and 2 × 3 summary words.
    scores = compute_rouge(
        "red red sky", ["red sea", "red red red sun"], max_words=9, metrics=["rouge-1"]
    )
    assert scores == {"rouge-1": (50, 50)}


@pytest.mark.parametrize(
    ("text", "stems"),
    [
        ("Went children mice", "go child mouse"),
        ("was ran its", "was ran its"),  # too short to be stemmed
        ("environmental professional", "environ profess"),
        ("possibly technology", "possibl technolog"),
        ("café's 40-foot $1,200", "caf s 40 foot 1 200"),
    ],
)
def test_tokenize_stems_matches_perl_script(text, stems):
    assert tokenize_stems(text) == stems.split()


def test_truncate_words_counts_indent_but_not_blank_line():
    assert truncate_words("one two \r\n\n \nthree four five", 4) == ["one", "two", "three", "four"]
    assert truncate_words("one two\n  three four five", 4) == ["one", "two", "three"]


def test_compute_rouge_l_uses_union_of_subsequences():
    scores = compute_rouge("a b x y z. a c v w e.", ["a b c d e"], max_words=100)
    assert scores["rouge-l"].recall == 80


def test_compute_rouge_ignores_line_breaks():
    scores = compute_rouge(SUMMARY, REFERENCES, max_words=100)
    for separator in (" ", "\n"):
        assert compute_rouge(separator.join(SUMMARY.split()), REFERENCES, max_words=100) == scores


WORDS = st.lists(st.sampled_from("abcd"), min_size=1, max_size=80)


@settings(deadline=None)
@given(WORDS, WORDS)
def test_compute_rouge_l_matches_dynamic_programming(summary, reference):
    row = [0] * (len(reference) + 1)
    for word in summary:
        previous_row, row = row, [0]
        for index, reference_word in enumerate(reference):
            row.append(
                previous_row[index] + 1
                if word == reference_word
                else max(previous_row[index + 1], row[-1])
            )
    scores = compute_rouge(" ".join(summary), [" ".join(reference)], max_words=100)
    assert scores["rouge-l"].recall == pytest.approx(100 * row[-1] / len(reference))


def test_compute_mean_rouge_scores_missing_summary_as_zero():
    references = {"a": ["red sky"], "b": ["calm sea"]}
    scores = compute_mean_rouge({"a": "Red sky.", "other": "calm sea"}, references, max_words=9)
    assert set(scores.values()) == {(50, 50)}


def test_compute_rouge_rejects_invalid_arguments():
    with pytest.raises(InputError, match="rouge-su4"):
        compute_rouge("a", ["a"], max_words=9, metrics=["rouge-9"])
    with pytest.raises(InputError, match="references"):
        compute_mean_rouge({}, {}, max_words=9)
