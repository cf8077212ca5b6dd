"""spaCy's tagger, dependency parser and entity recognizer."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING

from nutgraf.errors import SettingsError
from nutgraf.models.runtime.downloads import fetch_conda_package
from nutgraf.models.text.edits import Span
from nutgraf.models.text.sentences import Sentence

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc, Token

DEFAULT_PARSER = "en_core_web_sm"
_CONDA_PACKAGE = "noarch/spacy-model-en_core_web_sm-3.8.0-pyhd8ed1ab_0.conda"
_CONDA_PACKAGE_SHA256 = "27649bd0e680285e186c71d8e3e7ac393a6ead2b857b5fb45e391579280e4121"
MAX_PARSED_CHARACTERS = 2000
"""Parse time is quadratic in sentence length, so longer sentences are truncated to this limit."""

# spaCy's tokenizer is super-linear in word length, so words over 200 characters are split.
_WORD_PATTERN = re.compile(r"\S{1,200}")


@cache
def load_parser(name: str = DEFAULT_PARSER) -> Language:
    """Load the spaCy package or model directory `name`; the default is downloaded on first use."""
    import spacy
    from thinc.api import use_ops

    if name == DEFAULT_PARSER:
        name = str(
            fetch_conda_package(_CONDA_PACKAGE, _CONDA_PACKAGE_SHA256)
            / f"site-packages/{name}/{name}-3.8.0"
        )
    try:
        with use_ops("numpy", use_blis=False):  # NumPy multiplies matrices faster than BLIS
            return spacy.load(name)
    except OSError as error:
        raise SettingsError(
            f"Invalid parser={name!r}: expected an installed spaCy model or a model directory."
        ) from error


def get_parser_fingerprint(name: str) -> str:
    """Return a content identifier for the parser `name`, without loading the default parser."""
    if name == DEFAULT_PARSER:
        return _CONDA_PACKAGE_SHA256
    return str(load_parser(name).meta)


class ParsedArticle:
    """An article whose sentences are parsed lazily and individually."""

    def __init__(self, text: str, sentences: Sequence[Sentence], parser: Language) -> None:
        self.text = text
        self.sentences = sentences
        self.parser = parser
        self._docs: dict[int, Doc] = {}

    def get_doc(self, index: int) -> Doc:
        """Return the parse of sentence `index`: a single tree, without whitespace tokens."""
        if index not in self._docs:
            parse_sentences([(self, index)])
        return self._docs[index]

    @staticmethod
    def get_span(first_token: Token, last_token: Token | None = None) -> Span:
        """Return the article span of `first_token`, extended through `last_token` if given."""
        last_token = first_token if last_token is None else last_token
        starts = first_token.doc.user_data["starts"]
        return Span(starts[first_token.i], starts[last_token.i] + len(last_token))

    def _tokenize_sentence(self, index: int) -> Doc:
        start, end = self.sentences[index].span
        words: list[re.Match[str]] = []
        offsets: list[int] = []
        for word in _WORD_PATTERN.finditer(self.text, start, end):
            if len(offsets) >= MAX_PARSED_CHARACTERS:
                break
            words.append(word)
            offsets += range(word.start(), word.end() + 1)
        doc = self.parser.make_doc(" ".join(word[0] for word in words))
        doc.user_data["starts"] = [offsets[token.idx] for token in doc]
        for token in doc[1:]:
            token.is_sent_start = False
        return doc


def parse_sentences(requests: Iterable[tuple[ParsedArticle, int]]) -> None:
    """Parse and cache each (article, sentence index) in `requests`, batched for speed."""
    uncached_requests = list(
        dict.fromkeys((article, index) for article, index in requests if index not in article._docs)
    )
    if uncached_requests:
        docs = uncached_requests[0][0].parser.pipe(
            article._tokenize_sentence(index) for article, index in uncached_requests
        )
        for (article, index), doc in zip(uncached_requests, docs, strict=True):
            article._docs[index] = doc
