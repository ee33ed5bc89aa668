"""Plain files: `decode` and `encode`."""

import os
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, TypeAlias

from keyroll import _native
from keyroll._command import Option, PathName, command, run
from keyroll._stream import ArrowTable, Scratch, Stream, as_file, of_command

Source: TypeAlias = PathName | Sequence[PathName] | BinaryIO


def _paths(source: Source, scratch: str) -> Sequence[PathName]:
    """An open file is copied into `scratch`, so that it can be read more than once."""
    if isinstance(source, str | os.PathLike):
        return [source]
    if isinstance(source, Sequence):
        return source
    with Path(scratch, "input").open("wb") as copy:
        shutil.copyfileobj(source, copy)
    return [copy.name]


def read(source: Source, *, copybook: PathName, **options: Option) -> Stream:
    """The records of a path, several paths or an open binary file, with `decode`'s options."""
    scratch = Scratch()
    options |= {"copybook": copybook, "format": "arrow"}
    return of_command(command(["decode"], options, *_paths(source, scratch.name)), scratch)


def read_tables(source: Source, *, copybook: PathName, **options: Option) -> dict[str, Stream]:
    """The tables of `decode --into-tables`, by their names. They wait in scratch files."""
    scratch = Scratch()
    options |= {"copybook": copybook, "format": "arrow", "into_tables": scratch.name}
    run(command(["decode"], options, *_paths(source, scratch.name)))
    files = sorted(Path(scratch.name).glob("*.arrows"), key=lambda path: path.stem)
    return {path.stem: Stream(partial(_native.read_file, path), scratch) for path in files}


def write(table: ArrowTable, path: PathName, *, copybook: PathName, **options: Option) -> None:
    """Writes the table's rows as records, whole or not at all, with the options of `encode`."""
    with TemporaryDirectory(prefix="keyroll-") as scratch:
        options |= {"copybook": copybook, "output": path}
        run(command(["encode"], options, as_file(table, Path(scratch, "table"))))
