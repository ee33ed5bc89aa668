//! The commands and their flags. The doc comments are the help text.

mod choices;
mod commands;
mod file;
mod help;
mod life;
mod open;
mod pass;
mod plain;
mod repository;
mod values;

pub use choices::Choice;
pub use commands::*;
pub use help::parse;
pub use life::*;
pub use pass::*;
pub use plain::*;
pub use repository::*;
pub use values::field_names;
