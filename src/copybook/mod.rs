//! COBOL source text to a record [`Layout`].
//!
//! A row of small passes: `format` works out the source format, `lines` finds the code in each
//! line, `lexer` cuts it into tokens, `copy` expands COPY and REPLACE, `constants` and `sql_types`
//! spell out what they stand for, `parser` reads one entry per sentence, `tree` nests the entries
//! and gives each its class (through `picture` and `classify`), and `place` gives each its offset.
//! Every pass reports all the mistakes it can see, and hands `doubts` what may be misread.

mod class;
mod classify;
mod condition;
mod conditional;
mod constants;
mod copy;
mod copy_statement;
mod doubts;
mod edited;
mod find;
mod format;
mod keywords;
mod layout;
mod lexer;
mod lines;
mod listing;
mod load;
mod options;
mod parser;
mod picture;
mod place;
mod sql_types;
mod tree;

pub use class::{Class, Code, Number, Sign, Storage, Usage};
pub use condition::{Condition, Literal};
pub use copy::Sources;
pub use edited::{Edited, Scientific, Symbol};
pub use find::{NameError, Place, qualified_names};
pub use layout::{Item, ItemId, Layout, MAX_RECORD_BYTES};
pub use load::Copybook;
#[cfg(test)]
pub use load::layout_of;
pub use options::{CopybookOptions, SourceFormat, Tables};
