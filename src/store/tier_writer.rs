//! Writes one tier of an entity: as one partition, or as one for each value of its `split_by` field.

use std::collections::BTreeMap;
use std::collections::BTreeSet;

use super::writer::PartitionWriter;
use super::{NewFiles, PartitionEntry};
use crate::codec::{CodePage, Decimal, number};
use crate::error::{Error, Result};
use crate::merge::CONFIRMATIONS_LABEL;
use crate::merge::{KeyField, Rules, Tier, group_by_split};
use crate::record::{Deferred, Sink, StreamRecords, nothing_deferred};

/// The most values of a `split_by` field in all tiers together, since those end up as one. Each
/// has two files open while it is written.
const MAX_LABELS: usize = 100;

pub struct TierWriter<'a> {
    /// The maker of the new files, or `None` in a dry run, which only counts.
    files: Option<&'a NewFiles<'a>>,
    entity: &'a str,
    tier: Tier,
    rules: &'a Rules,
    /// The position in `writers` for each of the split field's values, as stored.
    positions: BTreeMap<Vec<u8>, usize>,
    writers: Vec<(String, Option<PartitionWriter<'a>>)>,
    /// What shards have written instead, each with its shard's number.
    adopted: Vec<(usize, PartitionEntry)>,
    /// The labels that the entity has in any tier, with those that were added here.
    labels: BTreeSet<String>,
    confirms: bool,
    pub records: u64,
}

impl<'a> TierWriter<'a> {
    /// `labels` are those that the entity has already.
    pub fn new(
        files: Option<&'a NewFiles<'a>>,
        entity: &'a str,
        tier: Tier,
        rules: &'a Rules,
        labels: BTreeSet<String>,
    ) -> Self {
        Self {
            files,
            adopted: Vec::new(),
            entity,
            tier,
            rules,
            positions: BTreeMap::new(),
            writers: Vec::new(),
            labels,
            confirms: false,
            records: 0,
        }
    }

    /// The writer of a tier's confirmations, which are never split.
    pub fn of_confirmations(
        files: Option<&'a NewFiles<'a>>,
        entity: &'a str,
        tier: Tier,
        rules: &'a Rules,
    ) -> Self {
        Self { confirms: true, ..Self::new(files, entity, tier, rules, BTreeSet::new()) }
    }

    fn split(&self) -> Option<&'a KeyField> {
        self.rules.split.as_ref().filter(|_| !self.confirms)
    }

    /// Appends one or more whole records, with any values of the `split_by` field.
    pub fn write(&mut self, records: &[u8]) -> Result<()> {
        if self.split().is_none() {
            return self.place_group(records)?(records);
        }
        let mut grouped = StreamRecords { bytes: records.to_vec(), group_ends: Vec::new() };
        group_by_split(self.rules, &mut grouped);
        let bytes = &grouped.bytes;
        grouped
            .groups()
            .try_for_each(|group| self.place_group(&bytes[group.clone()])?(&bytes[group]))
    }

    /// Places whole records that have one value of the `split_by` field.
    pub fn place_group(&mut self, records: &[u8]) -> Result<Deferred> {
        if records.is_empty() {
            return Ok(nothing_deferred());
        }
        self.records += (records.len() / self.rules.record_len) as u64;
        let value = &records[self.split().map_or(0..0, |field| field.bytes.clone())];
        let at = self.positions.get(value).copied().map_or_else(|| self.open(value), Ok)?;
        match &mut self.writers[at].1 {
            Some(writer) => writer.place(records),
            None => Ok(nothing_deferred()),
        }
    }

    /// Takes the next shard's files of this tier.
    pub fn adopt(&mut self, shard: usize, entries: Vec<PartitionEntry>) -> Result<()> {
        for entry in entries {
            self.position_of(entry.split.clone())?;
            self.records += entry.records;
            self.adopted.push((shard, entry));
        }
        Ok(())
    }

    fn open(&mut self, value: &[u8]) -> Result<usize> {
        let at = self.position_of(match self.split() {
            Some(field) => label(field, value, &self.rules.key.codepage),
            None if self.confirms => CONFIRMATIONS_LABEL.to_owned(),
            None => String::new(),
        })?;
        self.positions.insert(value.to_vec(), at);
        Ok(at)
    }

    fn position_of(&mut self, label: String) -> Result<usize> {
        if let Some(at) = self.writers.iter().position(|(known, _)| *known == label) {
            return Ok(at);
        }
        self.labels.insert(label.clone());
        check_labels(self.entity, &self.labels)?;
        let writer =
            self.files.map(|files| files.partition(self.entity, self.tier, &label, self.rules));
        self.writers.push((label, writer));
        Ok(self.writers.len() - 1)
    }

    /// Syncs the files, and returns their manifest entries in the order of their labels.
    pub fn finish(self) -> Result<Vec<PartitionEntry>> {
        let Some(files) = self.files else { return Ok(Vec::new()) };
        let adopt = |(shard, entry)| files.adopt(self.entity, self.tier, shard, entry, self.rules);
        let mut entries = self.adopted.into_iter().map(adopt).collect::<Result<Vec<_>>>()?;
        for (split, writer) in self.writers {
            entries.extend(
                writer
                    .map_or(Ok(None), PartitionWriter::finish)?
                    .map(|entry| PartitionEntry { split, ..entry }),
            );
        }
        entries.sort_by(|a, b| a.split.cmp(&b.split));
        Ok(entries)
    }
}

/// Refuses more values of an entity's `split_by` field than the limit.
pub fn check_labels(entity: &str, labels: &BTreeSet<String>) -> Result<()> {
    if labels.len() <= MAX_LABELS {
        return Ok(());
    }
    let reason = format!(
        "`{entity}` would have more than {MAX_LABELS} values of its `split_by` field, the limit"
    );
    let way_out = "split by a field with fewer values, or by none, and run `keyroll migrate`";
    Err(Error::refused(reason, way_out.to_owned()))
}

/// The label of the files that `record` belongs in.
pub fn label_of(rules: &Rules, record: &[u8]) -> String {
    let of_field =
        |field: &KeyField| label(field, &record[field.bytes.clone()], &rules.key.codepage);
    rules.split.as_ref().map(of_field).unwrap_or_default()
}

/// A value in a form that is safe in a file's name. Letters, digits and `-` stand for themselves,
/// `%` and two hex digits for any other stored byte, and `_` for a blank.
fn label(field: &KeyField, value: &[u8], codepage: &CodePage) -> String {
    if let Some(kind) = &field.number
        && let Some(units) = number::read(kind, value, codepage.digits())
    {
        return Decimal { units, scale: kind.scale.into() }.to_string().replace('.', "_");
    }
    let len = value.iter().rposition(|&byte| byte != codepage.space()).map_or(0, |last| last + 1);
    let spell = |&byte: &u8| match codepage.character(byte) {
        Some(plain @ ('0'..='9' | 'A'..='Z' | 'a'..='z' | '-')) if field.number.is_none() => {
            plain.to_string()
        }
        _ => format!("%{byte:02X}"),
    };
    if len == 0 { "_".into() } else { value[..len].iter().map(spell).collect() }
}
