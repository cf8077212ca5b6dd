"""Constraints on the package structure that import-linter cannot express."""

from collections import Counter
from pathlib import Path

import nutgraf

MAX_MODULES_PER_PACKAGE = 15


def test_no_package_exceeds_the_module_limit():
    module_counts = Counter(
        path.parent
        for path in Path(nutgraf.__file__).parent.rglob("*.py")
        if path.name != "__init__.py"
    )
    package, module_count = module_counts.most_common(1)[0]
    assert module_count <= MAX_MODULES_PER_PACKAGE, f"{package} has {module_count} modules"
