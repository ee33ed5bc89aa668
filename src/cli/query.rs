//! `query`, which prints a table on a terminal and CSV elsewhere.

use std::io::IsTerminal;
use std::path::Path;

use super::args;
use super::console::{Done, STANDARD, print, tell_notes, tell_warnings};
use super::supervise::watched;
use super::table::Table;
use crate::common::IoContext;
use crate::{Query, Result, Settings};

/// A table is aligned in memory, so it ends after this many rows.
const MAX_TABLE_ROWS: usize = 10_000;

pub fn query(folder: &Path, args: args::Query, settings: Settings) -> Result<Done> {
    let output = args.output.path();
    let mut request = match &args.file {
        Some(file) => Query::of_file(file, output)?,
        None => Query::new(args.text.unwrap_or_default(), output),
    };
    request.format = args.format;
    request.exact = args.exact;
    request.date = args.date;
    request.feeds = args.feeds;
    request.sort_feeds = args.sort_feeds;
    request.encode = args.columns.options();
    request.parameters = args.parameters;
    let is_table = output == STANDARD && args.format.is_none() && std::io::stdout().is_terminal();
    let scratch = is_table.then(tempfile::tempdir).transpose();
    let scratch = scratch.or_cannot("create a folder in", &std::env::temp_dir())?;
    if let Some(scratch) = &scratch {
        request.output = scratch.path().join("rows.csv");
        request.exact = true;
    }
    let mut queried = watched(folder, settings, |repository| repository.query(&request))?;
    if is_table {
        let read = read_table(&request.output).map_err(std::io::Error::from);
        let (table, is_whole) = read.or_cannot("read", &request.output)?;
        print(&table.to_string())?;
        let note = format!("these are the first {MAX_TABLE_ROWS} rows; --format csv gives all");
        queried.notes.extend((!is_whole).then_some(note));
    }
    tell_warnings(&queried.warnings);
    Ok(tell_notes(&queried.notes))
}

/// The first rows of a CSV file, and whether they are all that it has.
fn read_table(path: &Path) -> csv::Result<(Table, bool)> {
    let mut reader = csv::Reader::from_path(path)?;
    let cells = |row: csv::StringRecord| -> Vec<String> {
        row.iter().map(|cell| cell.replace(char::is_control, "\u{FFFD}")).collect()
    };
    let rows = reader.records().take(MAX_TABLE_ROWS).map(|row| row.map(cells));
    let rows = rows.collect::<csv::Result<Vec<_>>>()?;
    let is_whole = reader.records().next().is_none();
    let is_number = |at: usize| {
        rows.iter().all(|row| row[at].chars().all(|c| c.is_ascii_digit() || "-.".contains(c)))
    };
    let headings = reader.headers()?.iter().enumerate();
    let headings = headings.map(|(at, name)| (name.to_owned(), is_number(at))).collect();
    Ok((Table { headings, rows }, is_whole))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_has_numbers_flush_right_and_no_control_characters() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "NAME,SUM\n\"a\x1b,b\",-1.50\n東京,20.00\n").unwrap();
        let (table, is_whole) = read_table(file.path()).unwrap();
        assert_eq!(table.to_string(), "NAME    SUM\na\u{FFFD},b  -1.50\n東京  20.00\n");
        assert!(is_whole);
    }
}
