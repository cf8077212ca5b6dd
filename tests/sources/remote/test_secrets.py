import html
import json
from urllib.parse import quote, quote_plus

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nutgraf.sources.remote.secrets import create_redactor


def redact_text(url, text):
    return create_redactor(httpx.URL(url))(text)


@pytest.mark.parametrize(
    "name",
    [
        "key",
        "api-key",
        "apikey",
        "apiKey",
        "access_token",
        "X-Amz-Signature",
        "sig",
        "auth",
        "pass",
        "passkey",
    ],
)
def test_redactor_replaces_value_of_secret_parameter(name):
    assert redact_text(f"https://a.test/?{name}=swordfish", "a swordfish") == "a REDACTED"


@pytest.mark.parametrize(
    "token",
    [
        "9f8e7d6c5b4a3f2e",
        "123e4567-e89b-12d3-a456-426614174000",
        "tok_1234567890abcdef",
        "secret-token-83519",
        "kQzRtWvXbNmLpYsHdG",
    ],
)
@pytest.mark.parametrize(
    "url", ["a.test/{}/rss", "a.test/f/{}.xml.gz", "a.test/?k={}", "{}@a.test"]
)
def test_redactor_replaces_unnamed_token(url, token):
    assert redact_text(f"https://{url.format(token)}", f"/{token}/1") == "/REDACTED/1"


@pytest.mark.parametrize(
    "slug",
    [
        "international",
        "election2024",
        "covid19-vaccines",
        "2024-03-11T00",
        "news20240311",
        "formula1racing",
        "airbus-a350-1000",
        "MiddleEastAndAfrica",
        "key-2024-races",
        "1234567890123456789",
    ],
)
def test_redactor_keeps_slug(slug):
    assert redact_text(f"https://a.test/{slug}/feed?section={slug}", slug) == slug


@pytest.mark.parametrize("url", ["a.test/?q={}", "a.test/?channel_id={}", "newsroom@a.test"])
def test_redactor_keeps_selector_and_account_name(url):
    text = "boeing737max8 newsroom"
    assert redact_text(f"https://{url.format('boeing737max8')}", text) == text


def test_redactor_replaces_short_secret_only_in_links():
    text = "A fox: https://me:fox@a.test/?key=fox"
    expected = "A fox: https://me:REDACTED@a.test/?key=REDACTED"
    assert redact_text("https://me:fox@a.test/?key=fox", text) == expected


@given(st.text('aZ09+/=&%é"-_~', min_size=8, max_size=30))
def test_redactor_replaces_any_escaping(suffix):
    token = f"Qx{suffix}Qx"
    redact = create_redactor(httpx.URL(f"https://a.test/?token={quote(token, safe='')}"))
    spellings = [token, quote(token), quote(quote_plus(token)), html.escape(token)]
    spellings += [token.replace("+", " "), json.dumps(token)[1:-1].replace("/", "\\/")]
    assert {redact(f"({spelling})") for spelling in spellings} == {"(REDACTED)"}
