"""Embed a topic's candidate sentences and its focus."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nutgraf.config import EmbedSettings
from nutgraf.models.scoring.embedding import embed_texts, get_embedder_fingerprint
from nutgraf.tasks.schemas import EmbeddingRole, EmbeddingRow, FocusRow
from nutgraf.tasks.stage import Stage, get_column_values
from nutgraf.tasks.stages.resolve import get_first_candidates
from nutgraf.tasks.tables import read_rows


def embed_candidates(
    settings: EmbedSettings, *, candidates: pa.Table, focus: pa.Table
) -> list[EmbeddingRow]:
    if not len(candidates):
        return []
    sentences, [focus_row] = get_first_candidates(candidates), read_rows(focus, FocusRow)
    texts = [*(row.text for row in sentences), focus_row.title, *focus_row.description]
    title_index = len(sentences)
    vectors = embed_texts(texts, settings, query_indices=range(title_index, len(texts)))
    return [
        *(
            EmbeddingRow("sentence", row.sentence_id, vector)
            for row, vector in zip(sentences, vectors[:title_index], strict=True)
        ),
        EmbeddingRow("title", None, vectors[title_index]),
        *(EmbeddingRow("description", None, vector) for vector in vectors[title_index + 1 :]),
    ]


def read_vectors(
    embeddings: pa.Table, role: EmbeddingRole
) -> tuple[list[int], NDArray[np.float32]]:
    """Return the sentence ids and the (text_count, dimension) matrix of the rows with `role`."""
    rows = embeddings.filter(embeddings["role"].to_numpy() == role)
    values = rows["vector"].combine_chunks().flatten().to_numpy()
    return get_column_values(rows, "sentence_id"), values.reshape(len(rows), -1)


EMBED = Stage(
    "embed",
    2,
    EmbeddingRow,
    embed_candidates,
    lambda settings: settings.embed,
    get_embedder_fingerprint,
)
