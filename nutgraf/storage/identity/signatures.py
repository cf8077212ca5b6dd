"""The digests and sketches of an article version, and the rules that compare two versions."""

import hashlib
import re
from collections.abc import Collection
from datetime import datetime, timedelta
from enum import IntEnum
from typing import NamedTuple, Self

from nutgraf.storage.identity.sketches import (
    build_sketch,
    coarsen_sketch,
    estimate_similarity,
    extract_words,
    unpack_sketch,
)
from nutgraf.storage.identity.urls import canonicalize_url

_LEAD_WORD_COUNT = 24
_MIN_LEAD_WORDS = 4
_MIN_LEAD_CONTAINMENT = 0.75
_MAX_TEASER_CHARACTERS = 800
_MAX_TEASER_LENGTH_RATIO = 0.5
_MAX_LONG_TEASER_LENGTH_RATIO = 0.9
MAX_PAYWALL_CHARACTERS = 3000
_MAX_DESCRIPTION_CHARACTERS = 200
_MIN_DESCRIPTIVE_TITLE_WORDS = 3
_URL_PATH_BITS = 47  # the higher bits of a URL digest identify the host
_TRUNCATION_SEARCH_CHARACTERS = 200
_MAX_EXCERPT_LENGTH_RATIO = 0.75
_SIMILAR_TITLE_THRESHOLD = 0.6
_RELATED_THRESHOLD = 0.25
_SIMILAR_THRESHOLD = 0.5
_DUPLICATE_THRESHOLD = 0.7
_MAX_SAME_DAY_INTERVAL = timedelta(hours=12)
_ROW_NUMBER = re.compile(r"\d{1,6}")
_TRUNCATION_MARK = re.compile(
    r"""(?:…|\.\.\.|\bread\ more|\bcontinue\ reading|\bfull\ (?:story|article))\W{0,4}$
      | [.!?…\]”"\n]\s(?:please\ )?(?:subscribe|unlock|(?:sign|log)\ ?in\b|already\ a\ subscriber
          |to\ (?:continue|keep)\ reading|become\ a\ (?:subscriber|member))""",
    re.IGNORECASE | re.VERBOSE,
)
_RETRACTION = re.compile(
    r"^(?:correction|retraction)\b"
    r"|\b(?:article|story|report|post)\b[^.]{0,60}\b(?:withdrawn|retracted|corrected)\b",
    re.IGNORECASE,
)


class TextKind(IntEnum):
    """The values are stored in version records."""

    STORY = 0
    BLANK = 1
    TRUNCATED = 2  # ends with an ellipsis, a read-more link or a subscription prompt
    OFF_TOPIC = 3  # shorter than `MAX_PAYWALL_CHARACTERS`, and shares no word with the title
    RETRACTION = 4


class Signature(NamedTuple):
    """Field names match the columns of the version records."""

    id_digest: int
    is_row_number: bool  # the id is a small integer, which unrelated files are likely to reuse
    url_digest: int | None
    source_digest: int | None  # None matches any source
    content_digest: int
    published: datetime | None
    text_length: int
    text_kind: int
    title_sketch: bytes
    lead_sketch: bytes
    text_sketch: bytes

    @property
    def link_digests(self) -> tuple[int, ...]:
        """The id and URL digests. Two versions of an article must share at least one."""
        return (self.id_digest,) if self.url_digest is None else (self.id_digest, self.url_digest)

    def coarsen_sketches(self) -> Self:
        return self._replace(
            title_sketch=coarsen_sketch(self.title_sketch),
            lead_sketch=coarsen_sketch(self.lead_sketch),
            text_sketch=coarsen_sketch(self.text_sketch),
        )


def compute_short_digest(*parts: object) -> int:
    """Return a stable, non-negative 63-bit digest of the string forms of `parts`."""
    data = "\0".join(map(str, parts)).encode(errors="surrogatepass")
    return int.from_bytes(hashlib.sha256(data).digest()[:8]) >> 1


def is_row_number(article_id: str) -> bool:
    return _ROW_NUMBER.fullmatch(article_id) is not None


def compute_id_digest(article_id: str) -> int:
    return compute_short_digest("id", article_id)


def compute_url_digest(url: str) -> int:
    canonical_url = canonicalize_url(url)
    host_digest = compute_short_digest(re.split("[/?]", canonical_url, maxsplit=1)[0])
    path_mask = (1 << _URL_PATH_BITS) - 1
    return host_digest & ~path_mask | compute_short_digest("url", canonical_url) & path_mask


def compute_content_digest(title: str | None, text: str) -> int:
    return compute_short_digest("".join((title or "").split()), "".join(text.split()))


def list_link_digests(article_id: str, url: str | None) -> list[int]:
    """Return `Signature.link_digests` without sketching a text."""
    return [compute_id_digest(article_id), *([compute_url_digest(url)] if url else [])]


def build_signature(
    article_id: str,
    url: str | None,
    source: str | None,
    title: str | None,
    text: str,
    published: datetime | None,
) -> Signature:
    title_words, words = extract_words(title or ""), extract_words(text)
    return Signature(
        id_digest=compute_id_digest(article_id),
        is_row_number=is_row_number(article_id),
        url_digest=compute_url_digest(url) if url else None,
        source_digest=compute_short_digest(source) if source else None,
        content_digest=compute_content_digest(title, text),
        published=published,
        text_length=len(text),
        text_kind=_classify_text(text.strip(), words, title_words),
        title_sketch=build_sketch(title_words),
        lead_sketch=build_sketch(words[:_LEAD_WORD_COUNT]),
        text_sketch=build_sketch(words),
    )


def is_same_article(first_signature: Signature, second_signature: Signature) -> bool:
    """Return whether two versions share an id or URL, and have a similar title or text."""
    if not has_shared_link(first_signature, second_signature):
        return False
    if first_signature.content_digest == second_signature.content_digest:
        return True
    has_similar_title = _has_similar_title(first_signature, second_signature)
    if not _has_conflicting_metadata(first_signature, second_signature):
        if has_similar_title and _is_title_sufficient(first_signature, second_signature):
            return True
        threshold = _RELATED_THRESHOLD if has_similar_title else _SIMILAR_THRESHOLD
    elif first_signature.is_row_number and not _has_same_url(first_signature, second_signature):
        threshold = _DUPLICATE_THRESHOLD  # Daily reports may share a row number and template.
    elif has_similar_title:
        threshold = _RELATED_THRESHOLD  # A daily column may have the same title and URL.
    else:
        threshold = (
            _DUPLICATE_THRESHOLD
            if _has_unrelated_title(first_signature, second_signature)
            else _SIMILAR_THRESHOLD
        )
    return _estimate_text_similarity(first_signature, second_signature) >= threshold


def is_failed_download(first_signature: Signature, second_signature: Signature) -> bool:
    """Return whether either version is blank, with a shared link and consistent metadata."""
    return (
        TextKind.BLANK in (first_signature.text_kind, second_signature.text_kind)
        and has_shared_link(first_signature, second_signature)
        and not _has_conflicting_metadata(first_signature, second_signature)
        and not _has_unrelated_title(first_signature, second_signature)
    )


def has_shared_link(first_signature: Signature, second_signature: Signature) -> bool:
    return _has_same_url(first_signature, second_signature) or (
        first_signature.id_digest == second_signature.id_digest
        and not _are_digests_different(
            first_signature.source_digest, second_signature.source_digest
        )
        and not (
            first_signature.is_row_number and _has_unrelated_url(first_signature, second_signature)
        )
    )


def select_full_story(versions: Collection[Signature]) -> Signature:
    """Return the reference version to pass to `is_teaser` as `story`."""

    def get_sort_key(version: Signature) -> tuple[int, int]:
        weight = 2 if version.text_kind == TextKind.STORY else 1
        return weight * version.text_length, version.content_digest

    stories = [version for version in versions if version.text_kind == TextKind.STORY]
    story = max(stories, key=get_sort_key, default=None)
    if story and story.text_length > _MAX_DESCRIPTION_CHARACTERS:
        # A paywall notice may be much longer than the story that it replaces.
        versions = [version for version in versions if not _is_unrelated_notice(version, story)]
    return max(versions, key=get_sort_key)


def is_teaser(version: Signature, story: Signature) -> bool:
    """Return whether `version` is a teaser or a notice that was served instead of `story`."""
    if version.text_kind == TextKind.RETRACTION:
        return False
    is_short = version.text_length < _MAX_TEASER_CHARACTERS
    if version.text_kind == TextKind.TRUNCATED and story.text_kind != TextKind.TRUNCATED:
        max_ratio = 1 if is_short else _MAX_LONG_TEASER_LENGTH_RATIO
        return version.text_length < max_ratio * story.text_length
    return _is_unrelated_notice(version, story) or (
        is_short and version.text_length < _MAX_TEASER_LENGTH_RATIO * story.text_length
    )


def _is_unrelated_notice(version: Signature, story: Signature) -> bool:
    return (
        version.text_kind == TextKind.OFF_TOPIC
        and story.text_kind == TextKind.STORY
        and _estimate_text_similarity(version, story) < _RELATED_THRESHOLD
    )


def _classify_text(text: str, words: list[str], title_words: list[str]) -> TextKind:
    if not text:
        return TextKind.BLANK
    is_short = len(text) < _MAX_TEASER_CHARACTERS
    if is_short and _RETRACTION.search(text):
        return TextKind.RETRACTION
    if _TRUNCATION_MARK.search(text[-_TRUNCATION_SEARCH_CHARACTERS:]):
        return TextKind.TRUNCATED
    is_off_topic = (
        len(text) < MAX_PAYWALL_CHARACTERS
        and len(title_words) >= (1 if is_short else _MIN_DESCRIPTIVE_TITLE_WORDS)
        and set(title_words).isdisjoint(words)
    )
    return TextKind.OFF_TOPIC if is_off_topic else TextKind.STORY


def _estimate_text_similarity(first_signature: Signature, second_signature: Signature) -> float:
    """Return the text similarity, or 1 if the shorter text is an excerpt of the longer's lead."""
    shorter_signature, longer_signature = sorted(
        (first_signature, second_signature), key=lambda signature: signature.text_length
    )
    if shorter_signature.text_length < min(
        _MAX_TEASER_CHARACTERS, _MAX_EXCERPT_LENGTH_RATIO * longer_signature.text_length
    ):
        lead = set(unpack_sketch(shorter_signature.lead_sketch))
        shared_count = len(lead.intersection(unpack_sketch(longer_signature.lead_sketch)))
        if shared_count >= max(_MIN_LEAD_WORDS, _MIN_LEAD_CONTAINMENT * len(lead)):
            return 1.0
    return estimate_similarity(first_signature.text_sketch, second_signature.text_sketch)


def _is_title_sufficient(first_signature: Signature, second_signature: Signature) -> bool:
    """Return whether title similarity alone is sufficient to match the two versions."""
    if first_signature.id_digest != second_signature.id_digest:
        return False
    # Unrelated stories in the same row of two files may have formulaic titles.
    return (
        not first_signature.is_row_number
        or _has_same_url(first_signature, second_signature)
        or (
            first_signature.title_sketch == second_signature.title_sketch
            and first_signature.published == second_signature.published
        )
    )


def _has_unrelated_url(first_signature: Signature, second_signature: Signature) -> bool:
    """Return whether the URLs differ, other than by an edit of one article's slug."""
    if (
        first_signature.url_digest is None
        or second_signature.url_digest is None
        or _has_same_url(first_signature, second_signature)
    ):
        return False
    return not (
        first_signature.url_digest >> _URL_PATH_BITS
        == second_signature.url_digest >> _URL_PATH_BITS
        and first_signature.published is not None
        and first_signature.published == second_signature.published
        and (
            first_signature.lead_sketch == second_signature.lead_sketch
            or (
                bool(first_signature.title_sketch)
                and first_signature.title_sketch == second_signature.title_sketch
            )
        )
    )


def _has_similar_title(first_signature: Signature, second_signature: Signature) -> bool:
    return (
        estimate_similarity(first_signature.title_sketch, second_signature.title_sketch)
        >= _SIMILAR_TITLE_THRESHOLD
    )


def _has_unrelated_title(first_signature: Signature, second_signature: Signature) -> bool:
    similarity = estimate_similarity(first_signature.title_sketch, second_signature.title_sketch)
    return (
        bool(first_signature.title_sketch and second_signature.title_sketch)
        and similarity < _RELATED_THRESHOLD
    )


def _has_conflicting_metadata(first_signature: Signature, second_signature: Signature) -> bool:
    """Return whether the versions have different URLs or were published on different days."""
    return _are_digests_different(first_signature.url_digest, second_signature.url_digest) or (
        first_signature.published is not None
        and second_signature.published is not None
        and abs(first_signature.published - second_signature.published) > _MAX_SAME_DAY_INTERVAL
    )


def _has_same_url(first_signature: Signature, second_signature: Signature) -> bool:
    return (
        first_signature.url_digest is not None
        and first_signature.url_digest == second_signature.url_digest
    )


def _are_digests_different(first_digest: int | None, second_digest: int | None) -> bool:
    return first_digest is not None and second_digest is not None and first_digest != second_digest
