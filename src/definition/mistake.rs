//! Words the TOML reader's errors as the manual would.

use std::sync::Arc;

use serde::de::DeserializeOwned;

use crate::source::{Diagnostic, SourceFile, suggest};

/// A kind of section of `keyroll.toml`, with a test of whether it has a setting.
pub type Section = (&'static str, fn(&str) -> bool);

const UNKNOWN_SETTING: &str = "unknown field";

pub fn has_setting<Table: DeserializeOwned>(name: &str) -> bool {
    let tried = toml::from_str::<Table>(&format!("{name:?} = 0"));
    name.chars().all(|own| own.is_ascii_lowercase() || own == '_')
        && !tried.is_err_and(|error| error.message().starts_with(UNKNOWN_SETTING))
}

pub fn mistake(
    file: &Arc<SourceFile>,
    error: &toml::de::Error,
    sections: &[Section],
) -> Diagnostic {
    // serde words it "unknown field `x`, expected one of `a`, `b`".
    let mut message = error.message();
    let mut quoted = message.split('`').skip(1).step_by(2);
    let unknown = quoted.next().filter(|_| message.starts_with("unknown"));
    let mut help = unknown.and_then(|word| suggest(word, quoted));
    if let Some(word) = unknown.filter(|_| message.starts_with(UNKNOWN_SETTING)) {
        let homes = sections.iter().filter(|(_, has)| has(word)).map(|(name, _)| *name);
        let homes = homes.collect::<Vec<_>>().join(" or ");
        if !homes.is_empty() {
            help = Some(format!("`{word}` belongs under {homes}"));
        }
        if help.is_some() {
            message = message.split(", expected").next().unwrap_or(message);
        }
    }
    let message = message
        .replace(UNKNOWN_SETTING, "unknown setting")
        .replace("missing field", "missing setting")
        .replace("duplicate key", "this setting or section is there twice")
        .replace("wanted string or table", "expected a word in quotes")
        .replace("unknown variant", "unknown value")
        .replace("a sequence", "a list, such as [\"A\", \"B\"]")
        .replace("a nonzero usize", "a whole number from 1")
        .replace("usize", "a whole number");
    let span = file.span(error.span().unwrap_or(0..0));
    let line = file.text.lines().nth(span.line() - 1).unwrap_or_default();
    let pasted =
        line.split('#').next().is_some_and(|code| code.contains(['\u{A0}', '“', '”', '‘', '’']));
    let retype = || {
        "the line has a no-break space or a curly quote, as from a web page; type it again"
            .to_owned()
    };
    span.error(message).help(help.or_else(|| pasted.then(retype)))
}
