"""Open or create a store, and manage its format version, time zone and recorded settings."""

import os
import re
import uuid
from datetime import UTC, datetime
from typing import NotRequired, Self, TypedDict

from nutgraf.config import Overrides, Settings, merge_overrides
from nutgraf.errors import SettingsError, StoreError
from nutgraf.storage.backends.base import BlobBackend
from nutgraf.storage.backends.factory import open_backend
from nutgraf.storage.json_files import deserialize_json, serialize_json
from nutgraf.storage.layout import ENTRIES, MARKER_KEY, SETTINGS_KEY, TAKEDOWNS_KEY, build_run_key
from nutgraf.storage.publications import sync_publications
from nutgraf.storage.recorded_settings import RecordedSettings
from nutgraf.storage.schemas import FORMAT_VERSION
from nutgraf.storage.takedown.erasure import complete_takedowns
from nutgraf.storage.takedown.fence import FencedBackend
from nutgraf.storage.takedown.registry import TakedownRegistry


class StoreMarker(TypedDict):
    format_version: int
    timezone: str
    is_migrating: NotRequired[bool]  # absent in format 1


class Store:
    """A handle to a store, which need not exist. Nothing is written before `create`."""

    def __init__(
        self, url: str | os.PathLike[str], *, retry_initial_connection: bool = False
    ) -> None:
        backend = open_backend(url, retry_initial_connection=retry_initial_connection)
        self.url = backend.url
        self._marker = read_marker(backend)
        self.takedowns = TakedownRegistry.read(backend)
        self.blobs = FencedBackend(backend, self.takedowns.completed_count)

    @classmethod
    def open_existing(cls, url: str | os.PathLike[str]) -> Self:
        store = cls(url)
        if store._marker is None:
            raise StoreError(f"There is no store at {store.url}. `nutgraf run` creates one.")
        return store

    def validate_location(self) -> None:
        """Raise StoreError if a new store here would overwrite or delete unrelated files."""
        if self._marker is not None:
            return
        conflicts = [
            f"{entry.name}/"
            for entry in ENTRIES
            if entry.is_directory and self.blobs.list_keys(entry.name)
        ]
        conflicts += [
            entry.name
            for entry in ENTRIES
            if not entry.is_directory and self.blobs.read(entry.name, last_bytes=1)
        ]
        # Check the registry last, because a concurrent `create` writes it before any other file.
        if conflicts and self.blobs.read(TAKEDOWNS_KEY) is None:
            raise StoreError(
                f"{self.url} is not a store, and a store would overwrite or delete files in its "
                f"{', '.join(conflicts)}. Set --store to a new directory, such as {self.url}/store."
            )

    def create(self, timezone: str) -> None:
        self.validate_location()
        if self._marker is None:
            # Write an empty registry, so that `verify` can report a missing one.
            self.blobs.write_if_absent(TAKEDOWNS_KEY, TakedownRegistry().to_bytes())
            self.blobs.unfenced.validate_conditional_writes()
            marker = StoreMarker(format_version=FORMAT_VERSION, timezone=timezone)
            self.blobs.write_if_absent(MARKER_KEY, serialize_json(marker))
            self._marker = read_marker(self.blobs)
        self._validate_timezone(timezone)

    def finish_takedowns(self) -> None:
        """Complete the takedowns that were pending on opening. Call this before reading data."""
        if self.takedowns.is_pending:
            self.takedowns = complete_takedowns(self.blobs.unfenced)
            self.blobs.completed_takedown_count = self.takedowns.completed_count

    @property
    def needs_migration(self) -> bool:
        return self._marker is not None and not has_current_format(self._marker)

    def write_migration_state(self, *, is_migrating: bool) -> None:
        """Set the marker's format version, and its flag for an incomplete migration."""
        assert self._marker is not None
        self._marker.update({"format_version": FORMAT_VERSION, "is_migrating": is_migrating})
        self.blobs.unfenced.write(MARKER_KEY, serialize_json(self._marker))

    def resolve_settings(self, overrides: Overrides, *, allow_changes: bool) -> Settings:
        """Apply `overrides` to the recorded settings.

        Raise SettingsError if `overrides` changes a setting and `allow_changes` is false.
        """
        recorded_settings = self._read_recorded_settings()
        if self._marker and self._marker["timezone"] != Settings().timezone:
            overrides = {"timezone": self._marker["timezone"], **overrides}
        settings = Settings.from_overrides(
            merge_overrides(recorded_settings.overrides if recorded_settings else {}, overrides)
        )
        self._validate_timezone(settings.timezone)
        if recorded_settings and not allow_changes:
            recorded_settings.validate_settings_unchanged(settings)
        return settings

    def record_settings(self, settings: Settings, *, adopt: bool) -> None:
        """Record `settings` for future editions. Changing recorded values requires `adopt`."""
        data = RecordedSettings(settings.to_overrides(), settings.compute_file_digests()).to_bytes()
        if adopt:
            self.blobs.write(SETTINGS_KEY, data)
        elif not self.blobs.write_if_absent(SETTINGS_KEY, data):
            recorded_settings = self._read_recorded_settings()
            assert recorded_settings is not None
            recorded_settings.validate_settings_unchanged(settings)

    def record_run(self, **run_record: object) -> None:
        """Write a run record, and sync the publications table, which a crash can leave stale."""
        sync_publications(self.blobs)
        run_name = f"{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}-{uuid.uuid4().hex[:8]}"
        self.blobs.write(build_run_key(run_name), serialize_json(run_record))

    def _validate_timezone(self, timezone: str) -> None:
        if self._marker and timezone != self._marker["timezone"]:
            raise SettingsError(
                f"The articles in {self.url} are partitioned by date in time zone "
                f"{self._marker['timezone']}. Use a new store for timezone={timezone}."
            )

    def _read_recorded_settings(self) -> RecordedSettings | None:
        data, url = self.blobs.read(SETTINGS_KEY), f"{self.url}/{SETTINGS_KEY}"
        return None if data is None else RecordedSettings.from_bytes(data, url)


def has_current_format(marker: StoreMarker) -> bool:
    return marker["format_version"] == FORMAT_VERSION and not marker.get("is_migrating")


def read_marker(blobs: BlobBackend) -> StoreMarker | None:
    """Return the store's marker, or None if it has none. Raise StoreError for a newer format."""
    if (data := blobs.read(MARKER_KEY)) is None:
        return None
    # Check the version before the checksum, which a newer format may encode differently.
    version_match = re.search(rb'"format_version":\s*(\d+)', data)
    if version_match and (format_version := int(version_match[1])) > FORMAT_VERSION:
        raise StoreError(
            f"{blobs.url} has format version {format_version} in its {MARKER_KEY}, but this "
            f"Nutgraf release reads version {FORMAT_VERSION}. Upgrade Nutgraf to open it."
        )
    marker: StoreMarker = deserialize_json(data, f"{blobs.url}/{MARKER_KEY}")
    return marker
