//! COBOL source text to a record [`Layout`].
//!
//! A row of small passes: `format` works out the source format, `lines` finds the code in each
//! line, `lexer` cuts it into tokens, `copy` expands COPY statements, `parser` reads one entry per
//! sentence, `tree` nests the entries and gives each its class (through `picture` and `class`),
//! and `place` gives each its offset. Every pass reports all the mistakes it can see.

mod class;
mod condition;
mod copy;
mod find;
mod format;
mod layout;
mod lexer;
mod lines;
mod listing;
mod parser;
mod picture;
mod place;
mod tree;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use class::{Class, Number, Sign, Storage, Usage};
pub use condition::{Condition, Literal};
pub use find::{NameError, Place, qualified_names};
pub use format::SourceFormat;
pub use layout::{Item, ItemId, Layout, MAX_RECORD_BYTES};
pub use picture::{Edited, Scientific, Symbol};

use crate::error::{Error, Result};
use crate::source::{SourceFile, suggest};
use copy::Expander;
use parser::Entry;

/// What a compiler's options and the program around a copybook would have told it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Options {
    /// Where COPY looks, after the folder of the file that has the statement.
    pub include: Vec<PathBuf>,
    /// Applied to the whole text, as REPLACING would be.
    pub replace: Vec<(String, String)>,
    /// The 01 to keep, of several.
    pub record: Option<String>,
    pub format: Option<SourceFormat>,
    pub decimal_point_is_comma: bool,
    pub tables: Tables,
    /// The character for each byte of a copybook that is still in EBCDIC.
    pub ebcdic: Vec<char>,
}

/// What becomes of the fields after a DEPENDING ON table.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Tables {
    /// They follow its last entry, as with IBM
    #[default]
    Moving,
    /// They stay where they are: the table always takes its largest size
    Fixed,
}

/// A copybook's file, then each one that it copies.
pub type Sources = Vec<(PathBuf, Arc<SourceFile>)>;

/// A copybook: its text, and the layout that it describes.
#[derive(Debug)]
pub struct Copybook {
    pub files: Sources,
    pub layout: Layout,
}

impl Copybook {
    /// Reads the copybook at `path`, which messages call `name`.
    pub fn read(path: &Path, name: &str, options: &Options) -> Result<Self> {
        Self::parse(path, format::read(path, name, options)?, options)
    }

    pub fn parse(path: &Path, source: Arc<SourceFile>, options: &Options) -> Result<Self> {
        let (tokens, files, mut errors) = Expander::run(path, &source, options);
        let mut entries = parser::parse(&lexer::join(tokens), &mut errors);
        if errors.len() == 0 {
            entries = select(entries, options.record.as_deref(), &source.name)?;
        }
        let layout = tree::build(entries, options, &mut errors);
        errors.or(Self { files, layout })
    }
}

/// The entries of the record named `wanted`, or else of all records. A level 77 stands alone, so
/// it is part of none.
fn select(entries: Vec<Entry>, wanted: Option<&str>, file: &str) -> Result<Vec<Entry>> {
    let starts_record = |entry: &Entry| matches!(entry.level, 1 | 77);
    let names: Vec<_> = entries
        .iter()
        .filter(|entry| starts_record(entry))
        .filter_map(|entry| entry.name.clone())
        .collect();
    let only_loose_items = entries.iter().all(|entry| matches!(entry.level, 77 | 88));
    let mut keeping = wanted.is_none();
    let keep = |entry: &Entry| {
        if starts_record(entry) {
            keeping = match wanted {
                Some(wanted) => {
                    entry.name.as_deref().is_some_and(|name| name.eq_ignore_ascii_case(wanted))
                }
                None => entry.level == 1 || only_loose_items,
            };
        }
        keeping || wanted.is_none() && !matches!(entry.level, 77 | 88)
    };
    let kept: Vec<_> = entries.into_iter().filter(keep).collect();
    match wanted {
        _ if !kept.is_empty() => Ok(kept),
        Some(wanted) => {
            let listed =
                (!names.is_empty()).then(|| format!("its records are {}", names.join(", ")));
            Err(Error::refused(
                format!("{file} has no record `{wanted}`"),
                suggest(wanted, &names).or(listed),
            ))
        }
        None => Err(Error::refused(format!("{file} describes no fields"), None)),
    }
}

#[cfg(test)]
pub fn layout_of(text: &str) -> Layout {
    match Copybook::parse(
        Path::new("test.cpy"),
        SourceFile::new("test.cpy", text),
        &Options::default(),
    ) {
        Ok(copybook) => copybook.layout,
        Err(error) => panic!("{error}"),
    }
}
