//! What the readers of CSV and JSON Lines hand over for each row.

use super::values::Values;

/// A problem with a row, and its place in the text that was being read.
pub struct RowError {
    /// The byte at which the row starts.
    pub at: usize,
    pub column: Option<usize>,
    pub field: Option<String>,
    pub problem: String,
}

/// A callback that takes one row: where it starts, its values, and its `_bytes` with their column.
/// It returns whether it wants more rows.
pub type AddRow<'a> =
    &'a mut dyn FnMut(usize, &Values, Option<(&str, usize)>) -> Result<bool, RowError>;
