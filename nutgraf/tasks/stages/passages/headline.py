"""Choose a headline that is consistent with the first selected sentence."""

from typing import NamedTuple

import pyarrow as pa

from nutgraf.config import Settings
from nutgraf.models.passages.headlines import choose_headline
from nutgraf.models.text.edits import Span, apply_edits, normalize_wire_punctuation
from nutgraf.models.text.parser import get_parser_fingerprint, load_parser
from nutgraf.tasks.schemas import FocusRow, HeadlineRow, SelectionRow
from nutgraf.tasks.stage import Stage, build_lookup
from nutgraf.tasks.stages.focus import extract_headlines
from nutgraf.tasks.tables import read_rows


class HeadlineParameters(NamedTuple):
    has_anchor: bool
    parser: str | None

    @classmethod
    def from_settings(cls, settings: Settings) -> "HeadlineParameters":
        parser = settings.resolve.parser if settings.resolve.needs_parser else None
        return cls(settings.select.strategy == "passages", parser)


def write_headline(
    parameters: HeadlineParameters, *, articles: pa.Table, focus: pa.Table, selection: pa.Table
) -> list[HeadlineRow]:
    """Return the topic's headline; without an anchor, prefer the most representative title."""
    [focus_row], selected_rows = read_rows(focus, FocusRow), read_rows(selection, SelectionRow)
    titles = extract_headlines(articles)
    if not selected_rows or (titles and not parameters.has_anchor):
        return [HeadlineRow(focus_row.headline)]
    citation = selected_rows[0].citations[0]
    text = build_lookup(articles, "version", "text")[citation["version"]]
    headline = choose_headline(
        normalize_wire_punctuation(apply_edits(text, Span(citation["start"], citation["end"]))),
        titles.get(citation["version"]),
        [title for version, title in titles.items() if version != citation["version"]],
        (lambda text: load_parser(parser)(text)) if (parser := parameters.parser) else None,
    )
    return [HeadlineRow(headline or focus_row.headline)]


HEADLINE = Stage(
    "headline",
    2,
    HeadlineRow,
    write_headline,
    HeadlineParameters.from_settings,
    lambda parameters: parameters.parser and get_parser_fingerprint(parameters.parser),
)
