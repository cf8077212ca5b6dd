"""English number words and patterns for running counts, such as death tolls."""

import re

from nutgraf.models.english.lexicon import MONTH_NAMES, make_word_set, make_word_tuple

_UNIT_WORDS = make_word_tuple(
    """one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen"""
)
LOWERCASE_MONTHS = [month.lower() for month in MONTH_NAMES]
_TENS_WORDS = make_word_tuple("twenty thirty forty fifty sixty seventy eighty ninety")
NUMBER_WORD_VALUES = {word: value for value, word in enumerate(_UNIT_WORDS, 1)} | {
    word: 10 * tens for tens, word in enumerate(_TENS_WORDS, 2)
}
SCALE_VALUES = {"dozen": 12, "hundred": 100, "thousand": 1000, "million": 10**6}
# The minimum value of each vague quantifier.
VAGUE_NUMBER_VALUES = {
    "hundreds of thousands": 200_000,
    "tens of thousands": 20_000,
    "thousands": 2000,
    "hundreds": 200,
    "scores": 40,
    "dozens": 24,
}
_SCALE_WORD = "|".join(SCALE_VALUES)
NUMBER = re.compile(
    rf"""(?x)(?<![\w$£€.,:/-])(?:{"|".join(map(re.escape, VAGUE_NUMBER_VALUES))}
    | (?:\d{{1,3}}(?:,\d{{3}}){{1,3}}|\d{{1,9}}(?:\.\d{{1,2}})?|a(?=\ (?:{_SCALE_WORD}))
        |(?:{"|".join(_TENS_WORDS)})(?:[- ](?:{"|".join(_UNIT_WORDS[:9])}))?|{"|".join(_UNIT_WORDS)}
      )(?:\ (?:{_SCALE_WORD})){{0,2}})(?![\w%:/-]|[.,]\d)"""
)
CATEGORY_BY_WORD = {
    word: category
    for category, words in {
        "dead": "killed killing kills dead died deaths death fatalities bodies perished lives",
        "injured": "injured injuring injures injuries wounded wounding wounds hurt",
        "missing": "missing unaccounted",
        "cases": "cases infections infected infecting sickened sickening",
        "arrested": "arrested arresting arrests detained detaining",
        "evacuated": "evacuated evacuating evacuees",
        "homeless": "homeless displaced displacing",
    }.items()
    for word in make_word_tuple(words)
}
COUNT_STEMS = make_word_tuple(
    """kill dead died death fatalit bodies perish lives toll injur wound hurt missing
    unaccounted cases infect sicken arrest detain evacu homeless displac"""
)
_APPROXIMATOR = (
    r"(?:(?:at least|more than|over|about|around|nearly|almost|some|up to|as many as|an estimated"
    r"|roughly|approximately|a total of|close to|all|only) )?"
)
VERB_BEFORE_NUMBER = re.compile(
    r"\b(killed|killing|kills|injur(?:ed|ing|es)|wound(?:ed|ing|s)|(?:infect|sicken|arrest|detain"
    rf"|evacuat|displac)(?:ed|ing)|(?:deaths?|lives|bodies)(?= of))(?: of)? {_APPROXIMATOR}$"
)
TOTAL_BEFORE_NUMBER = re.compile(
    r"\b(?:(injury |)toll|(?:number|total|count) of (?:\w+ ){0,2}?(dead|deaths|killed|fatalities"
    r"|injured|wounded|missing|cases|infections|arrests|evacuees))\b[^;]{0,90}?"
    rf"\b(?:to|at|of|reach\w*|hit|is|was|now|(?:sur)?passe[ds]|top\w+|exceed\w*|past)"
    rf" {_APPROXIMATOR}$"
)
_NON_GERUND_CATEGORY_WORD = "|".join(word for word in CATEGORY_BY_WORD if word[-3:] != "ing")
CATEGORY_AFTER_NUMBER = re.compile(
    r"(?: of)?((?: [a-z.-]+){0,3}?),?(?: (?:were|was|are|is|have|has|had|been|now|still|also|remain"
    r"|remained|reported|confirmed|found|left|listed as|known to|believed|presumed|lost their"
    rf"|\w+ly)){{0,4}} ({_NON_GERUND_CATEGORY_WORD}|missing)\b"
)
NUMERIC_OBJECT = re.compile(
    rf" or | {_APPROXIMATOR}(?:\d+ (?![ap]\.m)"
    rf"|(?:{'|'.join([*NUMBER_WORD_VALUES, *VAGUE_NUMBER_VALUES])})\b)"
)
VICTIM_PHRASE = re.compile(r"(?: of)?((?: [a-z.-]+){0,3})")
GENERIC_VICTIM_WORDS = frozenset(
    make_word_tuple("people persons person others other victims human new")
)
PHRASE_TAIL = re.compile(
    r" (?:and|or|in|on|at|of|to|by|for|from|with|when|as|after|before|since|that|who|but|the|an?"
    r"|last|this|so|while|during|across|near|were|was|are|is|have|has|had|including|\w+day|\w+ed"
    r"|over|there|here|early|late|aboard|worldwide|nationwide)\b.*"
)
MEASURE_AFTER_NUMBER = re.compile(
    r" (?:(?:year|month|week|day|hour|minute|mile|kilomet\w\w|met\w\w|time|dollar)s?|percent|per"
    r"|feet|km|[ap]\.m|more|new|additional|of (?:them|the|whom|those|its|his|her|their|two))\b"
)
SUBSET_BEFORE_NUMBER = re.compile(
    rf"\b(?:including|includes?d?|among (?:them|\w+ \w+ (?:were|are))|another|further|additional"
    rf"|aged?|from|loved|no|of (?:whom|them|these|those),?) (?:the )?{_APPROXIMATOR}$"
)
# Marks a count of another period, a recurring rate or a forecast.
UNRELATED_COUNT_CUE = re.compile(
    r"\b(?:ago|last (?:year|month|\w+er|spring|fall)|(?:a|per|each|every) (?:year|day|month)"
    r"|annual\w*|previous\w*|similar|this year|earlier this month|could|would|might|will|if"
    r"|(?<!in )may(?! \d)"
    r"|expected|predict\w+|alone|separate(?:ly)?|elsewhere|unrelated)\b"
)
ILLNESS_CUE = re.compile(
    r"infect|sick|virus|flu\b|disease|outbreak|demic|confirmed|number of|health"
    r"|fever|cholera|covid|ebola|measles|sars|illness|poisoning"
)
YEAR_OR_MONTH = re.compile(
    rf"(?<![\d,.])\b(?:(?:1[89]|20)\d\d|(?<=in )(?:{'|'.join(LOWERCASE_MONTHS)}))\b(?! people)"
)
HISTORICAL_COMPARISON = re.compile(
    r"\b(?:worst|[a-z]{3,9}est)\b[^,;]{0,60}? since \d{4}\b(?!,? wh)"
)
REVISION_CUE = re.compile(r"\b(?:revis|lower|reduc|correct)(?:ed|ing)\b|\bdown (?:to|from)\b")
LOCATION_PHRASE = re.compile(
    r"\b(?:[Ii]n|[Nn]ear|[Oo]utside) (?:the )?(?:[a-z]+ern )?([A-Z][a-z]{2,})"
)
_CAUSE_PATTERNS = {
    "quake": "quake|tremor|tsunami|aftershock",
    "weather": "storm|flood|hurricane|typhoon|cyclone|tornado|landslide|mudslide",
    "snow": "avalanche|snowslide|blizzard",
    "fire": r"\b(?:wild|bush)?fires?\b(?<!opened fire)|blaze",
    "violence": "bomb|blast|explosion|attack|shooting|gunm[ae]n|clash",
    "crash": "crash|collision|derail",
}
CAUSE_CUE = re.compile("|".join(f"(?P<{name}>{words})" for name, words in _CAUSE_PATTERNS.items()))
UPWARD_CUE = re.compile(r"\bup(?:wards?)?\b")
INCREASE_CUE = re.compile(
    r"\b(?:r[io]sen?|rises|rising|climb\w+|rais\w+|bringing|brought|jumped|so far|now|up from)\b"
)
APPROXIMATOR_BEFORE_NUMBER = re.compile(rf"\b{_APPROXIMATOR.removesuffix('?')}$")
# A weekday next to a reporting verb dates the statement instead.
EVENT_WEEKDAY = re.compile(
    r"(?<!said )(?<!said on )(?<!reported )(?<!reported on )(?<!since )"
    r"\b((?:mon|tues|wednes|thurs|fri|satur|sun)day)\b(?! (?:said|reported|that))"
)

# Counts other than tolls

CROWD_AFTER_NUMBER = re.compile(
    r" (?:[a-z-]+ )?(?:people|[a-z]+(?:ers|ors|ists|ents)|fans) (?:had |have )?(?:joined|marched"
    r"|attended|gathered|rallied|demonstrated|protested|took part|turned out|took to the streets)\b"
)
CROWD_BEFORE_NUMBER = re.compile(
    r"\b(?:crowd|attendance|turnout|number of (?:protesters|demonstrators|marchers))\b"
    rf"[^,;]{{0,30}}? (?:at|of|was|to) {_APPROXIMATOR}$"
)
COUNTING_VERB = re.compile(
    rf"\b([a-z]{{3,}}ed|shot down|lost|sank|stole|took|hit) {_APPROXIMATOR}$"
)
COUNTED_OBJECT = re.compile(
    r"(?: (?!(?:of|in|on|and|to|at|for) )[a-z-]+){0,2}? ([a-z]{3,}s|aircraft)\b"
)

# Sources of counts

ESTIMATING_SOURCE = re.compile(r"([^,]{2,60}?) (?:put|estimated|counted|revised|lowered) ")
# These words do not distinguish one source from another.
GENERIC_SOURCE_WORDS = make_word_set(
    """official officials authorities source sources spokesman spokeswoman spokesperson report
    reports local media news agency statement senior state"""
)
GOVERNMENT_SOURCE = re.compile(
    r"\b(?:police|government|ministry|minister|military|army|authorities|security|state)\b"
)
OPPOSING_SOURCE = re.compile(
    r"\b(?:activists?|opposition|organi[sz]ers|rebels?|rights|protesters|unions?|campaigners"
    r"|independent|insurgents|militants|separatists)\b"
)
