//! Signs that a file is not as it was described.
//!
//! The checks in `signs` run before every job. The `doctor` tries harder, once something has gone
//! wrong.

mod doctor;
mod foreign;
mod scan;
mod scope;
mod signs;
mod trial;

pub use doctor::{better_description, cause, doubt, is_mostly_invalid};
pub use foreign::{PARQUET_START, foreign};
pub use scan::scan;
pub use scope::Scope;
pub use signs::{OtherFamily, has_csv_header, is_in_ascii_order, misframed, other_family};
