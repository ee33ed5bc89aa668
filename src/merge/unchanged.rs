//! Passes over feed records that change nothing, without filling a buffer for them. Most of a full
//! feed is such. Anything less plain ends the run, and is left to the buffer.

use std::cmp::Ordering;

use super::buffer::Outcome;
use super::part::Part;
use super::{Rules, Tally};

pub struct Skipper<'a> {
    rules: &'a Rules,
    /// The records not yet taken of each stored input, oldest first, and then of the feed.
    pub rests: Vec<&'a [u8]>,
    /// For each stored input: how many of its bytes have the key in hand.
    matched: Vec<usize>,
    words: [Vec<u64>; 2],
}

impl<'a> Skipper<'a> {
    pub fn new(rules: &'a Rules, inputs: usize) -> Self {
        let words = [(); 2].map(|()| vec![0; rules.key.field_words]);
        Self { rules, rests: vec![&[]; inputs], matched: vec![0; inputs - 1], words }
    }

    /// Advances `rests`, up to the common key `bound`.
    pub fn skip(&mut self, parts: &[Part], bound: Option<&[u64]>, tally: &mut Tally) {
        while let Some(version) = self.next_unchanged(parts, bound) {
            tally.unchanged += 1;
            tally.live_keys += u64::from(!self.rules.is_deletion(version));
            let lens = self.matched.iter().chain([&self.rules.record_len]);
            self.rests.iter_mut().zip(lens).for_each(|(rest, &len)| *rest = &rest[len..]);
        }
    }

    /// The stored version that the next feed record equals.
    #[inline(always)]
    fn next_unchanged(&mut self, parts: &[Part], bound: Option<&[u64]>) -> Option<&'a [u8]> {
        let Self { rules, rests, matched, words: [wanted, other] } = self;
        let key = &rules.key;
        let len = rules.record_len;
        let (feed, stored) = rests.split_last()?;
        let fed = feed.get(..len)?;
        key.extract_fields(fed, wanted);
        let mut order = |records: &[u8]| {
            records.get(..len).map_or(Ordering::Greater, |record| {
                key.extract_fields(record, other);
                other.iter().cmp(wanted.iter())
            })
        };
        let is_repeated = parts[stored.len()].ties && order(&feed[len..]).is_eq();
        if is_repeated || bound.is_some_and(|bound| wanted[..bound.len()] >= *bound) {
            return None;
        }
        let date = |record| key.date.as_ref().and_then(|date| date.read(record));
        let mut newest = None;
        for ((&rest, matched), part) in stored.iter().zip(matched).zip(parts) {
            *matched = 0;
            loop {
                match (order(&rest[*matched..]), part.outcome) {
                    (Ordering::Greater, _) => break,
                    (Ordering::Equal, Outcome::Consulted(_)) => *matched += len,
                    _ => return None,
                }
            }
            if *matched > 0 && !part.confirms {
                let last = &rest[*matched - len..*matched];
                newest = newest.filter(|&newest| date(newest) > date(last)).or(Some(last));
            }
        }
        // A record with a date of its own may have to be kept as a confirmation.
        let own_date = rules.effective.as_ref().filter(|_| rules.is_dated_by_feed);
        let has_its_date = |version: &[u8]| {
            own_date.is_none_or(|date| version[date.bytes.clone()] == fed[date.bytes.clone()])
        };
        newest.filter(|version| rules.equal(version, fed) && has_its_date(version))
    }
}
