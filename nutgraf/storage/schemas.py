"""Schemas of the published tables. Changing one requires a new format version and a migration.

`python tests/test_docs.py` generates docs/dictionary.md from these declarations.
"""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

FORMAT_VERSION = 2


class Column(NamedTuple):
    """A documented column. Arrow field metadata is not used, as every file would contain it."""

    name: str
    type: "pa.DataType | Record"  # a Record means a list of structs
    description: str


class Record(NamedTuple):
    name: str
    description: str
    columns: Sequence[Column]

    def to_schema(self) -> pa.Schema:
        return pa.schema(
            (name, pa.list_(data_type.to_struct()) if isinstance(data_type, Record) else data_type)
            for name, data_type, _ in self.columns
        )

    def to_struct(self) -> pa.StructType:
        return pa.struct(self.to_schema())


_STRING, _INTEGER, _TIMESTAMP = pa.string(), pa.int64(), pa.timestamp("us", "UTC")
_VERSION = Column("version", _STRING, "Digest of the article's record. Primary key of `articles`.")
_ARTICLE_ID = Column(
    "article_id", _STRING, "The input id, or else the article's URL, or else a digest."
)
_UPDATED = Column("updated", _TIMESTAMP, "The publisher's last modification time, if given.")
_LANGUAGE = Column("language", _STRING, "ISO 639-1 code of the article's language, if recorded.")
_KIND = Column("kind", _STRING, "`copied`, `rewritten` by rule, or `generated` by a model.")

_CITATION = Record(
    "citation",
    "A span of an article's text. Offsets are in Unicode code points, not bytes or UTF-16 units.",
    [
        _ARTICLE_ID,
        _VERSION,
        Column("start", _INTEGER, "Zero-based start offset in that version's `text`."),
        Column("end", _INTEGER, "End offset, exclusive."),
    ],
)
_CITATIONS = Column(
    "citations", _CITATION, "Its primary source span, then any other spans that it uses."
)
_SENTENCE = Record(
    "sentence",
    "One sentence of a summary.",
    [
        Column("text", _STRING, "The sentence as it appears in the summary, without line breaks."),
        _KIND,
        _CITATIONS,
        Column(
            "role",
            _STRING,
            "`anchor` if it is from the article that the summary opens with, `addition` if it is "
            "added from another article, `event` if it reports a separate event of the topic. "
            "Null if the method does not select passages.",
        ),
    ],
)
_CLAIM = Record(
    "claim",
    "One side of a dispute.",
    [
        Column("text", _STRING, "The statement."),
        Column("source", _STRING, "The outlet that reports it, if known."),
        _CITATIONS,
    ],
)
_DISPUTE = Record(
    "dispute",
    "A point on which a topic's articles disagree.",
    [Column("claims", _CLAIM, "The conflicting statements.")],
)
_TIMELINE_ENTRY = Record(
    "entry",
    "One entry of a timeline.",
    [
        Column("date", pa.date32(), "The date of the event."),
        Column("text", _STRING, "The description of the event."),
        _KIND,
        _CITATIONS,
    ],
)
_ARTICLE_METADATA = [
    _ARTICLE_ID,
    _VERSION,
    Column("title", _STRING, "The article's headline."),
    Column("url", _STRING, "Unvalidated input: check the scheme before rendering it as a link."),
    Column("source", _STRING, "The outlet. `source` and `article_id` identify the article."),
    Column("published", _STRING, "ISO 8601 date, or date and time in the store's time zone."),
]
_ARTICLE = Record("article", "Metadata of one article in a topic.", [*_ARTICLE_METADATA, _LANGUAGE])

# `date` is only a partition key, because pandas rejects a file that also has it as a column.
_SUMMARIES = Record(
    "summaries",
    "`summaries/date=D/summaries.parquet`: one row for each topic of the edition of date D.",
    [
        Column("topic_id", _STRING, "Unique within an edition. The input topic id, if given."),
        Column("thread_id", _STRING, "Links the topics of one story across editions."),
        Column(
            "rank",
            _INTEGER,
            "One-based rank by outlet count, then article count. Skipped topics are last.",
        ),
        Column("article_count", _INTEGER, "The length of `articles`."),
        Column(
            "headline",
            _STRING,
            "The most representative article title or, without titles, lead sentence.",
        ),
        Column("summary", _STRING, "At most `words` words. Null only if `skipped_reason` is set."),
        Column(
            "whats_new",
            _STRING,
            "Summary of what earlier editions of the thread did not report. "
            "Empty if nothing is new, null in the thread's first edition.",
        ),
        Column("sentences", _SENTENCE, "The sentences of `summary`, in order."),
        Column("whats_new_sentences", _SENTENCE, "The sentences of `whats_new`, in order."),
        Column("articles", _ARTICLE, "All articles in the topic, including reprints."),
        Column("method", _STRING, "The method preset that produced the row."),
        Column("settings_digest", _STRING, "Digest of the settings that produced the row."),
        Column("query", _STRING, "The query of a query-focused summary, otherwise null."),
        Column("skipped_reason", _STRING, "Why the topic has no summary, otherwise null."),
        Column("language", _STRING, "ISO 639-1 code of the summary's language, if recorded."),
        Column("section", _STRING, "The topic's section, if recorded."),
        Column("disputes", _DISPUTE, "Where the articles disagree. Null if not compared."),
        Column("timeline", _TIMELINE_ENTRY, "Dated entries, oldest first. Null unless requested."),
    ],
)
_ARTICLES = Record(
    "articles",
    "`articles/date=D/*.parquet`: one row for each article version, partitioned by its date D.",
    [
        *_ARTICLE_METADATA,
        _UPDATED,
        Column("topic_id", _STRING, "The first input topic id. `batches` lists all of them."),
        Column(
            "text", pa.large_string(), "The full text. Immutable, so citation offsets remain valid."
        ),
        Column("extra", _STRING, "The input record's unmapped columns, as a JSON object."),
        Column(
            "skipped_reason", _STRING, "Why the article is excluded from summaries, otherwise null."
        ),
        _LANGUAGE,
        Column("section", _STRING, "The article's section, if recorded."),
    ],
)
_VERSION_RECORDS = Record(
    "batches",
    "`batches/batch-N.parquet`: one row for each article version and topic, and one for each "
    "amendment of such a row. These rows determine each article's current version.",
    [
        Column("key", _STRING, "Digest of the article's identity, shared by all its versions."),
        _VERSION,
        Column("topic_id", _STRING, "The input topic id, if given."),
        Column("date", pa.date32(), "The partition of `articles` that contains the version."),
        Column("has_text", pa.bool_(), "False for an empty text or a teaser of another version."),
        Column("updated", _TIMESTAMP, "The later of the version's `updated` and `published`."),
        Column(
            "file_modified_ns",
            _INTEGER,
            "Rank among versions with equal `updated`: the highest is current. Not a time.",
        ),
        Column("row", _INTEGER, "Row number in the source file."),
        Column("place", _INTEGER, "Record id. A later row with the same id supersedes this one."),
        Column(
            "stored_in_batch", _INTEGER, "The batch whose `articles` file contains the version."
        ),
        Column("published", _TIMESTAMP, "The publication time, or the start of its day."),
        Column("row_id", _INTEGER, "Identifies the source row while its file is unchanged."),
        Column("raw_digest", _INTEGER, "Digest of the source row before column mapping."),
        Column("id_digest", _INTEGER, "Digest of `article_id`."),
        Column("is_row_number", pa.bool_(), "Whether `article_id` has only one to six digits."),
        Column("url_digest", _INTEGER, "Digest of the canonical URL."),
        Column("source_digest", _INTEGER, "Digest of `source`; null for a feed's item."),
        Column("content_digest", _INTEGER, "Digest of the title and text, ignoring whitespace."),
        Column("text_length", _INTEGER, "Length of the text, in code points."),
        Column("text_kind", pa.int8(), "0 story, 1 blank, 2 truncated, 3 off topic, 4 retraction."),
        Column("title_sketch", pa.binary(), "Word hashes of the title."),
        Column("lead_sketch", pa.binary(), "Word hashes of the text's start."),
        Column("text_sketch", pa.binary(), "A sample of the text's word hashes."),
    ],
)
_EDITIONS = Record(
    "editions",
    "`editions.parquet`: one row for each published edition.",
    [
        Column("date", pa.date32(), "The edition's date."),
        Column(
            "revision", _INTEGER, "Starts at 1 and increments whenever the edition's rows change."
        ),
        Column("published_at", _TIMESTAMP, "When that revision was written."),
        Column("topics", _INTEGER, "Number of rows in the edition."),
    ],
)
_MERGES = Record(
    "merges",
    "`merges/date=D/merges.parquet`: ids from earlier revisions of edition D that were replaced.",
    [
        Column("kind", _STRING, "`topic` or `thread`."),
        Column("old_id", _STRING, "The replaced id."),
        Column("new_id", _STRING, "The id that replaces it."),
    ],
)
_REJECTS = Record(
    "rejects",
    "`rejects/batch-N.parquet`: input records that were rejected.",
    [
        Column("file", _STRING, "The source file."),
        Column("row", _INTEGER, "Row number in `file`, or 0 for the entire file or its remainder."),
        Column("reason", _STRING, "Why the record was rejected."),
        Column("record", _STRING, "The raw record, truncated to 10,000 characters."),
    ],
)
_LINEAGE = Record(
    "lineage",
    "`intermediates/lineage/date=D/lineage.parquet`: one row for each topic, pass and stage of "
    "the edition of date D. That of `run --name N` is in `intermediates/adhoc-lineage/name=N/`.",
    [
        Column("revision", _INTEGER, "Ignore the file unless this equals the edition's revision."),
        Column("topic_id", _STRING, "As in `summaries`."),
        Column("pass", _STRING, "`summary` or `whats_new`."),
        Column("stage", _STRING, "The stage's name."),
        Column("cache_key", _STRING, "The rows are in `intermediates/STAGE/CACHE_KEY.parquet`."),
    ],
)

DICTIONARY = [
    _SUMMARIES,
    _SENTENCE,
    _CITATION,
    _ARTICLE,
    _DISPUTE,
    _CLAIM,
    _TIMELINE_ENTRY,
    _ARTICLES,
    _EDITIONS,
    _VERSION_RECORDS,
    _MERGES,
    _REJECTS,
    _LINEAGE,
]

CITATION, SENTENCE, ARTICLE_REFERENCE, DISPUTE = (
    _CITATION.to_struct(),
    _SENTENCE.to_struct(),
    _ARTICLE.to_struct(),
    _DISPUTE.to_struct(),
)
SUMMARIES, ARTICLES, VERSION_RECORDS = (
    _SUMMARIES.to_schema(),
    _ARTICLES.to_schema(),
    _VERSION_RECORDS.to_schema(),
)
EDITIONS, MERGES, REJECTS = _EDITIONS.to_schema(), _MERGES.to_schema(), _REJECTS.to_schema()
LINEAGE = _LINEAGE.to_schema()


def widen_table(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Return `table` with `schema`. Missing columns and nested fields are filled with null."""
    if table.schema == schema:
        return table
    columns = [
        table[field.name].cast(field.type)
        if field.name in table.column_names
        else pa.nulls(len(table), field.type)
        for field in schema
    ]
    return pa.Table.from_arrays(columns, schema=schema)
