"""English word lists and patterns for relative dates, their tense and their syntactic role."""

import re

from nutgraf.models.english.lexicon import MONTH_NAMES, WEEKDAY_NAMES, make_word_tuple

# Tense and syntax cues

DATE_DETERMINERS = make_word_tuple("the a an its his her their our my your")
BARE_DATE_GOVERNORS = make_word_tuple(
    """on since until till by from through before after for of to between with into beyond toward
    towards during throughout dated effective as is was be"""
)
PAST_EVENT_NOUN = re.compile(
    r"\b(?:attack|blast|bombing|explosion|crash|accident|(?:earth)?quake|shooting|killing|fire|raid"
    r"|clashe|violence|incident|disaster|tragedy|massacre|collision|arrest|death|avalanche|murder"
    r"|statement|report|edition|issue|interview|remark|comment|letter|filing|slaying|tsunami)s?\b"
)
SCHEDULED_EVENT_NOUN = re.compile(
    r"\b(?:meeting|election|vote|poll|hearing|talk|summit|trial|ceremony|funeral|deadline|speech"
    r"|session|game|match|debate|rally|protest|strike|launch|visit|conference|referendum|ruling"
    r"|decision|verdict|announcement|opening|service|flight|appearance|demonstration)s?\b"
)
DATE_REPORTING_VERBS = make_word_tuple("said told announced reported warned confirmed added")
TENSE_CUE = re.compile(
    r"""(?x)\b(?:
      (?P<future>will|won['’]t|shall|would|(?:is|are|was|were)\ to|plans?\ to
        |(?:hopes?|expects?|intends?|aims?)\ to|ahead\ of
        |(?:scheduled|expected|slated|planned)(?=\ (?:to|for|on)\b|\ $)|going\ to
        |set(?=\ (?:to|for)\b)|due(?=\ (?:on\ )?$|\ to\ (?:be|[a-z]+\ (?:on\ )?$))
        |begins|starts|opens|resumes|expires|(?:takes|goes\ into)\ effect)
    | (?P<past>(?<!\bthe\ )(?<!\ba\ )(?<!\ban\ )(?!hundred|\w*eed\b)[a-z]{2,20}ed|agreed|freed|was
        |were|had|did|said|told|met|began|took|made|came|went|gave|left|won|lost|fell|rose|struck
        |hit|shot|found|held|sent|led|spoke|wrote|broke|flew|fled|sank|swept|saw|became|brought|ran
        |drew|threw|blew|shook|paid|heard|sought|got|kept|stood|caught|fought|withdrew|upheld|sold
        |spent|tore|drove|taken|seen|given|sworn|shown|born|pled|laid|bought|chose|slain)
    | (?P<present>is|are|am|has|have|does|do|can|could|may|might|must|should|says?|remains?|be
        |to\ (?!(?:the|an?|his|her|its|their|\w+s|death|life|prison)\b)[a-z]+)
    )\b"""
)

# Expression detection

COUNT_WORDS = make_word_tuple("one two three four five six seven eight nine ten")
MONTH_PATTERN = (
    "(?:" + "|".join(rf"{name}|{name[:3]}\b\.?" for name in MONTH_NAMES) + r"|Sept\b\.?)"
)
DAY_PART_PATTERN = "morning|afternoon|evening|night"
RELATIVE_DATE = re.compile(
    rf"""(?x)\b(?:
      (?:(?P<day_modifier>[Ll]ast|[Nn]ext|[Tt]his(?:\s+(?:past|coming))?)\s+)?
        (?P<day>{"|".join(WEEKDAY_NAMES)}|[Tt]oday|[Yy]esterday|[Tt]omorrow|[Tt]onight)
        (?:\s+(?P<part>{DAY_PART_PATTERN})\b)?
    | (?P<unit_modifier>[Ll]ast|[Nn]ext|[Tt]his(?:\s+(?:past|coming))?)\s+
        (?P<unit>{DAY_PART_PATTERN}|weekend|week|month|year|spring|summer|fall|autumn|winter
          |{MONTH_PATTERN})
    | (?P<count>[\w-]{{1,20}})\s+(?P<ago>day|week|month|year)s?\s+ago
    )(?!\w)(?P<possessive>['’]s\b)?"""
)
ABSOLUTE_DATE_SUFFIX = re.compile(
    rf",? \(?(?:the )?(?:{MONTH_PATTERN} \d|\d\d?(?:st|nd|rd|th)? (?:of )?{MONTH_PATTERN})"
)
PROPER_NAME_PREFIX = re.compile(
    r"\b(?:USA|U\.S\.A\.|Black|Good|Bloody|Super|Easter|Palm|Ash|Cyber|Fat|Holy|Maundy|Giving"
    r"|Russia|India|Psychology|Christianity|Mail on|Scotland on|Independent on|Fox News|NBC['’]s) $"
)
PROPER_NAME_SUFFIX = re.compile(
    r" (?:Times|Telegraph|Mirror|Express|Herald|Mail|Post|Independent|Night|Morning|Show|show|Live"
    r"|[Ss]chool|[Pp]rayers?|Mass|Agreement)\b"
)
NON_DEICTIC_MODIFIER = re.compile(
    r"(?i)\b(?:every|each|any|one|first|second|third|fourth|final|following|previous|preceding"
    r"|same|recent|typical|(?:on|by|until) that) $"
)
GENERIC_TODAY_NOUN = re.compile(r" (?:world|society|dollars|standards|youth|economy)\b")

# Replacement syntax

DATE_OBJECT_GOVERNORS = make_word_tuple(
    """spent spend spends spending make makes making declared declare proclaimed designated called
    like unlike all about versus marked set"""
)
# In "the deal agreed to Friday", the preposition belongs to the verb, not to the date.
STRANDED_PREPOSITION = re.compile(
    r"\b(?:agreed|referred|pleaded|voted|called|asked|applied|paid|charged|dealt|met|spoken?|broke"
    r"|accused|convicted|approved|stopped|went|fell|testified) (?:to|for|with|of|by|through) $"
)
CLOCK_TIME = re.compile(r"\d (?:[A-Z]{3} )?$|o'clock $")
# Words that can follow an adverbial date. Any other word may be a noun that the date modifies.
ADVERB_FOLLOWER = re.compile(
    r"""(?x)$|\ ?[^\w\s]|\ (?:_|\d|that|to|in|at|and|or|but|for|as|with|after|on|by|the|an?|it|of
    |from|s?he|they|we|its|his|her|their|about|during|against|between|over|before|because|while
    |under|through|into|amid|without|despite|outside|off|across|along|around|if|whether|until|than
    |is|are|has|have|will|could|may|alone|where|which|who|since|following|aboard|north|south|east
    |west|when|near|here|up|out|down|just|there|\w+ly)\b"""
)
EARLY_OR_LATE_PREFIX = re.compile(r"\b(?:of|since|by|until|from) (?:early|late) $")
PART_OF_YEAR_PREFIX = re.compile(
    rf"\b(?:{MONTH_PATTERN} \d\d?|first (?:\w+ months|half)|quarter) $"
)
RANKING_SUFFIX = re.compile(r" (?:\w+est|most|first|last|only|other|total|\d|two|three)")
CLAUSE_OPENERS = ("", "that", "but", "and", "said", "because", "says")
DATE_SUBJECT_VERB = re.compile(r" (?:marks|brings|looks|promises)\b")
BARE_DATE_PREFIX = re.compile(
    r"\b(?:(?:later|earlier) than|between \w+ and|(?:day|year) (?:and|or)) $"
)
AS_EARLY_AS_PREFIX = re.compile(r"\bas (?:early|soon|late|recently) as $")

# Date resolution

DATELINE = re.compile(
    rf"[A-Z]{{2}}[^\n]{{0,50}}?,\s+(?P<month>{MONTH_PATTERN})\s+(?P<day>\d\d?)\s*(?:\(|--|[—–_])"
)
# A full date that forms a line, or precedes a clock time, in a page header.
HEADER_DATE = re.compile(
    rf"""(?mx)(?P<line_start>^(?:(?:Published|Posted|Updated):?\ )?(?:[A-Z][a-z]+day,?\ )?)?
    (?:\b(?P<leading_day>\d\d?)\ )?\b(?P<month>{MONTH_PATTERN})
    (?(leading_day)|\ (?P<day>\d\d?),)\ (?P<year>\d{{4}})
    (?:,?\ (?:at\ )?\d\d?[:.]\ ?\d\d|(?(line_start)\ ?(?:$|\|)|(?!)))"""
)
RANKING_WORD = re.compile(
    r"\b(?:first|second|third|\w+th|most|worst|[a-z]{3,}est|times|twice|percent)\b"
)
APPROXIMATORS = ("about", "than", "nearly", "some", "or", "to", "just", "only")
STATIVE_PREFIX = re.compile(r"\b(?:is|are|still|than|used|known|until|by|of|to) $")
STATIVE_CUE = re.compile(r"\b(?:is|are|still|would|ago)\b")
BOUNDARY_PREPOSITIONS = make_word_tuple(
    "until till by for before through to from starting beginning"
)

# Tense inference

PASSIVE_AUXILIARY = re.compile(r"\b(?:be|being|is|are|get|gets) (?:\w+ly |not |also |still )?$")
