//! The part of an entity for which a full feed is full: the records with the values of one field
//! that the feed has.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::key::KeyField;
use super::rules::Rules;
use super::split::GroupValue;

/// The values are kept as they compare, so that a number is found whatever its sign nibble.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct CoveredValues {
    numbers: BTreeSet<i128>,
    others: BTreeSet<Vec<u8>>,
}

impl CoveredValues {
    /// Adds the values that `records` have in `field`, and returns how many there are now.
    pub fn add(&mut self, field: &KeyField, rules: &Rules, records: &[u8]) -> usize {
        for record in records.chunks_exact(rules.record_len) {
            match GroupValue::of(field, record, rules) {
                GroupValue::Number(units) => self.numbers.insert(units),
                GroupValue::Bytes(bytes) => {
                    !self.others.contains(bytes) && self.others.insert(bytes.to_vec())
                }
            };
        }
        self.numbers.len() + self.others.len()
    }
}

#[derive(Debug, Clone)]
pub struct Coverage {
    pub field: KeyField,
    pub values: CoveredValues,
}

impl Coverage {
    pub(super) fn has(&self, record: &[u8], rules: &Rules) -> bool {
        match GroupValue::of(&self.field, record, rules) {
            GroupValue::Number(units) => self.values.numbers.contains(&units),
            GroupValue::Bytes(bytes) => self.values.others.contains(bytes),
        }
    }
}
