//! `keyroll import`, on exports that are written here. Expected values follow SAFR's rules.

mod export;
mod refusals;
mod results;

use export::Export;

use crate::bytes::ebcdic;
use crate::sandbox::Sandbox;

/// Any byte but that of a capital, a digit or a common sign is shown in hex.
fn shown(bytes: &[u8]) -> String {
    let characters = ('A'..='Z').chain('0'..='9').chain(" .-/,#".chars()).map(String::from);
    let show = |&byte: &u8| {
        characters.clone().find(|own| ebcdic(own) == [byte]).unwrap_or(format!("<{byte:02X}>"))
    };
    bytes.iter().map(show).collect()
}

/// The file SALES, whose records are in `SALES`. The last digit of an amount has its sign: J is minus one.
fn sales() -> Export {
    let mut export = Export::default();
    let fields = [
        ("Store", "ALNUM 2"),
        ("Amount", "NUMER 4 1 signed"),
        ("Sold", "ALNUM 8 FLDCONTENTCD=CYMD"),
    ];
    export.file(1, "SALES", "", &fields);
    export
}

const SALES: &str = "B2012520250131A1003J20251201B2100020240229";

/// Imports and checks `export`, puts the `inputs` in place, and runs the views.
fn run(export: &Export, flags: &str, inputs: &[(&str, &str)], sandbox: Sandbox) -> Sandbox {
    sandbox.write("export.xml", export.xml()).ok(&format!("import export.xml --out books {flags}"));
    for (dd, records) in inputs {
        sandbox.write(&format!("books/input/{dd}"), ebcdic(records));
    }
    assert!(!sandbox.ok("check -C books").transcript().contains("warning"));
    sandbox.ok("run -C books --out results --date 2026-01-02");
    sandbox
}

fn output(sandbox: &Sandbox, view: usize) -> String {
    shown(&sandbox.read(&format!("results/F{view:07}.dat")))
}
