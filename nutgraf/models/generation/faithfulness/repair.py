"""Repair of a draft by restoring a deleted span of its source."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

from nutgraf.models.english.lexicon import SPEECH_VERB_FORMS
from nutgraf.models.generation.faithfulness.alignment import Alignment

if TYPE_CHECKING:
    from spacy.tokens import Token


def restore_deleted_span(alignment: Alignment, missing_token: Token) -> str | None:
    """Return the draft with the deleted span that contains `missing_token` restored.

    Return None unless the draft's aligned words are a subsequence of a single source.
    """
    draft, source = alignment.draft.text, missing_token.doc.text
    pairs = [
        (word, origin) for word in alignment.draft_words if (origin := alignment.get_origin(word))
    ]
    if any(origin.doc is not missing_token.doc for _, origin in pairs) or any(
        left.i >= right.i for (_, left), (_, right) in pairwise(pairs)
    ):
        return None
    preceding_pairs = [(word, origin) for word, origin in pairs if origin.i < missing_token.i]
    following_pairs = pairs[len(preceding_pairs) :]
    prefix = draft[: _get_end_offset(preceding_pairs[-1][0])] if preceding_pairs else ""
    start = _get_end_offset(preceding_pairs[-1][1]) if preceding_pairs else 0
    if following_pairs:
        word, origin = following_pairs[0]
        return prefix + source[start : _get_end_offset(origin)] + draft[_get_end_offset(word) :]
    comma_offset = source.rfind(", ", start, missing_token.idx)
    is_attribution = (
        missing_token.lower_ in SPEECH_VERB_FORMS or missing_token.lower_ == "according"
    )
    if comma_offset >= 0 and is_attribution:
        return prefix + source[comma_offset:]  # only the attribution, as in ", the police said."
    return prefix + source[start:]


def _get_end_offset(token: Token) -> int:
    return token.idx + len(token)
