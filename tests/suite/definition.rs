//! `keyroll.toml`: what `check` says of it, and what may change once records are stored.

use insta::assert_snapshot;

use crate::bytes::unhex;
use crate::ledger::{balances, ledger};
use crate::sandbox::Sandbox;

#[test]
fn init_writes_a_definition_whose_examples_work() {
    let sandbox = Sandbox::new();
    let transcript =
        sandbox.ok("-C books init").transcript() + &sandbox.ok("-C books check").transcript();
    let template = String::from_utf8(sandbox.read("books/keyroll.toml")).unwrap();
    let is_setting = |line: &&str| line.starts_with('[') || line.contains(" = ");
    let settings: Vec<_> =
        template.lines().map(|line| line.trim_start_matches("# ")).filter(is_setting).collect();
    sandbox.write("books/keyroll.toml", settings.join("\n"));
    sandbox.write("books/copybooks/POLICY.cpy", include_str!("../../copybooks/POLICY.cpy"));
    sandbox.write("books/copybooks/TXN.cpy", include_str!("../../copybooks/TXN.cpy"));
    sandbox.write("books/copybooks/STATE.cpy", include_str!("../../copybooks/STATE.cpy"));
    sandbox.write("books/views/post.view", "VIEW premiums READS transaction FROM FEED ENDVIEW");
    assert_snapshot!(transcript + &sandbox.ok("-C books check").transcript());
}

#[test]
fn an_unknown_key_or_value_suggests_the_nearest() {
    let mistake = |old, new| {
        Sandbox::with_fixture("ledger").edit("keyroll.toml", old, new).fails(12, "check")
    };
    assert_snapshot!(
        mistake("effective", "efective")
            + &mistake("\"event\"", "\"events\"")
            + &mistake("[\"SENT-AT\"]", "\"SENT-AT\"")
    );
}

#[test]
fn all_mistakes_are_reported_at_once() {
    let sandbox = Sandbox::with_fixture("ledger");
    sandbox.write(
        "keyroll.toml",
        r#"[repository]
codepage = 9999
week_starts = "mon"

[entity.account]
copybook = "ACCOUNT.cpy"
kind = "snapshot"
key = ["ACCOUNT-NUM", "SINCE"]
effective = "SINCE"
deleted = { field = "STATE", value = "GONE" }

[entity."../escape"]
copybook = "ABSENT.cpy"
kind = "snapshot"
key = []

[entity.balance]
copybook = "BALANCE.cpy"
kind = "current"
key = ["ACCOUNT-NO"]

[entity.posting]
copybook = "POSTING.cpy"
kind = "event"
key = ["BOOK"]
"#,
    );
    assert_snapshot!(sandbox.fails(12, "check"));
}

#[test]
fn a_definition_that_reads_stored_bytes_differently_is_refused() {
    let changes = [
        ("BALANCE.cpy", "S9(5) COMP-3", "S9(3)V99 COMP-3"),
        (
            "keyroll.toml",
            "kind = \"current\"\nkey = [\"ACCOUNT-NO\"",
            "kind = \"current\"\nkey = [\"ACCOUNT-NO\", \"AMOUNT\"",
        ),
        ("keyroll.toml", "[entity.account]", "[repository]\ncodepage = 1047\n[entity.account]"),
        ("keyroll.toml", "entity.balance", "entity.total"),
    ];
    let refusal = |(file, old, new)| {
        let ledger = ledger();
        ledger.write("b", balances(&[(1, 1, "A")])).ok("load balance b --tier history");
        let message = ledger.edit(file, old, new).fails(12, "roll --date 2026-03-02");
        assert_eq!(ledger.fails(12, "export account"), message);
        message
    };
    assert_snapshot!(changes.map(refusal).concat());
}

#[test]
fn comments_and_entities_without_records_may_change() {
    let ledger = ledger();
    ledger.write("b", balances(&[(1, 1, "A")])).ok("load balance b --tier history");
    ledger.edit("BALANCE.cpy", "       01", "      * A comment.\n       01").edit(
        "BALANCE.cpy",
        "S9(3) COMP-3",
        "s999 packed-decimal",
    );
    // This widens the shared form of the common key, which stored files must not depend on.
    ledger.edit("POSTING.cpy", "S9(4) COMP", "S9(20)V99").edit(
        "keyroll.toml",
        "entity.account",
        "entity.holder",
    );
    let report = ledger.ok("roll --date 2026-03-02 --feed balance=b --report -").json();
    assert_eq!(report["entities"]["balance"]["unchanged"], 1);
}

fn with_entity(fields: &str, settings: &str) -> Sandbox {
    let sandbox = Sandbox::with_copybook(&format!("01 R. 05 K PIC ZZ9. {fields}"));
    sandbox.write(
        "keyroll.toml",
        format!("[entity.e]\ncopybook = 'c.cpy'\nkind = 'current'\nkey = ['K']\n{settings}"),
    );
    sandbox
}

const TABLE: &str = "05 N PIC 9. 05 T PIC X OCCURS 0 TO 3 DEPENDING N.";

#[test]
fn a_setting_may_not_name_bytes_that_hold_something_else() {
    let followed = format!("{TABLE} 05 BAL PIC 99.");
    assert_snapshot!(
        with_entity(&followed, "ignore = ['T', 'BAL']").fails(12, "check")
            + &with_entity("05 D. 10 Y PIC 9(8) COMP-3. 10 Z PIC XXX.", "effective = 'D'")
                .fails(12, "check")
    );
    with_entity(TABLE, "ignore = ['T']").ok("check");
    with_entity(&followed, "ignore = ['T', 'BAL']\ntables = 'fixed'").ok("check");
}

#[test]
fn a_variable_record_with_an_edited_key_is_found_and_exported_as_it_came() {
    let (sandbox, file) = (with_entity(TABLE, ""), unhex("00090000 4040F5 F1 81"));
    sandbox.write("old", &file).ok("init");
    sandbox.ok("load e old --recfm v --tier history");
    assert!(sandbox.ok("get 5").text().contains("T(1)  a"));
    assert_eq!(sandbox.ok("export e --recfm v").stdout, file);
}
