//! The folders that hold scenarios.

use std::fs;
use std::path::Path;

use crate::Result;
use crate::common::IoContext;

pub const SCENARIOS: &str = "tests";
pub const SNAPSHOTS: &str = "snapshots";

/// The names in `folder`, in order, without hidden ones.
pub fn names_in(folder: &Path, is_wanted: fn(&Path) -> bool) -> Result<Vec<String>> {
    let Ok(true) = folder.try_exists() else { return Ok(Vec::new()) };
    let entries = fs::read_dir(folder)
        .and_then(Iterator::collect::<Result<Vec<_>, _>>)
        .or_cannot("list", folder)?;
    let wanted = entries.iter().filter(|entry| is_wanted(&entry.path()));
    let mut names: Vec<_> =
        wanted.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    Ok(names)
}
