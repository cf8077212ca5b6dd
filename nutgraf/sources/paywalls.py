"""Detect paywalls, bot checks, consent walls and placeholders served instead of an article."""

import re

from nutgraf.storage.identity.signatures import MAX_PAYWALL_CHARACTERS

_PAYWALL_NOTICE = re.compile(
    r"""(?:^|(?<=[.!?…]))[ \t]{0,9}(?:please\ )?(?:
        (?:subscribe|register|sign\ (?:in|up)|log\ ?in|create\ an?\ (?:free\ )?account
          |become\ a\ (?:subscriber|member))\b[\w\ ,]{0,30}
          \ to\ (?:continue|keep\ reading|unlock|(?:read|view|access)\ (?:on|th|more|full))
      | to\ (?:continue|keep)\ reading\b[\w\ ,]{0,40}(?:subscri|sign\ |log\ ?in|register)
      | already\ a\ subscriber\?
      | this\ (?:article|story|content|post)\ is\ [\w\ ]{0,30}(?:subscribers|members)\b
      | you(?:.ve|\ have)\ (?:reached|used|read)\ [\w\ ]{0,30}(?:free\ (?:article|stor)|limit)
    )""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
# Phrases of bot checks and consent walls. Two matches are required, as an article may quote one.
_WALL_PHRASE = re.compile(
    r"""\byour\ (?:browser|(?:computer\ )?network|ip\b|connection|request|device|consent
                  |(?:privacy|cookie)\ (?:choices|settings|preferences)|ad.?blocker)
      | \b(?:you\ are|you.re|are\ you)\ (?:not\ )?(?:a\ )?(?:human|robot|bot)\b
      | \b(?:enable|allow|turn\ on)\ (?:javascript|js|cookies)\b
      | \b(?:we|our\ partners|this\ (?:web)?site)\ (?:uses?|stores?)\ cookies\b
      | \bwe\ (?:and\ our\ (?:\d+\ )?partners|(?:value|care\ about)\ your\ privacy)
      | \b(?:accept|reject)\ all\b
      | \bby\ (?:clicking|continuing)\b
      | \b(?:complete|solve)\ the\ (?:captcha|security\ check|challenge)
      | \byou\ (?:do\ not|don.t)\ have\ permission\ to\ access
      | \bour\ systems?\ ha(?:ve|s)\ detected
      | \bray\ id\b | ^access\ denied | ^just\ a\ moment""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_REPORTED_SPEECH = re.compile(r"\b(?:said|says|told|according to)\b")
MAX_STUB_CHARACTERS = 800
_MIN_LONG_WALL_PHRASES = 4
PAYWALL_MESSAGE = "text is a paywall stub, not an article"


def has_paywall_notice(text: str) -> bool:
    return _PAYWALL_NOTICE.search(text) is not None


def validate_article_text(text: str) -> None:
    """Raise ValueError if `text` is a paywall notice, a bot check or a placeholder."""
    if text == "[Removed]":  # NewsAPI's placeholder for a deleted article
        raise ValueError("article was removed by its publisher")
    if len(text) < MAX_STUB_CHARACTERS and has_paywall_notice(text):
        raise ValueError(PAYWALL_MESSAGE)
    if len(text) < MAX_PAYWALL_CHARACTERS and _is_bot_check_or_consent_wall(text):
        raise ValueError("text is a bot check or a consent notice, not an article")


def _is_bot_check_or_consent_wall(text: str) -> bool:
    """Return whether `text` has early `_WALL_PHRASE` matches and no reported speech."""
    matches = list(_WALL_PHRASE.finditer(text))
    if len(matches) < 2 or _REPORTED_SPEECH.search(text):
        return False
    if len(text) < MAX_STUB_CHARACTERS:
        return matches[0].start() < len(text) / 2
    # An article about online privacy has similar phrases, but its first match is not "we ...".
    phrases = {match[0].lower() for match in matches}
    return len(phrases) >= _MIN_LONG_WALL_PHRASES and matches[0][0].lower().startswith("we ")
