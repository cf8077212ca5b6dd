from typing import NamedTuple

import pytest

from nutgraf.sources.discovery import find_files
from nutgraf.sources.options import InputOptions
from nutgraf.storage.records import Article, Reject
from nutgraf.tasks.ingestion.validation import read_files


class ReadResult(NamedTuple):
    articles: list[Article]
    rejects: list[Reject]

    @property
    def texts(self):
        return [article.text for article in self.articles]

    @property
    def reasons(self):
        return " | ".join(reject.reason for reject in self.rejects)


@pytest.fixture
def read_source():
    def read_sources(*sources, days=None, timezone="UTC", **options):
        input_options = InputOptions.from_arguments(**options)
        records = list(read_files(find_files(sources, days), timezone, input_options))
        return ReadResult(
            articles=[record for record in records if isinstance(record, Article)],
            rejects=[record for record in records if isinstance(record, Reject)],
        )

    return read_sources


@pytest.fixture
def read_content(tmp_path, read_source):
    """Return a function that writes `content` to the file `name` and reads it as a source."""

    def write_and_read_file(name, content, **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_source(path, **options)

    return write_and_read_file
