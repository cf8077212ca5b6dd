import pytest

from nutgraf.models.generation.faithfulness.check import CheckRequest, check_drafts
from nutgraf.models.text.parser import load_parser

FIRE = "A fire destroyed the library in Marlow on Monday, injuring 12 people, police said."
MAYOR = "Mayor Anna Holt, who took office in 2019, closed the harbor after the storm."
FERRY = "A ferry sank near the island, and rescuers saved 40 passengers."


def check_draft(draft, sources):
    [result] = check_drafts([CheckRequest(draft, sources, {})], load_parser())
    return result


@pytest.mark.parametrize(
    ("draft", "sources", "expected_indices"),
    [
        (FIRE, [MAYOR, FIRE], (1,)),
        ("A fire destroyed the library in Marlow, police said.", [FIRE], (0,)),
        ("Mayor Anna Holt closed the harbor after the storm.", [FIRE, MAYOR], (1,)),
        ("Anna Holt took office in 2019.", [MAYOR], (0,)),
        ("Rescuers saved 40 passengers.", [FERRY], (0,)),
        (
            "Mayor Anna Holt promised a full inquiry into the cause.",
            [MAYOR, "Holt promised a full inquiry into the cause."],
            (1, 0),
        ),
    ],
)
def test_check_drafts_accepts_faithful_draft(draft, sources, expected_indices):
    assert check_draft(draft, sources) == (draft, expected_indices, None)


@pytest.mark.parametrize(
    ("draft", "sources"),
    [
        ("A fire destroyed the library in Marlowe, police said.", [FIRE]),
        ("A fire destroyed the library, injuring 21 people, police said.", [FIRE]),
        ("A fire destroyed the library, injuring 40 people, police said.", [FIRE, FERRY]),
        ("A fire destroyed the harbor, police said.", [FIRE, MAYOR]),
        ("The library destroyed a fire, police said.", [FIRE]),
        ("Mayor Anna Holt saved 40 passengers.", [MAYOR, FERRY]),
        ("A ferry saved 40 passengers.", [FERRY]),
        ("A ferry sank after the storm.", [FERRY, MAYOR]),
        ("40 passengers sank near the island.", [FERRY]),
        ("A ferry never sank near the island.", [FERRY]),
        ("She closed the harbor after the storm.", [MAYOR]),
        ('Mayor Anna Holt "closed the harbor" after the storm.', [MAYOR]),
        ("A ferry sank near the", [FERRY]),
        ("Mayor Anna Holt closed the harbor..", [MAYOR]),
        ("Mayor Anna Holt.", [MAYOR]),
        ("A ferry sank near the island near the island.", [FERRY]),
        ("", [FERRY]),
        ("Fares rose from 9 dollars to 4 dollars.", ["Fares rose from 4 dollars to 9 dollars."]),
        ("The senator died.", ["The driver who hit the senator died in the crash."]),
        ("Police arrested the senator.", ["Police arrested the brother of the senator."]),
        ("The army sent lethal aid.", ["The army sent non-lethal aid."]),
        ("The storm killed two men in Avon.", ["The storm killed two men and hurt six in Avon."]),
        ("Tom Holt resigned.", ["Anna Holt resigned.", "Tom Holt opened a shop."]),
        ("A man arrested in Marlow.", ["A man arrested in Marlow escaped on Monday."]),
    ],
)
def test_check_drafts_rejects_unsupported_claim(draft, sources):
    result = check_draft(draft, sources)
    assert result.failure_reason and result.text != draft
    assert result.text is None or result.text[:-1] in " ".join(sources)


@pytest.mark.parametrize(
    ("draft", "source", "failure_reason"),
    [
        ("The firm hid its losses.", "Prosecutors said the firm hid its losses.", "attribution"),
        ("The firm hid its losses.", "The firm hid its losses, according to Ito.", "attribution"),
        ("Ito took the money.", "The bank denied that Ito took the money.", "attribution"),
        ("The council did approve it.", "The council did not approve it.", "negation"),
        ("Nobody was hurt.", "Nobody was hurt in the second blast.", "negation"),
        ("Ito stole the ring.", "Ito allegedly stole the ring.", "hedge"),
        ("Police held a spy.", "Police held a suspected spy.", "hedge"),
        ("The plant will close.", "The plant will close if the talks fail.", "hedge"),
        ("The talks fail.", "The plant will close if the talks fail.", "hedge"),
        ("30 people left.", "At least 30 people left.", "hedge"),
        ("It was the worst flood.", "It was the worst flood in ten years.", "hedge"),
        ("Floods hit Korea.", "Floods hit South Korea.", "name"),
        ("Ito called it a disgrace.", 'Ito called it "a disgrace and a farce."', "quotation"),
        ("Drivers face fines.", "Drivers who refuse the test face fines.", "complement"),
    ],
)
def test_check_drafts_rejects_meaning_changing_deletion(draft, source, failure_reason):
    assert check_draft(draft, [source]) == (None, (0,), failure_reason)


@pytest.mark.parametrize(
    ("draft", "source", "expected_text"),
    [
        (
            "A fire destroyed the library in Marlow.",
            FIRE,
            "A fire destroyed the library in Marlow, police said.",
        ),
        (
            "The firm hid its losses.",
            "Prosecutors said the firm hid its losses, which ran into millions.",
            "Prosecutors said the firm hid its losses.",
        ),
    ],
)
def test_check_drafts_restores_deleted_attribution(draft, source, expected_text):
    assert check_draft(draft, [source]) == (expected_text, (0,), "attribution")


def test_check_drafts_parses_each_attempt_in_one_batch(monkeypatch):
    pairs = [
        ("A fire destroyed the library in Marlow on Monday.", [FIRE]),  # attribution is restored
        (MAYOR, [MAYOR]),  # verbatim copy, not parsed
        ("A ferry sank near Marlow.", [FERRY]),  # rejected as "invention"
        ("Rescuers saved 40 passengers.", [FERRY]),
    ]
    expected = [check_draft(*pair) for pair in pairs]
    reasons = [result.failure_reason for result in expected]
    assert reasons == [
        "attribution",
        None,
        "invention",
        None,
    ]
    parser, batch_sizes = load_parser(), []
    pipe = parser.pipe
    monkeypatch.setattr(parser, "pipe", lambda docs: batch_sizes.append(len(docs)) or pipe(docs))
    assert check_drafts([CheckRequest(*pair, {}) for pair in pairs], parser) == expected
    assert batch_sizes == [6, 1]
