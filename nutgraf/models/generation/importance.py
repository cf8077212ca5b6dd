"""PG-MMR's sentence importance estimates: Cosine, and ROUGE-L recall (BestSummRec)."""

from collections.abc import Sequence

import numpy as np

from nutgraf.models.generation.mmr import Scores, compute_lcs_lengths, extract_terms


def compute_cosine_importance(sentences: Sequence[str]) -> Scores:
    """Return the TF-IDF cosine similarity of each sentence to the concatenated `sentences`."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    try:
        vectors = TfidfVectorizer(stop_words="english").fit_transform(
            [*sentences, " ".join(sentences)]
        )
    except ValueError:  # `sentences` contain only stop words
        return np.zeros(len(sentences))
    return np.asarray((vectors[:-1] @ vectors[-1].T).toarray()).ravel()


def compute_summary_recall(sentences: Sequence[str], references: Sequence[str]) -> Scores:
    """Return each sentence's ROUGE-L recall, averaged over `references`."""
    sentence_terms = [extract_terms(sentence) for sentence in sentences]
    recall = np.zeros(len(sentences))
    for reference_terms in map(extract_terms, references):
        lcs_lengths = compute_lcs_lengths(sentence_terms, reference_terms)
        recall += lcs_lengths / max(len(reference_terms), 1) / len(references)
    return recall
