"""Fit the two boilerplate models in nutgraf/data, and print their cross-validated scores.

Usage: python benchmarks/train_boilerplate.py DATA [--no-validation]
"""

import argparse
import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from network_training import Hyperparameters, fit_network, predict_out_of_fold, save_network
from sentence_labels import LabelledArticle, read_labelled_articles, shorten_article

from nutgraf.config import DATA_DIRECTORY
from nutgraf.models.boilerplate.classifier import (
    BOILERPLATE_MODEL_PATH,
    compute_boilerplate_features,
)
from nutgraf.models.boilerplate.cleaning import (
    CLASSIFIED_SENTENCE_COUNT,
    apply_boilerplate_rules,
    cut_prefixes,
)
from nutgraf.models.boilerplate.prefixes import BOUNDARY_MODEL_PATH, BoundaryCandidates
from nutgraf.models.runtime.feature_network import FeatureRow
from nutgraf.models.text.edits import Span
from nutgraf.models.text.sentences import split_sentences

CLEAN_CORPUS = "duc2006"  # newswire without boilerplate
PREPENDED_TITLE_PROBABILITY, PREPENDED_CLAUSE_PROBABILITY = 0.6, 0.12


class Example(NamedTuple):
    features: FeatureRow
    target: bool
    fold: int  # -1 for a training-only example
    is_shortened: bool = False


def iter_boundary_examples(
    candidates: BoundaryCandidates, span: Span, index: int, story_start: int, fold: int
) -> Iterator[Example]:
    """Yield examples from `story_start` on; earlier offsets may separate boilerplate parts."""
    for offset, features in candidates.compute_features(span, index):
        if offset >= story_start:
            yield Example(features, offset == story_start, fold)


def iter_labelled_boundaries(article: LabelledArticle) -> Iterator[Example]:
    candidates, labels = (
        BoundaryCandidates(article.text),
        {label.start: label for label in article.labels},
    )
    for index, sentence in enumerate(split_sentences(article.text[:6000])):
        if (label := labels.get(sentence.span.start)) and label.code != "x":
            yield from iter_boundary_examples(
                candidates, sentence.span, index, label.story_start, article.fold
            )


def iter_synthetic_boundaries(title: str, text: str, rng: random.Random) -> Iterator[Example]:
    """Yield examples from `text`, randomly prepending `title` or a clause to its sentences."""
    sentences = [text[slice(*sentence.span)] for sentence in split_sentences(text[:4000])]
    clauses = [
        clause
        for sentence in sentences
        if 3 < len((clause := sentence.rstrip(".").partition(",")[0]).split()) < 16
    ]
    prefixes = [
        f"{rng.choice(clauses)} " if clauses and rng.random() < PREPENDED_CLAUSE_PROBABILITY else ""
        for _ in sentences
    ]
    if prefixes and title and not title.isupper() and rng.random() < PREPENDED_TITLE_PROBABILITY:
        prefixes[0] = f"{title} "
    lines = [prefix + sentence for prefix, sentence in zip(prefixes, sentences, strict=True)]
    candidates, start = BoundaryCandidates("\n".join(lines)), 0
    for index, (prefix, line) in enumerate(zip(prefixes, lines, strict=True)):
        span = Span(start, start + len(line))
        yield from iter_boundary_examples(candidates, span, index % 8, start + len(prefix), -1)
        start = span.end + 1


def iter_boilerplate_examples(article: LabelledArticle) -> Iterator[Example]:
    sentences = split_sentences(article.text[:6000])[:CLASSIFIED_SENTENCE_COUNT]
    label_by_start = {label.start: label for label in article.labels}
    labels = {
        index: label_by_start[sentence.span.start]
        for index, sentence in enumerate(sentences)
        if sentence.span.start in label_by_start
    }
    starts = {index: label.story_start for index, label in labels.items()}
    sentences = cut_prefixes(article.text, sentences, starts)
    rows = compute_boilerplate_features(*apply_boilerplate_rules(article.text, sentences))
    for index, label in labels.items():
        yield Example(rows[index], label.code == "x", article.fold)


def iter_clean_examples(text: str) -> Iterator[Example]:
    """Yield negative examples from the first sentences of `text`, excluding rule matches."""
    sentences = split_sentences(text[:3000])[:6]
    lines, rule_flags = apply_boilerplate_rules(text, sentences)
    for row, is_flagged in zip(
        compute_boilerplate_features(lines, rule_flags), rule_flags, strict=True
    ):
        if not is_flagged:
            yield Example(row, False, -1)


def train_model(
    examples: list[Example], parameters: Hyperparameters, path: Path, *, validate: bool
) -> None:
    rows = [example.features for example in examples]
    targets = np.array([[example.target] for example in examples], float)
    if validate:
        folds = np.array([example.fold for example in examples])
        is_test = (folds >= 0) & ~np.array([example.is_shortened for example in examples])
        probabilities = predict_out_of_fold(rows, targets, folds, parameters)[is_test, 0]
        is_positive = targets[is_test, 0] > 0
        print(f"{path.stem}: {is_positive.sum()} positives in {len(is_positive)} labelled examples")
        for threshold in (0.3, 0.5, 0.6, 0.7, 0.9):
            true_positive_count = (is_positive & (probabilities >= threshold)).sum()
            precision, recall = (
                true_positive_count / (probabilities >= threshold).sum(),
                true_positive_count / is_positive.sum(),
            )
            print(f"  threshold {threshold}: precision {precision:.3f}, recall {recall:.3f}")
    save_network(fit_network(rows, targets, parameters), path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--no-validation", dest="validate", action="store_false")
    arguments = parser.parse_args()
    articles, rng = read_labelled_articles(arguments.data), random.Random(0)

    boundary_examples = [
        example for article in articles for example in iter_labelled_boundaries(article)
    ]
    with (arguments.data / CLEAN_CORPUS / "articles.jsonl").open(encoding="utf-8") as file:
        clean_articles = [(record.get("title"), record["text"]) for record in map(json.loads, file)]
    clean_articles += [
        (article.title, article.text) for article in articles if article.corpus.startswith("tac")
    ]
    sample_texts = pd.read_csv(DATA_DIRECTORY / "wikinews" / "articles.csv")["text"].dropna()
    clean_articles += [("", text) for text in sample_texts]
    for title, text in clean_articles:
        boundary_examples += iter_synthetic_boundaries(title or "", text, rng)
    parameters = Hyperparameters(ensemble_size=2, epoch_count=6, batch_size=512, string_scale=0.3)
    train_model(boundary_examples, parameters, BOUNDARY_MODEL_PATH, validate=arguments.validate)

    # Augment with truncated articles, so that short feed items are not classified as boilerplate.
    shortened_articles = [shorten_article(article, rng) for article in articles]
    sentence_examples = [
        example for article in articles for example in iter_boilerplate_examples(article)
    ]
    for article in shortened_articles:
        sentence_examples += (
            example._replace(is_shortened=True) for example in iter_boilerplate_examples(article)
        )
    sentence_examples += (example for text in sample_texts for example in iter_clean_examples(text))
    parameters = Hyperparameters(hidden_size=8, epoch_count=8, min_string_count=4, string_scale=0.3)
    train_model(sentence_examples, parameters, BOILERPLATE_MODEL_PATH, validate=arguments.validate)


if __name__ == "__main__":
    main()
