"""Closed English word lists, shared by the reference, date and compression rules."""


def make_word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def make_word_tuple(text: str) -> tuple[str, ...]:
    return tuple(text.split())


MALE_NAMES = make_word_set("""
    Aaron Abdel Abdul Abdullah Abraham Abu Adam Adrian Ahmad Ahmed Alan Albert Alberto Alejandro
    Alexander Alexei Alfred Ali Allan Allen Andre Andrei Andrew Andy Anthony Antonio Arnold Arthur
    Barack Barry Ben Benjamin Bernard Bernie Bill Billy Bob Bobby Boris Brad Brandon Brett Brian
    Bruce Bryan Carl Carlos Charles Charlie Christopher Chuck Colin Craig Curtis Dan Daniel Danny
    Darren Dave David Dennis Derek Dick Diego Dmitry Don Donald Doug Douglas Dylan Earl Ed Eddie
    Eduardo Edward Edwin Emmanuel Eric Erik Ernest Ethan Eugene Evan Felipe Fernando Francisco
    Francois Frank Fred Frederick Gabriel Gary Gavin Geoff Geoffrey George Gerald Gerard Gerhard
    Glenn Gordon Graham Greg Gregory Hamid Hans Harold Harry Harvey Hassan Henry Herbert Howard Hugh
    Hugo Ian Ibrahim Igor Isaac Ivan Jack Jacob Jacques Jake James Jared Jason Javier Jay Jeff
    Jeffrey Jeremy Jerry Jesse Jim Jimmy Joe Joel John Johnny Jon Jonathan Jorge Jose Joseph Josh
    Joshua Juan Julian Justin Karl Keith Ken Kenneth Kevin Khalid Kurt Kyle Larry Lawrence Leon
    Leonard Lewis Liam Lloyd Louis Luis Luke Mahmoud Malcolm Manuel Marc Marco Marcus Mario Mark
    Martin Marvin Matt Matthew Michael Michel Miguel Mike Mikhail Mitch Mohamed Mohammad Mohammed
    Muhammad Mustafa Nathan Neil Nicholas Nick Nicolas Nigel Noah Norman Oleg Oliver Omar Osama
    Pablo Patrick Paul Pedro Pete Peter Phil Philip Philippe Phillip Pierre Rafael Ralph Randy Raul
    Ray Raymond Ricardo Richard Rick Rob Robert Roberto Rod Rodney Roger Ron Ronald Roy Rudy Russell
    Ryan Samuel Scott Sean Sergei Sergey Seth Shane Simon Stanley Stephen Steve Steven Stuart Ted
    Theodore Thomas Tim Timothy Todd Tom Tommy Tony Travis Trevor Tyler Victor Viktor Vincent
    Vladimir Walter Warren Wayne William Willie Wolfgang Yasser Yuri Zachary
""")
FEMALE_NAMES = make_word_set("""
    Abigail Alexandra Alice Alicia Alison Allison Amanda Amber Amy Ana Andrea Angela Ann Anna Anne
    Annie Ashley Barbara Beth Betsy Betty Beverly Bonnie Brenda Brittany Carla Carmen Carol Caroline
    Carolyn Carrie Catherine Cathy Cheryl Christina Christine Cindy Claire Claudia Connie Cynthia
    Debbie Deborah Debra Denise Diana Diane Dianne Donna Doris Dorothy Eileen Elaine Elena Elizabeth
    Ellen Emily Emma Erica Erin Eva Fatima Fiona Frances Gail Gina Gloria Hannah Heather Heidi Helen
    Hillary Holly Irene Isabel Jacqueline Jane Janet Janice Jennifer Jenny Jessica Jill Joan Joanne
    Joyce Judith Judy Julia Julie Karen Kate Katherine Kathleen Kathryn Kathy Katie Kimberly Kristen
    Kristin Laura Lauren Laurie Linda Lisa Liz Lois Lori Louise Lucy Lydia Madeleine Margaret Maria
    Marie Marilyn Martha Mary Maureen Megan Melanie Melissa Michele Michelle Molly Monica Nancy
    Naomi Natalie Natasha Nicole Nina Olga Olivia Pam Pamela Patricia Paula Peggy Rachel Rebecca
    Rita Rosa Ruth Sally Samantha Sandra Sara Sarah Sharon Sheila Shirley Sonia Sophie Stephanie Sue
    Susan Suzanne Sylvia Tammy Teresa Terri Theresa Tiffany Tina Valerie Vanessa Vicki Wendy Yvonne
""")
GIVEN_NAMES = MALE_NAMES | FEMALE_NAMES
GIVEN_NAMES |= make_word_set(
    "Alex Casey Chris Dana Jamie Jan Jean Kelly Leslie Lynn Pat Robin Sam Terry"
)
# Chinese and Korean family names, which precede the given name.
LEADING_FAMILY_NAMES = make_word_set("""
    Ban Cai Cao Chan Chen Cheng Cho Choi Chung Cui Dai Deng Ding Dong Du Fan Fang Feng Fu Gao Guo
    Han Hu Huang Hwang Jia Jiang Jin Kang Kim Kong Lee Li Liang Lin Liu Lu Luo Ma Mao Meng Moon Pan
    Park Peng Qian Qin Ren Roh Shen Shi Song Su Sun Tan Tang Tian Tsai Tung Wang Wei Wen Wu Xi Xiao
    Xie Xu Yan Yang Yao Ye Yoon Yu Yuan Zeng Zhang Zhao Zheng Zhou Zhu
""")

MALE_NOUNS = make_word_set("""
    boy boyfriend brother businessman chairman congressman dad emperor father fisherman gentleman
    grandfather grandson gunman husband king lord man mr nephew policeman pontiff pope priest prince
    sir son spokesman uncle
""")
FEMALE_NOUNS = make_word_set("""
    actress aunt businesswoman chairwoman congresswoman dame daughter girl girlfriend granddaughter
    grandmother lady madam miss mom mother mrs ms niece nun princess queen sister spokeswoman widow
    wife woman
""")
COURTESY_TITLES = make_word_set("mr mrs ms")
# These titles take a given name, so the name cannot be shortened to a surname.
REGNAL_TITLES = make_word_set(
    "dame duchess duke emperor king lady lord pope prince princess queen sir"
)
TITLES = COURTESY_TITLES | make_word_set("""
    adm administrator admiral adviser ambassador archbishop attorney ayatollah bishop brig capt
    captain cardinal ceo chairman chairwoman chancellor chief cmdr coach col colonel commander
    commissioner congressman congresswoman constable coroner councillor councilman councilwoman cpl
    det detective director director-general dr executive gen general gov governor inspector judge
    justice laureate leader lieutenant lt maj manager marshal mayor minister mp officer pfc premier
    president prof professor prosecutor pvt rabbi rep representative reps rev reverend secretary
    secretary-general sen senator sens sergeant sgt sheikh sheriff spc speaker spokesman
    spokesperson spokeswoman superintendent supt treasurer undersecretary vice-premier
    vice-president
""")
PERSON_NOUNS = (TITLES | MALE_NOUNS | FEMALE_NOUNS) - make_word_set("justice") | make_word_set("""
    activist actor adult advocate agent aide analyst applicant architect artist assailant assistant
    astronaut athlete attacker author baby biologist bomber boss campaigner candidate champion child
    citizen civilian cleric client colleague comedian competitor consultant consumer coordinator
    correspondent counsel cousin critic customer defendant delegate democrat demonstrator deputy
    designer developer dignitary diplomat doctor driver economist editor employee engineer envoy
    expert fan farmer fighter firefighter founder friend guard historian hostage immigrant inmate
    inspector investigator investor journalist juror kid killer lawmaker lawyer legislator member
    migrant militant miner motorist musician negotiator neighbor neighbour nominee nurse observer
    official opponent organizer owner parent participant partner passenger patient people person
    photographer physician pilot plaintiff player police politician principal prisoner producer
    protester publisher rapper rebel refugee relative reporter republican rescuer researcher
    resident sailor scholar scientist shooter singer soldier specialist student supervisor supporter
    surgeon survivor suspect teacher teen teenager tourist trader troop user veteran victim villager
    visitor volunteer voter witness worker writer
""")
ORGANIZATION_NOUNS = make_word_set("""
    administration agency airline airlines airways alliance army assembly association authority bank
    board bureau cabinet center centre church club co coalition college commission committee company
    congress corp corporation council court department federation firm force foundation fund
    government group hospital inc institute jury league llc ltd military ministry movement navy
    network newspaper office organisation organization panel parliament party plc school senate
    service society team union university
""")
# Words that indicate that a capitalized sequence is not a person's name.
NON_PERSON_WORDS = ORGANIZATION_NOUNS | make_word_set("""
    academy act affairs africa agreement air airport america angeles arabia area arena asia
    associates avenue award awards base basin bay beach boulevard bowl bridge brothers building
    business camp canal canyon cape capital cathedral central channel city clinic coast
    communications conference convention county creek cup cyclone daily dam day defence defense
    desert development district east eastern education electric elementary emergency energy
    enterprises entertainment environment europe express falls federal festival financial forces
    forest fort forum front gallery games gate global guard gulf harbor harbour health heights high
    highway holdings home hong hotel house human hurricane industries institution insurance
    international island islands isle journal junior korea laboratories laboratory lake lanka las
    library line lines los magazine management media medical memorial middle motor motors mount
    mountain mountains mt museum national nations new news north northern ocean online open
    operation pacific palace partners peninsula plaza police port post press prison prize program
    programme project protocol province public puerto radio railway region report republic research
    resources review river road saint san santa science sciences sea security services show south
    southern space sports square sri st stadium state states station storm strait street strip
    studies system systems technologies technology television temple theater theatre times tower
    town township trade treaty tribune trust tv typhoon united valley village war west western world
    zealand zoo
""")
# Listed here because the names in the `calendar` module depend on the locale.
WEEKDAY_NAMES = make_word_tuple("Monday Tuesday Wednesday Thursday Friday Saturday Sunday")
MONTH_NAMES = make_word_tuple(
    "January February March April May June July August September October November December"
)
WEEKDAYS = frozenset(map(str.lower, WEEKDAY_NAMES))
MONTHS = frozenset(map(str.lower, MONTH_NAMES)) | make_word_set("jan feb aug sept oct nov dec")
NATIONALITIES = make_word_set("""
    afghan african american arab argentine asian australian austrian belgian brazilian british
    canadian chilean chinese colombian cuban czech danish democrat democratic dutch egyptian english
    european french german greek indian indonesian iranian iraqi irish israeli italian japanese
    jordanian kenyan korean lebanese mexican nigerian norwegian pakistani palestinian philippine
    polish republican russian saudi scottish serbian spanish sudanese swedish swiss syrian thai
    turkish u.n u.s uk ukrainian un us venezuelan
""")
PREPOSITIONS = make_word_set("""
    about above across after against along amid among around as at before behind below beside
    between beyond by despite during for from in including inside into like near of off on onto
    outside over since through throughout to toward towards under unlike until upon with within
    without
""")
PURE_PREPOSITIONS = PREPOSITIONS - make_word_set("after as before since until")  # also conjunctions
DETERMINERS = make_word_set("""
    a an another any both each every her his its my no our some such that the their these this those
    your
""")
AUXILIARIES = make_word_set("""
    am are can cannot could did do does had has have is may might must shall should was were will
    would
""")
CONJUNCTIONS = make_word_set("""
    although and because but how if nor once or so than that though unless what when whenever where
    whereas whether which while who whom whose why yet
""")
FUNCTION_WORDS = (PREPOSITIONS | DETERMINERS | AUXILIARIES | CONJUNCTIONS) | make_word_set("""
    according again ago all almost already also always be been being earlier even ever he here him
    however i instead it just last later many me meanwhile more most much never next not now often
    only other others out she soon still them then there they today tomorrow tonight too up us very
    we yesterday you
""")
# Excludes "deny" and "admit", whose subject is seldom the previous speaker.
SPEECH_VERBS = make_word_set("""
    accuse acknowledge add agree allege announce argue ask assert believe characterize cite claim
    comment conclude confirm contend continue criticise criticize declare decline describe elaborate
    emphasise emphasize estimate explain express insist note praise predict quote recall recommend
    reiterate report say state stress suggest tell tweet urge warn write
""")
SPEECH_VERB_FORMS = make_word_set("""
    acknowledged added adds admitted agreed announced argued argues asked believes claimed claims
    concluded confirmed declared denied explained explains insisted noted notes recalled recalls
    replied reported said say saying says stated stressed tells testified told tweeted warned warns
    writes wrote
""")
IRREGULAR_PAST = make_word_set("""
    arose ate beat became began bent bit blew bore bought broadcast broke brought built burst came
    cast caught chose cost cut dealt did drew drove dug fed fell felt fled flew fought found froze
    gave got grew had heard held hid hit hung hurt kept knew laid lay led left lent let lit lost
    made meant met overcame oversaw overthrew overtook paid put quit ran rang read rode rose sang
    sank sat saw sent set shed shook shot shrank shut slid sold sought sped spent split spoke sprang
    spread stole stood struck stuck swept swore swung taught thought threw took tore undertook
    underwent upheld went withdrew woke won wore
""")
IRREGULAR_PLURALS = make_word_set("children men people police women")
IES_PLURAL_EXCEPTIONS = make_word_set("movies series species")  # the singular does not end in -y
