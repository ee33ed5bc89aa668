#!/usr/bin/env python3
"""Roll night after night against a model, with faults, reruns, late files and rollbacks, while
records expire, keys are erased and records are amended.

Needs pyarrow, which reads the compressed copies of feeds.
"""

import argparse
import datetime
import json
import random
import resource
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Set
from dataclasses import replace
from pathlib import Path

import pyarrow  # type: ignore[import-untyped]

from soak_model import (
    DATE,
    ENTITIES,
    HELD,
    KEEP,
    KEY,
    KEYS,
    SOURCES,
    VALUE,
    Amendment,
    Day,
    Model,
    Night,
    NotStoredError,
    replayed,
    without,
)

REFUSED = 12


class Soak:
    def __init__(self, keyroll: Path, folder: Path, seed: int) -> None:
        self.keyroll, self.folder, self.random = keyroll, folder, random.Random(seed)
        self.events: Counter[str] = Counter()
        self.seconds: dict[str, float] = {}
        """How long each command took the last time, so that a signal comes while it runs."""
        self.model = Model(datetime.date(2025, 11, 15))
        self.days: list[Day] = []
        self.erased: set[str] = set()
        for name, text in SOURCES.items():
            (folder / name).write_text(text if "." in name else text.replace(". ", ".\n"))
        self.run("init")

    def start(self, line: str, file_bytes: int | None = None) -> "subprocess.Popen[bytes]":
        def limit() -> None:
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            if file_bytes is not None:
                resource.setrlimit(resource.RLIMIT_FSIZE, (file_bytes, file_bytes))

        # A process starts sooner if nothing has to run in it first.
        first = None if file_bytes is None else limit
        words, pipe = [str(self.keyroll), *line.split()], subprocess.PIPE
        return subprocess.Popen(words, cwd=self.folder, stdout=pipe, stderr=pipe, preexec_fn=first)

    def run(self, line: str, codes: tuple[int, ...] = (0,), file_bytes: int | None = None) -> bytes:
        process = self.start(line, file_bytes)
        printed, said = process.communicate()
        require(process.returncode in codes, f"{line}: {process.returncode}: {said.decode()}")
        return printed

    def write(self, name: str, records: Iterable[str]) -> None:
        (self.folder / name).write_bytes("".join(records).encode("cp037"))

    def exports(self) -> list[str]:
        return [self.run(f"export {entity}").decode("cp037") for entity in ENTITIES]

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def survive(self, line: str, after: Model) -> bytes:
        """Run a command to its end, perhaps after a failed try, and return what it prints."""
        command = line.split()[0]
        fault = self.random.choice(["none"] * 4 + ["kill", "kill", "interrupt", "full disk"])
        if fault == "full disk":
            self.run(line, (0, 16), file_bytes=self.random.choice([0, 100, 3000, 30_000]))
        elif fault != "none":
            process = self.start(line)
            time.sleep(self.random.random() * self.seconds.get(command, 0.02))
            process.send_signal(signal.SIGKILL if fault == "kill" else signal.SIGTERM)
            process.communicate()
        if fault != "none":
            exports = self.exports()
            allowed = (self.model.exports(), after.exports())
            require(exports in allowed, f"the state after a {fault} of {line}")
            self.events[f"{fault}, {'after' if exports == after.exports() else 'before'}"] += 1
        start = time.monotonic()
        printed = self.run(line)
        self.seconds[command] = time.monotonic() - start
        self.model = after
        self.check(line)
        return printed

    def changes_nothing(self, event: str, line: str, code: int = 0) -> None:
        pointer = self.folder / "data/CURRENT"
        before = pointer.read_bytes()
        self.run(line, (code,))
        require(pointer.read_bytes() == before, f"the generation after {line}")
        self.check(line)
        self.events[event] += 1

    def roll(self, night: Night) -> None:
        day = Day(self.model, night, night.without(self.erased))
        self.days, after = [*self.days[1 - KEEP :], day], day.after()
        self.write("a", (f"{key}00000000{firm}A" for key, firm in sorted(night.firms.items())))
        into = "--into history" if night.into_history else ""
        line = f"roll --date {night.date} {into} --feed account=a --feed posting=p --report -"
        if self.chance(0.05):
            self.write("p", [*night.postings, "cut"])
            self.run(line, (8,))
            self.events["bad feed"] += 1
        self.write("p", night.postings)
        counts = json.loads(self.survive(line, after))["entities"]
        for entity, feed in zip(ENTITIES, [list(night.firms), night.postings, []], strict=True):
            expired = len(after.outputs[str(night.date)].get(f"{entity}.expired", []))
            erased = len(feed) - len(without(self.erased, feed))
            own = counts[entity]
            is_right = own["erased"] == erased and own["purged"] >= own["expired"] == expired
            require(is_right, f"the counts of {entity} on {night.date}: {own}")
            self.events.update({"records expired": expired, "records of erased keys": erased})
        if self.chance(0.1):
            self.changes_nothing("rerun", line)

    def late(self) -> None:
        """Add postings to a recent night or replace its own, and work the later nights out anew."""
        first, instead = self.random.randrange(len(self.days)), self.chance(0.5)
        day = self.days[first]
        postings = self.invent_postings(day.sent.date)
        self.write("p", postings)
        flag = "--instead" if instead else ""
        line = f"roll --date {day.sent.date} --late {flag} --feed posting=p"
        sent = day.sent.with_late(postings, instead)
        kept = day.kept.with_late(without(self.erased, postings), instead)
        try:
            days, after = replayed([replace(day, sent=sent, kept=kept), *self.days[first + 1 :]])
        except NotStoredError:
            self.changes_nothing("late, refused", line, REFUSED)
            return
        self.days[first:] = days
        self.survive(line, after)
        self.events["late, with amendments" if any(d.amendments for d in days) else "late"] += 1

    def rollback(self) -> None:
        """Undo some dates with their amendments, and roll the feeds again as they were sent."""
        first = self.random.randrange(len(self.days))
        undone = self.days[first:]
        self.survive(f"rollback --before {undone[0].sent.date}", undone[0].before)
        del self.days[first:]
        for day in undone:
            self.roll(day.sent)
        self.events["rollback"] += 1

    def erase(self) -> None:
        """Erase stored keys. One has been in a recent feed or amendment, if there is such a one."""
        stored = self.model.keys() - set(HELD)
        recent = [record for day in self.days for record in day.kept.postings]
        amended = [record for day in self.days for own in day.amendments for record in own.add]
        likely = {record[KEY] for record in amended or recent} & stored or stored
        keys = {self.random.choice(sorted(among)) for among in [likely, stored]}
        (self.folder / "keys").write_text("".join(f"{key}\n" for key in sorted(keys)))
        line = "erase " + self.random.choice(["--keys keys", " ".join(sorted(keys))])
        require(bool(self.traces(keys)), f"the search for {keys} before their erasure")
        if self.chance(0.2):
            self.changes_nothing("erase, dry run", f"{line} --dry-run")
        if self.chance(0.1):
            self.changes_nothing("erase, refused", f"{line} UNSEEN", REFUSED)
        self.erased |= keys
        self.days = [day.without(keys) for day in self.days]
        self.survive(line, self.model.without(keys))
        self.events["erase"] += 1
        if self.chance(0.4):
            self.changes_nothing("erase, repeated", line)

    def lift(self) -> None:
        key = self.random.choice(sorted(self.erased))
        self.erased.remove(key)
        self.survive(f"erase --lift {key}", self.model)
        self.events["lift"] += 1

    def amend(self) -> None:
        amendment = self.invent_amendment()
        line = f"amend {amendment.entity} --reason mistake-{self.events['amend']}"
        for name, records in [("remove", amendment.remove), ("add", amendment.add)]:
            self.write(name, records)
            line += f" --{name} {name}" if records else ""
        if self.chance(0.1):
            self.changes_nothing("amend, dry run", f"{line} --dry-run")
        day = self.days[-1]
        self.days[-1] = replace(day, amendments=(*day.amendments, amendment))
        self.survive(line, self.model.amended(amendment))
        self.events["amend"] += 1
        if self.chance(0.1):
            self.changes_nothing("amend, repeated", line)

    def traces(self, keys: Set[str]) -> list[str]:
        """Each of the keys that a file under `data/` has, as text or in hex, with that file."""
        found = []
        for path in filter(Path.is_file, self.folder.glob("data/**/*")):
            contents = path.read_bytes()
            if path.suffix == ".zst":
                contents = pyarrow.input_stream(pyarrow.py_buffer(contents), "zstd").read()
            for key in keys:
                stored = key.encode("cp037")
                forms = [stored, key.encode(), stored.hex().encode(), stored.hex().upper().encode()]
                if any(form in contents for form in forms):
                    found.append(f"{key} in {path}")
        return found

    def check(self, line: str) -> None:
        """Hold the repository against the model, after the command `line`."""
        model = self.model
        require(self.exports() == model.exports(), f"the exports after {line}")
        published = {path.name for path in self.folder.glob("out/*")}
        require(published == set(model.outputs), f"the dates in out/ after {line}")
        for date in list(model.outputs)[-KEEP - 1 :]:
            files = list(self.folder.glob(f"out/{date}/*.dat"))
            found = {path.stem: path.read_bytes().decode("cp037") for path in files}
            expected = {name: "".join(records) for name, records in model.outputs[date].items()}
            require(found == expected, f"the outputs of {date} after {line}")
            expired = [path for path in files if path.stem.endswith(".expired")]
            require(all(p.with_suffix(".cpy").exists() for p in expired), f"copybooks of {date}")
        self.run("verify")
        partitions = sum(path.stat().st_size for path in self.folder.glob("data/*/*.dat"))
        states = [state.exports() for state in [model, *(day.before for day in self.days)]]
        # A balance may lie in each of the four tiers.
        one_generation = max(sum(map(len, exports)) + 3 * len(exports[2]) for exports in states)
        require(partitions <= (KEEP + 1) * one_generation, "the bytes on disk")
        require(len(list(self.folder.glob("data/generations/*"))) < 15 * KEEP, "the manifests")
        copies = 5 * KEEP + 2 * sum(len(day.amendments) for day in self.days)
        require(len(list(self.folder.glob("data/feeds/*"))) <= copies, "the kept feeds")

    def check_erased(self) -> None:
        traces = self.traces(self.erased) if self.erased else []
        require(not traces, f"erased keys are left: {traces}")

    def check_log(self) -> None:
        log = json.loads(self.run("log --all --json"))
        last = json.loads(self.run("status --json"))["generation"]
        generations = [entry["generation"] for entry in log]
        require(generations == list(range(last, -1, -1)), "the generations in the log")
        commands = Counter(entry["command"] for entry in log)
        for command in ["erase", "lift"]:
            require(commands[command] == self.events[command], f"each {command} in the log")
        reasons = {entry["reason"] for entry in log if entry["command"] == "amend"}
        require(len(reasons) == self.events["amend"], "each amendment in the log")

    def invent_postings(self, date: datetime.date) -> list[str]:
        keys = sorted(self.random.choices(KEYS, k=self.random.randrange(40)))
        return [f"{key}{date:%Y%m%d}{self.random.randrange(1, 10_000):04}" for key in keys]

    def invent_night(self) -> Night:
        """The next night. Its sender knows of no erasure."""
        date = self.model.date + datetime.timedelta(days=1)
        changes = {self.random.choice(KEYS): self.random.choice("XYZ") for _ in range(6)}
        firms = (self.days[-1].sent.firms if self.days else {}) | changes
        firms.pop(self.random.choice(KEYS), None)
        return Night(date, firms, self.invent_postings(date), into_history=self.chance(0.04))

    def invent_amendment(self) -> Amendment:
        """Change or remove a record, often a recent one. A posting may also get another key."""
        entity = self.random.choice([e for e in [*ENTITIES, "posting"] if self.model.stored[e]])
        records = sorted(self.model.records(entity), key=lambda record: record[DATE])
        old = self.random.choice(records[-30:] if self.chance(0.5) else records)
        if entity == "account":
            value = self.random.choice("XYZ".replace(old[VALUE][0], "")) + old[VALUE][1]
        else:
            value = f"{self.random.randrange(1, 10_000):0{len(old[VALUE])}}"
        new = old[KEY] + old[DATE] + value
        choices = [([old], [new]), ([old], [])]
        if entity == "posting":
            moved = self.random.choice(without(self.erased, KEYS)) + old[DATE] + old[VALUE]
            choices += [([old], [moved]), ([], [new])]
        return Amendment(entity, *self.random.choice(choices))

    def go(self, nights: int) -> None:
        usual = {self.amend: 0.06, self.erase: 0.02, self.late: 0.06, self.rollback: 0.02}
        # On some nights much happens at once, so that each step meets what the others have left.
        busy = {self.amend: 0.9, self.erase: 0.6, self.late: 0.8, self.rollback: 0.3}
        for _ in range(nights):
            self.roll(self.invent_night())
            self.check_erased()
            shares = busy if self.chance(0.08) else usual
            due = [step for step, share in shares.items() if self.chance(share)]
            due += [self.lift] if self.chance(0.01 * len(self.erased)) else []
            self.random.shuffle(due)
            for step in due:
                step()
                self.check_erased()
        self.check_log()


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
