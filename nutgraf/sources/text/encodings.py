"""Determine the character encoding of a file, a download or a WARC record."""

import chardet
from w3lib.encoding import html_body_declared_encoding, resolve_encoding

DETECTION_BYTES = 1_000_000
# These encodings are detectable from the bytes, so they override the declared encoding.
_UNICODE_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Detection among all code pages is unreliable for text with only a few non-ASCII characters.
_DEFAULT_CODE_PAGE = "cp1252"
_PSEUDO_ENCODINGS = ("replacement", "x-user-defined")  # WHATWG names without a Python codec


def detect_encoding(data: bytes, charset: str | None = None) -> str:
    """Return the codec name for `data`: a detected Unicode encoding, or the declared encoding.

    `charset` is the label in an HTTP header, which overrides a <meta> tag or XML declaration.
    Labels have their WHATWG meaning: "ISO-8859-1" is Windows-1252, and unknown ones are ignored.
    """
    declared_encoding = resolve_encoding(charset or "") or _find_declared_code_page(data)
    if declared_encoding is None or declared_encoding in _PSEUDO_ENCODINGS:
        declared_encoding = _DEFAULT_CODE_PAGE
    detected_encoding = chardet.detect(
        data,
        max_bytes=DETECTION_BYTES,
        include_encodings=(*_UNICODE_ENCODINGS, declared_encoding),
        no_match_encoding=declared_encoding,
        compat_names=False,
    )["encoding"]
    if detected_encoding in (
        None,
        "ascii",
    ):  # Non-ASCII bytes may follow the first `DETECTION_BYTES`.
        return (
            "utf-8"
            if declared_encoding in (_DEFAULT_CODE_PAGE, "utf-16-le", "utf-16-be")
            else declared_encoding
        )
    return str(detected_encoding)


def _find_declared_code_page(data: bytes) -> str | None:
    markup = data[:DETECTION_BYTES].lstrip()
    # A <meta> tag inside a CSV or JSON field does not describe the file.
    declared_encoding = html_body_declared_encoding(markup) if markup.startswith(b"<") else None
    return None if declared_encoding == "utf-8" else declared_encoding
