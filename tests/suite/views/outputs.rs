//! Outputs commit with their generation or not at all, and a roll stays safe to repeat.

use insta::assert_snapshot;

use super::{examples, with_views};

const ROLL: &str = "roll --date 2026-03-04 --feed transaction=files/daily.csv";

#[test]
fn a_roll_publishes_its_outputs_and_a_dry_run_does_not() {
    let sandbox = examples();
    sandbox.ok(&format!("{ROLL} --dry-run"));
    assert!(!sandbox.path("out").exists());
    let report = sandbox.ok(&format!("{ROLL} --view companies --view taxed --report -")).json();
    let parts =
        ["views", "tokens", "outputs"].map(|part| serde_json::to_string(&report[part]).unwrap());
    assert_snapshot!(parts.join("\n") + "\n" + &sandbox.text("out/2026-03-04/weekly-a.cpy"));
    sandbox.ok("roll --date 2026-03-04 --supplement --feed transaction=files/weekly-b.csv");
    let names = [
        "orphans.csv",
        "supplement-1/orphans.csv",
        "taxed.jsonl",
        "weekly-a.cpy",
        "weekly-a.dat",
        "weekly-b.cpy",
        "weekly-b.dat",
    ];
    assert!(
        sandbox.files("out").into_keys().eq(names.map(|name| format!("out/2026-03-04/{name}")))
    );
    assert!(sandbox.files("data/outputs").is_empty());
}

#[test]
fn a_publication_that_was_cut_short_is_finished_by_the_next_writer() {
    let sandbox = examples();
    sandbox.write("out", "in the way");
    assert!(sandbox.run(ROLL).exits(4).stderr.contains("the work is committed"));
    sandbox.fails(16, "roll --date 2026-03-05");
    std::fs::remove_file(sandbox.path("out")).unwrap();
    let (name, bytes) = sandbox.files("data/outputs").pop_first().unwrap();
    assert!(sandbox.write(&name, "damaged").fails(8, ROLL).contains("does not match its checksum"));
    sandbox.write(&name, bytes).ok("roll --date 2026-03-05");
    assert!(sandbox.text("out/2026-03-04/orphans.csv").contains("P009"));
}

#[test]
fn outputs_reach_a_folder_on_another_disk() {
    let sandbox = examples();
    let elsewhere = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    std::os::unix::fs::symlink(elsewhere.path(), sandbox.path("out")).unwrap();
    sandbox.ok(ROLL);
    assert!(sandbox.files("out").into_keys().eq(["out/2026-03-04/orphans.csv"]));
    assert!(sandbox.files("data/outputs").is_empty());
}

#[test]
fn a_routed_file_is_not_applied_twice() {
    let sandbox = examples();
    let roll = "roll --date 2026-03-04 --feed mixed=files/mixed.txt";
    sandbox.ok(roll);
    assert!(sandbox.ok(roll).stderr.contains("nothing was done"));
    assert!(sandbox.fails(12, &roll.replace("04", "05")).contains("already applied on 2026-03-04"));
    assert!(
        sandbox
            .edit("files/mixed.txt", "6000", "7000")
            .fails(12, roll)
            .contains("other feeds (mixed)")
    );
}

#[test]
fn a_view_of_the_feed_leaves_history_unread() {
    let sandbox = with_views(
        "VIEW v READS transaction FROM FEED LOOKUP p IN balance ENDVIEW VIEW all READS balance FROM ALL ONDEMAND ENDVIEW",
        &[],
    );
    let rows: String = (0..10_000).map(|number| format!("{number:04},0\n")).collect();
    sandbox
        .write("old.csv", format!("POLICY-NO,PAID\n{rows}"))
        .ok("load balance old.csv --tier history");
    let (name, mut bytes) = sandbox
        .files("data/partitions")
        .into_iter()
        .find(|(name, _)| name.contains("balance.history"))
        .unwrap();
    bytes[50_000] ^= 1;
    sandbox.write(&name, bytes).fails(8, &format!("{ROLL} --view all"));
    sandbox.ok(ROLL);
}

#[cfg(feature = "parquet")]
#[test]
fn an_output_has_the_bytes_that_decode_would_give() {
    let sandbox =
        with_views("VIEW raw READS term FROM ALL ENDVIEW VIEW v READS raw ENDVIEW", &["v"]);
    for format in ["csv", "jsonl", "parquet"] {
        sandbox.write(
            "keyroll.toml",
            sandbox.text("keyroll.toml").split("format =").next().unwrap().to_owned()
                + &format!("format = '{format}'"),
        );
        sandbox.ok("run --out o");
        assert_eq!(
            sandbox.read(&format!("o/v.{format}")),
            sandbox.ok(&format!("decode o/raw.dat --copybook o/raw.cpy --format {format}")).stdout
        );
    }
}

#[test]
fn a_date_is_charged_once_whatever_follows_its_roll() {
    let views = r#"VIEW due READS balance FROM ALL WRITE(SOURCE=INPUT, DEST=ENTITY={accrual}) ENDVIEW
        VIEW fee READS accrual RECORD transaction FROM INPUT SET AMOUNT = NUMBER(PARAM("fee"))
        WRITE(DEST=ENTITY={transaction}) WRITE(DEST=FILE={fees}) ENDVIEW"#;
    let sandbox = with_views(views, &[]);
    let inserted = |line: &str| {
        sandbox.ok(&format!("{line} --report -")).json()["entities"]["transaction"]["inserted"]
            .clone()
    };
    assert_eq!(inserted("roll --date 2026-03-04 --param fee=1"), 3);
    assert!(sandbox.fails(12, "roll --date 2026-03-04 --param fee=2").contains("other parameters"));
    assert_eq!(inserted(&format!("{ROLL} --supplement --param fee=1")), 0);
    assert!(
        sandbox.fails(12, "run --param fee=2 --out out/2026-03-04").contains("a committed roll")
    );
}
