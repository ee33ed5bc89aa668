#!/usr/bin/env python3
"""Measure keyroll against its rivals, in one run, on generated data, checking every output.

Needs Linux, Python 3.11, hyperfine and GnuCOBOL (Debian: hyperfine gnucobol3), and 30 GB of disk.
copybook-cli, pyarrow, Polars and DuckDB are used if they are installed.
"""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

import converting
import feeding
import rolling
import shapes
import viewing
from harness import PROJECT, Bench

PARTS = {
    "merge": rolling.merge,
    "year-end": rolling.year_end,
    "daily": rolling.daily,
    "shapes": shapes.shapes,
    "full-feed": feeding.full_feed,
    "exit": feeding.write_exit,
    "convert": converting.convert,
    "views": viewing.views,
    "allocation": viewing.allocation,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="run just this part")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the data's size")
    parser.add_argument("--rounds", type=int, default=9, help="timed runs of each command")
    parser.add_argument("--folder", default=PROJECT / "target", help="on the disk to measure")
    options = parser.parse_args()
    for tool in ["cargo", "hyperfine", "cobc"]:
        if not shutil.which(tool):
            parser.error(f"{tool} is not installed")
    build = ["cargo", "build", "--release", "--locked", "--bins", "--example", "generate"]
    subprocess.run([*build, "--target-dir", "target"], cwd=PROJECT, check=True)
    with tempfile.TemporaryDirectory(dir=options.folder, prefix="bench-") as folder:
        bench = Bench(Path(folder), options.scale, options.rounds)
        for name in options.only or PARTS:
            print(f"{name}:", flush=True)
            PARTS[name](bench)
    print("\n| measure | result | target | |\n| --- | --- | --- | --- |", *bench.rows, sep="\n")


if __name__ == "__main__":
    main()
