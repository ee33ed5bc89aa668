//! `diff`: pairs the records of two files by key, or by position.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::padded::split_length;
use super::reorder as plain;
use super::source::Source;
use super::{FileFormat, Record, RecordType};
use crate::convert::{Description, Field};
use crate::error::Result;
use crate::merge::{Kind, Rules, Sort, Ties};
use crate::record::{Backlog, Records, Scratch, check_one_standard_input};
use crate::settings::Settings;

const SORT_MEMORY_BYTES: usize = 64 << 20;

/// A request to compare two files.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Diff {
    /// The earlier file, in any order.
    pub old: PathBuf,
    /// The later file, in any order.
    pub new: PathBuf,
    /// The fields by which records are paired. Without any, they are paired by position.
    pub key: Vec<String>,
}

impl Diff {
    /// A comparison by position.
    pub fn new(old: impl Into<PathBuf>, new: impl Into<PathBuf>) -> Self {
        Self { old: old.into(), new: new.into(), key: Vec::new() }
    }
}

/// What a comparison found, in records.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Diffed {
    /// Pairs whose bytes are the same.
    pub same: u64,
    /// Pairs whose bytes differ.
    pub changed: u64,
    /// Records that only the new file has.
    pub added: u64,
    /// Records that only the old file has.
    pub removed: u64,
    /// What the user should know about how the files were read.
    pub notes: Vec<String>,
}

/// A record that was changed, added or removed.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Difference {
    /// The record's key or number, worded as in messages.
    pub name: String,
    /// The record in the old file, unless it was added.
    pub old: Option<Record>,
    /// The record in the new file, unless it was removed.
    pub new: Option<Record>,
}

/// A field whose bytes differ between two records.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct FieldChange<'a> {
    /// The field's name.
    pub name: String,
    /// The field in the old record, if that has it.
    pub old: Option<Field<'a>>,
    /// The field in the new record, if that has it.
    pub new: Option<Field<'a>>,
}

impl Difference {
    /// The fields whose bytes differ, in the copybook's order. There are none if only bytes that
    /// lie in no field do.
    pub fn fields(&self) -> Vec<FieldChange<'_>> {
        let mut changes = BTreeMap::new();
        let unpaired =
            |field: &Field| FieldChange { name: field.name.clone(), old: None, new: None };
        for field in self.old.iter().flat_map(Record::fields) {
            let change = changes.entry(field.slot).or_insert_with(|| unpaired(&field));
            change.old = Some(field);
        }
        for field in self.new.iter().flat_map(Record::fields) {
            let change = changes.entry(field.slot).or_insert_with(|| unpaired(&field));
            change.new = Some(field);
        }
        let differs = |FieldChange { old, new, .. }: &FieldChange| {
            old.as_ref().map(|field| field.bytes) != new.as_ref().map(|field| field.bytes)
        };
        changes.into_values().filter(differs).collect()
    }
}

impl FileFormat {
    /// Hands `visit` each difference between two files, in key order. Records with one key are
    /// paired in the order of their files. An error from `visit` ends the comparison.
    pub fn diff(
        &self,
        request: &Diff,
        settings: &Settings,
        mut visit: impl FnMut(Difference) -> Result<()>,
    ) -> Result<Diffed> {
        let (description, _) = self.describe()?;
        let record_type = RecordType::of(&description);
        let mut diffed = Diffed::default();
        let mut compare = |name: &dyn Fn() -> String, old: Option<&[u8]>, new: Option<&[u8]>| {
            settings.check_interruption()?;
            match (old, new) {
                _ if old == new => {
                    diffed.same += 1;
                    return Ok(());
                }
                (Some(_), Some(_)) => diffed.changed += 1,
                (None, _) => diffed.added += 1,
                (_, None) => diffed.removed += 1,
            }
            let [old, new] = [old, new].map(|bytes| Some(record_type.record(bytes?)));
            visit(Difference { name: name(), old, new })
        };
        let paths = [&*request.old, &request.new];
        let notes =
            each_pair(paths, &description, &request.key, &settings.bounded(), &mut compare)?;
        Ok(Diffed { notes, ..diffed })
    }
}

/// Takes the name of a pair of records, and the old and the new one. One of them may be absent.
type Visit<'a> = &'a mut dyn FnMut(&dyn Fn() -> String, Option<&[u8]>, Option<&[u8]>) -> Result<()>;

/// Visits every pair, and returns notes for the user.
fn each_pair(
    paths: [&Path; 2],
    description: &Description,
    key: &[String],
    settings: &Settings,
    visit: Visit,
) -> Result<Vec<String>> {
    check_one_standard_input(paths)?;
    let rules =
        (!key.is_empty()).then(|| plain::rules(description, key, Kind::Event, true)).transpose()?;
    let mut old = Source::open(paths[0], description.clone())?;
    let mut new = Source::open(paths[1], description.clone())?;
    let paired = pair(&mut old, &mut new, rules.as_ref(), settings, visit);
    paired.map_err(|error| new.explain(old.explain(error)))?;
    Ok([old.notes, new.notes].concat())
}

fn pair(
    old: &mut Source,
    new: &mut Source,
    rules: Option<&Rules>,
    settings: &Settings,
    visit: Visit,
) -> Result<()> {
    let old = records_of(old, rules, settings)?;
    let new = records_of(new, rules, settings)?;
    let mut old = Backlog::serial(&*old);
    let mut new = Backlog::serial(&*new);
    for number in 1_u64.. {
        old.read_up_to(1)?;
        new.read_up_to(1)?;
        let order = match (old.first(), new.first()) {
            (None, None) => break,
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
            (Some(old), Some(new)) => rules
                .filter(|_| old != new)
                .map_or(Ordering::Equal, |rules| rules.key.compare(old, new)),
        };
        let pair = [old.first().filter(|_| order.is_le()), new.first().filter(|_| order.is_ge())];
        let name = || {
            rules
                .zip(pair[0].or(pair[1]))
                .map_or(format!("record {number}"), |(rules, record)| rules.key.show(record, false))
        };
        visit(&name, pair[0].map(split_length), pair[1].map(split_length))?;
        old.take_some(order.is_le().into());
        new.take_some(order.is_ge().into());
    }
    Ok(())
}

/// A file's records, each followed by its length, in key order if there are `rules`.
fn records_of<'a>(
    source: &'a mut Source,
    rules: Option<&Rules>,
    settings: &Settings,
) -> Result<Box<dyn Records + 'a>> {
    let records = source.records(true);
    let Some(rules) = rules else { return Ok(Box::new(records)) };
    let pass = settings.pass(Scratch::system(), usize::MAX);
    let sort = Sort { rules, ties: Ties::KeepAll, memory_bytes: SORT_MEMORY_BYTES, pass: &pass };
    Ok(Box::new(sort.to_spool(&records)?.records()))
}
