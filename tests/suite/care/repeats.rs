//! What counts as a repeat, through migrations and with views; and dates that lie far ahead.

use super::{PLAIN, books, roll};
use crate::sandbox::Sandbox;

fn events(views: &str) -> Sandbox {
    let sandbox = Sandbox::with_copybook("01 E. 05 K PIC X. 05 N PIC 9.");
    let definition = "repository = { codepage = 'ascii', views = ['v'] }
        entity.e = { copybook = 'c.cpy', kind = 'event', key = ['K'] }
        entity.a = { copybook = 'f.cpy', kind = 'current', key = ['K'] }
        file.daily.copybook = 'f.cpy'";
    sandbox
        .write("f.cpy", sandbox.read("c.cpy"))
        .write("keyroll.toml", definition)
        .write("v", views)
        .ok("init");
    sandbox
}

#[test]
fn a_feed_stays_known_through_a_migration_in_every_form() {
    let posting = "VIEW post READS daily WRITE(SOURCE=INPUT, DEST=ENTITY={e}) ENDVIEW";
    for (feed, contents) in
        [("e=raw", "A1B2C3"), ("e=text.csv", "K,N\nA,1\nB,2\nC,3\n"), ("daily=raw", "A1B2C3")]
    {
        let sandbox = events(posting);
        let line = |day| format!("roll --date 2026-03-0{day} --feed {feed}");
        sandbox.write(feed.split_once('=').unwrap().1, contents).ok(&line(2));
        sandbox.edit("c.cpy", "PIC 9", "PIC 9(5)").ok("migrate");
        assert!(sandbox.ok(&line(2)).stderr.contains("nothing was done"), "{feed}");
        let stale = sandbox.run(&line(3));
        assert!(
            stale.code == 8 || stale.stderr.contains("already applied on 2026-03-02"),
            "{}",
            stale.transcript()
        );
        assert_eq!(sandbox.ok("export e").text(), "A00001B00002C00003", "{feed}");
    }
}

#[test]
fn a_file_that_was_loaded_is_no_new_feed() {
    let sandbox = events("");
    sandbox.write("old", "A1").ok("load e old --tier history");
    assert!(
        sandbox
            .fails(12, "roll --date 2026-03-02 --feed e=old")
            .contains("already loaded into history")
    );
}

#[test]
fn a_view_that_is_asked_for_runs_once_and_is_never_skipped() {
    let view = |name, number| {
        format!(
            "VIEW {name} READS a FROM ALL ONDEMAND RECORD e FROM INPUT SET N = {number} WRITE(DEST=ENTITY={{e}}) ENDVIEW\n"
        )
    };
    let sandbox = events(&[view("fee", 1), view("interest", 2), view("tax", 3)].concat());
    let date = "roll --date 2026-03-31";
    sandbox.write("a", "A0").ok(&format!("{date} --feed a=a"));
    let advice = sandbox.fails(12, &format!("{date} --feed a=a --view fee"));
    assert!(advice.contains("pass --supplement --view fee with no feeds"), "{advice}");
    for view in ["fee", "interest", "fee", "INTEREST"] {
        sandbox.ok(&format!("{date} --supplement --view {view}"));
    }
    let advice = sandbox.fails(12, &format!("{date} --supplement --view fee --view tax"));
    assert!(advice.contains("leave --view fee out"), "{advice}");
    sandbox.ok(&format!("{date} --supplement --view tax"));
    assert_eq!(sandbox.ok("export e").text(), "A1A2A3");

    sandbox.ok("roll --date 2026-04-30 --feed a=a --view fee");
    let once_more = "roll --date 2026-04-30 --supplement --view fee";
    assert!(sandbox.fails(12, once_more).contains("pass --again"));
    sandbox.ok(&format!("{once_more} --again"));
    assert_eq!(sandbox.ok("export e").text(), "A1A2A3A1A1");
}

#[test]
fn a_long_gap_warns_and_max_gap_days_refuses_it() {
    let sandbox = books(PLAIN, "");
    roll(&sandbox, 1, "01a");
    assert_eq!(sandbox.ok("roll --date 2026-04-10 --dry-run").stderr, "");
    assert!(
        sandbox
            .ok("roll --date 2026-04-11 --dry-run")
            .stderr
            .contains("warning: 2026-04-11 is 41 days after")
    );
    sandbox.edit("keyroll.toml", "keep = 3", "max_gap_days = 4");
    for command in ["roll", "plan --shards 2 -o plan"] {
        assert!(sandbox.fails(12, &format!("{command} --date 2026-05-01")).contains("to 61"));
    }
    assert_eq!(sandbox.edit("keyroll.toml", "= 4", "= 61").ok("roll --date 2026-05-01").stderr, "");
}
