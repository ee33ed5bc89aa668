//! A report as pages of text.

use jiff::civil::Date;
use unicode_width::UnicodeWidthStr;

use super::lines::{Line, Lines};
use super::printer::Printer;
use crate::error::Result;

const GAP: &str = "  ";
/// The title, a blank line, the headings and their rule.
const HEAD_LINES: usize = 4;

struct Pages<'p, 'f> {
    lines: &'p Lines<'p>,
    printer: &'p mut Printer<'f>,
    date: Date,
    widths: Vec<usize>,
    number: u64,
    /// How many lines the current page has.
    used: usize,
    /// Whether a blank line is to come before the next one.
    needs_gap: bool,
}

pub fn print(lines: &Lines, date: Date, printer: &mut Printer) -> Result<()> {
    let mut widths: Vec<_> =
        lines.report.columns.iter().map(|column| column.name.width()).collect();
    lines.each(|line| {
        widths
            .iter_mut()
            .zip(line.cells)
            .for_each(|(width, cell)| *width = cell.width().max(*width));
        Ok(())
    })?;
    let mut pages = Pages { lines, printer, date, widths, number: 0, used: 0, needs_gap: false };
    pages.begin()?;
    lines.each(|line| pages.add(&line))
}

impl Pages<'_, '_> {
    fn row<'c>(&self, cells: impl Iterator<Item = &'c str>) -> String {
        let columns = self.lines.report.columns.iter().zip(&self.widths);
        let padded = cells.zip(columns).map(|(cell, (column, width))| {
            let padding = " ".repeat(width - cell.width());
            if self.lines.is_number(column) { padding + cell } else { format!("{cell}{padding}") }
        });
        padded.collect::<Vec<_>>().join(GAP)
    }

    fn write(&mut self, text: &str) -> Result<()> {
        let control = match (self.lines.report.has_asa, self.used) {
            (true, 0) => "1",
            (true, _) => " ",
            (false, 0) if self.number > 1 => "\x0C",
            (false, _) => "",
        };
        self.used += 1;
        self.printer.write(&format!("{control}{}\n", text.trim_end()))
    }

    fn begin(&mut self) -> Result<()> {
        let report = self.lines.report;
        self.number += 1;
        self.used = 0;
        let headings = self.row(report.columns.iter().map(|column| &*column.name));
        let place = format!("{}{GAP}Page {}", self.date, self.number);
        let room =
            headings.width().saturating_sub(report.title.width() + place.len()).max(GAP.len());
        let rule: Vec<_> = self.widths.iter().map(|&width| "-".repeat(width)).collect();
        let head: [_; HEAD_LINES] = [
            format!("{}{}{place}", report.title, " ".repeat(room)),
            String::new(),
            headings,
            rule.join(GAP),
        ];
        head.iter().try_for_each(|text| self.write(text))
    }

    fn add(&mut self, line: &Line) -> Result<()> {
        let row = self.row(line.cells.iter().map(String::as_str));
        let indent = row.len() - row.trim_start_matches(' ').len();
        let texts = match line.label {
            Some(label) if label.width() + GAP.len() <= indent => {
                vec![format!("{label}{}", &row[label.width()..])]
            }
            Some(label) => vec![label.to_owned(), row],
            None => vec![row],
        };
        let is_grand = line.label.is_some() && line.depth == 0;
        let needs_gap =
            (is_grand || self.needs_gap && line.label.is_none()) && self.used > HEAD_LINES;
        if line.starts_page
            || self.used + usize::from(needs_gap) + texts.len() > self.lines.report.page_lines
        {
            self.begin()?;
        } else if needs_gap {
            self.write("")?;
        }
        self.needs_gap = line.label.is_some();
        texts.iter().try_for_each(|text| self.write(text))
    }
}
