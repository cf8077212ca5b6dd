"""English word lists for the faithfulness check of generated sentences."""

from nutgraf.models.english.lexicon import SPEECH_VERBS, make_word_set

ARTICLES = make_word_set("a an the")
POSSESSIVE_SUFFIXES = make_word_set("'s ’s")
# The only words and punctuation that a draft may add to those of its sources.
INSERTABLE_TEXT = "a an the that and , ."
INSERTABLE_WORDS = make_word_set("a an the that and")

NEGATIONS = make_word_set("""
    barely hardly n't n’t neither never no nobody none nor not nothing nowhere rarely scarcely
    seldom without
""")
HEDGES = make_word_set("""
    about accused alleged allegedly almost apparent apparently approximately around assuming
    attempted barring believed called depending estimated except expected failed fake false falsely
    few former formerly if least likely maybe mistakenly mock mostly nearly once only partially
    partly pending perhaps planned possible possibly potential potentially presumably presumed
    probable probably proposed provided purported purportedly reported reportedly roughly seemingly
    some sometimes supposed supposedly suspected tentative tentatively then unconfirmed unless
    unlikely until virtually whether wrongly
""")
# Quantifiers, ordinals and verbs whose meaning depends on the rest of the clause.
SCOPE_WORDS = make_word_set("""
    all any ban bar deny every fail first forbid lack last limit only oppose prohibit refuse reject
    second third
""")
PRONOUNS = make_word_set("he her him his it its she their them they")
REPORTING_VERBS = SPEECH_VERBS | make_word_set(
    "accuse allege fear indicate reveal show suspect think"
)
RELATIVE_PRONOUNS = make_word_set("who which that")
# A clause that starts with one of these is asserted together with its main clause.
FACTIVE_SUBORDINATORS = make_word_set("after although as because but since though while")
