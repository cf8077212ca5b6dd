"""Nutgraf: one short, cited summary per news topic."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["ask", "read_articles", "read_sentences", "read_summaries", "run", "summarize"]

if TYPE_CHECKING:
    from nutgraf.api import ask, read_articles, read_sentences, read_summaries, run, summarize
else:  # hidden from type checkers, which would otherwise accept any attribute name

    def __getattr__(name: str) -> object:
        # Import lazily, so that `nutgraf --help` does not load pandas.
        if name in __all__:
            return getattr(import_module("nutgraf.api"), name)
        raise AttributeError(f"module 'nutgraf' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
