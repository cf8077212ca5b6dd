"""Cached access to the earlier editions that an edition's threads depend on."""

import logging
from collections.abc import Sequence
from datetime import date

from nutgraf.config import ThreadSettings, compute_digest
from nutgraf.storage.editions import Editions, Provenance
from nutgraf.storage.parquet import CorruptFileError
from nutgraf.storage.rows import SummaryRow

_LOOKBACK_WINDOW_COUNT = 4  # `whats_new` lookback period, in multiples of `threads.days`
log = logging.getLogger(__name__)


class History:
    """Reads each edition at most once, provided that days are processed in ascending order."""

    def __init__(self, editions: Editions, settings: ThreadSettings) -> None:
        self.editions = editions
        self._modified_times = editions.list_modified_times()
        self.dates = set(self._modified_times)
        self._lookback_days = settings.days * _LOOKBACK_WINDOW_COUNT
        self._provenance_by_day: dict[date, Provenance | None] = {}
        self._rows_by_day: dict[date, list[SummaryRow]] = {}

    def read_provenance(self, day: date) -> Provenance | None:
        if day not in self._provenance_by_day:
            provenance = self.editions.read_provenance(day) if day in self.dates else None
            self._provenance_by_day[day] = provenance
        return self._provenance_by_day[day]

    def read_provenances(self, days: Sequence[date]) -> list[Provenance | None]:
        """Return `read_provenance` of each of `days`, using the footer snapshot."""
        unread_days = set(days) - self._provenance_by_day.keys()
        self._provenance_by_day |= self.editions.read_provenances(
            {day: self._modified_times[day] for day in sorted(unread_days & self.dates)}
        )
        return list(map(self.read_provenance, days))

    def read_rows(self, day: date) -> list[SummaryRow]:
        """Return the rows of the edition of `day`, or an empty list if it is missing or corrupt."""
        if day not in self._rows_by_day:
            self._rows_by_day[day] = []
            if day in self.dates:
                try:
                    table = self.editions.read(day)
                    self._rows_by_day[day] = table.drop_columns("date").to_pylist()
                except CorruptFileError as error:
                    # Omit `day` from the history digest, so that a repair relinks later editions.
                    self._provenance_by_day[day] = None
                    log.warning("%s", error)
        return self._rows_by_day[day]

    def read_prior_editions(self, day: date) -> dict[date, list[SummaryRow]]:
        """Return the editions in the lookback period of `day`, and evict older editions."""
        self._rows_by_day = {
            cached_day: rows
            for cached_day, rows in self._rows_by_day.items()
            if (day - cached_day).days <= self._lookback_days
        }
        return {prior_day: self.read_rows(prior_day) for prior_day in self._list_prior_days(day)}

    def compute_history_digest(self, day: date) -> str:
        """Return a digest of the editions in the lookback period of `day`, from their footers."""
        return compute_digest(
            [
                (str(prior_day), provenance.outline_digest)
                for prior_day in self._list_prior_days(day)
                if (provenance := self.read_provenance(prior_day))
            ]
        )

    def needs_relinking(self, day: date) -> bool:
        provenance = self.read_provenance(day)
        return (
            provenance is not None
            and provenance.history_digest != self.compute_history_digest(day)
            and bool(self.read_rows(day))
        )

    def add_edition(self, day: date, rows: list[SummaryRow], provenance: Provenance) -> None:
        """Register an edition before it is published.

        If its publication fails, the next run relinks the editions after `day`.
        """
        self.dates.add(day)
        self._provenance_by_day[day], self._rows_by_day[day] = provenance, rows

    def _list_prior_days(self, day: date) -> list[date]:
        ordinals = range(max(day.toordinal() - self._lookback_days, 1), day.toordinal())
        return [
            prior_day for prior_day in map(date.fromordinal, ordinals) if prior_day in self.dates
        ]
