"""Parse dates and timestamps from record values and file paths."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from datetime import timezone as fixed_timezone
from functools import lru_cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from dateutil import parser

DayOrderGetter = Callable[[], str | None]
"""Returns "dmy", "mdy", or None if unknown. Called only for a date with an ambiguous day order."""

_NULL_VALUES = frozenset(("-", "n/a", "na", "nan", "nat", "none", "null", "unknown"))
# MySQL's zero date, in MySQL and PHP formats.
_ZERO_DATE = re.compile(r"^0000-00-00|^-0001-11-30|\b30 Nov -0001\b")
_NUMERIC_DATE = re.compile(
    r"(?<![\d:./-])(\d\d?)([./ -]) ?(\d\d?)\2 ?(?:\d{4}|\d\d)(?![\d:])", re.ASCII
)
_NUMBER = re.compile(r"(\d+)(?:[.,]\d+)?", re.ASCII)
_PATH_DATE = re.compile(
    r"(?:date=|dt=|year=)?(?<![0-9])((?:19|20)\d\d)"
    r"(?:[-/_.](?:month=)?(\d\d?)[-/_.](?:day=)?(\d\d?)|(\d\d)(\d\d))(?![0-9a-f])"
)
# A zone name next to an offset is redundant, and dateutil would read "GMT+2" as UTC-2.
_REDUNDANT_ZONE_NAME = re.compile(
    r"\b(?:GMT|UTC) ?(?=[+-]\d)| \([^()\d]+\)$|(?:(?<= [+-]\d{4})|(?<=[+-]\d\d:\d\d)) [A-Z]{2,5}$"
    r"|(?<=[\dZ])\[[\w/+-]+\]$"
)
_LONG_ZONE_NAME = re.compile(r" (?:[A-Z][a-z]+ ){1,3}Time$")
_TRAILING_ZONE = re.compile(
    r"(?P<local>.{0,99}\d[:h]\d\d.{0,30}?) ?(?P<zone>(?<=[ \d])[+-]\d\d?:?(?:\d\d)?"
    r"|(?<= )(?![AP]M$)(?:[A-Z]{1,5}|gmt|utc|[A-Z][a-z]+/[\w/]+))"
)
# A day name is redundant and may be another language's month: "mar" is Tuesday in Italian.
_LEADING_DAY_NAME = re.compile(r"^[^\d\s,]+,? ?(?=\d\d?(?:\.?[ -][^\W\d]|[./-]\d\d?[./-]\d))")
_YEAR = re.compile(r"(?<!\d)(?:1[7-9]|2[01])\d\d(?!\d)")
_ZONE_NAMES_BY_OFFSET_HOURS: dict[float, str] = {
    **{-10: "HST", -9: "AKST", -8: "PST AKDT", -7: "MST PDT", -6: "CST MDT", -5: "EST CDT COT PET"},
    **{-4: "EDT CLT VET BOT", -3.5: "NST", -3: "BRT ART UYT CLST", -2.5: "NDT", -2: "BRST"},
    **{0: "UT UTC GMT Z WET", 1: "BST CET MET MEZ WEST WAT", 2: "CEST MEST MESZ EET SAST CAT"},
    **{3: "EEST MSK EAT IDT TRT", 3.5: "IRST", 4.5: "AFT", 5: "PKT UZT", 5.75: "NPT", 6.5: "MMT"},
    **{7: "ICT WIB", 8: "HKT SGT MYT PHT AWST WITA", 9: "JST KST WIT", 9.5: "ACST", 10: "AEST"},
    **{10.5: "ACDT", 11: "AEDT", 12: "NZST FJT", 13: "NZDT"},
}
_UTC_OFFSET_HOURS = {
    name: hours for hours, names in _ZONE_NAMES_BY_OFFSET_HOURS.items() for name in names.split()
}
_US_ZONES = {"ET": "New_York", "CT": "Chicago", "MT": "Denver", "PT": "Los_Angeles"}
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_VALID_YEARS = range(1700, 2200)


class _AmbiguousTimestampError(ValueError):
    """The day order of a timestamp is ambiguous."""


def parse_timestamp(
    field_name: str, value: object, timezone: ZoneInfo, get_day_order: DayOrderGetter
) -> date | None:
    """Parse `value` as a date, or as a datetime converted to `timezone`."""
    text = " ".join(str(value)[:100].split())
    if value is None or text.lower() in _NULL_VALUES or _ZERO_DATE.search(text):
        return None
    try:
        timestamp = value if isinstance(value, date) else _parse_text(text, get_day_order)
        if timestamp.year not in _VALID_YEARS:
            raise ValueError
    except _AmbiguousTimestampError as error:
        raise ValueError(f"{field_name} {text!r} {error}") from None
    except (ValueError, ArithmeticError, ZoneInfoNotFoundError, OSError):
        raise ValueError(f"{field_name} {text!r} is not a date such as 2020-01-15") from None
    if not isinstance(timestamp, datetime):
        return timestamp
    if timestamp.tzinfo:
        return timestamp.astimezone(timezone)
    return timestamp.replace(tzinfo=timezone)


def infer_day_order(values: Iterable[object]) -> str | None:
    """Return the day order shared by all unambiguous dates in `values`, or None."""
    matches = (_NUMERIC_DATE.search(value[:100]) for value in values if isinstance(value, str))
    orders = {_detect_day_order(match) for match in matches if match} - {None}
    return orders.pop() if len(orders) == 1 else None


def find_date_in_path(path: str) -> date | None:
    """Return the last valid year-month-day date in `path`."""
    for groups in reversed(_PATH_DATE.findall(path)):
        with suppress(ValueError):
            return date(*map(int, filter(None, groups)))
    return None


def remove_date_segments(path: str) -> str:
    """Return `path` without the segments that consist only of a date."""
    stripped_path = re.sub(rf"(?<![^/]){_PATH_DATE.pattern}(?![^/])", "", path)
    return "/".join(filter(None, stripped_path.split("/")))


def _parse_text(text: str, get_day_order: DayOrderGetter) -> date:
    if number_match := _NUMBER.fullmatch(text):
        return _parse_number(number_match[1], float(text.replace(",", ".")))
    with suppress(ValueError):
        return (date if len(text) <= 10 else datetime).fromisoformat(text)
    day_order = None
    if date_match := _NUMERIC_DATE.search(text):
        is_symmetric = int(date_match[1]) == int(date_match[3])
        day_order = _detect_day_order(date_match) or ("dmy" if is_symmetric else get_day_order())
        day_order = day_order or _match_weekday(text[: date_match.start()], date_match[0])
        if day_order is None:
            raise _AmbiguousTimestampError(
                "has an ambiguous day order that the file's other dates do not determine.\n"
                "Pass --day-order dmy or --day-order mdy"
            )
    # Long zone names are ignored, like ambiguous abbreviations, to preserve the calendar date.
    text = _LONG_ZONE_NAME.sub("", _REDUNDANT_ZONE_NAME.sub("", text))
    with suppress(ValueError):
        return _parse_english_date(text, day_order)
    match = _TRAILING_ZONE.fullmatch(text)
    local_text, zone = match.groups() if match else (text, "")
    timestamp = _parse_any_language(local_text, day_order)
    if not isinstance(timestamp, datetime) or not zone:
        return timestamp
    if "/" in zone:
        return timestamp.replace(tzinfo=ZoneInfo(zone))
    return _parse_english_date(f"{timestamp} {zone.upper()}", None)


def _parse_english_date(text: str, day_order: str | None) -> date:
    # dateutil fills missing components from `default`, so two defaults reveal which are missing.
    first_result, second_result = (
        parser.parse(
            text,
            default=default,
            dayfirst=day_order == "dmy",
            tzinfos=_resolve_timezone,
        )
        for default in (datetime(2000, 1, 1, 0), datetime(2004, 3, 2, 1))
    )
    if first_result.date() != second_result.date():
        raise ValueError
    return first_result if first_result.hour == second_result.hour else first_result.date()


@lru_cache(maxsize=1024)
def _parse_any_language(text: str, day_order: str | None) -> date:
    """Parse `text` as a date or a naive datetime in any language."""
    text_without_day_name = _LEADING_DAY_NAME.sub("", text)
    with suppress(ValueError):
        return _parse_english_date(text_without_day_name, day_order)
    # dateparser takes seconds to test all locales, so reject implausible `text` first.
    if not _YEAR.search(text) or len(_NUMBER.findall(text)) < 2 or not any(map(str.isalpha, text)):
        raise ValueError
    from dateparser.date import DateDataParser

    settings = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"], "RETURN_TIME_AS_PERIOD": True}
    date_parser = DateDataParser(
        # With `try_previous_locales`, the result would depend on the order of the records.
        try_previous_locales=False,
        settings=settings | ({"DATE_ORDER": day_order.upper()} if day_order else {}),
    )
    # The day name identifies the language: "listopad" is November in Polish, October in Croatian.
    for candidate in dict.fromkeys((text, text_without_day_name)):
        result = date_parser.get_date_data(candidate)
        if isinstance(timestamp := result.date_obj, datetime):
            return timestamp if result.period == "time" else timestamp.date()
    raise ValueError


def _match_weekday(day_name: str, numeric_date: str) -> str | None:
    """Return the only day order in which `numeric_date` falls on the English `day_name`."""
    weekday = parser.parserinfo().weekday(day_name.strip(" ,."))
    orders = [
        order
        for order in (("dmy", "mdy") if weekday is not None else ())
        if parser.parse(numeric_date, dayfirst=order == "dmy").weekday() == weekday
    ]
    return orders[0] if len(orders) == 1 else None


def _detect_day_order(date_match: re.Match[str]) -> str | None:
    first_number, second_number = int(date_match[1]), int(date_match[3])
    return (
        "dmy"
        if second_number <= 12 < first_number <= 31
        else "mdy"
        if first_number <= 12 < second_number <= 31
        else None
    )


def _parse_number(integer_digits: str, number: float) -> date:
    """Parse a spreadsheet serial date, a compact ISO timestamp or a Unix time, by digit count."""
    match len(integer_digits):
        case 5:
            timestamp = _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
            return timestamp.date() if number.is_integer() else timestamp
        case 8:
            return date.fromisoformat(integer_digits)
        case 12 | 14 if integer_digits[:2] in ("19", "20"):
            return datetime.fromisoformat(f"{integer_digits[:8]}T{integer_digits[8:]}")
        case 9 | 10 | 12 | 13 | 16 | 19:  # Unix time in seconds, milli-, micro- or nanoseconds
            return datetime.fromtimestamp(number / 1000 ** ((len(integer_digits) - 8) // 3), UTC)
    raise ValueError


def _resolve_timezone(name: str | None, offset_seconds: int | None) -> tzinfo | None:
    if offset_seconds is not None:
        return fixed_timezone(timedelta(seconds=offset_seconds))
    if name in _US_ZONES:
        return ZoneInfo(f"America/{_US_ZONES[name]}")
    if name in _UTC_OFFSET_HOURS:
        return fixed_timezone(timedelta(hours=_UTC_OFFSET_HOURS[name]))
    # An ambiguous `name` such as IST defaults to the store's zone, preserving the calendar date.
    return None
