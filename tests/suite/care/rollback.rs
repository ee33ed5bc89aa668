//! `rollback` and `log`.

use insta::assert_snapshot;

use super::{PLAIN, books, exported, roll};

#[test]
fn a_rollback_restores_withdraws_and_says_what_to_replay() {
    let sandbox = books(PLAIN, "");
    sandbox.write("old", "01a").ok("load a old --tier history --date 2026-02-27");
    roll(&sandbox, 2, "02b");
    roll(&sandbox, 4, "01c");
    sandbox
        .write("late", "03d")
        .ok("roll --date 2026-03-04 --feed a=late --supplement --sort-feeds");
    roll(&sandbox, 9, "02e");
    sandbox.write("out/2026-03-09/mine.txt", "kept");
    let (outputs, files) = (sandbox.files("out"), sandbox.files("."));
    sandbox.ok("rollback --before 2026-03-03 --dry-run");
    assert!(sandbox.files(".") == files);

    let run = sandbox.ok("rollback --before 2026-03-03");
    let log = sandbox.ok("log").transcript();
    let timeless =
        log.lines().map(|line| line.strip_prefix("  committed ").map_or(line, |rest| &rest[21..]));
    assert_snapshot!(run.transcript() + &timeless.collect::<Vec<_>>().join("\n"));
    assert_eq!(exported(&sandbox), "01a02b");
    let left: Vec<_> = sandbox.files("out").into_keys().collect();
    assert_eq!(
        left,
        ["out/2026-03-02/seen.cpy", "out/2026-03-02/seen.dat", "out/2026-03-09/mine.txt"]
    );
    assert!(!sandbox.path("out/2026-03-04").exists());
    assert_eq!(sandbox.ok("rollback --before 2026-03-03").stdout, run.stdout);

    run.text()
        .lines()
        .filter_map(|line| line.strip_prefix("  keyroll "))
        .for_each(|line| _ = sandbox.ok(line));
    assert_eq!((exported(&sandbox), sandbox.files("out")), ("01c02e03d".into(), outputs));
    for expected in ["01c02b03d", "01a02b", "01a"] {
        sandbox.ok("rollback");
        assert_eq!(exported(&sandbox), expected);
    }
    assert!(sandbox.fails(12, "rollback").contains("no roll to undo"));
    assert_eq!(sandbox.files("data/partitions").len(), 2);
    sandbox.ok("verify");
}

#[test]
fn only_the_dates_that_are_kept_can_be_undone() {
    let sandbox = books(PLAIN, "");
    (2..7).for_each(|day| roll(&sandbox, day, &format!("0{day}a")));
    let refusals =
        ["03", "07"].map(|day| sandbox.fails(12, &format!("rollback --before 2026-03-{day}")));
    assert_snapshot!(refusals.concat());
    let log = sandbox.ok("log --json").json();
    let undoable: Vec<_> =
        log.as_array().unwrap().iter().map(|entry| entry["can_be_undone"] == true).collect();
    assert_eq!(undoable, [true, true, true, false]);
    sandbox.ok("rollback --before 2026-03-04");
    assert_eq!(exported(&sandbox), "02a03a");
}

#[test]
fn a_damaged_state_is_not_restored() {
    let sandbox = books(PLAIN, "");
    roll(&sandbox, 2, "01a");
    roll(&sandbox, 3, "01b");
    let path = "data/partitions/a.weekly.000001.dat";
    assert!(sandbox.write(path, "01x").fails(8, "rollback").contains(path));
}
