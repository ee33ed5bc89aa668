"""Sorting a file, and looking records up in another family."""

import base64
import random

from harness import KEYROLL, LOADER, Bench, require
from rolling import HEAP_LIMIT_MB

RECORDS = 10_000_000
LOOKUPS = 1_000_000
SORT_MEMORY_MIB = 128
LINE = "01 R. 05 K PIC X(10). 05 REST PIC X(89). 05 LINE-END PIC X."
DUCKDB = """
duckdb.sql("SET enable_progress_bar = false")
duckdb.sql("COPY (FROM 's.parquet' ORDER BY K) TO 'out.dat' (FORMAT parquet)")
"""
FAMILIES = """
repository = { codepage = "ascii", views = ["v.view"] }
entity.order = { copybook = "ORDER.cpy", kind = "event", key = ["ORDER-NO"] }
entity.customer = { family = "people", copybook = "CUSTOMER.cpy", kind = "current", key = ["ID"] }
"""
JOIN = """
VIEW joined READS order FROM ALL
  LOOKUP c IN customer KEY({BUYER}) REQUIRED
  COLUMN SCORES PIC 9(18) SUM = {c.SCORE}
ENDVIEW
"""


def sort(bench: Bench) -> None:
    source = random.Random(1)
    with (bench.folder / "s.dat").open("wb") as file:
        for _ in range(int(RECORDS * bench.scale) // 10_000):
            text = base64.b64encode(source.randbytes(742_500))
            file.writelines(text[at : at + 99] + b"\n" for at in range(0, len(text), 99))
    (bench.folder / "s.cpy").write_text(LINE)
    described = "s.dat --copybook s.cpy --codepage ascii"
    ours = f"{KEYROLL} sort {described} --key K > out.dat"
    bounded = f"{ours} --memory {SORT_MEMORY_MIB}M"
    rival = "LC_ALL=C sort --parallel=2 -S 4G s.dat > out.dat"
    digests = set()
    for command in [ours, bounded, rival]:
        bench.shell(command)
        digests.add(bench.digest("out.dat"))
    require(len(digests) == 1, "the sorted files")
    commands = {"sort": ours, "sort, with little memory": bounded, "GNU sort": rival}
    if duckdb := bench.python("duckdb", DUCKDB):
        bench.shell(f"{KEYROLL} decode {described} -o s.parquet")
        commands["DuckDB"] = duckdb
    whole, spilled, gnu, *others = bench.time(commands, "rm -f out.dat && sync").values()
    bench.results.at_least("GNU sort ÷ `sort`", gnu / whole, 3)
    for other in others:
        bench.results.at_least("DuckDB's ORDER BY ÷ `sort`", other / whole, 1)
    bench.results.at_most("`sort` with little memory ÷ with enough", spilled / whole, 2)
    bench.results.at_most("heap of that, MB", bench.peak_heap_mb(bounded), SORT_MEMORY_MIB * 1.048)
    bench.shell("rm -f s.* out.dat")


def families(bench: Bench) -> None:
    heaps = []
    for customers in [int(RECORDS * bench.scale / share) for share in [10, 1]]:
        source, folder = random.Random(1), bench.folder / "f"
        buyers = [source.randrange(customers) for _ in range(int(LOOKUPS * bench.scale))]
        files = {
            "keyroll.toml": FAMILIES,
            "v.view": JOIN,
            "ORDER.cpy": "01 R. 05 ORDER-NO PIC 9(9). 05 BUYER PIC 9(9).",
            "CUSTOMER.cpy": "01 R. 05 ID PIC 9(9). 05 SCORE PIC 99. 05 NAME PIC X(39).",
            "order": "".join(f"{at:09}{buyer:09}" for at, buyer in enumerate(buyers)),
            "customer": "".join(f"{at:09}{at % 97:02}{'A NAME':39}" for at in range(customers)),
        }
        folder.mkdir()
        for name, text in files.items():
            (folder / name).write_text(text)
        bench.shell(f"{LOADER} -C f init")
        for entity in ["order", "customer"]:
            bench.shell(f"{LOADER} -C f load {entity} f/{entity} --tier history")
        command = f"{KEYROLL} -C f run --out f/o > /dev/null"
        bench.time({f"lookups into {customers:,} records": command}, "true")
        heaps.append(bench.peak_heap_mb(command))
        expected = sum(buyer % 97 for buyer in buyers)
        require(int((folder / "o/joined.dat").read_text()) == expected, "the joined scores")
        bench.shell("rm -rf f")
    bench.results.at_most("heap of lookups into another family, MB", heaps[1], HEAP_LIMIT_MB)
    bench.results.at_most(
        "that heap ÷ the heap for a tenth of the family", heaps[1] / heaps[0], 1.25
    )
