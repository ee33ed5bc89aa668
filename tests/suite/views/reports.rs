//! Outputs that are sorted, printed, or have a header and a trailer.

use super::{on_file, rows};
use crate::bytes::ebcdic;
use crate::sandbox::Sandbox;

const COPYBOOK: &str = "01 R. 05 AREA PIC X. 05 NAME PIC X(3). 05 DUE PIC 9V9.";

fn sales(table: &str) -> Sandbox {
    let sandbox = on_file(COPYBOOK, ebcdic("Sann99Nbob15S<b>99Ncy 05"), "VIEW v READS in ENDVIEW");
    sandbox.edit("keyroll.toml", "output.v.format = 'csv'", &format!("output.v = {{ {table} }}"));
    sandbox
}

#[test]
fn order_by_is_stable_and_readers_see_it() {
    let views = "VIEW sorted READS in ORDER BY DUE DESC ENDVIEW VIEW v READS sorted COLUMN N PIC X(3) = {NAME} ENDVIEW";
    assert_eq!(
        rows(sales("format = 'csv'").write("v.view", views), ""),
        ["ann", "<b>", "bob", "cy"]
    );
}

#[test]
fn a_report_has_pages_subtotals_and_a_grand_total() {
    let keys = "title = 'A & B', breaks = ['AREA'], totals = ['DUE'], new_page = 'AREA'";
    let sandbox = sales(&format!("format = 'report', {keys}, carriage_control = 'asa'"));
    sandbox.ok("run --out o --date 2026-03-04");
    insta::assert_snapshot!(sandbox.text("o/v.txt"));

    let sandbox = sales(&format!("format = 'html', {keys}"));
    sandbox.ok("run --out o");
    let page = sandbox.text("o/v.html");
    assert!(
        page.contains("<td>&lt;b&gt;</td>") && page.contains("A &amp; B") && !page.contains("<b>")
    );
    assert!(["2.0", "19.8", "21.8"].iter().all(|total| page.contains(&format!(">{total}<"))));
}

#[test]
fn wrong_keys_of_a_report_are_refused() {
    let tables = [
        "format = 'report', totals = ['NAME']",
        "format = 'report', breaks = ['ARE']",
        "format = 'report', new_page = 'AREA'",
        "format = 'csv', breaks = ['AREA']",
        "format = 'report', page_lines = 2",
    ];
    insta::assert_snapshot!(tables.map(|table| sales(table).fails(12, "check")).join("\n"));
}

#[test]
fn one_repositorys_output_is_anothers_checked_feed() {
    let controls = "header = { copybook = 'h.cpy', mark = { field = 'MARK', value = 'H' }, date = 'DAY', date_format = 'YYDDD' }, \
        trailer = { copybook = 't.cpy', count = 'ITEMS', totals = { SUM = 'DUE' } }";
    let sandbox = sales(&format!("order = ['NAME'], {controls}"));
    sandbox.write("h.cpy", "01 H. 05 MARK PIC X. 05 DAY PIC 9(5).");
    sandbox.write("t.cpy", "01 T. 05 FILLER PIC X VALUE 'T'. 05 ITEMS PIC 99. 05 SUM PIC 99V9.");
    sandbox.ok("run --out o --date 2026-02-03");
    assert_eq!(sandbox.read("o/v.dat"), ebcdic("H26034S<b>99Sann99Nbob15Ncy 05T04218"));

    sandbox.edit("t.cpy", "99V9", "9V9").run("run --out p").exits(8);
    assert!(!sandbox.path("p/v.dat").exists());

    let entity = format!(
        "entity.e = {{ copybook = 'c.cpy', kind = 'event', key = ['NAME'], feed = {{ {controls} }} }}"
    );
    sandbox.edit("t.cpy", "9V9", "99V9").write("keyroll.toml", entity).ok("init");
    sandbox.ok("roll --date 2026-02-03 --feed e=o/v.dat");
    assert_eq!(sandbox.ok("export e").stdout, ebcdic("S<b>99Sann99Nbob15Ncy 05"));
}
