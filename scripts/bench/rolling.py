"""The merge, the year-end roll and the daily roll."""

import json
import shlex

from harness import COPYBOOK, HERE, KEYROLL, RECORD_BYTES, Bench, require

TIERS = ["history", "annual", "monthly", "weekly"]
KEYS = 2_900_000
"""With their versions and the large feed, these make five million records: 1 GB."""
DAILY_KEYS = 5_000_000
"""1 GB of history."""
LARGE_FEED = 360_000
SMALL_FEED = 10_000
HEAP_LIMIT_MB = 128
DEFINITION = """
[entity.account]
copybook = "ACCOUNT.cpy"
kind = "snapshot"
key = ["ACCOUNT-NO"]
effective = "EFFECTIVE-DATE"
"""
POLARS = f"""
import functools
tiers = [polars.scan_parquet(f"m/{{name}}.parquet") for name in {[*TIERS, "feed"]}]
functools.reduce(lambda a, b: a.merge_sorted(b, "ACCOUNT-NO"), tiers).sink_parquet("out.dat")
"""
DUCKDB = """
duckdb.sql("SET enable_progress_bar = false")
duckdb.sql('''COPY (FROM 'm/*.parquet' ORDER BY "ACCOUNT-NO") TO 'out.dat' (FORMAT parquet)''')
"""
SAME_KEYS = """
keys = duckdb.sql('''SELECT "ACCOUNT-NO" FROM read_parquet('out.dat')''').fetchall()
assert keys == sorted(duckdb.sql('''SELECT "ACCOUNT-NO" FROM 'm/*.parquet' ''').fetchall())
"""


def build_cobol(bench: Bench) -> None:
    bench.shell(f"cobc -x -O2 -free -o match-merge {shlex.quote(str(HERE / 'match-merge.cob'))}")


def cobol(inputs: str, output: str) -> str:
    assigned = " ".join(f"DD_IN{n}={path}" for n, path in enumerate(inputs.split(), 1))
    return f"{assigned} DD_OUT={output} ./match-merge"


def files(folder: str, ending: str = "dat") -> str:
    return " ".join(f"{folder}/{name}.{ending}" for name in [*TIERS, "feed"])


def as_lines(bench: Bench, name: str) -> None:
    """Copy NAME.dat to NAME.txt for `sort`, with a line end in each record's last byte alone."""
    source, target = bench.folder / f"{name}.dat", bench.folder / f"{name}.txt"
    with source.open("rb") as records, target.open("wb") as lines:
        while block := bytearray(records.read(RECORD_BYTES << 16).replace(b"\n", b"\v")):
            block[RECORD_BYTES - 1 :: RECORD_BYTES] = b"\n" * (len(block) // RECORD_BYTES)
            lines.write(block)


def merge(bench: Bench) -> None:
    bench.generate("m", KEYS, int(LARGE_FEED * bench.scale))
    build_cobol(bench)
    for name in [*TIERS, "feed"]:
        as_lines(bench, f"m/{name}")
        bench.shell(f"{KEYROLL} decode m/{name}.dat --copybook {COPYBOOK} -o m/{name}.parquet")
    keyroll = f"{KEYROLL} merge {files('m')} --copybook {COPYBOOK} --key ACCOUNT-NO"
    commands = {
        "keyroll merge": f"{keyroll} > out.dat",
        "cat": f"cat {files('m')} > out.dat",
        "COBOL": cobol(files("m"), "out.dat"),
        "keyroll merge --kind current": f"{keyroll} --kind current > out.dat",
        "sort -m": f"LC_ALL=C sort -m -s -t '|' -k1.1,1.12 {files('m', 'txt')} > out.dat",
    }
    bench.shell(commands["sort -m"])
    by_sort = bench.digest("out.dat")
    for name in ["COBOL", "keyroll merge"]:
        bench.shell(f"{commands[name]} && mv out.dat '{name}.dat'")
    require(bench.digest("keyroll merge.dat") == bench.digest("COBOL.dat"), "merge and COBOL")
    as_lines(bench, "keyroll merge")
    require(bench.digest("keyroll merge.txt") == by_sort, "merge and sort -m")
    frames = {"Polars": bench.python("polars", POLARS), "DuckDB": bench.python("duckdb", DUCKDB)}
    for name, command in frames.items():
        if command and (check := bench.python("duckdb", SAME_KEYS)):
            bench.shell(f"{command} && {check}")
            commands[name] = command
    bench.shell("rm *.dat *.txt && sync")

    seconds = bench.time(commands, prepare="rm -f out.dat")
    bench.at_most("`merge` ÷ `cat`", seconds["keyroll merge"] / seconds["cat"], 0.85)
    bench.at_least("tuned COBOL ÷ `merge`", seconds["COBOL"] / seconds["keyroll merge"], 3)
    for name in frames.keys() & seconds.keys():
        bench.at_least(f"{name} on Parquet ÷ `merge`", seconds[name] / seconds["keyroll merge"], 8)
    bench.note("`sort -m` ÷ `merge`", seconds["sort -m"] / seconds["keyroll merge"])
    current = seconds["keyroll merge --kind current"]
    bench.note("`merge --kind current` ÷ `cat`", current / seconds["cat"])
    heap = bench.peak_heap_mb(commands["keyroll merge"])
    bench.at_most("heap of `merge`, MB", heap, HEAP_LIMIT_MB)
    bench.shell("rm -r m out.dat")


def load(bench: Bench, name: str, date: str) -> None:
    """Make a repository in NAME/loaded from the tiers in NAME."""
    bench.shell(f"mkdir {name}/loaded && cp {COPYBOOK} {name}/loaded")
    (bench.folder / name / "loaded" / "keyroll.toml").write_text(DEFINITION)
    keyroll = f"{KEYROLL} -C {name}/loaded"
    bench.shell(f"{keyroll} init")
    for tier in TIERS:
        bench.shell(f"{keyroll} load account {name}/{tier}.dat --tier {tier} --date {date}")


def fresh_copy(name: str) -> str:
    """Stored files never change, so links are as good as copies."""
    return f"rm -rf {name}/rolled && cp -al {name}/loaded {name}/rolled"


def checked_roll(bench: Bench, name: str, expected: dict[str, int], options: str = "") -> str:
    """Roll NAME's feed once, check the counts, and return the command."""
    roll = f"{KEYROLL} -C {name}/rolled roll --date 2026-01-02 --feed account={name}/feed.dat"
    report = json.loads(bench.shell(f"{fresh_copy(name)} && {roll} {options} --report -"))
    require(expected.items() <= report["entities"]["account"].items(), f"the counts of {name}")
    return f"{roll} {options} > /dev/null"


def check_export(bench: Bench, name: str) -> None:
    bench.shell(f"{KEYROLL} -C {name}/rolled export account | cmp - {name}/expected.dat")


def year_end(bench: Bench) -> None:
    expected = bench.generate("y", KEYS, int(LARGE_FEED * bench.scale))
    load(bench, "y", "2025-12-31")
    roll = checked_roll(bench, "y", expected)
    check_export(bench, "y")
    commands = {"year-end roll": roll, "cat, then sync": f"cat {files('y')} > out && sync out"}
    seconds = bench.time(commands, prepare=f"rm -f out && {fresh_copy('y')} && sync")
    ratio = seconds["year-end roll"] / seconds["cat, then sync"]
    bench.at_most("year-end roll ÷ `cat` and sync", ratio, 0.9)
    bench.shell(fresh_copy("y"))
    bench.at_most("heap of the year-end roll, MB", bench.peak_heap_mb(roll), HEAP_LIMIT_MB)
    bench.shell("rm -rf y out")


def daily(bench: Bench) -> None:
    commands = {}
    for name, factor in [("d1", 1), ("d10", 10)]:
        expected = bench.generate(name, DAILY_KEYS, SMALL_FEED, factor)
        load(bench, name, "2026-01-01")
        bench.shell(f"rm {name}/history.dat")
        commands[f"daily roll, history x{factor}"] = checked_roll(bench, name, expected)
    check_export(bench, "d1")
    prepare = f"{fresh_copy('d1')} && {fresh_copy('d10')} && sync"
    build_cobol(bench)
    tiers = " ".join(f"$(echo d10/loaded/data/*/account.{tier}.*.dat)" for tier in TIERS)
    commands["COBOL"] = cobol(bench.shell(f"echo {tiers} d10/feed.dat"), "/dev/null")
    small, large, rival = bench.time(commands, prepare).values()
    bench.at_most("daily roll, 10 GB of history ÷ 1 GB", large / small, 1.5)
    bench.at_least("tuned COBOL that only reads the 10 GB ÷ that roll", rival / large, 20)
    bench.shell(prepare)
    heap = bench.peak_heap_mb(commands["daily roll, history x10"])
    bench.at_most("heap of that daily roll, MB", heap, HEAP_LIMIT_MB)
    bench.shell("rm -r d1 d10")
