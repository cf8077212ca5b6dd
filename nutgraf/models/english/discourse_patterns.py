"""English word lists and patterns for anaphora and definite phrases."""

import re

from nutgraf.models.english import lexicon
from nutgraf.models.english.lexicon import MONTH_NAMES, make_word_set

# Context-dependent sentences

_TIME_UNIT = r"(?:second|minute|moment|hour|day|night|week|month|year|decade)s?"
TIME_WORD = "|".join(sorted(lexicon.WEEKDAYS | lexicon.MONTHS)) + (
    "|morning|afternoon|evening|night|week|weekend|month|year|spring|summer|fall|autumn|winter"
    "|season|century|decade|quarter|day|time|fiscal|past|coming"
)
# The next five patterns match lowercased tokens joined by single spaces.
CONNECTIVE_OPENING = re.compile(
    r"(?:but|and|or|nor|yet|so(?! far| many| -)|however|instead|still|another|others?|also|plus"
    r"|both(?! (?:\S+ ){1,5}and )|neither(?! (?:\S+ ){1,6}nor )|meanwhile|meantime|moreover"
    r"|furthermore|further ,|nevertheless|nonetheless|therefore|thus|hence|consequently|besides ,"
    r"|accordingly|likewise|similarly|similar|conversely|otherwise|additionally|additional|indeed"
    r"|separately|elsewhere|then|next ,|again|finally|eventually|ultimately|subsequently|rather ,"
    r"|(?:soon |shortly )?(?:afterwards?|thereafter)|(?:\S+ ){1,3}(?:miles|km|kilometers) away"
    r"|nearby|later(?! this| in \d| on \w+day)|earlier (?:,|reports)|previously ,|even so"
    r"|especially|to be sure"
    r"|in (?:addition(?! to)|contrast ,|fact|response ,|return ,|turn|other|another|the meantime"
    r"|short|all ,|any case|the end|comparison ,|particular|a (?:separate|related|similar))"
    r"|by (?:contrast|comparison|then)|(?:since|until) then|as a result ,|for (?:example|instance)"
    r"|on the (?:other hand|contrary)|at the same time|after all|of course|among other"
    r"|(?:second|third)(?:ly)? ,|a (?:second|third)(?! of)|the (?:others?|rest(?! of)|same)|yes"
    r"|if (?:so|not) ,|specifically|for one ,|all (?:three|four|five) (?:\w+ed|were|are|had)"
    r"|for (?:his|her|its|their) part|(?:some|many|most|all|none|each|one|several|few)"
    r" (?:,|are|were|have|had|was|is|will|would|said|say|(?!hundred)\w+ed))(?= |$)"
)
CONTEXT_REFERENCE = re.compile(
    r"\bmeanwhile\b|, (?:however|though|for (?:example"
    r"|instance)|in turn|in contrast|too|either) [,.]"
    r"|\bsimilar (?!to |in )\w"
    r"|\bhere\b|\bthe same (?!as|time)|\b(?:earlier|later) in the day\b|\bthen (?:was|were|[,.])"
    r"|^(?:in|on|under|with|to|of|among|for) (?:it|them) ,|^of the (?:\S+ ){1,4},"
    r"|\bthe (?:next|previous) (?:edition|round|step|stage|phase|version)(?! of| in)"
    r"|\balso (?:said|says|told)\b|\btoo \.$|^according to (?:his|her|its|their) "
    r"|^all (?:\d+|two|three|four|five|six|seven|eight|nine|ten) "
    r"|\bthe (?:latter(?! half| part)|former (?:[,.]|is|was|has|had|would|will)(?= |$))"
    r"|\b(?:i|me|my|of mine|we|us|our|ours|you|your|yours|myself|ourselves|yourself)\b(?![-.]\w)"
)
ANAPHORIC_TIME = re.compile(
    rf"\b(?:at th(?:e|at) time(?! of| when| that| he| she| they)|{_TIME_UNIT} later(?! than)"
    r"|since then|(?:the (?:next|following|previous|same)|that(?: same)?)"
    r" (?:day|morning|night|evening|year|month|week)(?! as| that| 's))\b"
)
TIME_ANCHOR = re.compile(rf"\b(?:{TIME_WORD}|\d{{4}}|when|after|ago|today|yesterday)\b")
PLEONASTIC_IT = re.compile(
    r"it (?:(?:'s|is|was|has|had|will|would|may|might|could|can|must|should|be|been|not|\w+n't"
    r"|remains?|remained|seems?|seemed|appears?|appeared|became|becomes?) ){1,4}(?:\w+ly |also "
    r"|still |yet |too |very |so |more |now |far |almost |quite )*+"
    r"(?:(?:\w+ed|\w*known|thought|said|understood) (?:that|whether|if|how|why|what|when|who)"
    r"|(?:un)?(?:clear|likely|known|certain)(?! to)|(?:believed|estimated|feared|thought)(?! to)"
    r"|\w*(?:possible|ary|ant|cult|ial|ical|ble|ate|ful|ous|ent)\b (?:to|for|that)"
    r"|(?:hard|easy|easier|harder|early|soon|late|time|rare|common|safe|wrong|illegal|legal"
    r"|unusual|true|fair|up|better|best) (?:to|for|that)"
    r"|the (?:\w+ ){1,2}time|raining|snowing|to be seen|that)\b"
    r"|it (?:\w+ )?(?:takes?|took|turn\w* out|rain(?:s|ed)|snow(?:s|ed))\b"
    r"|it (?:\w+ )?(?:clear|easier|harder|difficult|easy|hard|\w*possible|\w*legal|a crime)"
    r" (?:to|for|that)\b"
)
# A list item, parenthetical, note, label, preface, or quotation that starts with an anaphor.
NON_SENTENCE_OPENING = re.compile(
    r"[-_*•—–(#]|\d\d?:\d\d|.*? \.\.\. "
    r"|[A-Z][\w.]*+ ?[\w-]*+: [A-Z]|[A-Z-]{5,}\b.{0,30} (?:--|—) [A-Z]"
    r"|(?:Herewith|Below (?:is|are)|Here (?:is|are)|Text of|Excerpts? (?:of|from)|A timeline of)\b"
    r"""|(?:["“]|``)(?:He|She|It|They|Th(?:is|at|ese|ose)|But|And|His|Her|Their)\b"""
    r"""|(?:["“]|``)(?:When|If|After|Once|Because) (?:he|she|they)\b"""
)
PRONOUN_CLASSES = {
    **dict.fromkeys(["he", "him", "his", "she", "her", "hers"], "person"),
    **dict.fromkeys(["they", "them", "their", "theirs"], "plural"),
    **dict.fromkeys(["it", "its"], "thing"),
}
FRONTED_PHRASE_OPENERS = lexicon.PREPOSITIONS | make_word_set(
    "although asked if though when while once because"
)
COLLECTIVE_NOUNS = lexicon.ORGANIZATION_NOUNS | make_word_set("""
    anyone band charity couple crew everyone family magazine pair person project public someone
    staff
""")
DEICTIC_WORDS = make_word_set("both such that there these this those two")
EXISTENTIAL_VERB_PREFIXES = ("'s", "be", "appear", "seem", "remain", "exist")
LOCATION_CUES = make_word_set("at from in into near of to visit visited")

# Definite noun phrases

# Each rule is "trigger words: nouns that they introduce;". A trailing "-" matches the regular verb
# suffixes.
BRIDGING_RULES = """
    earthquake quake temblor tremor: earthquake quake temblor tremor disaster epicenter;
    tsunami: wave disaster;
    volcano erupt- eruption: volcano eruption mountain;
    earthquake quake tsunami hurricane storm flood avalanche crash- bomb- attack-: toll victim;
    hurricane typhoon cyclone tornado storm- blizzard: storm hurricane disaster;
    flood- landslide mudslide avalanche: flood flooding slide disaster water;
    fire wildfire blaze burn-: fire blaze flame;
    bomb- explosion explod- blast- detonat- blew: attack blast explosion bomb bombing bomber
        incident;
    attack- assault- raid- ambush- airstrike stabb-: attack assault raid attacker assailant
        incident;
    shot shoot- gunman gunfire massacre rampage: shooting attack gunman shooter massacre incident;
    kill- murder- slay- slain assassinat-: killing murder slaying death killer victim crime
        incident;
    die- dead death kill-: death toll victim body tragedy;
    injur- wound- hurt: injury victim;
    crash- collid- collision derail- sank sink- capsiz- wreck- accident: crash accident collision
        incident disaster wreckage wreck;
    collaps-: collapse accident disaster;
    spill- leak-: spill leak accident;
    kidnap- kidnapp- abduct- hostage hijack-: kidnapping abduction kidnapper hostage captor
        hijacker;
    clash- fight- fought riot- battl-: clash fighting violence unrest battle conflict;
    protest- demonstrat- demonstration march- rally rallied: protest protester demonstration
        demonstrator rally march;
    arrest- detain- charg- indict- accus- suspect-: arrest suspect charge case indictment defendant
        allegation accusation;
    trial convict- sentenc- acquitt- guilty jury court judge: trial case verdict defendant jury
        judge court sentence charge conviction;
    sue- lawsuit suit: lawsuit suit case plaintiff complaint;
    rul- upheld overturn-: ruling decision case;
    investigat- investigation probe inquiry: investigation probe inquiry case;
    bill legislation law act amendment: bill legislation law measure proposal;
    propos- proposal plan- plann-: proposal plan;
    agree- agreement deal accord pact treaty settl- settlement: agreement deal accord pact treaty
        settlement;
    buy- bought acquir- merg- merger sell- sold: deal acquisition purchase merger sale;
    talk- negotiat- negotiation meet- met summit conference: talk meeting negotiation summit
        conference;
    announc- decid- order- approv- reject- bann- ban vot- resign-: announcement decision move;
    order-: order;
    ban- bann- prohibit-: ban;
    vot- elect- election referendum: vote election result;
    study research- researcher scientist survey poll report: study research finding report result
        researcher scientist survey;
    discover- found: discovery finding;
    try- tried attempt- plot- plott-: attempt plot;
    visit- trip travel- arriv-: visit trip;
    launch-: launch mission;
    virus flu disease outbreak epidemic infect- infection cancer syndrome: virus disease outbreak
        illness infection;
    drug medicine medication pill painkiller vaccine: drug medicine medication;
    corp inc co ltd plc company firm maker manufacturer airline airways: company firm;
    plane jet airliner aircraft helicopter flight: plane jet aircraft flight pilot crew passenger;
    ship ferry boat vessel tanker submarine: ship vessel boat crew passenger;
    car truck bus van suv train: vehicle driver passenger;
    association organization organisation union movement coalition: group organization;
    administration bureau commission authority department: agency;
    committee commission board: panel;
    university college: school;
    program programme project initiative: program programme project;
    game match beat defeat-: game match;
    film movie: film movie;
    married wife husband wedding: couple marriage;
"""
# Nouns that are anaphoric in any position; other nouns count only at the start of a sentence.
ANAPHORIC_NOUNS = make_word_set("""
    accusation agency allegation announcement appeal area association attempt boy building campaign
    ceremony change child city comment commission committee council crackdown department dispute
    document effort episode event facility girl hearing hospital idea island issue letter machine
    magazine man matter memo ministry newspaper official operation ordeal patient plant policy
    problem product recall region remark request resolution rule scandal scene site situation source
    speech spokesman spokeswoman statement station strike team technology territory test town video
    village woman
""")
LOCATION_NOUNS = make_word_set(
    "area city county district island province region scene site town village"
)
# Nouns that can refer to a named entity earlier in the sentence.
NAMED_ENTITY_NOUNS = (
    lexicon.ORGANIZATION_NOUNS
    | LOCATION_NOUNS
    | make_word_set("disease drug film ship storm virus")
)
ROLE_NOUNS = lexicon.PERSON_NOUNS - make_word_set("official source spokesman spokeswoman")
COMPOUND_HEADS = make_word_set("investigation news official plan result spokesman talk toll")
COMPOUND_HEADS |= ROLE_NOUNS | LOCATION_NOUNS
LOCATIVE_PREPOSITIONS = make_word_set("at in near of off")
# Nouns that can refer to an earlier clause of the same sentence.
SHELL_NOUNS = make_word_set("""
    accident allegation announcement attack attempt campaign case change comment crime decision
    discovery dispute effort episode event finding idea incident investigation issue matter measure
    move operation plan policy problem proposal remark request result ruling situation
""")
UNIQUE_REFERENT_NOUNS = make_word_set("""
    air army authority capital country day dead earth economy elderly end environment future globe
    government injured internet law market media military month moon morning nation navy news night
    number past planet police poor pope press public sea state sun time universe water way weather
    week weekend world year body death people
""")
# Nouns whose referent is unique only once the story's country is known.
COUNTRY_RELATIVE_NOUNS = make_word_set(
    "army capital country government law military nation navy state"
)
COUNTRY_RELATIVE_MODIFIERS = make_word_set("central federal local national provincial the")
BACKGROUND_OPENING = re.compile(
    r"In (?:19|20)\d\d,|(?:\w+ ){1,4}ago,|For (?:years|decades),"
    r"|(?:City|Company|County|Federation|Local|Party|Plant|School|State) (?:officials|leaders) "
)
SELECTIVE_MODIFIERS = make_word_set("""
    annual best first last latest least most next only second third top upcoming worst federal
    national
""")
POSTMODIFIER_OPENERS = make_word_set("""
    about against among at behind between by for from in into near of on over that to where which
    who whose with he she they it
""")

# Events, dates and digressions

EVENT_NOUNS = make_word_set("""
    accident announcement arrest assault attack blast bomb bomber bombing clash collision comment
    conference crash death decision demonstration explosion fighting game incident killing march
    match meeting move protest raid rally remark ruling shooting speech statement strike summit
    talk trip victim visit vote
    document finding letter memo memorandum poll report research researcher result scientist study
    survey
""")
_MONTH_NAME = "|".join(f"{month}|{month[:3]}" for month in MONTH_NAMES)
EXPLICIT_DATE = re.compile(rf"\b(?:{_MONTH_NAME}|Sept|(?:19|20)\d\d)\b")
DIGRESSION_OPENING = re.compile(
    rf"^(?:In|Back in|Last|Earlier this) (?:{EXPLICIT_DATE.pattern}|week|month|year)"
    rf"|^(?:\w+ ){{1,4}}ago,"
    r"|\b[Ii]n (?:another|an? (?:separate|similar|earlier|unrelated)) \w+,"
)

# Sentence variants

# Time expressions that are relative to the publication date and have no absolute form.
UNRESOLVABLE_TIME = re.compile(
    r"(?i)\b(?:at|over|during) the weekend\b(?! of)"
    r"|\b(?:overnight|recently)\b|\bby (?:evening|nightfall|noon)\b"
    r"|\b(?:hours?|days?|weeks?) (?:earlier|later|before[,.])"
    r"|\b(?:in|within|for) (?:about |the next |the past |the last )(?:\w+ )?(?:hours|days)\b"
)

# Redundancy and sentence order
