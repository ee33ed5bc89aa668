//! The lines of a report, whatever its form.

use crate::codec::{Exact, Notation, Value};
use crate::copybook::{Class, Place};
use crate::definition::PrintedReport;
use crate::error::{Error, Hex, Result};
use crate::record::{Backlog, Spool};
use crate::view::Shape;

/// A detail line or a total.
pub struct Line<'l> {
    /// What a total is of.
    pub label: Option<&'l str>,
    /// The text of each column. A total has it only in the columns that are added up.
    pub cells: &'l [String],
    pub starts_page: bool,
    /// How many breaks a total lies within: none for the grand total.
    pub depth: usize,
}

pub struct Lines<'a> {
    pub report: &'a PrintedReport,
    pub shape: &'a Shape,
    pub spool: &'a Spool,
}

/// `1234.5` as `1,234.5`.
fn with_commas(value: Exact) -> String {
    let mut text = value.to_string();
    let start = usize::from(text.starts_with('-'));
    let point = text.find('.').unwrap_or(text.len());
    (start + 1..=point.saturating_sub(3)).rev().step_by(3).for_each(|at| text.insert(at, ','));
    text
}

impl Lines<'_> {
    fn class(&self, column: &Place) -> &Class {
        &self.shape.schema.layout[column.item].class
    }

    pub fn is_number(&self, column: &Place) -> bool {
        !self.class(column).is_text()
    }

    fn stored_text(&self, bytes: &[u8]) -> Option<String> {
        let mut text = Vec::new();
        self.shape.codepage().decode(bytes, &mut text)?;
        Some(String::from_utf8_lossy(&text).into_owned())
    }

    /// A column's text, and its value if that is an exact number. An edited number is shown as stored,
    /// and a control character as a space.
    fn cell(&self, at: usize, record: &[u8]) -> Option<(String, Option<Exact>)> {
        let column = &self.report.columns[at];
        let class = self.class(column);
        let bytes = &record[column.bytes.clone()];
        let mut text = Vec::new();
        let value = self.shape.schema.dialect.read(class, bytes, &mut text)?;
        let exact =
            if let Value::Number(number) = value { Some(Exact::from(number)) } else { None };
        let shown = match (class, exact) {
            (Class::Edited(_), _) => self.stored_text(bytes)?,
            (_, Some(exact)) if self.report.totals.contains(&at) => with_commas(exact),
            _ => {
                if !class.is_text() {
                    value.append_number(&mut text);
                }
                String::from_utf8_lossy(&text).into_owned()
            }
        };
        Some((shown.replace(char::is_control, " "), exact))
    }

    /// A total in its column's edited picture, if it has one that can show it.
    fn total(&self, at: usize, total: Exact) -> String {
        let column = &self.report.columns[at];
        let class = self.class(column);
        let mut bytes = vec![0; column.bytes.len()];
        let dialect = &self.shape.schema.dialect;
        let is_edited = matches!(class, Class::Edited(_))
            && dialect
                .write(class, &total.to_string(), Notation::Plain, &mut bytes, &mut Vec::new())
                .is_ok();
        is_edited.then(|| self.stored_text(&bytes)).flatten().unwrap_or_else(|| with_commas(total))
    }

    fn zeros(&self) -> Vec<Exact> {
        let scale = |&at: &usize| {
            self.class(&self.report.columns[at]).precision().map_or(0, |(_, scale)| scale.max(0))
        };
        self.report.totals.iter().map(|at| Exact::new(0, scale(at).into())).collect()
    }

    /// Hands `visit` each line in turn.
    pub fn each(&self, mut visit: impl FnMut(Line) -> Result<()>) -> Result<()> {
        let PrintedReport { columns, breaks, totals, new_page, .. } = self.report;
        // The grand total's sums come first, and then those of each break.
        let mut sums = vec![self.zeros(); breaks.len() + 1];
        let mut previous: Option<Vec<String>> = None;
        let records = self.spool.records();
        let mut backlog = Backlog::serial(&records);
        let mut index = 0;
        while let Some(excerpt) = backlog.read_some(usize::MAX)? {
            for record in excerpt.bytes().chunks(self.shape.len()) {
                let cell = |at| {
                    self.cell(at, record).ok_or_else(|| self.invalid(&columns[at], record, index))
                };
                let (cells, values): (Vec<_>, Vec<_>) =
                    (0..columns.len()).map(cell).collect::<Result<_>>()?;
                let changed = previous
                    .as_ref()
                    .and_then(|own| breaks.iter().position(|&at| own[at] != cells[at]));
                if let Some((first, previous)) = changed.zip(previous.as_ref()) {
                    self.close(first + 1, previous, &mut sums, &mut visit)?;
                }
                let starts_page =
                    changed.zip(*new_page).is_some_and(|(first, paged)| first <= paged);
                visit(Line { label: None, cells: &cells, starts_page, depth: breaks.len() })?;
                for (sum, &at) in sums.iter_mut().flat_map(|own| own.iter_mut().zip(totals)) {
                    *sum = sum
                        .add(values[at].unwrap_or_default())
                        .expect("no file adds up to 76 digits");
                }
                previous = Some(cells);
                index += 1;
            }
        }
        match previous {
            Some(previous) => self.close(0, &previous, &mut sums, &mut visit),
            None => self.close(0, &[], &mut sums[..1], &mut visit),
        }
    }

    /// Hands over the totals from the deepest up to that of depth `least`, and starts them anew.
    fn close(
        &self,
        least: usize,
        last: &[String],
        sums: &mut [Vec<Exact>],
        visit: &mut impl FnMut(Line) -> Result<()>,
    ) -> Result<()> {
        let PrintedReport { columns, breaks, totals, .. } = self.report;
        for (depth, sums) in
            sums.iter_mut().enumerate().skip(least).rev().filter(|_| !totals.is_empty())
        {
            let label = match depth.checked_sub(1).map(|at| breaks[at]) {
                Some(at) => format!("Total for {} {}", columns[at].name, last[at].trim()),
                None => "Grand total".to_owned(),
            };
            let mut cells = vec![String::new(); columns.len()];
            for (&at, sum) in totals.iter().zip(std::mem::replace(sums, self.zeros())) {
                cells[at] = self.total(at, sum);
            }
            visit(Line {
                label: Some(label.trim_end()),
                cells: &cells,
                starts_page: false,
                depth,
            })?;
        }
        Ok(())
    }

    #[cold]
    fn invalid(&self, column: &Place, record: &[u8], index: u64) -> Error {
        let error = self
            .spool
            .origin
            .error(index, column.bytes.start, "this field cannot be printed")
            .field(&column.name);
        let expected = self.shape.schema.dialect.expectation(self.class(column));
        error
            .detail("found", Hex(&record[column.bytes.clone()]))
            .detail("expected", expected)
            .into()
    }
}
