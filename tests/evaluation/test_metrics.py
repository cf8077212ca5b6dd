import math
import sys

import pytest

from nutgraf.errors import InputError, SettingsError
from nutgraf.evaluation.metrics import (
    Cider,
    build_scorers,
    compute_bleu,
    compute_copied_percentage,
    compute_meteor,
    validate_metrics,
)


def test_compute_bleu_is_geometric_mean_of_four_precisions():
    pytest.importorskip("sacrebleu")
    expected = 100 * (4 / 5 * 3 / 4 * 2 / 3 * 1 / 2) ** 0.25
    assert compute_bleu("The ferry sank at noon", ["the ferry sank at dawn"]) == pytest.approx(
        expected
    )


def test_compute_meteor_matches_words_stems_and_synonyms():
    pytest.importorskip("wn")
    # All four words match, in one chunk: the penalty is 0.5 × (1 / 4)³.
    score = compute_meteor("The car stopped here.", ["bakers sold bread", "the auto stops here"])
    assert score == pytest.approx(100 * (1 - 0.5 / 64))


def test_validate_metrics_reports_install_command_for_missing_library(monkeypatch):
    monkeypatch.setitem(sys.modules, "sacrebleu", None)
    with pytest.raises(SettingsError, match=r'sacrebleu.*pip install "\.\[metrics\]"'):
        validate_metrics(["cider", "bleu"])


def test_cider_ignores_ngrams_in_every_topic():
    cider = Cider([["the ferry sank"], ["the baker sang"]])
    # "the" has zero weight, so unigrams and bigrams each give 1 / √2, and longer n-grams 0.
    assert cider("the ferry", ["the ferry sank"]) == pytest.approx(100 * 2 / math.sqrt(2) / 4)
    assert cider("the", ["the ferry sank"]) == 0
    with pytest.raises(InputError, match="two topics"):
        Cider([["the ferry sank"]])


def test_vector_extrema_score_uses_largest_magnitude(tmp_path):
    path = tmp_path / "vectors.txt"
    path.write_text("ferry 3 1\nsank 1 -4\nboat 1 0\nrose 0 1\n. . . 5 5\n")
    references = {"a": ["rose", "boat", "unknown"]}
    score = build_scorers("vecs", references, {}, word_vectors=str(path))["vecs"]
    assert score("The ferry sank.", "a") == pytest.approx(60)  # (3, -4) and (1, 0)
    assert score("Nothing known.", "a") == 0


@pytest.mark.parametrize("content", [None, "", "ferry 1 2\nsank 1\n", "not vectors at all\n"])
def test_load_word_vectors_rejects_unreadable_file(tmp_path, content):
    path = tmp_path / "vectors.txt"
    if content is not None:
        path.write_text(content)
    with pytest.raises(SettingsError, match="a word and its numbers"):
        build_scorers("vecs", {}, {}, word_vectors=str(path))


def test_bertscore_matches_reference_implementation():
    references = [
        "A boat went down near the shore.",
        "Rescuers saved forty people after a ferry sank.",
    ]
    topics = {"last": references[1:], "both": references}
    model = "sentence-transformers/all-MiniLM-L6-v2"
    score = build_scorers("bertscore", topics, {}, bertscore_model=model)["bertscore"]
    summary = "The ferry sank off the coast on Monday."
    # From bert-score 0.3.13, with num_layers=6.
    assert score(summary, "last") == pytest.approx(46.83, abs=0.02)
    assert score(summary, "both") == pytest.approx(47.65, abs=0.02)
    assert score("", "both") == 0
    assert 0 < score("ferry " * 600, "both") < 100


def test_bertscore_rejects_directory_without_model(tmp_path):
    with pytest.raises(SettingsError, match="for BERTScore"):
        build_scorers("bertscore", {}, {}, bertscore_model=str(tmp_path))


def test_compute_copied_percentage_respects_sentence_and_article_boundaries():
    sources = ["The ferry sank at dawn", "Divers found it."]
    assert (
        compute_copied_percentage("Divers found it. The ferry sank.", sources, ngram_size=3) == 100
    )
    assert compute_copied_percentage("At dawn divers found gold", sources, ngram_size=1) == 80
    assert compute_copied_percentage("At dawn divers found gold", sources, ngram_size=2) == 50
    assert compute_copied_percentage("Divers.", sources, ngram_size=2) == 0
