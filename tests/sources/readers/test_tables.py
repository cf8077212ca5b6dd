import csv
import io
from datetime import date, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

HEADER = ["article_id", "published", "text"]
ROWS = [
    ["007", "2020-01-15", 'José said, "it’s over"; he left.\nThe café shut.'],
    ["8", "2020-01-16", "Snow fell."],
]


def format_csv(rows=(HEADER, *ROWS), **dialect):
    output = io.StringIO()
    csv.writer(output, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return output.getvalue()


def get_fields(result):
    assert result.rejects == []
    return [[article.article_id, article.published, article.text] for article in result.articles]


CSV_VARIANTS = {
    "semicolons": format_csv(delimiter=";"),
    "tabs": format_csv(delimiter="\t"),
    "quoted": format_csv(quoting=csv.QUOTE_ALL),
    "spaced": format_csv(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "windows": format_csv(lineterminator="\r\n").encode("cp1252"),
    "byte-order mark": format_csv().encode("utf-8-sig"),
    "utf-16": format_csv().encode("utf-16"),
    "title": "Story\nExported by, the desk\n\n" + format_csv(),
    "sep line": "sep=;\n" + format_csv(delimiter=";"),
    "blank rows": format_csv([HEADER, [], ROWS[0], ["", "", ""], ["  "], ROWS[1], []]),
    "empty column": format_csv([[*row, ""] for row in (HEADER, *ROWS)]),
    "other names": format_csv([["ID ", "publishedAt", "Body"], *ROWS]),
    "no last line end": format_csv().rstrip(),
}


@pytest.mark.parametrize("variant", CSV_VARIANTS)
def test_read_csv_supports_all_dialects_and_encodings(read_content, variant):
    assert get_fields(read_content("a.CSV", CSV_VARIANTS[variant])) == ROWS


def test_read_txt_detects_excel_unicode_text_as_tsv(read_content):
    assert get_fields(read_content("a.txt", format_csv(delimiter="\t").encode("utf-16"))) == ROWS


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    texts=st.lists(st.text('ab é,;"\t\r\n', min_size=1).filter(str.strip), min_size=1, max_size=4),
    delimiter=st.sampled_from(",;\t|"),
)
def test_read_csv_preserves_text_exactly(read_content, texts, delimiter):
    content = format_csv(
        [("id", "text"), *enumerate(texts)], delimiter=delimiter, lineterminator="\r\n"
    )
    assert read_content("a.csv", content, encoding="utf-8").texts == texts


@pytest.mark.parametrize(
    ("malformed_row", "reason"),
    [
        ('2,"Open quote', "quotes"),
        ("2,One, two", "3 cells"),
        ("2", "1 cells"),
        ('2,"a"b', "quotes"),
    ],
)
def test_read_csv_recovers_after_malformed_row(read_content, malformed_row, reason):
    result = read_content(
        "a.csv", f'id,text\n1,One.\n{malformed_row}\n3,Three.\n4,"Four,\nfive."\n6,Six.\n'
    )
    assert result.texts == ["One.", "Three.", "Four,\nfive.", "Six."]
    assert [reject.row for reject in result.rejects] == [3]
    assert reason in result.reasons


def test_read_csv_numbers_rejects_as_spreadsheet_rows(read_content):
    content = 'Export\nid,text\n1,"One.\n\nTwo.\nThree."\n\n2\n3,"Four.\nFive."\n4,Six.,extra\n'
    assert [reject.row for reject in read_content("a.csv", content).rejects] == [5, 7]


def test_read_csv_skips_fragments_of_truncated_row(read_content):
    result = read_content("a.csv", 'id,text\n1,One.\n2,"It began.\n\nThen, it rained.\nAnd, so, on')
    assert (result.texts, len(result.rejects)) == (["One."], 1)


def test_read_tsv_accepts_unescaped_quotes(read_content):
    texts = ['"We won," she said.', '"Open', "Last."]
    assert (
        read_content("a.tsv", "id\ttext\n" + "".join(f"1\t{text}\n" for text in texts)).texts
        == texts
    )


def test_read_csv_does_not_use_null_marker_or_rounded_number_as_id(read_content):
    result = read_content("a.csv", "id,text\nNA,One.\nNA,Two.\n1.23457E+17,Three.\n")
    assert (
        len({article.key for article in result.articles}),
        "lost precision" in result.reasons,
    ) == (2, True)


def test_read_csv_preserves_commas_in_single_column(read_content):
    assert read_content("a.csv", "text\nOne, two.\n").texts == ["One, two."]


def test_read_csv_requires_override_for_unknown_or_ambiguous_text_column(read_content):
    content = "Export\nurl,story_body\nu,One.\n"
    assert "columns: url, story_body.\nSelect one" in read_content("a.csv", content).reasons
    assert read_content("a.csv", content, columns={"text": "Story Body"}).texts == ["One."]
    assert "Candidates: body, content" in read_content("a.csv", "body,content\na,b\n").reasons
    assert read_content("a.csv", "body,text,description\na,b,c\n").texts == ["b"]


def test_read_csv_rejects_row_with_undecodable_bytes(read_content):
    result = read_content("a.csv", b"text\n" + (b"x" * 99_999 + b"\n") * 11 + b"Caf\xe9\nLast\n")
    assert (len(result.articles), result.texts[-1]) == (12, "Last")
    assert "--encoding" in result.reasons
    assert read_content("a.csv", "text\nСнег\n".encode("cp1251"), encoding="cp1251").texts == [
        "Снег"
    ]


def test_read_xlsx_uses_displayed_values_and_reports_sheet_name(tmp_path, read_source):
    workbook = openpyxl.Workbook()
    rows = [["Daily export"], [], HEADER, [7, datetime(2020, 1, 15), ROWS[0][2]], []]
    for row in [*rows, [8, date(2020, 1, 16), "Snow fell."]]:
        workbook.active.append(row)
    workbook.active["A4"].number_format = "000"
    workbook.create_sheet("Empty")
    workbook.save(tmp_path / "a.xlsx")
    assert get_fields(read_source(tmp_path / "a.xlsx")) == ROWS
    workbook.create_sheet("Notes").append(["who", "when"])
    workbook.save(tmp_path / "a.xlsx")
    assert "sheet Notes: no text" in str(read_source(tmp_path / "a.xlsx").rejects[0])


def test_read_parquet_preserves_types_and_partitions(tmp_path, read_source):
    columns = {"id": [7.0, None], "Date": [date(2020, 1, 15), None], "content": ["One.", None]}
    rows = pa.table({**columns, "cluster_id": ["a b", "a b"], "tags": [["x"], None]})
    pq.write_to_dataset(rows, tmp_path, ["cluster_id"])
    first_article, second_article = read_source(tmp_path).articles
    assert (first_article.article_id, first_article.published, first_article.topic_id) == (
        "7",
        "2020-01-15",
        "a b",
    )
    assert (first_article.text, first_article.extra, second_article.text) == (
        "One.",
        '{"tags": ["x"]}',
        "",
    )


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx", "a.warc", "a.zip", "a.tar", "a.csv.gz"])
def test_read_file_rejects_content_that_does_not_match_suffix(read_content, name):
    result = read_content(name, "Not found")
    assert (result.articles, [reject.row for reject in result.rejects]) == ([], [0])
