//! Feeds in layouts of their own, control records, rejects and split tiers.

use crate::bytes::{ebcdic, from_ebcdic, packed};
use crate::sandbox::Sandbox;

const ROLL: &str = "roll --date 2026-03-02 --feed a=f";
const NEXT: &str = "roll --date 2026-03-03 --feed a=f";

/// The `current` entity `a`, with `keys` in its table.
fn accounts(keys: &str) -> Sandbox {
    let sandbox =
        Sandbox::with_copybook("01 A. 05 ID PIC 99. 05 FIRM PIC XX. 05 DUE PIC 9(5). 05 ST PIC X.");
    let entity = "[entity.a]\ncopybook = 'c.cpy'\nkind = 'current'\nkey = ['ID']\ndeleted = { field = 'ST', value = 'D' }";
    sandbox.write("keyroll.toml", format!("{entity}\n{keys}\n"));
    sandbox
}

fn fed(sandbox: &Sandbox, records: &[&str]) {
    sandbox.write("f", ebcdic(&records.concat())).ok("init");
}

fn exported(sandbox: &Sandbox) -> String {
    from_ebcdic(&sandbox.ok("export a").stdout)
}

#[test]
fn a_feed_may_have_its_own_copybook_framing_and_code_page() {
    let sandbox = accounts("feed = { copybook = 'f.cpy', codepage = 'ascii', recfm = 'text' }");
    sandbox
        .write("f.cpy", "01 F. 05 DUE PIC 9(6). 05 ID PIC 9(3). 05 NOTE PIC X. 05 FIRM PIC X(2).");
    sandbox.write("f", "000012001xUK\r\n000345002y\n").ok("init");
    sandbox.ok(ROLL);
    assert_eq!(exported(&sandbox), "01UK00012 02  00345 ");
    let message = sandbox.write("f", "000012001xUK\n000012100xUK\n").fails(8, NEXT);
    assert!(message.starts_with("error: f, record 2") && message.contains("ID"), "{message}");

    let sandbox = accounts("feed.copybook = 'f.cpy'");
    sandbox
        .write("f.cpy", "01 F. 05 ID PIC S9(3) COMP-3.")
        .write("f", packed(7, 2, 0xC))
        .ok("init");
    sandbox.ok(ROLL);
    assert_eq!(exported(&sandbox), "07  00000 ");
}

#[test]
fn a_count_or_a_total_may_cover_some_types_of_record() {
    let sandbox = accounts(
        "[entity.a.feed.trailer]\ncopybook = 't.cpy'\ncount = 'N'\ntotals = { ALL-DUE = 'DUE' }
         when.N = [{ field = 'ST', value = 'A' }]
         when.all-due = [{ field = 'ST', value = 'A' }, { field = 'FIRM', value = 'FR' }]",
    );
    sandbox.write("t.cpy", "01 T. 05 N PIC 99. 05 ALL-DUE PIC 9(8).");
    let records = "01UK00001A02FR00020B03UK00300B";
    fed(&sandbox, &[records, "0300000021"]);
    assert!(sandbox.fails(8, ROLL).contains("says 3, and the file has 1 such record"));
    fed(&sandbox, &[records, "0100000321"]);
    assert!(sandbox.fails(8, ROLL).contains("says 321, and DUE adds up to 21"));
    fed(&sandbox, &[records, "0100000021"]);
    sandbox.ok(ROLL);
    let stray = sandbox.edit("keyroll.toml", "when.N", "when.M").fails(12, "check");
    assert!(stray.contains("neither the `count` nor"), "{stray}");
}

#[test]
fn a_spreadsheets_total_is_not_stored() {
    let sandbox = Sandbox::with_copybook("01 R. 05 K PIC X(5). 05 NAME PIC X. 05 DUE PIC 9.");
    sandbox.ok("init --copybook c.cpy --key K");
    let roll = "roll --date 2026-03-02 --feed c=f.csv --dry-run";
    let said = sandbox.write("f.csv", "K,NAME,DUE\nA,a,1\nTotal,,1\n").fails(8, roll);
    assert!(said.contains("line 3: the row looks like a spreadsheet's total"), "{said}");
    sandbox.ok(&format!("{roll} --exact"));
    sandbox.write("f.csv", "K,NAME,DUE\nA,a,1\nTotal,t,1\nTOTAL,,1\n").ok(roll);
}

#[test]
fn a_header_and_trailer_are_held_against_the_records() {
    let sandbox = accounts(
        "feed.header = { copybook = 'h.cpy', mark = { field = 'TAG', value = 'HD' }, date = 'SENT' }
         feed.trailer = { copybook = 't.cpy', mark = { field = 'TAG', value = 'TR' }, count = 'N', totals = { ALL-DUE = 'DUE' } }",
    );
    sandbox.write("h.cpy", "01 H. 05 TAG PIC XX. 05 SENT PIC 9(8).");
    sandbox.write("t.cpy", "01 T. 05 TAG PIC XX. 05 N PIC 99. 05 ALL-DUE PIC 9(6).");
    let [header, one, two, trailer] = ["HD20260302", "01UK00010A", "02UK00025A", "TR02000035"];
    let wrong: [&[&str]; 8] = [
        &["HD20260301", one, two, trailer],
        &[one, two, trailer],
        &[header, one, two],
        &[header, one, trailer],
        &[header, one, "02UK00026A", trailer],
        &[header, two, one, trailer],
        &[header],
        &[],
    ];
    let messages = wrong.map(|records| {
        fed(&sandbox, records);
        sandbox.fails(8, ROLL)
    });
    insta::assert_snapshot!(messages.concat());
    fed(&sandbox, &[header, one, two, trailer]);
    assert_eq!(sandbox.ok(&format!("{ROLL} --report -")).json()["entities"]["a"]["feed"], 2);
    assert_eq!(exported(&sandbox), [one, two].concat());
}

#[test]
fn rejects_are_set_aside_up_to_the_limit_and_suspend_implied_deletions() {
    let sandbox = accounts(
        "feed = { contents = 'full', max_deletes = 9, max_rejects = 2, check_numerics = true }",
    );
    fed(&sandbox, &["01UK00010A", "02UK00020A", "03UK00030A"]);
    sandbox.ok(ROLL);
    fed(&sandbox, &["01UK00011A", "X0UK00020A", "04UK000Z0A", "  UK00000A"]);
    let too_many = sandbox.fails(8, NEXT);
    fed(&sandbox, &["01UK00011A", "X0UK00020A", "04UK000Z0A"]);
    let run = sandbox.run(NEXT).exits(4);
    let reasons = sandbox.text("out/2026-03-03/a.rejects.jsonl");
    insta::assert_snapshot!([too_many, run.transcript(), reasons].concat());
    assert_eq!(sandbox.read("out/2026-03-03/a.rejects.dat"), ebcdic("X0UK00020A04UK000Z0A"));
    assert_eq!(exported(&sandbox), "01UK00011A02UK00020A03UK00030A");
    assert_eq!(sandbox.run(NEXT).exits(4).stdout, run.stdout);
}

#[test]
fn a_view_rejects_a_record_before_other_views_see_it() {
    let sandbox = accounts("feed.max_rejects = 1\n[repository]\nviews = ['v.view']");
    let views = "VIEW seen READS a FROM FEED ENDVIEW
        VIEW vet READS a FROM FEED IF {DUE} > 50 THEN REJECT(\"too much: \" & TEXT({DUE})) ENDIF SKIPIF(1 = 1) ENDVIEW";
    sandbox.write("v.view", views);
    fed(&sandbox, &["01UK00010A", "02UK00020A"]);
    sandbox.ok(ROLL);
    fed(&sandbox, &["01UK00099A", "02UK00098A"]);
    assert!(
        sandbox
            .fails(8, NEXT)
            .contains("f, record 2, byte offset 10: the view `vet` rejects it: too much: 98")
    );
    fed(&sandbox, &["01UK00099A", "02UK00021A"]);
    assert_eq!(
        sandbox.run(&format!("{NEXT} --report -")).exits(4).json()["entities"]["a"]["rejected"],
        1
    );
    assert_eq!(exported(&sandbox), "01UK00010A02UK00021A");
    assert_eq!(sandbox.read("out/2026-03-03/seen.dat"), ebcdic("02UK00021A"));
    assert_eq!(sandbox.read("out/2026-03-03/a.rejects.dat"), ebcdic("01UK00099A"));
}

#[test]
fn a_version_that_equals_a_rejected_one_does_not_take_its_place() {
    let sandbox = Sandbox::with_copybook("01 A. 05 ID PIC 9. 05 SINCE PIC 9(8). 05 ST PIC X.");
    let entity = "entity.a = { copybook = 'c.cpy', kind = 'snapshot', key = ['ID'], effective = 'SINCE', feed = { stamp = 'feed', max_rejects = 2 } }";
    sandbox.write("keyroll.toml", format!("repository.views = ['v']\n{entity}"));
    sandbox.write("v", "VIEW v READS a FROM FEED IF {ST} = \"X\" THEN REJECT(\"x\") ENDIF ENDVIEW");
    fed(&sandbox, &["120260101X", "120260201X", "120260301A"]);
    sandbox.run(ROLL).exits(4);
    assert_eq!(exported(&sandbox), "120260301A");
    assert_eq!(sandbox.read("out/2026-03-02/a.rejects.dat"), ebcdic("120260101X120260201X"));
}

#[test]
fn a_split_entity_has_a_file_for_each_value_and_follows_a_key_that_moves() {
    let sandbox = accounts("split_by = 'FIRM'");
    let files = |tier: &str| {
        let status = sandbox.ok("status --json").json();
        let files = status["entities"]["a"]["tiers"][tier].as_array().unwrap().iter();
        let paths = files.map(|file| file["path"].as_str().unwrap());
        paths
            .map(|path| format!("{} {}", &path[16..], from_ebcdic(&sandbox.read(path))))
            .collect::<Vec<_>>()
    };
    fed(&sandbox, &["01UK00010A", "02./00020A", "03UK00030A", "04  00040A"]);
    sandbox.ok(&format!("{ROLL} --into monthly"));
    assert_eq!(
        files("monthly"),
        [
            "a.monthly.%4B%61.000001.dat 02??00020A",
            "a.monthly.UK.000001.dat 01UK00010A03UK00030A",
            "a.monthly._.000001.dat 04  00040A"
        ]
    );
    fed(&sandbox, &["01US00010A", "02US00020A", "03UK00030A"]);
    let counts = &sandbox.ok(&format!("{NEXT} --report -")).json()["entities"]["a"];
    assert_eq!((&counts["changed"], &counts["unchanged"]), (&2.into(), &1.into()));
    sandbox.ok("roll --date 2026-04-01");
    assert_eq!(
        files("annual")[..2],
        ["a.annual.UK.000003.dat 03UK00030A", "a.annual.US.000003.dat 01US00010A02US00020A"]
    );
    assert_eq!(exported(&sandbox), "01US00010A02US00020A03UK00030A04  00040A");
}

#[test]
fn the_values_of_a_split_have_a_limit() {
    let sandbox = Sandbox::with_copybook("01 K PIC 999.");
    sandbox.write(
        "keyroll.toml",
        "entity.a = { copybook = 'c.cpy', kind = 'event', key = ['K'], split_by = 'K' }",
    );
    fed(&sandbox, &[&(0..101).map(|key| format!("{key:03}")).collect::<String>()]);
    assert!(sandbox.fails(12, ROLL).contains("more than 100 values"));
}
