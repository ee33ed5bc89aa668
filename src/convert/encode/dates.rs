//! Turns the dates of `--as-date` back into what their fields hold.

use jiff::civil::DateTime;

use super::values::{ValueError, Values};
use crate::codec::MomentFormat;
use crate::convert::schema::Cell;
use crate::convert::{Schema, shaping};
use crate::error::{Result, shortened};

/// Each cell that holds a date, with its pattern, and what it holds if there is none.
pub struct DateCells(Vec<(Cell, MomentFormat, &'static str)>);

impl DateCells {
    pub fn new(schema: &Schema, rules: &[String]) -> Result<Self> {
        let fields = shaping::date_fields(schema, rules)?;
        let with_format = |&cell: &Cell| {
            let (_, format) = fields.iter().find(|(id, _)| *id == cell.item)?;
            // In a branch or a varying table, a zero would count as a value.
            let takes_zero =
                !schema.class(cell.item).is_text() && schema.is_required(cell.item, None);
            Some((cell, format.clone(), if takes_zero { "0" } else { "" }))
        };
        Ok(Self(schema.cells.iter().filter_map(with_format).collect()))
    }

    /// `values` with their dates respelled, in `copy` if there are any.
    #[inline]
    pub fn respell<'v>(
        &self,
        values: &'v Values,
        copy: &'v mut Values,
    ) -> Result<&'v Values, ValueError> {
        if self.0.is_empty() {
            return Ok(values);
        }
        copy.copy_from(values);
        for (cell, format, none) in &self.0 {
            let Some(column) = values.column(cell.slot) else { continue };
            let text = values.text(cell.slot).trim();
            let fail = |problem| ValueError {
                cell: Some(*cell),
                problem: format!("{:?} {problem}", shortened(text)),
            };
            let spelled = match text {
                "" => (*none).to_owned(),
                _ => {
                    let moment: DateTime = text.trim_end_matches('Z').parse().map_err(|_| {
                        fail("is no date such as 2026-01-31 or 2026-01-31 23:59:00")
                    })?;
                    format
                        .spell(moment)
                        .ok_or_else(|| fail("does not fit the pattern of --as-date"))?
                }
            };
            copy.set(cell.slot, &spelled, column);
        }
        Ok(copy)
    }
}
