import pytest

from nutgraf.storage.schemas import SUMMARIES


@pytest.fixture(scope="session")
def make_row():
    """Return a factory of summary rows whose sentences are `passages` of one article's `text`."""

    def build_row(number, text, passages, *, kind="copied", **overrides):
        article = {"article_id": f"a{number}", "version": f"v{number}", "published": "2020-01-15"}
        article |= {name: overrides.pop(name, None) for name in ("title", "url", "source")}

        def build_sentence(passage):
            start = text.index(passage)
            citation = {"version": f"v{number}", "start": start, "end": start + len(passage)}
            return {"text": passage, "kind": kind, "citations": [citation], "role": None}

        return dict.fromkeys(["date", *SUMMARIES.names]) | {
            "topic_id": f"t{number}",
            "thread_id": f"t{number}",
            "rank": number,
            "article_count": 1,
            "headline": f"Topic {number}",
            "summary": " ".join(passages),
            "sentences": list(map(build_sentence, passages)),
            "articles": [article],
            **overrides,
        }

    return build_row


@pytest.fixture(scope="session")
def markup_text():
    return "</script></title><img src=x onerror=\"document.title='run'\"> <!-- &amp; ]]> {{ 7*7 }}"
