"""Read Parquet files in small batches, to bound memory use."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

import pyarrow.parquet as pq

from nutgraf.sources.columns import map_columns
from nutgraf.sources.files import FileContent
from nutgraf.sources.limits import check_compression_ratio
from nutgraf.sources.readers.rows import RawRow

_BATCH_ROWS = 64
_HIVE_PARTITION = re.compile(r"(?:^|/)(\w+)=([^/]+)(?=/)")


def read_rows(content: FileContent) -> Iterator[RawRow]:
    # Hive partition columns are stored only in the directory names.
    partition_values = {
        name: unquote(value)
        for name, value in _HIVE_PARTITION.findall(content.file.name)
        if value != "__HIVE_DEFAULT_PARTITION__"
    }
    with content.open_seekable_stream() as stream:
        size_bytes = stream.seek(0, 2)
        file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        row_groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_compression_ratio(size_bytes, sum(group.total_byte_size for group in row_groups))
        names = dict.fromkeys([*file.schema_arrow.names, *(column.path for column in file.schema)])
        map_columns(tuple(names), content.options)
        batches = file.iter_batches(_BATCH_ROWS, use_threads=False)
        rows = (row for batch in batches for row in batch.to_pylist())
        for row_number, values in enumerate(rows, 1):
            yield RawRow(row_number, partition_values | values)
