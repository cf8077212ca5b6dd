"""English word lists and patterns for segmentation, outlet names, grouping and queries."""

import re

from nutgraf.models.english import lexicon

# Near-duplicate articles

PROSE_WORD_PATTERN = re.compile(r"(?<![\w'’-])(?!(?:by|and|for|of|the|in|staff|writer)\b)[a-z]+")
CREDIT_PATTERN = re.compile(
    r"\W*(?:(?:Additional )?(?:[Rr]eporting|Writing|Written|Editing|Edited|Story) by|By) "
    r"(?!(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day)[A-Z]\S* [A-Z]"
)

# Language detection

# Frequent in English, and rare as words of other languages.
ENGLISH_MARKER_WORDS = frozenset(
    re.findall(
        r"\w+",
        """the and that with from this they their been were which would said have has his she not
        who after but about its are to of when there than it you by""",
    )
)

# Outlet names

OUTLET_PATTERN = re.compile(
    r"\b(?:News|Times|Post|Herald|Tribune|Journal|Gazette|Daily|Telegraph|Guardian|Independent"
    r"|Chronicle|Observer|Reuters|Bloomberg|Jazeera|Press|Online|Radio|Magazine|Wikinews"
    r"|BBC|CNN|NPR|AFP|AP|[ACN]B[CS])\b|\w\.(?:com|org|net|co\.\w\w)\b"
)
OUTLET_LINKING_WORDS = frozenset(("the", "of", "and", "de", "on"))

# Datelines, bylines and line wraps

_MONTH = r"(?i:(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?)"
_DATE = rf"(?:{_MONTH} \d\d?(?:st|nd|rd|th)?|\d\d?(?:st|nd|rd|th)? {_MONTH})(?:,? \d{{4}})?"
_NAME = r"[A-Z][\w.'’-]{0,30}(?: (?:[A-Z][\w.'’-]{0,30}|de[l]?|van|von|al|bin|es|upon)){0,4}"
_CAPITALS = r"(?:Mc)?[A-ZÀ-Þ][A-ZÀ-Þ.'’-]{1,30}(?:[ /][A-ZÀ-Þ][A-ZÀ-Þ.'’-]{0,30}){0,4}"
_REGION = rf"(?:, (?:the )?{_NAME}){{0,2}}"
_AGENCY = r" ?\([A-Za-z][\w .&/-]{1,30}\)"
_WIRE = r"\((?:CNN|AP|AFP|Reuters|UPI)\)"
_DASH = r"(?: ?(?:--+|>>|[—–_]) ?| - )"
_BYLINE = rf"(?:By|BY|Written by|Reporting by) {_NAME}(?:(?:, | and | AND | & ){_NAME}){{0,4}}"
_TIMESTAMP_LINE = (
    r"\*?(?i:(?:published|updated|posted|last updated)(?: on)?:? )?(?i:[a-z]{3,6}day,? )?"
    rf"(?:{_DATE}|\d{{4}}-\d\d-\d\d)(?:,? (?:at )?\d\d?:\d\d[\w .:]{{0,12}})?"
)
METADATA_LINE_PATTERN = re.compile(
    rf"{_TIMESTAMP_LINE}|{_BYLINE}(?: ?[,|/(–—-].{{0,60}}(?<![.!?])|)"
)
DATELINE_PATTERN = re.compile(
    "(?:"
    + "|".join(
        [
            # A dateline precedes a capital letter; exclude "NASA -- which ..." and "WHO: ...".
            rf"{_CAPITALS}(?:{_AGENCY})?{_REGION}(?:, {_DATE})?(?:{_AGENCY})?{_DASH}(?!\s*[a-z])",
            rf"(?=[^:]{{6}}){_CAPITALS}{_REGION}(?:, {_DATE})?(?:{_AGENCY})?: (?=[A-Z])",
            rf"(?:{_NAME}{_REGION}(?:, {_DATE})?|{_DATE})?{_AGENCY}(?:{_DASH}|: )(?!\s*[a-z])",
            rf"{_NAME}{_REGION}, {_DATE}(?:{_DASH}|: )(?!\s*[a-z])",
            rf"(?:{_CAPITALS}{_REGION} ?)?{_WIRE} ?",
            # Exclude a parenthetical, which a second dash closes.
            rf"{_NAME}{_REGION}(?: -- | _ | — )(?=[A-Z])(?![^.]*(?:--|[_—]))",
            rf"{_BYLINE}(?:{_DASH}| \| )",
            # No separator, if the next word cannot continue a name. "CLOSE" is a button label.
            rf"(?=[A-Z/]{{5}}){_CAPITALS}{_REGION} (?=(?:The|An?|In|On|At|After|With) [a-z])",
            r"[A-Z]{4,}(?:/[A-Z]{4,})+(?:, [A-Z][a-z]+)? (?=[A-Z][a-z])|CLOSE (?=[A-Z][a-z])",
            rf"{_NAME} {_WIRE} ?(?=[A-Z])|{_CAPITALS}\b[^()]{{0,60}}{_WIRE}{_DASH}(?=[A-Z])",
        ]
    )
    + r")\s*"
)
TRAILING_TITLE_PATTERN = re.compile(r"\b(?:Mrs?|Ms|Dr|St|Gen|Sen|Rep|Gov|Prof|[A-Z])\.$")
SENTENCE_OPENER_PATTERN = re.compile(r"(?:The|An?|On|In|At|It|He|She|They|But|This)\b|[-*•–—] ")

# Sentence boundaries

# News abbreviations that spaCy lacks.
NEWS_ABBREVIATIONS = """
    Amb Assn Ave Blvd Brig Capt Cmdr Col Cpl Dept Det Fr Ft Gens Govs Hon Insp Lt Maj Mme Msgr Nos
    Pfc Pres Pte Pvt Rd Reps Rt Sens Sgt Spc Sr Ste Supt Tex Univ Vt Wyo Wis approx No Md Mo al
"""
NAMES_ENDING_IN_PUNCTUATION = frozenset({"Yahoo"})
# Words that are capitalized only because they open a sentence.
SENTENCE_OPENERS = frozenset(
    re.findall(
        r"\w+",
        """A About According After All Also Although Among An And Another As At Because Before
        Both But By Despite During For From He Her His However I If In It Its Last Many Meanwhile
        More Most Now On Only Other Others Over She Since So Some That The Their Then There These
        They This Those Though Under We What When While With Yet""",
    )
)
NON_FINAL_ABBREVIATION_PATTERN = re.compile(
    r"Mrs?|Ms|Dr|Prof|Gen|Sen|Rep|Gov|Rev|Lt|Col|Capt|Sgt|Maj|Mt|vs?|e\.g|i\.e"
)

# Term vectors

# Comma-separated groups of synonyms for event types; the first word of a group is canonical.
EVENT_SYNONYMS = """
    earthquake quake tremor temblor, explosion blast, fire blaze inferno, wildfire bushfire,
    landslide mudslide landslip, plane airliner jetliner, helicopter chopper, blackout outage,
    kidnap abduct
"""

# Entity vectors

NON_ENTITY_WORDS = lexicon.WEEKDAYS.union(
    lexicon.MONTHS,
    lexicon.make_word_set(
        "gmt utc ap afp reuters xinhua cnn bbc mr mrs ms dr president prime minister"
    ),
)

# Queries

# Words that phrase a request and do not indicate its subject.
QUERY_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """describe discuss explain summarize summarise summary tell include including identify
        specify provide list note detail details information example examples happen happens
        happened happening going latest news situation know known""",
    )
)
DIRECT_QUESTION_PATTERN = re.compile(
    r"(?!.*(?:[a-z]{3}\.|\?) )(?:.*\?|(?:what|who|when|where|why|which|how|did|does|has)\b.*)",
    re.IGNORECASE,
)

# Tokenization

# The fragments that result from splitting a contraction at its apostrophe.
CONTRACTION_FRAGMENTS = frozenset({"s", "t", "d", "m", "ll", "ve", "don", "didn", "doesn"})
