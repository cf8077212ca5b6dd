"""The rows of Tables 2 and 4 of Lebanoff et al. (2018), unchecked, for one generator.

Usage: python benchmarks/pgmmr_paper.py CORPUS_DIRECTORY   (with articles.jsonl and topics.jsonl)
"""

import argparse
from collections.abc import Mapping
from pathlib import Path

from nutgraf.config import GenerateSettings
from nutgraf.evaluation.corpus import Corpus
from nutgraf.evaluation.rouge import compute_mean_rouge
from nutgraf.evaluation.unchecked import (
    UNCHECKED_VARIANTS,
    generate_unchecked_summaries,
    split_sentence_texts,
)
from nutgraf.models.generation.mmr import extract_terms

Summaries = Mapping[str, list[str]]  # each topic's sentences


def read_corpus(corpus_directory: Path, max_topics: int | None = None) -> Corpus:
    corpus = Corpus.from_files(
        corpus_directory / "articles.jsonl", corpus_directory / "topics.jsonl"
    )
    return corpus.select_topics(list(corpus.topics)[:max_topics])


def compute_rouge_scores(corpus: Corpus, summaries: Summaries) -> list[float]:
    """Return ROUGE-1, ROUGE-2 and ROUGE-SU4 F1 at 100 words."""
    texts = {topic: " ".join(sentences) for topic, sentences in summaries.items()}
    return [
        score.f1
        for score in compute_mean_rouge(texts, corpus.get_references(), max_words=100).values()
    ][:3]


def compute_copy_percentages(corpus: Corpus, summaries: Summaries) -> list[float]:
    """Return the percentage of 1-, 2- and 3-grams and of sentences that occur in a source."""
    match_columns: list[list[bool]] = [[], [], [], []]
    for topic, texts in corpus.get_article_texts().items():
        source = "\n".join(
            f" {' '.join(extract_terms(sentence))} "
            for text in texts
            for sentence in split_sentence_texts(text)
        )
        for words in filter(None, map(extract_terms, summaries[topic])):
            for column, ngram_size in zip(match_columns, (1, 2, 3, len(words)), strict=True):
                ngrams = (
                    " ".join(words[i : i + ngram_size]) for i in range(len(words) - ngram_size + 1)
                )
                column += [f" {ngram} " in source for ngram in ngrams]
    return [100 * sum(column) / max(len(column), 1) for column in match_columns]


def print_row(name: str, cells: list[float]) -> None:
    print(f"| {name} | {' | '.join(f'{cell:.2f}' for cell in cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus_directory", type=Path)
    parser.add_argument("--generator", default="pointer")
    parser.add_argument(
        "--rows", nargs="+", choices=UNCHECKED_VARIANTS, default=list(UNCHECKED_VARIANTS)
    )
    arguments = parser.parse_args()
    corpus = read_corpus(arguments.corpus_directory)
    print("| System | R-1 | R-2 | R-SU4 | 1-grams | 2-grams | 3-grams | Sentences |")
    print("|---" * 8 + "|")
    for variant_name in arguments.rows:
        summaries = generate_unchecked_summaries(
            variant_name, corpus, GenerateSettings(generator=arguments.generator)
        )
        print_row(
            variant_name,
            [
                *compute_rouge_scores(corpus, summaries),
                *compute_copy_percentages(corpus, summaries),
            ],
        )
    reference_sentences = {
        topic_id: [
            sentence for reference in references for sentence in split_sentence_texts(reference)
        ]
        for topic_id, references in corpus.get_references().items()
    }
    print_row("References | | |", compute_copy_percentages(corpus, reference_sentences))


if __name__ == "__main__":
    main()
