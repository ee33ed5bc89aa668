#!/usr/bin/env python3
"""Roll night after night with faults, reruns, late files and rollbacks, against a model."""

import argparse
import datetime
import random
import resource
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

KEEP = 3
KEYS = 300
SOURCES = {
    "keyroll.toml": f"""
        repository = {{ keep = {KEEP}, keep_feeds = true, views = ["post.view"] }}
        entity.posting = {{ copybook = "POSTING", kind = "event", key = ["K"] }}
        entity.balance = {{ copybook = "BALANCE", kind = "current", key = ["K"] }}
        [entity.account]
        copybook = "ACCOUNT"
        kind = "snapshot"
        key = ["K"]
        effective = "SINCE"
        split_by = "FIRM"
        deleted = {{ field = "ST", value = "D" }}
        feed = {{ contents = "full", max_deletes = "100%" }}
        """,
    "ACCOUNT": "01 R. 05 K PIC 999. 05 SINCE PIC 9(8). 05 FIRM PIC X. 05 ST PIC X.",
    "POSTING": "01 R. 05 K PIC 999. 05 SENT PIC 9(8). 05 AMOUNT PIC 9(4).",
    "BALANCE": "01 R. 05 K PIC 999. 05 TOTAL PIC 9(9).",
    "post.view": """
        VIEW post READS posting FROM FEED
          LOOKUP a IN account
          LOOKUP b IN balance
          IF ISNOTFOUND({a}) THEN WRITE(SOURCE=INPUT, DEST=FILE={orphans}) ELSE
            RECORD balance SET K = {K} SET TOTAL = {b.TOTAL} + {AMOUNT}
            WRITE(SOURCE=DATA, DEST=ENTITY={balance})
          ENDIF
        ENDVIEW
        """,
}


@dataclass
class Night:
    date: datetime.date
    firms: dict[int, str]
    postings: list[tuple[int, int]]

    def lines(self) -> list[str]:
        return [f"{key:03}{self.date:%Y%m%d}{amount:04}" for key, amount in self.postings]


@dataclass
class Model:
    """What the exports and `out/` must hold."""

    firms: dict[int, str] = field(default_factory=dict)
    versions: list[str] = field(default_factory=list)
    postings: list[str] = field(default_factory=list)
    totals: Counter[int] = field(default_factory=Counter)
    orphans: dict[str, str] = field(default_factory=dict)

    def after(self, night: Night) -> "Model":
        new = Model(night.firms, self.versions.copy(), self.postings.copy())
        new.totals, new.orphans = self.totals.copy(), self.orphans | {str(night.date): ""}
        for key in self.firms | night.firms:
            if self.firms.get(key) != night.firms.get(key):
                state = f"{night.firms[key]}A" if key in night.firms else f"{self.firms[key]}D"
                new.versions.append(f"{key:03}{night.date:%Y%m%d}{state}")
        for (key, amount), line in zip(night.postings, night.lines(), strict=True):
            new.postings.append(line)
            if key in night.firms:
                new.totals[key] += amount
            else:
                new.orphans[str(night.date)] += line
        return new

    def exports(self) -> list[str]:
        balances = (f"{key:03}{total:09}" for key, total in sorted(self.totals.items()))
        postings = sorted(self.postings, key=lambda line: line[:3])
        return ["".join(records) for records in [sorted(self.versions), postings, balances]]


class Soak:
    def __init__(self, keyroll: Path, folder: Path, seed: int) -> None:
        self.keyroll, self.folder, self.random = keyroll, folder, random.Random(seed)
        self.events: Counter[str] = Counter()
        self.roll_seconds = 0.0
        for name, text in SOURCES.items():
            (folder / name).write_text(text if "." in name else text.replace(". ", ".\n"))
        self.run("init")

    def start(self, line: str, file_bytes: int | None = None) -> "subprocess.Popen[bytes]":
        def limit() -> None:
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            if file_bytes is not None:
                resource.setrlimit(resource.RLIMIT_FSIZE, (file_bytes, file_bytes))

        words, pipe = [str(self.keyroll), *line.split()], subprocess.PIPE
        return subprocess.Popen(words, cwd=self.folder, stdout=pipe, stderr=pipe, preexec_fn=limit)

    def run(self, line: str, codes: tuple[int, ...] = (0,), file_bytes: int | None = None) -> bytes:
        process = self.start(line, file_bytes)
        printed, said = process.communicate()
        require(process.returncode in codes, f"{line}: {process.returncode}: {said.decode()}")
        return printed

    def exports(self) -> list[str]:
        entities = ["account", "posting", "balance"]
        return [self.run(f"export {entity}").decode("cp037") for entity in entities]

    def survive(self, line: str, before: Model, after: Model) -> None:
        """Run a command to its end, perhaps after a failed try."""
        fault = self.random.choice(["none"] * 4 + ["kill", "kill", "interrupt", "full disk"])
        if fault == "full disk":
            self.run(line, (0, 16), file_bytes=self.random.choice([0, 100, 3000, 30_000]))
        elif fault != "none":
            process = self.start(line)
            time.sleep(self.random.random() * self.roll_seconds)
            process.send_signal(signal.SIGKILL if fault == "kill" else signal.SIGTERM)
            process.communicate()
        if fault != "none":
            exports = self.exports()
            require(exports in (before.exports(), after.exports()), f"the state after a {fault}")
            self.events[f"{fault}, {'after' if exports == after.exports() else 'before'}"] += 1
        start = time.monotonic()
        self.run(line)
        self.roll_seconds = time.monotonic() - start
        self.check(after)

    def roll(self, night: Night, before: Model) -> Model:
        accounts = "".join(f"{key:03}00000000{firm}A" for key, firm in sorted(night.firms.items()))
        (self.folder / "a").write_bytes(accounts.encode("cp037"))
        postings, after = "".join(night.lines()).encode("cp037"), before.after(night)
        line = f"roll --date {night.date} --feed account=a --feed posting=p"
        if self.random.random() < 0.05:
            (self.folder / "p").write_bytes(postings + b"cut")
            self.run(line, (8,))
            self.events["bad feed"] += 1
        (self.folder / "p").write_bytes(postings)
        self.survive(line, before, after)
        if self.random.random() < 0.1:
            self.run(line)
            self.check(after)
            self.events["rerun"] += 1
        return after

    def late(self, recent: list[tuple[Night, Model]], before: Model) -> Model:
        """Add postings to a recent night or replace its own, and work the later nights out anew."""
        first = self.random.randrange(len(recent))
        night, model = recent[first]
        late = self.invent(night.date, {})
        (self.folder / "p").write_bytes("".join(late.lines()).encode("cp037"))
        flag = self.random.choice(["", "--instead"])
        postings = late.postings if flag else night.postings + late.postings
        night.postings = sorted(postings, key=lambda posting: posting[0])
        for number in range(first, len(recent)):
            recent[number] = (recent[number][0], model)
            model = model.after(recent[number][0])
        self.survive(f"roll --date {night.date} --late {flag} --feed posting=p", before, model)
        self.events["late"] += 1
        return model

    def check(self, model: Model) -> None:
        exports = model.exports()
        require(self.exports() == exports, "the exports")
        published = {path.name for path in self.folder.glob("out/*")}
        require(published == set(model.orphans), "the dates in out/")
        for date in list(model.orphans)[-KEEP - 1 :]:
            orphans = (self.folder / "out" / date / "orphans.dat").read_bytes()
            require(orphans.decode("cp037") == model.orphans[date], f"the orphans of {date}")
        self.run("verify")
        partitions = sum(path.stat().st_size for path in self.folder.glob("data/*/*.dat"))
        # A balance may lie in each of the four tiers.
        one_generation = sum(map(len, exports)) + 3 * len(exports[2])
        require(partitions <= (KEEP + 1) * one_generation, "the bytes on disk")
        require(len(list(self.folder.glob("data/generations/*"))) < 15 * KEEP, "the manifests")
        require(len(list(self.folder.glob("data/feeds/*"))) <= 5 * KEEP, "the kept feeds")

    def invent(self, date: datetime.date, firms: dict[int, str]) -> Night:
        firms = firms | {self.random.randrange(KEYS): self.random.choice("XYZ") for _ in range(6)}
        firms.pop(self.random.randrange(KEYS), None)
        keys = sorted(self.random.choices(range(KEYS), k=self.random.randrange(40)))
        return Night(date, firms, [(key, self.random.randrange(1, 10_000)) for key in keys])

    def go(self, nights: int) -> None:
        model, date = Model(), datetime.date(2025, 11, 15)
        recent: list[tuple[Night, Model]] = []
        for _ in range(nights):
            date += datetime.timedelta(days=1)
            night = self.invent(date, model.firms)
            recent = [*recent[1 - KEEP :], (night, model)]
            model = self.roll(night, model)
            if self.random.random() < 0.1:
                model = self.late(recent, model)
            if self.random.random() < 0.04:
                undone = recent[self.random.randrange(len(recent)) :]
                self.survive(f"rollback --before {undone[0][0].date}", model, undone[0][1])
                model = undone[0][1]
                for replayed, _before in undone:
                    model = self.roll(replayed, model)
                self.events["rollback"] += 1


def require(condition: bool, what: str) -> None:
    if not condition:
        raise SystemExit(f"wrong: {what}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keyroll", type=Path, default=Path("target/release/keyroll"))
    parser.add_argument("--nights", type=int, default=1096)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="soak-"))
    print(f"in {folder}, which stays if something is wrong", flush=True)
    soak = Soak(options.keyroll.resolve(), folder, options.seed)
    soak.go(options.nights)
    shutil.rmtree(folder)
    print(f"{options.nights} nights equal the model:", dict(sorted(soak.events.items())))


if __name__ == "__main__":
    main()
