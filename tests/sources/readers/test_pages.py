import gzip
import json
import zlib

import brotli
import lxml.html
import pytest

from nutgraf.sources import limits
from nutgraf.sources.readers.warc import zstd
from nutgraf.sources.text.story import extract_story

SENTENCES = [
    f"The storm closed the {facility} of Alby on Monday, and the council said that repairs would "
    "take the rest of the week."
    for facility in ("port", "bridge", "airport", "school", "station", "market")
]
HEADLINE = "<h1>Storm hits Alby</h1>"
NOTICE = "<p>Our shop sells maps and guides of the whole region at a discount to every reader.</p>"


def format_paragraphs(start=0, end=None):
    return "".join(f"<p>{sentence}</p>" for sentence in SENTENCES[start:end])


def build_page(body, head=""):
    return f"<html><head><title>Storm hits Alby</title>{head}</head><body>{body}</body></html>"


def format_json_ld(value):
    return f'<script type="application/ld+json">{json.dumps(value)}</script>'


LAYOUTS = {
    "split by adverts": f"<article>{HEADLINE}"
    + f'<div class="ad-slot">{NOTICE}</div>'.join(
        f'<div class="article-body">{format_paragraphs(start, start + 2)}</div>'
        for start in (0, 2, 4)
    )
    + "</article>",
    "lead in header": f"<article><header>{HEADLINE}<div>{SENTENCES[0]}</div>"
    f'<p class="byline">{NOTICE[3:]}</header>'
    f'<div class="entry-content">{format_paragraphs(1)}</div></article>',
    "live blog": f"<main>{HEADLINE}"
    + "".join(
        f'<article class="post-{index}"><time>1{index}:00</time><p>{sentence}</p></article>'
        for index, sentence in enumerate(SENTENCES)
    )
    + "</main>",
    "line breaks in a table": f"<table><tr><td><a href='/'>Home</a></td></tr>"
    f"<tr><td>{HEADLINE}{'<br><br>'.join(SENTENCES)}</td></tr></table>",
    "displayed by a script": f'<div style="display:none">{HEADLINE}{format_paragraphs()}</div>',
    "collapsed paragraphs": f"<article>{HEADLINE}{format_paragraphs(0, 2)}"
    + format_paragraphs(2).replace("<p>", "<p hidden>")
    + "</article>",
    "after the end tag": f"</body><article>{HEADLINE}{format_paragraphs()}</article>",
    "inside a form": f"<form>{HEADLINE}<div>{format_paragraphs()}</div></form>",
    "inserts": f"<article>{HEADLINE}{format_paragraphs(0, 2)}<aside>{NOTICE}</aside>"
    f"<figure>{NOTICE}</figure><del>{NOTICE}</del><!-- {NOTICE} -->"
    '<p>Related: <a href="/b">Why the chess club is suddenly full of teenagers</a></p>'
    f"<blockquote>{SENTENCES[0]}</blockquote>{format_paragraphs(2)}"
    f'<div id="comments">{NOTICE}</div></article>',
    "next story": f"<article>{HEADLINE}{format_paragraphs()}</article>"
    f"<article><h1>Shop opens</h1>{NOTICE}</article>",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_read_page_extracts_only_complete_article_body(read_content, layout):
    assert read_content("a.html", build_page(LAYOUTS[layout])).texts == ["\n\n".join(SENTENCES)]


def test_read_page_decodes_with_meta_charset(read_content):
    page = build_page(f"{format_paragraphs()}<p>Снег идёт.</p>", '<meta charset="windows-1251">')
    for encoding in ("cp1251", "utf-8"):
        assert read_content("a.html", page.encode(encoding)).texts[0].endswith("Снег идёт.")


OLD_STORY = {"@type": "NewsArticle", "headline": "Shop opens", "datePublished": "2019-06-02T08:00Z"}
OWN_STORY = {"@type": "NewsArticle", "headline": "Storm hits Alby", "datePublished": "2024-03-11"}


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (format_json_ld({"@graph": [OLD_STORY, OWN_STORY]}), "2024-03-11"),
        (format_json_ld({"hasPart": [OLD_STORY], **OWN_STORY}), "2024-03-11"),
        (format_json_ld({"@type": "ItemList", "itemListElement": [OLD_STORY]}), None),
        ('<aside><a href="/b">Shop</a> <time datetime="2019-06-02">June</time></aside>', None),
    ],
    ids=["graph", "nested", "list", "aside"],
)
def test_read_page_ignores_dates_of_other_stories(read_content, markup, expected):
    page = build_page(f"{markup}<article>{HEADLINE}{format_paragraphs()}</article>")
    assert read_content("a.html", page).articles[0].published == expected


@pytest.mark.parametrize(
    ("before", "paragraph_count", "after", "is_stub"),
    [
        ("<div>Already a subscriber? Sign in.</div>", 3, "", False),
        (format_json_ld({"isAccessibleForFree": False}), 3, "", False),
        (format_json_ld({"isAccessibleForFree": False}), 1, "", True),
        ("", 3, "<aside><h3>Offer</h3><p>Already a subscriber?</p></aside>", True),
    ],
    ids=["masthead", "metered", "excerpt", "notice"],
)
def test_read_page_rejects_short_story_only_if_paywall_stub(
    read_content, before, paragraph_count, after, is_stub
):
    story = f"<article>{HEADLINE}{format_paragraphs(0, paragraph_count)}</article>"
    result = read_content("a.html", build_page(before + story + after))
    assert (len(result.articles), "paywall" in result.reasons) == (not is_stub, is_stub)


def build_warc(body, headers, content_type="text/html"):
    response = f"HTTP/1.1 200 OK\r\nContent-Type: {content_type}\r\n{headers}\r\n\r\n".encode()
    response += body
    warc_headers = (
        "WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: https://a.example/a\r\n"
        f"Content-Length: {len(response)}\r\n\r\n"
    )
    return warc_headers.encode() + response + b"\r\n\r\n"


PAGE = build_page(f"<article>{HEADLINE}{format_paragraphs()}</article>").encode()
COMPRESSORS = {
    "br": lambda data: brotli.compress(data, quality=1),
    "zstd": zstd.compress,
    "GZIP": gzip.compress,
    "deflate": zlib.compress,
    "Deflate": lambda data: zlib.compress(data, wbits=-zlib.MAX_WBITS),
    "gzip, zstd": lambda data: zstd.compress(gzip.compress(data)),
}


@pytest.mark.parametrize("coding", COMPRESSORS)
def test_read_warc_decompresses_body(read_content, coding):
    body, header = COMPRESSORS[coding](PAGE), f"Content-Encoding: {coding}"
    chunked_body = b"%x\r\n%b\r\n0\r\n\r\n" % (len(body), body)
    records = [
        build_warc(body[:-20], header),
        build_warc(body, header),
        build_warc(chunked_body, f"{header}\r\nTransfer-Encoding: chunked"),
        build_warc(PAGE, header),
    ]
    result = read_content("a.warc", b"".join(records))
    assert result.texts == ["\n\n".join(SENTENCES)] * 3
    assert [reject.row for reject in result.rejects] == [1]


@pytest.mark.parametrize("coding", ["br", "zstd", "deflate"])
def test_read_warc_limits_decompressed_size(read_content, coding):
    body = COMPRESSORS[coding](b" " * (limits.MAX_DOCUMENT_BYTES + 1_000_000))
    result = read_content("a.warc", build_warc(body, f"Content-Encoding: {coding}"))
    assert result.reasons == limits.DOCUMENT_SIZE_MESSAGE


@pytest.mark.parametrize("charset", ["", "; charset=utf-8", "; charset=latin1"])
def test_read_warc_rejects_body_with_unknown_compression(read_content, charset):
    record = build_warc(gzip.compress(PAGE), "Content-Encoding: compress", f"text/html{charset}")
    result = read_content("a.warc", record)
    assert (result.articles, "binary data" in result.reasons) == ([], True)


def test_extract_story_keeps_short_newest_post_of_live_blog():
    texts = ["The port has reopened.", *SENTENCES]
    posts = "".join(f"<li><article><p>{text}</p></article></li>" for text in texts)
    tree = lxml.html.fromstring(build_page(f"<main>{HEADLINE}<ol>{posts}</ol></main>"))
    assert extract_story(tree, tree.find(".//h1")).paragraphs == texts
