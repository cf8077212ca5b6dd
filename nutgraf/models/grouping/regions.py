"""Map a town to its country or US state, so that a report from Iquique matches one from Chile."""

import re
import unicodedata
from functools import cache

from nutgraf.models.english.gazetteer import TOWNS_PATH
from nutgraf.models.text.tokens import tokenize_words

_MAX_SCAN_CHARACTERS = 300
# Excludes upper-case words: a dateline gives the location of the reporter, not of the event.
_TOWN_NAME_PATTERN = re.compile(r"\b[A-Z][a-z]+\b")


def infer_region_words(text: str) -> list[str]:
    """Return the words of the country or US state of the first town near the start of `text`."""
    names = _TOWN_NAME_PATTERN.findall(_strip_accents(text[:_MAX_SCAN_CHARACTERS]))
    return tokenize_words(next(filter(None, map(_load_town_regions().get, names)), ""))


@cache
def _load_town_regions() -> dict[str, str]:
    rows = (
        line.split("\t") for line in _strip_accents(TOWNS_PATH.read_text("utf-8")).splitlines()[1:]
    )
    return {town: region for region, towns in rows for town in towns.split()}


def _strip_accents(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))
