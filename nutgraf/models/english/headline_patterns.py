"""English word lists and patterns for cleaning titles and shortening sentences to headlines."""

import re

from nutgraf.models.english.compression_patterns import DAY_PATTERN, VENUE_PATTERN
from nutgraf.models.english.lexicon import (
    DETERMINERS,
    MONTH_NAMES,
    PURE_PREPOSITIONS,
    make_word_set,
)

# Titles

_VERSION_LABEL = (
    r"(?:(?:\d+(?:st|nd|rd|th)|first|second|third) ?)?(?:ld|lead|writethru|write-through)"
    r"|update[ds]?|wrap-?up|round-?up|urgent|bulletin|flash|alert|breaking(?: news)?|refile"
    r"|corrected|correction|rpt|exclusive|just in|watch|video|live|factbox|(?:\w+ )?focus"
)
# A version label, or a story code that contains digits, before a separator.
TITLE_PREFIX = re.compile(
    rf"(?i:(?:(?:{_VERSION_LABEL})[ -]?\d{{0,2}} ?){{1,3}})(?::|-+ |[–—|]|(?<=[A-Z\d])-)\s*"
    r"|[A-Za-z]{2,5}\d{4,} ?[-:]+\s*"
)
_DESK_VERB = r"ADDS|UPDATES|RECASTS|CORRECTS|REFILES|REFILING|CHANGES|INSERTS|FIXES|CLARIFIES"
# A note to editors runs to the end of the title.
TITLE_NOTE = re.compile(
    r"(?:\b(?:ATTENTION|ATTN)\b(?: ?[-:]|(?=[^/]*///))|\b(?:EDS|Eds|EDITORS?(?:'S)? NOTE):"
    r"|///|(?<!\S)= ?\(| =$).*"
    rf"|(?<=[a-z]) (?:[-–—] )?(?:{_DESK_VERB})\b.*"
)
# A bracketed label: upper case, a part number, or the description of a revision.
TITLE_LABEL = re.compile(
    r"(?:^[(\[][^()\[\]]{1,30}[)\]]"
    r"|[(\[](?:[A-Z]{4,}\b[^()\[\]]*|\d{1,2}|(?i:(?:\w+ )?(?:add(?:s|ed)|update[ds]?|correct(?:s"
    r"|ed)"
    r"|recasts|video|photos?|pictures?|part \d)\b[^()\[\]]*))[)\]]$)"
)
TITLE_BYLINE = re.compile(
    r"(?:(?P<separator>[,|–—-]) [Bb]y| by| By(?=.{0,200}(?:Writer|Correspondent|Staff)$))"
    r" (?P<name>[A-Z][\w.'’-]+(?: (?:[A-Z][\w.'’-]*|and|van|von|de[nr]?|al|el|bin|da|di|la)){1,5})$"
)
# Slugs are hyphenated keys: "GREECE-CRASH-NYT", "bc-bears".
SLUG_WORD = re.compile(r"[A-Z\d$&]{2,}(?:-[A-Z\d$&]+)+\W*|(?i:[abp][cm])-\S+")
RELEASE_NOTICE = re.compile(
    rf"(?i)(?:advance|embargoed|hold|for release)\b.{{0,20}}\b(?:{DAY_PATTERN}|release)\b"
)
INCOMPLETE_LAST_WORDS = make_word_set(
    "a an the of and or but with for from to by at that than as its their into"
)
IRREGULAR_PARTICIPLES = make_word_set(
    """beaten bitten bought built caught chosen found held hit hurt led made paid run seen set shot
    slain sold stolen struck sunk taken thrown won written"""
)

# Agreement between a title and a sentence

# Each pattern matches one state of a story.
STATUS_PATTERNS = {
    state: re.compile(rf"(?i)\b(?:{words})\b")
    for state, words in {
        "dead": r"kill\w*|dead(?:ly)?|die[ds]?|deaths?|toll|bod(?:y|ies)|slain|fatal\w*|murder\w*",
        "missing": r"missing|search\w*|hunt\w*|trapped|kidnap\w*|abduct\w*",
        "found": r"found|finds?|rescue[ds]|safe|alive",
        "detained": r"arrest\w*|detain\w*|captur\w+|jail\w*",
        "released": r"release[ds]|free[ds]",
        "convicted": r"convict\w*|guilty",
        "acquitted": r"acquit\w*|clear(?:s|ed)",
        "approved": r"approv\w+|pass(?:es|ed)|accept\w*|uph[eo]ld\w*",
        "rejected": r"reject\w*|defeat\w*|block(?:s|ed)|veto\w*|overturn\w*",
        "started": r"beg[aiu]ns?|starts?|started|(?:re)?open(?:s|ed)|resum\w+",
        "ended": r"end(?:s|ed)|clos(?:es|ed)|cancel\w*|halt\w*|suspend\w*|lift(?:s|ed)",
        "increased": r"ris(?:es?|en)|rose|rais(?:es|ed)|increas\w+",
        "decreased": r"falls?|fell|fallen|lower(?:s|ed)|drop(?:s|ped)|decreas\w+",
    }.items()
}
OPPOSITE_STATUSES = (
    ("missing", "found"),
    ("detained", "released"),
    ("convicted", "acquitted"),
    ("approved", "rejected"),
    ("started", "ended"),
    ("increased", "decreased"),
)
NEGATION = re.compile(
    r"(?i)n['’]t\b|\b(?:not|no(?!\.)|never|none|nor|neither|cannot|den(?:y|ie[sd])|refus\w+"
    r"|rul\w+ out|unlikely)\b"
)
HEDGE = re.compile(
    r"\b(?i:alleg\w+|accus\w+|claim(?:s|ed)?|suspect\w*|reportedly|rumou?r\w*|fear(?:s|ed)|might"
    r"|could|possibl[ey]|probabl[ey]|likely|apparent(?:ly)?|purported\w*|believed)\b|\bmay\b"
)
CONDITION = re.compile(r"(?i)\b(?:if|unless|provided that|as long as|except|assuming)\b")

# Phrases that a headline omits

_DAY = (
    rf"(?:(?:last |this )?{DAY_PATTERN}(?: (?:morning|afternoon|evening|night))?|tonight"
    r"|last night|this (?:morning|afternoon|evening))"
    rf"(?:,? (?:{'|'.join(MONTH_NAMES)}) \d\d?(?:st|nd|rd|th)?\b(?:, \d{{4}})?)?"
)
# Group `governor` is set if the day is the object of a preposition or part of a name.
DAY_PHRASE = re.compile(
    r"(?P<governor>\b(?:since|until|till|by|from|for|of|to|through|before|after|than|and|or|between"
    r"|into|next|every|each|an?|the|first|is|Good|Black|Super|Easter|Palm|Ash|Bloody|Cyber)"
    r" (?:late |early )?)?"
    rf"\b(?:here )?(?:(?:[Ll]ater?|[Ee]arl(?:y|ier)) )?(?:[Oo]n )?(?:{_DAY}|^(?:Today|Yesterday))"
    r"\b(?!['’-]| (?:Times|Telegraph|Mirror|Night|and \w+day|through))"
)
VENUE_PHRASE = re.compile(
    rf"\b(?:(?<=said )|(?<=says )|(?<=announced ))(?:here |{VENUE_PATTERN} (?=that |the |it |he ))"
)

# Attribution

_REPORTING_VERB = (
    r"(?P<verb>sa(?:id|ys?)|told|tells?|(?:report|claim|warn|confirm|reveal|show|suggest|insist)"
    r"(?:ed|s)?|(?:announc|alleg|argu|estimat)e[ds]?|found|finds|testified|learned|concluded)"
)
_AUXILIARY = r"(?: (?:has|have|had|also)){0,3}"
TRAILING_ATTRIBUTIONS = (
    re.compile(r"^(?P<claim>.{15,}?),? according to (?P<speaker>[^,]+)(?P<verb>).*"),
    re.compile(
        r"^(?P<claim>.{15,},[\"”'’]*) (?P<verb>said|says?|reports"
        r"|reported) (?!that |sa(?:id|ys?)\b)(?P<speaker>[^,]+)(?:, .*)?"
    ),
    re.compile(
        r"^(?P<claim>.{15,}?,[\"”'’]*) (?!(?:and|but|which|who|whose|where|when|after|as|with|in"
        r"|while|though|although|because|[a-z]+ing) )(?P<speaker>(?:(?! (?:who|which|that) )[^,])"
        r"{2,90}?)(?:(?<=[a-z]), (?:an? |the )?(?:\w+ ){1,3}(?:of|at|for|with) [^,]{3,70},?"
        r"|(?<=[a-z]), [A-Z]\w+(?: [A-Z]\w+){1,2},)?"
        rf"(?<! and)(?<! to){_AUXILIARY} {_REPORTING_VERB}"
        r"(?:(?:(?<=told)|(?<=tells)|(?<=tell)) (?![^,]* that )[^,]{1,70}| (?:(?:in|at|on|during"
        r"|after|here|as"
        r"|this|last|earlier|before|from|via|by)\b|to [A-Z])[^,]*)?"
        r"(?:, (?:[a-z]+ing|as|while|after|amid|in|an?|the|but|and) .*)?"
    ),
)
LEADING_ATTRIBUTIONS = (
    re.compile(r"^According to (?P<speaker>[^,]+)(?P<verb>), (?P<claim>.+)"),
    re.compile(
        rf"^(?P<speaker>[^,\"“]{{2,90}}?)(?:, [^,]{{3,90}},)?{_AUXILIARY}"
        r"(?: (?P<verb>sa(?:id|ys?))(?: (?:in|at|during|on) [^,]{3,50}? that| that)?"
        r"| (?P<that_verb>told(?= )|(?:report|claim|warn|confirm|reveal|show|suggest|insist)(?:ed"
        r"|s)?"
        r"|(?:announc|alleg|argu)e[ds]?|is reporting|found|finds)(?:(?<=told)(?: \S+){1,4}?"
        r"| (?:in|at"
        r"|on) [^,]{3,50}?)?"
        r"(?: that|(?<!told)(?<!found)(?= (?:he|she|they|it (?:has|had|will|would|is|was)) )))"
        r" (?!(?:to|in|on|at|of|no|yes|goodbye|sorry|nothing|and) )(?P<claim>\S+ \S+ \S.+)"
    ),
)
# Verbs that report a claim without endorsing it; other reporting verbs become "say".
CLAIM_VERB_STEMS = {"claim": "claim", "warn": "warn", "alleg": "allege", "suggest": "suggest"}
# Sources whose report of an event needs no attribution in a headline.
NEUTRAL_SOURCE = re.compile(
    r"(?i)\b(?:officials?|police|authorities|witness(?:es)?|firefighters|rescuers|agency|media"
    r"|newspapers?|press|radio|television|spokes\w+|coast ?guard|center|centre|patrol|survey"
    r"|service"
    r"|office|sheriff"
    r"|ministry|department|reports|news|times|post|daily)\b"
)
# Words that make a clause an opinion, a forecast or an accusation.
ASSERTION_CUE = re.compile(
    r"\b(?:will|would|should|must|can|needs?|too|responsible|blame\w*|behind|lied|illegal\w*"
    r"|deliberate\w*|tortur\w+|caused?|link\w*|plott?\w*|planned|stole|rap\w+|murder\w*|fraud\w*"
    r"|brib\w+|abus\w+|assault\w*|attacked|civilians|protesters|militants|terrorists|stabbed"
    r"|strangled|shot (?:and|his|her|the|an?)|killed (?:his|her)|beat)\b"
)
PERSONAL_PRONOUNS = make_word_set("he she it they his her its their him them we i our my")
PLURAL_SOURCES = make_word_set("media data they we")

# Deletions

ARTICLES = make_word_set("a an the")
# An article before one of these words is part of a quantity or an idiom.
ARTICLE_KEEPING_WORDS = make_word_set(
    """few lot little bit couple dozen hundred thousand million billion third quarter half number
    total year month week day hour minute decade century barrel share same most least way rest other
    next last past wake"""
)
# Modifiers whose deletion changes what a noun refers to.
ESSENTIAL_MODIFIERS = make_word_set(
    """former ex fake false mock alleged suspected possible potential attempted failed proposed
    planned apparent likely purported accused first second third fourth last next only other same
    more most less least few many several much no non vice deputy assistant acting interim late
    future would-be guilty dead missing illegal sexual human civil prime foreign nuclear mad high
    low bad good wrong unarmed own new free real"""
)
CLAUSE_MARKERS = make_word_set(
    "after as while when amid despite because although though following but before during"
)
LOCATIVE_PREPOSITIONS = make_word_set("in at near outside across throughout off inside aboard")
COMPLEMENT_PREPOSITIONS = make_word_set("of than between per as out")
RELATIVE_MARKERS = make_word_set("who which that whose where")
# Nouns and adjectives that mean little without the phrase that follows them.
RELATIONAL_WORDS = make_word_set(
    """way ways plan plans effort efforts attempt bid part role number series step steps move one
    kind sort type time times place case cases decision proposal call calls claim claims report
    reports allegations charges evidence sign signs indication fact idea right ability chance need
    increase rise drop decline change changes interest link links result results point end top those
    something anything people man woman person first latest most likely able due responsible day
    only involved investigation probe operation questions details worth information news anyone
    group thing things order deal agreement threat"""
)
# Verbs that need a phrase after their object: "place him on the list".
COMPLEX_TRANSITIVE_LEMMAS = make_word_set(
    """put place accuse charge describe call name turn bring take send leave give link compare
    prevent keep set throw make force urge ask order allow sentence replace blame provide refer tie
    regard see consider get push pull move spend"""
)
OPEN_WORDS = (DETERMINERS | PURE_PREPOSITIONS | RELATIVE_MARKERS) | make_word_set(
    """and or but to be been being not very how than as also because although if when while he
    she they"""
)
CASUALTY_WORD = re.compile(r"(?:kill(?:ed|ing|s)|dead|die[ds]|injur(?:ed|ing)|wound(?:ed|ing))\b")
PAST_TIME = re.compile(
    r"\b(?:ago|last (?:year|month|\w+er|spring|fall)|(?:in|of) (?:1[89]|20)\d\d|once|previously"
    r"|last week|just|already|recently|earlier)\b"
)
IRREGULAR_THIRD_PERSON = {"have": "has", "do": "does", "go": "goes", "undergo": "undergoes"}
CORRELATIVE = re.compile(r"\bnot only (.{3,200}?),? but(?: also)? ")
GENERIC_AUXILIARIES = make_word_set("can could may might must should will would are")
CLAUSE_CONJUNCTIONS = make_word_set("when while although though because")
PRESENT_AUXILIARIES = make_word_set("has have")
PASSIVE_AUXILIARIES = make_word_set("was were been")
POSTMODIFIER_WORDS = make_word_set(
    """out recently newly released published issued obtained filed conducted based quoted cited
    familiar close briefed"""
)
# A sentence-initial word of a source that is not a name.
COMMON_SOURCE_WORD = re.compile(
    r"Police|Authorities|Officials|Witnesses|Sources|Experts|Rebels|Reports|Records|Documents"
    r"|Federal|State|Health|Local|New"
    r"|Government|Military|Some|Two|Three|Several|Former|Senior|Top|[A-Z][a-z]{3,}(?:[eo]rs"
    r"|ists)(?<!Reuters)"
)
ARTICLE_KEEPING_PREDECESSORS = make_word_set("half such what quite many once twice")
SOURCE_CUE = re.compile(r"\b(?:according to|allegedly|reportedly)\b")
SUBORDINATORS = make_word_set("after as while when because although though but that who which")
QUANTITY_OPENING = re.compile(r"(?i)at least|as many|up to|(?:about|around|over) ")
TIME_OFFSET_WORD = re.compile(
    r"(?:minute|hour|day|week|month|year|decade)s?|shortly|just|soon|even|only|long"
)
TIME_OFFSET = re.compile(
    rf"(?i)(?:\S+ ){{0,3}}(?:{TIME_OFFSET_WORD.pattern}) (?:after|before|ago)\b"
)
PRESENT_VERB = re.compile(r"[a-z]{3,}[^s\W]s")
# Verbs whose participle reads as a passive when it has no object: "Three arrested in raid".
PASSIVE_HEADLINE_LEMMAS = make_word_set(
    """kill injure wound arrest charge sentence convict find shoot detain rescue accuse acquit jail
    release destroy damage evacuate kidnap abduct indict hospitalize suspend"""
)
BACKSHIFTED_FUTURE = re.compile(
    r"\bwould\b(?! (?:not |never )?(?:have|like|rather|prefer|be an?)\b)"
)
PAST_PERIOD = re.compile(r"(?i)\b(?:ago|(?:in|until) (?:1[89]|20)\d\d|once|until)\b")
RESTRICTING_WORD = re.compile(
    r"only|first|last|most|least|best|worst|(?:larg|bigg|high|low|deadli|strong|long)est"
)
NAMING_WORDS = make_word_set("known called named titled dubbed born")
COMPOUND_PREPOSITION = re.compile(
    r"in (?!custody|prison|jail|hospital|court)[a-z]+ (?:with|to|for|of)"
    r"|(?:on|as|by) [a-z]+(?<!s) of"
    r"|\S+ (?:prior|due|ahead|close|according) (?:to|of)"
)
PROPOSAL_CUE = re.compile(r"\b(?:propos\w+|plans?|bill|draft|under|measure|legislation)\b")
