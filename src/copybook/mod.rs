//! COBOL source text to a record [`Layout`].
//!
//! A row of small passes: `lines` finds the code in each line, `lexer` cuts it into tokens,
//! `parser` reads one entry per sentence, `tree` nests the entries and gives each its class
//! (through `picture` and `class`), and `place` gives each its offset. Every pass reports all the
//! mistakes it can see.

mod class;
mod find;
mod layout;
mod lexer;
mod lines;
mod parser;
mod picture;
mod place;
mod tree;

use std::path::Path;
use std::sync::Arc;

pub use class::{Class, Number, Sign, Storage};
pub use find::{NameError, Place};
pub use layout::{Item, ItemId, Layout};

use crate::error::{Error, Result};
use crate::source::{self, Diagnostics, SourceFile};
use lexer::Token;
use lines::Format;

/// A copybook: its text, and the layout that it describes.
#[derive(Debug)]
pub struct Copybook {
    pub source: Arc<SourceFile>,
    pub layout: Layout,
}

impl Copybook {
    /// Reads the copybook at `path`, which messages call `name`.
    pub fn read(path: &Path, name: &str) -> Result<Self> {
        Self::parse(SourceFile::new(name, source::decode(&source::read_bytes(path)?)))
    }

    pub fn parse(source: Arc<SourceFile>) -> Result<Self> {
        let (tokens, mut errors) = tokenize(&source);
        let entries = parser::parse(&lexer::join(tokens), &mut errors);
        if entries.is_empty() && errors.len() == 0 {
            return Err(Error::refused(format!("{} describes no fields", source.name), None));
        }
        let layout = tree::build(entries, &mut errors);
        errors.or(Self { source, layout })
    }
}

/// The tokens of `file`, in the source format under which it reads best.
///
/// Columns alone cannot tell a sequence number from a level number, or a change tag from a clause
/// that runs past column 72. The grammar can, so each format is tried until one has no mistakes.
fn tokenize(file: &Arc<SourceFile>) -> (Vec<Token>, Diagnostics) {
    let read = |format| {
        let mut errors = Diagnostics::default();
        let tokens = lexer::lex(file, &lines::split(file, format, &mut errors), &mut errors);
        let mut syntax_errors = Diagnostics::default();
        let entries = parser::parse(&lexer::join(tokens.clone()), &mut syntax_errors).len();
        Reading { mistakes: errors.len() + syntax_errors.len(), entries, tokens, errors }
    };
    let best = |[untagged, tagged]: [Format; 2]| match read(untagged) {
        clean @ Reading { mistakes: 0, .. } => clean,
        flawed => std::cmp::min_by_key(flawed, read(tagged), |reading| reading.mistakes),
    };
    let (fixed, free) = (best(Format::FIXED), best(Format::FREE));
    // Where both read cleanly, the one that hides fewer entries is right.
    let rank = |reading: &Reading| (reading.mistakes, std::cmp::Reverse(reading.entries));
    let chosen = std::cmp::min_by_key(fixed, free, rank);
    (chosen.tokens, chosen.errors)
}

struct Reading {
    mistakes: usize,
    entries: usize,
    tokens: Vec<Token>,
    errors: Diagnostics,
}

#[cfg(test)]
pub fn layout_of(text: &str) -> Layout {
    match Copybook::parse(SourceFile::new("test.cpy", text)) {
        Ok(copybook) => copybook.layout,
        Err(error) => panic!("{error}"),
    }
}
