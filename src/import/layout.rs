//! Logical records, and the copybooks that are made of them. Their fields may overlap in any way.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::format::{Format, Storage};
use super::names::{Names, field_name};
use super::tables::{Outcome, Row, Tables};
use crate::MAX_RECORD_BYTES;

const LINE_LEN: usize = 72;
const PICTURE_COLUMN: usize = 43;

/// A field of a logical record.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Field {
    pub name: String,
    pub offset: usize,
    pub format: Format,
}

impl Field {
    pub fn of(tables: &Tables, row: &Row) -> Outcome<Self> {
        let mut format =
            Format::of(tables.follow(row, "LRFIELDID", "LR-Field-Attribute", "LRFIELDID")?)?;
        // SAFR reads the sign that these have, whatever the export says.
        format.is_signed |= match format.storage {
            Storage::Zoned | Storage::Packed => format.date.is_none(),
            Storage::Binary => format.len == 8,
            _ => false,
        };
        let offset = row
            .number::<usize>("FIXEDSTARTPOS")?
            .checked_sub(1)
            .filter(|offset| *offset <= MAX_RECORD_BYTES - format.len);
        let offset = offset.ok_or_else(|| row.problem("the field lies in no record"))?;
        Ok(Self { name: row.text("NAME").to_owned(), offset, format })
    }

    pub fn text(name: &str, bytes: Range<usize>) -> Self {
        Self { name: name.to_owned(), offset: bytes.start, format: Format::text(bytes.len()) }
    }
}

struct Item {
    name: String,
    bytes: Range<usize>,
    picture: String,
}

pub struct Layout {
    pub name: String,
    /// What it describes, for its comment.
    about: String,
    items: Vec<Item>,
    pub names: Names,
    known: HashMap<Field, String>,
    /// The ids of the logical records whose fields it has.
    records: HashSet<String>,
    /// Its length, which may go beyond its fields.
    pub len: usize,
}

impl Layout {
    pub fn new(name: String, about: String) -> Self {
        let mut names = Names::default();
        names.claim(&record_name(&name));
        Self {
            name,
            about,
            items: Vec::new(),
            names,
            known: HashMap::new(),
            records: HashSet::new(),
            len: 0,
        }
    }

    /// Adds the fields of a logical record. One that has no picture is left out, until a view needs it.
    pub fn add_record(&mut self, tables: &Tables, record: &Row) {
        if self.records.insert(record.text("LOGRECID").to_owned()) {
            for row in tables.parts(record, "LOGRECID", "LRField", "ORDINALPOS") {
                _ = Field::of(tables, row).and_then(|field| self.name_of(&field));
            }
        }
    }

    /// The name that `field` has in the copybook, which gets it if it is new.
    pub fn name_of(&mut self, field: &Field) -> Outcome<String> {
        if let Some(name) = self.known.get(field) {
            return Ok(name.clone());
        }
        let bytes = field.offset..field.offset + field.format.len;
        self.len = self.len.max(bytes.end);
        let picture =
            field.format.picture().map_err(|problem| format!("{}: {problem}", field.name))?;
        let name = self.names.claim(&field_name(&field.name));
        self.items.push(Item { name: name.clone(), bytes, picture });
        self.known.insert(field.clone(), name.clone());
        Ok(name)
    }

    pub fn path(&self) -> String {
        format!("copybooks/{}.cpy", self.name)
    }

    pub fn copybook(&self) -> String {
        let mut text = format!("      * {:.63}\n", self.about);
        sentence(&mut text, 1, &record_name(&self.name), "");
        let mut items: Vec<_> = self.items.iter().collect();
        items.sort_by_key(|item| (item.bytes.start, std::cmp::Reverse(item.bytes.end)));
        let mut names = self.names.clone();
        let mut rest = &items[..];
        let mut end = 0;
        while let Some(first) = rest.first() {
            filler(&mut text, 5, end..first.bytes.start);
            end = first.bytes.end;
            let overlapping = rest.iter().take_while(|item| {
                (item.bytes.start < end).then(|| end = end.max(item.bytes.end)).is_some()
            });
            let region;
            (region, rest) = rest.split_at(overlapping.count());
            write_region(&mut text, region, first.bytes.start..end, &mut names);
        }
        filler(&mut text, 5, end..self.len.max(1));
        text
    }
}

fn record_name(layout: &str) -> String {
    field_name(layout) + "-RECORD"
}

/// Writes items that overlap each other, in layers of which all but the first redefine that.
fn write_region(text: &mut String, items: &[&Item], region: Range<usize>, names: &mut Names) {
    let mut layers: Vec<Vec<&Item>> = Vec::new();
    for &item in items {
        match layers.iter_mut().find(|layer| layer[layer.len() - 1].bytes.end <= item.bytes.start) {
            Some(layer) => layer.push(item),
            None => layers.push(vec![item]),
        }
    }
    let mut redefines = String::new();
    for layer in layers {
        let is_first = redefines.is_empty();
        let name = match layer[..] {
            [only] if only.bytes == region || !is_first && only.bytes.start == region.start => {
                sentence(text, 5, &format!("{}{redefines}", only.name), &only.picture);
                only.name.clone()
            }
            _ => {
                let group = if is_first {
                    names.claim(&format!("{}-AREA", layer[0].name))
                } else {
                    "FILLER".to_owned()
                };
                sentence(text, 5, &format!("{group}{redefines}"), "");
                let mut end = region.start;
                for item in layer {
                    filler(text, 10, end..item.bytes.start);
                    sentence(text, 10, &item.name, &item.picture);
                    end = item.bytes.end;
                }
                filler(text, 10, end..if is_first { region.end } else { end });
                group
            }
        };
        if is_first {
            redefines = format!(" REDEFINES {name}");
        }
    }
}

fn filler(text: &mut String, level: usize, bytes: Range<usize>) {
    if !bytes.is_empty() {
        sentence(text, level, "FILLER", &format!("PIC X({})", bytes.len()));
    }
}

fn sentence(text: &mut String, level: usize, words: &str, picture: &str) {
    let mut line = format!("{:1$}{level:02} ", "", 7 + 4 * (level / 5));
    let parts = words
        .split(' ')
        .map(|word| (word, 0))
        .chain(Some((picture, PICTURE_COLUMN)).filter(|_| !picture.is_empty()));
    for (part, column) in parts {
        let mut start = column.max(line.len() + 1);
        if start + part.len() >= LINE_LEN {
            *text += line.trim_end();
            text.push('\n');
            line.clear();
            start = column.max(20).min(LINE_LEN - 1 - part.len());
        }
        line = format!("{line:start$}{part}");
    }
    *text += &line;
    *text += ".\n";
}
