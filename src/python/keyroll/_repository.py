"""A repository: `roll`, `export` and `changes`."""

import datetime
import json
import os
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from keyroll._command import Option, PathName, command, run
from keyroll._stream import ArrowTable, Stream, as_file, of_command


class Repository:
    """The repository whose `keyroll.toml` is in `folder`."""

    def __init__(self, folder: PathName) -> None:
        self._words = ["-C", os.path.abspath(folder)]

    def roll(
        self,
        date: str | datetime.date,
        feeds: Mapping[str, PathName | ArrowTable] | None = None,
        **options: Option,
    ) -> dict[str, Any]:
        """Rolls the feeds in, each a path or a table, and returns the control report."""
        with TemporaryDirectory(prefix="keyroll-") as scratch:
            files = {
                name: as_file(feed, Path(scratch, f"table-{number}"))
                for number, (name, feed) in enumerate((feeds or {}).items(), 1)
            }
            options |= {"date": date, "feed": files, "report": "-"}
            report: dict[str, Any] = json.loads(run(command([*self._words, "roll"], options)))
        return report

    def export(self, entity: str, **options: Option) -> Stream:
        """The entity's records in key order; with `spans=True`, each version and its dates."""
        return of_command(command([*self._words, "export"], options | {"format": "arrow"}, entity))

    def changes(self, entity: str, *, since: str | datetime.date, **options: Option) -> Stream:
        """The inserts, updates and deletes after the date `since`."""
        options |= {"since": since, "format": "arrow"}
        return of_command(command([*self._words, "changes"], options, entity))
