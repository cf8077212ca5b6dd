"""The settings and the hypotheses of the beam search."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, Protocol, Self, TypeVar


class PartialSummary(Protocol):
    """An incomplete summary. It is immutable, so beams with a common prefix can share it."""

    @property
    def sentences(self) -> Sequence[str]:
        """The encoder's input sentences."""

    @property
    def attention_weights(self) -> Mapping[int, float]:
        """The weight of each attended sentence, by index. Empty when the summary is complete."""

    def add_draft(self, draft: str) -> Self:
        """Return the summary that results from generating the sentence `draft`."""


SummaryT = TypeVar("SummaryT", bound=PartialSummary)
DraftAdder = Callable[[Sequence[tuple[SummaryT, str]]], list[SummaryT]]
"""Calls `add_draft` for each (summary, draft), or computes the same results as one batch."""


@dataclass(frozen=True)
class SearchSettings:
    beam_count: int
    min_steps: int  # the end token is masked for this number of steps
    max_steps: int
    max_sentence_steps: int | None = None  # a sentence is terminated at this token count
    # If set, output is restricted to these words and those of the attended sentences.
    insertable_words: str | None = None
    copy_bonus: float = 0.0  # in nats, for each token that continues an attended sentence's n-gram
    max_attended_sentences: int | None = None  # a bound on `attention_weights`, to size tensors


class Beam(NamedTuple, Generic[SummaryT]):
    summary: SummaryT
    tokens: tuple[int, ...] = ()
    sentence_start: int = 0
    score: float = 0.0
