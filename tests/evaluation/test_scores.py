import pandas as pd
import pytest
from scipy.stats import binom

from nutgraf.errors import InputError
from nutgraf.evaluation.scores import format_table, score_systems

REFERENCES = {f"t{number}": ["red sky at dawn"] for number in range(100)}
PERFECT_SUMMARIES = dict.fromkeys(REFERENCES, "Red sky at dawn.")
HALF_OF_SUMMARIES = dict(list(PERFECT_SUMMARIES.items())[:50])


def test_score_systems_gives_binomial_interval_for_missing_summaries():
    frame = score_systems({"half": HALF_OF_SUMMARIES}, REFERENCES, {}, max_words=10)
    assert list(frame["metric"]) == [
        f"rouge-{order}-{kind}" for kind in ("recall", "f1") for order in ("1", "2", "su4", "l")
    ]
    for row in frame.itertuples():
        assert (row.mean, row.topics, row.missing) == (50, 100, 50)
        assert (row.low, row.high) == pytest.approx(binom.interval(0.95, 100, 0.5), abs=1.1)


def test_score_systems_intervals_ignore_topic_order_and_other_systems():
    single_system_scores = score_systems({"half": HALF_OF_SUMMARIES}, REFERENCES, {}, max_words=10)
    reversed_references = dict(reversed(REFERENCES.items()))
    two_system_scores = score_systems(
        {"perfect": PERFECT_SUMMARIES, "half": HALF_OF_SUMMARIES},
        reversed_references,
        {},
        max_words=10,
    )
    pd.testing.assert_frame_equal(
        two_system_scores[8:].reset_index(drop=True), single_system_scores
    )


def test_score_systems_truncates_texts_for_every_metric():
    references = {"a": ["ferry sank at dawn today"], "b": ["bakers sold warm bread today"]}
    summaries = {"a": "Ferry sank at dawn, pigs say.", "b": "Bakers sold warm bread to pigs."}
    frame = score_systems(
        {"ours": summaries}, references, references, max_words=4, metrics=["cider", "copied"]
    )
    assert list(frame["metric"][8:]) == ["cider", "copied-1", "copied-2", "copied-3"]
    assert list(frame["mean"]) == pytest.approx([100] * 12)


@pytest.mark.parametrize(
    ("references", "options", "message"),
    [
        ({}, {}, "No references to score"),
        ({"a": [" "]}, {}, "'a' has no references"),
        (REFERENCES, {"max_words": 0}, "1 or more"),
        (REFERENCES, {"metrics": ["blue"]}, "bleu, meteor"),
        (REFERENCES, {"metrics": ["copied"]}, "'t0' has no articles"),
    ],
)
def test_score_systems_rejects_invalid_input(references, options, message):
    with pytest.raises(InputError, match=message):
        score_systems({"half": HALF_OF_SUMMARIES}, references, {}, **{"max_words": 10, **options})


def test_format_table_returns_aligned_markdown():
    frame = pd.DataFrame(
        [
            ("lead", "rouge-su4-recall", 9.5, 9.0, 10.2, 0),
            ("lead", "cider", 7.0, 6.0, 8.0, 0),
            ("a|b", "rouge-su4-recall", 12.25, 11.0, 13.0, 2),
            ("a|b", "cider", 16.0, 15.0, 17.0, 2),
        ],
        columns=["system", "metric", "mean", "low", "high", "missing"],
    )
    assert format_table(frame).splitlines() == [
        r"| System | R-SU4 rec. |      CIDEr | Missing |",
        r"| ------ | ---------: | ---------: | ------: |",
        r"| lead   |  9.50 ±0.6 |  7.00 ±1.0 |       0 |",
        r"| a\|b   | 12.25 ±1.0 | 16.00 ±1.0 |       2 |",
    ]
    assert "Missing" not in format_table(frame[:2])
