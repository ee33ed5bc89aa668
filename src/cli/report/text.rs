//! The control report as plain text.

use super::{Pass, parts};
use crate::Report;
use crate::cli::table::Table;

pub fn text(report: &Report, pass: Pass) -> String {
    let lines = |lines: Vec<String>| lines.into_iter().map(|line| line + "\n").collect::<String>();
    let mut tables = parts::balance(report, pass);
    tables.extend((pass == Pass::Roll).then(|| parts::tiers(report)));
    tables.extend(parts::views(report));
    let opening = [vec![parts::title(report, pass)], parts::inputs(report, pass)].concat();
    let mut paragraphs = vec![lines(opening)];
    paragraphs.extend(tables.iter().map(Table::to_string));
    let closing = [parts::replay(report), parts::warnings(report)].map(lines);
    paragraphs.extend(closing.into_iter().filter(|text| !text.is_empty()));
    paragraphs.extend((pass == Pass::Roll).then(|| "The counts balance.\n".to_owned()));
    paragraphs.join("\n")
}
