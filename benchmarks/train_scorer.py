"""Fit the sentence scorer in nutgraf/data, and print its cross-validated scores.

Usage: python benchmarks/train_scorer.py DATA [--no-validation]

Run train_boilerplate.py first: the features depend on the boilerplate models.
"""

import argparse
import random
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from network_training import Hyperparameters, fit_network, predict_out_of_fold, save_network
from sentence_labels import LabelledArticle, read_labelled_articles, shorten_article
from sklearn.metrics import roc_auc_score

from nutgraf.config import Settings
from nutgraf.models.passages.features import compute_sentence_features
from nutgraf.models.passages.scorer import SCORER_MODEL_PATH, SentenceScores
from nutgraf.models.runtime.feature_network import FeatureRow
from nutgraf.tasks.schemas import QUERIES
from nutgraf.tasks.stage import StageResult
from nutgraf.tasks.stages.passages.score import build_scorer_inputs
from nutgraf.tasks.stages.segment import SEGMENT
from nutgraf.tasks.stages.weigh import WEIGH, ConceptIndex
from nutgraf.tasks.topic_sentences import TopicSentences
from nutgraf.tasks.topic_table import TOPIC_ARTICLES

LEAD_TARGETS = [0, 0.12, 0.4, 0.75, 1]  # by anchor rating
LATER_OPENER_TARGETS = {"3a": 0.55, "2a": 0.25}
IMPORTANCE_TARGETS = [0, 0.2, 0.6, 1]
UNCUT_BOILERPLATE_FACTOR = 0.3
PARAMETERS = Hyperparameters(hidden_size=32, ensemble_size=4, epoch_count=12, string_scale=0.1)


class Example(NamedTuple):
    features: FeatureRow
    targets: SentenceScores
    topic_id: str
    fold: int
    is_shortened: bool = False


def compute_targets(article: LabelledArticle, start: int) -> SentenceScores | None:
    """Return the targets of the sentence that starts at `start`, or None if it has no label."""
    label = next(
        (label for label in article.labels if label.start <= start <= label.story_start), None
    )
    if label is None:
        return None
    if label.code == "x":
        return SentenceScores(0, 0, np.nan, np.nan, np.nan, 0, 1)
    code = label.code
    if label == next(label for label in article.labels if label.code != "x"):
        opener_target = LEAD_TARGETS[article.anchor_rating]
    else:
        opener_target = LATER_OPENER_TARGETS.get(code[:2], 0) * ("o" not in code)
    factor = 1 if start == label.story_start else UNCUT_BOILERPLATE_FACTOR
    return SentenceScores(
        opener=factor * opener_target,
        importance=factor * IMPORTANCE_TARGETS[int(code[0])],
        needs_previous=code[1] == "d",
        needs_article=code[1] in "cd",
        outdated="o" in code,
        development=factor * ("n" in code),
        boilerplate=factor < 1,
    )


def run_first_stages(topic_articles: Sequence[LabelledArticle]) -> dict[str, StageResult]:
    """Return the inputs of the score stage for one topic."""
    rows = [
        {"version": str(index), **vars(article)} for index, article in enumerate(topic_articles)
    ]
    inputs = {"articles": StageResult(pa.Table.from_pylist(rows, TOPIC_ARTICLES))}
    inputs["sentences"] = SEGMENT.run_topics(Settings(), inputs)
    inputs["queries"] = StageResult(QUERIES.empty_table())
    inputs["concepts"] = WEIGH.run_topics(Settings(), inputs)
    return inputs


def iter_examples(topic_articles: Sequence[LabelledArticle]) -> Iterator[Example]:
    inputs = run_first_stages(topic_articles)
    topic = TopicSentences(inputs["articles"].table, inputs["sentences"].table)
    located_sentences, sentences, articles = build_scorer_inputs(
        topic, ConceptIndex(inputs["concepts"].table), Settings().words, has_query=False
    )
    features = compute_sentence_features(sentences, articles) if located_sentences else []
    for sentence, row in zip(located_sentences, features, strict=True):
        article = topic_articles[sentence.article_index]
        if targets := compute_targets(article, sentence.sentence.span.start):
            yield Example(row, targets, article.topic_id, article.fold)


def read_examples(data_directory: Path) -> list[Example]:
    examples: list[Example] = []
    rng = random.Random(0)
    for _, group in groupby(
        read_labelled_articles(data_directory), lambda article: article.topic_id
    ):
        articles = list(group)
        examples += iter_examples(articles)
        sampled_indices = sorted(
            rng.sample(range(len(articles)), min(len(articles), rng.randint(2, 5)))
        )
        shortened_articles = [shorten_article(articles[index], rng) for index in sampled_indices]
        examples += (
            example._replace(is_shortened=True) for example in iter_examples(shortened_articles)
        )
    return examples


def print_validation(examples: Sequence[Example], predictions: np.ndarray) -> None:
    targets = np.array([example.targets for example in examples], float)
    for index, name in enumerate(SentenceScores._fields):
        is_labelled = ~np.isnan(targets[:, index])
        roc_auc = roc_auc_score(targets[is_labelled, index] > 0.5, predictions[is_labelled, index])
        print(f"{name}: area under the ROC curve {roc_auc:.3f}")
    topic_ids = np.array([example.topic_id for example in examples])
    indices_by_topic = [np.flatnonzero(topic_ids == topic_id) for topic_id in np.unique(topic_ids)]
    chosen_targets = np.array(
        [targets[indices[predictions[indices, 0].argmax()], 0] for indices in indices_by_topic]
    )
    best_targets = np.array([targets[indices, 0].max() for indices in indices_by_topic])
    print(
        f"Opener target in {len(indices_by_topic)} topics: "
        f"chosen {chosen_targets.mean():.3f}, best {best_targets.mean():.3f}"
        f"; the best is chosen in {np.mean(chosen_targets == best_targets):.0%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--no-validation", dest="validate", action="store_false")
    arguments = parser.parse_args()
    examples = read_examples(arguments.data)
    rows = [example.features for example in examples]
    targets = np.array([example.targets for example in examples], float)
    if arguments.validate:
        folds = np.array([example.fold for example in examples])
        predictions = predict_out_of_fold(rows, targets, folds, PARAMETERS)
        original_indices = [
            index
            for index, example in enumerate(examples)
            if example.fold >= 0 and not example.is_shortened
        ]
        print_validation(
            [examples[index] for index in original_indices], predictions[original_indices]
        )
    save_network(fit_network(rows, targets, PARAMETERS), SCORER_MODEL_PATH)


if __name__ == "__main__":
    main()
