"""Header detection for tables that may have title or comment rows above the header."""

from collections import Counter
from collections.abc import Sequence

from nutgraf.sources.columns import find_candidate_columns, map_columns
from nutgraf.sources.options import InputOptions

HEADER_SEARCH_ROWS = 30


def score_header(cells: Sequence[str], options: InputOptions) -> tuple[int, int]:
    """Return a sort key: the recognized field count (`text` counts twice), then the cell count."""
    names = tuple(cell.strip() for cell in cells if 0 < len(cell.strip()) < 100)
    fields = {field for field, _ in find_candidate_columns(names, options)}
    return len(fields) + ("text" in fields), len(names)


def build_column_names(cells: Sequence[str], options: InputOptions) -> list[str]:
    """Return a unique name for each column. Raise TextColumnError as `map_columns` does."""
    names = [cell.strip() for cell in cells]
    while names and not names[-1]:
        names.pop()
    map_columns(tuple(names), options)
    name_counts = Counter[str]()
    for index, name in enumerate(names):
        name_counts[name] += 1
        if not name or name_counts[name] > 1:
            names[index] = f"{name or 'column'} {index + 1}"
    return names
