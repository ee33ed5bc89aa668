//! What survives when a record's fields move by name into another layout.

use std::collections::HashMap;
use std::ops::Range;

use super::Schema;
use super::placement::Placement;
use super::schema::Cell;
use crate::codec::{Decimal, Exact};
use crate::copybook::Class;

/// The positions of the two layouts in `schemas` and `placements`.
const OLD: usize = 0;
const NEW: usize = 1;

/// Compares records before and after a change of layout.
pub struct Survival<'a> {
    schemas: [&'a Schema; 2],
    placements: [Placement; 2],
    /// Each old field, and what takes its place.
    pairs: Vec<(Cell, Option<Cell>)>,
    /// For each byte of the old record, whether some field has brought it over.
    kept: Vec<bool>,
}

/// A schema's fields and plain groups, each with what it is known by in another schema. FILLER is
/// known by the field before it.
fn identities(schema: &Schema) -> Vec<(Cell, String)> {
    let layout = &schema.layout;
    let mut last = String::new();
    let identify = |&cell: &Cell| {
        match &layout[cell.item].name {
            Some(name) => last = format!("{} {:?}", name.to_uppercase(), schema.subscripts(cell)),
            None => last.push('+'),
        }
        (cell, last.clone())
    };
    let groups = layout.stored().filter(|&(id, item)| {
        !item.children.is_empty() && item.name.is_some() && layout.tables(id).is_empty()
    });
    let groups: Vec<_> =
        groups.map(|(item, _)| Cell { item, slot: schema.facts[item].slot }).collect();
    schema.cells.iter().chain(&groups).map(identify).collect()
}

impl<'a> Survival<'a> {
    pub fn new(old: &'a Schema, new: &'a Schema) -> Self {
        let mut namesakes: HashMap<String, Vec<Cell>> = HashMap::new();
        for (cell, name) in identities(new) {
            namesakes.entry(name).or_default().push(cell);
        }
        let is_group = |schema: &Schema, cell: Cell| !schema.layout[cell.item].children.is_empty();
        let pair = |(cell, name): (Cell, String)| {
            let found = match namesakes.get(&name).map_or(&[][..], Vec::as_slice) {
                &[only] => Some(only),
                several => several
                    .iter()
                    .copied()
                    .find(|&other| new.name(other).eq_ignore_ascii_case(&old.name(cell))),
            };
            (!is_group(old, cell) || found.is_some_and(|found| !is_group(new, found)))
                .then_some((cell, found))
        };
        let pairs = identities(old).into_iter().filter_map(pair).collect();
        Self { schemas: [old, new], placements: Default::default(), pairs, kept: Vec::new() }
    }

    fn place(&mut self, side: usize, record: &[u8]) {
        if self.schemas[side].constant.is_none() || self.placements[side].len == 0 {
            self.schemas[side].place_record(record, &mut self.placements[side]);
        }
    }

    fn bytes(&self, side: usize, cell: Cell) -> Option<Range<usize>> {
        let start = self.placements[side].offset(cell.slot)?;
        let layout = &self.schemas[side].layout;
        Some(start..start + layout[cell.item].entry_len).filter(|bytes| bytes.end <= layout.len)
    }

    /// Blanks the end of each text of an old record that its new field has no room for.
    pub fn cut_text(&mut self, record: &mut [u8]) {
        self.place(OLD, record);
        let [old, new] = self.schemas;
        for (cell, other) in self.pairs.iter().filter_map(|&(cell, other)| Some((cell, other?))) {
            let item = &old.layout[cell.item];
            let room = new.layout[other.item].entry_len;
            let is_plain =
                item.class == Class::Text { justified: false } && !old.facts[cell.item].lenient;
            if let Some(bytes) =
                self.bytes(OLD, cell).filter(|bytes| is_plain && room < bytes.len())
            {
                record[bytes][room..].fill(old.dialect.codepage.space());
            }
        }
    }

    /// Brings over each FILLER that has kept its place and size. `old` must be that of `cut_text`.
    pub fn keep_filler(&mut self, old: &[u8], new: &mut [u8]) {
        self.place(NEW, new);
        let [from, to] = self.schemas;
        for (cell, other) in self.pairs.iter().filter_map(|&(cell, other)| Some((cell, other?))) {
            if from.layout[cell.item].name.is_none()
                && from.dialect == to.dialect
                && !to.facts[other.item].lenient
                && let (Some(source), Some(target)) =
                    (self.bytes(OLD, cell), self.bytes(NEW, other))
                && source.len() == target.len()
            {
                new[target].copy_from_slice(&old[source]);
            }
        }
    }

    /// The old bytes of a field that the record's own branch lacks, if it reads the same afterwards.
    /// Such is a key that only the first of several 01s names.
    fn shared_bytes(&self, cells: [Cell; 2], records: [&[u8]; 2]) -> Option<Range<usize>> {
        let read = |side: usize| {
            let schema = self.schemas[side];
            let id = cells[side].item;
            let item = &schema.layout[id];
            let bytes = item.offset..item.offset + item.entry_len;
            let is_plain = item.name.is_some()
                && schema.layout.tables(id).is_empty()
                && bytes.end <= records[side].len();
            is_plain.then(|| schema.read_text(id, records[side], bytes.start).zip(Some(bytes)))?
        };
        let (was, bytes) = read(OLD)?;
        (was == read(NEW)?.0).then_some(bytes)
    }

    /// Names each field of `old` that holds something which `new` does not. The bytes of `new` in
    /// `changed` differ on purpose.
    pub fn compare(
        &mut self,
        old: &[u8],
        new: &[u8],
        changed: Range<usize>,
        mut lose: impl FnMut(&str),
    ) {
        self.place(OLD, old);
        self.place(NEW, new);
        let [from, to] = self.schemas;
        let mut kept = std::mem::take(&mut self.kept);
        let mut doubtful = Vec::new();
        kept.clear();
        kept.resize(old.len(), false);
        for &(cell, other) in &self.pairs {
            let Some(source) = self.bytes(OLD, cell) else {
                if let Some(source) =
                    other.and_then(|other| self.shared_bytes([cell, other], [old, new]))
                {
                    kept[source].fill(true);
                }
                continue;
            };
            let target = other.and_then(|other| self.bytes(NEW, other));
            let class = &from.layout[cell.item].class;
            let is_copy = |(other, target): (Cell, Range<usize>)| {
                target == changed
                    || old[source.clone()] == new[target] && *class == to.layout[other.item].class
            };
            if other.zip(target.clone()).is_some_and(is_copy) {
                kept[source].fill(true);
                continue;
            }
            let was = from.read_text(cell.item, old, source.start);
            let is = other
                .zip(target)
                .map(|(other, target)| to.read_text(other.item, new, target.start));
            let number = |text: &str| text.parse::<Decimal>().ok().map(Exact::from);
            let is_named = from.layout[cell.item].name.is_some();
            let is_same = |was: &str, is: &str| {
                was == is
                    || *class == (Class::Text { justified: true })
                        && was.trim_start() == is.trim_start()
                    || !class.is_text()
                        && number(was).zip(number(is)).is_some_and(|(a, b)| a.compare(b).is_eq())
            };
            match (was.as_deref(), is) {
                (Some(was), Some(Some(is))) if is_same(was, &is) => kept[source].fill(true),
                (Some(was), _) if was.is_empty() || is_same(was, "0") && !class.is_text() => {
                    kept[source].fill(true)
                }
                (Some(_), Some(_)) if is_named => {
                    kept[source].fill(true);
                    lose(from.layout[cell.item].label());
                }
                _ => doubtful.push((source, from.layout[cell.item].label())),
            }
        }
        // Another description of the same bytes may have brought them over.
        doubtful.push((
            self.placements[OLD].len.min(old.len())..old.len(),
            "the bytes after the last field",
        ));
        doubtful.push((from.layout.spare_bytes(old.len()), "the bytes after the last field"));
        let spare = to.layout.spare_bytes(new.len());
        if spare == from.layout.spare_bytes(old.len()) && old[spare.clone()] == new[spare.clone()] {
            kept[spare].fill(true);
        }
        let is_lost =
            |at: usize| !kept[at] && old[at] != 0 && old[at] != from.dialect.codepage.space();
        doubtful
            .dedup_by(|later, earlier| later.1 == earlier.1 && earlier.0.contains(&later.0.start));
        for (mut bytes, name) in doubtful {
            if bytes.any(is_lost) {
                lose(name);
            }
        }
        self.kept = kept;
    }
}
