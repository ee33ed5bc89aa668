//! Real processes: killed, interrupted, racing each other, and failed by their surroundings.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use super::{books, roll};
use crate::sandbox::{Sandbox, eventually};

const KEYS: usize = 30_000;
const FROM_PIPE: &str = "roll --date 2026-03-03 --feed a=-";

/// Every key, with `version` as its text.
fn records(version: u8) -> String {
    (0..KEYS).map(|key| format!("{key:06}{version:094}")).collect()
}

fn large() -> Sandbox {
    let sandbox = books("01 A. 05 K PIC 9(6). 05 V PIC X(94).", "");
    roll(&sandbox, 2, &records(2));
    sandbox
}

/// The version that all keys have.
#[track_caller]
fn version(sandbox: &Sandbox) -> u8 {
    let run = sandbox.ok("export a");
    let version = run.text()[6..100].parse().unwrap();
    assert!(run.text() == records(version), "the keys have different versions");
    version
}

/// A roll that has written part of its partition, and waits for the rest of its feed.
fn half_way(sandbox: &Sandbox) -> Child {
    let mut child = sandbox.command(FROM_PIPE).spawn().unwrap();
    child.stdin.as_ref().unwrap().write_all(&records(3).as_bytes()[..KEYS * 90]).unwrap();
    eventually(|| {
        sandbox.path("data/partitions/a.weekly.000002.dat").exists()
            || child.try_wait().unwrap().is_some()
    });
    child
}

#[test]
fn a_kill_at_any_moment_leaves_one_whole_generation() {
    let (sandbox, mut random) = (large(), fastrand::Rng::with_seed(1));
    let mut span = Duration::ZERO;
    for day in 3..28 {
        let line = format!("roll --date 2026-03-{day:02} --feed a=f");
        let mut child = sandbox.write("f", records(day)).command(&line).spawn().unwrap();
        std::thread::sleep(span.mul_f64(random.f64()));
        child.kill().and_then(|()| child.wait()).unwrap();
        assert!([day - 1, day].contains(&version(&sandbox)));
        sandbox.ok("verify");
        let start = Instant::now();
        sandbox.ok(&line);
        span = span.max(start.elapsed());
        assert_eq!(version(&sandbox), day);
        assert!(sandbox.text(&format!("out/2026-03-{day:02}/seen.dat")) == records(day));
        fs::remove_dir_all(sandbox.path("out")).unwrap();
    }
}

#[test]
fn a_signal_cleans_up_even_if_the_feed_then_seems_to_end() {
    let sandbox = large();
    let before = sandbox.files(".");
    for (signal, ends_feed) in [("INT", false), ("TERM", false), ("INT", true)] {
        let mut child = half_way(&sandbox);
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -{signal} {}", child.id())])
                .status()
                .unwrap()
                .success()
        );
        let _feed = child.stdin.take().filter(|_| !ends_feed);
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(16));
        assert_eq!(output.stderr, b"error: interrupted by a signal: nothing is committed\n");
        assert!(sandbox.files(".") == before);
    }
}

#[test]
fn a_second_writer_is_turned_away_and_harms_nothing() {
    let sandbox = large();
    let mut first = half_way(&sandbox);
    for line in ["roll --date 2026-03-04", "rollback", "migrate", "load a f2 --tier annual"] {
        assert!(sandbox.run(line).exits(16).stderr.contains("another keyroll is writing"));
    }
    assert_eq!(version(&sandbox), 2);
    first.stdin.take().unwrap().write_all(&records(3).as_bytes()[KEYS * 90..]).unwrap();
    assert!(first.wait().unwrap().success());
    assert_eq!(version(&sandbox), 3);
}

#[test]
fn readers_see_whole_generations_while_rolls_clean_up() {
    let sandbox = large();
    sandbox.edit("keyroll.toml", "keep = 3", "keep = 0");
    let mut slow = sandbox.command("export a").spawn().unwrap();
    let (mut stdout, mut text) = (slow.stdout.take().unwrap(), String::new());
    stdout.by_ref().take(1).read_to_string(&mut text).unwrap();
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| (3..20).for_each(|day| roll(&sandbox, day, &records(day))));
        while !writer.is_finished() {
            version(&sandbox);
            ["verify", "log", "status"].into_iter().for_each(|line| _ = sandbox.ok(line));
        }
    });
    assert!(!sandbox.path("data/partitions/a.weekly.000001.dat").exists());
    stdout.read_to_string(&mut text).unwrap();
    assert!(slow.wait().unwrap().success() && text == records(2));
}

/// The roll opens its feeds in order, so a second one from a pipe holds it after the first's start.
#[test]
fn a_feed_that_changes_while_it_is_read_commits_nothing() {
    let sandbox = large();
    let changes: [fn(&mut File); 3] = [
        |file| file.set_len(KEYS as u64 * 50).unwrap(),
        |file| file.set_len(KEYS as u64 * 100 + 100).unwrap(),
        |file| {
            file.write_all(b"0").and_then(|()| file.set_modified(std::time::UNIX_EPOCH)).unwrap()
        },
    ];
    for change in changes {
        let child = sandbox
            .write("f", records(3))
            .command("roll --date 2026-03-03 --feed a=f --feed a=-")
            .spawn()
            .unwrap();
        let later: String = (KEYS..KEYS + 1000).map(|key| format!("{key:06}{:94}", "")).collect();
        // More than a pipe holds, and less than the roll reads before it goes on.
        child.stdin.as_ref().unwrap().write_all(later.as_bytes()).unwrap();
        change(&mut File::options().write(true).open(sandbox.path("f")).unwrap());
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(8), "{output:?}");
        assert!(
            output.stderr.starts_with(b"error: f: the file changed while it was being read"),
            "{output:?}"
        );
        assert_eq!(version(&sandbox), 2);
    }
}

#[test]
fn a_read_only_folder_fails_the_roll_or_only_its_publication() {
    let sandbox = large();
    sandbox.write("f", records(3));
    let chmod = |mode, path| {
        assert!(
            Command::new("chmod")
                .args(["-R", mode])
                .arg(sandbox.path(path))
                .status()
                .unwrap()
                .success()
        )
    };
    let run = |line: &str| {
        let mut command = sandbox.command(line);
        // Permissions do not bind root. Another user may not reach the binary by its path.
        if sandbox.path("f").metadata().unwrap().uid() == 0 {
            let binary = File::open(env!("CARGO_BIN_EXE_keyroll")).unwrap();
            command = Command::new("/proc/self/fd/0");
            command.args(line.split(' ')).current_dir(sandbox.path("")).stdin(binary).uid(65_534);
        }
        command.output().unwrap().status.code().unwrap()
    };
    let line = "roll --date 2026-03-03 --feed a=f";
    for (folder, code, stored) in [("data", 16, 2), ("data/generations", 16, 2), ("out", 4, 3)] {
        chmod("a+rwX", "");
        chmod("a-w", folder);
        assert_eq!((run(line), run("verify"), version(&sandbox)), (code, 0, stored), "{folder}");
    }
    chmod("a+rwX", "");
    assert_eq!(run(line), 0);
    assert!(sandbox.text("out/2026-03-03/seen.dat") == records(3));
}

#[test]
fn a_closed_output_pipe_is_no_failure() {
    let sandbox = large();
    for line in
        ["export a", "export a --format csv", "log", "verify", "roll --date 2026-03-03", "rollback"]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = sandbox.command(line).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]), "{line}");
    }
    assert_eq!(sandbox.ok("status --json").json()["generation"], 3);
}
