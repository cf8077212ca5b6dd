"""Read DUC, TAC and Gigaword files: sequences of <DOC> elements, often not well-formed."""

import re
from collections.abc import Iterator

from nutgraf.sources import limits
from nutgraf.sources.files import FileContent
from nutgraf.sources.readers.plain import derive_topic_id
from nutgraf.sources.readers.rows import RawRow
from nutgraf.sources.text.markup import PlainText, extract_text, find_tag_text, parse_sgml
from nutgraf.sources.timestamps import find_date_in_path

_DOC_START_TAG = re.compile(r"<doc[\s>]", re.IGNORECASE)
_DOC_BOUNDARY = re.compile(r"(<doc(?=[\s>])|</doc\s*>)", re.IGNORECASE)
_TYPESETTING_ENTITY = re.compile(r"&(?:amp;)?(?:Cx\w\w|Q[CLR]|[LU]R|HT|TL);")
_TWO_DIGIT_YEAR_ID = re.compile(r"(?:AP|WSJ)(\d\d)(\d\d)(\d\d)|LA(\d\d)(\d\d)(\d\d)")
_UNCLOSED_MESSAGE = "record is truncated: the <DOC> element is not closed"


def read_rows(content: FileContent) -> Iterator[RawRow]:
    # Gigaword has many documents per file, and its directories are agencies rather than topics.
    is_single_document = len(_DOC_START_TAG.findall(content.head_text)) == 1
    topic_id = derive_topic_id(content.file).rpartition("/")[2] if is_single_document else None
    start_line = character_count = 0  # `start_line` is 0 outside a <DOC> element.
    fragments: list[str] = []
    for line_number, line in enumerate(content.iter_lines(), 1):
        if line is None:
            yield RawRow(start_line or line_number, error=limits.RECORD_SIZE_MESSAGE)
            start_line = 0
            continue
        for index, fragment in enumerate(_DOC_BOUNDARY.split(line)):
            is_tag = index % 2 == 1
            if is_tag and not fragment.startswith("</"):
                if start_line:
                    yield RawRow(start_line, error=_UNCLOSED_MESSAGE, raw_text="".join(fragments))
                start_line, character_count, fragments = line_number, 0, []
            if start_line:
                character_count += len(fragment)
                fragments.append(fragment)
                if character_count > limits.MAX_RECORD_CHARACTERS:
                    yield RawRow(start_line, error=limits.RECORD_SIZE_MESSAGE)
                    start_line = 0
                elif is_tag and fragment.startswith("</"):
                    yield _parse_document(start_line, "".join(fragments), topic_id)
                    start_line = 0
    if start_line:
        yield RawRow(start_line, error=_UNCLOSED_MESSAGE, raw_text="".join(fragments))


def _parse_document(line_number: int, markup: str, topic_id: str | None) -> RawRow:
    normalized_markup = (
        _TYPESETTING_ENTITY.sub("", markup).replace("&MD;", "--").replace("&AMP;", "&amp;")
    )
    if "<p>" not in normalized_markup.lower():  # Indentation or blank lines delimit the paragraphs.
        normalized_markup = re.sub(r"\n(?:\t|  +|\n)(?=[^\s<])", "<p>", normalized_markup)
    document = parse_sgml(normalized_markup).find(".//doc")
    if document is None or document.find(".//text") is None:
        return RawRow(line_number, error="<DOC> has no <TEXT> element", raw_text=markup)
    if document.get("type") == "advis":
        message = '<DOC type="advis"> is an advisory to editors, not an article'
        return RawRow(line_number, error=message, raw_text=markup)
    article_id = (document.get("id") or find_tag_text(document, "docno")).strip()
    text_blocks = map(extract_text, document.iter("leadpara", "lp", "text"))
    values = {
        "text": PlainText("\n\n".join(filter(None, text_blocks))),
        "article_id": article_id,
        "topic_id": topic_id,
        "title": find_tag_text(document, "headline", "hl", "head", "title", "ti"),
        "published": _infer_publication_date(
            article_id, find_tag_text(document, "date_time", "date")
        ),
        "dateline": find_tag_text(document, "dateline"),
    }
    return RawRow(line_number, values)


def _infer_publication_date(article_id: str, date_text: str) -> str | None:
    """Return `date_text` if it is ISO 8601, otherwise the date that most agencies put in the id."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d(?: \d\d:\d\d(?::\d\d)?)?", date_text):
        return date_text
    if match := _TWO_DIGIT_YEAR_ID.match(article_id):
        return "19{}-{}-{}".format(*(match.group(1, 2, 3) if match[1] else match.group(6, 4, 5)))
    day = find_date_in_path(article_id) or (
        len(date_text) == 6 and find_date_in_path(f"19{date_text}")
    )
    return str(day) if day else None
