"""Determine a summary's focus: the query if given, else a representative title and lead."""

from collections import Counter
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from nutgraf.models.passages.headlines import clean_title
from nutgraf.models.text.outlets import strip_outlet_suffix
from nutgraf.models.text.sentences import split_sentences
from nutgraf.models.text.tokens import extract_content_stems
from nutgraf.tasks.schemas import FocusRow, QueryRow
from nutgraf.tasks.stage import Stage, get_column_values, ignore_settings
from nutgraf.tasks.stages.segment import drop_excluded_sentences
from nutgraf.tasks.tables import read_rows

_MAX_HEADLINE_CHARACTERS = 300


def find_focus(
    _: None, *, articles: pa.Table, sentences: pa.Table, queries: pa.Table
) -> list[FocusRow]:
    sentences = drop_excluded_sentences(sentences)
    leads = get_column_values(sentences.filter(sentences["position"].to_numpy() == 0), "text")
    # Ignore the titles of duplicate and non-English articles, unless no article remains.
    source_articles = articles.filter(pc.field("version").isin(sentences["version"].unique()))
    if not len(source_articles):
        source_articles = articles
    titles = [
        " ".join(title.split()) for title in get_column_values(source_articles, "title") if title
    ]

    document_frequency = _count_document_frequency(titles + leads)
    lead = _select_representative_text(leads, document_frequency, default="")
    subject = _truncate_headline(
        _select_representative_text(titles, document_frequency, default=lead)
    )
    # Count again without outlet names, which would favour the outlet with the most articles.
    headlines = list(extract_headlines(source_articles).values())
    document_frequency = _count_document_frequency(headlines + leads)
    headline = _select_representative_text(headlines, document_frequency, default=subject)

    query_title, query_description = read_query(queries)
    query_sentences = [
        query_description[slice(*sentence.span)] for sentence in split_sentences(query_description)
    ]
    focus = FocusRow(
        headline=headline or articles["topic_id"][0].as_py(),
        query="\n".join(filter(None, [query_title, query_description])) or None,
        title=query_title or query_description or subject,
        description=query_sentences or [query_title or lead or subject],
    )
    return [focus]


def read_query(queries: pa.Table) -> tuple[str, str]:
    """Return the title and description of one topic's query, with "" for a missing value."""
    query = next(iter(read_rows(queries, QueryRow)), QueryRow(None, None))
    return query.query_title or "", query.query_description or ""


def extract_headlines(articles: pa.Table) -> dict[str, str]:
    """Return, by version, the titles that are headlines, without outlet names and wire slugs."""
    columns = (get_column_values(articles, name) for name in ("version", "title", "source", "url"))
    return {
        version: _truncate_headline(headline)
        for version, title, source, url in zip(*columns, strict=True)
        if title and (headline := clean_title(strip_outlet_suffix(title, source, url)))
    }


def _count_document_frequency(texts: Sequence[str]) -> Counter[str]:
    return Counter(stem for text in texts for stem in set(extract_content_stems(text)))


def _select_representative_text(
    texts: Sequence[str], document_frequency: Counter[str], *, default: str
) -> str:
    """Return the text whose stems occur most in other texts, normalized by length."""

    def score_text(text: str) -> float:
        stems = set(extract_content_stems(text))
        return float(sum(document_frequency[stem] - 1 for stem in stems) / (len(stems) + 5) ** 0.5)

    return max(texts, key=score_text, default=default)


def _truncate_headline(text: str) -> str:
    if len(text) <= _MAX_HEADLINE_CHARACTERS:
        return text
    return text[:_MAX_HEADLINE_CHARACTERS].rsplit(" ", 1)[0] + "…"


FIND_FOCUS = Stage("focus", 3, FocusRow, find_focus, ignore_settings)
