import pytest

from nutgraf.models.entities.coreference import get_context_range, resolve_pronouns
from nutgraf.models.entities.mentions import PersonIndex
from nutgraf.models.text.edits import apply_edits
from nutgraf.models.text.parser import ParsedArticle, load_parser
from nutgraf.models.text.sentences import split_sentences


def parse_article(text):
    return ParsedArticle(text, split_sentences(text), load_parser())


def resolve_last_sentence(text, **options):
    article = parse_article(text)
    last_index = len(article.sentences) - 1
    return apply_edits(
        text, article.sentences[last_index].span, resolve_pronouns(article, last_index, **options)
    )


MAYOR_SENTENCE = "Mayor Helen Okafor opened the bridge on Monday."


@pytest.mark.parametrize(
    ("context", "sentence", "expected"),
    [
        (MAYOR_SENTENCE, "She thanked the builders.", "Okafor thanked the builders."),
        (MAYOR_SENTENCE, "Her office paid for the band.", "Okafor's office paid for the band."),
        (MAYOR_SENTENCE, "The builders thanked her.", "The builders thanked Okafor."),
        (MAYOR_SENTENCE, "She said she would resign.", "Okafor said she would resign."),
        (MAYOR_SENTENCE, "She's running again.", "Okafor is running again."),
        (MAYOR_SENTENCE, "In her speech, she cried.", "In her speech, Okafor cried."),
        (MAYOR_SENTENCE, "She's won three elections.", "Okafor has won three elections."),
        (MAYOR_SENTENCE, "She'd promised a tunnel.", "Okafor had promised a tunnel."),
        (MAYOR_SENTENCE, "She'll run again.", "Okafor will run again."),
        (MAYOR_SENTENCE, '"She is late," she said.', '"She is late," Okafor said.'),
        (f"{MAYOR_SENTENCE} She cut a ribbon.", "She then left.", "Okafor then left."),
        (f"{MAYOR_SENTENCE} Traffic was light.", "She left at noon.", "Okafor left at noon."),
        ("Helen Okafor met Peter Lund.", "He left early.", "Lund left early."),
        ("Peter Lund said David Moss had lied.", "He added no proof.", "Lund added no proof."),
        (
            "A police spokesman blamed fog.",
            "He gave no toll.",
            "The police spokesman gave no toll.",
        ),
        ("The miners ended the strike.", "Their pay will rise.", "The miners' pay will rise."),
        ("Two divers found the wreck.", "They're selling it.", "The two divers are selling it."),
        ("The company lost money.", "It will close a plant.", "The company will close a plant."),
        (
            "Officials closed the port.",
            "Fog was thick, they said.",
            "Fog was thick, officials said.",
        ),
    ],
)
def test_resolve_pronouns_replaces_one_pronoun_per_antecedent(context, sentence, expected):
    assert resolve_last_sentence(f"{context} {sentence}") == expected


@pytest.mark.parametrize(
    ("context", "sentence"),
    [
        ("Peter Lund punched David Moss.", "He was taken to hospital."),
        ("Peter Lund said David Moss was arrested.", "He denied the theft."),
        ("Peter Lund opened the bridge.", "She thanked the builders."),
        ("Peter Lund opened the bridge.", "He thanked Lund."),
        ("Peter Lund opened the bridge.", "David Moss said he would resign."),
        ("Peter Lund opened the bridge.", "In his speech, David Moss praised the builders."),
        ("Peter Lund opened the bridge.", '"He is late," a driver said.'),
        ("The company lost money.", "It is unclear whether jobs will go."),
        ("The soldiers chased the rebels.", "They were armed."),
        ("Many farmers lost everything.", "They want help."),
        ("", "He left early."),
        ("Officials met on Monday.", "Some said that they would resign."),
        ("The party did badly, according to a report.", "It was shown to aides."),
        (MAYOR_SENTENCE, "I told her that the bridge was late."),
        ("For Kevin Moss, a teacher, Lund was a hero.", "He said so twice."),
    ],
)
def test_resolve_pronouns_skips_ambiguous_and_local_pronouns(context, sentence):
    assert resolve_last_sentence(f"{context} {sentence}") == sentence


def test_resolve_pronouns_uses_full_name_for_shared_surname():
    text = "Peter Lund died in May. Helen Lund sold the farm. She moved to Oslo."
    assert resolve_last_sentence(text) == "Helen Lund moved to Oslo."


def test_resolve_pronouns_replace_all_skips_only_quoted_pronouns():
    text = f'{MAYOR_SENTENCE} She said she loved her town and "she means it."'
    expected = 'Okafor said Okafor loved Okafor\'s town and "she means it."'
    assert resolve_last_sentence(text, replace_all=True) == expected


def test_find_inserted_mention_expands_antecedent_to_full_name():
    text = "Helen Okafor opened the bridge. Okafor cut a ribbon. Her office paid."
    article = parse_article(text)
    [edit] = resolve_pronouns(article, 2)
    assert edit.evidence == (text.rindex("Okafor"), text.index(" cut"))
    mention = PersonIndex([text]).find_inserted_mention(0, edit)
    assert (mention.person, mention.is_full_name) == ("Helen Okafor", False)
    span = article.sentences[2].span
    assert apply_edits(text, span, [mention.edit]) == "Helen Okafor's office paid."


def test_resolve_pronouns_parses_only_context_range():
    text = f'{MAYOR_SENTENCE} {"Rain fell. " * 6}She left. "It is over," a driver said.'
    article = parse_article(text)
    assert not get_context_range(text, article.sentences, 8)
    assert resolve_pronouns(article, 8) == resolve_pronouns(article, 1) == []
    assert not article._docs
    assert resolve_pronouns(article, 7) == []
    assert (
        set(article._docs) == set(get_context_range(text, article.sentences, 7)) == {3, 4, 5, 6, 7}
    )
