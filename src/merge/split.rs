//! Brings together the records that go into one file of a tier with `split_by`.

use foldhash::{HashMap, HashMapExt};

use super::{KeyField, Rules};
use crate::codec::number::{self};
use crate::record::StreamRecords;

/// The value of a field that puts records into groups. A number may be stored with any of several
/// signs. Values order as those of a key do, and invalid numbers come last.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum GroupValue<'a> {
    Number(i128),
    Bytes(&'a [u8]),
}

impl<'a> GroupValue<'a> {
    #[inline]
    pub(super) fn of(field: &KeyField, record: &'a [u8], rules: &Rules) -> Self {
        let stored = &record[field.bytes.clone()];
        let digits = || rules.key.codepage.digits();
        let units = field.number.and_then(|kind| number::read_any(&kind, stored, digits()));
        units.map_or(Self::Bytes(stored), Self::Number)
    }
}

impl Rules {
    /// What orders events that have one key, before the order of their arrival does.
    pub fn split_value<'r>(&self, record: &'r [u8]) -> Option<GroupValue<'r>> {
        Some(GroupValue::of(self.split.as_ref()?, record, self))
    }
}

/// Makes a group for each value of the `split_by` field, if there is one. The records of a group
/// keep their order.
pub fn group_by_split(rules: &Rules, records: &mut StreamRecords) {
    let Some(field) = &rules.split else { return };

    let mut positions = HashMap::new();
    let mut groups: Vec<Vec<&[u8]>> = Vec::new();
    for record in records.bytes.chunks_exact(rules.record_len) {
        let value = GroupValue::of(field, record, rules);
        let position = *positions.entry(value).or_insert_with(|| {
            groups.push(Vec::new());
            groups.len() - 1
        });
        groups[position].push(record);
    }
    if groups.len() > 1 {
        let mut grouped = Vec::with_capacity(records.bytes.capacity());
        for group in groups {
            group.into_iter().for_each(|record| grouped.extend_from_slice(record));
            records.group_ends.push(grouped.len());
        }
        records.bytes = grouped;
    }
}
