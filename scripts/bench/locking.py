"""The share of a roll's processor time that it spends holding the reader's or the writer's lock.

Work under a lock runs on one processor at a time, so this share bounds how many a roll can use.
"""

import json
import os
import statistics
from collections.abc import Iterator
from dataclasses import replace

from checking import CHECKED, CSV, EVENTS, PLAIN, RECORDS, VARIABLE, verified_roll
from harness import KEYROLL, Bench
from rolling import Roll, year_end_roll

LOCKS = ["reader_lock_us", "writer_lock_us"]
LIMIT_PERCENT = 10
THREADS = max(2, len(os.sched_getaffinity(0)))
EXTRACTS = replace(PLAIN, folder="extracts", settings=EVENTS + '[output.listed]\nformat = "csv"\n')
EXTRACT_VIEWS = """
VIEW copied READS transaction FROM FEED ENDVIEW
VIEW listed READS transaction FROM FEED ENDVIEW
"""


def extracts_roll(bench: Bench, records: int) -> Roll:
    roll = verified_roll(bench, EXTRACTS, records, EXTRACT_VIEWS)
    rolled = f"{roll.name}/rolled"
    bench.shell(f"cmp {rolled}/out/*/copied.dat {roll.feed}")
    encode = f"{KEYROLL} encode {rolled}/out/*/listed.csv --copybook {rolled}/STORED.cpy"
    bench.shell(f"{encode} | cmp - {roll.feed}")
    return roll


def rolls(bench: Bench) -> Iterator[tuple[str, Roll]]:
    """Each roll and its title. One is set up only when it is wanted, to spare the disk."""
    records = int(RECORDS * bench.scale)
    for feed in [PLAIN, CHECKED, VARIABLE, CSV]:
        yield feed.title, verified_roll(bench, feed, records)
    yield "raw and CSV extracts", extracts_roll(bench, records)
    yield "year end", year_end_roll(bench)
    yield "year end, split by alternating values", year_end_roll(bench, 'split_by = "STATE"\n')


def percent_held(bench: Bench, roll: Roll) -> list[float] | None:
    """The share for each lock in one roll, or None if the report does not give it."""
    bench.shell(f"{roll.prepare} && sync")
    command = f"{roll.keyroll} --threads {THREADS} --report - > report.json"
    processor_us = bench.processor_seconds(command, roll.exit_code) * 1e6
    workers = json.loads((bench.folder / "report.json").read_text())["workers"]
    if not all(lock in workers[0] for lock in LOCKS):
        return None
    return [100 * sum(worker[lock] for worker in workers) / processor_us for lock in LOCKS]


def locks(bench: Bench) -> None:
    for title, roll in rolls(bench):
        rounds = [shares for _ in range(bench.rounds) if (shares := percent_held(bench, roll))]
        bench.shell(f"rm -rf {roll.name}")
        if not rounds:
            print(f"  skipped: this keyroll does not report {' or '.join(LOCKS)}")
            break
        reader, writer = map(statistics.median, zip(*rounds, strict=True))
        print(f"  {reader:6.2f}% the reader's  {writer:6.2f}% the writer's  {title}")
        held = statistics.median(map(sum, rounds))
        bench.results.at_most(f"{title}: % of processor time under a lock", held, LIMIT_PERCENT)
    bench.shell("rm -rf t report.json")
