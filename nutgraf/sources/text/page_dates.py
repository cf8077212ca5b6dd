"""Find the timestamps of a page's main story, ignoring the timestamps of linked stories."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from typing import Any

from htmldate import find_date

_ISO_DATE = re.compile(
    r"(?:19|20)\d\d-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.]* ?(?:Z|[+-]\d\d(?::?\d\d)?)?)?"
)
_ARTICLE_TYPE = re.compile(r"Article|Posting|Report")
_OTHER_STORIES_CLASS = re.compile(r"related|recommend|trending|popular|comments", re.IGNORECASE)


def find_story_objects(tree: Any, title: str) -> list[dict[str, Any]]:
    """Return the top-level JSON-LD objects, articles first, then by word overlap with `title`."""
    objects: list[dict[str, Any]] = []
    for script in tree.xpath("//script[contains(@type, 'ld+json')]/text()"):
        with suppress(ValueError, RecursionError):
            objects += _iter_top_level_objects(json.loads(script, strict=False))
    title_words = _extract_words(title)
    return sorted(
        objects,
        key=lambda item: (
            not _ARTICLE_TYPE.search(str(item.get("@type"))),
            -len(title_words & _extract_words(str(item.get("headline") or item.get("name")))),
        ),
    )


def find_timestamp(tree: Any, story_objects: list[dict[str, Any]], event: str) -> str | None:
    """Return the ISO 8601 value for `event`, "published" or "modified", with a time if stated."""
    key = f"date{event.title()}"
    values = tree.xpath(f"//meta[@property='article:{event}_time']/@content")
    values += [str(item[key]) for item in story_objects if key in item][:1]
    # Microdata belongs to the story if its scope contains the headline.
    values += tree.xpath(
        f"//*[@itemprop='{key}'][not(ancestor::*[@itemscope][1][not(.//h1)]) or not(//h1)]"
        "/@*[name()='content' or name()='datetime']"
    )
    dates = [str(value) for value in map(str.strip, values) if _ISO_DATE.fullmatch(value)]
    # A date without a time cannot be converted to the store's time zone.
    return next((value for value in dates if ":" in value), dates[0] if dates else None)


def find_displayed_date(tree: Any, headline: Any | None, url: str | None) -> str | None:
    """Return the date in `url` or in the page's markup, ignoring elements about other stories."""
    pruned_tree = deepcopy(tree)
    wrappers = set() if headline is None else set(headline.iterancestors())
    is_in_article = any(element.tag == "article" for element in wrappers)
    for element, element_copy in list(zip(tree.iter(), pruned_tree.iter(), strict=True)):
        is_unrelated_element = (
            element.tag in ("aside", "nav")
            or (element.tag == "article" and is_in_article)
            or (element.tag == "script" and '"ItemList"' in (element.text or ""))
            or _OTHER_STORIES_CLASS.search(element.get("class", ""))
        )
        if is_unrelated_element and element not in wrappers and element_copy is not pruned_tree:
            element_copy.drop_tree()
    # The extensive search returns the copyright year as the publication date.
    return find_date(pruned_tree, extensive_search=False, original_date=True, url=url)


def _iter_top_level_objects(value: object) -> Iterator[dict[str, Any]]:
    """Skip nested objects, such as an `itemListElement`, which describe other stories."""
    if isinstance(value, list):
        for element in value:
            yield from _iter_top_level_objects(element)
    elif isinstance(value, dict):
        yield value
        yield from _iter_top_level_objects(value.get("@graph"))
        if isinstance(main_entity := value.get("mainEntity"), dict):
            yield main_entity


def _extract_words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))
