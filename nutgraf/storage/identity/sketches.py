"""Bottom-k sketches of word sets (Broder, 1997), for estimating text similarity.

A sketch is a sorted array of 16-bit word hashes. It is exact for a text with few distinct words.
"""

import re
import zlib
from collections.abc import Iterable

import numpy as np

SKETCH_SIZE = 48
_HASH_TYPE = np.dtype("<u2")
_COARSE_MASK = 0xFFF0
_MIN_WORD_LENGTH = 4  # a language-independent filter for function words
_MIN_WORD_COUNT = 3
_WORD = re.compile(r"[^\W_]+")
# Thai, Japanese and Chinese have no spaces, so their character bigrams are used as words.
_UNSPACED_BIGRAM = re.compile(r"(?=([\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{2}))")


def extract_words(text: str) -> list[str]:
    """Return the distinct content words of `text`, in order of first occurrence."""
    tokens = _WORD.findall(text.casefold())
    if not text.isascii():
        tokens = _UNSPACED_BIGRAM.findall(text) + tokens
    words = list(dict.fromkeys(tokens))
    content_words = [
        word
        for word in words
        if len(word) >= _MIN_WORD_LENGTH or not word.isalpha() or word >= "\u0e00"
    ]
    return content_words if len(content_words) >= _MIN_WORD_COUNT else words


def build_sketch(words: Iterable[str]) -> bytes:
    hashes = sorted({zlib.crc32(word.encode()) >> 16 for word in words})
    return np.array(hashes[:SKETCH_SIZE], _HASH_TYPE).tobytes()


def unpack_sketch(sketch: bytes) -> list[int]:
    hashes: list[int] = np.frombuffer(sketch, _HASH_TYPE).tolist()
    return hashes


def coarsen_sketch(sketch: bytes) -> bytes:
    """Truncate each hash to 12 bits, so that collisions prevent recovery of the words."""
    return (np.frombuffer(sketch, _HASH_TYPE) & _COARSE_MASK).astype(_HASH_TYPE).tobytes()


def estimate_similarity(first_sketch: bytes, second_sketch: bytes) -> float:
    """Return the Dice coefficient of two sketched word sets, or 0 if either is empty."""
    if not first_sketch or not second_sketch:
        return 0.0
    pair = unpack_sketch(first_sketch), unpack_sketch(second_sketch)
    # A full sketch omits hashes above its maximum, so compare only hashes up to `limit`.
    limit = min((hashes[-1] for hashes in pair if len(hashes) == SKETCH_SIZE), default=1 << 16)
    first_set, second_set = ({value for value in hashes if value <= limit} for hashes in pair)
    return 2 * len(first_set & second_set) / (len(first_set) + len(second_set))
