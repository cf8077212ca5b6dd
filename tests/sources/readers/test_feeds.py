from dataclasses import replace
from html import escape
from zoneinfo import ZoneInfo

import pytest

from nutgraf.sources.discovery import find_files
from nutgraf.sources.parsing import read_file


def build_feed(item, declaration=""):
    namespace = 'xmlns:m="http://search.yahoo.com/mrss/"'
    return f"{declaration}<rss {namespace}><channel><item>{item}</item></channel></rss>"


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("It shut. <a href='x'>Read more »</a>", "It shut."),
        ("The pier shut after <a href='x'>Read More</a>", "The pier shut after"),
        ("It shut […] continue reading →", "It shut […]"),
        ("It could spread more", "It could spread more"),
        ("Children should read more.", "Children should read more."),
        ("The campaign is called Read More.", "The campaign is called Read More."),
    ],
)
def test_read_feed_removes_only_read_more_link(read_content, description, expected):
    feed = build_feed(f"<description>{escape(description)}</description>")
    assert read_content("a.rss", feed).texts == [expected]


def test_read_feed_repairs_invalid_character_references(read_content):
    feed = build_feed(
        "<description>A&#55357;&#xDE00; B&#xD800; C&#99999999;&#8; &#233;</description>"
    )
    assert read_content("a.rss", feed).texts == ["A\U0001f600 B\ufffd C\ufffd é"]


def test_read_feed_ignores_media_captions_before_story(read_content):
    media = "<m:title>Photo</m:title><m:description>A crowd in summer.</m:description>"
    feed = build_feed(f"{media}<title>Pier</title><description>It shut.</description>")
    (article,) = read_content("a.rss", feed).articles
    assert (article.title, article.text) == ("Pier", "It shut.")


@pytest.mark.parametrize(
    ("title", "source", "description", "expected"),
    [
        ("Pier shut - Star", "", "<li>Pier shut Star<li>Pier closed Sun", ("Pier shut",) * 2),
        ("Pier shut - Star - UK", "Star - UK", "Pier shut Star - UK", ("Pier shut",) * 2),
        ("Pier shut - Star", "Star", "It shut.", ("Pier shut", "It shut.")),
        ("Pier shut - again", "Star", "It shut.", ("Pier shut - again", "It shut.")),
    ],
)
def test_read_feed_separates_outlet_from_headline(
    read_content, title, source, description, expected
):
    item = f"<title>{title}</title><source>{source}</source>"
    feed = build_feed(f"{item}<description>{escape(description)}</description>")
    (article,) = read_content("a.rss", feed).articles
    assert (article.title, article.text) == expected


@pytest.mark.parametrize(
    ("text", "encoding", "charset", "declared_encoding"),
    [
        ("Wałęsa", "iso-8859-2", "ISO-8859-2", None),
        ("Wałęsa", "iso-8859-2", "ISO-8859-2", "windows-1251"),
        ("Wałęsa", "iso-8859-2", "no-such-label", "iso-8859-2"),
        ("Wałęsa", "utf-8", "ISO-8859-1", "ISO-8859-1"),
        ("Wałęsa", "utf-16", "utf-8", None),
        ("It’s “shut”", "cp1252", "ISO-8859-1", None),
        ("It’s “shut”", "cp1252", "x-user-defined", "utf-8"),
        ("東京で地震", "shift_jis", None, "Shift_JIS"),
    ],
)
def test_read_feed_decodes_with_declared_charset(
    tmp_path, text, encoding, charset, declared_encoding
):
    declaration = (
        f'<?xml version="1.0" encoding="{declared_encoding}"?>' if declared_encoding else ""
    )
    feed = build_feed(f"<link>/a</link><description>{text}</description>", declaration)
    (tmp_path / "a.rss").write_bytes(feed.encode(encoding))
    (file,) = find_files([tmp_path])
    file = replace(file, charset=charset, base_url="https://a.example/feed")
    (article,) = read_file(file, ZoneInfo("UTC"))
    assert (article.text, article.url) == (text, "https://a.example/a")
