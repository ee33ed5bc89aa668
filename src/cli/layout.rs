//! `layout`: a copybook's offsets, lengths and types.

use serde::Serialize;

use super::table::table;
use super::{Done, args, json, print};
use crate::copybook::{Class, Item, ItemId, Layout};
use crate::error::{Result, counted};
use crate::files::read_copybook;

pub fn layout(args: &args::Layout) -> Result<Done> {
    #[derive(Serialize)]
    struct Json<'a> {
        length: usize,
        fields: Vec<Field<'a>>,
    }
    let layout = read_copybook(&args.copybook, &args.flags.options(), &args.codepage)?.layout;
    let fields: Vec<_> = layout.stored().map(|(id, item)| Field::new(&layout, id, item)).collect();
    if args.json {
        return print(&json(&Json { length: layout.len, fields }));
    }
    let headings = [">offset", ">length", "item", "type", "picture", "notes"];
    print(&format!(
        "{}\nRecord length: {}\n",
        table(&headings, fields.iter().map(Field::row)),
        counted(layout.len as u64, "byte")
    ))
}

/// One item of `layout`'s answer.
#[derive(Serialize)]
struct Field<'a> {
    name: &'a str,
    path: String,
    offset: usize,
    length: usize,
    level: u8,
    #[serde(rename = "type")]
    class: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    picture: Option<&'a str>,
    #[serde(flatten)]
    number: Option<NumberFacts>,
    #[serde(flatten)]
    table: Option<TableFacts<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    redefines: Option<&'a str>,
    #[serde(skip)]
    depth: usize,
}

#[derive(Serialize)]
struct NumberFacts {
    digits: u8,
    scale: i8,
    signed: bool,
}

#[derive(Serialize)]
struct TableFacts<'a> {
    occurs: usize,
    min_occurs: usize,
    entry_length: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    depending_on: Option<&'a str>,
}

impl<'a> Field<'a> {
    fn new(layout: &'a Layout, id: ItemId, item: &'a Item) -> Self {
        Self {
            name: item.label(),
            path: layout.path(id),
            offset: item.offset,
            length: item.len(),
            level: item.level,
            class: item.class.name(),
            picture: item.picture.as_deref(),
            number: match &item.class {
                Class::Number(number) => Some(NumberFacts {
                    digits: number.digits,
                    scale: number.scale,
                    signed: number.signed,
                }),
                Class::Edited(edited) => Some(NumberFacts {
                    digits: edited.digits,
                    scale: edited.scale,
                    signed: edited.signed(),
                }),
                _ => None,
            },
            table: item.occurs.as_ref().map(|occurs| TableFacts {
                occurs: occurs.max,
                min_occurs: occurs.min,
                entry_length: item.entry_len,
                depending_on: occurs.depending_on.map(|counter| layout[counter].label()),
            }),
            redefines: item.redefines.map(|original| layout[original].label()),
            depth: layout.lineage(id).count() - 1,
        }
    }

    fn row(&self) -> Vec<String> {
        let table = self.table.as_ref().map(
            |TableFacts { occurs, min_occurs, entry_length, depending_on }| match depending_on {
                Some(counter) => format!(
                    "{min_occurs} to {occurs} entries of {entry_length}, depending on {counter}"
                ),
                None => format!("{occurs} entries of {entry_length}"),
            },
        );
        let notes: Vec<_> = table
            .into_iter()
            .chain(self.redefines.map(|original| format!("redefines {original}")))
            .collect();
        vec![
            self.offset.to_string(),
            self.length.to_string(),
            format!("{}{:02} {}", "  ".repeat(self.depth), self.level, self.name),
            self.class.to_owned(),
            self.picture.unwrap_or_default().to_owned(),
            notes.join("; "),
        ]
    }
}
