//! Where a view keeps its columns.

use crate::view::binding::Binding;
use crate::view::field::Field;

#[derive(Clone)]
pub struct ColumnLayout {
    pub record: Binding,
    pub fields: Vec<Field>,
    /// The place that takes each column's value from an input record: its field, or in a summary
    /// its cell. A CALC column has none.
    pub cells: Vec<Option<Field>>,
    /// The number of columns that come before the current statement.
    pub declared: usize,
    /// A summary's row.
    pub row: Option<SummaryRow>,
}

#[derive(Clone, Copy)]
pub struct SummaryRow {
    pub slot: usize,
    pub len: usize,
    pub key_len: usize,
    pub places: Option<usize>,
}

impl ColumnLayout {
    /// The slot in which the columns get their values.
    pub fn slot(&self) -> usize {
        self.row.map_or(self.record.slot, |row| row.slot)
    }
}
