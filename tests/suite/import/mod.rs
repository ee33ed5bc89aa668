//! `keyroll import`, on exports that are written here. Expected values follow SAFR's rules.

mod export;
mod refusals;
mod results;

use export::Export;

use crate::sandbox::Sandbox;

/// The characters that these tests use, and their bytes in code page 037.
const RUNS: [(&str, u8); 9] = [
    ("ABCDEFGHI", 0xC1),
    ("JKLMNOPQR", 0xD1),
    ("STUVWXYZ", 0xE2),
    ("0123456789", 0xF0),
    (" ", 0x40),
    (".", 0x4B),
    ("-/", 0x60),
    (",", 0x6B),
    ("#", 0x7B),
];

fn code_page() -> impl Iterator<Item = (char, u8)> {
    RUNS.into_iter().flat_map(|(run, first)| run.chars().zip(first..=0xFF))
}

fn ebcdic(text: &str) -> Vec<u8> {
    text.chars().map(|wanted| code_page().find(|&(own, _)| own == wanted).unwrap().1).collect()
}

/// Any other byte is shown in hex.
fn shown(bytes: &[u8]) -> String {
    let show = |&byte: &u8| match code_page().find(|&(_, own)| own == byte) {
        Some((character, _)) => character.to_string(),
        None => format!("<{byte:02X}>"),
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
