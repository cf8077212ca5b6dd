import pytest

from nutgraf.models.text.boilerplate import is_boilerplate


@pytest.mark.parametrize(
    "sentence",
    [
        "We use cookies to make this site work better.",
        "By continuing to browse, you accept our terms.",
        "Crews clear a road near the dam. (AP Photo/Jo Marsh)",
        "A masked rider passes a burned bus in Lima, Peru, Saturday, Feb. 19, 2011.",
        "Mayor Ana Ruiz, left, and her deputy tour the shelter.",
        "FILE - In this May 2, 2011 photo, a ferry leaves port.",
        "A ferry leaves the harbor in Dover on Tuesday, May 3, 2011.",
        "Click\nhere for the full list.",
        "Subscribe to get the whole paper.",
        "Sign up for the Harbor Herald's morning briefing.",
        "Follow Jo Marsh on Twitter.",
        "Share this story with a friend.",
        "Copyright 2011 Harbor Herald.",
        "© Harbor Herald",
        "Advertisement",
        "RELATED: Ferry fares to rise again",
        "Read more: Five things to know about the dam",
        "Jo Marsh contributed to this report.",
        "Write to jo.marsh@example.com with tips.",
        "(Reporting by Jo Marsh; Editing by Al Reed)",
        "Editor's note: Some names have been changed.",
        "An earlier version of this article misspelled the mayor's name.",
        "(BEGIN OPTIONAL TRIM)",
        "This crawl was started from a list of news sites.",
        "Please enable JavaScript to see the map.",
        "Home | World | Business | Sport",
    ],
)
def test_is_boilerplate_detects_notices_credits_and_captions(sentence):
    assert is_boilerplate(sentence, sentence)


@pytest.mark.parametrize(
    "sentence",
    [
        "Regulators fined the company for using cookies without consent.",
        "The site uses cookies to track children, the suit says.",
        "The bakery recalled its cookies.",
        "Millions subscribe to the service, whose subscription price rose.",
        "Voters must sign up by Friday.",
        "Sign-ups for the plan doubled.",
        "Copyright holders sued the archive.",
        "Getty Images sued the startup over its photos.",
        "The advertisement was pulled after complaints.",
        "Bad weather contributed to the crash.",
        "Parties of the left, right, and center opposed the bill.",
        "He packed, left, and never came back.",
        "On Tuesday, May 3, 2011, the ferry sank.",
        "The photo shows a man leaving the bank.",
        "Related charges were dropped.",
        "More than 40 people were hurt.",
        "The newspaper closed its newsletter.",
        "Share prices fell.",
        "",
    ],
)
def test_is_boilerplate_accepts_news_with_cue_words(sentence):
    assert not is_boilerplate(sentence, sentence)


def test_is_boilerplate_extends_credit_to_short_paragraph_only():
    sentence, credit = "Crews cleared the road. ", "(Photo: Jo Marsh)"
    assert is_boilerplate(sentence, sentence + credit)
    assert not is_boilerplate(sentence, sentence * 30 + credit)
    assert is_boilerplate(credit, sentence * 30 + credit)


def test_is_boilerplate_extends_cookie_notice_to_paragraph():
    sentence = "They keep the pages fast."
    assert is_boilerplate(sentence, f"This website uses cookies. {sentence}")
