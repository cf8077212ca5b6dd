import random

import pytest

from nutgraf.models.passages.headlines import choose_headline, clean_title
from nutgraf.models.text.parser import load_parser
from nutgraf.models.text.tokens import tokenize_words

HEADLINE = "Ferry sinks off Lorna in storm"


@pytest.mark.parametrize(
    "template",
    [
        "{}",
        "3rd LD Writethru: {}",
        "2ndlead: {}",
        "UPDATE 2-{}",
        "URGENT: Roundup: {}",
        "abc012345-- {}",
        "{} ATTENTION - ADDS quotes ///",
        "{} by Maria Kolar = (PICTURES + MAP) = ATTENTION - RECASTS ///",
        "{} by Pavlik Dunst",
        "{} (CORRECTS name in lead)",
        "[Video] {} (2)",
    ],
)
def test_clean_title_strips_labels_notes_and_bylines(template):
    assert clean_title(template.format(HEADLINE)) == HEADLINE


@pytest.mark.parametrize(
    "title",
    [
        "Minister: Ferry was overloaded",
        "Harbour town is struck by Hurricane Edna",
        "Mayor of Lorna is defeated by Maria Kolar",
        "Talks on ferry safety hosted by Maria Kolar",
        "Harbour braces for attack by Islamic State",
        "NATO-LED FORCE LEAVES LORNA",
        "Lead levels rise in Lorna's water",
        "Alert issued for Lorna coast",
        "ATTENTION TURNS TO FERRY SAFETY",
    ],
)
def test_clean_title_keeps_headline(title):
    assert clean_title(title) == title


@pytest.mark.parametrize(
    "title",
    [
        "",
        "URGENT",
        "bc-ferry-1stld-writethru",
        "FERRY-LORNA, FERRY-REACT, FERRY-RECAP",
        "ADVANCE FOR SUNDAY, MAY 4",
        "Minister Speaks on Safety of",
        "word " * 500,
    ],
)
def test_clean_title_rejects_non_headline(title):
    assert clean_title(title) is None


RESCUE_OPENER = "Four missing hikers were found alive near Mount Orla on Tuesday, police said."
DEATH_TOLL_OPENER = "A fire at a shoe factory in Dhaka killed 25 people on Monday, officials said."


@pytest.mark.parametrize(
    ("opener", "anchor_title", "other_titles", "expected"),
    [
        (
            DEATH_TOLL_OPENER,
            "1st lead: Dhaka blaze kills 25",
            ["Dhaka fire kills 25"],
            "Dhaka blaze kills 25",
        ),
        (
            DEATH_TOLL_OPENER,
            "Dhaka fire kills 40",
            ["25 dead in Dhaka fire"],
            "25 dead in Dhaka fire",
        ),
        (
            DEATH_TOLL_OPENER,
            "Our week in pictures",
            ["Dhaka factory fire kills 40", "Dhaka factory owner arrested"],
            "Fire at shoe factory in Dhaka killed 25 people",
        ),
        (
            RESCUE_OPENER,
            None,
            ["Four hikers missing near Mount Orla"],
            "Four missing hikers were found alive near Mount Orla",
        ),
        (
            "The mayor denied taking bribes from a harbour contractor.",
            None,
            ["Mayor taking bribes from harbour contractor"],
            "Mayor denied taking bribes from harbour contractor",
        ),
    ],
)
def test_choose_headline_uses_only_titles_consistent_with_opener(
    opener, anchor_title, other_titles, expected
):
    assert choose_headline(opener, anchor_title, other_titles, None) == expected


PARSED_HEADLINES = {
    "Maria Kolar, the mayor of Lorna since 2019, resigned on Friday over a bribery scandal.": (
        "Maria Kolar resigns over bribery scandal"
    ),
    "Three men were arrested on Monday after a raid on a warehouse in Lorna, police said.": (
        "Three men arrested after raid on warehouse in Lorna"
    ),
    "Prosecutors said Tuesday that the mayor took bribes from a contractor.": (
        "Mayor took bribes from contractor, prosecutors say"
    ),
    "The company said on Monday that it would close two factories.": (
        "Company says it will close two factories"
    ),
    "After months of talks with its lenders and suppliers, the airline filed for bankruptcy "
    "protection on Monday, leaving thousands of passengers stranded at airports across Europe.": (
        "Airline files for bankruptcy protection, leaving thousands of passengers stranded at "
        "airports across Europe"
    ),
    "Smugglers will face longer sentences, reports said.": (
        "Smugglers will face longer sentences, reports say"
    ),
    "Guards tortured prisoners, the inquiry's chairman, Maria Kolar, has told the BBC.": (
        "Guards tortured prisoners, inquiry's chairman says"
    ),
    "A storm that forecasters said was the largest in decades flooded Lorna.": (
        "Storm that forecasters said was largest in decades floods Lorna"
    ),
    "The curfew will last until Friday.": "Curfew will last until Friday",
}


@pytest.mark.parametrize(("opener", "expected"), PARSED_HEADLINES.items())
def test_choose_headline_shortens_parsed_opener(opener, expected):
    assert choose_headline(opener, None, [], load_parser()) == expected


QUALIFIED_OPENERS = {
    "Soldiers shot dozens of villagers in the hills north of the provincial capital during a "
    "sweep on Monday, an opposition group claimed.": "claims",
    "The union will not end its strike, unless the port raises wages, after talks in the capital "
    "broke down on Monday.": "unless",
    "The interior minister on Tuesday denied that police fired live rounds at a march against "
    "fuel prices in the northern city of Port Amsel.": "deni",
    "A former treasurer allegedly stole $2 million from the harbour authority over a period of "
    "six years, using forged invoices.": "allegedly",
    "Drivers who drink coffee behind the wheel don't need to worry about getting a ticket in the "
    "north of the state any time soon.": "don't",
    "Wolves would lose their protection under a proposal to be announced soon, officials said.": (
        "would"
    ),
    "Police said the owner deliberately started the fire at the warehouse.": "police say",
}


@pytest.mark.parametrize("has_parser", [True, False])
@pytest.mark.parametrize(("opener", "qualification"), QUALIFIED_OPENERS.items())
def test_choose_headline_keeps_qualification(opener, qualification, has_parser):
    parse = load_parser() if has_parser else None
    assert qualification in choose_headline(opener, None, [], parse)


@pytest.mark.parametrize("has_parser", [True, False])
def test_choose_headline_fits_word_limit_for_random_word_sequences(has_parser):
    parse = load_parser() if has_parser else None
    generator = random.Random(0)
    words = " ".join([*PARSED_HEADLINES, *QUALIFIED_OPENERS, '" ( ) -- , . the']).split()
    for _ in range(150):
        opener = " ".join(generator.choices(words, k=generator.choice([0, 1, 2, 5, 30, 150])))
        headline = choose_headline(opener, None, [], parse)
        assert len(headline.split()) <= 14
        assert tokenize_words(headline) or len(opener.split()) <= 5, opener
