"""Parse the arguments that the API's functions share."""

import os
from datetime import date
from pathlib import Path

from nutgraf.config import Overrides, merge_overrides, read_overrides
from nutgraf.errors import InputError

AnyPath = str | os.PathLike[str]


def build_overrides(config: AnyPath | Overrides | None, **options: object) -> dict[str, object]:
    """Merge `config`, a TOML file or a dict, with `options`, which take precedence unless None."""
    if isinstance(config, str | os.PathLike):
        return read_overrides(Path(config), **options)
    return merge_overrides(config or {}, read_overrides(None, **options))


def parse_date(value: date | str | None) -> date | None:
    try:
        return date.fromisoformat(str(value)[:10]) if value else None
    except ValueError:
        raise InputError(f"{value!r} is not a date such as 2020-01-15.") from None
