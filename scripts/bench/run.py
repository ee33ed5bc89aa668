#!/usr/bin/env python3
"""Measure keyroll against its rivals, in one run, on generated data, checking every output.

Needs Linux, Python 3.11, hyperfine and GnuCOBOL (Debian: hyperfine gnucobol3), and 35 GB of disk.
copybook-cli, pyarrow, Polars and DuckDB are used if they are installed.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import building
import checking
import converting
import feeding
import living
import locking
import nightly
import replaying
import rolling
import shapes
import sorting
import viewing
from harness import PROJECT, Bench

PARTS = {
    "merge": rolling.merge,
    "year-end": rolling.year_end,
    "daily": rolling.daily,
    "shapes": shapes.shapes,
    "full-feed": feeding.full_feed,
    "checked-feed": checking.checked_feed,
    "locks": locking.locks,
    "replay": replaying.replay,
    "life": living.life,
    "exit": feeding.write_exit,
    "convert": converting.convert,
    "lakehouse": converting.lakehouse,
    "nights": nightly.nights,
    "views": viewing.views,
    "sort": sorting.sort,
    "families": sorting.families,
    "sequence": nightly.sequence,
    "allocation": viewing.allocation,
}


def binary(path: str) -> Path:
    if not (found := shutil.which(path)):
        raise argparse.ArgumentTypeError(f"{path} is not a program")
    return Path(found).absolute()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="run just this part")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the data's size")
    parser.add_argument("--rounds", type=int, default=9, help="timed runs of each command")
    parser.add_argument("--folder", default=PROJECT / "target", help="on the disk to measure")
    parser.add_argument("--keyroll", type=binary, help="measure this binary, and build none")
    parser.add_argument("--generate", type=binary, help="use this generator, and build none")
    parser.add_argument("--against", type=binary, help="also time this keyroll binary, and compare")
    parser.add_argument("--skip-rivals", action="store_true", help="time keyroll's commands alone")
    options = parser.parse_args()
    builders = [] if options.keyroll and options.generate else ["cargo", "rustc"]
    for tool in [*builders, "hyperfine", "cobc"]:
        if not shutil.which(tool):
            parser.error(f"{tool} is not installed")
    keyroll = options.keyroll or building.build_keyroll()
    generator = options.generate or building.build_generator()
    Path(options.folder).mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=options.folder, prefix="bench-") as folder:
        bench = Bench(
            Path(folder),
            options.scale,
            options.rounds,
            keyroll,
            generator,
            options.against,
            times_rivals=not options.skip_rivals,
        )
        for name in options.only or PARTS:
            print(f"{name}:", flush=True)
            bench.results.part = name
            PARTS[name](bench)
    bench.results.publish()


if __name__ == "__main__":
    main()
