"""Measure how the CPU time of each reader grows with the length of a degenerate file.

Usage: python -m benchmarks.reader_growth [FILE_NAME...]
"""

import io
import sys
from time import process_time
from zoneinfo import ZoneInfo

from nutgraf.sources.files import SourceFile
from nutgraf.sources.parsing import read_file

LENGTHS = (25_000, 200_000)
ITEM_START, ITEM_END = "<rss><channel><item><description>", "</description></item></channel></rss>"
PAGE_START = "<html><body><article><p>A storm closed the pier on Monday, the council said."
# Each file is a prefix, a repeated unit and a suffix.
FILES = {
    "brackets.json": ("", "[", ""),
    "malformed_responses.json": ("", '{"items": [{"text": "A"}] x\n', ""),
    "malformed_records.json": ("[", '{"text": x},', "]"),
    "spaces.json": ('[{"text": x},', " ", "]"),
    "commas.json": ('[{"text": x', ", ", "]"),
    "tags.jsonl": ('{"text": "', "<a ", '"}'),
    "entities.jsonl": ('{"text": "', "&a", '"}'),
    "comments.jsonl": ('{"text": "<p>A</p>', "<!--", '"}'),
    "elements.jsonl": ('{"text": "', "<p>A<b>", '"}'),
    "quotes.csv": ("id,text\n", 'a,"b\n', ""),
    "columns.csv": ("text", ",a", "\nA\n"),
    "documents.sgml": ("", "<DOC>", ""),
    "spaces.sgml": ("<DOC><TEXT>A\n", " ", "</TEXT></DOC>"),
    "newlines.sgml": ("<DOC><TEXT>A", "\n", "</TEXT></DOC>"),
    "spaces.rss": (ITEM_START, " ", ITEM_END),
    "tags.rss": (ITEM_START, "&lt;a ", ITEM_END),
    "elements.rss": (ITEM_START, "<b>", ITEM_END),
    "date.rss": ("<rss><item><title>A</title><pubDate>", "1:11!", "</pubDate></item></rss>"),
    "paragraphs.html": (PAGE_START, "<p>The pier closed.</p>", ""),
    "inline.html": (PAGE_START, "<b>The</b> pier ", ""),
    "periods.html": (PAGE_START, ".", ""),
    "periods.txt": ("", ".", ""),
}


def measure_seconds(file_name: str, length: int) -> float:
    prefix, unit, suffix = FILES[file_name]
    data = f"{prefix}{unit * (length // len(unit))}{suffix}".encode()
    start_time = process_time()
    list(
        read_file(SourceFile(file_name, file_name, None, lambda: io.BytesIO(data)), ZoneInfo("UTC"))
    )
    return process_time() - start_time


def main() -> None:
    print(f"CPU seconds for {LENGTHS[0]:,} and {LENGTHS[1]:,} characters")
    for name in sys.argv[1:] or FILES:
        _, short_seconds, long_seconds = (
            measure_seconds(name, length) for length in (100, *LENGTHS)
        )
        print(f"{name:26} {short_seconds:7.3f} {long_seconds:7.3f}", flush=True)


if __name__ == "__main__":
    main()
