"""Find the secrets in a URL, and redact their literal and escaped forms from text."""

import re
from base64 import b64encode
from collections.abc import Callable
from urllib.parse import unquote

import httpx

_REPLACEMENT = "REDACTED"
_MIN_SECRET_LENGTH = 8  # A shorter value may also occur as a word of the article text.
_MIN_TOKEN_LENGTH = 12
_WORD_BOUNDARY = re.compile(r"[\W_\d]+|(?<=[a-z])(?=[A-Z])")
# Matches the end of a name whose words are separated by spaces. "keywords", "author" and "turkey"
# do not match.
_SECRET_NAME = re.compile(
    r"(?:token|secret|signature|credentials?|pass(?:word|wd|code|phrase)"
    r"|(?:api|app|access|auth|client|feed|license|pass|private|rss|secret|subscription|user)key"
    r"|\b(?:(?<!sort )(?<!search )key|o?auth|authorization|pass|pwd?|sig|hmac|jwt))$"
)
# The value of such a parameter selects articles, so it may occur in their text and is not secret.
_SELECTOR_NAME = re.compile(
    r"\b(?:q|query|search|keywords?|tags?|(?<!app )(?<!client )(?<!session )(?<!user )id)$"
)
_TOKEN_CHARACTERS = re.compile(r"[\w+/=.~-]+", re.ASCII)
_YEAR_OR_DATE = re.compile(r"(?<!\d)(?:19|20)\d\d(?:-?[01]\d-?[0-3]\d(?:T[\d:]+Z?)?)?(?!\d)")
_LETTER_DIGIT_BOUNDARY = re.compile(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])")
_FILE_SUFFIXES = re.compile(r"(?:\.[a-z][a-z\d]{1,6}){1,2}$")
_NAMED_ENTITIES = {"&": "amp", "<": "lt", ">": "gt", '"': "quot", "'": "apos"}


def create_redactor(*urls: httpx.URL, is_path_public: bool = False) -> Callable[[str], str]:
    """Return a function that replaces the secrets of `urls` in a text with "REDACTED".

    A secret is a password, a parameter with a name such as `api_key`, or a user name, parameter or
    path segment that looks like a random token.
    """
    patterns = {pattern for url in urls for pattern in _build_patterns(url, is_path_public)}
    if not patterns:
        return lambda text: text
    # Longer patterns come first, because one secret may be a prefix of another.
    secret_pattern = re.compile("|".join(sorted(patterns, key=lambda text: (-len(text), text))))
    return lambda text: secret_pattern.sub(_REPLACEMENT, text)


def _build_patterns(url: httpx.URL, is_path_public: bool) -> list[str]:
    secrets, patterns = [], []
    if url.userinfo:
        secrets.append(b64encode(f"{url.username}:{url.password}".encode()).decode().rstrip("="))
        if _is_token(url.username) or not (url.password or url.username.isalpha()):
            secrets.append(url.username)
        secrets.append(url.password)
        if 0 < len(url.password) < _MIN_SECRET_LENGTH:
            patterns.append(f"(?<=:){_build_escaped_pattern(url.password)}(?=@)")
    for parameter in url.query.decode().split("&"):
        name, has_value, value = map(unquote, parameter.partition("="))
        if not has_value:
            name, value = "", name
        if _is_secret_name(name) and 0 < len(value) < _MIN_SECRET_LENGTH:
            patterns.append(rf"(?<=\b{re.escape(name)}=){_build_escaped_pattern(value)}(?!\w)")
        elif _is_secret_name(name) or (
            _is_token(value) and not _SELECTOR_NAME.search(_split_name(name))
        ):
            secrets.append(value)
    if not is_path_public:
        segments = map(unquote, re.split("[/;]", url.raw_path.decode().partition("?")[0]))
        secrets += filter(_is_token, (_FILE_SUFFIXES.sub("", segment) for segment in segments))
    return patterns + [
        # Base64 padding is often dropped when a token is copied into a link.
        _build_escaped_pattern(secret.rstrip("=") or secret)
        + f"{_build_escaped_pattern('=')}{{0,{len(secret) - len(secret.rstrip('='))}}}"
        for secret in secrets
        if len(secret) >= _MIN_SECRET_LENGTH
    ]


def _is_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(_split_name(name)) is not None


def _split_name(name: str) -> str:
    return _WORD_BOUNDARY.sub(" ", name).strip().lower()


def _is_token(value: str) -> bool:
    """Distinguish a random token from a slug such as "election2024" or "covid19-vaccines"."""
    if len(value) < _MIN_TOKEN_LENGTH or not _TOKEN_CHARACTERS.fullmatch(value):
        return False
    undated_value = _YEAR_OR_DATE.sub("-", value)
    boundary_count = len(_LETTER_DIGIT_BOUNDARY.findall(undated_value))
    digit_count = sum(map(str.isdigit, undated_value))
    has_secret_word = any(map(_is_secret_name, _WORD_BOUNDARY.split(value)))
    run_length = max(map(len, re.split(r"[\W_]", undated_value)))
    has_long_run = run_length >= 16
    has_random_case = len(re.findall(r"[a-z][A-Z]", value)) >= len(value) / 6
    return (
        boundary_count >= 5
        or (run_length >= 10 and (boundary_count >= 3 or (boundary_count > 0 and digit_count >= 4)))
        or (has_long_run and boundary_count > 0)
        or (has_secret_word and (digit_count >= 3 or has_long_run))
        or (has_long_run and has_random_case)
    )


def _build_escaped_pattern(secret: str) -> str:
    """Match `secret` with any character escaped as in a URL (once or twice), XML or JSON."""
    pattern = ""
    for character in secret:
        spellings = []
        # A server may decode "+" in a query as a space, and encode a space as "+".
        for variant in "+ " if character in "+ " else character:
            code = ord(variant)
            percent_pattern = "".join(f"%(?:25)?{byte:02x}" for byte in variant.encode())
            spellings.append(rf"(?i:{percent_pattern}|&#0*{code};|&#x0*{code:x};|\\u{code:04x})")
            if variant in _NAMED_ENTITIES:
                spellings.append(f"&{_NAMED_ENTITIES[variant]};")
            spellings.append(rf"\\?{variant}" if variant in '/"' else re.escape(variant))
        pattern += f"(?:{'|'.join(spellings)})"
    return pattern
