"""Resolve a source (file, directory or glob, on disk or S3, or an HTTP URL) to its files."""

import glob
import logging
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import cache, partial
from pathlib import Path
from typing import IO

from nutgraf.config import compute_digest
from nutgraf.errors import InputError
from nutgraf.sources.files import SourceFile
from nutgraf.sources.readers.registry import (
    SUPPORTED_SUFFIXES,
    has_supported_suffix,
    is_ignored_file,
)
from nutgraf.storage.layout import MARKER_KEY

_FileLister = Callable[[str], Iterator[SourceFile]]
"""Yields the files that match a glob pattern or are below a matching directory."""

_DATE_PLACEHOLDER = re.compile(r"\{date(?::([^{}]+))?\}")
log = logging.getLogger(__name__)


def find_files(
    sources: Sequence[str | os.PathLike[str]], days: Sequence[date] | None = None
) -> list[SourceFile]:
    """Return the files of `sources`. `{date}` expands to each of `days`, or to any date if None."""
    files: dict[str, SourceFile] = {}
    get_s3_lister = cache(_create_s3_lister)
    for source_index, source in enumerate(os.fspath(source) for source in sources):
        source_digest = _compute_source_digest(source)
        if is_http_url(source):
            from nutgraf.sources.remote.http import create_http_file

            for url, day in _expand_date_placeholders(source, days or [date.today()]).items():
                file = replace(create_http_file(url, day), source_digest=source_digest)
                files[f"{source_index} {url}"] = file
        else:
            source_files = _list_source_files(source, days, get_s3_lister)
            files = {
                file.location: replace(file, source_digest=source_digest) for file in source_files
            } | files
    # A text file's name is its article id, so duplicate names are replaced by full locations.
    name_counts = Counter(file.name for file in files.values() if file.revision)
    return [
        replace(file, name=file.location) if file.revision and name_counts[file.name] > 1 else file
        for file in sorted(files.values(), key=lambda file: file.location)
    ]


def is_http_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def _compute_source_digest(source: str) -> str:
    """Identify `source` by its absolute path, or by its URL without credentials and query."""
    if is_http_url(source):
        return compute_digest(re.sub(r"//[^/]*@", "//", source.partition("?")[0], count=1))
    path = source if "://" in source else os.path.abspath(os.path.expanduser(source))  # noqa: PTH100, PTH111
    return compute_digest(path.rstrip("/"))


def _list_source_files(
    source: str, days: Sequence[date] | None, get_s3_lister: Callable[[str], _FileLister]
) -> list[SourceFile]:
    if source.startswith("s3://"):
        bucket_name, _, path = source.removeprefix("s3://").partition("/")
        list_files, is_literal = get_s3_lister(bucket_name), False
    elif "://" in source or not source:
        # The value is omitted from the message because a URL may contain credentials.
        raise InputError("Invalid source. A source is a path, an s3:// URL or an http(s):// URL.")
    else:
        path = Path(os.path.expanduser(source)).absolute().as_posix()  # noqa: PTH111
        list_files, is_literal = _list_disk_files, os.path.lexists(path)
    path = path.rstrip("/")
    # File names are relative to the longest directory prefix without a wildcard or placeholder.
    wildcard = None if is_literal else re.search(rf"{_DATE_PLACEHOLDER.pattern}|[*?\[]", path)
    root = path[: path.rfind("/", 0, wildcard.start()) + 1] if wildcard else f"{path}/"
    patterns = {path: None} if is_literal else _expand_date_placeholders(path, days)
    matches = [
        replace(file, day=day) for pattern, day in patterns.items() for file in list_files(pattern)
    ]
    if not matches:
        if is_literal:
            raise InputError(f"Source {source} contains no files.")
        period = f" for any day from {min(days)} to {max(days)}" if days and "{date" in path else ""
        raise InputError(f"Source {source} does not exist{period}.")
    if exact_matches := [file for file in matches if file.name == path]:
        return [replace(exact_matches[0], name=path.rpartition("/")[2])]
    files = _filter_input_files(
        [replace(file, name=file.name.removeprefix(root)) for file in matches]
    )
    if not files:
        raise InputError(
            f"Source {source} contains no file with a supported suffix: "
            f"{' '.join(SUPPORTED_SUFFIXES)}."
        )
    return [replace(file, subdirectory=file.name.rpartition("/")[0]) for file in files]


def _filter_input_files(files: list[SourceFile]) -> list[SourceFile]:
    """Exclude stores, ignored files, the assets of saved web pages and unsupported formats."""
    names = [file.name for file in files]
    store_prefixes = tuple(
        name.removesuffix(MARKER_KEY) for name in names if name.endswith(MARKER_KEY)
    )
    page_stems = {name.rpartition(".")[0] for name in names if name.endswith(("htm", "html"))}
    candidates = [
        file
        for file in files
        if not file.name.startswith(store_prefixes)
        and not is_ignored_file(file.name)
        and file.name.partition("_files/")[0] not in page_stems
    ]
    if unsupported_names := [
        file.name for file in candidates if not has_supported_suffix(file.name)
    ]:
        log.warning(
            "Skipped files with an unsupported suffix: %d, such as %s.",
            len(unsupported_names),
            unsupported_names[0],
        )
    return [file for file in candidates if has_supported_suffix(file.name)]


def _expand_date_placeholders(pattern: str, days: Sequence[date] | None) -> dict[str, date | None]:
    """Map each expansion of `pattern` to its date, or to None if it identifies no single date."""

    def format_placeholder(day: date | None, match: re.Match[str]) -> str:
        date_format = match[1] or "%Y-%m-%d"
        return day.strftime(date_format) if day else re.sub("(?:%.)+", "*", date_format)

    if not days or not _DATE_PLACEHOLDER.search(pattern):
        return {_DATE_PLACEHOLDER.sub(partial(format_placeholder, None), pattern): None}
    paths = {day: _DATE_PLACEHOLDER.sub(partial(format_placeholder, day), pattern) for day in days}
    # A monthly or yearly directory does not determine an article's date.
    has_day_directive = any(
        re.search("%[-0]?[dejF]", date_format or "%d")
        for date_format in _DATE_PLACEHOLDER.findall(pattern)
    )
    return {path: day if has_day_directive else None for day, path in paths.items()}


def _list_disk_files(pattern: str) -> Iterator[SourceFile]:
    matches = [pattern] if os.path.lexists(pattern) else glob.glob(pattern, recursive=True)  # noqa: PTH207
    visited_directories: set[Path] = set()
    for match in sorted(matches):
        for path in _walk_path(Path(match), visited_directories):
            try:
                stat = path.stat()
            except FileNotFoundError:  # The file was renamed or deleted after it was listed.
                continue
            name, revision = path.as_posix(), f"{stat.st_size}:{stat.st_mtime_ns}"
            yield SourceFile(name, name, revision, partial(_open_binary_file, path))


def _open_binary_file(path: Path) -> IO[bytes]:
    return path.open("rb")


def _walk_path(path: Path, visited_directories: set[Path]) -> Iterator[Path]:
    """Yield the non-hidden files below `path`. For a store, yield only its marker file."""
    try:
        if path.is_file():
            yield path
        elif (path / MARKER_KEY).is_file():
            yield path / MARKER_KEY
        elif path.is_dir() and path.resolve() not in visited_directories:  # Symlinks may cycle.
            visited_directories.add(path.resolve())
            for child in sorted(path.iterdir()):
                if not child.name.startswith("."):
                    yield from _walk_path(child, visited_directories)
    except OSError as error:
        raise InputError(f"Cannot list {path}: {error.strerror}.") from None


def _create_s3_lister(bucket_name: str) -> _FileLister:
    from nutgraf.sources.remote.s3 import Bucket

    return Bucket(bucket_name).list_files
