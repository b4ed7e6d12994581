#!/usr/bin/env python3
"""Times the exports of a database, as the median of three runs into new folders."""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path


def seconds_to_export(program: Path, database: Path, format_name: str) -> float:
    with tempfile.TemporaryDirectory(dir=database.parent) as scratch:
        words = ["export", database, Path(scratch, "out"), "--format", format_name, "--quiet"]
        start = time.perf_counter()
        subprocess.check_output([program, *map(str, words)])
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", type=Path)
    parser.add_argument("formats", nargs="+")
    parser.add_argument("--tiepoint", type=Path, default=Path("build/tiepoint"))
    args = parser.parse_args()
    for format_name in args.formats:
        runs = [seconds_to_export(args.tiepoint, args.database, format_name) for _ in range(3)]
        print(f"{format_name}: {statistics.median(runs):.2f} s")


if __name__ == "__main__":
    main()
