"""A feed as shops send it, with control records, checks and its own layout, against a plain one."""

import shlex
from dataclasses import dataclass

from harness import GENERATE, HERE, KEYROLL, LOADER, RECORD_BYTES, Bench
from rolling import HEAP_LIMIT_MB, Roll

RECORDS = 5_000_000
EXIT_WITH_REJECTS = 4
ENTITY = """
[entity.transaction]
copybook = "STORED.cpy"
key = ["ACCOUNT-NO", "POSTED-DATE", "SEQUENCE-NO"]
"""
EVENTS = 'kind = "event"\n'
FULL = """
kind = "current"
deleted = { field = "STATUS-CODE", value = "D" }
feed.contents = "full"
"""
CHECKS = """
feed.copybook = "SENT.cpy"
feed.max_rejects = 100
feed.check_numerics = true
feed.header.copybook = "HEADER.cpy"
feed.header.mark = { field = "REC-TYPE", value = "H" }
feed.header.date = "FILE-DATE"
feed.trailer.copybook = "TRAILER.cpy"
feed.trailer.mark = { field = "REC-TYPE", value = "T" }
feed.trailer.count = "REC-COUNT"
feed.trailer.totals = { TOTAL-AMOUNT = "AMOUNT", TOTAL-FEE = "FEE" }
"""


@dataclass(frozen=True)
class Feed:
    """One way to send the day's transactions. Its files are named as the generator's forms."""

    title: str
    folder: str
    settings: str
    file: str
    rejects: str | None = None
    history: str | None = None


PLAIN = Feed("plain feed", "plain", EVENTS, "plain.dat")
CHECKED = Feed("checked feed", "checked", EVENTS + CHECKS, "sent.dat", "rejects.dat")
VARIABLE = Feed(
    "checked variable-length feed",
    "variable",
    EVENTS + CHECKS + 'feed.recfm = "v"\n',
    "sent.v",
    "rejects.v",
)
CSV = Feed("checked CSV feed", "csv", EVENTS + CHECKS, "sent.csv", "rejects.dat")
PLAIN_FULL = Feed("plain full feed", "plain-full", FULL, "plain.dat", history="outdated.dat")
CHECKED_FULL = Feed(
    "checked full feed", "checked-full", FULL + CHECKS, "sent.dat", "rejects.dat", "outdated.dat"
)


def set_up(bench: Bench, feed: Feed, records: int, views: str = "") -> Roll:
    """Make the feed's repository in the folder `t`, and those of its files that `t` lacks."""
    name = f"t/{feed.folder}"
    copybooks = shlex.quote(str(HERE / "transactions"))
    bench.shell(f"mkdir -p {name} && cp -r {copybooks} {name}/loaded")
    for file in [feed.file, feed.rejects, feed.history, CHECKED.rejects]:
        if file and not (bench.folder / "t" / file).exists():
            bench.shell(f"{GENERATE} transactions {file} {records} > t/{file}")
    definition = 'repository.views = ["all.view"]' + ENTITY if views else ENTITY
    (bench.folder / name / "loaded/keyroll.toml").write_text(definition + feed.settings)
    (bench.folder / name / "loaded/all.view").write_text(views)
    keyroll = f"{LOADER} -C {name}/loaded"
    bench.shell(f"{keyroll} init")
    if feed.history:
        bench.shell(f"{keyroll} load transaction t/{feed.history} --tier history")
    return Roll(name, "transaction", f"t/{feed.file}", EXIT_WITH_REJECTS if feed.rejects else 0)


def verified_roll(bench: Bench, feed: Feed, records: int, views: str = "") -> Roll:
    """Roll the feed once, and check the counts, the stored records and the rejects."""
    roll = set_up(bench, feed, records, views)
    bad = (bench.folder / "t/rejects.dat").stat().st_size // RECORD_BYTES
    accepted = records - bad
    rejected = bad if feed.rejects else 0
    counts = {"feed": accepted + rejected, "rejected": rejected, "implied_deletes": 0}
    if feed.history:
        changed = len(range(0, accepted, 100))
        counts |= {"changed": changed, "unchanged": accepted - changed}
    else:
        counts |= {"new": accepted}
    roll.verify(bench, counts)
    rolled = f"{roll.name}/rolled"
    partition = f"cat {rolled}/data/partitions/transaction.weekly.*.dat"
    stored = f"{KEYROLL} -C {rolled} export transaction" if feed.history else partition
    plain = f"{GENERATE} transactions plain.dat {records}"
    bench.shell(shlex.join(["bash", "-c", f"cmp <({stored}) <({plain})"]))
    if feed.rejects:
        bench.shell(f"cmp {rolled}/out/*/transaction.rejects.dat t/{feed.rejects}")
    return roll


def checked_feed(bench: Bench) -> None:
    records = int(RECORDS * bench.scale)
    feeds = [PLAIN, CHECKED, VARIABLE, CSV, PLAIN_FULL, CHECKED_FULL]
    rolls = {feed: verified_roll(bench, feed, records) for feed in feeds}
    prepare = " && ".join([*(roll.prepare for roll in rolls.values()), "sync"])
    seconds = bench.time({feed.title: roll.command for feed, roll in rolls.items()}, prepare)
    plain = seconds[PLAIN.title]
    bench.results.at_most("checked feed ÷ plain", seconds[CHECKED.title] / plain, 1.5, in_both=True)
    for feed in [VARIABLE, CSV]:
        bench.results.note(f"{feed.title} ÷ plain", seconds[feed.title] / plain)
    full = seconds[CHECKED_FULL.title] / seconds[PLAIN_FULL.title]
    bench.results.note("checked full feed ÷ plain full feed, 1% changed", full)

    heap = rolls[CHECKED].peak_heap_mb(bench)
    bench.shell("rm -rf t")
    large_heap = verified_roll(bench, CHECKED, 10 * records).peak_heap_mb(bench)
    bench.shell("rm -rf t")
    bench.results.at_most("heap of the checked feed, MB", heap, HEAP_LIMIT_MB)
    bench.results.at_most("heap at ten times the size, MB", large_heap, HEAP_LIMIT_MB)
    bench.results.at_most("that heap ÷ the first", large_heap / heap, 1.25)
