//! `migrate`.

use insta::assert_snapshot;

use super::{books, exported, roll};
use crate::bytes::{ebcdic, packed};
use crate::sandbox::Sandbox;

const OLD: &str =
    "01 A. 05 K PIC X(2). 05 NAME PIC X(3). 05 FILLER PIC X. 05 DUE PIC 99V9. 05 ST PIC X.";

/// With a key in two tiers, and a deletion.
fn stored() -> Sandbox {
    let sandbox = books(OLD, "deleted = { field = 'ST', value = 'D' }");
    roll(&sandbox, 2, "1 Ann*125AB Bo  010A");
    roll(&sandbox, 9, "B Bo  020AC Cy  000D");
    sandbox
}

#[test]
fn fields_move_by_name_in_every_tier_as_one_generation() {
    let sandbox = stored();
    let new = "01 A. 05 DUE PIC S9(3)V99 COMP-3. 05 K PIC X(3). 05 HOLDER PIC X(4). 05 FILLER PIC X. 05 ITEMS PIC 9. 05 ST PIC X.";
    sandbox.write("c.cpy", new).edit("keyroll.toml", "'D'", "'X'");
    let mut text = sandbox.fails(12, "export a") + &sandbox.fails(12, "migrate");
    let before = sandbox.files(".");
    text += &sandbox.ok("migrate --rename NAME=HOLDER --dry-run").transcript();
    assert!(sandbox.files(".") == before);
    sandbox.ok("migrate --rename name=holder");
    assert_snapshot!(text + &sandbox.ok("migrate --rename name=holder").transcript());
    let records = |rows: [(i64, &str); 2]| {
        rows.map(|(due, rest)| [packed(due, 3, 0xC), rest.into()].concat()).concat()
    };
    assert_eq!(
        sandbox.ok("export a --tier monthly").stdout,
        records([(1250, "1  Ann *0A"), (100, "B  Bo   0A")])
    );
    assert_eq!(
        sandbox.ok("export a --tier weekly").stdout,
        records([(200, "B  Bo   0A"), (0, "C  Cy   0X")])
    );
    sandbox.ok("verify");

    assert!(sandbox.ok("rollback").stderr.contains("run `keyroll migrate`"));
    sandbox.write("c.cpy", OLD).edit("keyroll.toml", "'X'", "'D'");
    assert_eq!(exported(&sandbox), "1 Ann*125AB Bo  010A");
}

#[test]
fn what_would_lose_data_needs_leave_and_what_would_reorder_keys_is_refused() {
    let cases = [
        ("c.cpy", "X(3)", "X(2)", Some("1 An*125AB Bo 020A")),
        ("c.cpy", "99V9", "99", Some("1 Ann*12AB Bo  02A")),
        ("c.cpy", "05 FILLER PIC X.", "05 NEW PIC X.", Some("1 Ann 125AB Bo  020A")),
        ("keyroll.toml", "deleted", "#", Some("1 Ann*125AB Bo  020AC Cy  000D")),
        ("keyroll.toml", "'D'", "'A'", Some("")),
        ("c.cpy", "99V9", "9V9", None),
        ("c.cpy", "DUE PIC 99V9", "DUE PIC XXX", None),
        ("keyroll.toml", "'ascii'", "'037'", None),
        ("keyroll.toml", "['K']", "['K', 'DUE']", None),
        ("keyroll.toml", "['K']", "['DUE']", None),
    ];
    let messages = cases.map(|(file, old, new, allowed)| {
        let sandbox = stored();
        let message = sandbox.edit(file, old, new).fails(12, "migrate");
        sandbox.run("migrate --allow-loss").exits(if allowed.is_some() { 0 } else { 12 });
        allowed.iter().for_each(|expected| assert_eq!(exported(&sandbox), *expected));
        format!("{old} to {new}\n{message}")
    });
    assert_snapshot!(messages.join("\n"));
}

#[test]
fn a_change_that_keeps_every_size_still_moves_the_bytes() {
    let cases = [
        (
            "05 N PIC 9. 05 T PIC X OCCURS 0 TO 3 DEPENDING ON N. 05 Z PIC XX.",
            "0 TO 3 DEPENDING ON N",
            "3",
            "11azz  ",
            "11a  zz",
        ),
        ("05 E PIC -ZZ9.", "-ZZ9", "ZZ9-", "1- 12", "1 12-"),
        (
            "05 J PIC XX JUST. 05 X PIC XX.",
            "XX JUST. 05 X PIC XX",
            "XXX JUST. 05 X PIC X",
            "1abc ",
            "1 abc",
        ),
    ];
    for (fields, old, new, before, after) in cases {
        let sandbox = books(&format!("01 A. 05 K PIC 9. {fields}"), "");
        roll(&sandbox, 2, before);
        sandbox.edit("c.cpy", old, new).ok("migrate");
        assert_eq!(exported(&sandbox), after);
    }
}

#[test]
fn packed_bytes_are_never_translated_as_text() {
    let sandbox = books("01 A. 05 K PIC 9. 05 G. 10 P PIC S999 COMP-3.", "");
    roll(&sandbox, 2, "1\x12\x3C");
    sandbox.write("c.cpy", "01 A. 05 K PIC 9. 05 G PIC XX.").edit(
        "keyroll.toml",
        "'ascii'",
        "'037'",
    );
    assert!(sandbox.fails(12, "migrate --allow-loss").contains("parts that are not text"));
}

#[test]
fn tables_code_pages_splits_and_whole_entities_migrate() {
    let table =
        "01 A. 05 K PIC 9. 05 N PIC 9. 05 T PIC X OCCURS 0 TO 2 DEPENDING ON N. 05 Z PIC X.";
    let sandbox = books(table, "");
    roll(&sandbox, 2, "11az 22bcy");
    sandbox.edit("c.cpy", "TO 2", "TO 3").edit("keyroll.toml", "'ascii'", "'037'").ok("migrate");
    assert_eq!(sandbox.ok("export a").stdout, ebcdic("11az  22bcy "));
    sandbox.edit("keyroll.toml", "kind", "split_by = 'N'\nkind").ok("migrate");
    assert_eq!(sandbox.read("data/partitions/a.weekly.2.000003.dat"), ebcdic("22bcy "));

    let partitions = sandbox.files("data/partitions");
    sandbox.edit("c.cpy", "05 Z", "05 Y").ok("migrate --rename Z=Y");
    assert!(sandbox.files("data/partitions") == partitions);
    sandbox.write("keyroll.toml", "").fails(12, "migrate");
    sandbox.ok("migrate --allow-loss");
    assert!(sandbox.files("data/partitions").is_empty());
}
