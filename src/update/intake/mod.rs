//! What a feed or a file goes through on its way into a pass, if its table asks for any of it.
//!
//! A [`CheckedFile`] is a supply of records like any other, so the threads of the pass make its
//! blocks. For each block, a `screening` takes the `control` records off and adds up the `totals`,
//! has an exit `identify` each record, checks its `numbers`, moves it into its entity's layout and
//! checks its key. A bad record is set aside. The blocks' receipts are then added up in order.

mod checked_file;
mod checks;
mod control;
mod identify;
mod numbers;
mod screening;
mod totals;
mod unscreened;

pub use checked_file::CheckedFile;
pub use checks::Checks;
pub use control::Controls;
pub use totals::Total;
