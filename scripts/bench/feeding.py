"""A full feed with few changes, and the cost of calling a C exit."""

import json
import mmap
import shlex

from harness import COPYBOOK, GENERATE, KEYROLL, LOADER, PROJECT, RECORD_BYTES, Bench, require
from rolling import DEFINITION, account_roll

KEYS = 5_000_000
REMARK_OFFSET = 117
FULL = 'deleted = { field = "STATUS-CODE", value = "D" }\nfeed.contents = "full"\n'
PASS_THROUGH = """
#include "keyroll_exit.h"
int32_t through(keyroll_call *call) { call->exit_abi = KEYROLL_ABI; return KEYROLL_GO_ON; }
"""
EXIT_DEFINITION = """
repository.views = ["x.view"]
entity.transaction = { copybook = "TXN.cpy", kind = "event", key = ["POLICY-NO", "TXN-DATE"] }
exit.through = { kind = "write", library = "through.so", threads = "many" }
"""
EXIT_VIEWS = """
VIEW plain READS transaction FROM ALL WRITE(SOURCE=INPUT, DEST=PIPE={a}) ENDVIEW
VIEW called READS transaction FROM ALL
  WRITE(SOURCE=INPUT, DEST=PIPE={b}, USEREXIT={through}) ENDVIEW
VIEW without READS a COLUMN TOTAL PIC S9(15)V99 SUM = {AMOUNT} ENDVIEW
VIEW with READS b COLUMN TOTAL PIC S9(15)V99 SUM = {AMOUNT} ENDVIEW
"""


def full_feed(bench: Bench) -> None:
    bench.generate("f", KEYS, 0)
    bench.shell(f"cp f/history.dat f/feed.dat && mkdir f/loaded && cp {COPYBOOK} f/loaded")
    with (bench.folder / "f/feed.dat").open("r+b") as file, mmap.mmap(file.fileno(), 0) as feed:
        changes = range(REMARK_OFFSET, len(feed), 100 * RECORD_BYTES)
        for offset in changes:
            feed[offset] = "Z".encode("cp037")[0]
    (bench.folder / "f/loaded/keyroll.toml").write_text(DEFINITION + FULL)
    bench.shell(f"{LOADER} -C f/loaded init")
    bench.shell(f"{LOADER} -C f/loaded load account f/history.dat --tier history")
    roll = account_roll(bench, "f", {"changed": len(changes), "implied_deletes": 0})
    written = f"head -c {len(changes) * RECORD_BYTES} f/feed.dat > out && sync out"
    commands = {
        "full feed": roll.command,
        "cat, then sync": f"cat f/feed.dat f/loaded/data/partitions/*.dat > /dev/null; {written}",
    }
    ours, rival = bench.time(commands, prepare=f"rm -f out && {roll.prepare} && sync").values()
    bench.results.at_most("full feed, 1% changed ÷ `cat` and sync", ours / rival, 2)
    bench.shell("rm -rf f out")


def write_exit(bench: Bench) -> None:
    bench.shell(f"mkdir x && cp {shlex.quote(str(PROJECT / 'copybooks'))}/* x")
    bench.shell(f"{GENERATE} insurance x {int(1_000_000 * bench.scale)} 19")
    texts = {"keyroll.toml": EXIT_DEFINITION, "x.view": EXIT_VIEWS, "through.c": PASS_THROUGH}
    for name, text in texts.items():
        (bench.folder / "x" / name).write_text(text)
    include, keyroll = shlex.quote(str(PROJECT / "include")), f"{KEYROLL} -C x --threads 1"
    bench.shell(f"cc -O2 -shared -fPIC -I {include} -o x/through.so x/through.c")
    bench.shell(f"{LOADER} -C x init")
    bench.shell(f"{LOADER} -C x load transaction x/transaction.dat --tier history")
    run = f"{keyroll} run --out out --view"
    calls = json.loads(bench.shell(f"{run} with --view without --report -"))["exits"]["through"]
    require(bench.digest("out/with.dat") == bench.digest("out/without.dat"), "the exit's records")
    commands = {f"{name} the exit": f"{run} {name} > /dev/null" for name in ["with", "without"]}
    called, plain = bench.time(commands, prepare="rm -rf out").values()
    bench.results.at_most(
        "a C write exit, ns a record on one thread", (called - plain) * (1e9 / calls), 50
    )
    bench.shell("rm -rf x out")
