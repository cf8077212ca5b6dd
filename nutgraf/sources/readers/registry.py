"""Select the reader for a file. Each reader module defines `read_rows` and is imported lazily."""

import re
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import cast

from nutgraf.sources.columns import find_candidate_columns
from nutgraf.sources.files import FileContent, split_suffixes
from nutgraf.sources.limits import UnreadableFileError
from nutgraf.sources.readers.rows import RawRow

Reader = Callable[[FileContent], Iterator[RawRow]]

_FORMAT_BY_SUFFIX = {
    **dict.fromkeys((".csv", ".tsv", ".tab"), "delimited"),
    ".xlsx": "sheets",
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json_records"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".txt", ".text", ".md"), "plain"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "pages"),
    ".warc": "warc",
}
SUPPORTED_SUFFIXES = (
    *_FORMAT_BY_SUFFIX,
    ".xml",
    ".rss",
    ".atom",
    ".rdf",
    ".sgml",
    ".sgm",
    ".zip",
    ".tar",
)
# Used when the suffix does not determine the format. The first match's group name is the format.
_FORMAT_SIGNATURE = re.compile(
    r"""(?P<json_records>\A\s*[\[{]) | (?P<warc>\AWARC/) | (?P<newswire><doc[\s>])
      | (?P<feeds><(?:rss|feed|rdf:rdf)[\s>]) | (?P<pages><(?:!doctype\ html|html[\s>]))
      | (?P<topics><topic[\s>])""",
    re.IGNORECASE | re.VERBOSE,
)
_SIGNATURE_SEARCH_CHARACTERS = 20_000
_IGNORED_FILE = re.compile(
    r"(?:^|/)(?:\.|~\$|__MACOSX/|_SUCCESS$|_temporary/|_delta_log/|_\w*metadata$"
    r"|(?i:readme|licen[cs]e|attribution|copying)(?:\.txt|\.md)?$)"
)


def has_supported_suffix(name: str) -> bool:
    """Accept known suffixes, and the numeric or absent ones of newswire (APW19981005.0467)."""
    suffix = split_suffixes(name)[0]
    return suffix in SUPPORTED_SUFFIXES or not suffix[1:2].isalpha()


def is_ignored_file(name: str) -> bool:
    """Return whether `name` is a hidden, temporary, metadata, README or licence file."""
    return _IGNORED_FILE.search(name) is not None


def get_reader(content: FileContent) -> Reader:
    module = import_module(f"{__package__}.{_detect_format(content)}")
    return cast(Reader, module.read_rows)


def _detect_format(content: FileContent) -> str:
    """Return the name of the reader module for `content`."""
    suffix_format = _FORMAT_BY_SUFFIX.get(content.suffix)
    if suffix_format in ("sheets", "parquet", "warc"):
        return suffix_format
    head = content.head_text[:_SIGNATURE_SEARCH_CHARACTERS].lstrip()
    if not head and len(content.head_text) < _SIGNATURE_SEARCH_CHARACTERS:
        raise UnreadableFileError("file is empty")
    content_format = match.lastgroup if (match := _FORMAT_SIGNATURE.search(head)) else None
    if suffix_format == "plain":
        header = tuple(head.partition("\n")[0].split("\t"))
        if len({name for _, name in find_candidate_columns(header, content.options)}) > 1:
            return "delimited"  # Excel's "Unicode Text" export is TSV with a .txt suffix.
        if head.startswith("<") and content_format:
            suffix_format = content_format
    if (format_name := suffix_format or content_format) == "topics":
        raise UnreadableFileError("file contains topics, not articles; pass it with --topics")
    if format_name is None:
        raise UnreadableFileError(
            f"file format is not recognized; supported suffixes are {' '.join(SUPPORTED_SUFFIXES)}"
        )
    return format_name
