"""Timing, checking and reporting, shared by every part of the benchmark."""

import hashlib
import importlib.util
import json
import re
import shlex
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parent.parent
RELEASE = PROJECT / "target" / "release"
KEYROLL = shlex.quote(str(RELEASE / "keyroll"))
GENERATE = shlex.quote(str(RELEASE / "examples" / "generate"))
COPYBOOK = shlex.quote(str(HERE / "ACCOUNT.cpy"))
RECORD_BYTES = 200


@dataclass
class Bench:
    """One run of the benchmark: its scratch folder, its size, and its results so far."""

    folder: Path
    scale: float
    rounds: int
    rows: list[str] = field(default_factory=list)

    def shell(self, command: str) -> str:
        done = subprocess.run(command, shell=True, cwd=self.folder, stdout=subprocess.PIPE)
        if done.returncode != 0:
            raise SystemExit(f"failed with exit code {done.returncode}: {command}")
        return done.stdout.decode()

    def generate(self, name: str, keys: int, feed_records: int, factor: int = 1) -> dict[str, int]:
        """Write tiers and a feed into the folder `name`, and return what a roll must count."""
        (self.folder / name).mkdir()
        arguments = f"accounts {name} {int(keys * self.scale)} {feed_records} {factor}"
        counts: dict[str, int] = json.loads(self.shell(f"{GENERATE} {arguments} && sync"))
        return counts

    def time(self, commands: dict[str, str], prepare: str) -> dict[str, float]:
        """Median seconds for each command.

        They take turns, so that noise falls on all alike. Each timed run follows an untimed one
        of the same command, so that none pays for the memory that another left cold.
        """
        words = ["hyperfine", "--warmup=1", "--runs=1", "--export-json=times.json"]
        rounds = []
        for _ in range(self.rounds):
            self.shell(shlex.join([*words, "--prepare", prepare, *commands.values()]) + " 2>&1")
            results = json.loads((self.folder / "times.json").read_text())["results"]
            rounds.append([result["median"] for result in results])
        medians = map(statistics.median, zip(*rounds, strict=True))
        seconds = dict(zip(commands, medians, strict=True))
        for name, median in seconds.items():
            print(f"  {median:8.3f} s  {name}", flush=True)
        return seconds

    def peak_heap_mb(self, command: str, prepare: str = "true") -> float:
        """The most anonymous memory seen in the process: its heap and stacks, not mapped files."""
        self.shell(prepare)
        process = subprocess.Popen(f"exec {command}", shell=True, cwd=self.folder)
        peak_kb = 0
        while process.poll() is None:
            found = re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak_kb = max(peak_kb, int(found[1]) if found else 0)
            time.sleep(0.001)
        require(process.returncode == 0 and peak_kb > 0, f"a measurement of {command}")
        return peak_kb * 1024 / 1e6

    def python(self, module: str, code: str) -> str | None:
        """A command that runs `code` after importing `module`, if that is installed."""
        command = shlex.join([sys.executable, "-c", f"import {module}\n{code}"])
        return command if importlib.util.find_spec(module) else None

    def digest(self, name: str) -> str:
        with (self.folder / name).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def at_most(self, what: str, measured: float, target: float) -> None:
        self.note(what, measured, f"at most {target:g}", "met" if measured <= target else "MISSED")

    def at_least(self, what: str, measured: float, target: float) -> None:
        self.note(what, measured, f"at least {target:g}", "met" if measured >= target else "MISSED")

    def note(self, what: str, measured: float, target: str = "", verdict: str = "") -> None:
        self.rows.append(f"| {what} | {measured:.2f} | {target} | {verdict} |")


def require(condition: bool, what: str) -> None:
    if not condition:
        raise SystemExit(f"wrong result: {what}")
