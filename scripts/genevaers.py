#!/usr/bin/env python3
"""Imports GenevaERS's regression cases, runs them, and compares with the mainframe's outputs.

Each folder of CASES has a Workbench export, `view.xml`, its inputs, and a `case.json` that names
them. Each output is written as DIR/CASE/DD: in Latin-1, with a line feed after each record.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

from genevaers_reports import report_difference

# The reports that are known to differ from the mainframe's, with the reason for each.
RAW_DIGITS = "SAFR prints a zoned column's bytes, such as 5409I, and keyroll its number, 540.99"
KNOWN_DIFFERENCES = {
    "NEWP2-NEWP2/F0001725": RAW_DIGITS,
    "NEWP2-NEWP2/F0001732": RAW_DIGITS,
    "NEWP2-NEWP2/F0001734": RAW_DIGITS,
    "NEWP2-NEWP2/F0001750": RAW_DIGITS,
    "NEWP2-NEWP2/F0002163": "keyroll also prints the sort key, which SAFR is told to suppress",
}

# The columns of a MERGPARM card, counted from 1, with the width of each number.
ENTITY_CARD = [
    ("name", 1, 0),
    ("opt", 10, 0),
    ("ddname", 15, 0),
    ("categories", 24, 0),
    ("from", 37, 2),
    ("to", 40, 2),
    ("type", 43, 0),
    ("collapse", 45, 0),
    ("prelen", 47, 2),
    ("keypos", 50, 2),
    ("keylen", 53, 2),
    ("timpos", 56, 2),
    ("efdpos", 59, 2),
]
OTHER_CARDS = {
    "breaklen": "BREAKLEN",
    "lrbuffer": "LRBUFFER",
    "extension": "EXTENSION",
    "notfound": "NOTFND",
}


class Failed(Exception):
    """A case could not be run."""


def merge_parm(values: dict[str, Any]) -> str:
    cards = [f"{word:23}{values[key]}" for key, word in OTHER_CARDS.items() if key in values]
    for entity in values["entities"]:
        card = ""
        for key, column, width in ENTITY_CARD:
            if entity.get(key):
                card = card.ljust(column - 1) + str(entity[key]).zfill(width)
        cards.append(card)
    return "".join(f"{card}\n" for card in cards)


def printable(line: str) -> str:
    return "".join(own if own.isprintable() else " " for own in line).rstrip()


def lines_of(path: Path) -> list[str]:
    """Splits only at line feeds, since records hold other control characters."""
    return [printable(line) for line in path.read_bytes().decode("latin-1").split("\n")[:-1]]


class Case:
    def __init__(self, folder: Path, keyroll: Path, scratch: Path) -> None:
        self.folder = folder
        self.keyroll = keyroll
        self.scratch = scratch
        self.repository = scratch / "repository"
        self.digest = json.loads((folder / "case.json").read_text())

    def call(self, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        command = [self.keyroll, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 4):
            raise Failed(f"{arguments[0]}: {done.stderr.strip()}")
        return done

    def import_views(self) -> list[str]:
        """Returns the warnings, which name each view that is left out."""
        export = (self.folder / "view.xml").read_bytes()
        for pair in self.digest.get("replacements", []):
            export = export.replace(pair["replace"].encode(), str(pair["with"]).encode())
        (self.scratch / "view.xml").write_bytes(export)
        flags: list[str | Path] = ["--out", self.repository]
        if "mergeparm" in self.digest:
            (self.scratch / "MERGPARM").write_text(merge_parm(self.digest["mergeparm"]))
            flags += ["--merge-parm", self.scratch / "MERGPARM"]
        return self.call("import", self.scratch / "view.xml", *flags).stderr.splitlines()

    def record_length(self, copybook: Path) -> int:
        return int(json.loads(self.call("layout", copybook, "--json").stdout)["length"])

    def place_inputs(self) -> None:
        """Gives each file its records and their length, which an export does not have."""
        path = self.repository / "keyroll.toml"
        text = re.sub(r"^recfm = .*\n", "", path.read_text(), flags=re.MULTILINE)
        given = {own["dd"]: own for own in self.digest["inputs"]}
        for name, table in tomllib.loads(text).get("file", {}).items():
            own = given.get(Path(table["path"]).name)
            data = (self.folder / own["file"]).read_bytes() if own else b""
            lrecl = int(own["lrecl"]) if own else 1
            padded = max(lrecl, self.record_length(self.repository / table["copybook"]))
            records = (data[at : at + lrecl] for at in range(0, len(data), lrecl))
            place = f"input/{name}.dat"
            (self.repository / place).write_bytes(
                b"".join(r.ljust(padded, b"\x40") for r in records)
            )
            head, rest = text.split(f"[file.{name}]\n")
            rest = rest.replace(f'"{table["path"]}"', f'"{place}"\nlrecl = {padded}', 1)
            text = f"{head}[file.{name}]\n{rest}"
        path.write_text(text)

    def run(self, out: Path) -> None:
        results = self.scratch / "results"
        report = self.call("run", "-C", self.repository, "--out", results, "--report", "-")
        written = json.loads(report.stdout)["outputs"]
        out.mkdir(parents=True, exist_ok=True)
        for dd in (own["dd"] for own in self.digest["outputs"] if own["dd"] in written):
            path, count = Path(written[dd]["path"]), written[dd]["records"]
            if path.suffix == ".txt":
                (out / dd).write_bytes(path.read_text().encode("latin-1", "replace"))
                continue
            text = path.read_bytes().decode("cp037").replace("\n", " ")
            length = len(text) // max(count, 1)
            lines = (text[at * length : (at + 1) * length] + "\n" for at in range(count))
            (out / dd).write_bytes("".join(lines).encode("latin-1"))

    def difference(self, output: dict[str, Any], out: Path) -> str | None:
        expected = self.folder / output.get("file", "")
        if not expected.is_file():
            return None
        if not (out / output["dd"]).exists():
            return "it was not written"
        theirs, ours = lines_of(expected), lines_of(out / output["dd"])
        tables = tomllib.loads((self.repository / "keyroll.toml").read_text()).get("output", {})
        if tables.get(output["dd"], {}).get("format") == "report":
            return report_difference(theirs, ours)
        for number, (their, our) in enumerate(zip(theirs, ours, strict=False), 1):
            if their != our:
                return f"line {number}\n    expected {their!r}\n    written  {our!r}"
        return None if len(theirs) == len(ours) else f"{len(ours)} lines, not {len(theirs)}"


def try_case(case: Case, out: Path) -> bool:
    """Prints the result, and says whether it is as it must be."""
    name = case.folder.name
    try:
        problems = case.import_views()
        case.place_inputs()
        problems += case.call("check", "-C", case.repository).stderr.splitlines()
        case.run(out)
    except Failed as failure:
        print(f"{name}: FAILED\n  {failure}")
        return False
    notes = []
    for output in case.digest["outputs"]:
        difference, known = (
            case.difference(output, out),
            KNOWN_DIFFERENCES.get(f"{name}/{output['dd']}"),
        )
        if difference and known:
            notes.append(f"{output['dd']} differs: {known}")
        elif difference or known:
            problems.append(f"{output['dd']}: {difference or 'it no longer differs'}")
    is_compared = (case.folder / "expected").is_dir()
    verdict = "DIFFERS" if problems else "equal" if is_compared else "written"
    print(f"{name}: {verdict}" + (f", but for {len(notes)} known" if notes else ""))
    print("".join(f"  {line}\n" for line in problems + notes), end="")
    return not problems


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, metavar="CASES")
    parser.add_argument("--keyroll", type=Path, required=True, metavar="BINARY")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the repositories here")
    options = parser.parse_args()
    folders = sorted(path.parent for path in options.cases.glob("*/case.json"))
    if not folders:
        parser.error(f"{options.cases} has no folder with a case.json")
    keyroll = Path(shutil.which(options.keyroll) or options.keyroll).resolve()
    passed = 0
    for folder in folders:
        with tempfile.TemporaryDirectory() as scratch:
            case = Case(folder, keyroll, Path(scratch))
            passed += try_case(case, options.out / folder.name)
            if options.keep and case.repository.exists():
                shutil.copytree(case.repository, options.keep / folder.name, dirs_exist_ok=True)
    print(f"{passed} of {len(folders)} cases are as they must be.")
    return int(passed < len(folders))


if __name__ == "__main__":
    sys.exit(main())
