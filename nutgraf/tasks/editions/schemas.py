"""Schemas of the intermediate tables for grouping and thread linking."""

import pyarrow as pa

_TOPIC_ID = ("topic_id", pa.string())
_ARTICLE_IDENTIFIERS = [(name, pa.string()) for name in ("version", "source", "article_id")]

VECTOR_COLUMNS = (  # column indices and values of two sparse matrix rows
    ("terms", pa.list_(pa.int32())),
    ("term_weights", pa.list_(pa.float32())),
    ("entities", pa.list_(pa.int32())),
    ("entity_weights", pa.list_(pa.float32())),
)
ARTICLE_VECTORS = pa.schema([*_ARTICLE_IDENTIFIERS, ("published", pa.string()), *VECTOR_COLUMNS])
BOILERPLATE_SPANS = pa.schema(
    [("version", pa.string()), ("start", pa.int64()), ("end", pa.int64())]
)
GROUPS = pa.schema([_TOPIC_ID, *_ARTICLE_IDENTIFIERS])
PROFILES = pa.schema([_TOPIC_ID, *VECTOR_COLUMNS])
THREAD_LINKS = pa.schema([_TOPIC_ID, ("thread_id", pa.string()), ("is_continuation", pa.bool_())])
