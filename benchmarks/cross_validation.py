"""Summarize a tuning set with cross-validated weights, and print JSON Lines.

Usage: python benchmarks/cross_validation.py DATA SET --words 250 > summaries.jsonl

DATA holds tac2009, tac2010 and duc2006, each with articles.jsonl and topics.jsonl. Each fold's
weights are fitted on the other folds and the other sets. Score the output with
`nutgraf evaluate --outputs`.
"""

import argparse
import json
import tempfile
from pathlib import Path

from nutgraf.config import Settings, merge_overrides, read_overrides
from nutgraf.evaluation.comparison import summarize_corpus
from nutgraf.evaluation.corpus import Corpus
from nutgraf.models.scoring.weight_training import fit_weights

DATASETS = ("tac2009", "tac2010", "duc2006")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("set", choices=DATASETS)
    parser.add_argument("--words", type=int, default=100)
    parser.add_argument("--folds", type=int, default=3)
    parser.add_argument("--methods", nargs="+", default=["brief", "quick"])
    parser.add_argument("--config")
    arguments = parser.parse_args()

    corpora = {
        dataset: Corpus.from_files(
            arguments.data / dataset / "articles.jsonl", arguments.data / dataset / "topics.jsonl"
        )
        for dataset in DATASETS
    }
    examples = {
        topic: example
        for corpus in corpora.values()
        for topic, example in corpus.build_training_examples().items()
    }
    overrides = read_overrides(arguments.config, words=arguments.words)
    with tempfile.TemporaryDirectory() as temporary_directory:
        for fold in range(arguments.folds):
            held_out_topics = list(corpora[arguments.set].topics)[fold :: arguments.folds]
            model_path = Path(temporary_directory, f"{fold}.safetensors")
            model_path.write_bytes(
                fit_weights(
                    [example for topic, example in examples.items() if topic not in held_out_topics]
                ).to_bytes()
            )
            settings_by_method = {
                method: Settings.from_overrides(
                    merge_overrides(overrides, {"method": method, "weigh": {"model": model_path}})
                )
                for method in arguments.methods
            }
            for method, summaries in summarize_corpus(
                corpora[arguments.set].select_topics(held_out_topics), settings_by_method
            ).items():
                for topic, summary in summaries.items():
                    print(json.dumps({"system": method, "topic_id": topic, "summary": summary}))


if __name__ == "__main__":
    main()
