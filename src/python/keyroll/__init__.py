"""Mainframe files and keyroll repositories as Arrow streams.

Options have their flags' names, with `_` for `-`. `True` is a flag without a value, and a list or a
dict repeats its flag.
"""

from keyroll._command import BadData, Error, Refused, SystemFailure
from keyroll._files import read, read_tables, write
from keyroll._repository import Repository
from keyroll._stream import ArrowTable, Stream

__all__ = [
    "ArrowTable",
    "BadData",
    "Error",
    "Refused",
    "Repository",
    "Stream",
    "SystemFailure",
    "read",
    "read_tables",
    "write",
]
