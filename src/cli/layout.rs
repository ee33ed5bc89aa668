//! `layout`: a copybook's offsets, lengths and types.

use super::args;
use super::console::{Done, json, print, tell_warnings};
use super::table::table;
use crate::common::counted;
use crate::{FileFormat, LayoutItem, Occurrences, Result};

pub fn layout(args: &args::Layout) -> Result<Done> {
    let mut format = FileFormat::new(&args.copybook);
    format.codepage = args.codepage.clone();
    format.copybook_options = args.flags.options();
    if let Some(dialect) = args.sql {
        format.when = args.when.clone();
        return print(&format.create_tables(dialect, &args.shaping.options())?);
    }
    let layout = format.layout()?;
    tell_warnings(&layout.warnings);
    if args.json {
        return print(&json(&layout));
    }
    let headings = [">offset", ">length", "item", "type", "picture", "notes"];
    print(&format!(
        "{}\nRecord length: {}\n",
        table(&headings, layout.items.iter().map(row)),
        counted(layout.length as u64, "byte")
    ))
}

fn row(item: &LayoutItem) -> Vec<String> {
    let redefines = item.redefines.iter().map(|original| format!("redefines {original}"));
    let notes: Vec<_> = item.table.iter().map(entries).chain(redefines).collect();
    vec![
        item.offset.to_string(),
        item.length.to_string(),
        format!("{}{:02} {}", "  ".repeat(item.depth), item.level, item.name),
        item.class.to_owned(),
        item.picture.clone().unwrap_or_default(),
        notes.join("; "),
    ]
}

fn entries(table: &Occurrences) -> String {
    let Occurrences { occurs, min_occurs, entry_length, .. } = table;
    match &table.depending_on {
        Some(counter) => {
            format!("{min_occurs} to {occurs} entries of {entry_length}, depending on {counter}")
        }
        None => format!("{occurs} entries of {entry_length}"),
    }
}
