//! What the first release did, today's keyroll still does. `fixtures/release-1` has the record.

#[rustfmt::skip]
#[path = "../../fixtures/release-1/program.rs"]
mod program;

use serde_json::Value;

use crate::sandbox::{Sandbox, fixture};

/// These members depend on the clock or on the machine.
const UNSTEADY_MEMBERS: [&str; 2] = ["time", "workers"];

fn has_every_member(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => then.iter().all(|(name, then)| {
            now.get(name).is_some_and(|now| {
                UNSTEADY_MEMBERS.contains(&name.as_str()) || has_every_member(now, then)
            })
        }),
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len()
                && now.iter().zip(then).all(|(now, then)| has_every_member(now, then))
        }
        _ => now == then,
    }
}

fn has_every_line(now: &str, then: &[&str]) -> bool {
    let mut lines = now.lines();
    then.iter().all(|wanted| lines.any(|line| line == *wanted))
}

/// The transcript is of the first release's demo, which had no commission statement.
fn remove_later_views(sandbox: &Sandbox) {
    let definition = sandbox.text("insurer/keyroll.toml");
    let (first_tables, _) = definition.split_once("# A printed statement").unwrap();
    sandbox.write("insurer/keyroll.toml", first_tables.replace(", \"views/commission.view\"", ""));
}

/// Runs a transcript's commands, and returns how many there were.
fn replay(name: &str) -> usize {
    let transcript = std::fs::read_to_string(fixture("release-1").join(name)).unwrap();
    let sandbox = Sandbox::new();
    for entry in transcript.split("\n\n") {
        let marked = |mark: char| -> Vec<&str> {
            let lines = entry.lines().filter(|line| line.starts_with(mark));
            lines.map(|line| line.get(2..).unwrap_or_default()).collect()
        };
        let run = sandbox.shell(marked('$')[0]).exits(marked('=')[0].parse().unwrap());
        if marked('$')[0] == "keyroll demo insurer" && run.code == 0 {
            remove_later_views(&sandbox);
        }
        let printed = marked('>');
        let is_kept = match serde_json::from_str(&printed.join("\n")) {
            Ok(then) => has_every_member(&run.json(), &then),
            Err(_) => has_every_line(run.text(), &printed),
        };
        assert!(
            is_kept && has_every_line(&run.stderr, &marked('!')),
            "{entry}\n{}",
            run.transcript()
        );
    }
    transcript.split("\n\n").count()
}

#[test]
fn the_commands_give_the_same_results_on_the_demo() {
    assert_eq!(replay("demo.txt"), 55);
}

#[test]
fn checked_feeds_give_the_same_results_and_errors() {
    assert_eq!(replay("feeds.txt"), 26);
}

#[test]
fn a_program_on_the_rust_api_still_compiles_and_passes() {
    program::run(&Sandbox::new().path("")).unwrap();
}
