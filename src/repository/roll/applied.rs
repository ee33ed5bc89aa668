//! Stops events from being applied twice. They have no key by which a second copy could be
//! recognised later, so their feeds are remembered.

use std::collections::BTreeMap;

use jiff::civil::Date;

use super::Roll;
use crate::definition::Entity;
use crate::error::{Error, Result};
use crate::record::ContentHash;
use crate::repository::Repository;
use crate::repository::conform::fingerprint;
use crate::store::{FileEntry, Manifest, SourceEntry, StoredEntity};
use crate::update::{FeedReport, Received};
use crate::view::Dataset;

/// How many hashes an entity remembers. At two for each feed, that is over five years of nights.
const REMEMBERED_HASHES: usize = 4000;

fn refusal(entity: &str, file: &str, how: &str) -> Error {
    Error::refused(
        format!("the feed of `{entity}`, {file}, {how}"),
        "if its events really happened twice, pass --again".to_owned(),
    )
}

/// Forgets the oldest dates' hashes, while there are too many.
fn trim<T>(known: &mut BTreeMap<ContentHash, T>, today: Date, date_of: impl Fn(&T) -> Date) {
    while known.len() > REMEMBERED_HASHES
        && let Some(oldest) = known.values().map(&date_of).min().filter(|oldest| *oldest != today)
    {
        known.retain(|_, entry| date_of(entry) != oldest);
    }
}

impl Repository {
    /// Remembers the roll's event feeds in `manifest`, refusing one that was applied before.
    pub(in crate::repository) fn record_events(
        &self,
        roll: &Roll,
        files: &[FileEntry],
        received: &Received,
        manifest: &mut Manifest,
    ) -> Result<()> {
        for entity in
            self.definition.entities.iter().filter(|entity| !entity.rules.kind.has_versions())
        {
            let Some(feeds) = received.feeds.get(&entity.name) else { continue };
            let stored = manifest.entities.get_mut(&entity.name).expect("the manifest conforms");
            // The hash of a feed's bytes still tells it once a migration has changed its records.
            let own = files
                .iter()
                .zip(&received.given)
                .filter(|(file, read)| file.name == entity.name && !read.records.is_of_nothing());
            let by_bytes: Vec<_> =
                own.filter_map(|(file, _)| Some((&*file.shown, file.hash.clone()?))).collect();
            let by_records = feeds.iter().map(|feed| (&*feed.file, ContentHash(feed.hash.clone())));
            let hashes: Vec<_> =
                by_records.chain(by_bytes).filter(|(_, hash)| !hash.is_of_nothing()).collect();
            if !roll.again {
                check_distinct(&entity.name, feeds)?;
                hashes
                    .iter()
                    .try_for_each(|(file, hash)| check_new(&entity.name, stored, file, hash))?;
            }
            stored.applied.extend(hashes.into_iter().map(|(_, hash)| (hash, roll.date)));
            trim(&mut stored.applied, roll.date, |date| *date);
            if received.made_for.contains(&entity.name) {
                self.record_sources(roll, entity, files, stored)?;
            }
        }
        Ok(())
    }

    /// Events that views or exits make are known by their records, until the entity's layout
    /// changes. From then on they are known by the files that they were made from.
    fn record_sources(
        &self,
        roll: &Roll,
        entity: &Entity,
        files: &[FileEntry],
        stored: &mut StoredEntity,
    ) -> Result<()> {
        let layout = fingerprint(&entity.shape);
        for file in files.iter().filter(|file| file.identifies_roll) {
            let dataset = self.definition.fed(&file.name)?;
            let is_source = matches!(dataset, Dataset::File(_))
                || self.definition.intake(dataset).identify.is_some();
            let Some(hash) = file.hash.clone().filter(|hash| is_source && !hash.is_of_nothing())
            else {
                continue;
            };
            let layout = match stored.sources.get(&hash) {
                Some(SourceEntry { date, layout: Some(then) })
                    if *then != layout && !roll.again =>
                {
                    return Err(refusal(
                        &entity.name,
                        &format!("made from {}", file.shown),
                        &format!("was already applied on {date}"),
                    ));
                }
                Some(_) if !roll.again => None,
                _ => Some(layout.clone()),
            };
            stored.sources.insert(hash, SourceEntry { date: roll.date, layout });
        }
        trim(&mut stored.sources, roll.date, |source| source.date);
        Ok(())
    }
}

fn check_distinct(entity: &str, feeds: &[FeedReport]) -> Result<()> {
    for (at, feed) in
        feeds.iter().enumerate().filter(|(_, feed)| !ContentHash(feed.hash.clone()).is_of_nothing())
    {
        if let Some(earlier) = feeds[..at].iter().find(|earlier| earlier.hash == feed.hash) {
            return Err(refusal(
                entity,
                &feed.file,
                &format!("has the same records as {}", earlier.file),
            ));
        }
    }
    Ok(())
}

fn check_new(entity: &str, stored: &StoredEntity, file: &str, hash: &ContentHash) -> Result<()> {
    if let Some(date) = stored.applied.get(hash) {
        return Err(refusal(entity, file, &format!("was already applied on {date}")));
    }
    match stored
        .loaded
        .iter()
        .find(|(_, load)| load.hash == *hash || load.file_hash.as_ref() == Some(hash))
    {
        Some((tier, _)) => Err(refusal(entity, file, &format!("was already loaded into {tier}"))),
        None => Ok(()),
    }
}
