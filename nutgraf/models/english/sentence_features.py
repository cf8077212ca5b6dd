"""Word lists from which the scoring models compute sentence features."""

SENTENCE_KIND_CUES = {
    "speech": frozenset(["said", "says", "told", "according"]),
    "future": frozenset(["will", "would", "could", "may", "might", "expected", "if"]),
    "history": frozenset(["since", *map(str, range(1800, 2100))]),
    "personal": frozenset(["I", "We", "we", "You", "you", "He", "She", "They", "It", "But"]),
}
DAY_WORD_PATTERN = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day|today|yesterday|tonight|tomorrow"
REPORTING_WORDS = "said says told added according reported announced officials authorities"
NUMBER_WORDS = """two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty
    ninety"""
LOCATION_PATTERN = r"\b(?:[Ii]n|near|off|outside) (?:the )?(?:[a-z]+ern )?([A-Z][a-z]{2,})"
# Verbs of the successive phases of a story. In undated reports they indicate the order of events.
STORY_PHASE_WORDS = (
    """plan plans planning propose proposed considering expected seek seeking searching search
    missing manhunt hunt talks offer offered rumored rumors reportedly could may will threatens""",
    """arrested arrest charged charges indicted arraigned accused sued sues identified""",
    """trial jurors jury testified testifies hearing pleaded pleads voted""",
    """convicted verdict guilty acquitted captured recaptured caught found rescued released freed
    agreed approved signed completed resigned resigns fired named confirmed won ended lifted
    settled cleared""",
    """sentenced sentence jailed executed upheld overturned buried revised reopened""",
)
SUBORDINATORS = frozenset(
    ["after", "as", "before", "that", "when", "where", "which", "while", "who"]
)
