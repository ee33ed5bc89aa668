//! Finds the code in each source line: no sequence numbers, change tags or comment lines.

use std::ops::Range;
use std::sync::Arc;

use super::keywords::{LIBRARIAN_WORDS, is_clause_word};
use crate::source::{Diagnostics, SourceFile, is_double_byte};

const INDICATOR_COLUMN: usize = 7;
const LAST_CODE_COLUMN: usize = 72;
const TAB_COLUMNS: usize = 8;

/// The columns of a source file that hold code.
#[derive(Debug, Clone, Copy)]
pub struct CodeColumns {
    /// Columns 1 to 6 hold no code, and column 7 is the indicator.
    pub margin: bool,
    /// What lies past column 72 is a change tag.
    pub tagged: bool,
    /// The user named the format. Otherwise a tag that is plainly code is read as code.
    pub forced: bool,
}

/// One line that has code.
pub struct CodeLine {
    /// Where the code is in the file.
    pub code: Range<usize>,
    /// The line goes on with the word or literal that the line before left open.
    pub continues: bool,
    /// Columns between the end of the code and column 72. An open literal takes them as spaces.
    pub unused_columns: usize,
}

/// The lines of `file` that have code.
pub fn split(
    file: &Arc<SourceFile>,
    format: CodeColumns,
    errors: &mut Diagnostics,
) -> Vec<CodeLine> {
    const END_OF_FILE: char = '\u{1A}';
    let text = file.text.trim_end_matches([END_OF_FILE, '\0', '\n']);
    let mut lines = Vec::new();
    let mut next_start = 0;
    for piece in text.split_inclusive('\n') {
        let start = next_start;
        next_start += piece.len();
        let line = piece.trim_end_matches('\n');
        if let Some(len) = librarian_statement_len(line) {
            lines.push(CodeLine { code: start..start + len, continues: false, unused_columns: 0 });
            continue;
        }
        let Some((indicator, from)) = indicator(line, format.margin) else { continue };
        let to = format
            .tagged
            .then(|| tag_start(line, format.forced))
            .flatten()
            .unwrap_or(line.len())
            .max(from);
        let code = line[from..to].trim_start();
        match indicator {
            '*' | '/' | 'D' | 'd' | '$' => {}
            _ if code.is_empty() && matches!(indicator, ' ' | '-') => {}
            ' ' if code.starts_with('*') || code.starts_with(">>") => {}
            ' ' | '-' => lines.push(CodeLine {
                code: start + from..start + to,
                continues: indicator == '-',
                unused_columns: LAST_CODE_COLUMN.saturating_sub(columns(&line[..to])),
            }),
            other => {
                let span = file.span(start + from - other.len_utf8()..start + from);
                errors.push(span.error("column 7 must hold a space, `*`, `/`, `-` or `D`"));
            }
        }
    }
    lines
}

/// Where the member's name ends, if the line is a `++INCLUDE` or an `-INC` with only a comment after that.
fn librarian_statement_len(line: &str) -> Option<usize> {
    let (keyword, rest) = line.trim_start().split_once(char::is_whitespace)?;
    let rest = rest.trim_start();
    let member = rest.split_whitespace().next().filter(|member| !member.ends_with('.'))?;
    let is_statement = LIBRARIAN_WORDS.iter().any(|word| word.eq_ignore_ascii_case(keyword));
    is_statement.then_some(line.len() - rest.len() + member.len())
}

/// The line's indicator and where its code starts, unless it is too short to hold any.
fn indicator(line: &str, margin: bool) -> Option<(char, usize)> {
    if margin {
        let at = offset_of(line, INDICATOR_COLUMN)?;
        let found = line[at..].chars().next()?;
        // A comment may start in the margin: no level number or clause follows its star.
        let starred = line.trim_start().starts_with('*') && line[..at].contains('*');
        let rest = line[at..].trim_start();
        let has_entry = found == ' ' && rest.starts_with(|c: char| c.is_ascii_digit());
        if starred && (!has_entry || line.trim_start().starts_with("*>")) {
            return Some(('*', at));
        }
        return Some((if found.is_whitespace() { ' ' } else { found }, at + found.len_utf8()));
    }
    let code = line.trim_start();
    let at = line.len() - code.len();
    let mut characters = code.chars();
    Some(match (characters.next()?, characters.next()) {
        (mark @ ('*' | '/' | '$'), _) => (mark, at + 1),
        ('-', Some(' ' | '\t' | '\'' | '"')) => ('-', at + 1),
        _ => (' ', at),
    })
}

/// Where the line's change tag starts, if it has one.
fn tag_start(line: &str, forced: bool) -> Option<usize> {
    let cut = offset_of(line, LAST_CODE_COLUMN + 1)?;
    let code = line[..cut].trim_end();
    let tail = line[cut..].trim();
    let ends_entry = tail.ends_with('.') && !code.ends_with('.');
    let is_code = ends_entry || tail.split_whitespace().next().is_some_and(is_clause_word);
    (forced || !is_code).then_some(cut)
}

fn advance(columns: usize, character: char) -> usize {
    match character {
        '\t' => (columns / TAB_COLUMNS + 1) * TAB_COLUMNS,
        _ if is_double_byte(character) => columns + 2,
        _ => columns + 1,
    }
}

fn columns(text: &str) -> usize {
    text.chars().fold(0, advance)
}

/// The byte offset of the character that covers `column`, counted from 1.
fn offset_of(line: &str, column: usize) -> Option<usize> {
    let mut covered = 0;
    line.char_indices().find_map(|(offset, character)| {
        covered = advance(covered, character);
        (covered >= column).then_some(offset)
    })
}
