"""Decide whether a passage answers a question, using a cross-encoder trained on MS MARCO."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, partial
from typing import TYPE_CHECKING

from nutgraf.models.runtime.hub import load_with_download_fallback

if TYPE_CHECKING:
    from sentence_transformers import CrossEncoder

_MIN_LOGIT = -2.5


def has_answering_passage(question: str, passages: Sequence[str], model_name: str) -> bool:
    """Return whether any of `passages` answers `question`, stopping at the first that does."""
    from torch.nn import Identity

    predict_logits = partial(
        load_reranker(model_name).predict, activation_fn=Identity(), show_progress_bar=False
    )
    return any(predict_logits([(question, passage)])[0] >= _MIN_LOGIT for passage in passages)


@cache
def load_reranker(name: str) -> CrossEncoder:
    from sentence_transformers import CrossEncoder
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    load_model = partial(CrossEncoder, name, device="cpu")
    reranker: CrossEncoder = load_with_download_fallback(
        load_model,
        f'Cannot load the reranker embed.judge={name!r}. Set `embed.judge = ""` to disable it.',
    )
    return reranker
