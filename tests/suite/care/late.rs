//! `roll --late`: the store and `out/` become what they would be had the file come in time.

use std::collections::BTreeMap;

use insta::assert_snapshot;

use crate::sandbox::Sandbox;

const DEFINITION: &str = "[repository]
codepage = 'ascii'
views = ['v']
keep = 3
[entity]
posting = { copybook = 'c.cpy', kind = 'event', key = ['K'], feed.max_rejects = 1, feed.check_numerics = true }
balance = { copybook = 'c.cpy', kind = 'current', key = ['K'] }
[file]
rate = { copybook = 'c.cpy', key = ['K'], path = 'rates' }
";
const VIEWS: &str = "VIEW post READS posting FROM FEED
  LOOKUP b IN balance
  LOOKUP r IN rate KEY({K})
  RECORD balance SET K = {K} SET N = {b.N} + {N} + {r.N}
  WRITE(SOURCE=DATA, DEST=ENTITY={balance})
ENDVIEW
VIEW seen READS balance FROM ALL ENDVIEW";

fn ledger(settings: &str) -> Sandbox {
    let sandbox = Sandbox::with_copybook("01 R. 05 K PIC X. 05 N PIC 99.");
    sandbox.write("keyroll.toml", DEFINITION.replace("keep = 3", &format!("keep = 3\n{settings}")));
    sandbox.write("v", VIEWS).write("rates", "Z01").ok("init");
    sandbox
}

/// Rolls a day of March 2026. Each feed is a file that is named after its records.
fn roll(sandbox: &Sandbox, day: u8, flags: &str, feeds: &[&str]) -> crate::sandbox::Run {
    let mut line = format!("roll --date 2026-03-{day:02} {flags}");
    for feed in feeds {
        sandbox.write(feed, feed);
        line += &format!(" --feed posting={feed}");
    }
    let run = sandbox.run(&line);
    assert!(run.code <= 4, "{}", run.transcript());
    run
}

/// The records of each tier, and the outputs.
fn state(sandbox: &Sandbox) -> (Vec<String>, BTreeMap<String, Vec<u8>>) {
    let tiers = ["monthly", "weekly"]
        .map(|tier| ["posting", "balance"].map(|name| format!("export {name} --tier {tier}")));
    sandbox.ok("verify");
    (
        tiers.concat().iter().map(|line| sandbox.ok(line).text().to_owned()).collect(),
        sandbox.files("out"),
    )
}

fn in_time(nights: &[(u8, &[&str])]) -> Sandbox {
    let sandbox = ledger("");
    nights.iter().for_each(|(day, feeds)| _ = roll(&sandbox, *day, "", feeds));
    sandbox
}

#[test]
fn a_late_feed_joins_its_date_and_the_later_dates_follow() {
    let sandbox = in_time(&[(5, &["A01"]), (6, &["A02"]), (9, &["B04"])]);
    let before = sandbox.write("A10", "A10").files(".");
    let dry = roll(&sandbox, 6, "--late --dry-run", &["A10"]);
    assert!(
        sandbox.files(".") == before && dry.text().contains("Changed: out/2026-03-09/seen.dat")
    );

    let run = roll(&sandbox, 6, "--late", &["A10"]);
    assert_snapshot!(run.transcript());
    assert_eq!(sandbox.ok("export balance").text(), "A13B04");
    let twin = in_time(&[(5, &["A01"]), (6, &["A02", "A10"]), (9, &["B04"])]);
    assert_eq!(state(&sandbox), state(&twin));

    let again = roll(&sandbox, 6, "--late", &["A10"]);
    assert!(again.stderr.contains("nothing was done") && again.stdout == run.stdout);
    assert!(roll(&sandbox, 9, "", &["B04"]).stderr.contains("nothing was done"));
    for _ in 0..2 {
        sandbox.ok("rollback");
        twin.ok("rollback");
        assert_eq!(state(&sandbox), state(&twin));
    }
}

#[test]
fn a_date_that_was_never_rolled_takes_its_place() {
    let sandbox = in_time(&[(5, &["A01"]), (9, &["A04"])]);
    assert!(sandbox.fails(12, "roll --date 2026-03-06").contains("pass --late"));
    roll(&sandbox, 6, "--late", &["A10"]);
    roll(&sandbox, 10, "--late", &["B01"]);
    assert_eq!(
        state(&sandbox),
        state(&in_time(&[(5, &["A01"]), (6, &["A10"]), (9, &["A04"]), (10, &["B01"])]))
    );
}

#[test]
fn instead_replaces_all_of_a_dates_feeds_and_withdraws_what_they_alone_made() {
    let sandbox = in_time(&[(5, &["A01Bxx"])]);
    roll(&sandbox, 5, "--supplement", &["C01"]);
    roll(&sandbox, 6, "", &["A02"]);
    let report = roll(&sandbox, 5, "--late --instead --report -", &["A01B07"]).exits(0).json();
    assert_eq!(state(&sandbox), state(&in_time(&[(5, &["A01B07"]), (6, &["A02"])])));
    assert_eq!(report["replay"]["replaced"], serde_json::json!(["A01Bxx", "C01"]));
    let withdrawn = report["replay"]["withdrawn"].to_string();
    assert!(
        withdrawn.contains("posting.rejects.dat") && withdrawn.contains("supplement-1/seen.dat")
    );
    assert!(!sandbox.path("out/2026-03-05/supplement-1").exists());
    // The wrong feed no longer counts as applied.
    roll(&sandbox, 7, "", &["C01"]);
}

#[test]
fn an_output_that_has_not_changed_is_not_published_again() {
    let sandbox = in_time(&[(5, &["A01"]), (6, &["A02"])]);
    std::fs::remove_dir_all(sandbox.path("out")).unwrap();
    roll(&sandbox, 5, "--late", &["B01"]);
    let published: Vec<_> = sandbox.files("out").into_keys().collect();
    assert_eq!(published, ["out/2026-03-05/seen.dat", "out/2026-03-06/seen.dat"]);
}

#[test]
fn a_file_that_cannot_be_had_changes_nothing_and_the_advice_works() {
    let sandbox = in_time(&[(4, &["A01"]), (5, &["A02"])]);
    sandbox.pipe("roll --date 2026-03-06 --feed posting=-", b"A04").exits(0);
    let late = "roll --date 2026-03-04 --late --feed posting=late";
    let mut said = sandbox.write("late", "B01").fails(12, late);
    roll(&sandbox, 6, "--late", &["A04"]);
    for (file, contents) in [("A02", "A03"), ("A02", "A0"), ("rates", "A01")] {
        let own = sandbox.read(file);
        said += &sandbox.write(file, contents).fails(12, late);
        sandbox.write(file, own);
    }
    said += &sandbox
        .edit("keyroll.toml", "feed.max", "feed.codepage = 'latin1', feed.max")
        .fails(12, late);
    sandbox.edit("keyroll.toml", "feed.codepage = 'latin1', ", "");
    std::fs::rename(sandbox.path("A02"), sandbox.path("moved")).unwrap();
    said += &sandbox.fails(12, late);
    sandbox.ok("roll --date 2026-03-05 --late --feed posting=moved");
    sandbox.ok(late);
    assert_eq!(sandbox.ok("export balance").text(), "A07B01");

    roll(&sandbox, 7, "", &[]);
    said += &(sandbox.fails(12, late) + &sandbox.fails(12, &late.replace(" --late", "")));
    sandbox.edit("c.cpy", "99.", "99. 05 MORE PIC X.").ok("migrate");
    said += &sandbox.fails(12, "roll --date 2026-03-07 --late --feed posting=late");
    said += &sandbox.fails(12, "plan --date 2026-03-07 --late --shards 2 -o plan");
    assert_snapshot!(said + &sandbox.fails(12, "roll --date 2026-03-07 --instead"));
}

#[test]
fn kept_feeds_outlast_their_files_for_as_long_as_their_dates_are_kept() {
    let sandbox = ledger("keep_feeds = true");
    sandbox.write("p", "A01").ok("roll --date 2026-03-04 --feed posting=p");
    sandbox
        .pipe("roll --date 2026-03-05 --feed posting=- --format csv --delimiter |", b"K|N\nA|2\n")
        .exits(0);
    sandbox
        .write("p", "A04")
        .write("rates", "A10")
        .ok("plan --date 2026-03-06 --feed posting=p --shards 1 -o plan");
    sandbox.ok("work plan --shard 0");
    sandbox.write("p", "").write("rates", "").ok("commit plan");
    sandbox.pipe("roll --date 2026-03-04 --late --feed posting=-", b"B01").exits(0);
    assert_eq!(sandbox.ok("export balance").text(), "A17B01");
    // There are four feeds, and two versions of the rates.
    let copies = sandbox.files("data/feeds");
    assert_eq!(copies.len(), 6);

    let (name, bytes) = copies.last_key_value().unwrap();
    assert!(sandbox.write(name, "damaged").fails(8, "verify").contains(name));
    assert!(sandbox.fails(8, "roll --date 2026-03-04 --late --feed posting=p").contains(name));
    sandbox.write(name, bytes);
    (7..10).for_each(|day| _ = roll(&sandbox, day, "", &[]));
    assert_eq!(sandbox.files("data/feeds").len(), 1);
}

#[test]
fn a_searched_file_is_replaced_only_with_instead() {
    let sandbox = in_time(&[(5, &["A01"]), (6, &["A02"])]);
    let late = "roll --date 2026-03-05 --late --feed rate=right";
    assert!(sandbox.write("right", "A10").fails(12, late).contains("pass --instead"));
    for _ in 0..2 {
        sandbox.ok(&format!("{late} --instead"));
        assert_eq!(sandbox.ok("export balance").text(), "A13");
    }
}

#[test]
fn late_events_that_a_later_date_has_taken_are_not_posted_twice_unasked() {
    let sandbox = in_time(&[(5, &["A01"]), (6, &["A02"])]);
    let late = "roll --date 2026-03-05 --late --feed posting=A02";
    assert!(sandbox.fails(12, late).contains("already applied on 2026-03-05"));
    for _ in 0..2 {
        sandbox.ok(&format!("{late} --again"));
        assert_eq!(sandbox.ok("export balance").text(), "A05");
    }
}

#[test]
fn a_moved_file_keeps_its_place_among_the_dates_others() {
    let sandbox = in_time(&[(5, &["A01"])]);
    roll(&sandbox, 5, "--supplement", &["A02"]);
    let before = state(&sandbox);
    std::fs::rename(sandbox.path("A02"), sandbox.path("moved")).unwrap();
    sandbox.ok("roll --date 2026-03-05 --late --feed posting=moved");
    assert_eq!(state(&sandbox), before);
    roll(&sandbox, 5, "--late --instead", &["A01", "A02"]);
    assert_eq!(state(&sandbox), state(&in_time(&[(5, &["A01", "A02"])])));
}

#[test]
fn instead_reads_the_same_file_anew_once_its_copybook_is_corrected() {
    let sandbox = ledger("");
    sandbox.write("f.cpy", "01 R. 05 K PIC X. 05 N PIC 9V9.").edit(
        "keyroll.toml",
        "feed.max",
        "feed.copybook = 'f.cpy', feed.max",
    );
    roll(&sandbox, 5, "", &["A30"]);
    assert_eq!(sandbox.ok("export balance").text(), "A03");
    roll(sandbox.edit("f.cpy", "9V9", "99"), 5, "--late --instead", &["A30"]);
    assert_eq!(sandbox.ok("export balance").text(), "A30");
}

#[test]
fn a_late_roll_is_safe_to_repeat_although_its_date_is_then_no_longer_kept() {
    let sandbox = in_time(&[(2, &[]), (4, &[]), (5, &[]), (6, &[])]);
    roll(&sandbox, 3, "--late", &["A01"]);
    assert!(roll(&sandbox, 3, "--late", &["A01"]).stderr.contains("nothing was done"));
}

#[test]
fn a_rollback_prints_the_flags_of_a_late_csv_feed() {
    let sandbox = in_time(&[(5, &["A01"])]);
    sandbox
        .write("p.csv", "K,N,NOTE\nB,2,x\n")
        .ok("roll --date 2026-03-05 --late --feed posting=p.csv --ignore-unknown");
    let undone = sandbox.ok("rollback");
    sandbox.shell(undone.text().lines().last().unwrap()).exits(0);
    assert_eq!(sandbox.ok("export balance").text(), "A01B02");
}
