//! `--report FILE.html`.

use insta::assert_snapshot;

use crate::sandbox::Sandbox;

/// The text of each `<title>`: the page's, each bar's and each box's.
fn titles(page: &str) -> Vec<&str> {
    page.split("<title>").skip(1).map(|rest| rest.split_once("</title>").unwrap().0).collect()
}

fn books(views: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("books/c.cpy", "01 R. 05 K PIC 9. 05 V PIC 9.").write("books/v", views).write(
        "books/keyroll.toml",
        "repository = { codepage = 'ascii', views = ['v'] }\n\
         entity.a = { copybook = 'c.cpy', kind = 'current', key = ['K'], feed.max_rejects = 1 }",
    );
    sandbox.ok("-C books init");
    sandbox
}

fn roll(sandbox: &Sandbox, date: &str, records: &str, flags: &str) -> String {
    let line = format!("-C books roll --date 2026-03-{date} --feed a=f --report r.html {flags}");
    sandbox.write("f", records).ok(&line);
    sandbox.text("r.html")
}

#[test]
fn the_chart_has_the_rolls_that_stand_and_the_diagram_every_count() {
    let sandbox = books(
        "VIEW split READS a FROM FEED LOOKUP old IN a
           WRITE(SOURCE=INPUT, DEST=PIPE={p}) WRITE(SOURCE=INPUT, DEST=PIPE={p}) ENDVIEW
         VIEW total READS p COLUMN T PIC 99 SUM = {V} ENDVIEW",
    );
    roll(&sandbox, "02", "112131", "");
    roll(&sandbox, "02", "41", "--supplement");
    roll(&sandbox, "03", "1929", "");
    sandbox.ok("-C books rollback");
    let dry = roll(&sandbox, "04", "12213251", "--dry-run");
    let page = roll(&sandbox, "04", "12213251", "");
    assert_snapshot!(titles(&page).join("\n"));
    assert_eq!(titles(&dry)[1..], titles(&page)[1..]);
    assert_eq!(roll(&sandbox, "04", "12213251", ""), page);
    assert!(page.contains("The counts balance") && page.contains("weekly: 10 B"));
}

#[test]
fn data_stays_text_and_the_page_loads_nothing() {
    let sandbox = books("");
    let name = "<script>&<img%src=x>";
    let line = format!("-C books roll --date 2026-03-02 --feed a={name} --report R.HTML");
    sandbox.write(name, "11x2").run(&line).exits(4);
    let page = sandbox.text("R.HTML");
    assert!(page.contains("&lt;script&gt;&amp;&lt;img%src=x&gt;"));
    assert!(page.contains("Done, but look") && page.contains("Rejected 1 record of a"));
    for outside in ["<script", "<img", "<link", "href", "://", "@import"] {
        assert!(!page.contains(outside), "{outside}");
    }
}

#[test]
fn a_failure_replaces_the_page_of_the_night_before() {
    let sandbox = books("");
    roll(&sandbox, "02", "11", "");
    let line = "-C books roll --date 2026-03-03 --feed a=<f> --report r.html";
    sandbox.write("<f>", "2111").run(line).exits(8);
    let page = sandbox.text("r.html");
    assert_eq!(titles(&page), ["books · The roll of 2026-03-03 stopped"]);
    assert!(page.contains("&lt;f&gt;, record 2") && !page.contains("The counts balance"));
    sandbox.write("books/keyroll.toml", "[").run(line).exits(12);
    assert!(sandbox.text("r.html").contains("Exit code 12"));
    sandbox.fails(12, "-C books roll --date 2026-03-03 --feed a=r.html --report r.html");
}

#[test]
fn a_run_whose_view_writes_its_own_input_is_drawn() {
    let sandbox = books(
        "VIEW up READS a FROM ALL ONDEMAND RECORD a FROM INPUT SET V = {V} + 1
           WRITE(SOURCE=DATA, DEST=ENTITY={a}) WRITE(SOURCE=DATA, DEST=DEFAULT) ENDVIEW",
    );
    roll(&sandbox, "02", "1121", "");
    sandbox.ok("-C books run --view up --out o --report r.html");
    let page = sandbox.text("r.html");
    assert_eq!(
        titles(&page)[1..],
        ["view up: 2 in, 4 out", "entity a: 2 in", "output up: 2 records"]
    );
    assert_eq!([page.matches("marker-end").count(), page.matches("marker-start").count()], [2, 1]);
}
