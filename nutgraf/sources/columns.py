"""Map the columns of a source record to article fields."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from nutgraf.sources.options import InputOptions
from nutgraf.storage.records import ColumnMapping

# Aliases are in order of preference. Matching ignores case, spaces and punctuation.
COLUMN_ALIASES = {
    "text": """text body content maintext full_text article_text article_body body_text
        article_content full_content content_text story_text news_text article story document
        fields.bodyText description""",
    "article_id": "article_id doc_id docno document_id id guid uuid",
    "topic_id": "topic_id cluster_id event_id topic cluster",
    "title": "title headline article_title web_title heading headline.main",
    "published": """published published_at date_published date_publish published_date publish_date
        publication_date pub_date published_on published_time web_publication_date date datetime
        timestamp created_at""",
    "updated": """updated updated_at date_modified date_modify modified modified_at last_modified
        last_updated""",
    "url": "url link article_url web_url canonical_url permalink",
    "source": "source source.name publisher publication outlet source_domain site_name domain",
}
# This column usually contains a teaser, so it is used only if the other text columns are empty.
_FALLBACK_TEXT_COLUMN = "description"


class TextColumnError(ValueError):
    """The text column is missing or ambiguous."""


def normalize_column_name(name: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


_NORMALIZED_ALIASES = {
    field: list(map(normalize_column_name, aliases.split()))
    for field, aliases in COLUMN_ALIASES.items()
}


@lru_cache(maxsize=256)
def find_candidate_columns(names: tuple[str, ...], options: InputOptions) -> ColumnMapping:
    """Return the candidate columns of each field among `names`, in order of preference."""
    overrides = dict(options.columns)
    names_by_normalized_name: dict[str, list[str]] = {}
    for name in names:
        names_by_normalized_name.setdefault(normalize_column_name(name), []).append(name)
    override_matches = {
        field: [name]
        if name in names
        else names_by_normalized_name.get(normalize_column_name(name), [])[:1]
        for field, name in overrides.items()
        if name
    }
    reserved_names = {name for matches in override_matches.values() for name in matches}
    # The files of a source may differ in schema, so an unmatched override falls back to aliases.
    return tuple(
        (field, name)
        for field, aliases in _NORMALIZED_ALIASES.items()
        if overrides.get(field) != ""
        for name in override_matches.get(field)
        or [
            name
            for alias in aliases
            for name in names_by_normalized_name.get(alias, [])
            if name not in reserved_names
        ]
    )


@lru_cache(maxsize=256)
def map_columns(names: tuple[str, ...], options: InputOptions) -> ColumnMapping:
    """Return the candidate columns, with at most one text column besides the fallback.

    Raise TextColumnError if the text column is missing or ambiguous.
    """
    candidates = find_candidate_columns(names, options)
    text_columns = [name for field, name in candidates if field == "text"]
    if not text_columns:
        raise TextColumnError(
            f"no text column found. Available columns: {_format_names(names)}.\n"
            "Select one with --column text=NAME"
        )
    body_columns = [
        name for name in text_columns if normalize_column_name(name) != _FALLBACK_TEXT_COLUMN
    ]
    preferred_columns = [
        name for name in body_columns if normalize_column_name(name) == "text"
    ] or body_columns
    if len(preferred_columns) > 1:
        raise TextColumnError(
            f"the text column is ambiguous. Candidates: {_format_names(preferred_columns)}.\n"
            f"Select one with --column text={preferred_columns[0]}"
        )
    unused_columns = set(body_columns) - set(preferred_columns)
    return tuple(
        (field, name) for field, name in candidates if field != "text" or name not in unused_columns
    )


def _format_names(names: Iterable[str]) -> str:
    return ", ".join(filter(None, names))[:500] or "none"
