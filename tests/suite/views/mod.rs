//! Views, through the command; and in `model`, against a plain evaluator.

mod crowded;
mod examples;
mod expressions;
mod faults;
mod forms;
mod mistakes;
mod model;
mod moves;
mod outputs;
mod questions;
mod records;
mod reports;
mod state;
mod warnings;

use crate::sandbox::Sandbox;

/// The repository of the worked examples, loaded.
fn examples() -> Sandbox {
    let sandbox = Sandbox::with_fixture("examples");
    for line in examples::GUIDE.lines().filter_map(|line| line.strip_prefix("keyroll ")) {
        sandbox.ok(line);
    }
    sandbox
}

/// The same, with `views` instead of its own, and each of `outputs` as CSV.
fn with_views(views: &str, outputs: &[&str]) -> Sandbox {
    let sandbox = examples();
    let definition = sandbox.text("keyroll.toml");
    let tables =
        &definition[definition.find("[entity").unwrap()..definition.find("[output]").unwrap()];
    let outputs: String =
        outputs.iter().map(|name| format!("[output.{name}]\nformat = 'csv'\n")).collect();
    sandbox
        .write("keyroll.toml", format!("[repository]\nviews = ['v.view']\n{tables}{outputs}"))
        .write("v.view", views);
    sandbox
}

/// A repository with no entities: the file `in` of `copybook`, `views`, and the output `v` as CSV.
fn on_file(copybook: &str, records: impl AsRef<[u8]>, views: &str) -> Sandbox {
    let sandbox = Sandbox::with_copybook(copybook);
    let definition = "repository.views = ['v.view']\noutput.v.format = 'csv'\n[file.in]\npath = 'in.dat'\ncopybook = 'c.cpy'\n";
    sandbox.write("keyroll.toml", definition).write("in.dat", records).write("v.view", views);
    sandbox
}

/// Runs the usual views, and returns the rows of the output `v`.
fn rows(sandbox: &Sandbox, flags: &str) -> Vec<String> {
    sandbox.ok(&format!("run --out o {flags}"));
    sandbox.text("o/v.csv").lines().skip(1).map(String::from).collect()
}
