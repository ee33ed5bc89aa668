//! How a command prints, and how it ends.

use std::io::{ErrorKind, Write};

use crate::{Error, OutputFile, Result};

/// The path that stands for standard input or output.
pub const STANDARD: &str = "-";

/// How a command that did its work ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Done {
    Cleanly = 0,
    /// Something on standard error needs a look.
    ButLook = 4,
}

pub fn standard_output() -> Result<OutputFile> {
    OutputFile::create(STANDARD, &[])
}

pub fn is_closed_pipe(error: &Error) -> bool {
    matches!(error, Error::System { cause, .. } if cause.kind() == ErrorKind::BrokenPipe)
}

/// Writes to standard output. Unlike `print!`, it does not panic when that fails.
pub fn print(text: &str) -> Result<Done> {
    standard_output()?.finish_with(text).map(|()| Done::Cleanly)
}

pub fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).expect("reports have only text keys") + "\n"
}

/// Writes a line to standard error. If that fails, there is nowhere left to say so.
pub fn tell(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

/// Ends a command that did its work, with what the user should know about it.
pub fn tell_notes(notes: &[String]) -> Done {
    notes.iter().for_each(|note| tell(&format!("note: {note}")));
    Done::Cleanly
}

/// Ends a command whose work is committed. A failure from here on must not look like one before.
pub fn after_commit(failures: impl IntoIterator<Item = Option<Error>>) -> Done {
    let mut done = Done::Cleanly;
    for failure in failures.into_iter().flatten().filter(|failure| !is_closed_pipe(failure)) {
        tell(&format!("warning: the work is committed, but: {failure}"));
        done = Done::ButLook;
    }
    done
}

pub fn tell_warnings(warnings: &[String]) {
    warnings.iter().for_each(|warning| tell(&format!("warning: {warning}")));
}
