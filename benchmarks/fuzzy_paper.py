"""Print the fuzzy ranking paper's component tables (7 and 8) and ablation tables (9 and 10).

Usage: python benchmarks/fuzzy_paper.py DUC2006 [--every N] [--metrics bleu meteor ...]

DUC2006 holds articles.jsonl and topics.jsonl.
"""

import argparse
from pathlib import Path

from nutgraf.config import Settings
from nutgraf.evaluation.comparison import summarize_corpus
from nutgraf.evaluation.corpus import Corpus
from nutgraf.evaluation.scores import format_table, score_systems
from nutgraf.models.scoring.fuzzy import ANTECEDENTS

MAX_WORDS = 250
OVERRIDES_BY_TABLE = {
    "Components": {
        f"{ranker}, {strategy}": {"rank": {"rankers": [ranker]}, "select": {"strategy": strategy}}
        for ranker in ("textrank", "fuzzy")
        for strategy in ("top_rank", "one_per_cluster", "ilp")
    },
    "Ablation": {"all": {}}
    | {f"without {name}": {"rank": {"without": [name]}} for name in ANTECEDENTS},
}
PRONOUNS_BY_VARIANT = {"extractive": "keep", "abstractive": "all"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--every", type=int, default=1, help="use only every Nth topic")
    parser.add_argument("--metrics", nargs="*", default=[])
    arguments = parser.parse_args()

    corpus = Corpus.from_files(arguments.data / "articles.jsonl", arguments.data / "topics.jsonl")
    corpus = corpus.select_topics(list(corpus.topics)[:: arguments.every])
    for variant, pronouns in PRONOUNS_BY_VARIANT.items():
        base_overrides = {"method": "fuzzy", "words": MAX_WORDS, "resolve": {"pronouns": pronouns}}
        settings_by_system = {
            name: Settings.from_overrides(base_overrides | overrides)
            for overrides_by_system in OVERRIDES_BY_TABLE.values()
            for name, overrides in overrides_by_system.items()
        }
        summaries = summarize_corpus(corpus, settings_by_system)
        for table, overrides_by_system in OVERRIDES_BY_TABLE.items():
            scores = score_systems(
                {name: summaries[name] for name in overrides_by_system},
                corpus.get_references(),
                corpus.get_article_texts(),
                max_words=MAX_WORDS,
                metrics=arguments.metrics,
            )
            print(f"{table}, {variant}, {len(corpus.topics)} topics\n\n{format_table(scores)}\n")


if __name__ == "__main__":
    main()
