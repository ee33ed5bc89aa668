//! A file or a finished output in memory, hashed by its key.

use std::sync::Arc;

use super::keyed_rows::KeyedRows;

use crate::codec::{DateField, DayNumber};
use crate::error::{Error, Hex, Result, grouped};
use crate::merge::{Inspector, Kind, Rules};
use crate::record::{Origin, Records, each_block};
use crate::view::Keying;
use crate::view::program::Index;

/// The memory that a row takes in an index, roughly, beside its key.
const OVERHEAD_BYTES: usize = 32;

pub struct Rows {
    bytes: Vec<u8>,
    record_len: usize,
    origin: Origin,
}

impl Rows {
    pub fn read(
        records: &dyn Records,
        record_len: usize,
        max_bytes: usize,
        what: &str,
    ) -> Result<Arc<Self>> {
        let check = |len: usize| {
            let rows = len / record_len;
            if len + rows * OVERHEAD_BYTES <= max_bytes && u32::try_from(rows).is_ok() {
                return Ok(());
            }
            let reason = format!(
                "{what} needs more than {} bytes of memory to be searched",
                grouped(max_bytes as u64)
            );
            let way_out = "make it an entity on the common key, which needs none, or raise `max_lookup_bytes` under [repository]";
            Err(Error::refused(reason, way_out.to_owned()))
        };
        let expected = records.expected_len().unwrap_or(0) as usize;
        check(expected)?;
        let mut bytes = Vec::with_capacity(expected);
        each_block(records, 1, |block| {
            check(bytes.len() + block.len()).map(|()| bytes.extend_from_slice(block))
        })?;
        Ok(Arc::new(Self { bytes, record_len, origin: records.origin() }))
    }

    #[inline]
    fn get(&self, row: u32) -> &[u8] {
        &self.bytes[row as usize * self.record_len..][..self.record_len]
    }

    fn date(&self, row: u32, field: &DateField) -> Result<DayNumber> {
        field.read(self.get(row)).ok_or_else(|| {
            let error = self
                .origin
                .error(row.into(), field.bytes.start, "not a valid date")
                .field(&field.name);
            let error = error.detail("found", Hex(&self.get(row)[field.bytes.clone()]));
            error.detail("expected", format!("a date as {}", field.format.pattern())).into()
        })
    }
}

/// A row, and the days on which it is in force.
#[derive(Clone, Copy)]
pub struct DatedRow {
    number: u32,
    pub from: DayNumber,
    pub until: DayNumber,
}

impl DatedRow {
    #[inline]
    pub fn is_in_force(&self, date: DayNumber) -> bool {
        (self.from..=self.until).contains(&date)
    }
}

pub struct LoadedIndex {
    rows: Arc<Rows>,
    /// The rows, with those of one key together: by date for a LOOKUP, else as in the file.
    pub order: Vec<DatedRow>,
    /// Each key's words, the address of its last record, and two `u32`: where its rows start and end in `order`.
    pub keys: KeyedRows,
    #[cfg_attr(not(feature = "jit"), expect(dead_code))]
    pub is_dated: bool,
}

impl LoadedIndex {
    pub fn new(rows: &Arc<Rows>, index: &Index) -> Result<Self> {
        let (words, mut order) = read_keys(rows, &index.keying)?;
        let key = &index.keying.key;
        let width = key.words_of(key.fields.len());
        let searched = key.words_of(index.fields);
        let key_of = |row: &DatedRow| &words[row.number as usize * width..][..width];
        order.sort_by_key(|row| (key_of(row), row.from));
        for versions in order.chunk_by_mut(|a, b| key_of(a) == key_of(b)) {
            if let Some(pair) =
                versions.windows(2).find(|pair| index.is_unique && pair[0].from == pair[1].from)
            {
                return Err(duplicate(rows, &index.keying, pair[0].number, pair[1].number));
            } else if index.is_unique || width > 0 {
                end_at_successors(versions);
            }
        }
        if !index.is_unique {
            order.sort_by_key(|row| (&key_of(row)[..searched], row.number));
        }
        let key_len = searched * size_of::<u64>();
        let mut keys = KeyedRows::new(key_len, key_len + size_of::<[u64; 2]>());
        let mut entry = Vec::new();
        let mut start = 0;
        for group in order.chunk_by(|a, b| key_of(a)[..searched] == key_of(b)[..searched]) {
            let end = start + group.len() as u32;
            entry.clear();
            entry.extend(key_of(&group[0])[..searched].iter().flat_map(|word| word.to_ne_bytes()));
            let last = rows.get(group[group.len() - 1].number);
            entry.extend((last.as_ptr().expose_provenance() as u64).to_ne_bytes());
            entry.extend([start, end].into_iter().flat_map(u32::to_ne_bytes));
            keys.push(&entry);
            start = end;
        }
        let is_dated = index.keying.effective.is_some() || index.keying.until.is_some();
        Ok(Self { rows: Arc::clone(rows), order, keys, is_dated })
    }

    /// The rows whose key starts with `words`.
    #[inline(always)]
    pub fn find(&self, words: &[u64]) -> &[DatedRow] {
        match self.keys.find(words.iter().copied()).map(|entry| entry.as_chunks().0) {
            Some(&[.., start, end]) => {
                &self.order[u32::from_ne_bytes(start) as usize..u32::from_ne_bytes(end) as usize]
            }
            _ => &[],
        }
    }

    #[inline(always)]
    pub fn in_force(&self, words: &[u64], date: DayNumber) -> Option<&[u8]> {
        let versions = self.find(words);
        let latest = versions[..versions.partition_point(|row| row.from <= date)].last();
        latest.filter(|row| row.is_in_force(date)).map(|row| self.record(row))
    }

    #[inline(always)]
    pub fn record(&self, row: &DatedRow) -> &[u8] {
        self.rows.get(row.number)
    }
}

/// Every row's key words, one after another, and its dates.
fn read_keys(
    rows: &Rows,
    Keying { key, effective, until }: &Keying,
) -> Result<(Vec<u64>, Vec<DatedRow>)> {
    let mut words = Vec::new();
    let mut row_words = key.blank_words();
    let mut order = Vec::new();
    for (number, record) in (0..).zip(rows.bytes.chunks_exact(rows.record_len)) {
        if !key.extract(record, &mut row_words) {
            let rules = &Rules::new(Kind::Event, rows.record_len, key.clone());
            let inspector =
                Inspector { rules, origin: &rows.origin, unique: false, is_feed: false };
            return Err(inspector.invalid(record, number.into()).into());
        }
        words.extend_from_slice(&row_words);
        let date = |field: Option<&DateField>, open| {
            field.map_or(Ok(DayNumber(open)), |field| rows.date(number, field))
        };
        let until = date(until.as_ref().filter(|until| !until.is_open(record)), u32::MAX)?;
        order.push(DatedRow { number, from: date(effective.as_ref(), 0)?, until });
    }
    Ok((words, order))
}

/// Ends each version on the day before the next one starts.
fn end_at_successors(versions: &mut [DatedRow]) {
    let mut last_day = DayNumber(u32::MAX);
    for same_date in versions.chunk_by_mut(|a, b| a.from == b.from).rev() {
        same_date.iter_mut().for_each(|row| row.until = row.until.min(last_day));
        last_day = DayNumber(same_date[0].from.0.saturating_sub(1));
    }
}

fn duplicate(rows: &Rows, keying: &Keying, earlier: u32, later: u32) -> Error {
    let error = |problem: String| rows.origin.error(later.into(), 0, problem);
    if keying.key.fields.is_empty() {
        let help = "give it a `key` in keyroll.toml, or go over its records with FOR EACH";
        return error("a LOOKUP without a key cannot choose among several records".into())
            .help(help.to_owned())
            .into();
    }
    let also = if keying.effective.is_some() { " and date" } else { "" };
    let help = "a LOOKUP finds one record; FOR EACH goes over all that have a key";
    error(format!("duplicate key{also}: record {} has it too", rows.origin.number(earlier.into())))
        .detail("key", keying.key.show(rows.get(later), false))
        .help(help.to_owned())
        .into()
}
