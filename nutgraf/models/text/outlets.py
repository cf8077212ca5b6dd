"""Identify the outlet that published an article, and remove its name from the headline."""

import re

from nutgraf.models.english.patterns import OUTLET_LINKING_WORDS, OUTLET_PATTERN
from nutgraf.models.text.tokens import tokenize_words

_HOST_PATTERN = re.compile(r"(?i)[a-z]+://(?:www\.|m\.|amp\.)?([^/:?#]+)")
_SUFFIX_PATTERN = re.compile(r"(.+) (\||[-–—·•»]|--|::) (.{2,60})")


def get_outlet_label(source: str | None, url: str | None) -> str | None:
    """Return `source`, or else the host of `url`; None if both are missing."""
    host_match = _HOST_PATTERN.match(url or "")
    return source or (host_match[1] if host_match else None)


def get_outlet_name(source: str | None, url: str | None) -> str | None:
    """Return the case-folded outlet label, for use as a comparison key."""
    return (get_outlet_label(source, url) or "").casefold() or None


def strip_outlet_suffix(title: str, source: str | None, url: str | None) -> str:
    """Remove suffixes such as "- BBC News" from `title`, but not "- police" or "- Nine Dead"."""
    title = " ".join(title.split())
    outlet_names = [
        "".join(tokenize_words(name))
        for name in (get_outlet_name(source, None), get_outlet_name(None, url))
        if name
    ]
    while match := _SUFFIX_PATTERN.fullmatch(title[:1000]):
        headline, separator, suffix = match.groups()
        is_capitalized = all(
            not word[0].islower() or word in OUTLET_LINKING_WORDS or "." in word
            for word in suffix.split()
        )
        is_short = len(suffix.split()) <= 5 and len(headline.split()) >= 2
        if not (
            _matches_outlet_name(suffix, outlet_names)
            or (is_short and separator == "|" and len(headline) > len(suffix))
            or (is_short and is_capitalized and OUTLET_PATTERN.search(suffix))
        ):
            break
        title = headline
    return title


def _matches_outlet_name(suffix: str, outlet_names: list[str]) -> bool:
    words = [word for word in tokenize_words(suffix) if word != "the"]
    joined_words, initials = "".join(words), "".join(word[0] for word in words)
    spellings = [joined_words] + [initials] * (len(initials) > 2)
    return len(joined_words) > 1 and any(
        name.removeprefix("the").startswith(spelling)
        for name in outlet_names
        for spelling in spellings
    )
