"""Build and search BM25 segments with Tantivy. A segment table has one row per segment.

A search opens its segments as one index, so that the scores do not depend on how the articles are
divided among them.
"""

import json
import uuid
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import pyarrow as pa
import tantivy
from tantivy import Filter, Occur, Query
from tantivy.tantivy import __version__ as tantivy_version

from nutgraf.errors import StoreError
from nutgraf.storage.backends.scratch import create_scratch_directory

_INDEX_VERSION = 2  # increment when the fields, the analyzer or the partitioning change
INDEX_FORMAT = f"{_INDEX_VERSION}.{tantivy_version.rpartition('v')[2]}"
_SEGMENT_EXTENSIONS = ("idx", "pos", "term", "store", "fast", "fieldnorm")
_SEGMENTS_SCHEMA = pa.schema(
    [("articles", pa.int64()), *((name, pa.large_binary()) for name in _SEGMENT_EXTENSIONS)]
)
_LEAD_WORD_COUNT = 60
_LEAD_WEIGHT = 0.5
_SCORE_DECIMALS = 3  # scores are rounded because float32 summation order differs between segments

_ANALYZER = (
    tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    .filter(Filter.remove_long(40))
    .filter(Filter.lowercase())
    .filter(Filter.ascii_fold())
    .filter(Filter.stemmer("english"))
    .build()
)
_SCHEMA = (
    tantivy.SchemaBuilder()
    .add_text_field("text", tokenizer_name="news", index_option="freq")
    .add_text_field("lead", tokenizer_name="news", index_option="freq")
    .add_integer_field("day", fast=True)
    .add_bytes_field("version", stored=True)
    .build()
)


@dataclass(frozen=True)
class IndexedArticle:
    day: date
    version: str
    title: str | None
    text: str
    skipped_reason: str | None


def tokenize_search_terms(text: str) -> list[str]:
    """Return the normalized, stemmed terms of `text`, as they are indexed."""
    return _ANALYZER.analyze(text)


def extract_lead(title: str | None, text: str) -> str:
    """Return `title` followed by the first `_LEAD_WORD_COUNT` words of `text`."""
    lead_words = text.split(maxsplit=_LEAD_WORD_COUNT)[:_LEAD_WORD_COUNT]
    return " ".join([*(title or "").split(), *lead_words])


def extend_segments(segments: pa.Table | None, articles: Iterable[IndexedArticle]) -> pa.Table:
    """Add `articles`, unless empty or skipped. Tantivy merges segments of similar size."""
    with _create_index_directory() as directory:
        _unpack_segments(directory, [] if segments is None else [segments])
        with _open_index(directory).writer(num_threads=1) as writer:
            for article in articles:
                if article.text.strip() and not article.skipped_reason:
                    writer.add_document(_build_document(article))
        rows = []
        for segment in json.loads((directory / "meta.json").read_bytes())["segments"]:
            file_stem = uuid.UUID(segment["segment_id"]).hex
            file_contents = {
                extension: (directory / f"{file_stem}.{extension}").read_bytes()
                for extension in _SEGMENT_EXTENSIONS
            }
            rows.append({"articles": segment["max_doc"], **file_contents})
    return pa.Table.from_pylist(rows, _SEGMENTS_SCHEMA)


class Searcher:
    """Searches the `current_versions` dated from `first_date` to `last_date`, inclusive."""

    def __init__(
        self,
        index: tantivy.Index,
        first_date: date,
        last_date: date,
        current_versions: Container[str],
    ) -> None:
        self._searcher, self._current_versions = index.searcher(), current_versions
        ordinals = first_date.toordinal(), last_date.toordinal()
        range_query = Query.range_query(_SCHEMA, "day", tantivy.FieldType.Integer, *ordinals)
        self._date_filter = Query.const_score_query(range_query, 0)

    def search_versions(
        self, term_weights: Mapping[str, float], max_results: int
    ) -> dict[str, float]:
        """Return the BM25 scores of the top `max_results` versions, in descending order."""
        clauses = [
            (Occur.Should, Query.boost_query(Query.term_query(_SCHEMA, field, term, "freq"), boost))
            for term, weight in sorted(term_weights.items())
            for field, boost in (("text", weight), ("lead", weight * _LEAD_WEIGHT))
        ]
        query = Query.boolean_query(clauses).and_must_match(self._date_filter)
        limit = 2 * max_results
        while clauses:
            hits = [
                (round(score, _SCORE_DECIMALS), self._searcher.doc(address)["version"][0].hex())
                for score, address in self._searcher.search(query, limit, count=False).hits
            ]
            results = [
                (version, score)
                for score, version in sorted(hits, key=lambda hit: (-hit[0], hit[1]))
                if version in self._current_versions
            ][:max_results]
            # Tantivy breaks ties by document position, so fetch all hits tied with the last result.
            if len(hits) < limit or (len(results) == max_results and results[-1][1] > hits[-1][0]):
                return dict(results)
            limit *= 4
        return {}


@contextmanager
def open_combined_index(segment_tables: Iterable[pa.Table]) -> Iterator[tantivy.Index]:
    """Open the segments of several tables as one index."""
    with _create_index_directory() as directory:
        _unpack_segments(directory, segment_tables)
        yield _open_index(directory)


def _unpack_segments(directory: Path, segment_tables: Iterable[pa.Table]) -> None:
    _open_index(directory)
    metadata = json.loads((directory / "meta.json").read_bytes())
    segments = (row for table in segment_tables for row in table.to_pylist())
    for segment_index, segment in enumerate(segments):
        segment_id = uuid.UUID(int=segment_index)
        for extension in _SEGMENT_EXTENSIONS:
            (directory / f"{segment_id.hex}.{extension}").write_bytes(segment[extension])
        metadata["segments"].append({"segment_id": str(segment_id), "max_doc": segment["articles"]})
    (directory / "meta.json").write_text(json.dumps(metadata))


@contextmanager
def _create_index_directory() -> Iterator[Path]:
    """Yield a local, lockable directory for Tantivy. The store may be remote or read-only."""
    try:
        with create_scratch_directory() as directory:
            yield directory
    except OSError as error:
        raise StoreError(
            f"Cannot unpack the search index: {error.strerror}. "
            "Set TMPDIR to a directory with enough free space."
        ) from error


def _open_index(directory: Path) -> tantivy.Index:
    index = tantivy.Index(_SCHEMA, str(directory))
    index.config_reader("manual")
    index.register_tokenizer("news", _ANALYZER)
    return index


def _build_document(article: IndexedArticle) -> tantivy.Document:
    document = tantivy.Document()
    document.add_text("text", f"{article.title or ''}\n{article.text}")
    document.add_text("lead", extract_lead(article.title, article.text))
    document.add_integer("day", article.day.toordinal())
    document.add_bytes("version", bytes.fromhex(article.version))
    return document
