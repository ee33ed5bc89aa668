use insta::assert_snapshot;

use super::{exported, insurer, roll, write_records};
use crate::bytes::{ebcdic, hex, packed, zoned};
use crate::sandbox::Sandbox;

const KEY: i64 = 73_519_246;
const NAME: &str = "ZEBEDEE";

const DEFINITION: &str = "
[repository]
keep_feeds = true
views = ['views']

[entity.person]
copybook = 'person.cpy'
kind = 'snapshot'
key = ['ID']
effective = 'SINCE'
feed.stamp = 'feed'

[entity.visit]
copybook = 'visit.cpy'
kind = 'event'
key = ['ID']
split_by = 'KIND'
feed = { check_numerics = true, max_rejects = 5, trailer = { copybook = 'trailer.cpy', count = 'N' } }

[file.letters]
copybook = 'letter.cpy'

[file.memos]
copybook = 'memo.cpy'
";

/// The files under `data/` that have the key or the name in any form that keyroll writes.
fn holders(sandbox: &Sandbox) -> Vec<String> {
    let stored = [
        packed(KEY, 5, 0xC)[..4].to_vec(),
        zoned(KEY, 8, 0xF),
        (KEY as u32).to_be_bytes().into(),
        ebcdic(NAME),
    ];
    let spelled = stored
        .iter()
        .map(|bytes| hex(bytes))
        .chain([KEY.to_string(), NAME.into()])
        .map(String::into_bytes);
    let forms: Vec<_> = spelled.chain(stored.clone()).collect();
    let holds = |(name, bytes): &(String, Vec<u8>)| {
        let plain = if name.ends_with(".zst") && !bytes.is_empty() {
            zstd::decode_all(&bytes[..]).unwrap()
        } else {
            bytes.clone()
        };
        forms.iter().any(|form| {
            [&plain, name.as_bytes()]
                .iter()
                .any(|text| text.windows(form.len()).any(|part| part == form))
        })
    };
    sandbox.files("data").into_iter().filter(holds).map(|(name, _)| name).collect()
}

/// Rolls a day on which every feed has the key, and the key 1.
fn roll_all(sandbox: &Sandbox, date: &str, flags: &str) -> serde_json::Value {
    let day = date.replace('-', "");
    let visit = |key: i64, name: &str, fee: &str| {
        [&(key as u32).to_be_bytes()[..], &ebcdic(&format!("{}{name:8}{fee}", &day[7..]))].concat()
    };
    let visits = [
        visit(1, &day, "10"),
        visit(KEY, NAME, "20"),
        visit(KEY, NAME, "XX"),
        ebcdic(&format!("{:15}", "003")),
    ];
    sandbox.write(
        "people.csv",
        format!("ID,SINCE,NAME\n1,{day},N{}\n{KEY},{day},{NAME}\n", &day[4..]),
    );
    sandbox.write("visits", visits.concat());
    sandbox.write(
        "letters",
        [zoned(1, 8, 0xF), ebcdic("OTHER   "), zoned(KEY, 8, 0xF), ebcdic(&format!("{NAME:8}"))]
            .concat(),
    );
    let feeds = "--feed person=people.csv --feed visit=visits --feed letters=letters";
    sandbox.run(&format!("roll --date {date} {feeds} {flags} --report -")).exits(4).json()
}

fn practice() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write("person.cpy", "01 P. 05 ID PIC S9(9) COMP-3. 05 SINCE PIC 9(8). 05 NAME PIC X(8).");
    sandbox.write(
        "visit.cpy",
        "01 V. 05 ID PIC 9(8) COMP. 05 KIND PIC X. 05 NAME PIC X(8). 05 FEE PIC 99.",
    );
    sandbox.write("trailer.cpy", "01 T. 05 N PIC 999.");
    sandbox.write("letter.cpy", "01 L. 05 ID PIC 9(8). 05 NAME PIC X(8).");
    sandbox.write("memo.cpy", "01 M. 05 ABOUT PIC 9(8).");
    let views = "VIEW sent READS letters ENDVIEW\nVIEW noted READS memos ENDVIEW\nVIEW first READS person FROM FEED SELECTIF({ID} = 1) ENDVIEW";
    sandbox.write("views", views).write("keyroll.toml", DEFINITION).ok("init");
    sandbox
}

#[test]
fn no_file_of_the_store_has_an_erased_key_and_nothing_brings_it_back() {
    let sandbox = practice();
    roll_all(&sandbox, "2025-12-30", "");
    sandbox.write("memos", zoned(KEY, 8, 0xF));
    roll_all(&sandbox, "2026-01-02", "--feed memos=memos");
    sandbox.edit("person.cpy", "X(8).", "X(8). 05 MORE PIC X.").ok("migrate");
    sandbox.edit("person.cpy", " 05 MORE PIC X.", "").ok("migrate");
    roll_all(&sandbox, "2026-01-13", "");
    sandbox.write("add.csv", format!("ID,KIND,NAME,FEE\n{KEY},A,{NAME},5\n2,A,OTHER,6\n"));
    sandbox.ok(&format!("amend visit --add add.csv --reason for-0{KEY}"));
    sandbox
        .write("more.csv", format!("ID,SINCE,NAME\n{KEY},20260114,{NAME}\n"))
        .ok("plan --date 2026-01-14 --feed person=more.csv --shards 2 -o plan");
    let found = holders(&sandbox).concat();
    for place in [
        "generations/",
        "log/",
        "feeds/letters",
        "feeds/memos",
        "+confirmed",
        ".sum",
        "plans/",
        "history",
    ] {
        assert!(found.contains(place), "the search finds nothing in {place}");
    }

    let before = sandbox.files(".");
    let dry = sandbox.ok(&format!("erase {KEY} --dry-run")).transcript();
    assert!(before == sandbox.files("."));
    assert_snapshot!(dry + &sandbox.ok(&format!("erase {KEY}")).transcript());
    assert_eq!(holders(&sandbox), [""; 0]);
    let log = sandbox.ok("log --all").text().to_owned();
    assert!(
        log.contains("erasure of 1 key, with 5 records") && log.contains("added: for-[erased]"),
        "{log}"
    );
    assert_eq!(sandbox.ok(&format!("erase {KEY} --json")).json()["repeated"], true);

    let report = roll_all(&sandbox, "2026-01-14", "");
    assert_eq!(
        [&report["entities"]["person"]["erased"], &report["entities"]["visit"]["erased"]],
        [1, 1]
    );
    assert_eq!(holders(&sandbox), [""; 0]);

    // The files have been overwritten since, so this replay has only the copies.
    let others = sandbox.ok("export visit").stdout;
    sandbox.ok("roll --date 2026-01-13 --late --feed person=more.csv");
    assert!(
        sandbox.ok("export visit").stdout == others
            && sandbox.path("out/2026-01-13/visit.rejects.dat").exists()
    );
    assert_eq!(holders(&sandbox), [""; 0]);
    sandbox.ok("rollback --before 2026-01-02");
    assert_eq!(
        sandbox.ok("export person --format csv").text(),
        "ID,SINCE,NAME\n1,20251230,N1230\n"
    );
    assert_eq!(holders(&sandbox), [""; 0]);
    sandbox.ok("verify");
}

#[test]
fn an_erased_key_stays_out_until_it_is_lifted() {
    let sandbox = insurer("", "", "");
    write_records(&sandbox, "old", "P12026010110 P22026010110")
        .ok("load payment old --tier history --date 2026-01-01");
    let mut messages = sandbox.write("keys", "ID\nP1\nP8\nP9\n").fails(12, "erase --keys keys");
    messages += &sandbox.fails(12, "erase P100");
    sandbox.write("keys", "P1\r\nP1\r\n").ok("erase --keys keys");
    messages += &sandbox.fails(8, "load payment old --tier annual");
    messages += &sandbox.fails(12, "erase --lift P1 P2");
    assert_eq!(
        roll(&sandbox, "2026-01-02", "P120260101Aa", "P12026010220")["entities"]["payment"]["erased"],
        1
    );
    assert_eq!(exported(&sandbox, "payment"), "P22026010110");

    messages += &sandbox.ok("erase --lift P1").transcript();
    messages += &sandbox.ok("erase --lift P1").transcript();
    assert_snapshot!(messages);
    roll(&sandbox, "2026-01-03", "", "P12026010330");
    assert_eq!(exported(&sandbox, "payment"), "P12026010330 P22026010110");
}

#[test]
fn an_erased_key_is_known_in_a_wider_field_and_another_code_page() {
    let sandbox = insurer("", "", "");
    roll(&sandbox, "2026-01-02", "", "P12026010110 P22026010110");
    sandbox.ok("erase P1");
    sandbox
        .edit("payment.cpy", "ID PIC XX", "ID PIC X(9)")
        .edit("keyroll.toml", "ascii", "037")
        .ok("migrate");
    sandbox
        .write("f.csv", "ID,PAID,AMOUNT\nP1,20260103,5\nP10,20260103,6\n")
        .ok("roll --date 2026-01-03 --feed payment=f.csv");
    assert_eq!(sandbox.ok("export payment --format csv --fields ID").text(), "ID\nP10\nP2\n");
}

#[test]
fn a_key_is_erased_only_in_its_family() {
    let sandbox = insurer("", "", "family = 'till'");
    roll(&sandbox, "2026-01-02", "P120260101Aa", "P12026010110");
    sandbox.ok("erase P1 --family till");
    roll(&sandbox, "2026-01-03", "P120260103Ab", "P12026010310");
    assert_eq!(
        [exported(&sandbox, "policy"), exported(&sandbox, "payment")],
        ["P120260101Aa P120260103Ab", ""]
    );
}

#[test]
fn a_key_that_only_a_reject_or_a_later_reason_has_is_erased_too() {
    let sandbox = insurer("keep_feeds = true", "feed.max_rejects = 1", "");
    write_records(&sandbox, "f", "P120260101Aa Q720261301Az")
        .run("roll --date 2026-01-02 --feed policy=f")
        .exits(4);
    sandbox.ok("erase Q7");
    write_records(&sandbox, "f", "P12026010110")
        .ok("amend payment --add f --reason q7:2026-01-02,was-q7");
    assert_eq!(sandbox.ok("erase Q7 --json").json()["repeated"], false);
    assert!(sandbox.ok("log").text().contains("q7:2026-01-02,was-[erased]"));
    let has_key = |bytes: &[u8]| {
        ["Q7", "was-q7"].iter().any(|key| String::from_utf8_lossy(bytes).contains(key))
    };
    assert!(
        !sandbox
            .files("data")
            .iter()
            .any(|(name, bytes)| !name.ends_with("sha256") && has_key(bytes))
    );
}

#[test]
fn a_held_key_is_not_erased_until_it_is_released() {
    let sandbox = insurer("", "retain = '7 years'\nhold = 'holds'", "");
    roll(&sandbox, "2026-01-02", "P120260101Aa", "");
    sandbox.write("holds", "# Legal holds\nID;case\nP1;4711\n");
    assert!(sandbox.fails(12, "erase P1").contains("the `hold` file of `policy` has `P1`"));
    sandbox.write("holds", "ID\n").ok("erase P1");
}
