"""Running, timing and checking commands, shared by every part of the benchmark."""

import hashlib
import importlib.util
import json
import os
import re
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

from results import SKIPPED, Results, Time, median

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parent.parent
KEYROLL = '"$KEYROLL"'
"""Commands name the binary by a shell variable, so that each can also run with another."""
LOADER = '"$LOADER"'
"""The binary that makes repositories. In a comparison it is the other one, which may be too old to
read this one's format."""
GENERATE = '"$GENERATE"'
COPYBOOK = shlex.quote(str(HERE / "ACCOUNT.cpy"))
RECORD_BYTES = 200


@dataclass
class Bench:
    """One run of the benchmark: its scratch folder, its size, and its results so far."""

    folder: Path
    scale: float
    rounds: int
    keyroll: Path
    generator: Path
    against: Path | None
    """Another keyroll binary, with which every keyroll command is timed too."""
    times_rivals: bool
    results: Results = field(default_factory=Results)

    @property
    def environment(self) -> dict[str, str]:
        loader = self.against or self.keyroll
        binaries = {"KEYROLL": self.keyroll, "LOADER": loader, "GENERATE": self.generator}
        return os.environ | {name: str(path) for name, path in binaries.items()}

    def shell(self, command: str) -> str:
        done = subprocess.run(
            command, shell=True, cwd=self.folder, env=self.environment, stdout=subprocess.PIPE
        )
        if done.returncode != 0:
            raise SystemExit(f"failed with exit code {done.returncode}: {command}")
        return done.stdout.decode()

    def generate(self, name: str, keys: int, feed_records: int, factor: int = 1) -> dict[str, int]:
        """Write tiers and a feed into the folder `name`, and return what a roll must count."""
        (self.folder / name).mkdir()
        arguments = f"accounts {name} {int(keys * self.scale)} {feed_records} {factor}"
        counts: dict[str, int] = json.loads(self.shell(f"{GENERATE} {arguments} && sync"))
        return counts

    def time(self, commands: dict[str, str], prepare: str) -> dict[str, Time]:
        """Median seconds for each command. One that does not run keyroll is a rival.

        They take turns, forwards and then backwards, so that noise falls on all alike. Each timed
        run follows an untimed one of the same command, so that none pays for the memory that
        another left cold.
        """
        other = f"KEYROLL={shlex.quote(str(self.against))}; "
        rounds: dict[str, list[Time]] = {}
        for command in commands.values():
            if KEYROLL in command or self.times_rivals:
                rounds[command] = []
            if KEYROLL in command and self.against:
                rounds[other + command] = []
        words = ["hyperfine", "--warmup=1", "--runs=1", "--export-json=times.json"]
        for turn in range(self.rounds):
            order = list(reversed(rounds) if turn % 2 else rounds)
            self.shell(shlex.join([*words, "--prepare", prepare, *order]) + " 2>&1")
            runs = json.loads((self.folder / "times.json").read_text())["results"]
            for command, run in zip(order, runs, strict=True):
                rounds[command].append(
                    Time(run["median"], run["user"] + run["system"], run["user"])
                )
        seconds = {command: median(times) for command, times in rounds.items()}
        for name, command in commands.items():
            if command in seconds:
                self.results.timed(name, seconds[command])
            if other + command in seconds:
                self.results.compared(name, seconds[command], seconds[other + command])
        return {name: seconds.get(command, SKIPPED) for name, command in commands.items()}

    def start(self, command: str) -> subprocess.Popen[bytes]:
        """Start a command in place of the shell, so that the process is the command's own."""
        command = f"exec {command}"
        return subprocess.Popen(command, shell=True, cwd=self.folder, env=self.environment)

    def processor_seconds(self, command: str, exit_code: int = 0) -> float:
        """User plus system time of one run."""
        process = self.start(command)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        require(process.returncode == exit_code, f"the exit code of {command}")
        return usage.ru_utime + usage.ru_stime

    def peak_heap_mb(self, command: str, prepare: str = "true", exit_code: int = 0) -> float:
        """The most anonymous memory seen in the process: its heap and stacks, not mapped files."""
        self.shell(prepare)
        process = self.start(command)
        peak_kb = 0
        while process.poll() is None:
            found = re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak_kb = max(peak_kb, int(found[1]) if found else 0)
            time.sleep(0.001)
        require(process.returncode == exit_code and peak_kb > 0, f"a measurement of {command}")
        return peak_kb * 1024 / 1e6

    def python(self, module: str, code: str) -> str | None:
        """A command that runs `code` after importing `module`, if that is installed."""
        command = shlex.join([sys.executable, "-c", f"import {module}\n{code}"])
        return command if importlib.util.find_spec(module) else None

    def digest(self, name: str) -> str:
        with (self.folder / name).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


def require(condition: bool, what: str) -> None:
    if not condition:
        raise SystemExit(f"wrong result: {what}")
