//! Works out how a copybook was saved: its encoding, and which columns hold code.

use std::cmp::{Reverse, min_by_key};
use std::path::Path;
use std::sync::Arc;

use super::lexer::{self, Token};
use super::lines::{self, CodeColumns};
use super::options::{CopybookOptions, SourceFormat};
use super::{copy_statement, parser};
use crate::error::Result;
use crate::source::{self, Diagnostics, SourceFile};

const CARD_COLUMNS: usize = 80;

/// Reads a copybook as text with plain line ends, even if it is still in EBCDIC or on cards.
pub fn read(path: &Path, name: &str, options: &CopybookOptions) -> Result<Arc<SourceFile>> {
    let bytes = source::read_bytes(path)?;
    let count = |wanted: u8| bytes.iter().filter(|&&byte| byte == wanted).count();
    let is_ebcdic = !options.ebcdic.is_empty() && count(0x40) > count(b' ') + count(b'\t');
    let text = if is_ebcdic {
        bytes.iter().map(|&byte| options.ebcdic[usize::from(byte)]).collect()
    } else {
        source::decode(&bytes)
    };
    let text = text.replace("\r\n", "\n").replace(['\r', '\u{85}'], "\n");
    let characters: Vec<_> = text.chars().collect();
    let on_cards = !text.contains('\n') && characters.len().is_multiple_of(CARD_COLUMNS);
    let cards =
        || characters.chunks(CARD_COLUMNS).flat_map(|card| card.iter().chain(&['\n'])).collect();
    Ok(SourceFile::new(name, if on_cards { cards() } else { text }))
}

/// A file, as it reads under one choice of columns.
struct FormatTrial {
    tokens: Vec<Token>,
    errors: Diagnostics,
    /// The number of `errors`, plus those that the parser would add.
    mistakes: usize,
    entries: Vec<source::Span>,
}

impl FormatTrial {
    fn new(file: &Arc<SourceFile>, columns: CodeColumns) -> Self {
        let mut errors = Diagnostics::default();
        let tokens = lexer::lex(file, &lines::split(file, columns, &mut errors), &mut errors);
        let mut later_errors = Diagnostics::default();
        let own_text = lexer::join(copy_statement::without_statements(&tokens, &mut later_errors));
        let entries = parser::parse(&own_text, &mut later_errors)
            .into_iter()
            .map(|entry| entry.span)
            .collect();
        Self { tokens, mistakes: errors.len() + later_errors.len(), errors, entries }
    }

    /// The better reading of columns 73 on: as code, or as change tags. Code is tried first: a tag
    /// read as code is a syntax error, while code taken for a tag could vanish unseen.
    fn best(file: &Arc<SourceFile>, margin: bool) -> Self {
        match Self::new(file, CodeColumns { margin, tagged: false, forced: false }) {
            clean @ Self { mistakes: 0, .. } => clean,
            flawed => min_by_key(
                flawed,
                Self::new(file, CodeColumns { margin, tagged: true, forced: false }),
                |reading| reading.mistakes,
            ),
        }
    }
}

/// The tokens of `file`, in the source format under which it reads best.
///
/// Columns alone cannot tell a sequence number from a level number, or a change tag from a clause
/// that runs past column 72. The grammar can, so each format is tried.
pub fn tokenize(
    file: &Arc<SourceFile>,
    format: Option<SourceFormat>,
    errors: &mut Diagnostics,
) -> Vec<Token> {
    let chosen = if let Some(format) = format {
        FormatTrial::new(
            file,
            CodeColumns {
                margin: format != SourceFormat::Free,
                tagged: format == SourceFormat::Fixed,
                forced: true,
            },
        )
    } else {
        let fixed = FormatTrial::best(file, true);
        let free = FormatTrial::best(file, false);
        if fixed.mistakes + free.mistakes == 0 && fixed.entries.len() > free.entries.len() {
            let differs = |at: &usize| {
                free.entries.get(*at).is_none_or(|span| span.range != fixed.entries[*at].range)
            };
            let help = "move the `*` to column 7 to make it a comment, or give the source format: \
                        `fixed` keeps this entry, and `free` drops it";
            errors.extend((0..fixed.entries.len()).find(differs).map(|at| {
                fixed.entries[at]
                    .error("the mark before column 7 could be a change tag or start a comment")
                    .help(help.to_owned())
            }));
        }
        // Where both have mistakes, the wrong one loses whole lines, and so may have the fewer.
        min_by_key(fixed, free, |reading| {
            (reading.mistakes > 0, Reverse(reading.entries.len()), reading.mistakes)
        })
    };
    errors.append(chosen.errors);
    chosen.tokens
}
