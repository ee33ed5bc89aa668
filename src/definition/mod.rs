//! `keyroll.toml`, checked against its copybooks.
//!
//! `syntax` is the file as written. `entity`, `family`, `file`, `output`, `intake` and `exit` each resolve one table's
//! names to bytes, through `fields`, and tell the `checker` of mistakes. `whole` checks what the
//! tables must agree on, and has the views compiled. `stored` is an entity as a manifest keeps it.
//! An entity may have `appended` fields, a `retention`, and a `likeness` by which its records count as unchanged.

mod appended;
pub mod calendar;
mod checker;
mod entity;
mod exit;
mod family;
mod fields;
mod file;
mod intake;
mod key_list;
mod likeness;
mod loading;
mod mistake;
mod output;
mod printed;
mod retention;
mod stored;
mod syntax;
mod whole;

use checker::Checker;
pub use entity::Entity;
pub use file::{PlainFile, describe};
pub use intake::{Control, Figure, Intake};
pub use key_list::{TypedKey, read_keys};
pub use output::OutputOptions;
pub use printed::PrintedReport;
pub use whole::{Definition, FILE_NAME, TEMPLATE};
