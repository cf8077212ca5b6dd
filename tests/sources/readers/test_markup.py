import io

import pytest
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from nutgraf.errors import InputError
from nutgraf.sources.topics import read_topics

PARAGRAPHS = [
    f"The storm closed the {facility} of Alby on Monday, and the café owners there said that it "
    "would take them the rest of the week to clear away the mud and the fallen trees."
    for facility in ("port", "bridge", "airport")
]
STORY = "<article><h1>Storm hits Alby</h1><p>" + "</p><p>".join(PARAGRAPHS) + "</p></article>"
ITEMS = "".join(
    f"""<item><title>Storm &amp; flood</title><guid>g{index}</guid>
    <description>Teaser.</description>
    <content:encoded><![CDATA[<p>Café {index} shut.</p><figure>Photo</figure>
    <p>It <b>rained</b>.</p>
    <a href="x">Continue reading...</a>]]></content:encoded>
    <pubDate>Wed, 15 Jan 2020 23:30:00 -0500</pubDate></item>"""
    for index in (1, 2)
)
RSS = f"""<?xml version="1.0" encoding="ISO-8859-1"?>
<rss version="2.0" xmlns:content="http://purl.org/rss/1.0/modules/content/">
<channel><title>Bugle</title>{ITEMS}</channel></rss>"""


def build_page(body, head=""):
    return f"""<!DOCTYPE html><html><head><title>Storm hits Alby | Bugle</title>{head}</head><body>
    <nav><a href="/">Home</a> <a href="/in">Sign in</a></nav>{body}
    <footer>© 2019</footer></body></html>"""


def test_read_feed_maps_rss_items(read_content):
    result = read_content("a.xml", RSS.encode("latin-1"))
    assert result.texts == [f"Café {index} shut.\n\nIt rained." for index in (1, 2)]
    first_article = result.articles[0]
    assert (first_article.article_id, first_article.title, first_article.source) == (
        "g1",
        "Storm & flood",
        "Bugle",
    )
    assert first_article.published == "2020-01-16T04:30:00+00:00"


def test_read_feed_preserves_atom_date_without_time(read_content):
    entry = "<entry><id>a</id><updated>2020-01-15</updated><summary>1 &lt; 2</summary></entry>"
    feed = f'<feed xmlns="http://www.w3.org/2005/Atom">{entry}</feed>'
    (article,) = read_content("a.atom", feed, timezone="America/Denver").articles
    assert (article.text, article.published) == ("1 < 2", "2020-01-15")


def test_read_feed_keeps_complete_entries_of_truncated_feed(read_content):
    result = read_content("a.rss", RSS.partition("2 shut")[0].encode("latin-1"))
    assert (len(result.articles), result.reasons) == (1, "feed is truncated after 1 entries")


@pytest.mark.parametrize(
    "body",
    [
        "<rss><channel><item><description>&x;</description></item></channel></rss>",
        "<DOC><TEXT>&x;</TEXT></DOC>",
        build_page(STORY.replace("mud", "&x;")),
    ],
    ids=["feed", "newswire", "page"],
)
def test_read_markup_does_not_resolve_external_entities(read_content, tmp_path, body):
    (tmp_path / "private").write_text("swordfish")
    result = read_content(
        "a.xml", f'<!DOCTYPE a [<!ENTITY x SYSTEM "{(tmp_path / "private").as_uri()}">]>{body}'
    )
    assert len(result.articles + result.rejects) == 1
    assert "swordfish" not in repr(result)


def test_read_page_extracts_text_title_and_timestamp(read_content):
    head = '<meta property="article:published_time" content="2020-01-15T23:30:00-05:00">'
    (article,) = read_content("a.html", build_page(STORY, head).encode("cp1252")).articles
    assert (article.text, article.title) == ("\n\n".join(PARAGRAPHS), "Storm hits Alby")
    assert (article.article_id, article.published) == ("a.html", "2020-01-16T04:30:00+00:00")
    assert read_content("a.html", build_page(STORY)).articles[0].published is None


TEASERS = "".join(
    f'<article><h2><a href="/{index}">Story {index}</a></h2>'
    f"<p>{index}: {PARAGRAPHS[0]}</p></article>"
    for index in range(8)
)
STUB = f"<article><p>{PARAGRAPHS[0]}</p></article><div>Subscribe now to continue reading.</div>"


@pytest.mark.parametrize(
    ("html", "reason"),
    [
        (build_page(TEASERS), "front page"),
        (build_page(STORY, '<link rel="canonical" href="https://bugle.example/">'), "front page"),
        (build_page(STUB), "paywall"),
        (build_page("<p>Page not found.</p>"), "too little"),
    ],
    ids=["teasers", "home", "stub", "error"],
)
def test_read_page_rejects_non_article_pages(read_content, html, reason):
    result = read_content("a.html", html)
    assert (result.articles, reason in result.reasons) == ([], True)


def test_read_csv_rejects_paywall_stub(read_content):
    article_text = "Readers must subscribe to continue using the app, the paper said."
    result = read_content(
        "a.csv", f"text\nSnow fell. Subscribe to continue reading.\n{article_text}\n"
    )
    assert (result.texts, "paywall" in result.reasons) == ([article_text], True)


def build_warc(is_compressed):
    output = io.BytesIO()
    writer = WARCWriter(output, gzip=is_compressed)
    writer.write_record(writer.create_warcinfo_record("a.warc", {}))
    html_type = "text/html; charset=iso-8859-1"
    for index, (status, content_type) in enumerate(
        [("200", html_type), ("404", html_type), ("200", "image/png"), ("200", html_type)]
    ):
        headers = StatusAndHeaders(
            f"{status} X", [("Content-Type", content_type)], protocol="HTTP/1.1"
        )
        body = build_page(STORY).encode("latin-1")
        url = f"https://bugle.example/{index}"
        writer.write_record(
            writer.create_warc_record(
                url, "response", io.BytesIO(body), len(body), http_headers=headers
            )
        )
    return output.getvalue()


@pytest.mark.parametrize("name", ["a.warc", "a.warc.gz"])
def test_read_warc_yields_one_record_per_response(read_content, name):
    data = build_warc(name.endswith("gz"))
    result = read_content(name, data)
    assert result.texts == ["\n\n".join(PARAGRAPHS)] * 2
    assert [article.url[-1] for article in result.articles] == ["0", "3"]
    assert (
        result.reasons == "response has HTTP status 404 | Content-Type is image/png; expected HTML"
    )
    truncated_result = read_content(name, data[:-60])
    assert (len(truncated_result.articles), "truncated" in truncated_result.reasons) == (1, True)


DUC = """<DOC>\n<DOCNO> NYT19990317.0521 </DOCNO>\n<HEADER>A4 &Cx1f;</HEADER>\n<BODY>
<HEADLINE>\nStorm hits\nAlby</HEADLINE>\n<TEXT>\n   AT&AMP;T and R&D shut\nthe port. &QL;
   It rained.\n<ANNOTATION>(OPTIONAL TRIM)</ANNOTATION></TEXT>\n</BODY>\n</DOC>\n"""
GIGAWORD = '<DOC id="AFP_ENG_20050129.{}" type="{}"><TEXT><P>One.</P><P>Two.</P></TEXT></DOC>\n'


def test_read_newswire_uses_directory_as_topic_only_for_single_document(tmp_path, read_source):
    for name, text in {
        "d301/NYT19990317.0521": DUC,
        "afp_eng/afp_eng_200501": GIGAWORD.format(1, "story")
        + GIGAWORD.format(2, "advis")
        + DUC[:90],
    }.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    result = read_source(tmp_path)
    assert [
        (article.topic_id, article.published, article.title, article.text)
        for article in result.articles
    ] == [
        (None, "2005-01-29", None, "One.\n\nTwo."),
        ("d301", "1999-03-17", "Storm hits Alby", "AT&T and R&D shut the port.\n\nIt rained."),
    ]
    assert [reject.row for reject in result.rejects] == [2, 3]


def test_read_topics_parses_duc_and_tac_files(tmp_path):
    path = tmp_path / "topics.sgml"
    path.write_text(
        """<topic>\n<num> D1 </num><title> R&D </title><narr>\nWhat\nhappened?</narr></topic>
        <topic id = "D2"><title>Storm</title><narrative>Why?</narrative>
        <docsetA id = "D2-A"><doc id = "a" /><doc id = "b" /></docsetA>
        <docsetB id = "D2-B"><doc id = "c" /></docsetB></topic>"""
    )
    topics = read_topics(path)
    assert {
        topic_id: (topic.query_title, topic.query_description, topic.article_ids)
        for topic_id, topic in topics.items()
    } == {
        "D1": ("R&D", "What happened?", None),
        "D2": ("Storm", "Why?", None),
        "D2-A": ("Storm", "Why?", ["a", "b"]),
        "D2-B": ("Storm", "Why?", ["c"]),
    }
    path.write_text("<topic><title>Storm</title></topic>")
    with pytest.raises(InputError, match="topic 1 has neither"):
        read_topics(path)
