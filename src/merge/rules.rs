//! What the pass knows about an entity: its kind, its key, and what counts as a change.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Key, KeyField};
use crate::codec::DateField;
use crate::codec::DayNumber;
use crate::codec::number::{self, Digits};
use crate::copybook::Number;

/// Which records of a key an entity keeps.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// Every version, each with its effective date.
    Snapshot,
    /// The newest version.
    Current,
    /// Every record.
    Event,
    /// No record. They live only in the buffer.
    Virtual,
}

impl Kind {
    /// Whether a record replaces, or follows on from, another with its key.
    #[inline]
    pub(crate) fn has_versions(self) -> bool {
        matches!(self, Self::Snapshot | Self::Current)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What to do when a feed has the same key twice.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Duplicates {
    #[default]
    Error,
    First,
    Last,
}

/// The value in a field that marks a record as a deletion.
#[derive(Debug, Clone)]
pub struct Mark {
    pub name: String,
    pub bytes: Range<usize>,
    pub value: Vec<u8>,
    /// A numeric mark is recognised by value, whatever its sign nibble.
    pub number: Option<(Number, Digits)>,
}

impl Mark {
    #[inline]
    pub fn is_in(&self, record: &[u8]) -> bool {
        let found = &record[self.bytes.clone()];
        match &self.number {
            Some((kind, digits)) => {
                number::read_rare(kind, found, *digits)
                    == number::read_rare(kind, &self.value, *digits)
            }
            None => found.iter().eq(&self.value),
        }
    }

    pub fn put_in(&self, record: &mut [u8]) {
        record[self.bytes.clone()].copy_from_slice(&self.value);
    }
}

/// Tells whether two records whose bytes differ say the same all the same.
pub trait Likeness: fmt::Debug + Send + Sync {
    /// Whether that can ever be so. `is_from_text` says that a record was made from CSV or JSON Lines.
    fn applies(&self, is_from_text: bool) -> bool;

    fn are_alike(&self, a: &[u8], b: &[u8], is_from_text: bool) -> bool;
}

#[derive(Debug, Clone)]
pub struct Rules {
    pub kind: Kind,
    pub record_len: usize,
    pub key: Key,
    pub effective: Option<DateField>,
    pub deleted: Option<Mark>,
    /// Each tier has a file for each of this field's values.
    pub split: Option<KeyField>,
    /// Records bring their own effective dates, and so may arrive in any order.
    pub is_dated_by_feed: bool,
    pub likeness: Option<Arc<dyn Likeness>>,
    /// The bytes in which a difference is a change.
    compared: Vec<Range<usize>>,
}

impl Rules {
    /// Rules with no effective date, no deletion mark and nothing ignored.
    pub fn new(kind: Kind, record_len: usize, key: Key) -> Self {
        let key_bytes: Vec<_> = key.fields.iter().map(|field| field.bytes.clone()).collect();
        let compared = std::iter::once(0..record_len).collect();
        let mut rules = Self {
            kind,
            record_len,
            key,
            effective: None,
            deleted: None,
            split: None,
            is_dated_by_feed: false,
            likeness: None,
            compared,
        };
        rules.ignore(key_bytes);
        rules
    }

    /// Leaves `ignored` out when looking for a change.
    pub fn ignore(&mut self, ignored: impl IntoIterator<Item = Range<usize>>) {
        let mut compared = vec![false; self.record_len];
        self.compared.drain(..).for_each(|bytes| compared[bytes].fill(true));
        ignored.into_iter().for_each(|bytes| compared[bytes].fill(false));
        let mut start = 0;
        for run in compared.chunk_by(|a, b| a == b) {
            if run[0] {
                self.compared.push(start..start + run.len());
            }
            start += run.len();
        }
    }

    /// The bytes in which a difference is a change.
    #[cfg(feature = "jit")]
    pub fn compared(&self) -> &[Range<usize>] {
        &self.compared
    }

    /// Whether two records of one key have the same bytes, but for the ignored ones.
    #[inline]
    pub fn equal(&self, a: &[u8], b: &[u8]) -> bool {
        self.compared.iter().all(|bytes| a[bytes.clone()] == b[bytes.clone()])
    }

    /// Whether two records of one key say the same, whatever their bytes.
    #[inline]
    pub(super) fn say_the_same(&self, a: &[u8], b: &[u8], is_from_text: bool) -> bool {
        let are_alike = |likeness: &Arc<dyn Likeness>| {
            let mut compared = a.to_vec();
            for bytes in &self.compared {
                compared[bytes.clone()].copy_from_slice(&b[bytes.clone()]);
            }
            likeness.are_alike(a, &compared, is_from_text)
        };
        self.equal(a, b)
            || self
                .likeness
                .as_ref()
                .filter(|likeness| likeness.applies(is_from_text))
                .is_some_and(are_alike)
    }

    /// The record's effective date, if it has a valid one.
    pub(super) fn date_of(&self, record: &[u8]) -> Option<DayNumber> {
        self.effective.as_ref()?.read(record)
    }

    #[inline]
    pub fn is_deletion(&self, record: &[u8]) -> bool {
        self.deleted.as_ref().is_some_and(|mark| mark.is_in(record))
    }
}
