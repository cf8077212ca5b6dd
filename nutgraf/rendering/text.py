"""Render summary rows as terminal text, Markdown or JSON Lines, escaping article text."""

import json
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from nutgraf.rendering.citations import (
    KIND_DESCRIPTIONS,
    CitedText,
    collapse_small_topics,
    format_attribution,
    format_count,
    format_title,
    get_kind,
)
from nutgraf.rendering.explanation import format_explanation
from nutgraf.rendering.layout import Passage, Section, TopicLayout, build_layout
from nutgraf.rendering.rows import DisplayRow
from nutgraf.rendering.safety import escape_markdown, sanitize_url, strip_control_characters
from nutgraf.storage.rows import ArticleReference

_LINE_WIDTH = 99
_KIND_MARKERS = {"rewritten": "†", "generated": "‡"}


class _Paragraph(NamedTuple):
    text: str
    prefix: str = ""  # a list item's marker, or the indentation of its later paragraphs
    is_compact: bool = False  # no blank line follows


def render_jsonl(rows: Sequence[DisplayRow]) -> Iterator[str]:
    return (json.dumps(row, default=str) for row in rows)


def render_text(rows: Sequence[DisplayRow]) -> Iterator[str]:
    rows, skipped_notes = collapse_small_topics(rows)
    layouts = list(map(build_layout, rows))
    for row, layout in zip(rows, layouts, strict=True):
        yield f"{row['rank']}. {strip_control_characters(row['headline'])}"
        yield f"   {_format_metadata(row, strip_control_characters)}\n"
        formatter = _BodyFormatter(layout, strip_control_characters, "{}:")
        for text, prefix, is_compact in formatter.format_paragraphs(row):
            yield _wrap_text(prefix + text, 3, 3 + len(prefix)) + "\n" * (not is_compact)
        for number, article in enumerate(layout.citations.articles, 1):
            url_line = f"\n       {url}" if (url := sanitize_url(article["url"])) else ""
            title = strip_control_characters(format_title(article))
            attribution = _format_attribution_suffix(article, strip_control_characters)
            yield f"   [{number}] {title}{attribution}{url_line}"
        for depth, line in format_explanation(row):
            yield "\n" * (depth < 2) + _wrap_text(
                strip_control_characters(line), 3 + 2 * depth, 5 + 2 * depth
            )
        yield ""
    yield from map(strip_control_characters, _format_legend(layouts) + skipped_notes)


def render_markdown(rows: Sequence[DisplayRow]) -> Iterator[str]:
    rows, skipped_notes = collapse_small_topics(rows)
    layouts = list(map(build_layout, rows))
    for row, layout in zip(rows, layouts, strict=True):
        paragraphs = _BodyFormatter(layout, escape_markdown, "*{}:*").format_paragraphs(row)
        body = "\n".join(
            prefix + text + "\n" * (not is_compact) for text, prefix, is_compact in paragraphs
        )
        headline = escape_markdown(row["headline"])
        metadata = _format_metadata(row, escape_markdown)
        yield f"## {headline}\n\n*{metadata}*\n\n{body}"
        for number, article in enumerate(layout.citations.articles, 1):
            title = escape_markdown(format_title(article))
            if url := sanitize_url(article["url"]):
                title = f"[{title}]({url})"
            yield f"{number}. {title}{_format_attribution_suffix(article, escape_markdown)}"
        for depth, line in format_explanation(row):
            text = escape_markdown(line)
            yield f"{'    ' * (depth - 1)}- {text}" if depth else f"\n### {text}\n"
        yield ""
    yield from (f"{escape_markdown(line)}\n" for line in _format_legend(layouts) + skipped_notes)


TEXT_RENDERERS = {"text": render_text, "markdown": render_markdown, "jsonl": render_jsonl}


@dataclass(frozen=True)
class _BodyFormatter:
    """Formats a topic's summary, disputes and `whats_new` as paragraphs with citation numbers."""

    layout: TopicLayout
    escape: Callable[[str], str]
    label_template: str

    def format_paragraphs(self, row: DisplayRow) -> list[_Paragraph]:
        if row["summary"] is None:
            # Only an `ask` row can have no articles.
            label = "Skipped" if row["article_count"] else "No answer"
            return [_Paragraph(self.escape(f"{label}: {row['skipped_reason']}."))]
        paragraphs = self._format_section(self.layout.summary)
        for index, claims in enumerate(self.layout.disputes):
            paragraphs.append(_Paragraph("Reports also differ:" if index else "Reports differ:"))
            paragraphs += [
                _Paragraph(self._format_passage(claim), "- ", is_compact=claim is not claims[-1])
                for claim in claims
            ]
        if self.layout.whats_new is not None:
            first_paragraph, *other_paragraphs = self._format_section(self.layout.whats_new) or [
                _Paragraph("nothing.")
            ]
            paragraphs += [_Paragraph(f"What's new: {first_paragraph.text}"), *other_paragraphs]
        return paragraphs

    def _format_section(self, section: Section) -> list[_Paragraph]:
        paragraphs = [_Paragraph(section.note)] if section.note else []
        if len(section.events) <= 1:
            return paragraphs + [
                _Paragraph(self._format_passage(passage)) for passage in section.iter_passages()
            ]
        return [
            *paragraphs,
            _Paragraph("Separate events:"),
            *(
                _Paragraph(self._format_passage(passage), "  " if index else "- ")
                for event in section.events
                for index, passage in enumerate(event)
            ),
        ]

    def _format_passage(self, passage: Passage) -> str:
        text = " ".join(map(self._format_sentence, passage.sentences))
        if not passage.label:
            return text
        return f"{self.label_template.format(self.escape(passage.label))} {text}"

    def _format_sentence(self, sentence: CitedText) -> str:
        numbers = "".join(f"[{number}]" for number in self.layout.citations.get_numbers(sentence))
        marker = _KIND_MARKERS.get(get_kind(sentence), "")
        return f"{self.escape(sentence['text'])} {self.escape(numbers)}{marker}"


def _format_legend(layouts: Sequence[TopicLayout]) -> list[str]:
    used_kinds = {
        get_kind(sentence) for layout in layouts for sentence in layout.citations.sentences
    }
    return [
        f"{marker} {KIND_DESCRIPTIONS[kind]}."
        for kind, marker in _KIND_MARKERS.items()
        if kind in used_kinds
    ]


def _format_metadata(row: DisplayRow, escape: Callable[[str], str]) -> str:
    count = format_count(row["article_count"], "article") if row["article_count"] else None
    return " · ".join(filter(None, [escape(row["topic_id"]), count, str(row["date"] or "")]))


def _format_attribution_suffix(article: ArticleReference, escape: Callable[[str], str]) -> str:
    return f" ({escape(attribution)})" if (attribution := format_attribution(article)) else ""


def _wrap_text(text: str, initial_indent_width: int, subsequent_indent_width: int) -> str:
    return textwrap.fill(
        text,
        _LINE_WIDTH,
        initial_indent=" " * initial_indent_width,
        subsequent_indent=" " * subsequent_indent_width,
        break_on_hyphens=False,
    )
