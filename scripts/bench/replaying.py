"""What a late feed costs, and what keeping the feeds for it adds to a night."""

import dataclasses

import checking
from feeding import REMARK_OFFSET
from harness import KEYROLL, RECORD_BYTES, Bench, require
from rolling import KEYS, LARGE_FEED, account_roll, fresh_copy, load

KEEP_FEEDS = "\n[repository]\nkeep_feeds = true\n"
MOST_FOR_KEEPING = 1.25
DATES = ["2026-01-02", "2026-01-05", "2026-01-06"]
"""The second starts a week, so its roll also moves a tier."""


def write_feeds(bench: Bench) -> None:
    """Write a feed for each date, and a wrong one. Half of their records differ."""
    feed = bytearray((bench.folder / "r/feed.dat").read_bytes())
    changed = slice(REMARK_OFFSET, None, 2 * RECORD_BYTES)
    for name, letter in zip([*DATES, "wrong"], "WXYZ", strict=True):
        feed[changed] = letter.encode("cp037") * len(feed[changed])
        (bench.folder / f"r/{name}.dat").write_bytes(feed)


def nights(folder: str, feeds: list[str]) -> str:
    rolls = [
        f"{KEYROLL} -C {folder} roll --date {date} --feed account=r/{feed}.dat > /dev/null"
        for date, feed in zip(DATES, feeds, strict=True)
    ]
    return " && ".join(rolls)


def time_replay(bench: Bench, name: str, title: str) -> None:
    """Time three nights against a replay that corrects the first of them."""
    bench.shell(f"cp -al {name}/loaded {name}/wrong")
    bench.shell(nights(f"{name}/wrong", ["wrong", *DATES[1:]]))
    late = f"roll --date {DATES[0]} --late --instead --feed account=r/{DATES[0]}.dat"
    commands = {
        f"three rolls{title}": nights(f"{name}/rolled", DATES),
        f"their replay{title}": f"{KEYROLL} -C {name}/replayed {late} > /dev/null",
    }
    prepare = f"{fresh_copy(name)} && rm -rf {name}/replayed && cp -al {name}/wrong {name}/replayed"
    bench.shell(" && ".join([prepare, *commands.values()]))
    for folder in ["rolled", "replayed"]:
        bench.shell(f"{KEYROLL} -C {name}/{folder} export account > {folder}.dat")
    require(bench.digest("rolled.dat") == bench.digest("replayed.dat"), "the replayed records")
    bench.shell("rm rolled.dat replayed.dat")
    rolls, replay = bench.time(commands, f"{prepare} && sync").values()
    bench.results.at_most(f"a replay of three nights ÷ their rolls{title}", replay / rolls, 1)


def replay(bench: Bench) -> None:
    rolls = []
    for name, settings in [("r", ""), ("k", KEEP_FEEDS)]:
        expected = bench.generate(name, KEYS, int(LARGE_FEED * bench.scale))
        load(bench, name, "2026-01-01", settings)
        rolls.append(account_roll(bench, name, expected))
    records = int(checking.RECORDS * bench.scale)
    settings = checking.CHECKED.settings + KEEP_FEEDS
    kept = dataclasses.replace(checking.CHECKED, folder="kept", settings=settings)
    rolls += [checking.verified_roll(bench, feed, records) for feed in [checking.CHECKED, kept]]
    for title, pair in [("a night of changes", rolls[:2]), ("the checked feed", rolls[2:])]:
        commands = {title: pair[0].command, f"{title}, with `keep_feeds`": pair[1].command}
        prepare = " && ".join([*(roll.prepare for roll in pair), "sync"])
        without, keeping = bench.time(commands, prepare).values()
        what = f"{title}, with `keep_feeds` ÷ without"
        bench.results.at_most(what, keeping / without, MOST_FOR_KEEPING)
    write_feeds(bench)
    time_replay(bench, "r", "")
    time_replay(bench, "k", ", with `keep_feeds`")
    bench.shell("rm -rf r k t")
