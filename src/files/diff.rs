//! `diff`: pairs the records of two files by key, or by position.

use std::cmp::Ordering;
use std::path::Path;

use super::merge as plain;
use super::source::Source;
use crate::convert::Description;
use crate::error::Result;
use crate::merge::{self, Kind, Rules};
use crate::record::{LENGTH_BYTES, Records, Scratch, check_one_standard_input, split_length};
use crate::settings::Settings;

const SORT_MEMORY_BYTES: usize = 64 << 20;
const READ_BYTES: usize = 256 << 10;

/// Is given what the records are called, and the old and the new one. One of them may be absent.
pub type Visit<'a> =
    &'a mut dyn FnMut(&dyn Fn() -> String, Option<&[u8]>, Option<&[u8]>) -> Result<()>;

/// Visits every pair, in key order. Records with one key are paired in the order of their files.
/// Returns notes for the user.
pub fn diff(
    paths: [&Path; 2],
    description: &Description,
    key: &[String],
    settings: &Settings,
    visit: Visit,
) -> Result<Vec<String>> {
    check_one_standard_input(paths)?;
    let rules =
        (!key.is_empty()).then(|| plain::rules(description, key, Kind::Event, true)).transpose()?;
    let (mut old, mut new) = (
        Source::open(paths[0], description.clone())?,
        Source::open(paths[1], description.clone())?,
    );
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
    let (mut old, mut new) = (Side::open(old, rules, settings)?, Side::open(new, rules, settings)?);
    for number in 1_u64.. {
        old.fill()?;
        new.fill()?;
        let order = match (old.record(), new.record()) {
            (None, None) => break,
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
            (Some(old), Some(new)) => rules
                .filter(|_| old != new)
                .map_or(Ordering::Equal, |rules| rules.key.compare(old, new)),
        };
        let pair = [old.record().filter(|_| order.is_le()), new.record().filter(|_| order.is_ge())];
        let name = || {
            rules
                .zip(pair[0].or(pair[1]))
                .map_or(format!("record {number}"), |(rules, record)| rules.key.show(record, false))
        };
        visit(&name, pair[0].map(split_length), pair[1].map(split_length))?;
        old.at += if order.is_le() { old.stride } else { 0 };
        new.at += if order.is_ge() { new.stride } else { 0 };
    }
    Ok(())
}

struct Side<'a> {
    records: Box<dyn Records + 'a>,
    stride: usize,
    buffer: Vec<u8>,
    at: usize,
    ended: bool,
}

impl<'a> Side<'a> {
    fn open(source: &'a mut Source, rules: Option<&Rules>, settings: &Settings) -> Result<Self> {
        let stride = source.description.framing.record_len + LENGTH_BYTES;
        let mut records = source.records(true)?;
        let records: Box<dyn Records> = match rules {
            Some(rules) => Box::new(merge::sort(
                &mut records,
                rules,
                false,
                SORT_MEMORY_BYTES,
                &settings.pass(Scratch::system(), usize::MAX),
            )?),
            None => Box::new(records),
        };
        Ok(Self { records, stride, buffer: Vec::new(), at: 0, ended: false })
    }

    fn fill(&mut self) -> Result<()> {
        if self.at == self.buffer.len() && !self.ended {
            self.buffer.resize(READ_BYTES.next_multiple_of(self.stride), 0);
            let len = self.records.read(&mut self.buffer)?;
            self.buffer.truncate(len);
            (self.at, self.ended) = (0, len == 0);
        }
        Ok(())
    }

    fn record(&self) -> Option<&[u8]> {
        self.buffer.get(self.at..self.at + self.stride)
    }
}
