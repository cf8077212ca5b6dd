"""List the regular expressions whose CPU time grows faster than their input.

Usage: python -m benchmarks.pattern_growth [PACKAGE...]

The inputs are derived from each pattern: for every quantifier, a prefix that matches up to the
quantifier is followed by many copies of the quantified subpattern, or both are repeated together.
A pattern is timed with the methods that the source calls on it, since `search` can be quadratic
where `match` is linear.
"""

import ast
import re
import signal
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from re import _parser  # type: ignore[attr-defined]
from time import process_time
from typing import Any, NamedTuple

import nutgraf

ROOT = Path(nutgraf.__file__).parent
DEFAULT_PACKAGES = ("models", "sources", "tasks", "rendering")
SHORT_LENGTH, LONG_LENGTH = 1500, 12_000
MIN_SHORT_SECONDS = 0.0008  # A linear scan of SHORT_LENGTH characters is faster than this.
TIMEOUT_SECONDS = 0.5
ALPHABET = "aA1 .,-'\"\n\t<>(/_;:!é—"
CATEGORIES = {
    "CATEGORY_DIGIT": r"\d",
    "CATEGORY_NOT_DIGIT": r"\D",
    "CATEGORY_SPACE": r"\s",
    "CATEGORY_NOT_SPACE": r"\S",
    "CATEGORY_WORD": r"\w",
    "CATEGORY_NOT_WORD": r"\W",
}


class PatternUse(NamedTuple):
    name: str
    pattern: re.Pattern[str]
    method: str


def main() -> None:
    signal.signal(signal.SIGVTALRM, raise_timeout)
    uses = list(find_pattern_uses(sys.argv[1:] or DEFAULT_PACKAGES))
    slow_count = 0
    for name, pattern, method in uses:
        function = getattr(pattern, method)
        for prefix, unit in sorted(
            set(iter_worst_case_inputs(_parser.parse(pattern.pattern, pattern.flags)))
        ):
            short_seconds = measure_seconds(function, prefix, unit, SHORT_LENGTH)
            if short_seconds < MIN_SHORT_SECONDS:
                continue
            long_seconds = measure_seconds(function, prefix, unit, LONG_LENGTH)
            if long_seconds >= min(3 * short_seconds * LONG_LENGTH / SHORT_LENGTH, TIMEOUT_SECONDS):
                slow_count += 1
                times = f"{short_seconds * 1000:.0f} ms, {long_seconds * 1000:.0f} ms"
                print(f"{name}.{method}: {prefix!r} + {unit!r} * n: {times}", flush=True)
                break
    print(f"{slow_count} of {len(uses)} uses of a pattern are super-linear.")


def raise_timeout(*_: object) -> None:
    raise TimeoutError


def measure_seconds(
    function: Callable[[str], object], prefix: str, unit: str, length: int
) -> float:
    text = prefix + unit * (length // len(unit)) + "\x00"
    start_time = process_time()
    signal.setitimer(signal.ITIMER_VIRTUAL, TIMEOUT_SECONDS)
    try:
        function(text)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    except TimeoutError:
        return TIMEOUT_SECONDS
    return process_time() - start_time


def find_pattern_uses(packages: Any) -> Iterator[PatternUse]:
    """Yield the module-level patterns of `packages`, and the literal arguments of `re` calls."""
    source = "".join(path.read_text() for path in ROOT.rglob("*.py"))
    seen_patterns = set()
    for path in sorted(path for package in packages for path in (ROOT / package).rglob("*.py")):
        if "re." not in (module_source := path.read_text()):
            continue
        module_name = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        uses = []
        for name, value in vars(import_module(f"nutgraf.{module_name}")).items():
            scope = module_source if name.startswith("_") else source
            methods = re.findall(rf"\b{name}\.(?!pattern)(\w+)", scope) or ["search"]
            for pattern in iter_patterns(value, is_uncompiled=name.startswith("PATTERNS_")):
                uses += [(name, pattern, method) for method in methods]
        for node in ast.walk(ast.parse(module_source)):
            match node:
                case ast.Call(ast.Attribute(ast.Name("re"), method), [ast.Constant(str(text)), *_]):
                    if method not in ("compile", "escape"):
                        uses.append((f"line {node.lineno}", re.compile(text), method))
        for name, pattern, method in uses:
            method = method if method in ("match", "fullmatch", "search") else "findall"
            if (pattern, method) not in seen_patterns:
                seen_patterns.add((pattern, method))
                yield PatternUse(f"{module_name}:{name}", pattern, method)


def iter_patterns(value: object, is_uncompiled: bool) -> Iterator[re.Pattern[str]]:
    if isinstance(value, re.Pattern) and isinstance(value.pattern, str):
        yield value
    elif isinstance(value, str) and is_uncompiled:
        yield re.compile(value)
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from iter_patterns(item, is_uncompiled)


def iter_worst_case_inputs(nodes: Any, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield (prefix, repeated unit) pairs for the long repetitions in a parsed pattern."""
    for node in nodes:
        operator, argument = str(node[0]), node[1]
        if operator.endswith("_REPEAT") and argument[1] > SHORT_LENGTH:
            for body in {
                build_sample(argument[2], variant_index) for variant_index in range(len(ALPHABET))
            }:
                if body:
                    yield from ((prefix, body), ("", prefix + body), ("", f"{prefix}{body} "))
        for child in get_children(operator, argument):
            yield from iter_worst_case_inputs(child, prefix)
        prefix += build_sample([node], 0)


def get_children(operator: str, argument: Any) -> list[Any]:
    if operator == "BRANCH":
        return argument[1]
    if operator == "ATOMIC_GROUP":
        return [argument]
    has_child = operator.endswith("_REPEAT") or operator.startswith(("SUBPATTERN", "ASSERT"))
    return [argument[-1]] if has_child else []


def build_sample(nodes: Any, variant_index: int) -> str:
    """Return a text that matches `nodes` except assertions; `variant_index` picks branches."""
    text = ""
    for operator, argument in nodes:
        operator = str(operator)
        if operator == "LITERAL":
            text += chr(argument)
        elif operator in ("ANY", "NOT_LITERAL"):
            text += ALPHABET[variant_index]
        elif operator == "IN":
            members = list_class_members(argument)
            text += members[variant_index % len(members)]
        elif operator.endswith("_REPEAT"):
            text += build_sample(argument[2], variant_index) * max(argument[0], variant_index % 2)
        elif not operator.startswith("ASSERT") and (children := get_children(operator, argument)):
            text += build_sample(children[variant_index % len(children)], variant_index)
    return text


def list_class_members(items: Any) -> list[str]:
    members, is_negated = [], False
    for operator, argument in items:
        if str(operator) == "NEGATE":
            is_negated = True
        elif str(operator) == "CATEGORY":
            members += re.findall(CATEGORIES[str(argument)], ALPHABET)
        else:
            members.append(chr(argument[0] if str(operator) == "RANGE" else argument))
    return (
        [character for character in ALPHABET if character not in members] or ["x"]
        if is_negated
        else members
    )


if __name__ == "__main__":
    main()
