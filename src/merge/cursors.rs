//! A k-way merge over slices of records that are known to be valid and in order.
//!
//! The tie rule: of two records with one key, the one from the earlier input comes first. Inputs
//! are numbered oldest first, so the last of a tie is the latest arrival.

use super::Rules;
use super::search::gallop;

struct Cursor<'a> {
    /// The records not yet taken.
    rest: &'a [u8],
    /// The key of the first of them.
    key: Vec<u64>,
}

/// An input's place in the queue.
#[derive(Clone, Copy)]
struct Head {
    /// The first two words of its key, which settle nearly every comparison.
    lead: u128,
    input: usize,
}

pub struct Cursors<'a> {
    rules: &'a Rules,
    cursors: Vec<Cursor<'a>>,
    /// The inputs that have records left, the one whose record is next at the end.
    queue: Vec<Head>,
    /// The key of the record taken last.
    taken_key: Vec<u64>,
}

/// Whether `key` begins with words that are lower than those of `bound`.
#[inline(always)]
pub fn is_below(key: &[u64], bound: &[u64]) -> bool {
    key.iter().zip(bound).find(|(own, other)| own != other).is_some_and(|(own, other)| own < other)
}

impl<'a> Cursors<'a> {
    pub fn new(rules: &'a Rules, inputs: usize) -> Self {
        let cursors =
            (0..inputs).map(|_| Cursor { rest: &[], key: rules.key.blank_words() }).collect();
        Self {
            rules,
            cursors,
            queue: Vec::with_capacity(inputs),
            taken_key: rules.key.blank_words(),
        }
    }

    /// Gives `input`, which has none left, more records.
    pub fn refill(&mut self, input: usize, records: &'a [u8]) {
        debug_assert!(self.cursors[input].rest.is_empty());
        self.queue.push(Head { lead: 0, input });
        self.resume(input, records);
    }

    pub fn rest_of(&self, input: usize) -> &'a [u8] {
        self.cursors[input].rest
    }

    /// Starts again, with these records for the inputs.
    pub fn restart(&mut self, rests: &[&'a [u8]]) {
        self.queue.clear();
        for (input, &rest) in rests.iter().enumerate() {
            self.cursors[input].rest = &[];
            self.refill(input, rest);
        }
    }

    /// The input and key of the next record.
    #[inline]
    pub fn peek(&self) -> Option<(usize, &[u64])> {
        self.queue.last().map(|&Head { input, .. }| (input, &*self.cursors[input].key))
    }

    /// The input of the next record, if that has the common key `common`.
    #[inline]
    pub fn next_within(&self, common: &[u64]) -> Option<usize> {
        let (input, key) = self.peek()?;
        common.iter().zip(key).all(|(a, b)| a == b).then_some(input)
    }

    /// The key of the next record of `input`.
    pub fn key_of(&self, input: usize) -> Option<&[u64]> {
        let cursor = &self.cursors[input];
        (!cursor.rest.is_empty()).then_some(&cursor.key)
    }

    pub fn taken_key(&self) -> &[u64] {
        &self.taken_key
    }

    /// Whether the next record's key starts with the same `words` words as the one taken last.
    #[inline]
    pub fn next_matches(&self, words: usize) -> bool {
        self.peek().is_some_and(|(_, key)| {
            key.iter().zip(&self.taken_key).take(words).all(|(a, b)| a == b)
        })
    }

    /// Takes the next record, which must be that of `input`.
    #[inline(always)]
    pub fn take(&mut self, input: usize) -> &'a [u8] {
        let cursor = &mut self.cursors[input];
        std::mem::swap(&mut cursor.key, &mut self.taken_key);
        let (record, rest) = cursor.rest.split_at(self.rules.record_len);
        self.resume(input, rest);
        record
    }

    /// Takes at once all next records of `input`, which must be next, whose keys are below every
    /// other input's and whose common keys are below `bound`.
    pub fn take_run(&mut self, input: usize, bound: Option<&[u64]>) -> &'a [u8] {
        let Rules { key, record_len, .. } = self.rules;
        let rest = self.cursors[input].rest;
        let rival = self.queue.iter().rev().nth(1).map(|other| &*self.cursors[other.input].key);
        let words = &mut self.taken_key;
        let count = match (rival, bound) {
            (None, None) => rest.len() / record_len,
            _ => gallop(0..rest.len() / record_len, |at| {
                key.extract(&rest[at * record_len..][..*record_len], words);
                bound.is_none_or(|bound| words[..bound.len()] < *bound)
                    && rival.is_none_or(|rival| **words < *rival)
            }),
        };
        let (run, rest) = rest.split_at(count * record_len);
        self.resume(input, rest);
        run
    }

    /// Takes and counts all records of the next one's common key, if no other input has any.
    #[inline(always)]
    pub fn take_common_key(&mut self, input: usize) -> Option<(&'a [u8], usize)> {
        let Rules { key, record_len, .. } = self.rules;
        let Cursor { rest, key: first } = &self.cursors[input];
        let is_same =
            |other: &[u64]| first[..key.common_words].iter().zip(other).all(|(a, b)| a == b);
        if self
            .queue
            .iter()
            .rev()
            .nth(1)
            .is_some_and(|other| is_same(&self.cursors[other.input].key))
        {
            return None;
        }
        let count = key.run_len(rest, *record_len, first, &mut self.taken_key);
        let (run, rest) = rest.split_at(count * record_len);
        self.resume(input, rest);
        Some((run, count))
    }

    /// Points `input`, the last in the queue, at `rest`, and moves it to its place.
    #[inline(always)]
    fn resume(&mut self, input: usize, rest: &'a [u8]) {
        let cursor = &mut self.cursors[input];
        cursor.rest = rest;
        let Some(record) = rest.get(..self.rules.record_len) else {
            self.queue.pop();
            return;
        };
        self.rules.key.extract(record, &mut cursor.key);
        let lead = u128::from(cursor.key[0]) << 64 | u128::from(*cursor.key.get(1).unwrap_or(&0));
        let rank = |input: usize| (self.cursors[input].key.get(2..), input);
        let queue = &mut self.queue[..];
        let mut place = queue.len() - 1;
        while let Some(&other) = queue.get(place.wrapping_sub(1)) {
            if other.lead > lead || other.lead == lead && rank(other.input) > rank(input) {
                break;
            }
            queue[place] = other;
            place -= 1;
        }
        queue[place] = Head { lead, input };
    }
}
