//! One common key's records, found without a pass.

use super::cursors::Cursors;
use super::partition::{Partition, Seeker};
use super::{Kind, Rules, Tier};
use crate::error::Result;

/// The records with common key `key` that an export would give, each with its tier.
pub fn records_of<'a>(
    rules: &'a Rules,
    partitions: &'a [(Tier, Partition<'a>)],
    key: &[u64],
) -> Result<Vec<(Tier, &'a [u8])>> {
    let mut cursors = Cursors::new(rules, partitions.len());
    for (input, (_, partition)) in partitions.iter().enumerate() {
        if partition.confirms() {
            continue;
        }
        partition.expect_searches();
        cursors.refill(input, Seeker::new(partition).find(key)?);
    }
    let mut records = Vec::new();
    while let Some((input, _)) = cursors.peek() {
        let record = cursors.take(input);
        let superseded = rules.kind.has_versions() && cursors.next_matches(usize::MAX);
        if !superseded && (rules.kind != Kind::Current || !rules.is_deletion(record)) {
            records.push((partitions[input].0, record));
        }
    }
    Ok(records)
}
