"""Measure the precision and recall of the text that the page reader extracts.

Usage: python benchmarks/extraction.py DATA

DATA is a checkout of github.com/scrapinghub/article-extraction-benchmark. Scores are means over
pages, for words and for the 4-word shingles of that benchmark's own script. A rejected page has
recall 0 and no precision. trafilatura with its default settings is the baseline.
"""

import argparse
import gzip
import json
import re
import time
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import mean
from zoneinfo import ZoneInfo

from nutgraf.sources.discovery import find_files
from nutgraf.sources.parsing import read_file
from nutgraf.storage.records import Article

with warnings.catch_warnings(action="ignore"):  # The import warns about a missing SOCKS module.
    import trafilatura


def extract_with_nutgraf(path: Path) -> str:
    (file,) = find_files([str(path)])
    (record,) = read_file(file, ZoneInfo("UTC"))
    return record.text if isinstance(record, Article) else ""


def extract_with_trafilatura(path: Path) -> str:
    return trafilatura.extract(gzip.decompress(path.read_bytes()), include_comments=False) or ""


EXTRACTORS: dict[str, Callable[[Path], str]] = {
    "nutgraf": extract_with_nutgraf,
    "trafilatura": extract_with_trafilatura,
}


def count_shingles(text: str, shingle_size: int) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    return Counter(zip(*(words[offset:] for offset in range(shingle_size)), strict=False))


def compute_scores(
    expected_texts: Sequence[str], extracted_texts: Sequence[str], shingle_size: int
) -> tuple[float, float]:
    """Return the mean precision and the mean recall."""
    precisions, recalls = [], []
    for texts in zip(expected_texts, extracted_texts, strict=True):
        expected_shingles, extracted_shingles = (
            count_shingles(text, shingle_size) for text in texts
        )
        match_count = (expected_shingles & extracted_shingles).total()
        if extracted_shingles:
            precisions.append(match_count / extracted_shingles.total())
        if expected_shingles:
            recalls.append(match_count / expected_shingles.total())
    return mean(precisions), mean(recalls)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--extractors", nargs="+", choices=EXTRACTORS, default=list(EXTRACTORS))
    arguments = parser.parse_args()
    pages = json.loads((arguments.data / "ground-truth.json").read_bytes())
    paths = [arguments.data / "html" / f"{page_id}.html.gz" for page_id in pages]
    expected_texts = [page["articleBody"] for page in pages.values()]
    print(f"{len(pages)} pages; precision / recall")
    for name in arguments.extractors:
        start_seconds = time.process_time()
        texts = list(map(EXTRACTORS[name], paths))
        milliseconds = 1000 * (time.process_time() - start_seconds) / len(paths)
        word_scores, shingle_scores = (
            "{:.4f} / {:.4f}".format(*compute_scores(expected_texts, texts, shingle_size))
            for shingle_size in (1, 4)
        )
        print(
            f"{name:12} words {word_scores}, shingles {shingle_scores}, "
            f"{texts.count('')} rejected, {milliseconds:.0f} ms of CPU a page"
        )


if __name__ == "__main__":
    main()
