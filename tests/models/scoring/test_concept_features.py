import pytest

from nutgraf.models.scoring.concept_features import TopicText, compute_concept_features


def test_compute_concept_features_matches_worked_values():
    sentences = [
        "Floods closed Alby.",
        'Crews said, "floods closed roads."',
        "Rain fell.",
        "Floods closed.",
    ]
    topic = TopicText(sentences, [0, 0, 1, 1], [0, 1, 0, 1], [True] * 4, titles=["Floods", "Rain"])
    concepts, _, columns = compute_concept_features(topic)

    def get_features(concept):
        return {name: values[concepts.index(concept)] for name, values in columns.items()}

    bigram = get_features("flood close")
    assert (bigram["article_share"], bigram["count"], bigram["lead_share"]) == (1, 1.5, 0.5)
    assert (bigram["quoted"], bigram["stickiness"]) == (pytest.approx(1 / 3), 1)
    assert (bigram["in_titles"], bigram["first_in_titles"]) == (0, 0.5)
    assert get_features("said flood")["across_a_mark"] == 1
    assert "albi crew" not in concepts
