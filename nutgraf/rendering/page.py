"""Render an edition as one self-contained HTML page."""

import base64
import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from typing import NamedTuple, TypedDict

from markupsafe import Markup

from nutgraf.models.text.outlets import get_outlet_name
from nutgraf.rendering.citations import CitationIndex, collapse_small_topics
from nutgraf.rendering.excerpts import Span, build_excerpt
from nutgraf.rendering.layout import TopicLayout, build_layout
from nutgraf.rendering.rows import DisplayRow
from nutgraf.rendering.templating import TEMPLATE_DIRECTORY, format_short_date, render_template
from nutgraf.storage.rows import ArticleReference, Citation

# The page's total excerpt context. This limit allows full articles for a few hundred topics, and
# about one paragraph per citation for thousands of topics.
_TOTAL_CONTEXT_CHARACTERS = 12_000_000
_MIN_CONTEXT_CHARACTERS, _MAX_CONTEXT_CHARACTERS = 200, 20_000
_MIN_CHART_HEIGHT = 2  # so that a single article does not draw a full-height bar


class CoverageChart(NamedTuple):
    """A bar chart of articles per day, in SVG units of days (x) and articles (y)."""

    first_date: date
    day_count: int
    peak_count: int
    height: int
    earlier_bars_path: str
    last_bar_path: str
    description: str


class Evidence(TypedDict):
    """The JSON in a topic's `data-evidence` attribute, which page.js reads."""

    articles: list[list[str | None] | None]  # excerpt segments; None if no longer stored
    sentences: list[list[tuple[int, int, int]]]  # (article index, start segment, end segment)


class TopicView(NamedTuple):
    row: DisplayRow
    layout: TopicLayout
    uncited_articles: list[ArticleReference]
    outlets: list[str]
    chart: CoverageChart | None
    evidence: Evidence


def render_page(
    rows: Sequence[DisplayRow],
    day: date,
    days: int,
    title: str,
    texts: Mapping[str, str],
    coverage: Mapping[str, Mapping[date, int]],
) -> str:
    """Return the page; `texts` is keyed by article version, and `coverage` by thread id."""
    rows, skipped_notes = collapse_small_topics(rows)
    layouts = list(map(build_layout, rows))
    citation_count = sum(
        len(sentence["citations"]) for layout in layouts for sentence in layout.citations.sentences
    )
    context_characters = min(
        max(_TOTAL_CONTEXT_CHARACTERS // (2 * citation_count or 1), _MIN_CONTEXT_CHARACTERS),
        _MAX_CONTEXT_CHARACTERS,
    )
    topics = [
        TopicView(
            row,
            layout,
            [
                article
                for article in row["articles"]
                if article["version"] not in layout.citations.numbers
            ],
            _list_outlets(row["articles"]),
            _build_chart(coverage[row["thread_id"]]),
            _build_evidence(layout.citations, texts, context_characters),
        )
        for row, layout in zip(rows, layouts, strict=True)
    ]
    style = (TEMPLATE_DIRECTORY / "page.css").read_text("utf-8")
    script = (TEMPLATE_DIRECTORY / "page.js").read_text("utf-8")
    return render_template(
        "page.html",
        title=title,
        day=day,
        days=days,
        topics=topics,
        article_count=len({article["version"] for row in rows for article in row["articles"]}),
        skipped_notes=skipped_notes,
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; style-src {_compute_csp_hash(style)}; "
        f"script-src {_compute_csp_hash(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'",
    )


def _build_evidence(
    citations: CitationIndex, texts: Mapping[str, str], context_characters: int
) -> Evidence:
    """Return the excerpts of the cited articles, and each sentence's passages in them."""
    passages: dict[str, set[Span]] = defaultdict(set)
    for sentence in citations.sentences:
        for citation in sentence["citations"]:
            passages[citation["version"]].add((citation["start"], citation["end"]))
    excerpts = {
        version: build_excerpt(texts[version], passages[version], context_characters)
        for version in citations.numbers
        if version in texts
    }

    def locate_passage(citation: Citation) -> tuple[int, int, int]:
        version, span = citation["version"], (citation["start"], citation["end"])
        start, end = excerpts[version].segment_ranges[span] if version in excerpts else (0, 0)
        return citations.numbers[version] - 1, start, end

    return Evidence(
        articles=[
            excerpts[version].segments if version in excerpts else None
            for version in citations.numbers
        ],
        sentences=[
            list(dict.fromkeys(map(locate_passage, sentence["citations"])))
            for sentence in citations.sentences
        ],
    )


def _list_outlets(articles: Sequence[ArticleReference]) -> list[str]:
    """Return the outlet names, in descending order of article count."""
    keyed_sources = [
        (key, article["source"])
        for article in articles
        if (key := get_outlet_name(article["source"], article["url"]))
    ]
    names = dict(keyed_sources)
    return [names[key] or key for key, _ in Counter(key for key, _ in keyed_sources).most_common()]


def _build_chart(daily_counts: Mapping[date, int]) -> CoverageChart | None:
    if not (peak_count := max(daily_counts.values())):
        return None
    height = max(peak_count, _MIN_CHART_HEIGHT)
    bar_paths = [
        f"M{index}.1 {height}v-{count}h.8v{count}z" if count else ""
        for index, count in enumerate(daily_counts.values())
    ]
    return CoverageChart(
        first_date=min(daily_counts),
        day_count=len(daily_counts),
        peak_count=peak_count,
        height=height,
        earlier_bars_path="".join(bar_paths[:-1]),
        last_bar_path=bar_paths[-1],
        description=", ".join(
            f"{count} on {format_short_date(day)}" for day, count in daily_counts.items() if count
        ),
    )


def _compute_csp_hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
