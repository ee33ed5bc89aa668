//! Comparisons of text, in which spaces at the end do not count.

use std::cmp::Ordering;

use crate::codec::CodePage;
use crate::view::access::trim_end;
use crate::view::syntax::Pattern;

/// Compares two texts as if the shorter were padded with spaces.
#[inline(always)]
pub fn compare(a: &[u8], b: &[u8], space: u8) -> Ordering {
    // Most texts are short and differ early, so this is faster than a call to memcmp.
    if let Some((a, b)) = a.iter().zip(b).find(|(a, b)| a != b) {
        return a.cmp(b);
    }
    let rest = |text: &[u8], other: &[u8]| {
        text.iter().skip(other.len()).copied().find(|&byte| byte != space)
    };
    rest(a, b).unwrap_or(space).cmp(&rest(b, a).unwrap_or(space))
}

pub fn matches(text: &[u8], pattern: Pattern, wanted: &[u8], codepage: &CodePage) -> bool {
    let space = codepage.space();
    match pattern {
        Pattern::BeginsWith => {
            compare(&text[..text.len().min(wanted.len())], wanted, space).is_eq()
        }
        Pattern::EndsWith => trim_end(text, space).ends_with(trim_end(wanted, space)),
        Pattern::Contains => {
            wanted.is_empty() || text.windows(wanted.len()).any(|part| part == wanted)
        }
        Pattern::Like => like(trim_end(text, space), trim_end(wanted, space), codepage),
    }
}

/// Whether `text` matches a LIKE pattern, in which `%` stands for any bytes, and `_` for one.
fn like(text: &[u8], pattern: &[u8], codepage: &CodePage) -> bool {
    let is = |at: usize, wild| {
        pattern.get(at).is_some_and(|&byte| codepage.character(byte) == Some(wild))
    };
    // After a mismatch, only the last `%` need take more.
    let mut at = 0;
    let mut next = 0;
    let mut retry = None;
    while at < text.len() {
        if is(next, '%') {
            next += 1;
            retry = Some((at, next));
        } else if is(next, '_') || pattern.get(next) == Some(&text[at]) {
            at += 1;
            next += 1;
        } else if let Some((taken, after)) = retry {
            at = taken + 1;
            next = after;
            retry = Some((at, next));
        } else {
            return false;
        }
    }
    (next..pattern.len()).all(|rest| is(rest, '%'))
}
