//! Makes a record from its values.

use super::guide::ByValues;
use super::values::{ValueError, Values};
use crate::codec::Notation;
use crate::convert::extra::Extra;
use crate::convert::placement::Placement;
use crate::convert::schema::Cell;
use crate::convert::{Description, Schema};
use crate::error::counted;
use crate::record::Recfm;

/// Builds records, one at a time, in buffers that it keeps.
pub struct Assembler<'a> {
    description: &'a Description,
    schema: &'a Schema,
    notation: Notation,
    /// The placement, if every record has the same items in the same places.
    constant: Option<&'a Placement>,
    /// The placement of the items that are written.
    written: Placement,
    /// The placement of the items of all branches.
    all: Placement,
    /// Table sizes that were left null, and are worked out from the entries.
    derived: Vec<(Cell, usize)>,
    record: Vec<u8>,
    /// Where the last value ends.
    used_len: usize,
    errors: Vec<ValueError>,
    scratch: Vec<u8>,
}

impl<'a> Assembler<'a> {
    pub fn new(description: &'a Description, notation: Notation) -> Self {
        let schema = &description.schema;
        Self {
            description,
            schema,
            notation,
            constant: schema
                .constant
                .as_ref()
                .filter(|_| schema.facts.iter().all(|node| !node.is_branch)),
            written: Placement::default(),
            all: Placement::default(),
            derived: Vec::new(),
            record: Vec::new(),
            used_len: 0,
            errors: Vec::new(),
            scratch: Vec::new(),
        }
    }

    fn written(&self) -> &Placement {
        self.constant.unwrap_or(&self.written)
    }

    /// Whether the cell has a value, but lies in a branch that is not written.
    pub fn passed_over(&self, values: &Values, cell: Cell) -> bool {
        self.written().offset(cell.slot).is_none() && !values.text(cell.slot).is_empty()
    }

    /// The record that `values` alone make, with spaces where they fail, and its length if it has one.
    pub fn try_out(&mut self, values: &Values) -> (&[u8], Option<usize>) {
        self.write_values(values);
        let len = self.len().ok();
        (&self.record, len)
    }

    /// The size of every table in every branch, for the values written last.
    pub fn table_sizes(&mut self, values: &Values) -> &[usize] {
        self.place(values, true);
        &self.all.sizes
    }

    /// The record for `values` and their `_bytes`. `overruled` is given the cells of other
    /// branches whose values differ from what was written.
    #[inline]
    pub fn build(
        &mut self,
        values: &Values,
        extra: &Extra,
        overruled: &mut Vec<Cell>,
    ) -> Result<&[u8], ValueError> {
        self.write_values(values);
        let resized = extra.sizes.as_ref().filter(|sizes| self.table_sizes(values) != *sizes);
        let moved = resized.map(|sizes| extra.moved(self.schema, sizes, &self.all));
        let extra = moved.as_ref().unwrap_or(extra);
        let natural_len = extra.len.map_or_else(|| self.len(), Ok);
        let is_lossless = !extra.patches.is_empty() || extra.len.is_some();
        if is_lossless {
            self.patch(values, extra);
        } else if self.constant.is_none()
            && self.schema.cells.iter().any(|&cell| self.passed_over(values, cell))
        {
            self.extend_by_other_branches(values, overruled);
        }
        if !self.schema.rules.is_empty() {
            self.check_rules(values);
        }
        if !self.errors.is_empty() {
            return Err(self.errors.swap_remove(0));
        }
        let is_fixed = self.description.framing.recfm == Recfm::F;
        let len = if is_fixed && is_lossless { self.len() } else { natural_len }
            .map_err(|problem| ValueError { cell: None, problem })?;
        let needed = self.used_len.max(extra.len.unwrap_or(0));
        if is_fixed && needed > len {
            let needed = counted(needed as u64, "byte");
            let problem = format!("the values take {needed}, and the record has {len}");
            return Err(ValueError { cell: None, problem });
        }
        let len = len.max(self.used_len);
        self.grow(len);
        Ok(&self.record[..len])
    }

    /// Takes the bytes beyond the written branch's end from longer branches that agree with it.
    fn extend_by_other_branches(&mut self, values: &Values, overruled: &mut Vec<Cell>) {
        let schema = self.schema;
        let mut taken = vec![false; self.record.len()];
        for cell in &schema.cells {
            if let Some(offset) = self.written.offset(cell.slot) {
                taken[offset..][..schema.layout[cell.item].entry_len].fill(true);
            }
        }
        for (cell, offset) in self.edited(values, self.record.len()) {
            let bytes = offset..offset + schema.layout[cell.item].entry_len;
            let before = self.record[bytes.clone()].to_vec();
            let used_len = self.used_len;
            let errors = self.errors.len();
            self.write(cell, offset, values.text(cell.slot));
            let agrees =
                bytes.clone().zip(&before).all(|(at, old)| !taken[at] || self.record[at] == *old);
            if agrees && self.errors.len() == errors {
                taken[bytes].fill(true);
            } else {
                self.record[bytes].copy_from_slice(&before);
                self.used_len = used_len;
                self.errors.truncate(errors);
                overruled.push(cell);
            }
        }
    }

    /// Checks that the rules pick, for the finished record, the branches that were written.
    fn check_rules(&mut self, values: &Values) {
        self.schema.place_record(&self.record, &mut self.all);
        let is_stray = |cell: &&Cell| {
            self.written.offset(cell.slot).is_some()
                && self.all.offset(cell.slot).is_none()
                && !values.text(cell.slot).is_empty()
        };
        if let Some(&cell) = self.schema.cells.iter().find(is_stray) {
            let problem = "--when does not pick this field's branch for this type of record".into();
            self.errors.push(ValueError { cell: Some(cell), problem });
        }
    }

    /// Places the items to write, or those of every branch, whose errors do not count.
    fn place(&mut self, values: &Values, every_branch: bool) {
        let Self { schema, notation, derived, errors, written, all, .. } = self;
        let (placement, errors) =
            if every_branch { (all, &mut Vec::new()) } else { (written, errors) };
        schema.place(
            &mut ByValues { schema, values, notation: *notation, every_branch, derived, errors },
            placement,
        );
    }

    fn grow(&mut self, len: usize) {
        self.record.resize(self.record.len().max(len), self.schema.dialect.codepage.space());
    }

    /// The length that the framing gives the record as it stands.
    #[inline]
    fn len(&mut self) -> Result<usize, String> {
        let Description { framing, length_rule, .. } = self.description;
        match (length_rule, framing.recfm) {
            (Some(rule), _) => rule.measure(self.schema, &self.record, &mut self.all),
            (None, Recfm::F) => Ok(framing.record_len),
            (None, Recfm::Text) if framing.record_len > self.schema.layout.len => {
                Ok(framing.record_len)
            }
            (None, _) => Ok(self.written().len),
        }
    }

    #[inline]
    fn write_values(&mut self, values: &Values) {
        let schema = self.schema;
        self.errors.clear();
        self.derived.clear();
        if self.constant.is_none() {
            self.place(values, false);
        }
        self.record.clear();
        self.grow(schema.layout.len);
        self.used_len = 0;
        for &cell in &schema.cells {
            if let Some(offset) = self.written().offset(cell.slot) {
                self.write(cell, offset, values.text(cell.slot));
            }
        }
        for (counter, count) in self.derived.clone() {
            if let Some(offset) = self.written.offset(counter.slot) {
                self.write(counter, offset, &count.to_string());
            }
        }
    }

    #[inline(always)]
    fn write(&mut self, cell: Cell, offset: usize, text: &str) {
        let item = &self.schema.layout[cell.item];
        let dialect = &self.schema.dialect;
        let field = &mut self.record[offset..offset + item.entry_len];
        if text.is_empty() {
            return dialect.blank(&item.class, field);
        }
        match dialect.write(&item.class, text, self.notation, field, &mut self.scratch) {
            // Text needs no room for its padding.
            Ok(()) if item.class.is_text() => {
                self.used_len = self.used_len.max(offset + dialect.codepage.trim(field).len())
            }
            Ok(()) => self.used_len = self.used_len.max(offset + field.len()),
            Err(problem) => {
                let problem = with_date_advice(problem, item.label(), text);
                self.errors.push(ValueError { cell: Some(cell), problem });
            }
        }
    }

    /// Puts the original bytes back, and then every value that no longer matches them.
    fn patch(&mut self, values: &Values, extra: &Extra) {
        for (offset, bytes) in &extra.patches {
            self.grow(offset + bytes.len());
            self.record[*offset..][..bytes.len()].copy_from_slice(bytes);
        }
        let old_len = extra.len.unwrap_or(usize::MAX).min(self.record.len());
        // A value that cannot be written is no error if the original bytes spell it.
        self.errors.retain(|error| {
            error.cell.is_none_or(|cell| self.schema.facts[cell.item].max_count.is_some())
        });
        self.used_len = 0;
        // Backwards, so that of two edited branches the first wins.
        for (cell, offset) in self.edited(values, old_len).into_iter().rev() {
            self.write(cell, offset, values.text(cell.slot));
        }
    }

    /// The cells whose values differ from what the first `len` bytes of the record hold.
    fn edited(&mut self, values: &Values, len: usize) -> Vec<(Cell, usize)> {
        let schema = self.schema;
        self.place(values, true);
        let encoded = |cell: Cell, text: &str, notation| {
            let item = &schema.layout[cell.item];
            let mut bytes = vec![0; schema.layout[cell.item].entry_len];
            schema
                .dialect
                .write(&item.class, text, notation, &mut bytes, &mut Vec::new())
                .ok()
                .map(|()| bytes)
        };
        // After an invalid table size nothing could be read, so a null there was never a value.
        let is_invalid = |&(counter, _): &(Cell, usize)| {
            self.all.offset(counter.slot).is_some_and(|offset| {
                schema.read_text(counter.item, &self.record[..len], offset).is_none()
            })
        };
        let was_lost = !schema.layout.fixed_tables && self.derived.iter().any(is_invalid);
        let differs = |&(cell, offset): &(Cell, usize)| {
            let given = values.text(cell.slot);
            let held = schema.read_text(cell.item, &self.record[..len], offset).unwrap_or_default();
            match (given, &*held) {
                ("", "") => false,
                ("", _) if was_lost => false,
                ("", _) => {
                    self.written().offset(cell.slot).is_some()
                        && !self.derived.iter().any(|(counter, _)| *counter == cell)
                }
                (_, "") => true,
                _ => {
                    given != held
                        && encoded(cell, given, self.notation).is_none_or(|bytes| {
                            Some(bytes) != encoded(cell, &held, Notation::Plain)
                        })
                }
            }
        };
        let named = schema.cells.iter().filter(|cell| schema.layout[cell.item].name.is_some());
        named
            .filter_map(|&cell| Some((cell, self.all.offset(cell.slot)?)))
            .filter(differs)
            .collect()
    }
}

/// `problem`, with the flag that would read `text` if that is a date.
#[cold]
fn with_date_advice(problem: String, field: &str, text: &str) -> String {
    if text.contains('-') && text.trim().parse::<jiff::civil::Date>().is_ok() {
        return format!(
            "{problem}; to store a date, name its pattern, as in --as-date {field}=CCYYMMDD"
        );
    }
    problem
}
