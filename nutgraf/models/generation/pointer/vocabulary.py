"""The pointer-generator's tokenizer and vocabulary."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

PAD_ID, UNKNOWN_ID, START_ID, END_ID, PERIOD_ID = range(5)
_RESERVED_WORDS = ("<pad>", "<unknown>", "<start>", "<end>", ".")
_TOKEN_PATTERN = re.compile(
    r"""(?:[a-z]\.){2,} | \d+(?:[.,:]\d+)+ | \w+?(?=n['’]t\b) | n['’]t\b
    | ['’](?:s|re|ve|ll|d|m)\b | \w+(?:\.(?=,|\s+\w))? | -- | `` | '' | \S""",
    re.VERBOSE | re.IGNORECASE,
)
_CANONICAL_PUNCTUATION = {
    "``": '"',
    "''": '"',
    "“": '"',
    "”": '"',
    "‘": "'",
    "`": "'",
    "—": "--",
    "_": "--",
}


class Token(NamedTuple):
    word: str  # lowercased, with canonical punctuation
    source_text: str
    has_leading_space: bool


def tokenize_sentence(sentence: str) -> list[Token]:
    """Tokenize `sentence`. The last token is a period, even after a closing quotation mark."""
    tokens = [
        Token(
            _CANONICAL_PUNCTUATION.get(match[0], match[0].lower().replace("’", "'")),
            match[0],
            match.start() == 0 or sentence[match.start() - 1].isspace(),
        )
        for match in _TOKEN_PATTERN.finditer(sentence)
    ]
    if [token.word for token in tokens[-2:]] == [".", '"']:
        tokens[-2:] = tokens[-1], tokens[-2]
    if tokens and tokens[-1].word != ".":
        tokens.append(Token(".", ".", False))
    return tokens


class Vocabulary:
    """Input words by descending frequency. The first `output_size` are also output words."""

    def __init__(self, words: Sequence[str], *, output_size: int, bucket_count: int) -> None:
        self.words = list(words)
        self.output_size = min(output_size, len(self.words))
        self.bucket_count = bucket_count
        self._word_ids = {word: index for index, word in enumerate(self.words)}

    def get_input_id(self, word: str) -> int:
        """Return the embedding index of `word`.

        Unknown words are hashed into `bucket_count` embeddings, so that the decoder can identify
        the last copied word and continue from that word's source position.
        """
        word_id = self._word_ids.get(word)
        if word_id is None:
            return len(self.words) + zlib.crc32(word.encode(errors="replace")) % self.bucket_count
        return word_id

    def assign_output_ids(self, source_words: Iterable[str]) -> dict[str, int]:
        """Return the output id of each of `source_words`; out-of-vocabulary words get new ids."""
        word_ids: dict[str, int] = {}
        next_id = self.output_size
        for word in dict.fromkeys(source_words):
            word_ids[word] = self.get_output_id(word)
            if word_ids[word] == UNKNOWN_ID:
                word_ids[word], next_id = next_id, next_id + 1
        return word_ids

    def get_output_id(self, word: str) -> int:
        """Return the id of `word` in the output vocabulary, or `UNKNOWN_ID`."""
        word_id = self._word_ids.get(word, UNKNOWN_ID)
        return word_id if word_id < self.output_size else UNKNOWN_ID


def select_vocabulary_words(texts: Iterable[Iterable[str]], max_words: int) -> list[str]:
    """Return the reserved words, then the words of `texts` by descending document frequency.

    Words that are rare in general English are excluded, so that a shared checkpoint does not leak
    names and numbers from its training data.
    """
    from wordfreq import zipf_frequency

    document_frequency = Counter(word for text in texts for word in dict.fromkeys(text))
    words = list(_RESERVED_WORDS)
    for word, _ in document_frequency.most_common():
        if len(words) == max_words:
            break
        if word == "." or (len(word) > 2 and any(map(str.isdigit, word))):
            continue
        is_punctuation = not any(map(str.isalnum, word))
        if is_punctuation or zipf_frequency(word, "en") >= 3:
            words.append(word)
    return words
