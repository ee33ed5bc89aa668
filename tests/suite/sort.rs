//! `sort`, and keys that descend.

use fastrand::Rng;
use keyroll::{FileFormat, Settings, Sort, SortKeep};

use crate::bytes::{ebcdic, packed, sign};
use crate::model::seeds;
use crate::sandbox::Sandbox;

const COPYBOOK: &str = "01 R. 05 T PIC X(11). 05 N PIC S9(3) COMP-3. 05 PLACE PIC 9(6).";

fn record(text: &str, number: i64, place: usize) -> Vec<u8> {
    [
        ebcdic(&format!("{text:>11}")),
        packed(number, 2, sign(number)),
        ebcdic(&format!("{place:06}")),
    ]
    .concat()
}

#[test]
fn a_sort_is_stable_whatever_its_memory_and_threads() {
    for seed in seeds() {
        let random = &mut Rng::with_seed(seed);
        let count = random.choice([0, 1, 50, 700]).unwrap();
        let row =
            |place| (random.choice(["a", "B", "1", "aB"]).unwrap(), random.i64(-12..12), place);
        let mut rows: Vec<_> = (0..count).map(row).collect();
        let bytes = |rows: &[(&str, i64, usize)]| -> Vec<u8> {
            rows.iter().flat_map(|&(text, number, place)| record(text, number, place)).collect()
        };
        let sandbox = Sandbox::with_copybook(COPYBOOK);
        let (first, second) = rows.split_at(random.usize(..=count));
        sandbox.write("a", bytes(first)).write("b", bytes(second));
        let mut request = Sort::new(
            &["a", "b"].map(|name| sandbox.path(name)),
            &["T:desc", "N"],
            sandbox.path("o"),
        );
        request.memory_bytes = random.choice([1, 4000, 1 << 24]).unwrap();
        request.keep = random.choice([None, Some(SortKeep::First), Some(SortKeep::Last)]).unwrap();
        request.condition = random.bool().then(|| "{N} <> 3".into());
        let mut settings = Settings::default();
        settings.threads = random.usize(1..4);
        FileFormat::new(sandbox.path("c.cpy")).sort(&request, &settings).unwrap();

        rows.retain(|row| request.condition.is_none() || row.1 != 3);
        rows.sort_by_key(|row| (std::cmp::Reverse(ebcdic(&format!("{:>11}", row.0))), row.1));
        let kept =
            rows.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).flat_map(|equal| match request.keep {
                Some(SortKeep::First) => &equal[..1],
                Some(_) => &equal[equal.len() - 1..],
                None => equal,
            });
        assert!(sandbox.read("o") == bytes(&kept.copied().collect::<Vec<_>>()), "seed {seed}");
    }
}

#[test]
fn variable_length_records_keep_their_lengths() {
    let sandbox = Sandbox::with_copybook("01 R. 05 K PIC X. 05 T PIC X(5).");
    let framed = |texts: [&str; 3]| {
        texts.map(|text| [vec![0, 4 + text.len() as u8, 0, 0], ebcdic(text)].concat()).concat()
    };
    let sorted = sandbox.convert("sort --key K --recfm v", framed(["C12", "A12345", "B"])).exits(0);
    assert_eq!(sorted.stdout, framed(["A12345", "B", "C12"]));
}

#[test]
fn a_sort_that_fails_leaves_nothing_behind() {
    let sandbox = Sandbox::with_copybook("01 R. 05 K PIC 9(4). 05 T PIC X(996).");
    let mut records = ebcdic(&format!("{:1000}", "0001")).repeat(30_000);
    sandbox.write("in", &records).write("scratch/kept", "");
    let before = sandbox.files(".");
    let sort = "sort in --copybook c.cpy --key K --memory 16M -o out";
    let run =
        sandbox.shell(&format!("trap '' XFSZ; ulimit -f 2000; TMPDIR=scratch keyroll {sort}"));
    assert!(run.exits(16).stderr.contains("scratch"));
    assert!(sandbox.files(".") == before);

    records[20_000_001] = 0x40;
    let message = sandbox.write("in", &records).fails(8, sort);
    assert!(message.contains("record 20001"), "{message}");
    sandbox.fails(2, "sort in --copybook c.cpy --key K --memory 12");
}

#[test]
fn a_stored_key_may_descend() {
    let sandbox = Sandbox::with_copybook("01 R. 05 K PIC X. 05 N PIC 9. 05 T PIC X.");
    let definition = "repository.views = ['v']
        entity.e = { copybook = 'c.cpy', kind = 'current', key = ['K', 'N desc'] }";
    let view = "VIEW v READS e FROM FEED LOOKUP o IN e KEY(5) COLUMN T PIC X = {o.T} ENDVIEW";
    sandbox.write("keyroll.toml", definition).write("v", view);
    sandbox
        .write("old", ebcdic("A9aA5bB5c"))
        .write("new", ebcdic("A7dB5eB1f"))
        .write("rising", ebcdic("A1xA2x"));
    sandbox.ok("init");
    sandbox.ok("load e old --tier history");
    sandbox.run("roll --date 2026-03-04 --feed e=rising").exits(8);
    sandbox.ok("roll --date 2026-03-04 --feed e=new");
    assert_eq!(sandbox.ok("export e").stdout, ebcdic("A9aA7dA5bB5eB1f"));
    assert_eq!(sandbox.read("out/2026-03-04/v.dat"), ebcdic("bee"));
    let merged = sandbox.ok("merge old new --copybook c.cpy --key K,N:desc --kind current");
    assert_eq!(merged.stdout, ebcdic("A9aA7dA5bB5eB1f"));

    sandbox.edit("keyroll.toml", "N desc", "N");
    assert!(sandbox.fails(12, "check").contains("migrate"));
}
