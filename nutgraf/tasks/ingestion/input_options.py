"""The `--column`, `--day-order` and `--encoding` that a store records for each source and file."""

from collections.abc import Iterable
from dataclasses import astuple

from nutgraf.config import compute_digest
from nutgraf.sources.files import SourceFile
from nutgraf.sources.options import DEFAULT_INPUT_OPTIONS, InputOptions
from nutgraf.storage.batches import Batches


def resolve_input_options(
    batches: Batches, file: SourceFile, given_options: InputOptions
) -> InputOptions:
    """Merge the source's options, `file`'s options and `given_options`; later values override."""
    options = DEFAULT_INPUT_OPTIONS
    for key in _list_option_keys(file):
        options = options.merge(_get_recorded_options(batches, key))
    return options.merge(given_options)


def list_option_changes(
    batches: Batches, files: Iterable[SourceFile], given_options: InputOptions
) -> dict[str, object]:
    """Return the `batches.input_options` entries that `given_options` changes for `files`."""
    changes: dict[str, object] = {}
    for key in {key for file in files for key in _list_option_keys(file)}:
        recorded_options = _get_recorded_options(batches, key)
        if (merged_options := recorded_options.merge(given_options)) != recorded_options:
            changes[key] = astuple(merged_options)
    return changes


def _list_option_keys(file: SourceFile) -> list[str]:
    # A download's location is only its host, which other sources may share.
    return [file.source_digest, *([compute_digest(file.location)] if file.revision else [])]


def _get_recorded_options(batches: Batches, key: str) -> InputOptions:
    columns, day_order, encoding = batches.input_options.get(key, ((), None, None))
    return InputOptions(tuple(map(tuple, columns)), day_order, encoding)
