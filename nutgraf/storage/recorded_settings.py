"""`settings.json`: the user's overrides. Other settings use the release's defaults."""

import json
from typing import NamedTuple, Self

from nutgraf.config import (
    DATA_DIRECTORY,
    Overrides,
    Settings,
    compute_settings_difference,
    merge_overrides,
)
from nutgraf.errors import SettingsError
from nutgraf.storage.json_files import deserialize_json, serialize_json
from nutgraf.storage.schemas import FORMAT_VERSION

_FORMAT_1_SETTINGS_PATH = DATA_DIRECTORY / "format_1_settings.json"
"""The defaults and presets of release 0.1.0. Never update this file."""


class RecordedSettings(NamedTuple):
    overrides: Overrides
    file_digests: Overrides  # of the rule and weights files that `overrides` references

    @classmethod
    def from_bytes(cls, data: bytes, url: str) -> Self:
        document = deserialize_json(data, url)
        values = document["settings"]
        is_format_1 = "format_version" not in document
        return cls(_drop_format_1_defaults(values) if is_format_1 else values, document["files"])

    def to_bytes(self) -> bytes:
        return serialize_json(
            {
                "format_version": FORMAT_VERSION,
                "settings": self.overrides,
                "files": self.file_digests,
            }
        )

    def validate_settings_unchanged(self, settings: Settings) -> None:
        """Raise SettingsError if `settings` differ from the recorded settings."""
        previous_settings = Settings.from_overrides(self.overrides)
        previous_digest = previous_settings.compute_settings_digest(self.file_digests)
        if settings.compute_settings_digest() == previous_digest:
            return
        changes = compute_settings_difference(
            previous_settings.to_json_dict(), settings.to_json_dict()
        )
        if "method" in changes:
            changes = {"method": changes["method"]}
        details = json.dumps(changes) if changes else "another rule or weights file at that path"
        raise SettingsError(
            f"This store's editions use other settings: {details}.\n"
            "Add --name NAME to store this run's results separately, "
            "or --adopt-settings to replace the store's settings."
        )


def _drop_format_1_defaults(values: Overrides) -> Overrides:
    """Return the `values` that differ from their method's preset. Format 1 recorded them all."""
    release = json.loads(_FORMAT_1_SETTINGS_PATH.read_bytes())
    preset = merge_overrides(release["defaults"], release["presets"][values["method"]])
    return compute_settings_difference(values, preset)
