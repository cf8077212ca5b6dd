"""Time each feature through its public interface, against a baseline.

Usage: python benchmarks/speed.py DATA [--parts methods commands run backfill]

DATA holds duc2004, duc2006, timeline17 and cnndm. Each part runs in a separate process.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

BENCHMARK_DIRECTORY = Path(__file__).parent
BENCHMARKS = {
    "methods": ("methods.py", ""),
    "commands": ("commands.py", ""),
    "run": ("nightly.py", "cnndm"),
    "backfill": ("backfill.py", "timeline17"),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    arguments = parser.parse_args()
    for part in arguments.parts:
        script, dataset = BENCHMARKS[part]
        print(f"\n{script}, on {os.cpu_count()} cores", flush=True)
        subprocess.run(
            [sys.executable, BENCHMARK_DIRECTORY / script, arguments.data / dataset], check=True
        )
