//! The rules that make a roll safe to run twice, and stop a feed from being applied twice.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Roll;
use crate::error::{DataError, Error, Result};
use crate::record::ContentHash;
use crate::store::{Manifest, RollEntry};
use crate::update::{FeedReport, Hashes, Received, Report};

/// How many of an entity's event feeds are remembered: more than five years of nights.
const REMEMBERED_FEEDS: usize = 2000;

impl Report {
    /// The report that a manifest keeps of `roll`.
    pub(in crate::repository) fn stored(roll: &RollEntry) -> Result<Self> {
        Self::deserialize(&roll.report)
            .map_err(|error| DataError::damaged("the manifest's report", &error.to_string()).into())
    }
}

/// Whether the request's date has been rolled before. An earlier one is refused.
pub fn check_date(request: &Roll, manifest: &Manifest) -> Result<bool> {
    let date = request.date;
    let rolled = !manifest.rolls.is_empty();
    match manifest.date {
        Some(last) if date < last && rolled => Err(Error::refused(
            format!("{date} is before the last roll, of {last}"),
            format!(
                "add a late feed with --date {last} --supplement, or with the next date's roll"
            ),
        )),
        Some(last) if date < last => Err(Error::refused(
            format!("{date} is before {last}, the date of the loaded files"),
            format!("roll with {last} or a later date"),
        )),
        Some(last) if date == last && rolled => Ok(true),
        _ if request.supplement => Err(Error::refused(
            format!("{date} has not been rolled, so there is nothing to supplement"),
            "leave --supplement out".to_owned(),
        )),
        _ => Ok(false),
    }
}

pub fn parameters(request: &Roll) -> BTreeMap<String, String> {
    request.parameters.iter().map(|(name, value)| (name.to_lowercase(), value.clone())).collect()
}

/// The report of this date's roll that the request repeats, if there is one.
pub fn find(request: &Roll, hashes: &Hashes, manifest: &Manifest) -> Result<Option<Report>> {
    let last = manifest.rolls.len().saturating_sub(1);
    let same = |&(number, roll): &(usize, &RollEntry)| {
        let could_repeat = match (request.supplement, request.again) {
            (false, _) => true,
            // The first roll's feeds, sent as a supplement, undo the supplements since.
            (true, false) => number > 0 || number == last,
            // This asks for one more application, so it repeats only such a request just before.
            (true, true) => number > 0 && number == last && roll.again,
        };
        could_repeat
            && roll.feeds == *hashes
            && roll.parameters == parameters(request)
            && roll.into == request.into
    };
    let found = manifest.rolls.iter().enumerate().find(same);
    found.map(|(_, roll)| Report::stored(roll)).transpose()
}

/// The refusal of a date that was rolled in another way.
pub fn other_feeds(request: &Roll, hashes: &Hashes, manifest: &Manifest) -> Error {
    let first = &manifest.rolls[0].feeds;
    let names = hashes.keys().chain(first.keys().filter(|name| !hashes.contains_key(*name)));
    let differing: Vec<_> =
        names.filter(|name| hashes.get(*name) != first.get(*name)).map(String::as_str).collect();
    let (how, way_out) =
        if differing.is_empty() && manifest.rolls[0].parameters != parameters(request) {
            (
                "other parameters".to_owned(),
                "`keyroll run` makes outputs with these, and stores nothing",
            )
        } else if differing.is_empty() {
            (
                "another --into".to_owned(),
                "to move tiers now, pass --supplement and --into with no feeds",
            )
        } else {
            (
                format!("other feeds ({})", differing.join(", ")),
                "to add a late feed to this date, pass --supplement with that feed alone",
            )
        };
    Error::refused(
        format!("{} has already been rolled, with {how}", request.date),
        way_out.to_owned(),
    )
}

/// Remembers the event feeds, refusing one that was applied before: events have no key by which
/// a second copy could be recognised later.
pub fn record_events(request: &Roll, received: &Received, manifest: &mut Manifest) -> Result<()> {
    for (name, files) in &received.feeds {
        let stored = manifest.entities.get_mut(name).expect("the manifest conforms");
        if stored.definition.kind.has_versions() {
            continue;
        }
        for (at, FeedReport { file, hash, .. }) in files.iter().enumerate() {
            let content = ContentHash(hash.clone());
            if content.is_of_nothing() {
                continue;
            }
            if let Some(date) = stored.applied.insert(content, request.date)
                && !request.again
            {
                let how = match files[..at].iter().find(|earlier| earlier.hash == *hash) {
                    Some(earlier) => format!("has the same records as {}", earlier.file),
                    None => format!("was already applied on {date}"),
                };
                return Err(Error::refused(
                    format!("the feed of `{name}`, {file}, {how}"),
                    "if its events really happened twice, pass --again".to_owned(),
                ));
            }
            if stored.applied.len() > REMEMBERED_FEEDS {
                let oldest = stored.applied.values().min().copied();
                stored.applied.retain(|_, date| Some(*date) != oldest || *date == request.date);
            }
        }
    }
    Ok(())
}
