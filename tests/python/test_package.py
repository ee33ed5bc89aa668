import datetime
import io
import os
import re
import signal
import subprocess
import threading
from decimal import Decimal
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import keyroll

PROJECT = Path(__file__).parents[2]
CARDDEMO = PROJECT.parent / "shared/corpus/carddemo"
SHAPED = {"copybook": "A.cpy", "as_date": {"OPENED": "CCYYMMDD"}}
ROWS = [(1, datetime.date(2024, 2, 29), Decimal("-1.25")), (2, None, Decimal("0.01"))]


def shell(script):
    return subprocess.run(["sh", "-ec", script], check=True, stdout=subprocess.PIPE).stdout.decode()


def children():
    return [
        pid for own in Path("/proc/self/task").glob("*/children") for pid in own.read_text().split()
    ]


def test_each_library_reads_the_same_rows_again_and_again():
    stream = keyroll.read(Path("A.dat"), names="snake", **SHAPED)
    assert pl.DataFrame(stream).rows() == ROWS
    assert pa.table(stream).column_names == ["acct_id", "opened", "balance"]
    assert duckdb.sql("SELECT * FROM stream").fetchall() == ROWS


def test_an_open_file_and_several_paths_are_read():
    opened = io.BytesIO(Path("A.dat").read_bytes())
    assert pl.DataFrame(keyroll.read(opened, **SHAPED)).rows() == ROWS
    assert pl.DataFrame(keyroll.read(["A.dat", "A.dat"], **SHAPED)).rows() == 2 * ROWS


def test_a_frame_is_written_back_to_the_same_bytes():
    keyroll.write(pl.DataFrame(keyroll.read("A.dat", names="snake", **SHAPED)), "-new", **SHAPED)
    assert Path("-new").read_bytes() == Path("A.dat").read_bytes()


def test_errors_have_their_kind_and_the_commands_message():
    Path("bad.dat").write_bytes(b"\xc1" * 17)
    with pytest.raises(keyroll.BadData, match=r"bad\.dat, record 1.*ACCT-ID"):
        keyroll.read("bad.dat", copybook="A.cpy")
    with pytest.raises(keyroll.Refused, match="--colour"):
        keyroll.read("A.dat", copybook="A.cpy", colour="red")
    with pytest.raises(keyroll.BadData, match=r"record 1.*BALANCE"):
        keyroll.write(pl.DataFrame({"balance": [10]}), "new", copybook="A.cpy", allow_missing=True)
    with pytest.raises(keyroll.SystemFailure):
        keyroll.write(keyroll.read("A.dat", copybook="A.cpy"), "/dev/full", copybook="A.cpy")
    assert not Path("new").exists()


@pytest.mark.parametrize(
    "reader", [pa.table, pl.DataFrame, lambda rows: duckdb.from_arrow(rows).fetchall()]
)
def test_bad_data_late_in_a_stream_is_an_exception(reader):
    Path("late.dat").write_bytes(Path("A.dat").read_bytes() * 100_000 + b"\xc1" * 17)
    stream = keyroll.read("late.dat", copybook="A.cpy")
    with pytest.raises(Exception, match="record 200001"):
        reader(stream)


def test_dropping_a_stream_stops_its_job():
    Path("long.dat").write_bytes(Path("A.dat").read_bytes() * 1_000_000)
    before = set(children())
    batches = pa.RecordBatchReader.from_stream(keyroll.read("long.dat", copybook="A.cpy"))
    batches.read_next_batch()
    assert len(set(children()) - before) == 1
    del batches
    assert set(children()) <= before


@pytest.mark.parametrize("call", [keyroll.read, keyroll.read_tables])
def test_ctrl_c_stops_a_job_that_waits(call):
    # A shell starts a job in the background with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.mkfifo("pipe")
    before = set(children())

    def interrupt():
        with open("pipe", "wb"):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            stopped.wait()

    stopped = threading.Event()
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        call("pipe", copybook="A.cpy")
    stopped.set()
    assert set(children()) <= before


def test_a_repository_takes_frames_and_gives_its_history():
    shell("cp A.cpy ACCOUNT.cpy; keyroll init --copybook ACCOUNT.cpy --key ACCT-ID --kind snapshot")
    books = keyroll.Repository(".")
    accounts = pl.DataFrame(keyroll.read("A.dat", copybook="A.cpy"))
    assert books.roll("2026-01-01", feeds={"account": accounts})["entities"]["account"]["new"] == 2
    books.roll(
        datetime.date(2026, 1, 2), feeds={"account": accounts.head(1).with_columns(BALANCE=3)}
    )
    spans = pl.DataFrame(books.export("account", spans=True))
    assert spans["is_current"].to_list() == [False, True, True]
    assert pl.DataFrame(books.export("account", as_of="2026-01-01")).equals(accounts)
    assert pl.DataFrame(books.changes("account", since="2026-01-01"))["op"].to_list() == ["update"]
    for partition in Path("data/partitions").rglob("*.dat"):
        partition.chmod(0o600)
        os.truncate(partition, 5)
    with pytest.raises(keyroll.BadData, match="damaged"):
        books.export("account")


def test_the_manuals_page_runs():
    names = {}
    page = (PROJECT / "docs/lakehouse.md").read_text()
    for language, code in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        shell(code) if language == "sh" else exec(code, names)
    extract = Path("insurer/feeds/2026-02-10/policy.dat").read_bytes()
    assert Path("POLICY.NEW").read_bytes() == extract
    assert duckdb.sql("SELECT count(*) FROM policy_record").fetchall() == [(len(extract) // 80,)]
    assert names["night"]("2026-02-10")["changed"] > 0


@pytest.mark.skipif(not CARDDEMO.exists(), reason="CardDemo's files are not in this repository")
@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_carddemos_export_loads_into_duckdb(form):
    groups = {"C": "CUSTOMER", "A": "ACCOUNT", "T": "TRANSACTION", "X": "CARD-XREF", "D": "CARD"}
    rules = [f"EXPORT-REC-TYPE={code}:EXPORT-{group}-DATA" for code, group in groups.items()]
    data, copybook = CARDDEMO / "ebcdic/EXPORT.dat", CARDDEMO / "copybooks/CVEXPORT.cpy"
    flags = "--as-date '*-DATE=CCYY-MM-DD' " + " ".join(f"--when {rule}" for rule in rules)
    shell(f"keyroll decode {data} --copybook {copybook} {flags} --into-tables t --format {form}")
    database = duckdb.connect()
    database.sql(shell(f"keyroll layout {copybook} {flags} --sql duckdb"))
    for path in Path("t").iterdir():
        database.sql(f"COPY \"{path.stem}\" FROM '{path}'")

    def value(expression, table):
        return database.sql(f'SELECT {expression} FROM "EXPORT-{table}"').fetchall()[0][0]

    raw = data.read_bytes()
    records = [raw[at : at + 500] for at in range(0, len(raw), 500)]
    own = {code: [r for r in records if r[:1] == code.encode("cp037")] for code in groups}
    for code, group in groups.items():
        assert value("count(*)", f"{group}-DATA") == len(own[code])
    assert value("count(*)", "CUSTOMER-DATA.EXP-CUST-ADDR-LINES") == 3 * len(own["C"])
    packed = [record[172:178].hex() for record in own["T"]]
    cents = sum(int(digits[:-1]) * (-1 if digits[-1] == "d" else 1) for digits in packed)
    assert value('sum("EXP-TRAN-AMT") * 100', "TRANSACTION-DATA") == cents
    tables = keyroll.read_tables(data, copybook=copybook, when=rules)
    assert len(tables) == 7
    assert pl.DataFrame(tables["EXPORT-TRANSACTION-DATA"])["EXP-TRAN-AMT"].sum() * 100 == cents


def test_parquet_from_elsewhere_changes_no_value():
    Path("B.cpy").write_text("01 B. 05 NAME PIC X(6). 05 PAID PIC 9V9. 05 SEEN PIC 9(12).")
    seen = datetime.datetime(2026, 1, 2, 3, 4, tzinfo=datetime.UTC)
    rows = {"name": [b"hello"], "paid": [1.5], "seen": [seen]}
    options = {"copybook": "B.cpy", "as_date": "SEEN=CCYYMMDDHHMI"}
    keyroll.write(pa.table(rows), "new", **options)
    assert Path("new").read_bytes().decode("cp037") == "hello 15202601020304"
    with pytest.raises(keyroll.BadData, match="NaN"):
        keyroll.write(pa.table(rows | {"paid": [float("nan")]}), "new", **options)
    file = Path("b.parquet")
    pq.write_table(pa.table(rows), file, compression="none", write_page_checksum=True)
    file.write_bytes(file.read_bytes().replace(b"hello", b"jello"))
    with pytest.raises(keyroll.BadData, match="checksum"):
        keyroll.write(file, "new", **options)


def test_a_stream_is_read_again_from_any_folder(monkeypatch):
    stream = keyroll.read("A.dat", **SHAPED)
    monkeypatch.chdir("/")
    assert [pl.DataFrame(stream).rows() for _ in range(2)] == [ROWS, ROWS]


def test_a_column_of_nulls_is_written_once_it_is_cast_as_advised():
    frame = pl.DataFrame(keyroll.read("A.dat", **SHAPED)).with_columns(OPENED=None)
    with pytest.raises(ValueError, match="Null to String"):
        keyroll.write(frame, "B.dat", **SHAPED)
    keyroll.write(frame.cast({"OPENED": pl.String}), "B.dat", **SHAPED)
    assert pl.DataFrame(keyroll.read("B.dat", **SHAPED))["OPENED"].to_list() == [None, None]


def test_brotli_is_refused_with_the_compressions_that_work():
    table = pa.table(keyroll.read("A.dat", **SHAPED))
    pq.write_table(table, "A.parquet", compression="brotli")
    with pytest.raises(keyroll.BadData, match="Snappy, zstd, gzip or LZ4"):
        keyroll.write("A.parquet", "B.dat", **SHAPED)
    for compression in ["snappy", "zstd", "gzip", "lz4"]:
        pq.write_table(table, "A.parquet", compression=compression)
        keyroll.write("A.parquet", "B.dat", **SHAPED)
        assert pl.DataFrame(keyroll.read("B.dat", **SHAPED)).rows() == ROWS
