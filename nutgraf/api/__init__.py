"""The public Python API, which the `nutgraf` package exports. Only `run` needs Prefect."""

from nutgraf.api.reading import read_articles, read_sentences, read_summaries
from nutgraf.api.running import ask, run
from nutgraf.api.summarizing import summarize

__all__ = ["ask", "read_articles", "read_sentences", "read_summaries", "run", "summarize"]
