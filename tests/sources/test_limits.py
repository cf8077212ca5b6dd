import gzip
import json
import subprocess
import sys
import zipfile

import pytest

from nutgraf.sources import limits

VALID_LINE = '{"text": "Snow fell."}\n'
# Unlike a wall-clock timeout, limits on CPU time and memory do not depend on system load.
RESOURCE_LIMITED_SCRIPT = """
import json, resource, sys
from nutgraf.sources.discovery import find_files
from nutgraf.tasks.ingestion.validation import read_files

resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
baseline_bytes = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (baseline_bytes + 400_000_000,) * 2)
reasons = {}
for file in find_files(sys.argv[1:]):
    records = read_files([file], "UTC")
    reasons[file.name] = sorted({getattr(record, "reason", "article") for record in records})
print(json.dumps(reasons))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="requires /proc and RLIMIT_DATA")
def test_read_files_rejects_oversized_input_with_bounded_memory_and_time(tmp_path):
    gzip_bomb = gzip.compress(b"x" * 10_000_000) * 500
    long_text = "x" * (limits.MAX_RECORD_CHARACTERS + 1)
    long_json = f'{{"text": "{long_text}"}}\n{VALID_LINE}'
    entities = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(12))
    # Each case has the content and the expected substrings of the sorted reasons, joined by "|".
    cases = {
        "bomb.jsonl.gz": (gzip_bomb, "compression ratio exceeds|longer than the limit of 16"),
        "bomb.txt.gz": (gzip_bomb, "larger than the limit"),
        "long.jsonl": (long_json, "article|longer than the limit of 16"),
        "long.json": (long_json, "article|longer than the limit of 16"),
        "long.csv": (f'id,text\n1,"{long_text}"\n2,Snow.\n', "article|longer than the limit of 16"),
        "long.txt": (long_text[: limits.MAX_ARTICLE_CHARACTERS + 1], "longer than the limit of 5"),
        "deep.jsonl": (VALID_LINE + '{"a":' * 100_000, "article|nested deeper"),
        "nested.json": ('{"text": "x", "a": ' + "[" * 60 + "]" * 60 + "}", "nested deeper"),
        "invalid.jsonl": ("x\n" * 1_000_000, "not valid JSON|consecutive rejects"),
        "quotes.csv": ("id,text\n" + 'a","b\n' * 50_000, "unbalanced quotes"),
        "wide.html": ("<html>" + "<b>x" * 200_000, "100,000 elements"),
        "laughs.rss": (f'<!DOCTYPE a [<!ENTITY e0 "ha">{entities}]><rss>&e12;</rss>', "entities"),
    }
    for name, (content, _) in cases.items():
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as workbook:
        workbook.writestr("xl/sharedStrings.xml", b" " * 60_000_000)
    cases["bomb.xlsx"] = (None, "compression ratio exceeds")

    command = [sys.executable, "-c", RESOURCE_LIMITED_SCRIPT, tmp_path]
    reasons = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    for name, (_, expected) in cases.items():
        (tmp_path / name).unlink()
        for reason, substring in zip(reasons[name], expected.split("|"), strict=True):
            assert substring in reason, name
