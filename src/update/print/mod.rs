//! Printed reports: an output's records under headings, with subtotals at its breaks.
//!
//! `lines` makes the rows and totals, which `text` lays out in pages and `html` as one page.

mod html;
mod lines;
mod printer;
mod text;

use jiff::civil::Date;

use crate::definition::PrintedReport;
use crate::error::Result;
use crate::record::{Sink, Spool};
use crate::view::Shape;
use lines::Lines;
use printer::Printer;

pub fn print(
    report: &PrintedReport,
    shape: &Shape,
    spool: &Spool,
    date: Date,
    file: &mut dyn Sink,
) -> Result<()> {
    let lines = Lines { report, shape, spool };
    let mut printer = Printer::new(file);
    if report.is_html {
        html::print(&lines, date, &mut printer)
    } else {
        text::print(&lines, date, &mut printer)
    }?;
    printer.flush()
}
