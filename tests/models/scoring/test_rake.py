from nutgraf.models.scoring.rake import score_keyphrases


def test_score_keyphrases_sums_degree_over_frequency():
    # flood: degree 2 + 3 + 1 over 3; warning: 2 + 3 over 2; severe: 3 over 1.
    assert score_keyphrases(["A flood warning, and a severe flood warning.", "The flood."]) == {
        "flood warning": 2 + 2.5,
        "severe flood warning": 3 + 2 + 2.5,
        "flood": 2,
    }


def test_score_keyphrases_ignores_stop_words():
    assert score_keyphrases(["It is what it is."]) == {}
