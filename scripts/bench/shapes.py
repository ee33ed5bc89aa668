"""A roll that rewrites everything, on the shapes of data that break fast paths."""

from dataclasses import dataclass

from harness import GENERATE, KEYROLL, LOADER, Bench
from rolling import HEAP_LIMIT_MB, fresh_copy

BYTES = 500_000_000
TEXT_KEY = ("05 K PIC X(12).", 12, '["K"]')
KEYS = {
    "packed": ("05 K PIC S9(11) COMP-3.", 6, '["K"]'),
    "composite": ("05 A PIC 9(5). 05 B PIC XX. 05 C PIC S9(9) COMP.", 11, '["A", "B", "C"]'),
}


@dataclass
class Shape:
    name: str
    key: str = "text"
    record_len: int = 200
    entities: int = 1
    times: int = 1
    is_cold: bool = False


SHAPES = [
    Shape("a text key"),
    Shape("a packed key", key="packed"),
    Shape("a composite key", key="composite"),
    Shape("20-byte records", record_len=20),
    Shape("30 KB records", record_len=30_000),
    Shape("50 entities", entities=50),
    Shape("one key with a tenth of the records", key="hot"),
    Shape("a cold cache", is_cold=True),
    Shape("ten times the size", times=10),
]


def measure(bench: Bench, shape: Shape) -> None:
    size = int(BYTES * bench.scale * shape.times / shape.entities)
    bench.shell(f"mkdir -p s/loaded && {GENERATE} shape s {shape.key} {shape.record_len} {size}")
    fields, key_len, key = KEYS.get(shape.key, TEXT_KEY)
    names, folder = [f"e{number}" for number in range(shape.entities)], bench.folder / "s/loaded"
    (folder / "R.cpy").write_text(f"01 R. {fields} 05 PIC X({shape.record_len - key_len}).")
    table = f'{{ copybook = "R.cpy", kind = "event", key = {key} }}'
    (folder / "keyroll.toml").write_text("".join(f"entity.{name} = {table}\n" for name in names))
    bench.shell(f"{LOADER} -C s/loaded init")
    for name in names:
        bench.shell(f"{LOADER} -C s/loaded load {name} s/history.dat --tier history")
    feeds = " ".join(f"--feed {name}=s/feed.dat" for name in names)
    roll = f"{KEYROLL} -C s/rolled roll --date 2026-01-02 --into history {feeds} > /dev/null"
    heap = bench.peak_heap_mb(roll, prepare=f"rm s/history.dat && {fresh_copy('s')}")
    bench.shell(f"{KEYROLL} -C s/rolled export {names[-1]} | cmp - s/expected.dat")
    bench.shell("rm s/expected.dat")

    inputs = "s/loaded/data/partitions/*.dat" + " s/feed.dat" * shape.entities
    prepare = f"rm -f out && {fresh_copy('s')} && sync"
    if shape.is_cold:
        prepare += f" && for f in {inputs}; do dd if=$f iflag=nocache count=0 status=none; done"
    commands = {
        shape.name: roll,
        f"{shape.name}: cat, then sync": f"cat {inputs} > out && sync out",
    }
    ours, rival = bench.time(commands, prepare).values()
    bench.results.note(f"{shape.name}: roll ÷ `cat` and sync", ours / rival)
    bench.results.at_most(f"{shape.name}: heap, MB", heap, HEAP_LIMIT_MB)
    bench.shell("rm -rf s out")


def shapes(bench: Bench) -> None:
    for shape in SHAPES:
        measure(bench, shape)
