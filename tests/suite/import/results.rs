use insta::assert_snapshot;

use super::{Export, SALES, output, run, sales};
use crate::sandbox::Sandbox;

fn run_on_sales(export: &Export) -> Sandbox {
    run(export, "", &[("SALES", SALES)], Sandbox::new())
}

#[test]
fn a_column_converts_its_value_as_safr_does() {
    let cases = [
        ("ALNUM 1", "COLUMN = {Store}", "BAB"),
        ("ALNUM 5 JUSTIFYCD=CNTER", "COLUMN = {Store}", " B2   A1   B2  "),
        ("ALNUM 3 JUSTIFYCD=RIGHT", "COLUMN = {Store}", " B2 A1 B2"),
        ("ALNUM 4", "COLUMN = {Amount}", "001300030100"),
        ("NUMER 2 1", "COLUMN = {Amount}", "253100"),
        ("EDNUM 4 1 signed", "COLUMN = {Amount}", "####-3.1####"),
        ("EDNUM 5 1 signed", "COLUMN = {Amount}", " 12.5 -3.1#####"),
        ("ALNUM 9", "COLUMN = RUNMONTH(1)", "202602   202602   202602   "),
        (
            "ALNUM 1",
            "IF {Amount} = \" \" OR {Amount} = \"\\XF0F0F3D1\" THEN COLUMN = \"Y\" ENDIF",
            " Y ",
        ),
        ("MSKNM 7 signed RPTMASK=RY10N", "COLUMN = {Amount} * 100", " 1,250    310-10,000 "),
        ("BINRY 1 signed", "COLUMN = {Amount}", "<0D><FD><64>"),
        ("BCD 2 1", "COLUMN = {Amount}", "<01><25><00><31><10><00>"),
        ("ALNUM 10 FLDCONTENTCD=D/MCY", "COLUMN = {Sold}", "31/01/202501/12/202529/02/2024"),
        ("ALNUM 2", "COLUMN = PRIOR({Store})", "B2B2A1"),
        (
            "ALNUM 1",
            "IF {Amount} < 0 OR {Sold} < DATE(\"2025\", CCYY) THEN COLUMN = \"Y\" ELSE COLUMN = \"N\" ENDIF",
            "NYY",
        ),
    ];
    let mut export = sales();
    for (id, (format, logic, _)) in (1..).zip(cases) {
        export.view(id, "", (1, ""), &[(format, logic)]);
    }
    let sandbox = run_on_sales(&export);
    for (id, (format, logic, expected)) in (1..).zip(cases) {
        assert_eq!(output(&sandbox, id), expected, "{format}: {logic}");
    }
}

/// The sales, and the lookup path Shop from their store to a town, from a date if `index` says so.
fn with_stores(index: &str) -> Export {
    let mut export = sales();
    export
        .file(
            2,
            "STORES",
            "",
            &[("Code", "ALNUM 2"), ("Town", "ALNUM 4"), ("Opened", "ALNUM 8 FLDCONTENTCD=CYMD")],
        )
        .row("LR-Index", &format!("LRINDEXID=1|LOGRECID=2|{index}"))
        .row("LR-IndexField", "LRINDEXID=1|LRFIELDID=200")
        .row("Lookup", "LOOKUPID=1|NAME=Shop")
        .row("Lookup-Step", "LOOKUPID=1|LOOKUPSTEPID=1|LRLFASSOCID=2")
        .row("Lookup-Source-Key", "LOOKUPSTEPID=1|FLDTYPE=0|LRFIELDID=100");
    export
}

#[test]
fn a_blank_date_finds_nothing_and_is_earlier_than_any() {
    let mut export = with_stores("EFFDATESTARTFLDID=202");
    let columns = [
        ("ALNUM 4", "COLUMN = {Shop.Town, {Sold}}"),
        ("ALNUM 1", "IF {Sold} < RUNDAY() THEN COLUMN = \"Y\" ENDIF"),
    ];
    export.view(1, "", (1, ""), &columns);
    let inputs = [
        ("SALES", "B2000020250131B20000        B2000020270101"),
        ("STORES", "B2OSLO20200101B2ROME20260101"),
    ];
    assert_eq!(output(&run(&export, "", &inputs, Sandbox::new()), 1), "OSLOY    YROME ");
}

#[test]
fn a_lookup_that_misses_gives_spaces_and_fails_its_test() {
    let mut export = with_stores("");
    let columns = [
        ("ALNUM 4", "COLUMN = {Shop.Town}"),
        (
            "ALNUM 1",
            "' Away from home<BR/>IF {Shop.Town} <> \"ROME\" THEN COLUMN = \"Y\" ELSE COLUMN = \"N\" ENDIF",
        ),
    ];
    export.view(1, "", (1, "EXTRACTFILTLOGIC=SKIPIF({Amount} > 50)"), &columns);
    let sandbox =
        run(&export, "", &[("SALES", SALES), ("STORES", "B2OSLO20200101")], Sandbox::new());
    assert_eq!(output(&sandbox, 1), "OSLOY    N");
    let files = ["keyroll.toml", "copybooks/SALES.cpy", "views/view1.view"];
    assert_snapshot!(files.map(|name| sandbox.text(&format!("books/{name}"))).join("\n"));
}

#[test]
fn the_format_phase_sorts_sums_calculates_and_filters() {
    let columns = [
        ("ALNUM 2", "COLUMN = {Store}"),
        ("EDNUM 6 1 signed EXTRACTAREACD=ARECT SUBTOTALTYPECD=SUM", "COLUMN = {Amount}"),
    ];
    let mut export = sales();
    let kinds = [
        "VIEWTYPECD=DETL",
        "VIEWTYPECD=SUMRY",
        "VIEWTYPECD=SUMRY|FORMATFILTLOGIC=SELECTIF(COL.2 > 0)",
    ];
    for (id, cells) in (1..).zip(kinds) {
        export
            .view(id, cells, (1, ""), &columns)
            .row("View-SortKey", &format!("VIEWID={id}|VIEWCOLUMNID={id}00"));
    }
    let sandbox = run_on_sales(&export);
    assert_eq!(
        [1, 2, 3].map(|id| output(&sandbox, id)),
        ["A1  -3.1B2  12.5B2 100.0", "A1  -3.1B2 112.5", "B2 112.5"]
    );
}

#[test]
fn a_pipe_carries_bytes_to_a_reader_with_another_layout() {
    let mut export = sales();
    let write = "EXTRACTOUTPUTLOGIC=WRITE(SOURCE=DATA, DEST=FILE={Onward.Onward})";
    export
        .file(2, "Onward", "FILETYPECD=PIPE", &[("Letter", "ALNUM 1"), ("Number", "NUMER 1")])
        .view(1, "", (2, ""), &[("NUMER 2", "COLUMN = {Number} * 11")])
        .view(2, "", (1, write), &[("ALNUM 2", "COLUMN = {Store}")]);
    assert_eq!(output(&run_on_sales(&export), 1), "221122");
}

#[test]
fn the_common_key_buffer_becomes_entities() {
    let mut export = Export::default();
    let fields = [
        ("Entity", "ALNUM 8"),
        ("Partition", "ALNUM 2"),
        ("Category", "ALNUM 1"),
        ("Key", "ALNUM 2"),
    ];
    let columns = [("ALNUM 2", "COLUMN = {Key}"), ("ALNUM 1", "COLUMN = {Category}")];
    export
        .row("Exit", "EXITID=1|MODULEID=GVBXRCK")
        .file(1, "BUFFER", "READEXITID=1", &fields)
        .view(1, "", (1, "EXTRACTFILTLOGIC=SELECTIF({Entity} = \"POLICY\")"), &columns);
    let sandbox = Sandbox::new();
    let cards =
        "BREAKLEN               2\nPOLICY        POL%!!   DW           00 00     11 01 02\n";
    sandbox.write("MERGPARM", cards);
    let sandbox =
        run(&export, "--merge-parm MERGPARM", &[("POLD00", "P1P3"), ("POLW00", "P2")], sandbox);
    assert_eq!(output(&sandbox, 1), "P1DP2WP3D");
    assert!(sandbox.text("books/keyroll.toml").contains("[entity.POLICY]"));
    let warning = sandbox.run("import export.xml --out other").exits(4).transcript();
    assert!(warning.contains("pass it with --merge-parm"), "{warning}");
}
