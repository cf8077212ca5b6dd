"""Input size limits. Each far exceeds typical article data; larger input is rejected."""

MAX_ARTICLE_CHARACTERS = 5_000_000
MAX_FIELD_CHARACTERS = 10_000  # applies to ids, titles, URLs and source names
MAX_RECORD_CHARACTERS = 16_000_000
MAX_DOCUMENT_BYTES = 32_000_000  # applies to input loaded into memory: text files, pages, feeds
MAX_PAGE_ELEMENTS = 100_000
MAX_NESTING_DEPTH = 50
MAX_CONSECUTIVE_REJECTS = 50_000
DOWNLOAD_TIMEOUT_SECONDS = 60.0
MAX_DOWNLOAD_PAGES = 100  # applies to a chain of `next_url` links

RECORD_SIZE_MESSAGE = f"record is longer than the limit of {MAX_RECORD_CHARACTERS:,} characters"
DOCUMENT_SIZE_MESSAGE = f"content is larger than the limit of {MAX_DOCUMENT_BYTES:,} bytes"
NESTING_DEPTH_MESSAGE = f"record is nested deeper than the limit of {MAX_NESTING_DEPTH} levels"

_DECOMPRESSION_ALLOWANCE_BYTES = 40_000_000
_MAX_COMPRESSION_RATIO = 200


class UnreadableFileError(ValueError):
    """A file, or the remainder of it, cannot be read. The message becomes `Reject.reason`."""


def check_compression_ratio(compressed_bytes: int, decompressed_bytes: int) -> None:
    """Raise UnreadableFileError for a decompression bomb. News text has a ratio of about 10."""
    max_bytes = _DECOMPRESSION_ALLOWANCE_BYTES + _MAX_COMPRESSION_RATIO * compressed_bytes
    if decompressed_bytes > max_bytes:
        raise UnreadableFileError(
            f"compression ratio exceeds the limit of {_MAX_COMPRESSION_RATIO}; "
            "if the file is trusted, decompress it first"
        )
