//! Writes one tier of an entity: as one partition, or as one for each value of its `split_by` field.

use std::collections::BTreeMap;

use super::writer::PartitionWriter;
use super::{PartitionEntry, Transaction};
use crate::codec::{CodePage, Decimal, number};
use crate::error::{Error, Result};
use crate::merge::{KeyField, Rules, Tier};

/// Each has two files open while its tier is written.
const MAX_LABELS: usize = 100;

pub struct TierWriter<'a> {
    /// `None` in a dry run, which only counts.
    transaction: Option<&'a Transaction<'a>>,
    entity: &'a str,
    tier: Tier,
    rules: &'a Rules,
    /// The position in `writers` for each of the split field's values, as stored.
    positions: BTreeMap<Vec<u8>, usize>,
    writers: Vec<(String, Option<PartitionWriter<'a>>)>,
    pub records: u64,
}

impl<'a> TierWriter<'a> {
    pub fn new(
        transaction: Option<&'a Transaction<'a>>,
        entity: &'a str,
        tier: Tier,
        rules: &'a Rules,
    ) -> Self {
        Self {
            transaction,
            entity,
            tier,
            rules,
            positions: BTreeMap::new(),
            writers: Vec::new(),
            records: 0,
        }
    }

    /// Appends one or more whole records.
    pub fn write(&mut self, mut records: &[u8]) -> Result<()> {
        let Rules { record_len, split, .. } = self.rules;
        self.records += (records.len() / record_len) as u64;
        let field = split.as_ref().map_or(0..0, |field| field.bytes.clone());
        while !records.is_empty() {
            let value = &records[field.clone()];
            let is_same = |record: &&[u8]| record[field.clone()] == *value;
            let len = if split.is_some() {
                records.chunks(*record_len).take_while(is_same).count() * record_len
            } else {
                records.len()
            };
            let at = self.positions.get(value).copied().map_or_else(|| self.open(value), Ok)?;
            self.writers[at].1.as_mut().map_or(Ok(()), |writer| writer.write(&records[..len]))?;
            records = &records[len..];
        }
        Ok(())
    }

    fn open(&mut self, value: &[u8]) -> Result<usize> {
        let label = self
            .rules
            .split
            .as_ref()
            .map_or(String::new(), |field| label(field, value, &self.rules.key.codepage));
        let at = self
            .writers
            .iter()
            .position(|(known, _)| *known == label)
            .unwrap_or(self.writers.len());
        if at == MAX_LABELS {
            let reason = format!(
                "the {} tier of `{}` would have more than {MAX_LABELS} values of its `split_by` field, the limit",
                self.tier, self.entity
            );
            return Err(Error::refused(reason, "split by a field with fewer values".to_owned()));
        } else if at == self.writers.len() {
            let writer = self
                .transaction
                .map(|transaction| transaction.writer(self.entity, self.tier, &label, self.rules));
            self.writers.push((label, writer));
        }
        self.positions.insert(value.to_vec(), at);
        Ok(at)
    }

    /// Syncs the files, and returns their manifest entries in the order of their labels.
    pub fn finish(mut self) -> Result<Vec<PartitionEntry>> {
        self.writers.sort_by(|(a, _), (b, _)| a.cmp(b));
        let finish = |(split, writer): (String, Option<PartitionWriter>)| {
            Some(writer?.finish().transpose()?.map(|entry| PartitionEntry { split, ..entry }))
        };
        self.writers.into_iter().filter_map(finish).collect()
    }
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
