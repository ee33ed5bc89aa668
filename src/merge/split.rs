//! Brings together the records that go into one file of a tier with `split_by`.

use foldhash::{HashMap, HashMapExt};

use super::{KeyField, Rules};
use crate::codec::number::{self, Digits};
use crate::record::StreamRecords;

/// What decides a record's file. A number may be stored with any of several signs.
#[derive(PartialEq, Eq, Hash)]
enum SplitValue<'a> {
    Number(i128),
    Bytes(&'a [u8]),
}

impl<'a> SplitValue<'a> {
    fn of(field: &KeyField, stored: &'a [u8], digits: Digits) -> Self {
        let units = field.number.and_then(|kind| number::read_any(&kind, stored, digits));
        units.map_or(Self::Bytes(stored), Self::Number)
    }
}

/// Makes a group for each value of the `split_by` field, if there is one. The records of a group
/// keep their order.
pub fn group_by_split(rules: &Rules, records: &mut StreamRecords) {
    let Some(field) = &rules.split else { return };
    let digits = rules.key.codepage.digits();
    let mut positions = HashMap::new();
    let mut groups: Vec<Vec<&[u8]>> = Vec::new();
    for record in records.bytes.chunks_exact(rules.record_len) {
        let value = SplitValue::of(field, &record[field.bytes.clone()], digits);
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
