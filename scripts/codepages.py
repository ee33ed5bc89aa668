#!/usr/bin/env python3
"""Write the tables in src/codec/codepage from ICU. Needs `uconv` (Debian: icu-devtools)."""

import gzip
import subprocess
from pathlib import Path

CODEC = Path(__file__).resolve().parent.parent / "src" / "codec" / "codepage"
SINGLE_BYTE = [37, 273, 277, 278, 280, 284, 285, 297, 420, 424, 500, 838, 870, 871, 875, 924]
SINGLE_BYTE += [1025, 1026, 1047, *range(1140, 1150), 1153]
# Each group of pages shares its double-byte characters.
SHIFTING = [[930, 939], [933], [935], [937], [1364], [1388], [1390, 1399]]
UNMAPPED = 0xFFFF
# ICU's builds leave 924 out. It is 1047 with these bytes changed, for ISO 8859-15.
LATIN_9 = dict(zip(b"\x4a\x6a\x9d\x9f\xb0\xb7\xb8\xb9\xba\xbb\xbe", "ÝŠž€¢ŒœŸ¬šŽ", strict=True))


def convert(source: str, target: str, data: bytes) -> bytes:
    """What ICU makes of `data`, leaving out whatever it cannot map."""
    command = ["uconv", "-f", source, "-t", target, "--callback", "skip"]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout


def decode(page: int, data: bytes) -> str:
    return convert(f"ibm-{page}", "utf-8", data).decode()


def encode(page: int, text: str) -> bytes:
    return convert("utf-8", f"ibm-{page}", text.encode())


def single_byte_table(page: int) -> list[str]:
    if page == 924:
        return [LATIN_9.get(byte, own) for byte, own in enumerate(single_byte_table(1047))]
    return [decode(page, bytes([byte])) for byte in range(256)]


def double_byte_table(page: int) -> str:
    """A line for each pair of bytes from 40 to FE, the first byte counting slowest.

    It has the pair's text, after a `<` if that text is written with another pair.
    """
    pairs = [bytes([lead, trail]) for lead in range(0x40, 0xFF) for trail in range(0x40, 0xFF)]
    text = decode(page, b"".join(b"\x0e" + pair + b"\x0f\x25" for pair in pairs))
    rows = zip(pairs, text.split("\n")[:-1], encode(page, text).split(b"\x25")[:-1], strict=True)
    return "".join(
        f"{'<' if len(back) == 4 and back[1:3] != pair else ''}{own}\n" for pair, own, back in rows
    )


def write_double_byte_tables() -> None:
    for pages in SHIFTING:
        [table] = set(map(double_byte_table, pages))
        path = CODEC / "double_byte" / f"{pages[0]}.txt.gz"
        path.write_bytes(gzip.compress(table.encode(), mtime=0))


def main() -> None:
    write_double_byte_tables()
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
    one_way = []
    for page in sorted(SINGLE_BYTE + [page for pages in SHIFTING for page in pages]):
        table = single_byte_table(page)
        shared = (byte for byte, own in enumerate(table) if own and table.count(own) > 1)
        one_way += [(page, byte) for byte in shared if encode(page, table[byte]) != bytes([byte])]
        codes = [ord(own) if own else UNMAPPED for own in table]
        lines.append(f"    ({page}, [")
        for row in range(0, 256, 16):
            lines.append("        " + " ".join(f"0x{c:02X}," for c in codes[row : row + 16]))
        lines.append("    ]),")
    lines += [
        "];",
        "",
        "/// The bytes, each after its page, whose characters are written as another byte.",
        "#[rustfmt::skip]",
        "pub const ONE_WAY: &[(u16, u8)] = &[",
        *(f"    ({page}, 0x{byte:02X})," for page, byte in one_way),
        "];",
    ]
    (CODEC / "tables.rs").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
