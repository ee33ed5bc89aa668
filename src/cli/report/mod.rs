//! The control report, for people. `parts` has its sentences and tables. `text` strings them
//! together, and `page` does so as HTML, with a `chart` and a `diagram` of the pass's `flow`.

mod chart;
mod diagram;
mod flow;
mod page;
mod parts;
mod text;

pub use page::{failure_page, page};
pub use parts::{Pass, TIER_HEADINGS, moves};
pub use text::text;
