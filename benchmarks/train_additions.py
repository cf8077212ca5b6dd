"""Fit the addition scorer in nutgraf/data, and print its cross-validated scores.

Usage: python benchmarks/train_additions.py DATA [--no-validation]

Run train_scorer.py first: the sentence scores are input features. `addition_labels.tsv` has
model-labelled pairs of an opener and a sentence of another article, each as an article id and a
character offset.

A label is 0 (harmful), 1 (repetitive), 2 (minor), 3 (important) or 4 (a later state), followed by
`e` if the sentence reports a separate event.
"""

import argparse
import csv
from collections import defaultdict
from itertools import groupby
from pathlib import Path

import numpy as np
from network_training import Hyperparameters, fit_network, predict_out_of_fold, save_network
from sentence_labels import read_labelled_articles
from sklearn.metrics import roc_auc_score
from train_scorer import run_first_stages

from nutgraf.config import Settings
from nutgraf.models.passages.additions import (
    ADDITION_MODEL_PATH,
    AdditionScores,
    compute_addition_features,
)
from nutgraf.tasks.stages.passages.anchor import build_passage, build_pool
from nutgraf.tasks.stages.passages.score import SCORE
from nutgraf.tasks.topic_sentences import TopicSentences

LABELS_PATH = Path(__file__).with_name("addition_labels.tsv")
VALUE_TARGETS = [0, 0, 0.3, 0.8, 1]
PARAMETERS = Hyperparameters(epoch_count=25, batch_size=128, string_scale=0.05, weight_decay=0.4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--no-validation", dest="validate", action="store_false")
    arguments = parser.parse_args()
    labels_by_topic = defaultdict(list)
    with LABELS_PATH.open(encoding="utf-8") as file:
        for label in csv.DictReader(file, delimiter="\t"):
            labels_by_topic[label["topic_id"]].append(label)

    rows, targets, folds = [], [], []
    for topic_id, group in groupby(
        read_labelled_articles(arguments.data), lambda article: article.topic_id
    ):
        if topic_id not in labels_by_topic:
            continue
        articles = list(group)
        inputs = run_first_stages(articles)
        topic = TopicSentences(inputs["articles"].table, inputs["sentences"].table)
        pool = build_pool(topic, SCORE.run_topics(Settings(), inputs).table)
        sentence_by_offset = {
            (topic.article_ids[sentence.article_index], str(sentence.row.span[0])): sentence
            for sentence in pool
        }
        for label in labels_by_topic[topic_id]:
            opener = sentence_by_offset.get((label["opener_article_id"], label["opener_start"]))
            addition = sentence_by_offset.get((label["article_id"], label["start"]))
            if opener and addition:
                passage, rating = build_passage(opener, pool), int(label["label"][0])
                rows.append(
                    compute_addition_features(opener.model_input, passage, addition.model_input)
                )
                is_separate = label["label"].endswith("e")
                targets.append([VALUE_TARGETS[rating], rating < 2, rating == 4, is_separate])
                folds.append(articles[0].fold)
    target_matrix = np.array(targets, float)
    if arguments.validate:
        predictions = predict_out_of_fold(rows, target_matrix, np.array(folds), PARAMETERS)
        for index, name in enumerate(AdditionScores._fields):
            roc_auc = roc_auc_score(target_matrix[:, index] > 0.5, predictions[:, index])
            mean_target = target_matrix[:, index].mean()
            print(f"{name}: mean {mean_target:.2f}, area under the ROC curve {roc_auc:.3f}")
    save_network(fit_network(rows, target_matrix, PARAMETERS), ADDITION_MODEL_PATH)


if __name__ == "__main__":
    main()
