//! Searches over positions, for sorted things that are not slices.
//!
//! Both return a position whose neighbours they really tested: the one before it passed, and it
//! failed, unless it is an end of the range. That holds even if the input is out of order or
//! damaged, which is what lets callers check just those two.

use std::ops::Range;

/// The first position in `range` where `before` is false.
pub fn bisect(range: Range<usize>, mut before: impl FnMut(usize) -> bool) -> usize {
    let Range { mut start, mut end } = range;
    while start < end {
        let middle = start + (end - start) / 2;
        if before(middle) {
            start = middle + 1;
        } else {
            end = middle;
        }
    }
    start
}

/// Finds what [`bisect`] finds, in a time that depends on the answer's distance from the start and
/// not on the range's size.
pub fn gallop(range: Range<usize>, mut before: impl FnMut(usize) -> bool) -> usize {
    let Range { mut start, end } = range;
    let mut stride = 1;
    while start + stride <= end && before(start + stride - 1) {
        start += stride;
        stride *= 2;
    }
    bisect(start..end.min(start + stride - 1), before)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_small_input_ends_between_a_pass_and_a_fail() {
        for len in 0..10 {
            for pattern in 0..1_u32 << len {
                let before = |at: usize| pattern >> (at - 3) & 1 == 1;
                for found in [bisect(3..3 + len, before), gallop(3..3 + len, before)] {
                    assert!(found == 3 || before(found - 1), "{pattern:b}");
                    assert!(found == 3 + len || !before(found), "{pattern:b}");
                }
            }
        }
    }
}
