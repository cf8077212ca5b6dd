"""English word lists and patterns for sentence compression."""

import re

from nutgraf.models.english.lexicon import make_word_set

# Lists shared by the compression rules

PAST_SPEECH_VERBS = make_word_set(
    """said told announced reported warned added confirmed stated noted declared insisted stressed
    acknowledged admitted claimed argued testified wrote revealed disclosed explained suggested"""
)
SPEECH_LEMMAS = make_word_set(
    """say tell announce report warn add confirm state note declare insist stress acknowledge admit
    claim argue testify write reveal disclose explain suggest believe estimate allege deny think
    predict contend agree recall ask call describe accuse urge conclude assert maintain quote cite
    blame attribute caution recommend advise expect speculate complain comment respond
    point"""
)
DASHES = make_word_set("-- --- — – _")
NAMING_PARTICIPLES = make_word_set(
    "known called named identified dubbed titled entitled nicknamed born"
)
PREPOSITIONAL_PARTICIPLES = make_word_set(
    "following beginning starting regarding concerning considering given compared ranging using"
)

# Adverbials of speech verbs

# These verbs keep their meaning without a date, unlike "fell 3 percent" or "killed 12".
SPEECH_ACT_VERBS = PAST_SPEECH_VERBS | make_word_set(
    """urged called ruled voted agreed denied rejected accused asked appealed pledged vowed promised
    ordered decided approved proposed condemned criticized praised defended welcomed unveiled
    predicted demanded threatened refused apologized expressed"""
)
DAY_PATTERN = r"(?:(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|today|yesterday)"
DAY_ADVERBIAL_PATTERN = (
    rf"(?:(?:late|early) )?(?:on )?{DAY_PATTERN}(?: (?:morning|afternoon|evening|night))?"
)
VENUE_PATTERN = (
    r"(?:in|at|during) an? (?:(?:written|brief|prepared|joint|telephone|phone|news|press|regular) )"
    r"{0,2}(?:statement|interview|briefing|(?:news|press) (?:conference|release))"
)
SPEECH_ADVERBIAL = re.compile(rf"(?:{DAY_ADVERBIAL_PATTERN}|{VENUE_PATTERN}|here)(?= |$)")
DAY_RELATIVE_TIME = re.compile(r"\b(?:days?|hours?|earlier|later|then|eve|again|first time)\b")
PRESS_ADDRESSEES = ("reporters", "journalists", "afp", "reuters", "xinhua")
CLOSING_ATTRIBUTION_VERBS = ("said", "told", "reported", "announced")

# Opening and closing clauses

ANAPHORIC_WORDS = make_word_set(
    """he she it they him her them his its their this these those such so other others another both
    there then latter former same similar more"""
)
CIRCUMSTANCE_MARKERS = ("after", "while", "amid", "despite")
TIME_UNIT_LEMMAS = ("minute", "hour", "day", "week", "month", "year", "time")

# Protected phrases and connectives

PROTECTED_PHRASE = re.compile(
    r"""(?x)n['’]t\b|\b(?:
      sa(?:y|ys|ying|id)|tell(?:s|ing)?|told|according|cit(?:e|es|ed|ing)|quot(?:e|es|ed|ing)
    | report(?:s|ed|edly|ing)?|claim\w*|alleg\w+|accus\w+|suspect\w*|believ\w+|estimat\w+|den[iy]\w*
    | (?:argu|stat|not|add|insist|warn|contend|assert|suggest|indicat|announc|testifi)(?:ed|ing)
    | adds|argues|insists|warns|contends|suggests|wrote|writes|thinks?|thought|fear(?:s|ed)?
    | anonym\w+|sources?|unconfirmed|unverified|unproven|disputed|false\w*|wrongly|rumou?r\w*
    | not|no|never|none|nor|neither|nobody|nothing|cannot|without|hardly|barely|scarcely|only
    | if|unless|whether|until|except|excluding|assuming|provided|depending|barring|pending
    | but|though|although|albeit|otherwise|rather|instead
    | may(?!\ \d)|might|could|perhaps|maybe|possibl[ey]|probabl[ey]|(?:un)?likely|potential(?:ly)?
    | apparent(?:ly)?|appear(?:s|ed)?|seem\w*|suppos\w+|purport\w+|presum\w+|arguably
    | at\ (?:least|most|best|worst)|nearly|almost|roughly|approximately|in\ (?:part|theory)|partly
    | (?:about|around|some|up\ to)\ (?=[$\d])|so\ far|for\ now|on\ average
    | mostly|mainly|primarily|largely|usually|typically|sometimes
    | prove[dn]|obtained|based\ on|spokes\w+
    )\b"""
)
OPENING_CONNECTIVE = re.compile(
    r"""(?x)(?:
      (?:And\s+yet|But|And|Yet)\s+(?!(?:for|another|again|more|not|no|so|nor|neither|then|also)\b)
    | (?:Meanwhile|Moreover|Furthermore|Nevertheless|Nonetheless|Additionally),?\s+
    | (?:However|Still|Also|Yet|Indeed|Separately|Likewise|Similarly|Besides|Plus|Even\s+so
        |In\s+(?:addition|fact|the\s+meantime)|(?:In|By)\s+contrast|On\s+the\s+other\s+hand),\s+
    )(?=[^\W_])"""
)
# "However, he said, it failed" would become "He said, it failed".
INTERPOLATED_CLAUSE = re.compile(
    r"[^,]{0,60}\b(?:sa(?:id|ys?)|(?:add|note|argue|warn|insist|explain)(?:s|e?d)?|wrote|told)\b"
    r"(?: \w+)?,|(?:s?he|they|I|we|\w+s) \w+,|(?:sa(?:id|ys)|and|or|but|too|though|however)\b"
    r"|\w+, (?:though|however)\b"
)

# Delimited modifiers

RELATIVE_PRONOUNS = ("which", "who", "whose", "whom", "where")
ADVERBIAL_SUBORDINATORS = ("after", "while", "as", "when", "amid", "because", "despite")
