//! Sharded rolls. The seeded models also hold them against plain ones, through [`Twin`].

use std::os::unix::fs::MetadataExt;

use keyroll::{Report, Roll};
use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// A copy of a repository, which makes its rolls in shards.
pub struct Twin(pub Sandbox);

impl Twin {
    pub fn of(sandbox: &Sandbox) -> Self {
        let twin = Sandbox::new();
        twin.copy_in(&sandbox.path(""), ".");
        ["data/partitions", "out"]
            .iter()
            .for_each(|folder| std::fs::create_dir_all(twin.path(folder)).unwrap());
        Self(twin)
    }

    /// Makes the roll that gave `report` in `plain`: with no shards, in one process.
    pub fn follow(&self, plain: &Sandbox, roll: &Roll, report: &Report, shards: usize) {
        let mut flags = format!("--date {}", roll.date);
        flags.extend(
            roll.feeds.iter().map(|(name, path)| format!(" --feed {name}={}", path.display())),
        );
        flags.extend(roll.into.map(|tier| format!(" --into {tier}")));
        let switches = [
            (roll.supplement, " --supplement"),
            (roll.sort_feeds, " --sort-feeds"),
            (roll.again, " --again"),
            (roll.allow_deletes, " --allow-deletes"),
        ];
        flags.extend(switches.into_iter().filter(|(is_on, _)| *is_on).map(|(_, flag)| flag));
        self.repeat(plain, &flags, json!(report), shards);
    }

    fn repeat(&self, plain: &Sandbox, flags: &str, mut expected: Value, shards: usize) {
        let planned = shards > 0 && {
            let run = self.0.run(&format!("plan {flags} --shards {shards} -o plan"));
            assert!(run.code == 0 || run.stderr.contains("need a second merge"), "{}", run.stderr);
            run.code == 0
        };
        (0..shards)
            .rev()
            .filter(|_| planned)
            .for_each(|shard| _ = self.0.ok(&format!("work plan --shard {shard}")));
        let mut report = self
            .0
            .run(&if planned {
                "commit plan --report -".into()
            } else {
                format!("roll {flags} --report -")
            })
            .json();
        (report["workers"], expected["workers"]) = (Value::Null, Value::Null);
        assert_eq!(report, expected, "{flags}");
        for (name, counts) in expected["entities"].as_object().unwrap() {
            for tier in counts["written"].as_array().unwrap() {
                let line = format!("export {name} --tier {}", tier.as_str().unwrap());
                assert!(self.0.ok(&line).stdout == plain.ok(&line).stdout, "{line} after {flags}");
            }
        }
        assert!(
            !plain.path("out").exists() || self.0.files("out") == plain.files("out"),
            "{flags}"
        );
        assert!(!planned || self.0.files("data/plans").is_empty());
        self.0.ok("verify");
    }
}

const PLAN: &str = "plan --date 2026-01-02 --feed a=f --shards 4 -o plan";

/// 4,000 stored events, and 1,000 to come over a year end.
fn events(tables: &str, views: &str) -> Sandbox {
    let sandbox = Sandbox::with_copybook("01 A. 05 K PIC 9(4). 05 V PIC 9.");
    let entity = "[entity.a]\ncopybook = 'c.cpy'\nkind = 'event'\nkey = ['K']";
    sandbox.write(
        "keyroll.toml",
        format!("[repository]\ncodepage = 'ascii'\nviews = ['v']\n{entity}\n{tables}"),
    );
    let records = |step| {
        (0..4000).step_by(step).map(|key| format!("{key:04}{}", key % 7)).collect::<String>()
    };
    sandbox.write("v", views).write("old", records(1)).write("f", records(4)).ok("init");
    sandbox.ok("load a old --tier weekly --date 2025-12-31");
    sandbox
}

fn work(sandbox: &Sandbox, shards: impl IntoIterator<Item = usize>) {
    shards.into_iter().for_each(|shard| _ = sandbox.ok(&format!("work plan --shard {shard}")));
}

#[test]
fn summaries_rejects_splits_and_steps_around_the_merge_equal_a_plain_roll() {
    let tables = "split_by = 'V'\nfeed.max_rejects = 200\n[file.b]\npath = 'old'\ncopybook = 'c.cpy'\n[output.ends]\nformat = 'csv'";
    let views = "VIEW vet READS a FROM FEED IF {V} = 3 THEN REJECT(\"three\") ENDIF WRITE(SOURCE=INPUT, DEST=FILE={all}) ENDVIEW
        VIEW early READS b SELECTIF({V} = 1) WRITE(SOURCE=INPUT, DEST=FILE={all}) ENDVIEW
        VIEW ends READS a FROM ALL COLUMN G PIC 9 GROUP = {V} COLUMN F PIC 9(4) FIRST = {K} COLUMN L PIC 9(4) LAST = {K} ENDVIEW
        VIEW late READS b LOOKUP e IN ends KEY({V}) SELECTIF({e.L} = {K}) WRITE(SOURCE=INPUT, DEST=FILE={all}) ENDVIEW";
    let sandbox = events(tables, views);
    let (twin, flags) = (Twin::of(&sandbox), "--date 2026-01-02 --feed a=f");
    let report = sandbox.run(&format!("roll {flags} --report -")).exits(4).json();
    assert_eq!(report["rejects"]["a"]["records"], 142);
    twin.repeat(&sandbox, flags, report, 5);
    assert!(twin.0.path("data/partitions/a.history.6@4.000002.dat").exists());
}

#[test]
fn shards_are_even_may_run_twice_at_once_and_are_not_written_again() {
    let sandbox = events("", "");
    sandbox.pipe(&PLAN.replace("=f", "=-"), &sandbox.read("f")).exits(0);
    work(&sandbox, [0, 3]);
    assert!(
        sandbox.fails(12, "commit plan").contains("2 of the plan's 4 shards are not done: 1, 2")
    );
    let racing = [1, 1, 2, 2, 0]
        .map(|shard| sandbox.command(&format!("work plan --shard {shard}")).spawn().unwrap());
    racing
        .into_iter()
        .for_each(|child| assert!(child.wait_with_output().unwrap().status.success()));
    let inode = |path: &String| sandbox.path(path).metadata().unwrap().ino();
    let written: Vec<_> = sandbox.files("data/plans").keys().map(inode).collect();
    let report = sandbox.ok("commit plan").stdout;

    let status = sandbox.ok("status --json").json();
    let files = status["entities"]["a"]["tiers"]["history"].as_array().unwrap();
    assert_eq!(files.len(), 4);
    for file in files {
        assert!((950..1050).contains(&file["records"].as_u64().unwrap()), "{file}");
        assert!(written.contains(&inode(&file["path"].as_str().unwrap().to_owned())));
    }
    for line in ["work plan --shard 1", "commit plan", PLAN, "work plan --shard 0"] {
        sandbox.ok(line);
    }
    assert_eq!(sandbox.ok("commit plan").stdout, report);
    assert_eq!(sandbox.ok("status --json").json(), status);
}

#[test]
fn a_shard_reads_only_its_range_and_names_a_record_by_its_place_in_the_feed() {
    let sandbox = events("", "VIEW v READS a FROM FEED COLUMN Q PIC S9 = 1 / ({K} - 3000) ENDVIEW");
    sandbox.ok(PLAN);
    let path = "data/partitions/a.weekly.000001.dat";
    let bytes = sandbox.read(path);
    sandbox.write(path, [&bytes[..bytes.len() - 1], b"x"].concat());
    work(&sandbox, [0, 1]);
    assert!(sandbox.fails(8, "work plan --shard 3").contains(path));
    sandbox.write(path, bytes);
    let said =
        [2, 3].map(|shard| sandbox.run(&format!("work plan --shard {shard}")).stderr).concat();
    assert!(said.starts_with("error: f, record 751, byte offset 3750"), "{said}");
}

#[test]
fn a_plan_that_is_overtaken_changed_or_discarded_is_refused() {
    let sandbox = events("", "");
    let plan = || {
        sandbox.ok(PLAN);
        work(&sandbox, 0..4);
    };
    plan();
    assert!(sandbox.fails(12, "work plan --shard 4").contains("0 to 3"));
    assert!(sandbox.fails(12, "commit keyroll.toml").contains("is not a plan"));
    assert!(
        sandbox.write("v", "' changed").fails(12, "commit plan").contains("another definition")
    );
    plan();
    for path in sandbox.files("data/plans").keys().filter(|path| path.ends_with(".0.json")) {
        sandbox.write(path, "{");
    }
    assert!(sandbox.fails(8, "commit plan").contains("discard this plan"));
    assert_eq!(sandbox.ok("discard plan").text(), "Discarded 1 plan.\n");
    assert!(sandbox.fails(12, "commit plan").contains("was discarded"));
    plan();
    sandbox.ok("roll --date 2026-01-02 --feed a=f");
    assert!(sandbox.files("data/plans").is_empty());
    for line in ["commit plan", "work plan --shard 0"] {
        assert!(sandbox.fails(12, line).contains("has been overtaken"));
    }
}

#[test]
fn what_cannot_be_sharded_is_refused_by_plan() {
    let exit = events(
        "[exit.x]\nkind = 'write'",
        "VIEW v READS a FROM FEED WRITE(SOURCE=INPUT, DEST=DEFAULT, USEREXIT={x}) ENDVIEW",
    );
    assert!(exit.fails(12, PLAN).contains("the exit `x` must see all keys from one thread"));
    let phases = events(
        "",
        "VIEW t READS a FROM ALL COLUMN T PIC 9(9) SUM = {V} ENDVIEW VIEW v READS a FROM ALL LOOKUP t IN t ENDVIEW",
    );
    assert!(phases.fails(12, PLAN).contains("need a second merge"));
    assert!(
        events("", "")
            .write("f", "0002100011")
            .fails(8, PLAN)
            .contains("f, record 2, byte offset 5: out of order")
    );
}
