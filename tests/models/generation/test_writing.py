import pytest

from nutgraf.errors import InputError, SettingsError
from nutgraf.models.generation.mmr import extract_terms
from nutgraf.models.generation.writing import (
    CheckedSentence,
    TopicInput,
    generate_checked_summaries,
)

IMPORTANCE = [5, 4, 2, 3, 1, 4.5]


@pytest.mark.parametrize("options", [{}, {"k": 3, "beams": 2, "reweight": True}])
@pytest.mark.parametrize("max_words", [12, 35, 60])
def test_generate_checked_summaries_returns_cited_sentences_within_limit(
    pointer_generator, sentences, max_words, options
):
    topic = TopicInput(sentences, IMPORTANCE, [0, 1])
    [summary] = generate_checked_summaries(
        [topic], pointer_generator, max_words=max_words, **options
    )
    assert 0 < sum(len(sentence.text.split()) for sentence in summary) <= max_words
    for text, source_indices, is_generated, _ in summary:
        assert text.endswith(".") and 1 <= len(source_indices) <= 3
        cited_text = " ".join(sentences[index] for index in source_indices)
        assert set(extract_terms(text)) <= {
            *extract_terms(cited_text),
            "a",
            "an",
            "the",
            "that",
            "and",
        }
        assert is_generated or text == cited_text


def test_generate_checked_summaries_orders_selection_first_without_duplicates(
    pointer_generator, sentences
):
    [summary] = generate_checked_summaries(
        [TopicInput(sentences, IMPORTANCE, [4, 0])], pointer_generator
    )
    source_indices = [sentence.source_indices[0] for sentence in summary]
    assert source_indices[:2] == [4, 0]
    assert sorted(source_indices) == [0, 1, 2, 3, 4]
    assert any(sentence.is_generated for sentence in summary)


def test_generate_checked_summaries_falls_back_to_selection(tiny_bart, sentences):
    [summary] = generate_checked_summaries(
        [TopicInput(sentences, IMPORTANCE, [1, 0])], tiny_bart, max_words=30
    )
    assert [sentence[:3] for sentence in summary] == [
        (sentences[1], (1,), False),
        (sentences[0], (0,), False),
    ]
    assert summary[0].failure_reason


@pytest.mark.parametrize("fixture_name", ["pointer_generator", "tiny_bart"])
def test_generate_checked_summaries_invents_no_text_for_minimal_topics(request, fixture_name):
    topics = [TopicInput([], []), TopicInput([" ", "..."], [1, 1], [0]), TopicInput(["Hello"], [1])]
    empty_summary, blank_summary, [sentence] = generate_checked_summaries(
        topics, request.getfixturevalue(fixture_name), max_words=5
    )
    assert empty_summary == blank_summary == []
    assert sentence.text == "Hello"


def test_generate_checked_summaries_copies_sentence_longer_than_encoder_limit(tiny_bart):
    long_sentence = "The dam held " + "and held " * 50 + "on."
    [summary] = generate_checked_summaries(
        [TopicInput([long_sentence], [1], [0])], tiny_bart, max_words=200
    )
    assert summary == [CheckedSentence(long_sentence, (0,), False)]


def test_generate_checked_summaries_rejects_invalid_arguments(pointer_generator, sentences):
    for topic, message in (
        (TopicInput(sentences, [1]), "Invalid importance"),
        (TopicInput(sentences, IMPORTANCE, [6]), "Invalid selected_indices"),
    ):
        with pytest.raises(InputError, match=message):
            generate_checked_summaries([topic], pointer_generator)
    for options in {"k": 0}, {"beams": 0}, {"max_words": 0}:
        with pytest.raises(SettingsError):
            generate_checked_summaries(
                [TopicInput(sentences, IMPORTANCE)], pointer_generator, **options
            )
