import pytest

from nutgraf.models.entities.mentions import PersonIndex
from nutgraf.models.text.edits import apply_edits
from nutgraf.models.text.sentences import split_sentences


def find_last_sentence_mentions(*texts):
    return PersonIndex(texts).find_mentions(len(texts) - 1, split_sentences(texts[-1])[-1])


def rewrite_last_sentence(*texts):
    edits = [mention.edit for mention in find_last_sentence_mentions(*texts) if mention.edit]
    return apply_edits(texts[-1], split_sentences(texts[-1])[-1].span, edits)


@pytest.mark.parametrize(
    ("context", "sentence", "expected"),
    [
        ("Peter Lund spoke.", "Lund left.", "Peter Lund left."),
        ("Peter Lund spoke.", "Crowds met Mr. Lund.", "Crowds met Peter Lund."),
        ("Peter Lund spoke.", "On Monday Lund's car broke.", "On Monday Peter Lund's car broke."),
        ("President Peter Lund spoke.", "President Lund left.", "President Peter Lund left."),
        (
            "A large crowd stood in the rain and heard Peter\nLund speak.",
            "Lund left.",
            "Peter Lund left.",
        ),
        ("Tavi Orlesk, 41, spoke.", "Orlesk left.", "Tavi Orlesk left."),
        ("Tavi Orlesk, a professor at Leeds, spoke.", "Orlesk left.", "Tavi Orlesk left."),
        ("Premier Zhao Weimin spoke.", "Zhao left.", "Zhao Weimin left."),
        ("Dr. Anke van Roon spoke.", "Crowds met van Roon.", "Crowds met Anke van Roon."),
        ("Dr. Anke van Roon spoke.", "Van Roon left.", "Anke van Roon left."),
        ("Secretary of State Peter Lund spoke.", "Lund left.", "Peter Lund left."),
    ],
)
def test_find_mentions_expands_surname_to_full_name(context, sentence, expected):
    assert rewrite_last_sentence(f"{context} {sentence}") == expected


@pytest.mark.parametrize(
    ("context", "sentence"),
    [
        ("Peter Lund and Helen Lund spoke.", "Lund left."),
        ("Peter and Helen Lund spoke.", "Lund left."),
        ("Peter Lund met Tavi Lund.", "Lund left."),
        ("Peter Lund spoke.", "Mrs. Lund left."),
        ("President Peter Lund spoke.", "Sen. Lund left."),
        ("Peter Lund spoke.", '"Lund is late," a driver said.'),
        ("Peter Lund spoke.", "Snow fell in Lund."),
        ("Peter Lund runs Lund Motor Co. well.", "Lund sold fewer cars."),
        ("Helen Rice spoke.", "Rice prices rose."),
        ("Helen Lund met the press.", "President Lund left."),
        ("Helen Lund met President Lund.", "Lund left."),
    ],
)
def test_find_mentions_does_not_expand_ambiguous_surname(context, sentence):
    assert rewrite_last_sentence(f"{context} {sentence}") == sentence


@pytest.mark.parametrize(
    "text",
    [
        "Hong Kong said no. Kong is busy.",
        "The Supreme Court said no. Court rules forbid it.",
        "Snow hit New York. York was dry.",
        "Harlow Finch said profits fell. Harlow said Harlow Finch would recover.",
        "Fans filled the Peter Lund Stadium.",
        "Pope John Paul spoke. Paul left.",
    ],
)
def test_find_mentions_ignores_locations_and_organizations(text):
    person_index = PersonIndex([text])
    assert [
        mention
        for sentence in split_sentences(text)
        for mention in person_index.find_mentions(0, sentence)
    ] == []


def test_find_mentions_uses_one_key_per_person_across_articles():
    first_text = "Peter J. Lund spoke."
    [full_mention] = find_last_sentence_mentions(first_text, "Peter Lund left.")
    [short_mention] = find_last_sentence_mentions(first_text, "Crowds met Lund.")
    assert (full_mention.person, full_mention.is_full_name) == ("Peter J. Lund", True)
    assert (short_mention.person, short_mention.is_full_name, short_mention.edit) == (
        "Peter J. Lund",
        False,
        None,
    )


def test_find_mentions_distinguishes_shared_surnames_across_articles():
    texts = ["Peter Lund spoke. Lund left.", "Helen Lund sang. Lund bowed."]
    [mention] = find_last_sentence_mentions(*texts)
    assert mention.person == texts[1][slice(*mention.edit.evidence)] == "Helen Lund"
    assert rewrite_last_sentence(texts[0], "Helen Lund sang.") == "Helen Lund sang."


@pytest.mark.parametrize(
    ("context", "sentence"),
    [
        ("Courtesy of Linda Hooper\nCruz ran home.", "Cruz left."),
        ("Singer Peter Lund Dead at 41\n\nFans wept.", "Doctors treated Dead's gland."),
        ("The singer Peter Islam spoke.", "A drummer converted to Islam."),
        ("President Peter Lund spoke.", "Two senior Lund administration officials left."),
    ],
)
def test_find_mentions_does_not_expand_surname_homonym(context, sentence):
    assert rewrite_last_sentence(f"{context} {sentence}") == sentence


def test_find_mentions_detects_full_name_after_period_without_space():
    [mention] = find_last_sentence_mentions(
        "Peter Lund spoke. Crowds came with glue.Peter Lund, 32, left."
    )
    assert mention.is_full_name
