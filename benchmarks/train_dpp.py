"""Fit the quality model of the `dpp` baseline, and overwrite the bundled weights.

Usage: python benchmarks/train_dpp.py DATA/tac2009 DATA/tac2010
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from safetensors.numpy import save_file

from nutgraf.evaluation.baselines.dpp import WEIGHTS_PATH, build_dpp_input, fit_weights
from nutgraf.evaluation.baselines.registry import build_baseline_topics
from nutgraf.evaluation.corpus import Corpus
from nutgraf.evaluation.rouge import tokenize_stems

MAX_WORDS = 100


def select_oracle_indices(sentences: Sequence[str], references: Sequence[str]) -> list[int]:
    """Greedily select the sentences that match the most unmatched reference bigrams per word."""
    bigrams = [set(pairwise(tokenize_stems(sentence))) for sentence in sentences]
    counts = Counter(bigram for text in references for bigram in {*pairwise(tokenize_stems(text))})
    word_counts = [len(sentence.split()) for sentence in sentences]
    indices: list[int] = []
    while sum(word_counts[index] for index in indices) < MAX_WORDS:
        gains = [
            sum(counts[bigram] for bigram in sentence_bigrams) / max(word_count, 10)
            for sentence_bigrams, word_count in zip(bigrams, word_counts, strict=True)
        ]
        if not max(gains):
            break
        indices.append(gains.index(max(gains)))
        for bigram in bigrams[indices[-1]]:
            counts[bigram] = 0
    return indices


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus_directories", type=Path, nargs="+")
    examples = []
    for directory in parser.parse_args().corpus_directories:
        corpus = Corpus.from_files(directory / "articles.jsonl", directory / "topics.jsonl")
        references = corpus.get_references()
        for topic_id, topic in build_baseline_topics(corpus).items():
            indices = select_oracle_indices(topic.get_sentences(), references[topic_id])
            examples.append((build_dpp_input(topic), indices))
    save_file({"weights": fit_weights(examples)}, WEIGHTS_PATH)


if __name__ == "__main__":
    main()
