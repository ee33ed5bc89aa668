//! A text file that lists common keys: those to hold, or those to erase.

use std::path::Path;

use crate::error::{DataError, Result, shortened};
use crate::merge::Key;
use crate::source;

/// A common key as a user has typed it, and its words.
pub struct TypedKey {
    pub values: Vec<String>,
    pub words: Vec<u64>,
}

impl TypedKey {
    pub fn new(values: Vec<String>, key: &Key) -> Result<Self, String> {
        if values.iter().any(|value| value.contains(char::is_control)) {
            return Err("a key has no control characters".into());
        }
        Ok(Self { words: key.parse_common(&values)?, values })
    }

    /// The key as messages name it.
    pub fn shown(&self) -> String {
        shortened(&self.values.join(", "))
    }
}

/// Reads CSV that has a key on each line, perhaps after a line with the names of its fields.
pub fn read_keys(path: &Path, shown: &str, key: &Key) -> Result<Vec<TypedKey>> {
    let text = source::decode(&source::read_bytes(path)?);
    let mut reader = csv::ReaderBuilder::new();
    let reader = reader.has_headers(false).flexible(true).from_reader(text.as_bytes());
    let mut keys = Vec::new();
    for (number, row) in reader.into_records().enumerate() {
        let mut row = row.map_err(|error| DataError::new(shown, error.to_string()))?;
        let position = row.position().expect("it has been read").clone();
        let line = text[position.byte() as usize..].lines().find(|line| !line.is_empty());
        // Only quotes make spaces part of a key.
        if !line.is_some_and(|line| line.contains('"')) {
            row.trim();
        }
        let is_heading = number == 0
            && row
                .iter()
                .zip(&key.fields)
                .all(|(cell, field)| cell.eq_ignore_ascii_case(&field.name));
        if is_heading || row.iter().all(str::is_empty) {
            continue;
        }
        let invalid = |problem| {
            let help =
                "write one common key on each line, with commas between its fields".to_owned();
            DataError { line: Some(position.line()), ..DataError::new(shown, problem).help(help) }
        };
        keys.push(TypedKey::new(row.iter().map(String::from).collect(), key).map_err(invalid)?);
    }
    Ok(keys)
}
