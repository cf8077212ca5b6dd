"""Cluster sentences by embedding similarity."""

import pyarrow as pa

from nutgraf.config import ClusterSettings
from nutgraf.models.selection.clustering import cluster_by_complete_linkage
from nutgraf.tasks.schemas import ClusterRow
from nutgraf.tasks.stage import Stage
from nutgraf.tasks.stages.embed import read_vectors


def cluster_sentences(settings: ClusterSettings, *, embeddings: pa.Table) -> list[ClusterRow]:
    if not len(embeddings):
        return []
    sentence_ids, vectors = read_vectors(embeddings, "sentence")
    labels = cluster_by_complete_linkage(vectors @ vectors.T, settings.threshold)
    return [
        ClusterRow(sentence_id, int(label))
        for sentence_id, label in zip(sentence_ids, labels, strict=True)
    ]


CLUSTER = Stage("cluster", 1, ClusterRow, cluster_sentences, lambda settings: settings.cluster)
