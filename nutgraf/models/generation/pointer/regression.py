"""SummRec: support vector regression from a sentence's encoding to its ROUGE-L recall."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from nutgraf.errors import SettingsError
from nutgraf.models.generation.importance import compute_cosine_importance, compute_summary_recall
from nutgraf.models.generation.mmr import Scores
from nutgraf.models.generation.pointer.examples import extract_sentences
from nutgraf.models.generation.pointer.network import PointerNetwork
from nutgraf.models.generation.pointer.vocabulary import PAD_ID, tokenize_sentence


def fit_regression(
    network: PointerNetwork, pairs: Iterable[tuple[str, str]], *, max_sentences: int = 33_000
) -> dict[str, Tensor]:
    """Return the regression's weights and bias as an extra tensor for the checkpoint.

    The kernel is linear, so no support vectors from the training data are stored. Features and
    targets are centered within each article, because only the order of its sentences is used.
    """
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import LinearSVR

    article_features: list[Tensor] = []
    recalls: list[float] = []
    for article, summary in pairs:
        if len(recalls) >= max_sentences:
            break
        if sentences := extract_sentences(article, max_sentences=100):
            # Float64 centers the topic vector, which is constant here, to exactly zero.
            vectors = _compute_features(network, [sentences]).double()
            targets = compute_summary_recall(sentences, [summary])
            article_features.append(vectors - vectors.mean(0))
            recalls += (targets - targets.mean()).tolist()
    scaler = StandardScaler()
    features = scaler.fit_transform(torch.cat(article_features).numpy())
    svr = LinearSVR(C=0.01, epsilon=0.01, loss="squared_epsilon_insensitive", dual=False)
    weights = svr.fit(features, recalls).coef_ / scaler.scale_
    bias = svr.intercept_ - weights @ scaler.mean_
    return {"regression": torch.tensor(np.append(weights, bias), dtype=torch.float32)}


def predict_recall(
    network: PointerNetwork, extra_tensors: Mapping[str, Tensor], articles: Sequence[Sequence[str]]
) -> Scores:
    """Return the predicted recall of every sentence of `articles`, up to a shared constant."""
    if "regression" not in extra_tensors:
        raise SettingsError(
            "importance='summrec' requires the checkpoint's 'regression' tensor, which is missing. "
            "Run `nutgraf train generator` to completion."
        )
    if not any(articles):
        return np.zeros(0)
    weights = extra_tensors["regression"]
    # A checkpoint of release 0.1.0 has no weights for the last three features.
    features = _compute_features(network, articles)[:, : len(weights) - 1]
    return (features @ weights[:-1] + weights[-1]).double().numpy()


@torch.no_grad()
def _compute_features(network: PointerNetwork, articles: Sequence[Sequence[str]]) -> Tensor:
    """Return each sentence's length, positions, topic similarity, vector and topic vector.

    Three more features follow: log length, reciprocal position and TF-IDF similarity to the topic.
    Without these three, a linear model ranks by length and ignores position and topic similarity.
    """
    sentences = [
        [network.vocabulary.get_input_id(token.word) for token in tokenize_sentence(sentence)]
        for article in articles
        for sentence in article
    ]
    input_ids = pad_sequence([*map(torch.tensor, sentences)], True)
    input_ids = input_ids.to(network.energy_weights.device)
    vectors = network.encode_source(input_ids, (input_ids != PAD_ID).sum(1)).final_states.cpu()
    topic_vectors = vectors.mean(0).expand_as(vectors)
    positions = [(i, i / len(article)) for article in articles for i in range(len(article))]
    surface_features = torch.tensor(
        [(len(ids), *position) for ids, position in zip(sentences, positions, strict=True)]
    )
    similarities = torch.cosine_similarity(vectors, topic_vectors)[:, None]
    lengths, indices, _ = surface_features.T
    term_similarities = compute_cosine_importance([*chain.from_iterable(articles)])
    added_features = lengths.log(), 1 / (1 + indices), torch.tensor(term_similarities).float()
    return torch.column_stack(
        [surface_features, similarities, vectors, topic_vectors, *added_features]
    )
