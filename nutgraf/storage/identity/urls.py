"""Normalize the variants of an article's URL."""

import re
from itertools import product
from urllib.parse import SplitResult, parse_qsl, unquote, urlencode, urlsplit

_HOST_PREFIX = re.compile(r"^(?:www\d?|m|mobile|amp)\.(?=.+\.)")
_PATH_SUFFIX = re.compile(r"(?:/amp|/index\.(?:html?|php))$")
_TRACKING_PARAMETER = re.compile(
    r"""(?:utm|at|ns|mc|pk|mtm|itm|wt|ga|hs|ref|__twitter|guce)[_.].* | _ga | _gl | _hs.* | \w*clid
      | ref | referr?er | from | source | src | via | origin | share | feed | rss | amp | partner
      | campaign | cmp | cmpid | icid | ito | mod | ncid | ocid | smid | smtyp | xtor | igshid
      | (?:campaign|session|user|visitor|click|ad|affiliate|partner|share|tracking)_?id""",
    re.IGNORECASE | re.VERBOSE,
)
# If a path ends with a slug or a long number, only these parameters can select other content.
_ARTICLE_PATH = re.compile(r"(?:[^\W_]-[^\W_]{1,30}){3}|\d{6}")
_CONTENT_PARAMETER = re.compile(
    r"(?:\w*_|article|story|post|item|news)?id|p|page\w*|part|lang\w*|date", re.IGNORECASE
)


def canonicalize_url(url: str) -> str:
    """Return `url` without its scheme, host prefix, trailing slash, tracking and fragment."""
    if (parts := _split_url(url)) is None:
        return url
    host = _HOST_PREFIX.sub("", parts.netloc.lower()).removesuffix(":80").removesuffix(":443")
    path = _normalize_path(parts)
    route = parts.fragment if parts.fragment.startswith(("!", "/")) else ""
    return f"{host}{path}?{urlencode(sorted(_list_content_parameters(parts)))}#{route}"


def extract_ignored_components(url: str) -> set[tuple[str, str]]:
    """Return the parameters of `url` that `canonicalize_url` drops, and its fragment as "#"."""
    if (parts := _split_url(url)) is None:
        return set()
    components = {*parse_qsl(parts.query), *([("#", parts.fragment)] if parts.fragment else [])}
    return components.difference(_list_content_parameters(parts))


def list_url_spellings(url: str) -> set[str]:
    """Return `url` and its common variants, for comparison with digests of verbatim URLs."""
    if (parts := _split_url(url)) is None:
        return {url}
    host, path = _HOST_PREFIX.sub("", parts.netloc), parts.path.rstrip("/")
    queries = parts.query, urlencode(_list_content_parameters(parts))
    combinations = product(("http", "https"), (host, f"www.{host}"), (path, f"{path}/"), queries)
    return {url, *(SplitResult(*components, "").geturl() for components in combinations)}


def _split_url(url: str) -> SplitResult | None:
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    return parts if parts.netloc else None


def _normalize_path(parts: SplitResult) -> str:
    return _PATH_SUFFIX.sub("", unquote(parts.path).rstrip("/"))


def _is_article_path(path: str) -> bool:
    """Return whether `path` identifies an article, unlike "/press-and-media-centre/view.php"."""
    last_segment = path.rpartition("/")[2]
    return bool(_ARTICLE_PATH.search(path if any(map(str.isdigit, last_segment)) else last_segment))


def _list_content_parameters(parts: SplitResult) -> list[tuple[str, str]]:
    parameters = parse_qsl(parts.query, keep_blank_values=True) if parts.query else []
    if parameters and _is_article_path(_normalize_path(parts)):
        parameters = [item for item in parameters if _CONTENT_PARAMETER.fullmatch(item[0])]
    return [(name, value) for name, value in parameters if not _TRACKING_PARAMETER.fullmatch(name)]
