//! The values that flags take.

use std::path::PathBuf;

use crate::{CodePage, Date};

pub fn codepage(name: &str) -> Result<String, String> {
    name.parse::<CodePage>().map(|_| name.into())
}

pub fn date(text: &str) -> Result<Date, String> {
    let shaped = text.len() == 10 && text.starts_with(|c: char| c.is_ascii_digit());
    let date = text.parse::<Date>().ok().filter(|date| shaped && date.year() > 0);
    date.ok_or_else(|| "expected a real date, as YYYY-MM-DD".into())
}

pub fn feed(text: &str) -> Result<(String, PathBuf), String> {
    let parts = text.split_once('=').filter(|(name, file)| !name.is_empty() && !file.is_empty());
    parts
        .map(|(name, file)| (name.into(), file.into()))
        .ok_or_else(|| "expected NAME=FILE, such as policy=daily.dat".into())
}

pub fn parameter(text: &str) -> Result<(String, String), String> {
    let parts = text.split_once('=').filter(|(name, _)| !name.is_empty());
    parts
        .map(|(name, value)| (name.into(), value.into()))
        .ok_or_else(|| "expected NAME=VALUE".into())
}

/// A number of mebibytes or gibibytes, in bytes.
pub fn size(text: &str) -> Result<usize, String> {
    const LEAST_BYTES: usize = 16 << 20;
    let text = text.to_uppercase();
    let text = text.trim_end_matches("IB").trim_end_matches('B');
    let in_unit =
        |(unit, bytes)| text.strip_suffix(unit)?.parse::<usize>().ok()?.checked_mul(bytes);
    let bytes = [('M', 1 << 20), ('G', 1 << 30)].into_iter().find_map(in_unit);
    bytes
        .filter(|&bytes| bytes >= LEAST_BYTES)
        .ok_or_else(|| "expected at least 16M, such as 512M or 4G".into())
}

/// Splits lists of field names at their commas, but not at those between subscripts.
pub fn field_names(lists: &[String]) -> Vec<String> {
    let mut in_subscripts = false;
    let mut is_separator = |character| {
        in_subscripts = character == '(' || in_subscripts && character != ')';
        character == ',' && !in_subscripts
    };
    let mut names = Vec::new();
    for list in lists {
        names.extend(list.split(&mut is_separator).map(|name| name.trim().to_owned()));
    }
    names
}
