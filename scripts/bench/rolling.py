"""The merge, the year-end roll and the daily roll."""

import json
import shlex
from dataclasses import dataclass

from harness import COPYBOOK, HERE, KEYROLL, LOADER, RECORD_BYTES, Bench, require
from results import SKIPPED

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


def converted_rivals(bench: Bench) -> dict[str, str]:
    """The checked commands of the merge's rivals that need the files in another format."""
    for name in [*TIERS, "feed"]:
        as_lines(bench, f"m/{name}")
        bench.shell(f"{KEYROLL} decode m/{name}.dat --copybook {COPYBOOK} -o m/{name}.parquet")
    commands = {"sort -m": f"LC_ALL=C sort -m -s -t '|' -k1.1,1.12 {files('m', 'txt')} > out.dat"}
    bench.shell(commands["sort -m"])
    as_lines(bench, "keyroll merge")
    require(bench.digest("keyroll merge.txt") == bench.digest("out.dat"), "merge and sort -m")
    frames = {"Polars": bench.python("polars", POLARS), "DuckDB": bench.python("duckdb", DUCKDB)}
    for name, command in frames.items():
        if command and (check := bench.python("duckdb", SAME_KEYS)):
            bench.shell(f"{command} && {check}")
            commands[name] = command
    return commands


def merge(bench: Bench) -> None:
    bench.generate("m", KEYS, int(LARGE_FEED * bench.scale))
    build_cobol(bench)
    keyroll = f"{KEYROLL} merge {files('m')} --copybook {COPYBOOK} --key ACCOUNT-NO"
    commands = {
        "keyroll merge": f"{keyroll} > out.dat",
        "cat": f"cat {files('m')} > out.dat",
        "COBOL": cobol(files("m"), "out.dat"),
        "keyroll merge --kind current": f"{keyroll} --kind current > out.dat",
    }
    for name in ["COBOL", "keyroll merge"]:
        bench.shell(f"{commands[name]} && mv out.dat '{name}.dat'")
    require(bench.digest("keyroll merge.dat") == bench.digest("COBOL.dat"), "merge and COBOL")
    if bench.times_rivals:
        commands |= converted_rivals(bench)
    bench.shell("rm -f *.dat *.txt && sync")

    seconds = bench.time(commands, prepare="rm -f out.dat")
    ours = seconds["keyroll merge"]
    bench.results.at_most("`merge` ÷ `cat`", ours / seconds["cat"], 0.85)
    bench.results.at_least("tuned COBOL ÷ `merge`", seconds["COBOL"] / ours, 3)
    for name in ["Polars", "DuckDB"]:
        bench.results.at_least(f"{name} on Parquet ÷ `merge`", seconds.get(name, SKIPPED) / ours, 8)
    bench.results.note("`sort -m` ÷ `merge`", seconds.get("sort -m", SKIPPED) / ours)
    current = seconds["keyroll merge --kind current"]
    bench.results.note("`merge --kind current` ÷ `cat`", current / seconds["cat"])
    heap = bench.peak_heap_mb(commands["keyroll merge"])
    bench.results.at_most("heap of `merge`, MB", heap, HEAP_LIMIT_MB)
    bench.shell("rm -rf m out.dat")


def load(bench: Bench, name: str, date: str, settings: str = "") -> None:
    """Make a repository in NAME/loaded from the tiers in NAME."""
    bench.shell(f"mkdir {name}/loaded && cp {COPYBOOK} {name}/loaded")
    (bench.folder / name / "loaded" / "keyroll.toml").write_text(DEFINITION + settings)
    keyroll = f"{LOADER} -C {name}/loaded"
    bench.shell(f"{keyroll} init")
    for tier in TIERS:
        bench.shell(f"{keyroll} load account {name}/{tier}.dat --tier {tier} --date {date}")


def fresh_copy(name: str) -> str:
    """Stored files never change, so links are as good as copies."""
    return f"rm -rf {name}/rolled && cp -al {name}/loaded {name}/rolled"


@dataclass(frozen=True)
class Roll:
    """A roll of one feed into NAME/rolled, which is a fresh copy of the repository NAME/loaded."""

    name: str
    entity: str
    feed: str
    exit_code: int = 0

    @property
    def prepare(self) -> str:
        return fresh_copy(self.name)

    @property
    def keyroll(self) -> str:
        """The bare command, to which options can be added."""
        feed = f"--feed {self.entity}={self.feed}"
        return f"{KEYROLL} -C {self.name}/rolled roll --date 2026-01-02 {feed}"

    @property
    def command(self) -> str:
        """The command to time. It succeeds if the exit code is the expected one."""
        return f"{self.keyroll} > /dev/null; [ $? = {self.exit_code} ]"

    def verify(self, bench: Bench, expected: dict[str, int]) -> None:
        """Roll once, and check the counts."""
        bench.shell(self.prepare)
        report = json.loads(bench.shell(f"{self.keyroll} --report -; [ $? = {self.exit_code} ]"))
        counts = report["entities"][self.entity]
        require(expected.items() <= counts.items(), f"{self.name} has {counts}, not {expected}")

    def peak_heap_mb(self, bench: Bench) -> float:
        return bench.peak_heap_mb(f"{self.keyroll} > /dev/null", self.prepare, self.exit_code)


def account_roll(bench: Bench, name: str, expected: dict[str, int]) -> Roll:
    """The roll of NAME's feed of accounts, with its counts checked."""
    roll = Roll(name, "account", f"{name}/feed.dat")
    roll.verify(bench, expected)
    return roll


def check_export(bench: Bench, name: str) -> None:
    bench.shell(f"{KEYROLL} -C {name}/rolled export account | cmp - {name}/expected.dat")


def year_end_roll(bench: Bench, settings: str = "") -> Roll:
    expected = bench.generate("y", KEYS, int(LARGE_FEED * bench.scale))
    load(bench, "y", "2025-12-31", settings)
    roll = account_roll(bench, "y", expected)
    check_export(bench, "y")
    return roll


def year_end(bench: Bench) -> None:
    roll = year_end_roll(bench)
    commands = {
        "year-end roll": roll.command,
        "cat, then sync": f"cat {files('y')} > out && sync out",
    }
    seconds = bench.time(commands, prepare=f"rm -f out && {roll.prepare} && sync")
    ratio = seconds["year-end roll"] / seconds["cat, then sync"]
    bench.results.at_most("year-end roll ÷ `cat` and sync", ratio, 0.9)
    bench.results.at_most("heap of the year-end roll, MB", roll.peak_heap_mb(bench), HEAP_LIMIT_MB)
    bench.shell("rm -rf y out")


def daily(bench: Bench) -> None:
    rolls = {}
    for name, factor in [("d1", 1), ("d10", 10)]:
        expected = bench.generate(name, DAILY_KEYS, SMALL_FEED, factor)
        load(bench, name, "2026-01-01")
        bench.shell(f"rm {name}/history.dat")
        rolls[factor] = account_roll(bench, name, expected)
    check_export(bench, "d1")
    commands = {f"daily roll, history x{factor}": roll.command for factor, roll in rolls.items()}
    prepare = f"{fresh_copy('d1')} && {fresh_copy('d10')} && sync"
    build_cobol(bench)
    tiers = " ".join(f"$(echo d10/loaded/data/*/account.{tier}.*.dat)" for tier in TIERS)
    commands["COBOL"] = cobol(bench.shell(f"echo {tiers} d10/feed.dat"), "/dev/null")
    small, large, rival = bench.time(commands, prepare).values()
    bench.results.at_most("daily roll, 10 GB of history ÷ 1 GB", large / small, 1.5)
    bench.results.at_least("tuned COBOL that only reads the 10 GB ÷ that roll", rival / large, 20)
    heap = rolls[10].peak_heap_mb(bench)
    bench.results.at_most("heap of that daily roll, MB", heap, HEAP_LIMIT_MB)
    bench.shell("rm -r d1 d10")
