//! Finds the entries that a compiler's `>>IF`, `>>EVALUATE` or `$IF` would choose among.
//!
//! The conditions test options of the compiler, which a copybook does not have. So every branch is read.

use std::sync::Arc;

use super::doubts::Doubts;
use super::lexer::{Token, TokenKind};
use crate::source::{SourceFile, Span};

/// A conditional block that has not yet ended.
struct OpenBlock {
    start: Span,
    /// Where its current branch starts in the file.
    branch_start: usize,
    branches_with_entries: usize,
}

/// The word of the directive in `line`, in capitals, if it has one.
fn directive(line: &str) -> Option<String> {
    let is_margin = |margin: &&str| !margin.contains('*') && margin.trim().len() <= 6;
    let after = |mark| line.split_once(mark).filter(|(margin, _)| is_margin(margin));
    let (_, rest) = after(">>").or_else(|| after("$"))?;
    Some(rest.split_whitespace().next()?.to_ascii_uppercase())
}

/// `tokens` are those of `file`, before any COPY is expanded.
pub fn check(file: &Arc<SourceFile>, tokens: &[Token], doubts: &mut Doubts) {
    let sentences = tokens.split_inclusive(|token| token.kind == TokenKind::Period);
    let laid_out = sentences.filter(|sentence| !sentence[0].is("88")).flatten();
    let places: Vec<_> = laid_out.map(|token| token.span.range.start).collect();
    let before = |offset: usize| places.partition_point(|&place| place < offset);
    let mut open = Vec::new();
    let mut offset = 0;
    for line in file.text.split_inclusive('\n') {
        let start = offset;
        offset += line.len();
        let Some(word) = directive(line) else { continue };
        if word == "IF" || word == "EVALUATE" {
            let start = file.span(start..start + line.trim_end().len());
            open.push(OpenBlock { start, branch_start: offset, branches_with_entries: 0 });
        } else if let Some(block) = open.last_mut()
            && ["ELSE", "ELIF", "WHEN", "END", "END-IF", "END-EVALUATE"].contains(&&*word)
        {
            block.branches_with_entries += usize::from(before(start) > before(block.branch_start));
            block.branch_start = offset;
            if let Some(block) = open.pop_if(|_| word.starts_with("END")) {
                block.report(doubts);
            }
        }
    }
}

impl OpenBlock {
    fn report(self, doubts: &mut Doubts) {
        let help = "delete the directives, and the lines that were not compiled for this file";
        let doubt = |message| self.start.error(message).help(help.to_owned());
        match self.branches_with_entries {
            0 => {}
            1 => {
                doubts.add(doubt("this condition is not tested, so the entries under it are read"))
            }
            _ => doubts
                .add_certain(doubt("this condition is not tested, so no branch can be chosen")),
        }
    }
}
