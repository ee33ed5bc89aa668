"""What erasure, retention, `changes` and `export --spans` cost."""

import hashlib
import json
from collections.abc import Callable, Iterator
from itertools import chain, pairwise

from harness import KEYROLL, RECORD_BYTES, Bench, require
from rolling import (
    DAILY_KEYS,
    HEAP_LIMIT_MB,
    KEYS,
    SMALL_FEED,
    Roll,
    account_roll,
    fresh_copy,
    load,
    year_end_roll,
)

KEY, DATE = slice(12), slice(12, 20)
ERASED_KEYS = 10_000
HELD_KEYS = 1000
RETENTION = 'retain = "30 days"\nhold = "../../held.txt"\n'
CUT_OFF = "20251203".encode("cp037")
"""For the roll of 2026-01-02. The versions that `annual` replaced expire: about a quarter."""
EXPIRED = "out/2026-01-02/account.expired.dat"


def write_keys(bench: Bench, name: str, count: int, among: int, first: int = 0) -> set[bytes]:
    """Write a file of keys that are spread evenly over the generator's, and return their bytes."""
    stored = int(among * bench.scale)
    count = min(count, stored // 10)
    keys = [f"AC{100 * (first + number * stored // count):010}" for number in range(count)]
    (bench.folder / name).write_text("".join(f"{key}\n" for key in keys))
    return {key.encode("cp037") for key in keys}


def records(bench: Bench, name: str) -> Iterator[bytes]:
    with (bench.folder / name).open("rb") as file:
        yield from iter(lambda: file.read(RECORD_BYTES), b"")


def check_rest(
    bench: Bench, name: str, before: str, leaves: Callable[[bytes, bytes], bool]
) -> tuple[int, str]:
    """Check that NAME/rolled has the records of the file `before`, but for those that leave.

    `leaves` is given each record and the next. The result is those records' count and digest.
    """
    count, gone, rest = 0, hashlib.sha256(), hashlib.sha256()
    for record, later in pairwise(chain(records(bench, before), [b""])):
        has_left = leaves(record, later)
        (gone if has_left else rest).update(record)
        count += has_left
    bench.shell(f"{KEYROLL} -C {name}/rolled export account > rest.dat")
    require(count > 0 and bench.digest("rest.dat") == rest.hexdigest(), f"what stays in {name}")
    bench.shell("rm rest.dat")
    return count, gone.hexdigest()


def erase(name: str) -> str:
    return f"{KEYROLL} -C {name}/rolled erase --keys erased.txt --json"


def check_erase(bench: Bench) -> None:
    keys = write_keys(bench, "erased.txt", ERASED_KEYS, KEYS)
    bench.shell(f"{fresh_copy('y')} && {KEYROLL} -C y/rolled export account > before.dat")
    report = json.loads(bench.shell(erase("y")))
    count, _ = check_rest(bench, "y", "before.dat", lambda record, _: record[KEY] in keys)
    counts = report["keys"], report["entities"]["account"]["removed"]
    require(counts == (len(keys), count), "the counts of the erasure")
    bench.shell("rm before.dat")


def expiring_roll(bench: Bench) -> Roll:
    """The checked year end of the same files as `y` has, with retention."""
    held = write_keys(bench, "held.txt", HELD_KEYS, KEYS)

    def expires(record: bytes, later: bytes) -> bool:
        return later[KEY] == record[KEY] and later[DATE] <= CUT_OFF and record[KEY] not in held

    bench.shell("mkdir e && ln y/*.dat e")
    load(bench, "e", "2025-12-31", RETENTION)
    roll = account_roll(bench, "e", {})
    count, digest = check_rest(bench, "e", "e/expected.dat", expires)
    require(bench.digest(f"e/rolled/{EXPIRED}") == digest, "the expired records")
    roll.verify(bench, {"expired": count})
    return roll


def year_ends(bench: Bench) -> None:
    roll, expiring = year_end_roll(bench), expiring_roll(bench)
    check_erase(bench)
    commands = {
        "year-end roll": roll.command,
        "year-end roll with `retain`": expiring.command,
        "`erase`": f"{erase('y')} > /dev/null",
    }
    prepare = f"{roll.prepare} && {expiring.prepare} && sync"
    plain, retaining, erasing = bench.time(commands, prepare).values()
    bench.results.at_most("`erase` of 10,000 keys ÷ a year end", erasing / plain, 1)
    bench.results.at_most("year end with `retain` ÷ without", retaining / plain, 1.25)
    bench.shell("rm -r y e")


def changes(name: str) -> str:
    return f"{KEYROLL} -C {name}/rolled changes account --since 2026-01-01"


def check_changes(bench: Bench, name: str, expected: int) -> str:
    """Check that there is an update for each changed account, and return the rows."""
    text = bench.shell(changes(name))
    rows = [json.loads(line) for line in text.splitlines()]
    found = [(row["op"], row["date"], row["changed"]) for row in rows]
    update = ("update", "2026-01-02", ["STATE", "POSTINGS"])
    require(found == [update] * expected, f"the changes of {name}")
    return text


def check_spans(bench: Bench, name: str) -> None:
    """Check that there is a row for each version, and a current one for each key."""
    count = "awk '/,true\r?$/ { current++ } END { print NR - 1, current }'"
    found = bench.shell(f"{KEYROLL} -C {name}/rolled export account --spans | {count}").split()
    versions = (bench.folder / name / "expected.dat").stat().st_size // RECORD_BYTES
    require(found == [str(versions), str(int(DAILY_KEYS * bench.scale))], f"the spans of {name}")


def heaps(bench: Bench, name: str) -> dict[str, float]:
    """Each command's heap. NAME/rolled must have had its daily roll, and is used up."""
    readers = {
        "`changes`": changes(name),
        "`export --spans`": f"{KEYROLL} -C {name}/rolled export account --spans",
    }
    roll = Roll(name, "account", f"{name}/feed.dat")
    writers = {"`erase`": erase(name), "a roll with `retain`": f"{roll.keyroll} --into history"}
    found = {what: bench.peak_heap_mb(f"{line} > /dev/null") for what, line in readers.items()}
    for what, line in writers.items():
        found[what] = bench.peak_heap_mb(f"{line} > /dev/null", roll.prepare)
    require((bench.folder / name / "rolled" / EXPIRED).stat().st_size > 0, f"expiry in {name}")
    bench.shell(f"rm -r {name}")
    return found


def histories(bench: Bench) -> None:
    write_keys(bench, "held.txt", HELD_KEYS, DAILY_KEYS)
    # A key that is held cannot be erased, so these lie beside those.
    write_keys(bench, "erased.txt", ERASED_KEYS, DAILY_KEYS, first=1)
    factors, rows = {"d1": 1, "d10": 10}, set()
    for name, factor in factors.items():
        expected = bench.generate(name, DAILY_KEYS, SMALL_FEED, factor)
        load(bench, name, "2026-01-01", RETENTION)
        bench.shell(f"rm {name}/history.dat")
        account_roll(bench, name, expected)
        rows.add(check_changes(bench, name, expected["changed"]))
    require(len(rows) == 1, "the changes with more history")
    check_spans(bench, "d1")
    commands = {
        f"`changes`, history x{factor}": f"{changes(name)} > /dev/null"
        for name, factor in factors.items()
    }
    small, large = bench.time(commands, "true").values()
    bench.results.at_most("`changes`, 10 GB of history ÷ 1 GB", large / small, 1.5)
    less, more = (heaps(bench, name) for name in factors)
    for what in less:
        bench.results.at_most(f"heap of {what}, MB", max(less[what], more[what]), HEAP_LIMIT_MB)
        bench.results.note(f"heap of {what}, 10 GB of history ÷ 1 GB", more[what] / less[what])


def life(bench: Bench) -> None:
    year_ends(bench)
    histories(bench)
    bench.shell("rm held.txt erased.txt")
