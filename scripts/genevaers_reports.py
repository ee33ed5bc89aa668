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
    # The same for the whole report.
    margin: str = ""
    totals: list[str] = field(default_factory=list)


def squeezed(text: str) -> str:
    return "".join(text.split())


def is_rule(line: str) -> bool:
    return "--" in line and not line.strip("- ")


def read_safr(lines: list[str]) -> Report:
    """A page has its headings, a rule, and then rows. A later rule stands above a total."""
    report, start = Report(), 0
    in_headings, is_total = True, False
    for line in lines:
        control, text = line[:1], line[1:]
        in_headings |= control == "1"
        if is_rule(text):
            is_total, in_headings = not in_headings, False
            start = start or text.index("-")
        elif text.strip() and not in_headings:
            # A key in the margin is a label and a value, which may reach under the columns.
            key = re.match(r"\S+ +\S+", text) if start else None
            left = key.end() if key else start
            cells = text[left:]
            if is_total or text.startswith(("Subtotal", "GRAND TOTALS")):
                amounts = re.sub(r"^(Subtotal, \S+ +\S+|GRAND TOTALS)", "", text)
                report.totals += amounts.split()[-1:]
            else:
                report.margin += squeezed(text[:left]) + "\n"
                if cells.strip():
                    report.rows.append([squeezed(cells)])
                    report.margins.append(report.margin)
            is_total = False
            if text.startswith("GRAND TOTALS"):
                break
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
    rows = iter(ours.rows)
    for number, ([their], margin) in enumerate(zip(theirs.rows, theirs.margins, strict=True), 1):
        # A row that has only its keys is a blank line in SAFR's report.
        our = next((row for row in rows if not is_same_row(row, "", margin)), [])
        if not is_same_row(our, their, margin):
            return f"row {number}\n    expected {their!r}\n    written  {our!r}"
    if not theirs.rows or any(not is_same_row(row, "", theirs.margin) for row in rows):
        return "it has more rows"
    return None if theirs.totals == ours.totals else f"totals {ours.totals}, not {theirs.totals}"
