//! Records as people read them.

use std::ops::Range;

use crate::codec::{CodePage, Decimal, number};
use crate::copybook::{Class, ItemId, Layout};
use crate::error::Hex;

/// Each named elementary field of `record`, with its value in words, or in hex if it has none.
pub fn readable(layout: &Layout, codepage: &CodePage, record: &[u8]) -> Vec<(String, String)> {
    let mut walk = Walk {
        layout,
        codepage,
        record,
        subscripts: Vec::new(),
        counters: vec![None; layout.items.len()],
        fields: Vec::new(),
    };
    walk.siblings(&layout.top, 0, 0);
    walk.fields
}

struct Walk<'a> {
    layout: &'a Layout,
    codepage: &'a CodePage,
    record: &'a [u8],
    subscripts: Vec<String>,
    counters: Vec<Option<i128>>,
    fields: Vec<(String, String)>,
}

impl Walk<'_> {
    /// Visits `items`, whose group has offset `planned` in the layout and `start` in this record.
    /// Returns by how much their tables fall short of their largest sizes.
    fn siblings(&mut self, items: &[ItemId], planned: usize, start: usize) -> usize {
        let (mut short, mut short_before) = (0, 0);
        for &id in items {
            if self.layout[id].redefines.is_none() {
                short_before = short;
                short += self.item(id, start + self.layout[id].offset - planned - short);
            } else {
                self.item(id, start + self.layout[id].offset - planned - short_before);
            }
        }
        short
    }

    fn item(&mut self, id: ItemId, start: usize) -> usize {
        let item = &self.layout[id];
        let Some(occurs) = &item.occurs else { return self.entry(id, start) };
        let stated =
            occurs.depending_on.and_then(|counter| usize::try_from(self.counters[counter]?).ok());
        let mut at = start;
        for entry in 1..=stated.map_or(occurs.max, |count| count.min(occurs.max)) {
            self.subscripts.push(entry.to_string());
            at += item.entry_len - self.entry(id, at);
            self.subscripts.pop();
        }
        item.len() - (at - start)
    }

    fn entry(&mut self, id: ItemId, start: usize) -> usize {
        let item = &self.layout[id];
        if item.class == Class::Group {
            return self.siblings(&item.children, item.offset, start);
        }
        let value = self.value(id, start..start + item.entry_len);
        if let Some(name) = &item.name {
            let subscripts = if self.subscripts.is_empty() {
                String::new()
            } else {
                format!("({})", self.subscripts.join(","))
            };
            self.fields.push((format!("{name}{subscripts}"), value));
        }
        0
    }

    fn value(&mut self, id: ItemId, bytes: Range<usize>) -> String {
        let bytes = &self.record[bytes];
        let value = if let Class::Number(kind) = &self.layout[id].class {
            self.counters[id] = number::read(kind, bytes, self.codepage.digits());
            self.counters[id].map(|units| Decimal { units, scale: kind.scale.into() }.to_string())
        } else {
            self.codepage.printable(self.codepage.trim(bytes))
        };
        value.unwrap_or_else(|| format!("X'{}'", Hex(bytes)))
    }
}
