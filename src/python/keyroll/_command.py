"""Runs the command in a process of its own, and turns its exit codes into exceptions."""

import datetime
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

PathName: TypeAlias = str | os.PathLike[str]
Value: TypeAlias = PathName | int | datetime.date
Option: TypeAlias = Value | Sequence[Value] | Mapping[str, Value] | None


class Error(Exception):
    """A job failed. The message is the command's."""


class BadData(Error):
    """A record, or a stored file, is not as it must be. The command's exit code is 8."""


class Refused(Error):
    """An option, a copybook or the store's state does not allow it. The code is 2 or 12."""


class SystemFailure(Error):
    """The system failed, as when a disk is full. The code is 16."""


def error(code: int, messages: str) -> Error:
    kind = {2: Refused, 8: BadData, 12: Refused}.get(code, SystemFailure)
    return kind(messages.strip().removeprefix("error: ") or f"the command ended with {code}")


def text(value: Value) -> str:
    if isinstance(value, datetime.date):
        return f"{value:%Y-%m-%d}"
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def flags(options: Mapping[str, Option]) -> Iterator[str]:
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is None or isinstance(value, bool):
            yield from [flag] if value else []
        elif isinstance(value, Mapping):
            yield from (f"{flag}={key}={text(own)}" for key, own in value.items())
        elif isinstance(value, Sequence) and not isinstance(value, str):
            yield from (f"{flag}={text(own)}" for own in value)
        else:
            yield f"{flag}={text(value)}"


def command(words: Sequence[str], options: Mapping[str, Option], *operands: PathName) -> list[str]:
    program = [sys.executable, "-P", "-m", "keyroll"]
    return [*program, *words, *flags(options), "--", *map(text, operands)]


def run(line: Sequence[str]) -> str:
    """Returns the command's output. Its notes and warnings go to standard error."""
    pipe = subprocess.PIPE
    with subprocess.Popen(line, stdout=pipe, stderr=pipe, errors="replace") as process:
        try:
            output, messages = process.communicate()
        except BaseException:
            # A roll takes this as the request to stop, unless its commit has begun.
            process.terminate()
            process.communicate()
            raise
    if process.returncode not in (0, 4):
        raise error(process.returncode, messages)
    print(messages, end="", file=sys.stderr)
    return output
