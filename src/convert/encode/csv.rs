//! Reads CSV rows into their slots.

use csv::StringRecord;

use super::chunk::Rows;
use super::divider::{Divider, csv_reader};
use super::header::{ColumnTarget, Header};
use super::options::EncodeOptions;
use super::row::{AddRow, RowError};
use super::tally::Tally;
use super::values::Values;
use crate::codec::{DecimalMark, Notation};
use crate::convert::Schema;
use crate::convert::formula::unguard;
use crate::error::counted;

pub struct CsvReader {
    header: Header,
    /// For each column, whether it is text from which a guarding `'` is removed.
    guarded: Vec<bool>,
    /// Whether rows that are probably not what they seem are refused.
    is_wary: bool,
}

impl CsvReader {
    pub fn new(header: Header, schema: &Schema, options: &EncodeOptions) -> Self {
        let is_guarded = |target: &ColumnTarget| {
            !options.exact
                && matches!(target, ColumnTarget::Field(cell) if schema.class(cell.item).is_text())
        };
        Self {
            guarded: header.targets.iter().map(is_guarded).collect(),
            header,
            is_wary: options.is_feed && !options.exact,
        }
    }

    pub fn divider(&self) -> Divider {
        self.header.divider
    }

    pub fn delimiter(&self) -> u8 {
        self.header.divider.delimiter
    }

    /// How the file writes numbers, going by the first one in `start` that shows it.
    pub fn notation(&self, start: &str, schema: &Schema, options: &EncodeOptions) -> Notation {
        let whole_rows =
            &self.divider().tighten(&start[..start.rfind(['\n', '\r']).unwrap_or(start.len())]);
        let shown_by = |row: StringRecord| {
            let is_number = |target: &ColumnTarget| match target {
                ColumnTarget::Field(cell) => !schema.class(cell.item).is_text(),
                _ => false,
            };
            row.iter()
                .zip(&self.header.targets)
                .filter(|(_, target)| is_number(target))
                .find_map(|(text, _)| DecimalMark::shown_by(text))
        };
        let shown =
            || csv_reader(whole_rows, self.delimiter()).into_records().flatten().find_map(shown_by);
        match (options.decimal, shown()) {
            // In a file that commas divide, one may be a slip. It must not turn 1.250 into 1250.
            (None, Some(DecimalMark::Comma)) if self.delimiter() == b',' => {
                Notation::Unknown { delimiter: None }
            }
            (Some(separator), _) | (None, Some(separator)) => Notation::Known(separator),
            (None, None) => Notation::Unknown { delimiter: Some(self.delimiter()) },
        }
    }

    /// What is wrong with the quotes of a row, if anything.
    fn stray_quote(&self, row: &[u8]) -> Option<&'static str> {
        if self.divider().has_text_after_quote(row) {
            return Some(
                "a quoted value goes on after its closing quote; put the whole value in quotes, and double each quote within it",
            );
        }
        (self.is_wary && self.divider().looks_like_several_rows(row, self.header.targets.len())).then_some(
"a quote joins several lines that each look like a row; remove the stray quote, or pass --exact if they are one value")
    }

    /// Hands `add` the remaining rows of `chunk`, and returns how many bytes it used.
    pub fn read(
        &self,
        chunk: &Rows,
        schema: &Schema,
        tally: &mut Tally,
        add: AddRow,
    ) -> Result<usize, RowError> {
        let text = chunk.rest();
        let mut rows = csv_reader(text, self.delimiter());
        let has_quotes = text.contains('"');
        let mut row = StringRecord::new();
        let mut values = Values::default();
        let Header { names, targets, .. } = &self.header;
        let named_columns = targets
            .iter()
            .rposition(|target| *target != ColumnTarget::Nameless)
            .map_or(0, |last| last + 1);
        // The csv crate drops a byte-order mark at the start of its input; here it would be data.
        if text.starts_with('\u{FEFF}') {
            return Err(RowError {
                at: 0,
                column: Some(1),
                field: None,
                problem: "a byte-order mark stands in the middle of the file".into(),
            });
        }
        loop {
            let at = rows.position().byte() as usize;
            let row_error = |column, problem| RowError { at, column, field: None, problem };
            if !rows.read_record(&mut row).map_err(|error| row_error(None, error.to_string()))? {
                return Ok(text.len());
            }
            let end = rows.position().byte() as usize;
            if has_quotes && let Some(problem) = self.stray_quote(&text.as_bytes()[at..end]) {
                return Err(row_error(None, problem.into()));
            }
            // In a row of the right width, a tab or a no-break space is a value.
            let is_padding = |c: char| c == ' ' || row.len() < named_columns && c.is_whitespace();
            if row.as_slice().chars().all(is_padding) && !is_blank_record(&text[at..end]) {
                continue;
            } else if row.get(0).map(|first| first.trim_start_matches('\u{FEFF}')) == names.get(0)
                && row.iter().skip(1).eq(names.iter().skip(1))
                && names.len() > 1
            {
                tally.repeated_headers += 1;
                continue;
            } else if row.len() < named_columns
                || row.iter().skip(targets.len()).any(|text| !text.trim().is_empty())
            {
                let hint = if row.len() > targets.len() {
                    "; a value with the delimiter in it needs quotes"
                } else {
                    ""
                };
                return Err(row_error(
                    None,
                    format!(
                        "the row has {}, and the header {named_columns}{hint}",
                        counted(row.len() as u64, "cell")
                    ),
                ));
            }
            if let Some(label) =
                row.iter().find(|text| !text.is_empty()).filter(|text| is_total(text))
            {
                // A mainframe's own codes are in capitals, and its rows are full.
                if self.is_wary
                    && label.contains(char::is_lowercase)
                    && row.iter().any(str::is_empty)
                {
                    let problem = "the row looks like a spreadsheet's total; remove it, or pass --exact if it is a record";
                    return Err(row_error(None, problem.into()));
                }
                tally.first_total.get_or_insert_with(|| chunk.line_at(at));
            }
            values.clear(schema);
            let mut extra = None;
            for (column, ((text, target), guarded)) in
                (1..).zip(row.iter().zip(targets).zip(&self.guarded))
            {
                match target {
                    ColumnTarget::Field(cell) => {
                        values.set(cell.slot, if *guarded { unguard(text) } else { text }, column)
                    }
                    ColumnTarget::Extra => extra = Some((text, column)),
                    ColumnTarget::Nameless if !text.trim().is_empty() => {
                        return Err(row_error(
                            Some(column),
                            "this column has no name; --ignore-unknown passes over it".into(),
                        ));
                    }
                    ColumnTarget::Nameless | ColumnTarget::Ignored => {}
                }
            }
            if !add(at, &values, extra)? {
                return Ok(end);
            }
        }
    }
}

/// Whether `cell` is the label of a spreadsheet's sum. A real trailer record may have one too.
fn is_total(cell: &str) -> bool {
    let labels = ["total", "totals", "subtotal", "grand total", "sum", "summe", "gesamt"];
    labels.iter().any(|label| cell.trim_end_matches([':', ' ']).eq_ignore_ascii_case(label))
}

/// Whether `row` is as `decode` writes a record with no values: only its first cell is quoted.
fn is_blank_record(row: &str) -> bool {
    row.trim_start().strip_prefix("\"\"").is_some_and(|rest| !rest.contains('"'))
}
