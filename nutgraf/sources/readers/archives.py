"""Read zip and tar archives as directories of source files."""

import tarfile
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from posixpath import commonpath, dirname
from typing import IO, Any, NamedTuple, NoReturn

from nutgraf.sources.files import FileContent, SourceFile, split_suffixes
from nutgraf.sources.limits import UnreadableFileError, check_compression_ratio
from nutgraf.sources.readers.registry import has_supported_suffix, is_ignored_file

ARCHIVE_SUFFIXES = (".zip", ".tar")


class _ArchiveMember(NamedTuple):
    name: str
    size_bytes: int
    open: Callable[[], Any]


def iter_archive_files(content: FileContent) -> Iterator[SourceFile]:
    """Yield the supported members of an archive. Read each before advancing the iterator."""
    file, is_truncated = content.file, False
    list_members = _list_zip_members if content.suffix == ".zip" else _list_tar_members
    with content.open_seekable_stream() as stream:
        members: list[_ArchiveMember] = []
        try:
            for member in list_members(stream):
                name = member.name.removeprefix("./").lstrip("/")
                if has_supported_suffix(name) and not is_ignored_file(name):
                    members.append(member._replace(name=name))
        except tarfile.ReadError:
            is_truncated = True
        check_compression_ratio(stream.seek(0, 2), sum(member.size_bytes for member in members))
        # The directory prefix common to all members is not part of the topic id.
        root = commonpath([dirname(member.name) for member in members] or [""])
        for member in members:
            # Each nested layer would multiply the effective compression ratio limit.
            suffix, compression_suffix = split_suffixes(member.name)
            is_nested = suffix in ARCHIVE_SUFFIXES or bool(compression_suffix)
            subdirectory = member.name.removeprefix(root).rpartition("/")[0]
            yield replace(
                file,
                location=f"{file.location}/{member.name}",
                name=f"{file.name}/{member.name}",
                open=_reject_nested_archive if is_nested else member.open,
                subdirectory=f"{file.subdirectory}/{subdirectory}".strip("/"),
            )
    if is_truncated:
        raise UnreadableFileError("archive is corrupt or truncated")
    if not members:
        raise UnreadableFileError("archive contains no file with a supported suffix")


def _list_zip_members(stream: IO[bytes]) -> Iterator[_ArchiveMember]:
    archive = zipfile.ZipFile(stream)
    for entry in archive.infolist():
        if not entry.is_dir():
            open_entry = partial(archive.open, entry)
            yield _ArchiveMember(entry.filename, entry.file_size, open_entry)


def _list_tar_members(stream: IO[bytes]) -> Iterator[_ArchiveMember]:
    archive = tarfile.TarFile(fileobj=stream)
    for entry in archive:
        if entry.isfile():
            open_entry = partial(archive.extractfile, entry)
            yield _ArchiveMember(entry.name, entry.size, open_entry)


def _reject_nested_archive() -> NoReturn:
    raise UnreadableFileError(
        "nested archives and compressed members are not supported; extract the outer archive first"
    )
