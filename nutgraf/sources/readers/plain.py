"""Read a text file as one article, with its subdirectory as the topic id."""

from collections.abc import Iterator

from nutgraf.sources.files import FileContent, SourceFile
from nutgraf.sources.limits import UnreadableFileError
from nutgraf.sources.readers.rows import RawRow
from nutgraf.sources.text.markup import PlainText
from nutgraf.sources.timestamps import find_date_in_path, remove_date_segments
from nutgraf.storage.records import replace_surrogates


def read_rows(content: FileContent) -> Iterator[RawRow]:
    text = content.read_text().lstrip("\ufeff")
    if "\0" in text.rstrip("\0\n") and text.count("\0") * 500 > len(text):
        raise UnreadableFileError("file contains binary data, not text")
    file = content.file
    yield RawRow(
        1,
        {
            "text": PlainText(text),
            "article_id": derive_article_id(file),
            "topic_id": derive_topic_id(file),
        },
    )


def derive_article_id(file: SourceFile) -> str:
    """Return the file name, prefixed with its date so that daily directories may reuse names."""
    day = file.day or find_date_in_path(file.location)
    needs_date_prefix = day and not find_date_in_path(file.name)
    return replace_surrogates(f"{day}/{file.name}" if needs_date_prefix else file.name)


def derive_topic_id(file: SourceFile) -> str:
    return replace_surrogates(remove_date_segments(file.subdirectory))
