"""Takedown markers: signatures with hashes too short to identify the erased words."""

from datetime import UTC
from typing import Any

from nutgraf.storage.identity.signatures import Signature, build_signature
from nutgraf.storage.records import to_utc_time

_SKETCH_FIELDS = ("title_sketch", "lead_sketch", "text_sketch")


def build_marker(
    article_id: str,
    url: str | None,
    source: str | None,
    title: str | None,
    text: str,
    published: str | None,
) -> Signature:
    published_time = to_utc_time(published, UTC)
    return build_signature(article_id, url, source, title, text, published_time).coarsen_sketches()


def format_marker(marker: Signature) -> dict[str, Any]:
    return marker._asdict() | {
        "published": marker.published and marker.published.isoformat(),
        "text_kind": int(marker.text_kind),
        **{name: getattr(marker, name).hex() for name in _SKETCH_FIELDS},
    }


def parse_marker(document: dict[str, Any]) -> Signature:
    parsed_fields: dict[str, Any] = {
        "published": to_utc_time(document["published"], UTC),
        **{name: bytes.fromhex(document[name]) for name in _SKETCH_FIELDS},
    }
    return Signature(**document | parsed_fields)
