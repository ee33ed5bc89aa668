//! Finds where rows end, without parsing them.
//!
//! Every `text` here starts with a row. It is CSV if there is a `divider`, and else plain lines.

use super::divider::{Divider, is_outside};

/// Lines are counted in windows of this size, which is far quicker than visiting each.
const WINDOW_BYTES: usize = 2048;
pub const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

/// The length of the whole rows in `text`, which more text may follow.
pub fn whole_rows_len(text: &[u8], divider: Option<Divider>) -> usize {
    // A carriage return at the very end may be half of a line end.
    let text = text.strip_suffix(b"\r").unwrap_or(text);
    let mut line_ends = memchr::memrchr2_iter(b'\n', b'\r', text);
    let Some(last) = line_ends.next() else { return 0 };
    match divider {
        Some(divider) if divider.open_quote(&text[..last]).is_some() => {
            let quoted: Vec<_> = divider.quoted(text, 0).collect();
            line_ends.find(|&at| is_outside(&quoted, at)).map_or(0, |at| at + 1)
        }
        _ => last + 1,
    }
}

/// The length of the rows that start in the first `lines` lines of `text`, which is whole rows.
pub fn first_rows_len(text: &[u8], lines: usize, divider: Option<Divider>) -> usize {
    if lines >= text.len() {
        return text.len();
    }
    let mut start = 0;
    let mut lines_left = lines.max(1);
    for window in text.chunks(WINDOW_BYTES) {
        let count = |end| memchr::memchr_iter(end, window).count();
        let in_window = count(b'\n').max(count(b'\r'));
        if in_window >= lines_left {
            break;
        }
        lines_left -= in_window;
        start += window.len();
    }
    let mut line_ends = memchr::memchr2_iter(b'\n', b'\r', &text[start..])
        .map(|at| start + at)
        .filter(|&at| !text[at..].starts_with(b"\r\n"))
        .skip(lines_left - 1)
        // A repeated header may start with a byte-order mark, which no chunk may.
        .filter(|&at| !text[at + 1..].starts_with(BYTE_ORDER_MARK));
    let Some(first) = line_ends.next() else { return text.len() };
    let Some((divider, open)) =
        divider.and_then(|divider| Some((divider, divider.open_quote(&text[..first])?)))
    else {
        return first + 1;
    };
    let mut quoted = divider.quoted(text, 0).skip_while(|span| span.start < open).peekable();
    let ends_row = |&at: &usize| {
        while quoted.next_if(|span| span.end < at).is_some() {}
        quoted.peek().is_none_or(|span| span.start > at)
    };
    line_ends.find(ends_row).map_or(text.len(), |at| at + 1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::divider::csv_reader;
    use super::*;

    const COMMA: Option<Divider> = Some(Divider { delimiter: b',', spaced: false });

    fn rows(text: &str) -> Vec<csv::StringRecord> {
        csv_reader(text, b',').into_records().map(Result::unwrap).collect()
    }

    #[test]
    fn the_cut_comes_after_as_many_lines_as_were_asked_for() {
        for row in ["ab\n", "ab\r\n", "ab\r", "\"a\",\"\"\n"] {
            let text = row.repeat(3000);
            for lines in [1, 2, 511, 512, 513, 2999, 3000, 3001] {
                let len = first_rows_len(text.as_bytes(), lines, COMMA);
                assert_eq!(len, row.len() * lines.min(3000), "{row:?} {lines}");
            }
        }
    }

    #[test]
    fn no_cut_comes_just_before_a_byte_order_mark() {
        assert_eq!(first_rows_len("a\n\u{FEFF}b\nc\n".as_bytes(), 1, COMMA), 7);
    }

    proptest! {
        #[test]
        fn a_cut_changes_no_row(text in "[a,\"\r\n]{1,40}", lines in 1..4_usize) {
            let first_len = first_rows_len(text.as_bytes(), lines, COMMA);
            prop_assert!(first_len > 0 && rows(&text[..first_len]).len() <= 2 * lines);
            for len in [first_len, whole_rows_len(text.as_bytes(), COMMA)] {
                prop_assert_eq!([rows(&text[..len]), rows(&text[len..])].concat(), rows(&text));
            }
        }
    }
}
