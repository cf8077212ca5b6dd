import pytest

from nutgraf.models.discourse.anaphora import is_context_dependent
from nutgraf.models.discourse.definites import find_introduced_nouns, find_presupposed_nouns
from nutgraf.models.text.parser import load_parser


@pytest.mark.parametrize(
    "sentence",
    [
        "He resigned on Monday.",
        "Ireland introduced a similar tax on bags in 2002.",
        "Allowing for rounding, that only accounts for a tenth of sales.",
        "If the birds had been farmed, they reasoned, few genes would differ.",
        "Although that church backed down, protests went on in Kabul.",
        "Oct 23: Doctors are allowed to visit Peter Lund.",
        "Below is the full text of Peter Lund's letter.",
        "In Oslo, he was cheered by thousands.",
        "Peter Lund had lied, she said.",
        "Police arrested him on Monday.",
        "They were rescued at dawn.",
        "It employs 400 people.",
        "Officials said it was a mistake.",
        "But the bridge stayed open.",
        "Another ferry sank in May.",
        "Both sides claimed victory.",
        "Lund, however, refused to sign.",
        "That angered farmers.",
        "Such storms are rare.",
        "Lund rejected these claims.",
        "Voters preferred the latter.",
        "The two met in Oslo.",
        "Nobody was living there.",
        "Lund was abroad at the time.",
        "Lund died two days later.",
        "We need more boats.",
        '"The river is rising."',
        '"The river is rising, Lund said.',
        "Will the dam hold?",
        "A view of the harbour at dawn.",
        "Lund gave three reasons:",
        "",
    ],
)
def test_is_context_dependent_detects_fragments_and_unresolved_references(sentence):
    assert is_context_dependent(sentence)


@pytest.mark.parametrize(
    "sentence",
    [
        "A ferry sank off Norway on Monday, killing 12 people, the police said.",
        "Peter Lund said he would resign this year.",
        "In his first speech, Peter Lund promised lower taxes.",
        "Acme said it would close two of its plants.",
        "Farmers say their crops have failed.",
        "It is unclear whether the dam will hold.",
        "There were no injuries in a fire at Oslo airport.",
        '"We need more boats," Peter Lund said.',
        "Both Norway and Sweden signed a fishing treaty.",
        "Crops such as wheat failed, and those who grow them want help.",
        "US troops honoured the dead of World War I.",
        "Lund fell ill on Monday and died two days later.",
        "So far 40 homes have burned in Oslo.",
        "Norway plans a tunnel for ships.",
    ],
)
def test_is_context_dependent_accepts_self_contained_sentences(sentence):
    assert not is_context_dependent(sentence)
    assert find_presupposed_nouns(sentence) == set()


def test_is_context_dependent_uses_parse_to_detect_missing_finite_verb():
    caption = "A damaged boat in the flooded harbour."
    assert not is_context_dependent(caption)
    assert is_context_dependent(caption, doc=load_parser()(caption))


@pytest.mark.parametrize(
    ("sentence", "nouns"),
    [
        ("The alleged attempt came after a long feud.", {"attempt"}),
        ("The bill bans fur farms.", {"bill"}),
        ("Profits fell, the company said.", {"company"}),
        ("The suspects fled after the attack on Monday.", {"suspect", "attack"}),
        ("The sculpture was sold in May.", {"sculpture"}),
        ("The attack on the embassy shocked the world.", set()),
        ("The government met for the first time.", set()),
        ("The Oslo attack killed two.", set()),
        ("A bomb hit a market, and the blast was heard for miles.", set()),
        ("Acme will close a mine, the company said.", set()),
        ('"The attack was cowardly," Peter Lund said.', set()),
    ],
)
def test_find_presupposed_nouns_returns_heads_of_unmodified_definites(sentence, nouns):
    assert find_presupposed_nouns(sentence) == nouns


@pytest.mark.parametrize(
    ("earlier_text", "later_text"),
    [
        ("An earthquake struck Chile.", "The quake cut power."),
        ("Rebels bombed a market.", "The attack killed two."),
        ("Acme Corp. lost money.", "The company will shrink."),
        ("A bus crashed in Peru.", "The accident killed two."),
        ("Police held two women.", "The women were freed."),
        ("Snow fell in Bergen.", "The city was cut off."),
    ],
)
def test_find_introduced_nouns_satisfies_later_presupposition(earlier_text, later_text):
    assert set() < find_presupposed_nouns(later_text) <= find_introduced_nouns(earlier_text)
    assert not find_presupposed_nouns(later_text) <= find_introduced_nouns("Prices rose.")


def test_find_presupposed_nouns_requires_any_earlier_sentence_for_also():
    assert (
        set()
        < find_presupposed_nouns("Lund also cut taxes.")
        <= find_introduced_nouns("Prices rose.")
    )
