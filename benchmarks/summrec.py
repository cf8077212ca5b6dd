"""Measure how well SummRec's regression ranks the sentences of held-out CNN/Daily Mail articles.

Usage: python benchmarks/summrec.py DATA/cnndm/pairs.jsonl [--refit]
"""

import argparse
import json
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from nutgraf.models.generation.importance import compute_summary_recall
from nutgraf.models.generation.pointer.checkpoint import (
    BUNDLED_CHECKPOINT_PATH,
    load_checkpoint,
    save_checkpoint,
)
from nutgraf.models.generation.pointer.examples import extract_sentences
from nutgraf.models.generation.pointer.regression import fit_regression, predict_recall


def read_pairs(path: Path, split: str, step: int) -> list[tuple[str, str]]:
    with path.open(encoding="utf-8") as file:
        records = (record for record in map(json.loads, file) if record["id"].startswith(split))
        return [(row["article"], row["summary"]) for i, row in enumerate(records) if not i % step]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--refit", action="store_true", help="overwrite the bundled regression")
    arguments = parser.parse_args()
    network, tensors = load_checkpoint()
    if arguments.refit:
        tensors = fit_regression(network, read_pairs(arguments.pairs, "train", 80))
        save_checkpoint(BUNDLED_CHECKPOINT_PATH, network, tensors, half=True)
    correlations = []
    for article, summary in read_pairs(arguments.pairs, "test", 40):
        if len(sentences := extract_sentences(article, max_sentences=100)) > 1:
            predictions = predict_recall(network, tensors, [sentences])
            recalls = compute_summary_recall(sentences, [summary])
            correlations.append(spearmanr(predictions, recalls).statistic)
    print(
        f"Mean Spearman correlation: {np.nanmean(correlations):.2f}, {len(correlations)} articles"
    )


if __name__ == "__main__":
    main()
