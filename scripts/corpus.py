#!/usr/bin/env python3
"""Check keyroll against files that others made: AWS CardDemo's and Cobrix's.

Every file must decode to its expected values, give the same values as Parquet, and come back byte
for byte through CSV and JSON Lines. The folder has `carddemo/` (copybooks, ebcdic, ascii, posted,
cycle) and `cobrix/` (a folder for each case, with layout.cpy, data.dat and expected.json).
Needs pyarrow.
"""

import argparse
import csv
import io
import json
import math
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow.parquet  # type: ignore[import-untyped]

CARDDEMO = {
    "ebcdic/ACCTDATA.dat": "CVACT01Y",
    "ebcdic/ACCTDATA-next.dat": "CVACT01Y",
    "ebcdic/CARDDATA.dat": "CVACT02Y",
    "ebcdic/CARDXREF.dat": "CVACT03Y",
    "ebcdic/CUSTDATA.dat": "CVCUS01Y",
    "ebcdic/TCATBALF.dat": "CVTRA01Y",
    "ebcdic/DALYTRAN.dat": "CVTRA06Y",
    "ebcdic/EXPORT.dat": "CVEXPORT",
    "posted/ACCTDATA.dat": "CVACT01Y",
    "posted/TCATBALF.dat": "CVTRA01Y",
}
TEXT_EDITIONS = {
    "ascii/acctdata.txt": "ebcdic/ACCTDATA-next.dat",
    "ascii/cardxref.txt": "ebcdic/CARDXREF.dat",
    "ascii/dailytran.txt": "ebcdic/DALYTRAN.dat",
}
EXPORT_TYPES = {"C": "CUSTOMER", "A": "ACCOUNT", "T": "TRANSACTION", "X": "CARD-XREF", "D": "CARD"}
NIGHT_ENTITIES = {
    "account": "ACCTDATA",
    "category": "TCATBALF",
    "card": "CARDDATA",
    "xref": "CARDXREF",
    "customer": "CUSTDATA",
}
NIGHT_FILES = {
    "daily": "ebcdic/DALYTRAN",
    "rate": "cycle/in/DISCGRP",
    "type-name": "cycle/in/TRANTYPE",
    "category-name": "cycle/in/TRANCATG",
}
NIGHT_PARAMETERS = {
    "clock": "2022-07-05-02.00.00.000000",
    "batch": "2022071800",
    "from": "2022-01-01",
    "to": "2022-07-06",
}
COBRIX = {
    "transactions": "",
    "every-numeric-type": "--floats ieee",
    "table-and-redefines": "--tables fixed",
    "three-record-types": "--when SEGMENT-ID=C:COMPANY --when SEGMENT-ID=P:PERSON "
    "--when SEGMENT-ID=B:PO-BOX",
    "variable-little-endian": "--recfm v --length-word little-endian,second-halfword "
    "--when SEGMENT-ID=C:STATIC-DETAILS --when SEGMENT-ID=P:CONTACTS",
    "nested-depending-on": "--codepage ascii --length-layout",
}
COBRIX_OWN_FIELDS = re.compile(r"File_Id|Record_Id|Record_Byte_Length|Seg_Id\d")
COBRIX_DEPARTURES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "TAXPAYER_NUM": (
        "Cobrix gives null where a binary value exceeds its picture; IBM reads the whole width",
        lambda value: value > 99_999_999,
    ),
    "TAXPAYER_STR": (
        "Cobrix blanks characters outside printable ASCII; code page 037 has them",
        lambda value: not (value.isascii() and value.isprintable()),
    ),
}
"""Fields in which Cobrix goes against IBM's rules: how, and for which of keyroll's values."""

Record = dict[str, Any]


@dataclass
class Case:
    keyroll: str
    data: Path
    copybook: Path
    flags: list[str]

    def run(self, *words: str, given: bytes | None = None) -> bytes:
        command = [self.keyroll, *words, "--copybook", str(self.copybook), *self.flags]
        done = subprocess.run(command, input=given, capture_output=True)
        require(done.returncode == 0, f"{' '.join(command)}\n{done.stderr.decode()}")
        return done.stdout

    def decode(self, *options: str) -> bytes:
        return self.run("decode", str(self.data), *options)

    def check(self) -> list[Record]:
        """Check the round trips and Parquet, and return the records."""
        for form in ["csv", "jsonl"]:
            again = self.run("encode", "-", given=self.decode("--format", form, "--lossless"))
            require(again == self.data.read_bytes(), f"{self.data}: the round trip by {form}")
        records = list(json_values(self.decode("--format", "jsonl").decode()))
        rows = pyarrow.parquet.read_table(io.BytesIO(self.decode("--format", "parquet")))
        compare(f"{self.data} as Parquet", rows.to_pylist(), records)
        return records


def require(condition: bool, what: str) -> None:
    if not condition:
        raise SystemExit(f"wrong: {what}")


def json_values(text: str) -> Iterator[Record]:
    decoder, text = json.JSONDecoder(parse_float=Decimal), text.strip()
    while text:
        value, end = decoder.raw_decode(text)
        text = text[end:].lstrip()
        yield value


def leaves(value: Any, path: str = "") -> dict[str, Any]:
    """Every value that is not null, by its path."""
    if isinstance(value, dict | list):
        inner = value.items() if isinstance(value, dict) else enumerate(value)
        return {k: v for key, item in inner for k, v in leaves(item, f"{path}/{key}").items()}
    return {} if value is None else {path: value}


def same(found: Any, expected: Any) -> bool:
    if isinstance(found, float):
        return math.isclose(found, expected, rel_tol=1e-7)
    return bool(found == expected)


def compare(what: str, found: list[Record], expected: list[Record]) -> None:
    require(len(found) == len(expected) > 0, f"{what}: {len(found)} records for {len(expected)}")
    ours, theirs = leaves(found), leaves(expected)
    for path, value in list(ours.items()):
        if (departure := COBRIX_DEPARTURES.get(path.rsplit("/")[-1])) and departure[1](value):
            del ours[path]
            theirs.pop(path, None)
    wrong = [
        f"{path}: {ours.get(path)!r} for {theirs.get(path)!r}"
        for path in sorted(ours.keys() | theirs.keys())
        if path not in ours or path not in theirs or not same(ours[path], theirs[path])
    ]
    require(not wrong, f"{what}: {len(wrong)} values, such as {wrong[:5]}")


def plain_value(field: Record, data: bytes) -> Any:
    """One field by IBM's rules, for files that come with no expected values."""
    if field["type"] == "text":
        return data.decode("cp037").rstrip(" \0")
    if field["type"] == "binary":
        return Decimal(int.from_bytes(data, signed=field["signed"])).scaleb(-field["scale"])
    if not data.strip(b"\x40") or not data.strip(b"\0"):
        return None
    nibbles = data.hex()
    packed = field["type"] == "packed"
    digits, sign = (nibbles[:-1], nibbles[-1]) if packed else (nibbles[1::2], nibbles[-2])
    return Decimal(int(digits) * (-1 if sign in "bd" else 1)).scaleb(-field["scale"])


def plain_record(fields: list[Record], group: str, data: bytes, shift: int = 0) -> Record:
    record: Record = {}
    for field in fields:
        if field["path"] == f"{group}.{field['name']}" and field["name"] != "FILLER":
            size, values = field["length"] // field.get("occurs", 1), []
            for moved in range(shift, shift + field["length"], size):
                if field["type"] == "group":
                    values.append(plain_record(fields, field["path"], data, moved))
                else:
                    values.append(plain_value(field, data[field["offset"] + moved :][:size]))
            record[field["name"]] = values if "occurs" in field else values[0]
    return record


def plain_records(case: Case) -> Iterator[Record]:
    command = [case.keyroll, "layout", str(case.copybook), "--json"]
    layout, data = json.loads(subprocess.check_output(command)), case.data.read_bytes()
    for start in range(0, len(data), layout["length"]):
        record, fields = data[start : start + layout["length"]], layout["fields"]
        if case.flags:
            branch = f"EXPORT-{EXPORT_TYPES[record[:1].decode('cp037')]}-DATA"
            fields = [f for f in fields if not f["name"].endswith("-DATA") or f["name"] == branch]
        yield plain_record(fields, fields[0]["path"], record)


def check_carddemo(keyroll: str, folder: Path) -> Iterator[Path]:
    decoded = {}
    for name, copybook in CARDDEMO.items():
        rules = [f"--when=EXPORT-REC-TYPE={c}:EXPORT-{g}-DATA" for c, g in EXPORT_TYPES.items()]
        flags = rules if copybook == "CVEXPORT" else []
        case = Case(keyroll, folder / name, folder / "copybooks" / f"{copybook}.cpy", flags)
        decoded[name] = case.check()
        compare(name, decoded[name], list(plain_records(case)))
        yield case.data
    for name, twin in TEXT_EDITIONS.items():
        path = folder / "copybooks" / f"{CARDDEMO[twin]}.cpy"
        case = Case(keyroll, folder / name, path, ["--codepage", "ascii", "--recfm", "text"])
        compare(name, case.check(), decoded[twin])
        yield case.data


def as_cobrix(value: Any) -> Any:
    """Cobrix writes `_` for `-`, trims controls and spaces from both ends, and adds fields."""
    if isinstance(value, dict):
        kept = (name for name in value if not COBRIX_OWN_FIELDS.fullmatch(name))
        return {name.replace("-", "_"): as_cobrix(value[name]) for name in kept}
    if isinstance(value, list):
        return [as_cobrix(item) for item in value]
    return value.strip("".join(map(chr, range(33)))) if isinstance(value, str) else value


def check_cobrix(keyroll: str, folder: Path) -> Iterator[Path]:
    for name, flags in COBRIX.items():
        case = Case(
            keyroll, folder / name / "data.dat", folder / name / "layout.cpy", flags.split()
        )
        records = json_values((folder / name / "expected.json").read_text())
        expected = [record.get("RECORD", record) for record in records]
        compare(name, as_cobrix(case.check()[: len(expected)]), as_cobrix(expected))
        yield case.data


def check_roll(keyroll: str, folder: Path) -> None:
    """CardDemo's accounts, with the one that changed."""
    with tempfile.TemporaryDirectory() as repository:

        def run(*words: str | Path) -> bytes:
            return subprocess.check_output([keyroll, "-C", repository, *words])

        copybook = json.dumps(str(folder / "copybooks" / "CVACT01Y.cpy"))
        definition = f"[entity.account]\ncopybook = {copybook}\nkind = 'current'\nkey = ['ACCT-ID']"
        Path(repository, "keyroll.toml").write_text(definition)
        feed = folder / "ebcdic" / "ACCTDATA-next.dat"
        run("init")
        run("load", "account", folder / "ebcdic" / "ACCTDATA.dat", "--tier", "history")
        report = run("roll", "--date", "2026-01-05", "--feed", f"account={feed}", "--report", "-")
        counts = json.loads(report)["entities"]["account"]
        require((counts["unchanged"], counts["changed"]) == (49, 1), "the roll's counts")
        require(run("export", "account") == feed.read_bytes(), "the export after the roll")


def check_night(keyroll: str, folder: Path) -> None:
    """CardDemo's four nightly jobs as one roll, against what its COBOL programs made."""
    with tempfile.TemporaryDirectory() as repository:

        def run(*words: str | Path) -> bytes:
            return subprocess.check_output([keyroll, "-C", repository, *words])

        for source in [Path(__file__).parent.parent / "fixtures" / "cards", folder / "copybooks"]:
            shutil.copytree(source, repository, dirs_exist_ok=True, copy_function=shutil.copyfile)
            Path(repository).chmod(0o700)
        run("init")
        for entity, name in NIGHT_ENTITIES.items():
            run("load", entity, folder / "ebcdic" / f"{name}.dat", "--tier", "history")
        feeds = [f"--feed={name}={folder / path}.dat" for name, path in NIGHT_FILES.items()]
        parameters = [f"--param={name}={value}" for name, value in NIGHT_PARAMETERS.items()]
        run("roll", "--date", "2022-07-05", *feeds, *parameters)
        out, posted = Path(repository, "out/2022-07-05"), folder / "posted"

        def expected(name: str) -> bytes:
            return (folder / "cycle" / "out" / f"{name}.dat").read_bytes()

        balances = Case(keyroll, posted / "TCATBALF.dat", folder / "copybooks/CVTRA01Y.cpy", [])
        require(run("export", "category", "--format=csv") == balances.decode(), "the categories")
        lines = (out / "rejects.csv").read_text().splitlines()
        rejected = sorted(row["ID"] for row in csv.DictReader(lines))
        require(rejected == sorted((posted / "rejected-ids.txt").read_text().split()), "rejects")
        require(run("export", "transaction") == expected("COMBINED"), "the transactions")
        for name in ["SYSTRAN", "TRANDALY"]:
            require((out / f"{name.lower()}.dat").read_bytes() == expected(name), name)
        accounts = with_last_interest(expected("ACCTDATA"), expected("SYSTRAN"))
        require(run("export", "account") == accounts, "the accounts")
        report = with_true_totals(expected("TRANREPT"))
        require((out / "tranrept.dat").read_bytes() == report, "the report")


def with_last_interest(accounts: bytes, interest: bytes) -> bytes:
    """The COBOL never adds the last account's interest to it, and never ends its cycle."""

    def cents(data: bytes) -> int:
        return int(plain_value({"type": "zoned", "scale": 0}, data))

    def zoned(value: int) -> bytes:
        digits = f"{abs(value):012}".encode("cp037")
        return digits[:-1] + bytes([digits[-1] & (0xDF if value < 0 else 0xCF)])

    last = bytearray(accounts[-300:])
    rows = [interest[at : at + 350] for at in range(0, len(interest), 350)]
    charged = sum(cents(row[132:143]) for row in rows if row[45:56] == last[:11])
    require(charged != 0, "the last account's interest")
    last[12:24] = zoned(cents(bytes(last[12:24])) + charged)
    last[78:102] = zoned(0) * 2
    return accounts[:-300] + last


def with_true_totals(report: bytes) -> bytes:
    """The COBOL adds its last transaction twice, and prints no total for the last card."""

    def amount(line: str) -> Decimal:
        return Decimal(re.sub("[ ,]", "", line[97:]))

    def total(line: str, value: Decimal) -> str:
        return f"{line[:97]}{'-' if value < 0 else '+'}{abs(value):14,.2f}".ljust(133)

    *lines, page, rule, grand = re.findall(".{133}", report.decode("cp037"))
    start = max(at for at, line in enumerate(lines) if line.startswith("Account Total"))
    details = [amount(line) for line in lines[start:] if line[:16].isdigit()]
    lines += [total(lines[start], sum(details, Decimal())), rule]
    lines += [total(page, amount(page) - details[-1]), rule]
    return "".join([*lines, total(grand, amount(grand) - details[-1])]).encode("cp037")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--keyroll", default="target/release/keyroll", help="the binary")
    options = parser.parse_args()
    folder, keyroll = options.folder.resolve(), options.keyroll
    checked = {*check_carddemo(keyroll, folder / "carddemo")}
    checked |= {*check_cobrix(keyroll, folder / "cobrix")}
    samples = {*folder.glob("carddemo/**/*.dat"), *folder.glob("cobrix/**/*.dat")}
    samples -= {*folder.glob("carddemo/cycle/**/*.dat")}
    unchecked = {*samples, *folder.glob("carddemo/ascii/*")} - checked
    require(not unchecked, f"no case covers {sorted(map(str, unchecked))}")
    check_roll(keyroll, folder / "carddemo")
    check_night(keyroll, folder / "carddemo")
    for field, (how, _) in COBRIX_DEPARTURES.items():
        print(f"partly left out of the comparison, {field}: {how}")
    print(f"{len(checked)} files have their expected values, and come back byte for byte")


if __name__ == "__main__":
    main()
