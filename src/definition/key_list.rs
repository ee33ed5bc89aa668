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
    let is_remark =
        |line: &str| line.is_empty() || line.starts_with("# ") || line.starts_with("sep=");
    let first_line = text.lines().find(|line| !is_remark(line)).unwrap_or_default();
    let delimiter = first_line.bytes().find(|byte| b",;\t".contains(byte)).unwrap_or(b',');
    let mut columns: Option<Vec<usize>> = None;
    let mut reader = csv::ReaderBuilder::new();
    let reader =
        reader.delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let mut keys = Vec::new();
    for row in reader.into_records() {
        let mut row = row.map_err(|error| DataError::new(shown, error.to_string()))?;
        let position = row.position().expect("it has been read").clone();
        let line = text[position.byte() as usize..].lines().find(|line| !line.is_empty());
        // Only quotes make spaces part of a key.
        if !line.is_some_and(|line| line.contains('"')) {
            row.trim();
        }
        if row.iter().all(str::is_empty) || line.is_some_and(is_remark) {
            continue;
        } else if keys.is_empty()
            && let Some(named) = key_columns(&row, key)
        {
            columns = Some(named);
            continue;
        }
        if let Some(columns) = &columns {
            row = columns.iter().filter_map(|&column| row.get(column)).collect();
        } else if row.iter().skip(key.common_fields).all(str::is_empty) {
            // Without a heading, more values may well be more keys.
            row.truncate(key.common_fields);
        }
        let invalid = |problem| {
            let help =
                "write one common key on each line, with commas between its fields; other columns need a first line with the fields' names".to_owned();
            DataError { line: Some(position.line()), ..DataError::new(shown, problem).help(help) }
        };
        keys.push(TypedKey::new(row.iter().map(String::from).collect(), key).map_err(invalid)?);
    }
    Ok(keys)
}

/// The column of each field of the common key, if `row` is a heading that names them all.
fn key_columns(row: &csv::StringRecord, key: &Key) -> Option<Vec<usize>> {
    let fields = key.fields.iter().take(key.common_fields);
    fields.map(|field| row.iter().position(|cell| cell.eq_ignore_ascii_case(&field.name))).collect()
}
