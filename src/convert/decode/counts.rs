//! Counts of the oddities that decoding accepts, and the warnings that report them.

use super::options::Options;
use crate::error::{DataError, counted};

/// The oddities met in some records.
#[derive(Debug, Default)]
pub struct DecodeCounts {
    /// Numeric fields that were blank.
    pub blanks: u64,
    /// Text cells that got a leading `'`.
    pub guarded: u64,
    /// Records that end before the copybook does.
    pub short: u64,
    /// Records that go on after the copybook ends, with more than padding.
    pub long: u64,
    /// Records that are in no table, because no rule names their type.
    pub without_table: u64,
    /// Records with something invalid in them.
    pub invalid: u64,
    pub first_invalid: Option<DataError>,
}

impl DecodeCounts {
    /// A warning for each count that is not zero, but for that of invalid records.
    pub fn warnings(&self, options: &Options) -> Vec<String> {
        let long = if options.lossless {
            "went on after the copybook ends; _bytes keeps the rest"
        } else {
            "went on after the copybook ends; the rest is left out; --lossless keeps it"
        };
        let guarded = "got a leading ' so as not to run as a formula; encode removes it, and --exact leaves it out";
        let counts = [
            (self.blanks, "blank or low-value numeric field", "written as null"),
            (self.short, "record", "ended before the copybook does; the missing fields are null"),
            (self.long, "record", long),
            (self.without_table, "record", "of a type that no --when names went into no table"),
            (self.guarded, "text cell", guarded),
        ];
        let met = counts.into_iter().filter(|&(count, ..)| count > 0);
        met.map(|(count, noun, what)| format!("{} {what}", counted(count, noun))).collect()
    }

    pub(super) fn add(&mut self, other: Self) {
        self.blanks += other.blanks;
        self.guarded += other.guarded;
        self.short += other.short;
        self.long += other.long;
        self.without_table += other.without_table;
        self.invalid += other.invalid;
        self.first_invalid = self.first_invalid.take().or(other.first_invalid);
    }
}
