"""Holds a report of keyroll's against one of SAFR's, by its rows, their order and its totals.

SAFR prints a sort key on a line of its own above its rows, and keyroll prints it in each row.
"""

import re
from dataclasses import dataclass, field


@dataclass
class Report:
    # Each row's cells. One of SAFR's is a single cell.
    rows: list[list[str]] = field(default_factory=list)
    # For each row of SAFR's, all that has been printed to the left of the columns until then.
    margins: list[str] = field(default_factory=list)
    totals: list[str] = field(default_factory=list)


def squeezed(text: str) -> str:
    return "".join(text.split())


def is_rule(line: str) -> bool:
    return "--" in line and not line.strip("- ")


def read_safr(lines: list[str]) -> Report:
    """A page has its headings, a rule, and then rows. A later rule stands above a total."""
    report, start, margin = Report(), 0, ""
    in_headings, is_total = True, False
    for line in lines:
        control, text = line[:1], line[1:]
        in_headings |= control == "1"
        if is_rule(text):
            is_total, in_headings = not in_headings, False
            start = start or text.index("-")
        elif text.strip() and not in_headings:
            cells = text[start:]
            if is_total or text.startswith(("Subtotal", "GRAND TOTALS")):
                report.totals += cells.split()[-1:] if re.search(r"\d", cells) else []
            else:
                margin += squeezed(text[:start]) + "\n"
                if cells.strip():
                    report.rows.append([squeezed(cells)])
                    report.margins.append(margin)
            is_total = False
    return report


def read_keyroll(lines: list[str]) -> Report:
    report, in_headings = Report(), True
    columns: list[tuple[int, int]] = []
    for line in lines:
        if in_headings and is_rule(line):
            columns = [dashes.span() for dashes in re.finditer("-+", line)]
            in_headings = False
        elif re.search(r"\d{4}-\d\d-\d\d +Page \d+$", line):
            in_headings = True
        elif line.startswith(("Total for", "Grand total")):
            report.totals.append(line.split()[-1])
        elif line.strip() and not in_headings:
            report.rows.append([squeezed(line[start:end]) for start, end in columns])
    return report


def is_same_row(cells: list[str], theirs: str, margin: str) -> bool:
    """Whether each cell is the next part of their row, or else a key in their margin."""
    if not cells:
        return not theirs
    first, rest = cells[0], cells[1:]
    if theirs.startswith(first) and is_same_row(rest, theirs[len(first) :], margin):
        return True
    return f"{first}\n" in margin and is_same_row(rest, theirs, margin)


def report_difference(expected: list[str], written: list[str]) -> str | None:
    theirs, ours = read_safr(expected), read_keyroll(written)
    rows = zip(theirs.rows, theirs.margins, ours.rows, strict=False)
    for number, ([their], margin, our) in enumerate(rows, 1):
        if not is_same_row(our, their, margin):
            return f"row {number}\n    expected {their!r}\n    written  {our!r}"
    if not theirs.rows or len(theirs.rows) != len(ours.rows):
        return f"{len(ours.rows)} rows, not {len(theirs.rows)}"
    return None if theirs.totals == ours.totals else f"totals {ours.totals}, not {theirs.totals}"
