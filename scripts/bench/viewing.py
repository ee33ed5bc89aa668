"""Views: a join and a summary against COBOL and DuckDB, ten at once, and a large allocation."""

import csv
import json
import shlex
from decimal import Decimal

from harness import GENERATE, HERE, KEYROLL, LOADER, PROJECT, Bench, require

POLICIES = 1_000_000
"""They have two million versions, and ten million transactions."""
HEAP_LIMIT_MB = 128
DEFINITION = """
repository.views = ["premiums.view"]
entity.policy = { copybook = "POLICY.cpy", kind = "snapshot", key = ["POLICY-NO"], \
effective = "EFFECTIVE-DATE" }
entity.transaction = { copybook = "TXN.cpy", kind = "event", key = ["POLICY-NO", "TXN-DATE"] }
file.state = { path = "state.dat", copybook = "STATE.cpy", key = ["STATE-CODE"] }
"""
VIEW = """
VIEW {name} READS transaction FROM ALL
  SELECTIF({{TXN-TYPE}} = "PRM")
  LOOKUP pol IN policy ASOF {{TXN-DATE}}
  LOOKUP st IN state KEY({{pol.STATE}})
  COLUMN REGION PIC X(8) GROUP = {{st.REGION}}
  {more}
  COLUMN COMMISSION PIC S9(13)V99 COMP-3 SUM
  COLUMN ITEMS PIC 9(9) COMP SUM = 1
  IF {{AMOUNT}} > 2500 THEN
    SET COMMISSION = ROUNDED({{AMOUNT}} * 0.075)
  ELSE
    SET COMMISSION = ROUNDED({{AMOUNT}} * 0.125)
  ENDIF
ENDVIEW
"""
MORE_COLUMNS = [
    "",
    "COLUMN STATE PIC XX GROUP = {pol.STATE}",
    "COLUMN PRODUCT PIC X(4) GROUP = {pol.PRODUCT}",
    "COLUMN STATUS PIC X GROUP = {pol.STATUS}",
    "COLUMN HOLDER PIC X(24) GROUP = {pol.HOLDER}",
    "COLUMN KIND PIC X(3) GROUP = {TXN-TYPE}",
    "COLUMN CODE PIC XX GROUP = {st.STATE-CODE}",
    "COLUMN LARGEST PIC S9(9)V99 MAX = {AMOUNT}",
    "COLUMN EARLIEST PIC 9(8) MIN = {TXN-DATE}",
    "COLUMN REFS PIC 9(18) SUM = {TXN-REF}",
]
"""What sets each of the ten views apart. The first is the one that is timed alone."""
QUERY = """
SELECT s.REGION,
  sum(round(t.AMOUNT * CASE WHEN t.AMOUNT > 2500 THEN 0.075 ELSE 0.125 END, 2)), count(*)
FROM (FROM 'v/transaction.parquet' WHERE "TXN-TYPE" = 'PRM') t
ASOF JOIN 'v/policy.parquet' p
  ON t."POLICY-NO" = p."POLICY-NO" AND t."TXN-DATE" >= p."EFFECTIVE-DATE"
JOIN 'v/state.parquet' s ON s."STATE-CODE" = p.STATE
GROUP BY ALL
"""
DUCKDB = f"""
import csv, sys
duckdb.sql("SET enable_progress_bar = false")
csv.writer(sys.stdout).writerows(duckdb.sql('''{QUERY}''').fetchall())
"""

Totals = dict[str, tuple[Decimal, int]]


def totals(rows: list[list[str]]) -> Totals:
    """Each region's sum and count, from rows that start with it and end with them."""
    found: Totals = {}
    for region, *_, amount, items in rows:
        before = found.get(region, (Decimal(0), 0))
        found[region] = (before[0] + Decimal(amount), before[1] + int(items))
    return found


def csv_rows(bench: Bench, name: str) -> list[list[str]]:
    return list(csv.reader((bench.folder / name).read_text().splitlines()))


def cobol_totals(printed: bytes) -> Totals:
    lines = {line[:8].decode("cp037").strip(): line[8:].split() for line in printed.splitlines()}
    return {name: (Decimal(int(cents)) / 100, int(items)) for name, (cents, items) in lines.items()}


def views(bench: Bench) -> None:
    names, keyroll = [f"v{number}" for number in range(len(MORE_COLUMNS))], f"{KEYROLL} -C v"
    bench.shell(f"mkdir v && cp {shlex.quote(str(PROJECT / 'copybooks'))}/* v")
    bench.shell(f"{GENERATE} insurance v {int(POLICIES * bench.scale)} 19")
    outputs = "".join(f'output.{name}.format = "csv"\n' for name in names)
    (bench.folder / "v/keyroll.toml").write_text(DEFINITION + outputs)
    texts = (VIEW.format(name=n, more=more) for n, more in zip(names, MORE_COLUMNS, strict=True))
    (bench.folder / "v/premiums.view").write_text("".join(texts))
    bench.shell(f"{LOADER} -C v init")
    for entity in ["policy", "transaction"]:
        bench.shell(f"{LOADER} -C v load {entity} v/{entity}.dat --tier history")
    bench.shell(f"cobc -x -O2 -free -o premiums {shlex.quote(str(HERE / 'premiums.cob'))}")
    assigned = "DD_POLICY=v/policy.dat DD_TXN=v/transaction.dat DD_STATE=v/state.dat"
    commands = {
        "one view": f"{keyroll} run --view v0 --out out > /dev/null",
        "one view, one thread": f"{keyroll} run --view v0 --out out --threads 1 > /dev/null",
        "ten views": f"{keyroll} run --out out > /dev/null",
        "COBOL": f"{assigned} ./premiums > cobol.txt",
    }
    if bench.times_rivals and (duckdb := bench.python("duckdb", DUCKDB)):
        for entity in ["policy", "transaction"]:
            bench.shell(f"{keyroll} export {entity} -o v/{entity}.parquet")
        bench.shell(f"{KEYROLL} decode v/state.dat --copybook v/STATE.cpy -o v/state.parquet")
        commands["DuckDB"] = f"{duckdb} > duckdb.csv"
    bench.shell(" && ".join([*commands.values(), "sync"]))
    expected = cobol_totals((bench.folder / "cobol.txt").read_bytes())
    for name in names:
        require(totals(csv_rows(bench, f"out/{name}.csv")[1:]) == expected, f"{name} and COBOL")
    require("DuckDB" not in commands or totals(csv_rows(bench, "duckdb.csv")) == expected, "DuckDB")

    seconds = bench.time(commands, prepare="rm -rf out")
    one = seconds["one view"]
    bench.results.at_least("hand-written COBOL ÷ one view", seconds["COBOL"] / one, 3)
    bench.results.at_least("one view, one thread ÷ two", seconds["one view, one thread"] / one, 1.7)
    if "DuckDB" in seconds:
        bench.results.at_least("DuckDB on Parquet ÷ one view", seconds["DuckDB"] / one, 4)
    bench.results.at_most("ten views ÷ one", seconds["ten views"] / one, 2.3)
    bench.shell("rm -rf v out")


def allocation(bench: Bench) -> None:
    """Each expense goes to 100 divisions, and from each to its 1,000 policies."""
    bench.shell(f"cp -r {shlex.quote(str(PROJECT / 'fixtures' / 'examples'))} a")
    expenses, divisions = max(int(1000 * bench.scale), 1), [f"D{n:04}" for n in range(100)]
    files = {
        "expense": ["ACCOUNT,AMOUNT", *(f"A{n},10000.00" for n in range(expenses))],
        "division": ["DIVISION,SHARE", *(f"{division},0.01" for division in divisions)],
        "book": [
            "DIVISION,POLICY-NO,SHARE",
            *(f"{division},P{n:03},0.02" for division in divisions for n in range(1000)),
        ],
    }
    for name, lines in files.items():
        (bench.folder / f"a/files/{name}.csv").write_text("\n".join(lines))
    run = f"{KEYROLL} -C a run --view allocated --feed expense=a/files/expense.csv --out out"
    heap = bench.peak_heap_mb(f"{run} --report - > report.json")
    report = json.loads((bench.folder / "report.json").read_text())
    require(report["pipes"]["by-policy"]["read"] == expenses * 100_000, "the allocated records")
    sums = [[f"P{n:03}", f"{expenses * 200}.00"] for n in range(1000)]
    require(csv_rows(bench, "out/allocated.csv")[1:] == sums, "the allocation's sums")
    require(bench.shell("ls out") == "allocated.csv\n", "only the sums are written")
    bench.time({"allocation": f"{run} > /dev/null"}, prepare="rm -rf out")
    bench.results.at_most("heap of the allocation, MB", heap, HEAP_LIMIT_MB)
    bench.shell("rm -rf a out")
