//! The monitor, the log and `notify`.

use std::io::Write;

use serde_json::Value;

use super::{ROLL, exported, with_c, with_exit};
use crate::bytes::ebcdic;
use crate::sandbox::{Sandbox, eventually};

fn set(sandbox: &Sandbox, line: &str) {
    sandbox.edit("keyroll.toml", "[repository]", &format!("[repository]\n{line}"));
}

#[test]
fn an_exit_that_hangs_crashes_or_quits_is_named_and_nothing_is_committed() {
    let cases = [
        ("pause()", "no progress for 1 s"),
        ("*(volatile int *)0 = 1", "it crashed with SIGSEGV"),
        ("abort()", "it crashed with SIGABRT"),
        ("exit(0)", "it tried to end the process"),
    ];
    for (body, problem) in cases {
        let sandbox = with_c(&format!("if (c->record[2] == 0xF2) {body}"), "");
        set(&sandbox, "stall_seconds = 1");
        let message = sandbox.run(ROLL).exits(16).stderr;
        let place = "error: the exit `x`, called by the view `v` at ACCOUNT-NO 2: ";
        assert!(message.starts_with(&format!("{place}{problem}")), "{message}");
        assert_eq!(exported(&sandbox, "posting"), "");
        assert!(!sandbox.path("out").exists());
    }
}

#[test]
fn a_silent_pipe_ends_the_roll() {
    let sandbox = with_exit("", "");
    set(&sandbox, "stall_seconds = 1");
    let mut child = sandbox.command(&ROLL.replace("=p", "=-")).spawn().unwrap();
    let _held_open = child.stdin.take();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(16));
    assert!(output.stderr.starts_with(b"error: reading standard input: no progress"));
}

#[test]
fn status_shows_a_running_roll() {
    let sandbox = with_exit("", "");
    let mut child = sandbox.command(&ROLL.replace("=p", "=-")).spawn().unwrap();
    let running = || sandbox.ok("status --json").json()["running"].clone();
    eventually(|| running()["process"] == child.id());
    assert!(sandbox.ok("status").text().contains("Rolling 2026-03-02"));
    child.stdin.take().unwrap().write_all(&ebcdic("001A010")).unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(running(), Value::Null);
}

#[test]
fn the_log_and_notify_hear_of_every_end() {
    let sandbox = with_exit("", "");
    set(&sandbox, "notify = ['tee', '$(told); x']");
    let told = || serde_json::from_str::<Value>(&sandbox.text("$(told); x")).unwrap();
    sandbox.write("bad", "x").run(&format!("{ROLL} --feed account=bad --log log")).exits(8);
    assert_eq!(told()["exit_code"], 8);
    assert!(told()["error"].as_str().unwrap().contains("cut off"));
    sandbox.ok(&format!("{ROLL} --log log"));
    assert_eq!(
        (&told()["exit_code"], &told()["entities"]["posting"]["new"]),
        (&0.into(), &3.into())
    );
    assert!(told()["workers"][0]["ranges"].as_u64().unwrap() > 0);
    let log = sandbox.text("log");
    let events =
        log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["event"].clone());
    assert_eq!(
        events.filter(|event| event != "progress").collect::<Vec<_>>(),
        ["start", "end", "start", "end"]
    );
    let run = sandbox.edit("keyroll.toml", "'tee'", "'false'").run(ROLL).exits(4);
    assert!(run.stderr.contains("the `notify` command false failed"));
}

#[test]
fn every_way_to_die_is_told_to_the_log_and_to_notify() {
    let keyroll = "keyroll roll --date 2026-03-02 --feed posting=big --log log --threads 1";
    let scripts = [
        format!("ulimit -f 8; {keyroll}"),
        format!("mkfifo silent; {keyroll} --feed account=silent & exec 3>silent; kill -HUP $!; wait $!"),
        "keyroll plan --date 2026-03-02 --feed posting=big --log log --shards 1 -o plan; ulimit -f 8; keyroll work plan --shard 0".into(),
    ];
    for script in scripts {
        let sandbox = with_exit("", "");
        set(&sandbox, "notify = ['tee', 'told']");
        let run = sandbox.write("big", ebcdic("001A010").repeat(10_000)).shell(&script).exits(16);
        assert!(run.stderr.contains("error: "), "{}", run.stderr);
        let told: Value = serde_json::from_str(&sandbox.text("told")).unwrap();
        let end: Value = serde_json::from_str(sandbox.text("log").lines().last().unwrap()).unwrap();
        assert!(
            told["exit_code"] == 16 && end["event"] == "end" && end["exit_code"] == 16,
            "{script}"
        );
        assert!(sandbox.files("data/partitions").is_empty(), "{script}");
    }
}

#[test]
fn a_page_that_cannot_be_read_ends_with_a_message() {
    let sandbox = with_exit("", "");
    sandbox.write("p", ebcdic("001A010").repeat(3_000_000)).ok(ROLL);
    let cut_short =
        "head -c 1 >/dev/null; for f in data/partitions/*.dat; do : > $f; done; cat >/dev/null";
    let run = sandbox.shell(&format!(
        "(keyroll --threads 1 export posting || echo $? > code) | {{ {cut_short}; }}"
    ));
    assert_eq!(sandbox.text("code"), "16\n");
    assert!(run.stderr.starts_with("error: "), "{}", run.stderr);
}
