//! `merge` on plain files.

use std::io::Read;
use std::sync::Arc;

use insta::assert_snapshot;
use keyroll::{FileFormat, MergeKind, Settings};

use crate::bytes::{ebcdic, unhex};
use crate::sandbox::Sandbox;

const MERGE: &str = "merge --copybook R.cpy --key K";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("R.cpy", "01 R. 05 K PIC X. 05 V PIC X.");
    sandbox.write("old", ebcdic("aoAoBo1o")).write("new", ebcdic("AnAmCn")).write("empty", "");
    sandbox
}

#[test]
fn events_are_all_kept_with_ties_oldest_first() {
    assert_eq!(sandbox().ok(&format!("{MERGE} old empty new")).stdout, ebcdic("aoAoAnAmBoCn1o"));
    let piped = sandbox().pipe(&format!("{MERGE} - old"), &ebcdic("As")).exits(0);
    assert_eq!(piped.stdout, ebcdic("aoAsAoBo1o"));
}

#[test]
fn current_keeps_the_last_arrival_and_counts_the_rest() {
    let sandbox = sandbox();
    let run = sandbox.ok(&format!("{MERGE} old new --kind current -o all"));
    assert_eq!(sandbox.read("all"), ebcdic("aoAmBoCn1o"));
    assert_eq!(run.stderr, "note: 2 records gave way to a later one with the same key\n");
}

#[test]
fn long_runs_with_ties_in_them_are_merged_record_by_record() {
    let sandbox = sandbox();
    sandbox
        .write("ties", ebcdic(&('A'..='Z').map(|key| format!("{key}1{key}2")).collect::<String>()));
    let last_of_each = ebcdic(&('A'..='Z').map(|key| format!("{key}2")).collect::<String>());
    assert_eq!(sandbox.ok(&format!("{MERGE} ties --kind current")).stdout, last_of_each);
}

#[test]
fn keys_may_be_qualified_subscripted_and_in_ascii() {
    let sandbox = sandbox();
    sandbox
        .write("T.cpy", "01 T. 05 G OCCURS 2. 10 K PIC X. 05 H. 10 K PIC X.")
        .write("one", "z1a.a2a.")
        .write("two", "m1b.");
    let merged =
        sandbox.ok("merge one two --copybook T.cpy --key G.K(2),H.K --codepage ascii --lrecl 4");
    assert_eq!(merged.text(), "z1a.m1b.a2a.");
    let refusal = |key| sandbox.fails(12, &format!("merge one --copybook T.cpy --key {key}"));
    assert_snapshot!(["K", "G.K", "G.K(3)", "KK"].map(refusal).concat());
}

#[test]
fn a_failed_merge_leaves_the_output_as_it_was() {
    let sandbox = sandbox();
    sandbox.write("all", "precious").write("bad", ebcdic("BxAx"));
    assert!(sandbox.fails(8, &format!("{MERGE} old bad -o all")).contains("bad, record 2"));
    assert!(sandbox.fails(12, &format!("{MERGE} old new -o ./old")).contains("also an input"));
}

#[test]
fn a_reader_that_stops_early_is_no_error() {
    let sandbox = sandbox();
    let mut child = sandbox
        .write("big", ebcdic("Ax").repeat(1 << 20))
        .command(&format!("{MERGE} big"))
        .spawn()
        .unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 2]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn an_output_that_is_the_log_is_added_to() {
    let sandbox = sandbox();
    let log = std::fs::File::options()
        .append(true)
        .open(sandbox.write("log", "earlier").path("log"))
        .unwrap();
    assert!(
        sandbox
            .command(&format!("{MERGE} old -o /dev/stdout"))
            .stdout(log)
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(sandbox.read("log"), [&b"earlier"[..], &sandbox.read("old")].concat());
}

#[test]
#[cfg(target_os = "linux")]
fn a_killed_merge_leaves_no_file() {
    use std::io::Write;
    let sandbox = sandbox();
    let before = sandbox.files(".");
    let mut child = sandbox.command(&format!("{MERGE} - -o all")).spawn().unwrap();
    // More than a pipe holds, so the merge is under way when this returns.
    child.stdin.as_mut().unwrap().write_all(&ebcdic("Ax").repeat(1 << 20)).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(sandbox.files("."), before);
}

#[test]
fn variable_records_keep_their_lengths() {
    let sandbox = sandbox();
    sandbox.write("one", unhex("00050000 C1  00060000 C3A7")).write("two", unhex("00060000 C2A8"));
    assert_eq!(
        sandbox.ok(&format!("{MERGE} one two --recfm v")).stdout,
        unhex("00050000 C1  00060000 C2A8  00060000 C3A7")
    );
}

#[test]
fn a_key_too_large_for_a_range_waits_on_disk() {
    let sandbox = Sandbox::new();
    sandbox.write("R.cpy", "01 R. 05 K PIC X. 05 V PIC X(999).");
    sandbox.write("small", vec![0xC1; 100_000]).write("large", vec![0xC1; 20_000_000]);
    let without_scratch = |file: &str| {
        let mut command = sandbox.command(&format!("{MERGE} {file} --threads 1"));
        command.env("TMPDIR", sandbox.path("missing")).output().unwrap().status.code()
    };
    assert_eq!(["small", "large"].map(without_scratch), [Some(0), Some(16)]);
    assert!(sandbox.ok(&format!("{MERGE} large")).stdout == sandbox.read("large"));
}

#[test]
fn progress_is_told_the_size_of_all_the_files() {
    let (sandbox, (sender, told)) = (sandbox(), std::sync::mpsc::channel());
    let mut settings = Settings::default();
    settings.progress = Some(Arc::new(move |_, total| sender.send(total).unwrap()));
    let [copybook, old, new, all] = ["R.cpy", "old", "new", "all"].map(|name| sandbox.path(name));
    FileFormat::new(copybook).merge(&[old, new], &["K"], MergeKind::Event, all, &settings).unwrap();
    assert_eq!(told.try_recv(), Ok(Some(8 + 6)));
}
