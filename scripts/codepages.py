#!/usr/bin/env python3
"""Write src/codec/tables.rs from ICU's converters. Needs `uconv` (Debian: icu-devtools)."""

import subprocess
from pathlib import Path

CODEC = Path(__file__).resolve().parent.parent / "src" / "codec"
SINGLE_BYTE = [37, 1047]
UNMAPPED = 0xFFFF


def decode(page: int, data: bytes) -> str:
    """What ICU makes of `data`, leaving out whatever it cannot map."""
    command = ["uconv", "-f", f"ibm-{page}", "-t", "utf-8", "--from-callback", "skip"]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout.decode()


def single_byte_table(page: int) -> list[int]:
    characters = (decode(page, bytes([byte])) for byte in range(256))
    return [ord(character) if character else UNMAPPED for character in characters]


def main() -> None:
    version = subprocess.check_output(["uconv", "--version"], text=True).split()[-1]
    lines = [
        f"//! Code page tables from ICU {version}, written by `scripts/codepages.py`. Do not edit.",
        "//!",
        "//! The data is copyright Unicode, Inc.; see `NOTICE`.",
        "",
        f"pub const UNMAPPED: u16 = 0x{UNMAPPED:04X};",
        "",
        "/// Each EBCDIC page's number, and the Unicode character for each of its bytes.",
        "#[rustfmt::skip]",
        "pub const EBCDIC: &[(u16, [u16; 256])] = &[",
    ]
    for page in SINGLE_BYTE:
        table = single_byte_table(page)
        lines.append(f"    ({page}, [")
        for row in range(0, 256, 16):
            lines.append("        " + " ".join(f"0x{c:02X}," for c in table[row : row + 16]))
        lines.append("    ]),")
    lines.append("];")
    (CODEC / "tables.rs").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
