"""Detect an article's text where there is no citation: in raw records, messages and Markdown."""

import re
import zlib
from collections.abc import Iterable, Iterator

from nutgraf.storage.rows import ArticleRow

_SHINGLE_WORD_COUNT = 6
_MIN_EXACT_MATCH_WORDS = 3  # applies to URLs, and to titles and texts shorter than a shingle
_MIN_FIELD_LENGTH = 4  # shorter ids match too many unrelated records
_FIELD_DELIMITERS = ('["\t<>]', '["\t,;|]', '["\t,:{}]')
_JSON_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt]|\\(?=/)")


class QuotationMatcher:
    """Matches text that quotes the title, text or URL of any of `articles`."""

    def __init__(self, articles: Iterable[ArticleRow] = ()) -> None:
        self._shingles: set[str] = set()
        self._exact_phrases: set[str] = set()
        for article in articles:
            # A URL must match in full, because all URLs of a site share a prefix.
            for value, use_shingles in (
                (article["title"], True),
                (article["text"], True),
                (article["url"], False),
            ):
                words = _tokenize_words(value or "")
                if use_shingles and len(words) >= _SHINGLE_WORD_COUNT:
                    self._shingles.update(_iter_shingles(words))
                elif len(words) >= _MIN_EXACT_MATCH_WORDS:
                    self._exact_phrases.add(f" {' '.join(words)} ")

    def has_match(self, text: str) -> bool:
        words = _tokenize_words(text)
        normalized_text = f" {' '.join(words)} "
        return not self._shingles.isdisjoint(_iter_shingles(words)) or any(
            phrase in normalized_text for phrase in self._exact_phrases
        )


def compute_prefix_checksums(text: str) -> list[int]:
    """Return the checksum of the first shingle of `text`, or [] if `text` is too short."""
    return list(iter_shingle_checksums(" ".join(_tokenize_words(text)[:_SHINGLE_WORD_COUNT])))


def iter_shingle_checksums(text: str) -> Iterator[int]:
    return (zlib.crc32(shingle.encode()) for shingle in _iter_shingles(_tokenize_words(text)))


def extract_field_candidates(record: str) -> set[str]:
    """Return every substring that could be a complete field of a JSON, CSV or XML `record`."""
    record = _unescape_json(record)
    fields = (field.strip() for pattern in _FIELD_DELIMITERS for field in re.split(pattern, record))
    return {field for field in fields if len(field) >= _MIN_FIELD_LENGTH}


def _iter_shingles(words: list[str]) -> Iterator[str]:
    for start in range(len(words) - _SHINGLE_WORD_COUNT + 1):
        yield " ".join(words[start : start + _SHINGLE_WORD_COUNT])


def _tokenize_words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", _unescape_json(text).casefold())


def _unescape_json(text: str) -> str:
    return _JSON_ESCAPE.sub(
        lambda match: chr(int(match[1], 16)) if match[1] else " " * (len(match[0]) - 1), text
    )
