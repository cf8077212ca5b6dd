"""Join a published edition's stage results into one row for each source sentence."""

from collections import defaultdict
from datetime import date

import pyarrow as pa

from nutgraf.storage.editions import Editions
from nutgraf.storage.schemas import Column, Record
from nutgraf.tasks.cache import Cache
from nutgraf.tasks.editions.lineage import EditionStages
from nutgraf.tasks.stage import Pass, get_column_values

KEY_COLUMNS = [
    Column("date", pa.date32(), "The edition's date."),
    Column("topic_id", pa.string(), "As in `summaries`."),
    Column("pass", pa.string(), "`summary` or `whats_new`: the column that was being computed."),
]
SOURCE_SENTENCES = Record(
    "read_sentences",
    "`nutgraf.read_sentences`: one row for each sentence of a summarized topic's articles, except "
    "exact reprints. `ranks`, `cluster` and `vector` are null unless it was a candidate.",
    [
        *KEY_COLUMNS,
        Column("sentence_id", pa.int32(), "Consecutive within the topic, oldest article first."),
        Column("article_id", pa.string(), "The id of its article."),
        Column("version", pa.string(), "The version of its article."),
        Column("position", pa.int32(), "Index in its article, not counting boilerplate."),
        Column("text", pa.string(), "The sentence, with whitespace collapsed."),
        Column("span", pa.list_(pa.int64()), "Start and end offsets in that version's `text`."),
        Column(
            "exclusion_reason",
            pa.string(),
            "`boilerplate`, `truncated`, `duplicate` or `not_novel` if it cannot be selected.",
        ),
        Column("ranks", pa.list_(pa.float64()), "A score from 0 to 1 for each of `rank.rankers`."),
        Column("cluster", pa.int32(), "Shared by the topic's sentences that say the same thing."),
        Column(
            "vector",
            pa.large_list(pa.float32()),
            "Its embedding. With `tfidf`, comparable only within a topic and pass.",
        ),
        Column("selected", pa.bool_(), "Whether a published sentence's first citation is in it."),
    ],
)
_STAGE_BY_COLUMN = {"ranks": "rank", "cluster": "cluster", "vector": "embed"}


def read_source_sentences(
    cache: Cache, editions: Editions, day: date, pass_name: Pass, columns: list[str]
) -> pa.Table:
    """Return `columns` of `SOURCE_SENTENCES` for the edition of `day`, in the edition's order."""
    published_column = "sentences" if pass_name is Pass.SUMMARY else "whats_new_sentences"
    edition = editions.read(day, ["topic_id", "articles", published_column])
    stages = EditionStages(cache, editions, day, pass_name)
    sentences = stages.read_stage("segment" if pass_name is Pass.SUMMARY else "novelty")
    schema = pa.schema(map(SOURCE_SENTENCES.to_schema().field, columns))
    if sentences is None or not len(sentences):
        return schema.empty_table()
    topic_ids = get_column_values(edition, "topic_id")
    topic_order = {topic_id: index for index, topic_id in enumerate(topic_ids)}
    keys = sorted(_index_rows(sentences).items(), key=lambda item: (topic_order[item[0][0]], item))
    sentences = sentences.take([row_index for _, row_index in keys])

    def read_column(name: str) -> object:
        if name == "selected":
            return _flag_cited_sentences(sentences, edition, published_column)
        if name == "article_id":
            articles = edition["articles"].combine_chunks().flatten().to_pylist()
            id_by_version = {article["version"]: article["article_id"] for article in articles}
            return [id_by_version[version] for version in get_column_values(sentences, "version")]
        if name not in _STAGE_BY_COLUMN:
            return sentences[name]
        table = stages.read_stage(_STAGE_BY_COLUMN[name])
        assert table is not None  # every method runs these stages
        row_indices = _index_rows(table)  # Arrow cannot join tables that have list columns
        return table[name].take(pa.array([row_indices.get(key) for key, _ in keys], pa.int64()))

    return pa.table(list(map(read_column, columns)), schema=schema)


def _index_rows(table: pa.Table) -> dict[tuple[str, int], int]:
    """Return the row index of each topic id and sentence id."""
    columns = (get_column_values(table, name) for name in ("topic_id", "sentence_id"))
    return {key: row_index for row_index, key in enumerate(zip(*columns, strict=True))}


def _flag_cited_sentences(
    sentences: pa.Table, edition: pa.Table, published_column: str
) -> list[bool]:
    cited_spans = defaultdict[tuple[str, str], list[tuple[int, int]]](list)
    for row in edition.select(["topic_id", published_column]).to_pylist():
        for sentence in row[published_column] or ():
            citation = sentence["citations"][0]
            span = citation["start"], citation["end"]
            cited_spans[row["topic_id"], citation["version"]].append(span)
    return [
        any(
            start < row["span"][1] and row["span"][0] < end
            for start, end in cited_spans[row["topic_id"], row["version"]]
        )
        for row in sentences.select(["topic_id", "version", "span"]).to_pylist()
    ]
