import re
from itertools import chain, combinations

import pytest

from nutgraf.models.compression.cuts import find_connective_cut, find_optional_cuts
from nutgraf.models.text.edits import apply_edits
from nutgraf.models.text.parser import ParsedArticle, load_parser
from nutgraf.models.text.sentences import split_sentences


def generate_variants(text):
    """Return the first sentence with each subset of its cuts applied; the last has all cuts."""
    article = ParsedArticle(text, split_sentences(text), load_parser())
    cuts = find_optional_cuts(article, 0)
    subsets = chain.from_iterable(combinations(cuts, size) for size in range(len(cuts) + 1))
    return [apply_edits(text, article.sentences[0].span, chain(*subset)) for subset in subsets]


SHORTEST_VARIANTS = {
    "The bridge (built in 1931) collapsed.": "The bridge collapsed.",
    "Maria Lopez, 45, was arrested at the airport.": "Maria Lopez was arrested at the airport.",
    "Police arrested Maria Lopez, 45, at the airport.": (
        "Police arrested Maria Lopez at the airport."
    ),
    "Maria Lopez, a former teacher, won the race.": "Maria Lopez won the race.",
    "The dam, which was built in 1950, has begun to leak.": "The dam has begun to leak.",
    "The dam -- which was built in 1950 -- has begun to leak.": "The dam has begun to leak.",
    "A storm hit the northern coast, destroying hundreds of homes.": (
        "A storm hit the northern coast."
    ),
    "A storm hit the northern coast, destroying hundreds of homes, the government said.": (
        "A storm hit the northern coast, the government said."
    ),
    "The thieves took several paintings, including a portrait of the founder.": (
        "The thieves took several paintings."
    ),
    "However, the council also closed the library.": "The council closed the library.",
    "The council, however, closed the library.": "The council closed the library.",
    "The mayor said here on Tuesday that the port would reopen.": (
        "The mayor said the port would reopen."
    ),
    "The port will reopen, the mayor said in a statement Tuesday.": (
        "The port will reopen, the mayor said."
    ),
    "On Tuesday, the mayor said the port would reopen.": "The mayor said the port would reopen.",
    "The Senate voted Tuesday to close the base.": "The Senate voted to close the base.",
    "The union accepted the new offer, and the workers returned to the plant.": (
        "The union accepted the new offer."
    ),
    "The company closed its largest factory in the north of Spain after workers rejected a deal.": (
        "The company closed its largest factory in the north of Spain."
    ),
}


@pytest.mark.parametrize(("text", "expected_text"), SHORTEST_VARIANTS.items())
def test_find_optional_cuts_combine_to_shortest_variant(text, expected_text):
    assert generate_variants(text)[-1] == expected_text


@pytest.mark.parametrize(
    "text",
    [
        "The rebels burned the village, the government said.",
        "The rebels burned the village, according to the government.",
        "The guard took the money, allegedly hiding it in a van.",
        "The plant will close, unless a buyer is found.",
        "The drug, which has not been approved, is sold online.",
        "A storm hit the northern coast, killing at least 12 people.",
        'The mayor called the plan "a gift, which we also welcome (with thanks)."',
        "The river is still rising, said Maria Lopez, a hydrologist.",
        "Maria Lopez, a hydrologist, said the river was rising.",
        "The company's founder, Maria Lopez, has resigned.",
        "The factory in Dayton, Ohio, has closed.",
        "Workers who refused the offer were dismissed.",
        "The trucks carried tents, blankets, drinking water and spare parts.",
        "The clerk was accused of kidnapping, robbing and beating a tourist.",
        "The board gave its chief, Ana Ruiz, a free hand.",
        "The ferry left the harbor at 9 p.m. (2000 GMT).",
        "On Tuesday, the man entered the bank.",
        "The judge said Tuesday was the deadline.",
        "The index fell 3 percent Tuesday.",
        "The plan is not only costly but also slow.",
        "The verdict came after the jury had spent a long week in a hotel.",
        "The Harbor Transit Board (HTB) met. The HTB has six members.",
        ", and so on.",
        "(",
    ],
)
def test_find_optional_cuts_keeps_essential_phrases(text):
    assert len(generate_variants(text)) == 1


def test_find_optional_cuts_yields_grammatical_text_for_every_subset():
    variant_texts = generate_variants(
        "But Maria Lopez, 45,\nalso said here on Tuesday that the dam (built in 1950) flooded"
        " the lower valley, destroying several farms."
    )
    assert len(set(variant_texts)) >= 64
    for text in variant_texts:
        assert re.fullmatch(
            r"(But )?Maria Lopez(, 45,)? (also )?said (here )?(on Tuesday )?(that )?the dam"
            r" (\(built in 1950\) )?flooded the lower valley(, destroying several farms)?\.",
            text,
        )
        assert "Tuesday the dam" not in text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("But the talks failed.", "The talks failed."),
        ("In addition,\n12 schools closed.", "12 schools closed."),
        ("Meanwhile, eBay raised its fees.", "eBay raised its fees."),
        ("However hard they tried, the talks failed.", None),
        ("However, she said, the talks failed.", None),
        ("Furthermore, he continued, the talks failed.", None),
        ("In addition to rice, they grow beans.", None),
        ("Yet another strike began.", None),
        ("But for the rain, they would have won.", None),
        ('"But we won," she said.', None),
        ("Butter prices rose.", None),
    ],
)
def test_find_connective_cut_deletes_only_sentence_connectives(text, expected):
    sentence = split_sentences(text)[0]
    edits = find_connective_cut(text, sentence)
    assert (apply_edits(text, sentence.span, edits) if edits else None) == expected


def test_find_optional_cuts_keeps_participle_inside_list():
    text = "Lund faces six years if convicted of fraud, beating prisoners and neglect of duty."
    assert find_optional_cuts(ParsedArticle(text, split_sentences(text), load_parser()), 0) == []
