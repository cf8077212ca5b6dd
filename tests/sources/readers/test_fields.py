import html
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nutgraf.config import compute_digest
from nutgraf.sources.text.markup import convert_field


@pytest.mark.parametrize(
    "text",
    [
        "AT&T rose;  R&D fell.\r\n\n  Marks & Spencer held.",
        "If a<b and c>d, then x <i or y> j.",
        "Apple <AAPL.O> and Barclays <B> rose. Write to <desk@example.org>.",
        "The <p> element and the <script> element are old.",
        "See https://example.org/?a=1&copy=2&reg=3; it has &nosuchname; too.",
    ],
)
def test_convert_field_returns_plain_text_unchanged(text):
    assert convert_field(text) == text


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("It&#8217;s &pound;4&nbsp;m.\n\nA  b &amp;#x41;", "It’s £4 m.\n\nA  b A"),
        ("Use &lt;b&gt;bold&lt;/b&gt; tags.", "Use <b>bold</b> tags."),
        ("&lt;p&gt;A &amp;amp; B.&lt;/p&gt;&lt;p&gt;C.&lt;/p&gt;", "A & B.\n\nC."),
        ("<P>One\nline.<P>Two.", "One line.\n\nTwo."),
        ("One <em>word</em>.\r\n\r\nTwo.<br>Three.", "One word.\n\nTwo.\n\nThree."),
        ("One. <!-- a\n\n<p>secret</p> --> Two.<!-- unclosed", "One. Two."),
        ("<![CDATA[<p>One.</p>]]>", "One."),
        ("<html><head><title>T</title></head><body>One.</body></html>Two.", "One.Two."),
        ("<p>Hurt <del>12</del><ins>9</ins> <strike>men</strike>people.</p>", "Hurt 9 people."),
        ('<p>A <span style="text-decoration: line-through">big</span> fire.</p>', "A fire."),
        ('<p hidden>No.</p><p style="display: none">No.</p><p>Yes.</p>', "Yes."),
        ('<div class="wp-caption"><img src="a"><p>No.</p></div><p>Yes.</p>', "Yes."),
        ("<figure><blockquote>Yes.</blockquote><figcaption>No.</figcaption></figure>", "Yes."),
        ("<video>No.</video><button>No</button><p>It is <q>safe</q>.</p>", "It is “safe”."),
        ("<table><tr><td>a</td><td>b</td></tr><tr><td>c</td></tr></table>", "a b\n\nc"),
        ("<pre>One\nline.\n\nTwo.</pre>", "One line.\n\nTwo."),
        ('<div class="story has-caption"><p>Yes.</p></div>', "Yes."),
        ('[caption id="a"]<img src="a.jpg"> No.[/caption]\n\nYes.', "Yes."),
        ("<p>10<sup>6</sup> cases on the 2<sup>nd</sup>.</p>", "10⁶ cases on the 2nd."),
        ("<p>Evacu&shy;ated\b.</p>", "Evacuated."),
        pytest.param("<div>" * 300 + "One.</div>Two.", "One.\n\nTwo.", id="deep nesting"),
    ],
)
def test_convert_field_returns_visible_text(markup, expected):
    assert convert_field(markup) == expected


@given(st.lists(st.text("ab<>&;/!-#p", min_size=1), min_size=1, max_size=4))
def test_convert_field_inverts_html_escaping(paragraphs):
    markup = "".join(f"<p>{html.escape(paragraph)}</p>" for paragraph in paragraphs)
    assert convert_field(markup) == "\n\n".join(paragraphs)


def test_read_csv_converts_text_and_title_but_not_url(read_content):
    row = "A &amp; B,<p>One.</p><p>Two.</p>,https://a.example/?a&amp;b"
    (article,) = read_content("a.csv", f"title,text,url\n{row}\n").articles
    assert (article.title, article.text) == ("A & B", "One.\n\nTwo.")
    assert article.url == "https://a.example/?a&amp;b"


def test_read_jsonl_derives_key_from_text_as_given(read_content):
    (article,) = read_content("a.jsonl", json.dumps({"text": "<p>One.</p>"})).articles
    assert (article.text, article.key) == ("One.", compute_digest(["<p>One.</p>"]))


LITERAL = "<b>A</b> &amp; B."


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", LITERAL),
        ("a.json", json.dumps({"content_html": html.escape(LITERAL)})),
        ("a.sgml", f"<DOC><TEXT>{html.escape(LITERAL)}</TEXT></DOC>"),
        (
            "a.rss",
            f"<rss><item><description><![CDATA[{html.escape(LITERAL)}]]></description></item></rss>",
        ),
    ],
)
def test_read_file_does_not_convert_extracted_text_again(read_content, name, content):
    assert read_content(name, content).texts == [LITERAL]
