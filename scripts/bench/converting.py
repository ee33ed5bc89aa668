"""Decoding to each open format, and encoding from CSV."""

import re
import shlex
import shutil

from harness import COPYBOOK, KEYROLL, RECORD_BYTES, Bench, require
from results import SKIPPED

RECORDS = 2_500_000
RIVAL_SHARE = 50
"""copybook-cli gets this much less of the file, and its time is scaled up."""
HEAP_LIMIT_MB = 256


def convert(bench: Bench) -> None:
    bench.generate("c", RECORDS, 0)
    bench.shell("mv c/history.dat in.dat && rm -r c")
    records = (bench.folder / "in.dat").stat().st_size // RECORD_BYTES
    decode, encode = (f"{KEYROLL} {verb} --copybook {COPYBOOK}" for verb in ["decode", "encode"])
    for form in ["jsonl", "csv"]:
        bench.shell(f"{decode} in.dat -o in.{form} && {encode} in.{form} | cmp - in.dat")
    bench.shell(f"rm in.jsonl && {decode} in.dat -o out.parquet && sync")
    require(parquet_rows(bench) in (None, records), "the rows in the Parquet file")
    commands = {
        "iconv": "iconv -f IBM037 -t UTF-8 < in.dat > out",
        "decode to CSV": f"{decode} in.dat --format csv > out",
        "decode to CSV on one thread": f"{decode} in.dat --format csv --threads 1 > out",
        "decode to JSON Lines": f"{decode} in.dat --format jsonl > out",
        "decode to Parquet": f"{decode} in.dat --format parquet > out",
        "encode from CSV": f"{encode} in.csv > out",
    }
    if bench.times_rivals and shutil.which("copybook"):
        bench.shell(f"head -c {records // RIVAL_SHARE * RECORD_BYTES} in.dat > part.dat")
        bench.shell(f"sed '/^ *[*]/d; s/^ *//' {COPYBOOK} > free.cpy")
        rival = "copybook decode --format fixed --threads 2 -o - free.cpy part.dat > out"
        lines = int(bench.shell(f"{rival} 2> /dev/null && grep -c '^{{' out"))
        require(lines == records // RIVAL_SHARE, "copybook-cli's lines")
        commands["copybook-cli"] = rival
    seconds = bench.time(commands, prepare="rm -f out")

    iconv = seconds.pop("iconv")
    bench.results.at_least("`decode` to CSV ÷ iconv, in rate", iconv / seconds["decode to CSV"], 6)
    alone = seconds.pop("decode to CSV on one thread") / seconds["decode to CSV"]
    bench.results.at_least("`decode` to CSV, one thread ÷ two", alone, 1.7)
    rival_seconds = seconds.pop("copybook-cli", SKIPPED) * RIVAL_SHARE
    for form, target in [("JSON Lines", 30), ("Parquet", 15)]:
        ratio = rival_seconds / seconds[f"decode to {form}"]
        bench.results.at_least(f"`decode` to {form} ÷ copybook-cli, in rate", ratio, target)
    csv_share = (bench.folder / "in.csv").stat().st_size / (records * RECORD_BYTES)
    ratio = iconv * csv_share / seconds["encode from CSV"]
    bench.results.at_least("`encode` from CSV ÷ iconv, in rate of input", ratio, 0.5)
    for name in seconds:
        bench.results.at_most(
            f"heap of {name}, MB", bench.peak_heap_mb(commands[name]), HEAP_LIMIT_MB
        )
    bench.shell("rm -f in.* out* part.dat")


def parquet_rows(bench: Bench) -> int | None:
    try:
        import pyarrow.parquet  # type: ignore[import-untyped]
    except ImportError:
        print("  pyarrow is not installed, so the Parquet file is not checked")
        return None
    return int(pyarrow.parquet.read_table(bench.folder / "out.parquet").num_rows)


def lakehouse(bench: Bench) -> None:
    """The options that shape columns, and the Python package if it is installed with Polars."""
    bench.generate("c", 2 * RECORDS, 0)
    bench.shell("mv c/history.dat in.dat && rm -r c")
    records = (bench.folder / "in.dat").stat().st_size // RECORD_BYTES
    decode = f"{KEYROLL} decode --copybook {COPYBOOK} in.dat"
    shaped = "--names snake --as-date EFFECTIVE-DATE=CCYYMMDD --mask ACCOUNT-NO --exclude REMARK"
    shaped += " --blank-text null --record-number"
    first = bench.shell(f"{decode} {shaped} --limit 1").splitlines()[1]
    require(re.match(r"1,\*{8}\d{4},\d{4}-\d\d-\d\d,", first) is not None, "the shaped row")
    bench.shell(f"{decode} -o in.parquet && sync")
    commands = {
        f"{form}{name}": f"{decode} --format {form} {flags} > out"
        for form in ["csv", "parquet"]
        for name, flags in [("", ""), (", shaped", shaped), (", as tables", "--into-tables t")]
    }
    read = f"keyroll.read(sys.argv[1:], copybook={shlex.split(COPYBOOK)[0]!r})"
    frame = bench.python(
        "keyroll", f"import sys, polars\nassert polars.DataFrame({read}).height == {records}"
    )
    rival = bench.python("polars", f"assert polars.read_parquet('in.parquet').height == {records}")
    if frame and rival:
        commands |= {"into Polars": f"{frame} in.dat", "Polars from Parquet": rival}
    seconds = bench.time(commands, prepare="rm -rf out t")
    for name in (name for name in commands if ", " in name):
        bench.results.at_most(
            f"`decode` to {name} ÷ plain", seconds[name] / seconds[name.split(",")[0]], 1.25
        )
    if frame and rival:
        ours = seconds["into Polars"]
        bench.results.at_most("into Polars ÷ `decode` to Parquet", ours / seconds["parquet"], 1)
        bench.results.at_most(
            "into Polars ÷ Polars from Parquet", ours / seconds["Polars from Parquet"], 2
        )
        stream = bench.python(
            "keyroll",
            f"import sys, pyarrow\nfor _ in pyarrow.RecordBatchReader.from_stream({read}): pass",
        )
        for factor in [1, 10]:
            files = factor * " in.dat"
            for side, line in [
                ("Python", f"{stream}{files}"),
                (
                    "its job",
                    f"{KEYROLL} decode --copybook {COPYBOOK}{files} --format arrow > /dev/null",
                ),
            ]:
                bench.results.at_most(
                    f"heap of {side}, streaming {factor} GB, MB",
                    bench.peak_heap_mb(line),
                    HEAP_LIMIT_MB,
                )
    bench.shell("rm -rf in.* out t")
