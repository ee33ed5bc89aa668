//! `diff`: pairs the records of two files by key, or by position.

use std::cmp::Ordering;
use std::path::Path;

use super::merge as plain;
use super::padded::split_length;
use super::source::Source;
use crate::convert::Description;
use crate::error::Result;
use crate::merge::{self, Kind, Rules};
use crate::record::{Backlog, Records, Scratch, check_one_standard_input};
use crate::settings::Settings;

const SORT_MEMORY_BYTES: usize = 64 << 20;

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
    Ok(Box::new(merge::sort(&records, rules, false, SORT_MEMORY_BYTES, &pass)?.records()))
}
