"""The row type that every reader yields."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from nutgraf.storage.records import RejectCode


class RawRow(NamedTuple):
    """The unvalidated values of one record, or the error that prevented reading them."""

    number: int  # 1-based: the row of a table, the first line of a record, or else its index
    values: Mapping[str, object] = MappingProxyType({})
    error: str | None = None
    error_code: RejectCode = RejectCode.UNREADABLE_RECORD  # applies only if `error` is set
    raw_text: str = ""  # stored with the reject
    location_suffix: str = ""  # appended to the file name in messages, such as ", sheet Notes"
    is_feed_item: bool = False  # its `source` is a feed title, which may change
