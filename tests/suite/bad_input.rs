//! Files that must be refused, with nothing committed.

use insta::assert_snapshot;

use crate::bytes::unhex;
use crate::ledger::{accounts, balances, ledger, postings};

fn refusal(entity: &str, feed: &[u8], options: &str) -> String {
    ledger()
        .write("feed.dat", feed)
        .fails(8, &format!("roll --date 2026-03-02 --feed {entity}=feed.dat {options}"))
}

#[test]
fn a_feed_out_of_order() {
    assert_snapshot!(refusal(
        "posting",
        &postings(&[(1, "AA", 0), (7, "AA", 0), (3, "BB", 0)]),
        ""
    ));
}

#[test]
fn a_feed_in_ascii_order() {
    assert_snapshot!(refusal(
        "posting",
        &postings(&[(1, "11", 0), (1, "AA", 0), (1, "aa", 0)]),
        ""
    ));
}

#[test]
fn a_feed_with_signed_keys_in_byte_order() {
    assert_snapshot!(refusal("balance", &balances(&[(1, 0, "A"), (-2, 0, "A")]), ""));
}

#[test]
fn a_duplicate_key_is_named_by_its_place_in_the_file_even_after_sorting() {
    let in_order = refusal("balance", &balances(&[(1, 0, "A"), (2, 0, "A"), (2, 9, "A")]), "");
    let shuffled = refusal(
        "balance",
        &balances(&[(2, 0, "A"), (3, 0, "A"), (1, 0, "A"), (2, 9, "A")]),
        "--sort-feeds",
    );
    assert_snapshot!(in_order + &shuffled);
}

#[test]
fn an_invalid_key() {
    let blank = [balances(&[(1, 0, "A")]), unhex("00000C 4040 C1")].concat();
    assert_eq!(refusal("balance", &blank, ""), refusal("balance", &blank, "--sort-feeds"));
    assert_snapshot!(
        refusal("balance", &blank, "") + &refusal("account", b"001        AAda 21", "")
    );
}

#[test]
fn a_feed_that_is_cut_off_or_has_line_ends() {
    let whole = balances(&[(1, 0, "A"), (2, 0, "A")]);
    let piped =
        ledger().pipe("roll --date 2026-03-02 --feed balance=-", &whole[..10]).exits(8).stderr;
    let lines = [&whole[..6], b"\r\n", &whole[6..], b"\r\n"].concat();
    assert_snapshot!(
        refusal("balance", &whole[..10], "") + &piped + &refusal("balance", &lines, "")
    );
}

#[test]
fn a_loaded_file_needs_real_dates_in_order_and_no_duplicates() {
    let refusal = |records| {
        ledger().write("old.dat", accounts(records)).fails(8, "load account old.dat --tier history")
    };
    assert_snapshot!(
        refusal(&[(1, "20250229AAda 00")])
            + &refusal(&[(1, "20250202AAda 00"), (1, "20250101ABo  00")])
            + &refusal(&[(1, "20250101AAda 00"), (1, "20250101ABo  00")])
    );
}

#[test]
fn a_change_cannot_be_stamped_before_a_later_version() {
    let ledger = ledger();
    ledger
        .write("old.dat", accounts(&[(1, "20270101AAda 00"), (2, "20270101ABert00")]))
        .ok("load account old.dat --tier history");
    ledger.write("feed.dat", accounts(&[(1, "        AAda 21"), (2, "        ABo  21")]));
    assert_snapshot!(ledger.fails(8, "roll --date 2026-03-02 --feed account=feed.dat"));
}

#[test]
fn a_bad_command_line_exits_2() {
    let ledger = ledger();
    let dates = ["2026-02-30", "20260302", "2026-03-02T00:00", "0000-01-01"]
        .map(|date| format!("roll --date {date}"));
    for line in dates.iter().map(String::as_str).chain([
        "roll --date 2026-03-02 --feed x",
        "export account --tier daily",
        "--threads 0 status",
    ]) {
        assert!(ledger.fails(2, line).starts_with("error: invalid value"), "{line}");
    }
}

#[test]
fn a_feed_in_another_framing_or_code_page_is_refused_although_its_length_fits() {
    let records = || (0..7).map(|number| postings(&[(number, "AA", 0)]));
    let lines: Vec<_> = records().flat_map(|record| [record, vec![0x25]].concat()).collect();
    let variable: Vec<_> =
        records().flat_map(|record| [unhex("000B0000"), record].concat()).collect();
    let ledger = ledger();
    ledger.write("old", accounts(&[(1, "20240101AAda 00")])).ok("load account old --tier history");
    let ascii = ledger
        .write("feed.dat", "00120240101AAda 00")
        .fails(8, "roll --date 2026-03-02 --feed account=feed.dat");
    assert_snapshot!(
        refusal("posting", &lines, "--sort-feeds") + &refusal("posting", &variable, "") + &ascii
    );
}

#[test]
fn a_feed_may_not_leave_a_field_to_chance() {
    let ledger = ledger();
    ledger
        .write("short", unhex("00090000 C1C1 00001C"))
        .write("cut", unhex("00070000 C1C1 00"))
        .write("p.jsonl", r#"{"BOOK":"AA","ACCOUNT-NO":1}"#);
    let refusal =
        |file: &str| ledger.fails(8, &format!("load posting {file} --recfm v --tier history"));
    assert_snapshot!(["short", "cut", "p.jsonl"].map(refusal).concat());
    ledger.ok("load posting p.jsonl --tier history --allow-missing");
}
