//! `layout`: a copybook's offsets, lengths and types.

use serde::Serialize;

use super::{FileFormat, parse_codepage, read_copybook};
use crate::copybook::{Class, Item, ItemId, Layout};
use crate::error::Result;

/// A copybook's items. As JSON it is what `keyroll layout --json` prints.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RecordLayout {
    /// The bytes of a record, with every table at its largest.
    pub length: usize,
    /// Every group and elementary item that has storage, in the copybook's order.
    #[serde(rename = "fields")]
    pub items: Vec<LayoutItem>,
    /// What the copybook may mean otherwise than it was read.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

/// A group or an elementary item of a copybook.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LayoutItem {
    /// Its name, or `FILLER`.
    pub name: String,
    /// The names from the top of the copybook down to it, joined by periods.
    pub path: String,
    /// Its offset from 0, in the first entry of any table, with every table at its largest.
    pub offset: usize,
    /// Its bytes: those of all its entries, if it is a table.
    pub length: usize,
    /// Its level number.
    pub level: u8,
    /// `group`, `text`, `zoned`, `packed`, `binary`, `edited`, `float`, `national`, `graphic`, `UTF-8`, `BCD`,
    /// `compact binary`, `sortable binary` or `sortable packed`.
    #[serde(rename = "type")]
    pub class: &'static str,
    /// Its PICTURE.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub picture: Option<String>,
    /// Its digits, if it is a zoned, packed, binary or edited number.
    #[serde(flatten)]
    pub precision: Option<Precision>,
    /// Its OCCURS clause.
    #[serde(flatten)]
    pub table: Option<Occurrences>,
    /// The name of the item that it redefines.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub redefines: Option<String>,
    /// The number of groups around it.
    #[serde(skip)]
    pub depth: usize,
}

/// What a number's picture allows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Precision {
    /// The digits that are stored.
    pub digits: u8,
    /// The digits after the point. It is negative if `P`s stand for zeros before the point.
    pub scale: i8,
    /// Whether it may be negative.
    pub signed: bool,
}

/// The entries of an OCCURS table.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Occurrences {
    /// The most entries.
    pub occurs: usize,
    /// The fewest entries.
    pub min_occurs: usize,
    /// The bytes of one entry.
    pub entry_length: usize,
    /// The name of the field that holds the number of entries.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub depending_on: Option<String>,
}

impl FileFormat {
    /// Reads the copybook. Only `copybook_options` apply, and `codepage` if its text is in EBCDIC.
    pub fn layout(&self) -> Result<RecordLayout> {
        let codepage = parse_codepage(&self.codepage)?;
        let copybook = read_copybook(&self.copybook, &self.copybook_options, &codepage)?;
        Ok(RecordLayout::of(&copybook.layout))
    }
}

impl RecordLayout {
    pub(super) fn of(layout: &Layout) -> Self {
        let items = layout.stored().map(|(id, item)| LayoutItem::new(layout, id, item));
        Self { length: layout.len, items: items.collect(), warnings: layout.warnings.clone() }
    }
}

impl LayoutItem {
    fn new(layout: &Layout, id: ItemId, item: &Item) -> Self {
        Self {
            name: item.label().to_owned(),
            path: layout.path(id),
            offset: item.offset,
            length: item.len(),
            level: item.level,
            class: item.class.name(),
            picture: item.picture.clone(),
            precision: match &item.class {
                Class::Number(number) => Some(Precision {
                    digits: number.digits,
                    scale: number.scale,
                    signed: number.signed,
                }),
                Class::Edited(edited) => Some(Precision {
                    digits: edited.digits,
                    scale: edited.scale,
                    signed: edited.signed(),
                }),
                _ => None,
            },
            table: item.occurs.as_ref().map(|occurs| Occurrences {
                occurs: occurs.max,
                min_occurs: occurs.min,
                entry_length: item.entry_len,
                depending_on: occurs.depending_on.map(|counter| layout[counter].label().to_owned()),
            }),
            redefines: item.redefines.map(|original| layout[original].label().to_owned()),
            depth: layout.lineage(id).count() - 1,
        }
    }
}
