from nutgraf.evaluation.locations import compute_location_quartiles


def test_compute_location_quartiles_uses_first_occurrence_across_articles():
    sources = {
        "dam": ["The dam broke today. Crews fled the town.", "The dam broke. Rain fell all week."],
        "tea": ["Tea prices rose sharply."],
    }
    # The first sentence's trigrams are in sentences 1, 4 and 4; "broke as rain" is in none.
    summary = "The dam broke as rain fell all week. Nothing here is copied. Crews fled the town."
    assert compute_location_quartiles({"a": {"dam": summary}, "b": {}}, sources) == {
        "a": [(1, 2.5, 4, 4), (3, 2, 2, 2)],
        "b": [],
    }
