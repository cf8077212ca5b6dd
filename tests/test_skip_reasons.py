import pytest

from nutgraf.skip_reasons import SkipReason, parse_skip_reason


@pytest.mark.parametrize("reason", SkipReason)
def test_parse_skip_reason_inverts_format_message(reason):
    assert parse_skip_reason(reason.format_message(min_articles=12, max_words=100)) is reason


def test_parse_skip_reason_accepts_stored_message():
    assert parse_skip_reason("fewer than 2 articles") is SkipReason.TOO_FEW_ARTICLES


@pytest.mark.parametrize("message", [None, "", "select failed: fewer than 2 articles"])
def test_parse_skip_reason_returns_none_for_other_messages(message):
    assert parse_skip_reason(message) is None
