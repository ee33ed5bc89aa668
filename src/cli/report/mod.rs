//! The control report, for people. `parts` has its sentences and tables. They are strung together
//! here as text, and in `page` as HTML, with a `chart` and a `diagram` of the pass's `flow`.

mod chart;
mod diagram;
mod flow;
mod page;
mod parts;

pub use page::{failure_page, page};
pub use parts::{TIER_HEADINGS, moves};

use super::table::Table;
use crate::update::Report;

/// Which command a report comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pass {
    Roll,
    Run,
}

pub fn text(report: &Report, pass: Pass) -> String {
    let lines = |lines: Vec<String>| lines.into_iter().map(|line| line + "\n").collect::<String>();
    let mut tables = parts::balance(report, pass);
    tables.extend((pass == Pass::Roll).then(|| parts::tiers(report)));
    tables.extend(parts::views(report));
    let opening = [vec![parts::title(report, pass)], parts::inputs(report, pass)].concat();
    let mut paragraphs = vec![lines(opening)];
    paragraphs.extend(tables.iter().map(Table::to_string));
    paragraphs.extend(Some(lines(parts::warnings(report))).filter(|text| !text.is_empty()));
    paragraphs.extend((pass == Pass::Roll).then(|| "The counts balance.\n".to_owned()));
    paragraphs.join("\n")
}
