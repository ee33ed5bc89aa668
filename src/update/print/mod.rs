//! Printed reports: an output's records under headings, with subtotals at its breaks.
//!
//! `lines` makes the rows and totals, which `text` lays out in pages and `html` as one page.

mod html;
mod lines;
mod text;

use jiff::civil::Date;

use crate::definition::PrintedReport;
use crate::error::Result;
use crate::record::{Sink, Spool};
use crate::view::Shape;
use lines::Lines;

const WRITE_BYTES: usize = 256 << 10;

/// Text on its way to a file.
struct Printer<'a> {
    text: String,
    file: &'a mut dyn Sink,
}

impl Printer<'_> {
    fn write(&mut self, text: &str) -> Result<()> {
        self.text += text;
        if self.text.len() < WRITE_BYTES { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> Result<()> {
        self.file.write(std::mem::take(&mut self.text).as_bytes())
    }
}

pub fn print(
    report: &PrintedReport,
    shape: &Shape,
    spool: &Spool,
    date: Date,
    file: &mut dyn Sink,
) -> Result<()> {
    let lines = Lines { report, shape, spool };
    let mut printer = Printer { text: String::new(), file };
    if report.is_html {
        html::print(&lines, date, &mut printer)
    } else {
        text::print(&lines, date, &mut printer)
    }?;
    printer.flush()
}
