//! A roll's feeds: opened, hashed as they are read, stamped, and sorted on request.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use super::Roll;
use crate::codec::Family;
use crate::error::{DataError, Error, Result};
use crate::job::FeedReport;
use crate::job::definition::{Definition, Entity};
use crate::job::repository::Partitions;
use crate::job::source::Source;
use crate::merge::{self, Feed, Pass};
use crate::record::{Origin, Records, check_one_standard_input};
use crate::store::ContentHash;

/// Each feed's content hash, by its entity's name.
pub type Hashes = BTreeMap<String, ContentHash>;

/// A feed as the pass takes it.
pub struct Prepared<'a> {
    pub rules: Feed,
    pub records: Box<dyn Records + 'a>,
}

pub struct OpenFeed<'a> {
    pub entity: &'a Entity,
    pub source: Source,
    sorted: bool,
}

pub struct Feeds<'a>(pub BTreeMap<&'a str, OpenFeed<'a>>);

impl<'a> Feeds<'a> {
    pub fn open(definition: &'a Definition, request: &Roll) -> Result<Self> {
        check_one_standard_input(request.feeds.iter().map(|(_, path)| path))?;
        let mut paths = BTreeMap::new();
        for (name, path) in &request.feeds {
            let entity = definition.entity(name)?;
            if paths.insert(&*entity.name, (entity, path)).is_some() {
                let way_out = "join its files with `keyroll merge` first".to_owned();
                return Err(Error::refused(
                    format!("`{}` is given more than one feed", entity.name),
                    way_out,
                ));
            }
        }
        let open = |(name, (entity, path)): (&'a str, (&'a Entity, &PathBuf))| {
            let mut source =
                Source::open_feed(path, entity.description(entity.feed.recfm), &request.text)?;
            // A date that is about to be overwritten needs no column.
            let stamped = entity.rules.effective.as_ref().filter(|_| entity.feed.stamped);
            source.optional = stamped.and_then(|date| entity.schema.layout.item_at(&date.bytes));
            Ok((name, OpenFeed { entity, source, sorted: request.sort_feeds || entity.feed.sort }))
        };
        paths.into_iter().map(open).collect::<Result<_>>().map(Self)
    }

    pub fn check_required(&self, definition: &Definition) -> Result<()> {
        let lacking =
            |entity: &&Entity| entity.feed.required && !self.0.contains_key(&*entity.name);
        definition.entities.iter().find(lacking).map_or(Ok(()), |Entity { name, .. }| {
            Err(Error::refused(
                format!("the feed of `{name}` is required"),
                format!("pass --feed {name}=FILE"),
            ))
        })
    }

    /// Refuses a feed that is plainly in another family of code pages than the stored records.
    pub fn check_code_pages(&self, partitions: &BTreeMap<&str, Partitions>) -> Result<()> {
        for (name, feed) in &self.0 {
            if let (Some(warning), Some((_, stored))) =
                (feed.source.other_family(), partitions[name].first())
                && Family::of(stored.start()?) == Some(feed.entity.rules.key.codepage.family())
            {
                let problem = format!("the feed is not in the code page of `{name}`");
                let (found, _) = warning.split_once(';').unwrap_or((&warning, ""));
                return Err(DataError::new(feed.source.file.name(), problem)
                    .help(format!("{found}; transfer it again, in binary"))
                    .into());
            }
        }
        Ok(())
    }

    pub fn explain(&self, error: Error) -> Error {
        self.0.values().fold(error, |error, feed| feed.source.explain(error))
    }

    pub fn notes(&self) -> Vec<String> {
        self.0.values().flat_map(|feed| feed.source.notes.clone()).collect()
    }

    /// Reads the feeds, if no pass has.
    pub fn hashes(&mut self) -> Result<Hashes> {
        self.0.iter_mut().map(|(name, feed)| Ok((name.to_string(), feed.source.hash()?))).collect()
    }

    pub fn reports(&self, hashes: &Hashes) -> BTreeMap<String, FeedReport> {
        let report = |(name, hash): (&String, &ContentHash)| {
            let OpenFeed { source, sorted, .. } = &self.0[&**name];
            let file = source.file.name().to_owned();
            (
                name.clone(),
                FeedReport { file, records: source.count(), hash: hash.0.clone(), sorted: *sorted },
            )
        };
        hashes.iter().map(report).collect()
    }

    pub fn prepare(
        &mut self,
        request: &Roll,
        pass: &Pass,
        sort_memory_bytes: usize,
    ) -> Result<Vec<(&'a str, Prepared<'_>)>> {
        self.0
            .iter_mut()
            .map(|(&name, feed)| Ok((name, feed.prepare(request, pass, sort_memory_bytes)?)))
            .collect()
    }
}

impl OpenFeed<'_> {
    fn prepare(
        &mut self,
        request: &Roll,
        pass: &Pass,
        sort_memory_bytes: usize,
    ) -> Result<Prepared<'_>> {
        let Entity { name, rules, feed: options, .. } = self.entity;
        let mut stamp = (0..0, Vec::new());
        if let Some(field) = &rules.effective {
            let too_far = || {
                format!(
                    "{} cannot be written as {} in `{}` of `{name}`",
                    request.date,
                    field.format.pattern(),
                    field.name
                )
            };
            stamp = (
                field.bytes.clone(),
                field.encode(request.date).ok_or_else(|| Error::refused(too_far(), None))?,
            );
        }
        let feed = Feed {
            date: request.date.into(),
            date_bytes: stamp.1.clone(),
            stamped: options.stamped,
            full: options.full,
            duplicates: options.duplicates,
        };
        let stamp = options.stamped.then_some(stamp);
        let mut stamped =
            Stamped { records: self.source.records(false)?, record_len: rules.record_len, stamp };
        let records: Box<dyn Records> = if self.sorted {
            Box::new(merge::sort(
                &mut stamped,
                rules,
                feed.is_unique(rules),
                sort_memory_bytes,
                pass,
            )?)
        } else {
            Box::new(stamped)
        };
        Ok(Prepared { rules: feed, records })
    }
}

/// Writes the roll's date into every record as it is read. The date plays no part in finding a
/// change, so this is the same as stamping only the changed ones, and spares copying them.
struct Stamped<R> {
    records: R,
    record_len: usize,
    stamp: Option<(Range<usize>, Vec<u8>)>,
}

impl<R: Records> Records for Stamped<R> {
    fn origin(&self) -> Origin {
        self.records.origin()
    }

    fn expected_len(&self) -> Option<u64> {
        self.records.expected_len()
    }

    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let len = self.records.read(buffer)?;
        if let Some((field, date)) = &self.stamp {
            buffer[..len]
                .chunks_exact_mut(self.record_len)
                .for_each(|record| record[field.clone()].copy_from_slice(date));
        }
        Ok(len)
    }
}
