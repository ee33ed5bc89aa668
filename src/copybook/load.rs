//! Runs the passes, from a copybook's file to its layout.

use std::path::Path;
use std::sync::Arc;

use super::copy::{Expander, Sources};
use super::doubts::Doubts;
use super::layout::Layout;
use super::options::CopybookOptions;
use super::parser::{self, Entry};
use super::{format, lexer, tree};
use crate::error::{Error, Result};
use crate::source::{SourceFile, suggest};

/// A copybook: its text, and the layout that it describes.
#[derive(Debug)]
pub struct Copybook {
    pub files: Sources,
    pub layout: Layout,
}

impl Copybook {
    /// Reads the copybook at `path`, which messages call `name`.
    pub fn read(path: &Path, name: &str, options: &CopybookOptions) -> Result<Self> {
        Self::parse(path, format::read(path, name, options)?, options)
    }

    pub fn parse(path: &Path, source: Arc<SourceFile>, options: &CopybookOptions) -> Result<Self> {
        let mut doubts = Doubts::default();
        let (tokens, files, mut errors) = Expander::run(path, &source, options, &mut doubts);
        let mut entries = parser::parse(&lexer::join(tokens), &mut errors);
        if errors.len() == 0 {
            entries = select_record(entries, options.record.as_deref(), &source.name)?;
        }
        let mut layout = tree::build(entries, options, &mut doubts, &mut errors);
        layout.warnings = doubts.settle(options.only_warns, &mut errors);
        Ok(errors.or(Self { files, layout })?)
    }
}

/// The entries of the record named `wanted`, or else of all records. A level 77 stands alone, so
/// it is part of none.
fn select_record(entries: Vec<Entry>, wanted: Option<&str>, file: &str) -> Result<Vec<Entry>> {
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
        &CopybookOptions::default(),
    ) {
        Ok(copybook) => copybook.layout,
        Err(error) => panic!("{error}"),
    }
}
