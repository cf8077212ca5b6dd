"""English patterns for denials and for their retraction."""

import re

_CLAIM_NOUN = r"(?:claims?|reports?|allegations?|accusations?|suggestions?|charges|rumou?rs)"
# Group 1 is the proposition that is denied.
DENIAL = re.compile(
    r"(?<!not )(?<!nor )(?<!or )\b(?:"
    rf"den(?:y|ie[sd])(?: (?:\S+ ){{0,4}}?{_CLAIM_NOUN})?"
    r"(?: that| of| (?=[a-z]+ing\b|it |he |she |they ))"
    rf"|(?:reject|dismiss|disput|refut)(?:ed|e?s) (?:\S+ ){{0,4}}?{_CLAIM_NOUN} that"
    r") ?([^,;]+)"
)
# Groups 1 and 2 are the subject and the predicate of a reported statement in the past tense.
NEGATED_STATEMENT = re.compile(r"([^,;]+) (?:did not|didn['’]t|never) ([^,;]+)")
ADMISSION = re.compile(r"\b(?:admit(?:s|ted)|acknowledge[ds]|concede[ds]|confirm(?:s|ed))\b")
# For speed, the patterns are evaluated only on sentences with one of these substrings.
DENIAL_CUES = ("deny", "denie", "reject", "dismiss", "disput", "refut", "did not", "didn", "never")
