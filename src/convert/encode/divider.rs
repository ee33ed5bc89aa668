//! Tells a CSV file's quoted stretches without parsing it, so that it can be cut between rows.

use std::ops::Range;

/// What divides a CSV file's cells.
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

    /// The stretches of `text` within quotes. One that is never closed has no end.
    ///
    /// As in the csv crate, a quote opens a value only at the start of a cell, or after another.
    pub fn quoted(self, text: &[u8]) -> Vec<Range<usize>> {
        let (mut spans, mut open) = (Vec::<Range<usize>>::new(), None);
        for at in memchr::memchr_iter(b'"', text) {
            if let Some(start) = open.take() {
                spans.push(start..at);
            } else if self.starts_cell(&text[..at])
                || spans.last().is_some_and(|span| span.end + 1 == at)
            {
                open = Some(at);
            }
        }
        spans.extend(open.map(|start| start..usize::MAX));
        spans
    }

    /// `text` without the space after each delimiter, which the csv crate would keep.
    pub fn tighten(self, text: &str) -> String {
        let quoted = self.quoted(text.as_bytes());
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
