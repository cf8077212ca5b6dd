"""English patterns for notices, credits, captions and other boilerplate.

A rule matches the form of a notice (an imperative, "we" and "you", a credit), never its topic
alone, so that news about cookies or copyright does not match.
"""

import re

_AGENCY = (
    r"(?:AP|AFP|Reuters|REUTERS|Getty|EPA|Associated Press|Bloomberg|Shutterstock|iStock\w*|Flickr"
    r"|Wikimedia|WireImage|FilmMagic|Invision|Corbis|Alamy)"
)
_PICTURE = r"(?:Photo(?:graph)?|PHOTO|Image|Picture|Illustration)s?"
_CREDITS = [
    r"\bAP Photo\b|\bGetty Images\b(?!,? [a-z]|['’]|\.)|\bvia (?:AP|Getty|Reuters)\)",
    rf"\b{_PICTURE}(?: [Cc]redits?| [Cc]ourtesy(?: of)?| source)? ?:(?<![a-z] Pictures:)",
    rf"\b{_PICTURE} (?:(?:by|via) [A-Z](?![^.]{{0,60}} [a-z])|[Cc]ourtesy|copyright)",
    r"\b(?:Credit|CREDIT):|\bFILE(?: PHOTO)? ?[-–—:]|\b[Ff]ile (?:photo|picture|image)\b",
    rf"[a-z] ?/ ?{_AGENCY}\b(?! [a-z])|\b{_AGENCY} ?/ ?[A-Z][a-z]+ [A-Z]",
    r"\([A-Z][\w.'’-]{1,20}(?: [A-Z][\w.'’-]{1,20}){1,2} ?/ ?(?:The|For) [A-Z][^()]{2,40}\)",
    r"(?:Hide|Show|Image|Media|toggle) [Cc]aption\b|\b(?:Enlarge this|View larger) image\b",
]
# Multi-sentence notices, whose other sentences match no rule individually.
_NOTICES = [
    r"\b(?:We|(?:This|Our) (?:web)?site)(?: and our \w+)?(?: also)? uses? [\w ,-]{0,30}cookies\b",
    r"\bTh(?:is|ese) (?:web )?(?:crawls? (?:was|is|are|were)|captures)\b",
]
CREDIT_OR_NOTICE_PATTERN = re.compile("|".join(_CREDITS + _NOTICES))
CREDIT_OR_NOTICE_CUES = tuple(
    re.findall(
        r"\S+", "/ hoto HOTO Image image icture llustr Credit CRED FILE apt via cookie crawl"
    )
)
# An imperative starts its sentence or follows a label such as "NEWSLETTER:".
_COMMAND = r"(?:^\W{0,4}|[:|!?] |\bplease |\bbe sure to |\byou (?:can|may|must) (?:also )?)"
_START = r"^\W{0,3}"
_LABEL_END = r" ?(?::|\||-{1,2} |[–—»>]|$)"
_POSITION = r"(?:(?:second|third|far|top|bottom|front) (?:from )?)?(?:left|right|cent(?:er|re))"
_ARTICLE = r"(?:story|article|post|report)"
# Maps space-separated cue words to the patterns that they trigger; both are lower-case.
PATTERNS_BY_CUES = {
    # Consent
    "cookies cookie": [
        r"\b(?:we|our \w+|this (?:web)?site) (?:\w+ ){0,3}(?:use|set|place)s? [^.]{0,40}cookies",
        r"\bour (?:use of )?cookie(?:s\W*$| policy)|\byour cookie (?:settings|preferences|choices)",
        r"\byou\b.{0,60}\b(?:accept|agree|consent|disable|block)\b.{0,60}\bcookies",
        rf"{_COMMAND}(?:accept|allow|enable|manage|reject)\b.{{0,30}}\bcookie",
        r"^cookie (?:policy|settings|preferences)\W*$|^cookies help us\b",
    ],
    "agree accept consent agreeing consenting": [
        r"^by (?:using|continuing|clicking|signing|submitting|subscribing)\b.{0,120}\byou",
        r"^(?:sign up )?you (?:agree|consent) to\b",
    ],
    "privacy terms": [
        r"\b(?:see|read|to|in|and) our (?:privacy (?:policy|notice)|terms of (?:use|service))",
        r"^(?:privacy policy|terms of use)\W*$|^we (?:value|respect|care about) your privacy",
    ],
    # Imperatives addressed to the reader
    "please": [rf"{_START}please (?:try|check|enter|enable|verify|contact|note|visit|log|turn)\b"],
    "click tap scroll swipe clicking": [
        r"\b(?:click|tap) here\b|\bby clicking (?:here|the box)",
        rf"{_COMMAND}(?:click|tap|scroll|swipe) (?:on|to|the|down|for|through|below|above|image)\b",
    ],
    "subscribe subscribing unsubscribe subscriber subscription signing opt": [
        rf"{_COMMAND}(?:(?:un)?subscribe|opt[ -]out)\b|\bsubscribe (?:now|here|to our)\b",
        r"\bthanks?(?: you)? for (?:subscribing|signing up)|\balready a subscriber\?",
        r"\byour subscription|\byou must select",
    ],
    "sign log register": [
        rf"{_COMMAND}(?:sign (?:up|in)|log ?in|register (?:now|here|for free))\b",
        r"\bsign up (?:here|now|for our)\b|\b(?:newsletter|email) sign up\b",
    ],
    "newsletter newsletters inbox alerts notifications delivered emailed": [
        r"\b(?:to|in) your (?:email )?(?:inbox|phone\?)|\bdelivered (?:every )?weekday",
        r"\b(?:our|view all [\w ]{0,30}) (?:\w+ ){0,2}newsletters?\b|\bemailed to you\b",
        r"(?:^|emails |[:!] )get (?:\w+ ){0,3}(?:newsletter|alerts|notifications)\b",
    ],
    "follow like share connect join find": [
        rf"{_COMMAND}(?:follow|like|connect with|join|find) (?:[\w.'’@-]+ ){{1,6}}(?:on|at|via) "
        r"(?:twitter|facebook|instagram|google|x\b|@)",
        rf"{_COMMAND}(?:follow (?:us\b|@)|share (?:this|on|via|your)\b|join the conversation)",
        rf"\bshare this {_ARTICLE}(?::| share)|^like this {_ARTICLE}|^would you like to\b",
    ],
    "download visit check stay never": [
        rf"{_COMMAND}(?:download (?:the|our) [\w ]{{0,40}}\bapp\b|visit (?:us|our|www|http))",
        rf"{_COMMAND}(?:check (?:out (?:our|this)|back)|stay (?:tuned|with \w+ for))\b",
        r"^never miss an?\b",
        r"^\(?visit\b.{0,80}\bwww\.|\bas an interest to stay",
    ],
    # Rights and advertisements
    "copyright reserved redistributed reproduced republished reprinted permission reprints": [
        rf"{_START}copyright (?:\(c\) ?)?(?:\d{{4}}|by\b)|\bcopyright (?:19|20)\d\d\b",
        r"\ball rights reserved|\bmay not be (?:published|reproduced|republished|reprinted), ",
        r"\b(?:reprinted|republished) (?:here )?(?:with|by) permission\W*$|\breprints(?::| tool)",
    ],
    "portion": [r"^no portion of th\w+ (?:materials?|content|article)"],
    "advertisement advertisements sponsored continues continue skip": [
        rf"{_START}(?:advertisements?|sponsored(?: content| links?)?)\W?{_LABEL_END}",
        r"\b(?:story|article|content) continues (?:below|after)|^skip (?:to|ad)|\bskip advert",
        r"(?:^|advertisement |sign up )\W?continue reading\b",
    ],
    # Teasers
    "related read see watch more also recommended miss previously video photos trending": [
        rf"{_START}(?:related(?: \w+)?|read(?: more(?: about)?| also| next)?|(?:see|watch) (?:also"
        r"|more)|also (?:read|see|on \w+)|watch|more(?: (?:from|on) [\w ]{1,30})?|recommended"
        rf"|don.t miss|previously|video|photos?|must[ -]read|trending){_LABEL_END}",
        rf"{_START}(?:read|watch|see) (?:more|our|it here|the (?:full|rest|whole|entire|video))\b",
        r"^for more\b.{0,100}, (?:please )?(?:visit|see|go to|contact|call|pick up|check|follow)\b",
        r"^for more information\b|^(?:to )?(?:learn|find out) more\b(?!.{0,150}ed\b)",
        r"\b(?:video|clip) (?:below|above)\b|^video provided by\b|^read\b.{0,60}\bhere\W*$",
    ],
    "highlights": [r"^story highlights\b"],
    # Credits, contacts and notes
    "contributed reporting editing writing": [
        rf"\bcontributed (?:to this {_ARTICLE}|(?:reporting|research)(?: from| to this|\W*$))",
        r"\bcontributed from [\w ,.]{1,40}$|^\W?(?:(?:additional )?reporting|editing) by\b",
        r"^\(writing by\b",
    ],
    "reached contact email mail tip comments write": [
        r"\b(?:can|may) be (?:reached|contacted) (?:at|by|via|on)\b.{0,40}(?:@|\(at\)|\d{3})",
        rf"{_COMMAND}(?:contact|e-?mail|write to) (?:us|this|the (?:author|writer|reporter))\b",
        r"^(?:have|got) a (?:news )?tip|^to contact the\b|\bus (?:know )?in the comments\b",
        r"\bin the comments below|\bkeep your comments|\b(?:check|enter) your e-?mail",
    ],
    "editor editors eds note attn correction clarification": [
        rf"{_START}(?:editor['’]?s['’]? note|(?:editors|eds|attn)\b[\w .-]{{0,20}}:|note to \w+:)",
        rf"{_START}(?:correction|clarification) ?:",
    ],
    "story article post version update": [
        rf"{_START}(?:this (?:story|article)|an? (?:earlier|previous) version of this)\b.{{0,60}}\b"
        r"(?:updated|corrected|appear|publish|excerpted|mis[a-z]+ed|incorrect|written|produced)",
        r"\bthis is a (?:developing|breaking news) (?:story|update)|^original article",
        r"\bstory (?:can end here|filed by)|\bend of story$|\bearlier story is below",
        r"\bto publish (?:this|a)\b.{0,60}\bmust be purchased",
    ],
    "optional clients distributed budget budgets release embargoed moving": [
        r"\boptional (?:trim|add|material)\b|\bfor use by (?:\w+ ){0,5}clients|^\(distributed by\b",
        r"\bbudgets? (?:moves?|line|information)\b.{0,60}\b(?:[ap]\.m|photos|subscribers)",
        r"^\W?(?:for (?:immediate )?release|embargoed (?:until|for))\b",
        r"\bmoving in\b.{0,60}\bcategor(?:y|ies) for release",
    ],
    # Text inserted by web crawlers and media players
    "crawl crawls wayback warc captures archive archived seed domain urls links link": [
        r"\b(?:this|these) (?:web )?(?:crawls?|captures)\b|\bcrawl data\b|^crawls of\b|\bwarc file",
        r"\b(?:data are added to|every host in) the wayback|\barchive-it\b|^the seed for \w+ was:",
        r"\bthese archived pages|^--? .{0,200}\b(?:urls|domain)\b|\binclude web captures",
        r"^the goal is to fix all broken links|\ba link to the version that was live\b",
    ],
    "javascript browser loading loaded unavailable available error robot supported flash embed": [
        r"\b(?:enable|requires?) javascript|\bjavascript (?:is|must be) (?:dis|en)abled",
        r"\byour (?:web )?browser\b|\bcould not be loaded\W*$|\byou.re not a robot",
        r"^(?:an error (?:has )?occurred|loading|video unavailable)\W*$|\bnot supported on your",
        r"^(?:this (?:feature|video|content) is (?:not |un)|rating is )available",
        r"\byou need\b.{0,50}\bflash player|\bcopy this code to your|^embed (?:this )?tweet",
    ],
    "tweet tweets": [
        r"\byour tweets?\b.{0,60}\blocation|\blocation\b.{0,60}\b(?:your|each) tweet",
        r"\btweet with a location",
    ],
    # Captions
    "left right center centre pictured above below": [
        # Exclude "the left, right, and center" and the verb in "he packed, left, and never came".
        rf"(?<!left)(?<!right)(?<!ed), {_POSITION}, (?!(?:(?:and|or) )?{_POSITION}\b)"
        r"(?!(?:where|so|because|but|like|i|it|we|you|that)\b)",
        rf"\((?:{_POSITION}|pictured\b[^()]{{0,30}}|above|below)\)|(?:,|\bis|\bare) pictured\b",
        r"^(?:pictured|above|below|from left(?: to right)?|left to right) ?[:,]",
    ],
    "still": [r"\ba still (?:image )?(?:taken )?from\b.{0,60}\bshows\b"],
    "photo photograph image picture": [
        r"\b(?:seen|shown|pictured) in (?:this|an undated) (?:[\w.,]+ ){0,7}(?:photo|image)",
        r"^(?:in )?this (?:[\w.,]+ ){0,7}(?:photo|photograph|image|picture),? (?:provided|released"
        r"|taken|made|shows|from|obtained|courtesy)|^in this (?:[\w.,]+ ){0,7}(?:photo|image)\b",
    ],
}
ADDRESS_PATTERN = re.compile(
    r"\w(?:@|\(at\))[\w-]{1,40}\.[a-z]{2}|pic\.twitter\.com|(?:^\W{0,3}|: )(?:https?://|www\.)\S+$"
)
TELEPHONE_PATTERN = re.compile(r"\b\d{3}\)?[-. ]\d{3}-\d{4}\b|\b(?:fax|telex)[,:] \d")
# An agency caption combines the present tense with a full date, including the weekday.
_FULL_DATE = r" [A-Z][a-z]{2,5}day, [A-Z][a-z]{2,8}\.? \d\d?, \d{4}\b"
FULL_DATE_PATTERN = re.compile(rf"[a-z,](?<!On){_FULL_DATE}")
TRAILING_DATE_PATTERN = re.compile(rf",{_FULL_DATE}(?:\.$|, in [A-Z])")  # matches in any tense
NON_PRESENT_TENSE_PATTERN = re.compile(
    r"\b(?:was|were|had|said|will|to be|[a-z]{2,}ed|began|took|won|met|held)\b"
)
