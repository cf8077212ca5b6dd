"""Find the boilerplate spans that are repeated across an edition's articles."""

import pandas as pd
import pyarrow as pa

from nutgraf.config import compute_digest
from nutgraf.models.boilerplate.repetition import SourceArticle, find_repeated_boilerplate
from nutgraf.models.text.edits import Span
from nutgraf.models.text.outlets import get_outlet_name, strip_outlet_suffix
from nutgraf.storage.batches import Batches
from nutgraf.tasks.cache import Cache
from nutgraf.tasks.editions.schemas import BOILERPLATE_SPANS
from nutgraf.tasks.stage import StageResult, get_column_values
from nutgraf.tasks.topic_table import BoilerplateSpans

BOILERPLATE_VERSION = 1  # increment when the spans change, here or in a model
MIN_CACHED_ARTICLES = 200  # for fewer articles, recomputing is faster than fetching a file


def load_boilerplate_spans(
    cache: Cache, batches: Batches, members: pd.DataFrame
) -> BoilerplateSpans:
    """Return the boilerplate of `members`, which must be all the articles of one edition."""
    versions = sorted(set(members["version"]))
    if len(versions) < MIN_CACHED_ARTICLES:
        return find_boilerplate_spans(batches.read_articles(members)) if len(versions) > 1 else {}

    def compute_table() -> StageResult:
        boilerplate = find_boilerplate_spans(batches.read_articles(members))
        rows = [
            {"version": version, "start": start, "end": end}
            for version in sorted(boilerplate)
            for start, end in boilerplate[version]
        ]
        return StageResult(pa.Table.from_pylist(rows, BOILERPLATE_SPANS))

    key = compute_digest(BOILERPLATE_VERSION, versions)
    reference = cache.get_or_compute("boilerplate", key, compute_table)
    boilerplate: dict[str, list[Span]] = {}
    for row in cache.read_result(reference).table.to_pylist():
        boilerplate.setdefault(row["version"], []).append(Span(row["start"], row["end"]))
    return boilerplate


def find_boilerplate_spans(articles: pa.Table) -> BoilerplateSpans:
    """Return the spans that are repeated among the `articles` of one outlet, by version."""
    columns = (get_column_values(articles, name) for name in ("source", "url", "title", "text"))
    spans = find_repeated_boilerplate(
        [
            SourceArticle(
                get_outlet_name(source, url), strip_outlet_suffix(title or "", source, url), text
            )
            for source, url, title, text in zip(*columns, strict=True)
        ]
    )
    return {
        version: article_spans
        for version, article_spans in zip(
            get_column_values(articles, "version"), spans, strict=True
        )
        if article_spans
    }
