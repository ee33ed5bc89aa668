//! `diff`: pairs the records of two files by key, or by position.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use super::padded::split_length;
use super::reorder as plain;
use super::source::Source;
use super::{DecodeOptions, Decoded, Decoding, FileFormat, Prefetched, Record, RecordType};
use crate::convert::decode::{Dated, Form};
use crate::convert::{Description, Field, Format};
use crate::copybook::ItemId;
use crate::error::{Error, Result};
use crate::merge::{Kind, Rules, Sort, Ties};
use crate::record::{Backlog, Output, Records, Scratch, check_one_standard_input};
use crate::settings::Settings;

const SORT_MEMORY_BYTES: usize = 64 << 20;
const BLOCK_BYTES: usize = 256 << 10;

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
    /// The fields and groups in which a difference does not count.
    pub ignore: Vec<String>,
}

impl Diff {
    /// A comparison by position.
    pub fn new(old: impl Into<PathBuf>, new: impl Into<PathBuf>) -> Self {
        Self { old: old.into(), new: new.into(), key: Vec::new(), ignore: Vec::new() }
    }

    fn ignored(&self, description: &Description) -> Result<Vec<ItemId>> {
        let item = |name: &String| match description.schema.layout.lookup(name)? {
            (item, subscripts) if subscripts.is_empty() => Ok(item),
            _ => Err(Error::refused(
                format!("`{name}` is one entry of a table"),
                "name the field without subscripts".to_owned(),
            )),
        };
        self.ignore.iter().map(item).collect()
    }
}

/// What a comparison found, in records.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Diffed {
    /// Pairs whose bytes are the same, but for those of ignored fields.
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
    /// The new record with the old one's bytes in the ignored fields, if that makes it another.
    masked: Option<Record>,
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
    /// lie in no field do. Ignored fields are left out.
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
        for field in self.masked.iter().flat_map(Record::fields) {
            let is_restored = |change: &FieldChange| {
                change.old.as_ref().is_some_and(|old| old.bytes == field.bytes)
            };
            if changes.get(&field.slot).is_some_and(is_restored) {
                changes.remove(&field.slot);
            }
        }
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
        let ignored = request.ignored(&description)?;
        let mut diffed = Diffed::default();
        let mut compare = |name: &dyn Fn() -> String, old: Option<&[u8]>, new: Option<&[u8]>| {
            settings.check_interruption()?;
            let pair = old.zip(new).filter(|(old, new)| old != new);
            let masked = pair.map(|(old, new)| description.schema.masked(old, new, &ignored));
            match (old, new) {
                _ if old == masked.as_deref().or(new) => {
                    diffed.same += 1;
                    return Ok(());
                }
                (Some(_), Some(_)) => diffed.changed += 1,
                (None, _) => diffed.added += 1,
                (_, None) => diffed.removed += 1,
            }
            let masked = masked.as_deref().filter(|&masked| Some(masked) != new);
            let [old, new, masked] =
                [old, new, masked].map(|bytes| Some(record_type.record(bytes?)));
            visit(Difference { name: name(), old, new, masked })
        };
        let paths = [&*request.old, &request.new];
        let notes =
            each_pair(paths, &description, &request.key, &settings.bounded(), &mut compare)?;
        Ok(Diffed { notes, ..diffed })
    }

    /// Writes the differences to a file as rows of `op`, `date`, `before`, `after` and `changed`; `-` is
    /// standard output. The default `format` is the one that the file's ending names, or else JSON Lines.
    pub fn diff_to(
        &self,
        request: &Diff,
        output: impl AsRef<Path>,
        format: Option<Format>,
        options: &DecodeOptions,
        settings: &Settings,
    ) -> Result<(Diffed, Decoded)> {
        let (mut description, mut inputs) = self.describe()?;
        inputs.extend([request.old.clone(), request.new.clone()]);
        let path = output.as_ref();
        let format = format.or(Format::of(path)).unwrap_or(Format::Jsonl);
        let form = Form::Changes { unlisted: request.ignored(&description)? };
        let mut decoding =
            Decoding::new(options, format, Some(path), &mut description)?.in_form(form)?;
        let mut output = decoding.open_outputs(path, |path| Output::create(Some(path), &inputs))?;

        let (counts, counted) = mpsc::channel();
        let comparison = (self.clone(), request.clone(), settings.clone());
        let blocks = Prefetched::spawn(move |send| {
            let (format, request, settings) = comparison;
            let mut rows = Vec::new();
            let diffed = format.diff(&request, &settings, |Difference { old, new, .. }| {
                let records = [&old, &new].map(|record| record.as_ref().map(Record::bytes));
                Dated { dates: [None; 2], records }.append_to(&mut rows);
                if rows.len() < BLOCK_BYTES { Ok(()) } else { send(std::mem::take(&mut rows)) }
            })?;
            _ = counts.send(diffed);
            if rows.is_empty() { Ok(()) } else { send(rows) }
        })?;
        let decoded = decoding.run_blocks(
            &description,
            "the differences",
            settings.bounded().threads,
            blocks,
            &mut output,
        )?;
        output.finish().map(|()| (counted.recv().unwrap_or_default(), decoded))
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
    let mut old = Source::open_among(2, paths[0], description.clone())?;
    let mut new = Source::open_among(2, paths[1], description.clone())?;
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
