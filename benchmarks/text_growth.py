"""Measure how the CPU time of `summarize` grows with the length of a degenerate article.

Usage: python -m benchmarks.text_growth [--method NAME] [--characters N] [CASE...]
"""

import argparse
from time import process_time

import pandas as pd

import nutgraf

LEAD = "A storm closed the pier at Dunmore on Monday, the harbour master said. "
ENDING = " He said that the pier would open again on Friday. The storm also damaged 12 boats."
# Each unit is repeated to the requested length between LEAD and ENDING. {index} and {word} vary
# per repetition.
UNITS = {
    "periods": ".",
    "terminators": "!?",
    "capitals": "A",
    "digits": "1",
    "spaces": " ",
    "newlines": "\n",
    "parentheses": "(",
    "quotes": '"',
    "hyphens": "a-",
    "commas": "1,",
    "initials": "A.",
    "spaced_initials": "A. ",
    "words": "the storm and ",
    "names": "John Smith ",
    "clauses": "the pier, which he closed on Monday, ",
    "counts": "12 dead, ",
    "asides": "(the pier) ",
    "quotations": '"Storm" ',
    "unspaced": 'Mr."Smith',
    "tags": "<a ",
    "lines": "the storm\n",
    "sentences": "He closed the pier on Monday. ",
    "paragraphs": "Mr Smith said that 12 people died.\n\n",
    "distinct_counts": "At least {index} people were killed on Monday. ",
    "distinct_names": "Minister John Sm{word} of the {word} Council met Mr Sm{word}. ",
    "distinct_words": "{word} ",
    "open_quotation": "“It closed. ",
}
GROWTH_FACTOR = 8
DIGITS_TO_LETTERS = str.maketrans("0123456789", "aeioulmnrt")


def measure_seconds(unit: str, character_count: int, method: str) -> float:
    body = "".join(
        unit.format(index=index, word=str(index).translate(DIGITS_TO_LETTERS))
        for index in range(character_count // len(unit))
    )
    texts = [f"{LEAD}The storm {body}x closed the pier.{ENDING}", f"{body}x. {LEAD}", LEAD + ENDING]
    dates = ["2020-01-14", "2020-01-15", "2020-01-16"]
    articles = pd.DataFrame({"text": texts, "title": body[:9000], "published": dates})
    start_time = process_time()
    nutgraf.summarize(articles, method=method, group=True, min_articles=1)
    return process_time() - start_time


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(UNITS))
    parser.add_argument("--method", default="brief")
    parser.add_argument("--characters", type=int, default=10_000)
    arguments = parser.parse_args()
    lengths = (arguments.characters, arguments.characters * GROWTH_FACTOR)
    measure_seconds("a ", 10, arguments.method)  # Load the models.
    print(f"CPU seconds for {lengths[0]:,} and {lengths[1]:,} characters")
    for name in arguments.cases:
        seconds = [measure_seconds(UNITS[name], length, arguments.method) for length in lengths]
        print(f"{name:16} {seconds[0]:7.2f} {seconds[1]:7.2f}", flush=True)


if __name__ == "__main__":
    main()
