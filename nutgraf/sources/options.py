"""User options that control input parsing: `--column`, `--day-order` and `--encoding`."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from nutgraf.errors import InputError

FIELDS = ("text", "article_id", "topic_id", "title", "published", "updated", "url", "source")
DAY_ORDERS = ("dmy", "mdy")


@dataclass(frozen=True)
class InputOptions:
    columns: tuple[tuple[str, str], ...] = ()  # (field, column) pairs; "" disables the field
    day_order: str | None = None
    encoding: str | None = None

    @classmethod
    def from_arguments(
        cls,
        columns: Mapping[str, str] | None = None,
        day_order: str | None = None,
        encoding: str | None = None,
    ) -> Self:
        for field in columns or {}:
            if field not in FIELDS:
                raise InputError(f"Invalid --column: {field!r} is not one of {', '.join(FIELDS)}.")
        if day_order not in (None, *DAY_ORDERS):
            raise InputError(f"Invalid --day-order {day_order!r}: expected dmy or mdy.")
        try:
            io.TextIOWrapper(io.BytesIO(), "utf-8" if encoding is None else encoding)
        except (LookupError, ValueError):
            raise InputError(
                f"Invalid --encoding {encoding!r}: expected a text encoding such as cp1252."
            ) from None
        return cls(tuple(sorted((columns or {}).items())), day_order, encoding)

    def merge(self, overrides: Self) -> Self:
        """Return a copy in which the options and columns set in `overrides` take precedence."""
        return self.from_arguments(
            dict(self.columns + overrides.columns),
            overrides.day_order or self.day_order,
            overrides.encoding or self.encoding,
        )


DEFAULT_INPUT_OPTIONS = InputOptions()
