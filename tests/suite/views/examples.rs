//! The worked examples, as the guide shows them.

use insta::assert_snapshot;

use super::examples;
use crate::sandbox::{Sandbox, fixture};

pub const GUIDE: &str = include_str!("../../../docs/view-examples.md");

#[test]
fn each_example_in_the_guide_gives_what_the_guide_says() {
    let files = std::fs::read_dir(fixture("examples/views")).unwrap();
    let views: Vec<_> =
        files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    let sections: Vec<_> = GUIDE.split("\n## ").skip(1).collect();
    assert_eq!(sections.len(), views.len());
    for section in sections {
        let [text, view, _, console, _] = section.split("```").collect::<Vec<_>>()[..] else {
            panic!("{section}")
        };
        assert!(views.iter().any(|file| *file == view[1..]), "{view} is in no file");
        let sandbox = examples();
        let mut transcript = String::new();
        for step in console.replace("\\\n", "").split("\n$ ").skip(1) {
            let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
            match command.split_once(' ').unwrap() {
                ("cat", file) => assert_eq!(sandbox.text(file).trim_end(), shown.trim_end()),
                (_, line) => transcript += &sandbox.ok(line).transcript(),
            }
        }
        assert_snapshot!(
            text.lines().next().unwrap().to_lowercase().replace('\'', "").replace(' ', "_"),
            transcript
        );
    }
}

#[test]
fn explain_shows_the_phases_the_order_and_what_is_scanned() {
    let sandbox = examples();
    assert_snapshot!(
        sandbox
            .ok("check --explain --view shares --view gross --view taxed --view unearned")
            .text()
    );
}

#[test]
fn a_trace_shows_each_statement_of_one_view_or_one_key() {
    let sandbox = examples();
    let roll = "roll --dry-run --date 2026-03-04 --feed transaction=files/daily.csv --view gross";
    let by_key = sandbox
        .ok(&format!("{roll} --trace P002 --trace key=P009 --trace post --trace view=rate"))
        .stderr;
    let by_view =
        sandbox.ok("run --view allocated --feed expense=files/expense.csv --out o --trace").stderr;
    assert_snapshot!(by_key + "\n" + &by_view);
    assert!(
        sandbox.fails(12, &format!("{roll} --trace view=pots")).contains("did you mean `post`?")
    );
}

/// The part of the cards' definition that the posting job needs.
const POSTING_ALONE: &str = "repository.views = ['post.view']
file.daily.copybook = 'CVTRA05Y.cpy'
output.rejects.format = 'csv'
[entity]
account = { copybook = 'CVACT01Y.cpy', kind = 'current', key = ['ACCT-ID'] }
category = { copybook = 'CVTRA01Y.cpy', kind = 'current', key = ['TRANCAT-ACCT-ID', 'TRANCAT-TYPE-CD', 'TRANCAT-CD'] }
posting = { copybook = 'POSTING.cpy', kind = 'virtual', key = ['ACCT-ID'], feed.sort = true }
xref = { family = 'cards', copybook = 'CVACT03Y.cpy', kind = 'current', key = ['XREF-CARD-NUM'] }
transaction = { family = 'posted', copybook = 'CVTRA05Y.cpy', kind = 'event', key = ['TRAN-ID'] }";

#[test]
fn the_card_posting_job_applies_each_of_its_rules() {
    let sandbox = Sandbox::with_fixture("cards");
    let file = |name: &str, copybook: &str, fields: &[(&str, &str)], rows: &str| {
        let sentences: String =
            fields.iter().map(|(name, picture)| format!("05 {name} PIC {picture}.\n")).collect();
        let header: Vec<_> = fields.iter().map(|(name, _)| *name).collect();
        sandbox
            .write(copybook, format!("01 R.\n{sentences}"))
            .write(name, format!("{}\n{}\n", header.join(","), rows.replace(' ', "\n")));
    };
    sandbox.write("keyroll.toml", POSTING_ALONE);
    let money =
        ["ACCT-CURR-BAL", "ACCT-CREDIT-LIMIT", "ACCT-CURR-CYC-CREDIT", "ACCT-CURR-CYC-DEBIT"]
            .map(|name| (name, "S9(4)"));
    let account = [&[("ACCT-ID", "99"), ("ACCT-EXPIRAION-DATE", "X(10)")], &money[..]].concat();
    file("a.csv", "CVACT01Y.cpy", &account, "1,2026-12-31,5,100,0,0 2,2026-03-03,0,100,0,0");
    let category = [
        ("TRANCAT-ACCT-ID", "99"),
        ("TRANCAT-TYPE-CD", "XX"),
        ("TRANCAT-CD", "9"),
        ("TRAN-CAT-BAL", "S9(4)"),
    ];
    file("b.csv", "CVTRA01Y.cpy", &category, "1,P,1,7");
    file("c.csv", "CVACT03Y.cpy", &[("XREF-CARD-NUM", "X"), ("XREF-ACCT-ID", "99")], "X,2 Y,1 Z,9");
    let daily = [
        ("TRAN-ID", "X"),
        ("TRAN-CARD-NUM", "X"),
        ("TRAN-TYPE-CD", "XX"),
        ("TRAN-CAT-CD", "9"),
        ("TRAN-AMT", "S9(4)"),
        ("TRAN-ORIG-TS", "X(10)"),
        ("TRAN-PROC-TS", "X(4)"),
    ];
    let rows = "a,X,P,1,1,2026-03-04 b,Y,P,1,60,2026-03-04 c,Q,P,1,1,2026-03-04 d,Y,P,1,41,2026-03-04 \
                e,Z,P,1,1,2026-03-04 f,Y,P,1,40,2026-03-04 g,Y,C,2,-30,2026-03-04 h,X,P,1,2,2026-03-03";
    let rows: Vec<_> = rows.split(' ').map(|row| format!("{row},")).collect();
    file("d.csv", "CVTRA05Y.cpy", &daily, &rows.join(" "));
    for line in [
        "init",
        "load account a.csv --tier history",
        "load category b.csv --tier history",
        "load xref c.csv --tier history",
        "roll --date 2026-03-04 --feed daily=d.csv --param clock=noon",
    ] {
        sandbox.ok(line);
    }
    let rows = |text: &str| text.lines().skip(1).collect::<Vec<_>>().join("; ");
    assert_eq!(
        rows(&sandbox.text("out/2026-03-04/rejects.csv")),
        "c,unknown card; d,over the limit; a,expired; e,unknown account"
    );
    assert_eq!(
        rows(sandbox.ok("export account --format csv").text()),
        "1,2026-12-31,75,100,100,-30; 2,2026-03-03,2,100,2,0"
    );
    assert_eq!(
        rows(sandbox.ok("export category --format csv").text()),
        "1,C,2,-30; 1,P,1,107; 2,P,1,2"
    );
    assert_eq!(
        rows(sandbox.ok("export transaction --format csv").text()),
        "b,Y,P,1,60,2026-03-04,noon; f,Y,P,1,40,2026-03-04,noon; g,Y,C,2,-30,2026-03-04,noon; h,X,P,1,2,2026-03-03,noon"
    );
}
