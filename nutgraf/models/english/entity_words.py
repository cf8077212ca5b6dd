"""English word lists and patterns for name detection and coreference resolution."""

import re

from nutgraf.models.english import lexicon

# Name spans

TITLE_ABBREVIATION_REGEX = (
    "Mrs?|Ms|Dr|Prof|Gen|Sen|Rep|Gov|Rev|Lt|Col|Capt|Sgt|Maj|Adm|Brig|Cmdr|Cpl|Det|Pfc|Pvt|Spc"
)
NAME_PARTICLES = lexicon.make_word_set(
    "al bin da de del della den der di dos du el ibn la le van von"
)
NAME_SUFFIXES = lexicon.make_word_set("Jr Sr II III IV")
NON_NAME_WORDS = lexicon.FUNCTION_WORDS | lexicon.WEEKDAYS | lexicon.MONTHS
NON_NAME_WORDS -= {"jan", "will", "may"}  # also given names or surnames
NAME_PREFIXES = lexicon.TITLES | lexicon.REGNAL_TITLES | lexicon.NATIONALITIES | NON_NAME_WORDS
NAME_PREFIXES |= (
    lexicon.PERSON_NOUNS
    | lexicon.SPEECH_VERB_FORMS
    | lexicon.make_word_set("contact follow former images photo president-elect see")
)
ROLE_NOUNS = lexicon.TITLES | lexicon.PERSON_NOUNS
NON_SURNAMES = lexicon.TITLES | lexicon.NATIONALITIES
TITLE_FINAL_WORDS = lexicon.NON_PERSON_WORDS - lexicon.make_word_set(
    "cape fort hurricane lake mount port saint san santa st"
)
TITLE_FINAL_WORDS |= {"staff"}

# Person detection

PERSON_APPOSITION_PATTERN = re.compile(
    r", (?:\d\d?[,.]\s|aged \d|who\s)| \(\d\d\)"
    rf"|, (?:an? |the )?(?:[\w'’.-]++\s){{0,3}}(?:{'|'.join(sorted(lexicon.PERSON_NOUNS))})"
    r"(?:,| (?:of|at|for|with|in|who|from)\b)"
)
LOCATIVE_PREPOSITIONS = lexicon.make_word_set("across at in inside near outside throughout")
NOUN_DETERMINERS = lexicon.DETERMINERS - {"that", "both"}
NON_PERSON_PREDECESSORS = LOCATIVE_PREPOSITIONS | NOUN_DETERMINERS
GENDERED_PRONOUN_PATTERN = re.compile(r"\b(?:[Hh]e|[Ss]he|[Hh]is|[Hh]er|him)\b")

# Mentions

# Surnames that are also common words, and so are ambiguous at the start of a sentence.
COMMON_WORD_SURNAMES = lexicon.make_word_set("""
    Ban Banks Best Black Blood Brown Bush Cook Cross Fields Fox Gates Gold Good Gray Green Hall Hill
    Hope Hunt Jobs Judge King Law Little Long Love Low May Moon Page Park Power Price Rice Rich Rose
    Sharp Short Small Snow Song Stone Strong Sun Waters Weeks Wells White Will Wood Woods Young
""")
# Surnames that are also names of locations or religions.
AMBIGUOUS_SURNAMES = lexicon.make_word_set("""
    America Austin Berlin Boston Chad Charlotte Christian Cleveland Columbus Dallas Denver England
    Florence France Georgia Holland Houston India Ireland Islam Israel Jordan Kent Lincoln London
    Madison Milan Montana Paris Phoenix Poland Rome Santiago Scotland Spain Virginia Wales
    Washington York
""")
ACADEMIC_TITLES = lexicon.make_word_set("director dr prof professor")
# A name with one of these suffixes makes its first word ambiguous: "Ford" may be Ford Motor Co.
ORGANIZATION_SUFFIXES = lexicon.make_word_set("city co corp group inc ltd motor")

# Noun phrases

BASE_PRONOUNS = {
    form: forms[0]
    for forms in map(str.split, ["he him his", "she her", "it its", "they them their"])
    for form in forms
}
UNMARKED_PLURALS = lexicon.make_word_set("people police troops")
COLLECTIVE_NOUNS = lexicon.make_word_set("band couple crew duo family jury pair team")
# A phrase with one of these words has no specific referent.
QUANTIFIERS = lexicon.make_word_set("""
    all another any certain each either every few fewer many more most much neither no one other
    several some such various what which whose
""")
PLURAL_PROFORMS = lexicon.make_word_set("both few many most others several some these those")
GENERIC_NOUNS = lexicon.make_word_set("""
    dozen fact following half hundred kind lot majority million number one other part people percent
    person rest sort thing thousand way
""")

# Coreference

PRONOUN_PATTERN = re.compile(rf"\b(?!IT\b)(?ai:{'|'.join(BASE_PRONOUNS)})\b")
FIRST_PERSON_PATTERN = re.compile(r"\b(?:(?<!War )I(?=[ '’])|[Mm]y|me|[Ww]e|[Oo]ur)\b")
# As the subject of these verbs, "it" is pleonastic or refers to a whole event.
NON_REFERENTIAL_IT_VERBS = lexicon.make_word_set("""
    appear be become begin come cost depend feel follow get go happen help hurt lead leave look make
    mark matter mean occur prompt rain raise remain seem snow sound start take turn work
""")
CONTRACTION_EXPANSIONS = {"re": "are", "ve": "have", "ll": "will"}
