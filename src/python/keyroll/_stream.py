"""Tables on their way to and from other libraries."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

from keyroll import _native
from keyroll._command import PathName, error


class ArrowTable(Protocol):
    """Anything that offers its rows as an Arrow stream, such as a frame of Polars or pandas."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class Scratch:
    """A folder that is removed once nothing refers to this."""

    def __init__(self) -> None:
        self.name = tempfile.mkdtemp(prefix="keyroll-")
        weakref.finalize(self, shutil.rmtree, self.name, ignore_errors=True)


class Stream:
    """Rows for pyarrow, Polars or DuckDB, which read them batch by batch.

    Each reading starts at the first row. Bad data in the first batch raises `BadData` at once.
    Later, it is an exception of the library that reads, with the same message.
    """

    def __init__(self, start: Callable[[], object], scratch: Scratch | None = None) -> None:
        self._start = start
        self._scratch = scratch
        self._unread = [start()]

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object:
        return self._unread.pop() if self._unread else self._start()


def of_command(line: Sequence[str], scratch: Scratch | None = None) -> Stream:
    folder = os.getcwd()

    def start() -> object:
        try:
            return _native.read_command(line, folder)
        except ChildProcessError as failure:
            raise error(*failure.args) from None

    return Stream(start, scratch)


def as_file(table: PathName | ArrowTable, place: Path) -> PathName:
    """A path as it is, or else the Parquet file into which the table has been saved."""
    if isinstance(table, str | os.PathLike):
        return table
    if not hasattr(table, "__arrow_c_stream__"):
        raise TypeError(f"expected a path or an Arrow table, not {type(table).__name__}")
    path = place.with_suffix(".parquet")
    _native.save_parquet(table.__arrow_c_stream__(), path)
    return path
