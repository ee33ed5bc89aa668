//! Finds a CSV file's quoted stretches without parsing it, so that it can be cut between rows.

use std::ops::Range;

use csv::{Reader, ReaderBuilder};

/// The end of a quoted stretch that has no closing quote.
const UNCLOSED: usize = usize::MAX;

/// The text that divides a CSV file's cells.
#[derive(Debug, Clone, Copy)]
pub struct Divider {
    pub delimiter: u8,
    /// A space follows each delimiter, and is no part of the cell.
    pub spaced: bool,
}

impl Divider {
    fn starts_cell(self, before: &[u8]) -> bool {
        match before {
            [] | [.., b'\n' | b'\r'] => true,
            [.., delimiter, b' '] if self.spaced => *delimiter == self.delimiter,
            [.., last] => *last == self.delimiter,
        }
    }

    /// The stretches of `text` within quotes, from `from`, which is outside them. A stretch that
    /// is never closed ends at [`UNCLOSED`].
    ///
    /// As in the csv crate, a quote opens a value only at the start of a cell, or after another.
    pub fn quoted(self, text: &[u8], from: usize) -> impl Iterator<Item = Range<usize>> {
        let mut quotes = memchr::memchr_iter(b'"', &text[from..]).map(move |at| from + at);
        let mut after_last = None;
        std::iter::from_fn(move || {
            let start =
                quotes.find(|&at| self.starts_cell(&text[..at]) || after_last == Some(at))?;
            let end = quotes.next().unwrap_or(UNCLOSED);
            after_last = end.checked_add(1);
            Some(start..end)
        })
    }

    /// Where a quote opens that `text` does not close.
    ///
    /// A lone quote that does not start a cell either closes a value or is an ordinary character,
    /// so what follows it is outside quotes. Only the text after the last such quote is searched.
    pub fn open_quote(self, text: &[u8]) -> Option<usize> {
        let is_lone = |at: usize| !text[..at].ends_with(b"\"") && text.get(at + 1) != Some(&b'"');
        let mut from = text.len();
        for at in memchr::memrchr_iter(b'"', text) {
            if is_lone(at) && !self.starts_cell(&text[..at]) {
                break;
            }
            from = at;
        }
        self.quoted(text, from).find(|span| span.end == UNCLOSED).map(|span| span.start)
    }

    /// Whether a value in `row` goes on after its closing quote. The csv crate would accept that,
    /// and so let one stray quote swallow every row up to the next.
    pub fn has_text_after_quote(self, row: &[u8]) -> bool {
        self.quoted(row, 0).filter(|span| span.end != UNCLOSED).any(|span| {
            let after = &row[span.end + 1..];
            let next = after.iter().find(|&&byte| byte != b' ' || byte == self.delimiter);
            !after.starts_with(b"\"")
                && next.is_some_and(|byte| ![self.delimiter, b'\r', b'\n'].contains(byte))
        })
    }

    /// Whether `row` has several lines, each of which would be a row of `cells` but for the quotes.
    pub fn looks_like_several_rows(self, row: &[u8], cells: usize) -> bool {
        let row = row.trim_ascii();
        let is_whole = |line: &[u8]| {
            line.is_empty() || memchr::memchr_iter(self.delimiter, line).count() + 1 == cells
        };
        cells > 1
            && memchr::memchr2(b'\n', b'\r', row).is_some()
            && row.split(|byte| b"\r\n".contains(byte)).all(is_whole)
    }

    /// `text` without the space after each delimiter, which the csv crate would keep.
    pub fn tighten(self, text: &str) -> String {
        let quoted: Vec<_> = self.quoted(text.as_bytes(), 0).collect();
        let is_gap = |at: usize| {
            self.spaced
                && text.as_bytes()[..=at].ends_with(&[self.delimiter, b' '])
                && is_outside(&quoted, at)
        };
        text.char_indices().filter(|(at, _)| !is_gap(*at)).map(|(_, character)| character).collect()
    }
}

pub fn is_outside(spans: &[Range<usize>], at: usize) -> bool {
    spans.get(spans.partition_point(|span| span.end < at)).is_none_or(|span| !span.contains(&at))
}

/// A reader of `text` that takes rows of any width, and treats no row as a header.
pub fn csv_reader(text: &str, delimiter: u8) -> Reader<&[u8]> {
    ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(text.as_bytes())
}
