"""Two ordinary nights, each against the same job in hand-written C."""

import shlex

from harness import GENERATE, HERE, KEYROLL, LOADER, PROJECT, Bench, require
from rolling import HEAP_LIMIT_MB, Roll

POLICIES = 1_000_000
"""They have two million versions, and five million transactions."""
MOST_TRANSACTIONS = 9
NIGHTS = {"posting": ["transaction", "balance"], "letters": ["transaction"]}
"""Each night's name, and the entities that it changes."""
RATES = {
    "AUTO": ("12500", "02375"),
    "BOAT": ("09750", "03125"),
    "HOME": ("15000", "01900"),
    "LIFE": ("33333", "00875"),
}
SEQUENCE = "KEEP made PIC 9(9) LET made = {made} + 1 COLUMN SEQUENCE PIC 9(9) = {made}\n"
FOLDER = shlex.quote(str(HERE / "nights"))


def verified_night(bench: Bench, name: str) -> Roll:
    """Make the night's repository and its rival, and check that they write the same bytes."""
    loaded = f"n/{name}-night/loaded"
    copybooks = shlex.quote(str(PROJECT / "copybooks"))
    bench.shell(f"mkdir -p {loaded} && cp {copybooks}/* {FOLDER}/*.cpy {FOLDER}/*.toml {loaded}")
    bench.shell(f"cp {FOLDER}/{name}.view {loaded}/night.view && cp n/[sr]*.dat {loaded}/..")
    bench.shell(f"{LOADER} -C {loaded} init")
    bench.shell(f"{LOADER} -C {loaded} load policy n/policy.dat --tier history")
    bench.shell(f"cc -O2 -o n/{name} {FOLDER}/{name}.c && cd n && mkdir -p c && ./{name}")
    roll = Roll(f"n/{name}-night", "transaction", "n/transaction.dat")
    roll.verify(bench, {"rejected": 0})
    for entity in NIGHTS[name]:
        bench.shell(f"{KEYROLL} -C {roll.name}/rolled export {entity} | cmp - n/c/{entity}.dat")
    for output in ["extract", "summary"]:
        bench.shell(f"cmp {roll.name}/rolled/out/*/{output}.dat n/c/{output}.dat")
    return roll


def generate(bench: Bench) -> None:
    policies = int(POLICIES * bench.scale)
    bench.shell(f"mkdir n && {GENERATE} insurance n {policies} {MOST_TRANSACTIONS}")
    rates = (name.encode("cp037") + bytes.fromhex(f"{a}C{b}C") for name, (a, b) in RATES.items())
    (bench.folder / "n/rate.dat").write_bytes(b"".join(rates))


def nights(bench: Bench) -> None:
    generate(bench)
    for name in NIGHTS:
        roll = verified_night(bench, name)
        commands = {
            f"{name}, one thread": f"{roll.keyroll} --threads 1 > /dev/null",
            f"{name}, two threads": f"{roll.keyroll} --threads 2 > /dev/null",
            f"{name}, interpreted": f"KEYROLL_JIT=never {roll.keyroll} --threads 1 > /dev/null",
            f"{name} in C": f"cd n && ./{name}",
        }
        prepare = f"rm -f n/c/* && {roll.prepare} && sync"
        one, two, interpreted, rival = bench.time(commands, prepare).values()
        results = bench.results
        if bench.times_rivals:
            results.at_most(f"{name} ÷ C, user time", (one / rival).user, 1.5)
            results.at_most(f"{name} ÷ C, processor time", (one / rival).processor, 1.5)
        results.at_least(f"{name}, one thread ÷ two", one / two, 1.8)
        results.note(f"{name}, interpreted ÷ compiled, user time", (interpreted / one).user)
        results.at_most(f"heap of {name}, MB", roll.peak_heap_mb(bench), HEAP_LIMIT_MB)
    bench.shell("rm -rf n")


def sequence(bench: Bench) -> None:
    """The posting night, with and without a number in each row of its extract."""
    generate(bench)
    plain = verified_night(bench, "posting")
    numbered = Roll("n/numbered", "transaction", "n/transaction.dat")
    bench.shell(f"cp -a {plain.name} {numbered.name}")
    view = bench.folder / numbered.name / "loaded/night.view"
    text = view.read_text()
    end = text.index("ENDVIEW", text.index("VIEW extract"))
    view.write_text(text[:end] + SEQUENCE + text[end:])
    numbered.verify(bench, {"rejected": 0})
    copybook = f"$(echo {numbered.name}/rolled/out/*/extract.cpy)"
    rows = f"{KEYROLL} decode {numbered.name}/rolled/out/*/extract.dat --copybook {copybook}"
    counts = bench.shell(
        f"{rows} | awk -F, '$NF + 1 == NR {{ n++ }} END {{ print n, NR }}'"
    ).split()
    require(counts[0] == counts[1] != "1", "the sequence numbers")
    commands = {roll.name: f"{roll.keyroll} > /dev/null" for roll in [plain, numbered]}
    prepare = f"{plain.prepare} && {numbered.prepare} && sync"
    without, with_numbers = bench.time(commands, prepare).values()
    bench.results.at_most("the night with a sequence number ÷ without", with_numbers / without, 1.3)
    bench.shell("rm -rf n")
