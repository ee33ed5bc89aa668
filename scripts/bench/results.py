"""Times, their ratios, and the tables that publish them."""

import math
import operator
import statistics
from dataclasses import astuple, dataclass, field

MOST_LOST = 1.03
"""How much longer than the binary of `--against` a part may take."""


@dataclass(frozen=True)
class Time:
    """Seconds, or a ratio of seconds. Processor time is user plus system, children included."""

    wall: float
    processor: float
    user: float

    def __sub__(self, other: "Time") -> "Time":
        return Time(*map(operator.sub, astuple(self), astuple(other)))

    def __mul__(self, factor: float) -> "Time":
        return Time(*(seconds * factor for seconds in astuple(self)))

    def __truediv__(self, other: "Time") -> "Time":
        return Time(*map(divide, astuple(self), astuple(other)))

    def cells(self) -> str:
        return f"{self.wall:.3f} | {self.processor:.3f}"


SKIPPED = Time(math.nan, math.nan, math.nan)
"""The time of a rival that was left out. A row that is computed from it is not published."""


def divide(dividend: float, divisor: float) -> float:
    return dividend / divisor if divisor else dividend * math.inf


def median(times: list[Time]) -> Time:
    return Time(*map(statistics.median, zip(*map(astuple, times), strict=True)))


def geometric_mean(times: list[Time]) -> Time:
    measures = zip(*map(astuple, times), strict=True)
    return Time(*(math.prod(ratios) ** (1 / len(times)) for ratios in measures))


@dataclass
class Results:
    """The tables' rows. A target for a time is in wall time, unless it is `in_both`."""

    part: str = ""
    """The part that is running."""
    seconds: list[str] = field(default_factory=list)
    comparisons: list[str] = field(default_factory=list)
    ratios_by_part: dict[str, list[Time]] = field(default_factory=dict)
    figures: list[str] = field(default_factory=list)

    def timed(self, command: str, time: Time) -> None:
        print(f"  {time.wall:8.3f} s wall  {time.processor:8.3f} s processor  {command}")
        self.seconds.append(f"| `{self.part}` | {command} | {time.cells()} |")

    def compared(self, command: str, ours: Time, other: Time) -> None:
        print(f"  {other.wall:8.3f} s wall  {other.processor:8.3f} s processor    the other binary")
        ratio = ours / other
        cells = f"{other.cells()} | {ratio.cells()}"
        self.comparisons.append(f"| `{self.part}` | {command} | {cells} |")
        self.ratios_by_part.setdefault(self.part, []).append(ratio)

    def at_most(self, what: str, value: Time | float, target: float, in_both: bool = False) -> None:
        self.judge(what, value, "at most", target, in_both)

    def at_least(self, what: str, value: Time | float, target: float) -> None:
        self.judge(what, value, "at least", target, in_both=False)

    def judge(
        self, what: str, value: Time | float, bound: str, limit: float, in_both: bool
    ) -> None:
        if not isinstance(value, Time):
            judged, measure = [value], ""
        elif in_both:
            judged, measure = [value.wall, value.processor], ", both"
        else:
            judged, measure = [value.wall], ", wall"
        meets = operator.le if bound == "at most" else operator.ge
        verdict = "met" if all(meets(number, limit) for number in judged) else "MISSED"
        self.note(what, value, f"{bound} {limit:g}{measure}", verdict)

    def note(self, what: str, value: Time | float, target: str = "", verdict: str = "") -> None:
        if not isinstance(value, Time):
            self.figures.append(f"| {what} | {value:.2f} | | {target} | {verdict} |")
        elif not math.isnan(value.wall):
            ratios = f"{value.wall:.2f} | {value.processor:.2f}"
            self.figures.append(f"| {what} | {ratios} | {target} | {verdict} |")

    def publish(self) -> None:
        for part, ratios in self.ratios_by_part.items():
            what = f"`{part}`: this binary ÷ the other, geometric mean"
            self.at_most(what, geometric_mean(ratios), MOST_LOST)
        print_table(["part", "command", "wall, s", "processor, s"], self.seconds)
        other = ["the other binary's wall, s", "its processor, s"]
        ratio = ["this ÷ the other, wall", "this ÷ the other, processor"]
        print_table(["part", "command", *other, *ratio], self.comparisons)
        print_table(["measure", "result", "in processor time", "target", ""], self.figures)


def print_table(headings: list[str], rows: list[str]) -> None:
    if rows:
        print(f"\n| {' | '.join(headings)} |", "|" + " --- |" * len(headings), *rows, sep="\n")
