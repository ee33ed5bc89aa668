#!/usr/bin/env python3
"""Write the tables in src/codec/codepage from ICU. Needs `uconv` (Debian: icu-devtools)."""

import subprocess
from pathlib import Path

CODEC = Path(__file__).resolve().parent.parent / "src" / "codec" / "codepage"
SINGLE_BYTE = [37, 273, 277, 278, 280, 284, 285, 297, 500, 871, 875, 1025, 1047, *range(1140, 1150)]
SHIFTING = [930, 939]
UNMAPPED = 0xFFFF


def decode(page: int, data: bytes) -> str:
    """What ICU makes of `data`, leaving out whatever it cannot map."""
    command = ["uconv", "-f", f"ibm-{page}", "-t", "utf-8", "--from-callback", "skip"]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout.decode()


def single_byte_table(page: int) -> list[int]:
    characters = (decode(page, bytes([byte])) for byte in range(256))
    return [ord(character) if character else UNMAPPED for character in characters]


def double_byte_table(page: int) -> list[int]:
    """A character for each pair of bytes from 40 to FE, the first byte counting slowest."""
    pairs = [bytes([lead, trail]) for lead in range(0x40, 0xFF) for trail in range(0x40, 0xFF)]
    lines = decode(page, b"".join(b"\x0e" + pair + b"\x0f\x25" for pair in pairs)).split("\n")[:-1]
    if len(lines) != len(pairs):
        raise SystemExit(f"ICU lost a line end in page {page}")
    return [ord(line) if line else UNMAPPED for line in lines]


def write_double_byte_table() -> None:
    table, *others = map(double_byte_table, SHIFTING)
    mapped = [code for code in table if code != UNMAPPED]
    if any(other != table for other in others) or len(set(mapped)) != len(mapped):
        raise SystemExit("keyroll assumes one table, with one pair for each character")
    (CODEC / "double_byte.bin").write_bytes(b"".join(code.to_bytes(2, "big") for code in table))


def main() -> None:
    write_double_byte_table()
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
    for page in sorted(SINGLE_BYTE + SHIFTING):
        table = single_byte_table(page)
        lines.append(f"    ({page}, [")
        for row in range(0, 256, 16):
            lines.append("        " + " ".join(f"0x{c:02X}," for c in table[row : row + 16]))
        lines.append("    ]),")
    lines.append("];")
    (CODEC / "tables.rs").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
