from datetime import date
from zoneinfo import ZoneInfo

import pytest

from nutgraf.sources.timestamps import find_date_in_path, parse_timestamp

PARIS = ZoneInfo("Europe/Paris")


def parse_publication_time(value):
    return parse_timestamp("published", value, PARIS, lambda: None)


@pytest.mark.parametrize(
    "value",
    [
        "2020-01-15",
        "2020/1/15",
        "20200115",
        "15/01/2020",
        "1/15/20",
        "15.01.2020",
        "15-Jan-20",
        "43845",
        "15 January 2020",
        "Wednesday, Jan. 15th, 2020",
    ],
)
def test_parse_timestamp_returns_date_for_value_without_time(value):
    assert parse_publication_time(value).isoformat() == "2020-01-15"


@pytest.mark.parametrize(
    "value",
    [
        "2020-01-15 18:00",
        "2020-01-15T17:00:00Z",
        "2020-01-15 17:00:00 UTC",
        "Wed, 15 Jan 2020 12:00:00 EST",
        "Jan 15, 2020 12:00 PM ET",
        "Wed Jan 15 2020 19:00:00 GMT+0200 (Eastern European Time)",
        "2020-01-15T19:00:00+02:00[Europe/Athens]",
        "Wed, 15 Jan 2020 18:00:00 Central European Time",
        "15/01/2020 6:00 pm",
        "20200115180000",
        43845.75,
        1579107600,
        "1579107600000",
    ],
)
def test_parse_timestamp_converts_time_to_store_timezone(value):
    assert parse_publication_time(value).isoformat() == "2020-01-15T18:00:00+01:00"


@pytest.mark.parametrize(
    "value",
    ["2020", "March 2020", "15 Jan", "10:30", "today", "2020-02-30", "2020-13-01", "0001-01-01", 7],
)
def test_parse_timestamp_rejects_incomplete_or_invalid_date(value):
    with pytest.raises(ValueError, match="is not a date"):
        parse_publication_time(value)


@pytest.mark.parametrize("zone", ["IST", "AST", "XYZ"])
def test_parse_timestamp_reads_ambiguous_timezone_as_store_timezone(zone):
    assert (
        parse_publication_time(f"15 Jan 2020 00:10 {zone}").isoformat()
        == "2020-01-15T00:10:00+01:00"
    )


@pytest.mark.parametrize(
    "value",
    [
        "Ter, 10 Mar 2026 14:00:00 -0300",
        "mar, 10 mar 2026 17:00:00 GMT",
        "mar. 10 mars 2026 18:00:00 +0100",
        "Di, 10 Mär 2026 18:00:00 MEZ",
        "10. März 2026 um 18:00 Uhr",
        "Вт, 10 марта 2026 20:00:00 +03:00",
        "martes, 10 de marzo de 2026 17:00 UTC",
        "2026年3月11日 02:00 JST",
        "Tues, 10 Mar 2026 17:00:00 gmt",
        "Tue, 10 Mar 2026 19:00:00 SAST",
        "Tue, 10 Mar 2026 22:45:00 NPT",
        "Tue, 10 Mar 2026 13:00:00 -0400 EDT",
        "Tue, 10 Mar 2026 05:00 PM +0000",
        "Wed, 11 Mar 2026 01:00:00 GMT+8",
        "10 Mar 2026 13:00 America/New_York",
        "Tue, 03/10/2026 - 18:00",
        "Tue, 10/03/2026 - 18:00",
    ],
)
def test_parse_timestamp_reads_other_languages_and_zones(value):
    assert parse_publication_time(value).isoformat() == "2026-03-10T18:00:00+01:00"


def test_parse_timestamp_does_not_read_day_name_as_month():
    assert parse_publication_time("mar, 10 feb 2026") == date(2026, 2, 10)
    assert parse_publication_time("mar 10 févr. 2026") == date(2026, 2, 10)


@pytest.mark.parametrize(
    "value", ["março de 2026", "hace 2 días", "30 février 2026", "10 Mar 2026 13:00 No/Zone"]
)
def test_parse_timestamp_rejects_incomplete_or_invalid_date_in_other_language(value):
    with pytest.raises(ValueError, match="is not a date"):
        parse_publication_time(value)


@pytest.mark.parametrize(
    ("other_dates", "options", "expected"),
    [
        (["25/04/2020"], {}, "2020-04-03"),
        (["04/25/2020"], {}, "2020-03-04"),
        ([], {"day_order": "mdy"}, "2020-03-04"),
        ([], {}, None),
        (["25/04/2020", "04/25/2020"], {}, None),
    ],
)
def test_read_file_uses_day_order_from_option_or_other_rows(
    read_content, other_dates, options, expected
):
    rows = "".join(f"{day},Snow fell.\n" for day in ["03/04/2020", *other_dates])
    result = read_content("a.csv", f"date,text\n{rows}", **options)
    assert {article.row: article.published for article in result.articles}.get(2) == expected
    assert ("--day-order" in result.reasons) == (expected is None)


@pytest.mark.parametrize(
    "path",
    [
        "2019-01-01/date=2020-01-15/a",
        "2020/01/15/a",
        "a_20200115.csv",
        "year=2020/month=1/day=15/2020-13-45",
    ],
)
def test_find_date_in_path_returns_last_valid_date(path):
    assert find_date_in_path(path) == date(2020, 1, 15)


@pytest.mark.parametrize("value", ["0000-00-00 00:00:00", "Mon, 30 Nov -0001 00:00:00 +0000"])
def test_parse_timestamp_returns_none_for_zero_date(value):
    assert parse_publication_time(value) is None
