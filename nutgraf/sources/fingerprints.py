"""Fingerprints that determine whether a source file must be read again."""

from dataclasses import astuple

from nutgraf.config import compute_digest
from nutgraf.sources.files import SourceFile
from nutgraf.sources.options import InputOptions

_READERS_VERSION = 2  # Increment this to invalidate the checkpoint of every source file.


def compute_fingerprint(file: SourceFile, options: InputOptions) -> str:
    """Return "FILE_DIGEST:OPTIONS_DIGEST", the cache key of the parsed articles."""
    return f"{compute_digest(_READERS_VERSION, file.revision)}:{compute_digest(astuple(options))}"


def has_same_revision(fingerprint: str, file: SourceFile) -> bool:
    """Return whether `fingerprint` matches `file.revision` for any `_READERS_VERSION`."""
    file_digest = fingerprint.partition(":")[0]
    versions = range(1, _READERS_VERSION + 1)
    return any(file_digest == compute_digest(version, file.revision) for version in versions)


def has_same_options(fingerprint: str, options: InputOptions) -> bool:
    return fingerprint.partition(":")[2] == compute_digest(astuple(options))
