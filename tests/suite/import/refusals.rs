use insta::assert_snapshot;

use super::{Export, SALES, ebcdic, output, run, sales};
use crate::sandbox::Sandbox;

const STORE: (&str, &str) = ("ALNUM 2", "COLUMN = {Store}");

#[test]
fn an_export_that_cannot_be_read_is_named_and_leaves_nothing() {
    let xml = sales().view(1, "", (1, ""), &[STORE]).xml();
    let sandbox = Sandbox::new();
    let exports = [
        xml[..xml.len() / 2].into(),
        xml.replace("<XMLVERSION>3", "<XMLVERSION>4").into(),
        xml.replace("<safrxml>", "<!DOCTYPE safrxml [<!ENTITY a \"b\">]><safrxml>").into(),
        xml.replace("safrxml", "html").into(),
        [b"\x4C\x6F\xA7\x94\x93", &ebcdic(" VERSION")[..]].concat(),
        sales().xml().into(),
        sales().view(1, "", (1, ""), &[STORE]).row("View-SortKey", "VIEWID=2").xml().into(),
    ];
    let messages = exports.map(|bytes: Vec<u8>| {
        sandbox.write("export.xml", bytes).fails(8, "import export.xml --out books")
    });
    assert_snapshot!(messages.concat());
    assert_eq!(std::fs::read_dir(sandbox.path("")).unwrap().count(), 1);
}

#[test]
fn a_folder_that_has_files_is_left_alone() {
    let sandbox = Sandbox::new();
    sandbox
        .write("export.xml", sales().view(1, "", (1, ""), &[STORE]).xml())
        .write("books/mine", "kept");
    assert!(sandbox.fails(12, "import export.xml --out books").contains("is there already"));
    assert_eq!(sandbox.files("books").into_values().collect::<Vec<_>>(), [b"kept"]);
}

#[test]
fn a_view_that_cannot_be_kept_is_left_out_with_its_reason_and_the_rest_run() {
    let sandbox = Sandbox::new();
    let mut export = sales();
    export
        .view(1, "", (1, ""), &[STORE])
        .view(2, "", (7, ""), &[STORE])
        .view(3, "WRITEEXITID=1", (1, ""), &[STORE])
        .view(4, "", (1, ""), &[STORE, ("ALNUM 2", "COLUMN = {Shop}")])
        .view(5, "", (1, ""), &[("ALNUM 2", "IF {Store} = THEN")])
        .view(6, "", (1, ""), &[("PACKD 2 ROUNDING=3", "COLUMN = {Amount}")])
        .view(7, "VIEWTYPECD=DETL", (1, ""), &[("ALNUM 8 FLDCONTENTCD=MDCY", "COLUMN = {Sold}")])
        .row("View-SortKey", "VIEWID=7|VIEWCOLUMNID=700|SKFLDCONTENTCD=CYMD");
    sandbox.write("export.xml", export.xml());
    assert_snapshot!(sandbox.run("import export.xml --out books").exits(4).transcript());
    sandbox.write("books/input/SALES", ebcdic(SALES)).ok("run -C books --out results");
    assert_eq!(output(&sandbox, 1), "B2A1B2");
}

#[test]
fn names_stay_inside_the_folder_and_inside_their_text() {
    let name = "../../a\"]\n[x] b'\nENDVIEW";
    let mut export = Export::default();
    export
        .file(1, "IN", "", &[("PIC", "ALNUM 1"), ("x. 01 Y", "ALNUM 1")])
        .file(2, name, "", &[])
        .view(
            1,
            &format!("NAME={name}|COMMENTS={name}|LFPFASSOCID=2"),
            (1, ""),
            &[("ALNUM 1", "COLUMN = {PIC}")],
        );
    let sandbox = run(&export, "", &[("IN", "A1B2")], Sandbox::new());
    assert_eq!(sandbox.read("results/a_x_b_ENDVIEW.dat"), ebcdic("AB"));
    assert_eq!(std::fs::read_dir(sandbox.path("")).unwrap().count(), 3);
}

#[test]
fn a_thousand_summaries_are_imported() {
    let mut export = sales();
    for id in 1..=1000 {
        export
            .view(id, "VIEWTYPECD=SUMRY", (1, ""), &[STORE])
            .row("View-SortKey", &format!("VIEWID={id}|VIEWCOLUMNID={id}00"));
    }
    let sandbox = Sandbox::new();
    let said =
        sandbox.write("export.xml", export.xml()).ok("import export.xml --out books").transcript();
    assert!(said.contains("1,000 of 1,000 views"), "{said}");
}
