"""Render an edition as an Atom feed (RFC 4287), with one entry per summary."""

import json
import uuid
from collections.abc import Sequence
from datetime import UTC, date, datetime
from typing import NamedTuple

from nutgraf.rendering.layout import TopicLayout, build_layout
from nutgraf.rendering.rows import DisplayRow
from nutgraf.rendering.templating import render_template

_UUID_NAMESPACE = uuid.UUID("6f1d3c0e-52b7-4a49-9c5e-8a0b7e2d4f61")  # changing it changes every id


class FeedEntry(NamedTuple):
    row: DisplayRow
    layout: TopicLayout
    id: str


def render_feed(
    rows: Sequence[DisplayRow], day: date, published: datetime, title: str, name: str | None
) -> str:
    """Return the feed; `name` identifies an ad-hoc result.

    Entry ids depend only on `name`, `day` and `topic_id`, so they are stable across republishing.
    """
    entries = [
        FeedEntry(row, build_layout(row), _build_urn(name, str(day), row["topic_id"]))
        for row in rows
        if row["summary"] is not None
    ]
    updated_timestamp = published.astimezone(UTC).isoformat(timespec="seconds")
    return render_template(
        "feed.xml",
        id=_build_urn(name),
        title=title,
        day=day,
        updated=updated_timestamp,
        entries=entries,
    )


def _build_urn(*parts: str | None) -> str:
    return uuid.uuid5(_UUID_NAMESPACE, json.dumps(parts)).urn
