//! The rules that make a roll safe to run twice: what counts as the same roll.

use serde::Deserialize;

use super::Roll;
use crate::error::{DataError, Error, Result};
use crate::store::{FileEntry, Manifest, RollEntry};
use crate::update::{Hashes, Report};

impl Report {
    /// The report that a manifest keeps of `roll`.
    pub(in crate::repository) fn stored(roll: &RollEntry) -> Result<Self> {
        Self::of_json(&roll.report)
    }

    pub(in crate::repository) fn of_json(json: &serde_json::Value) -> Result<Self> {
        Self::deserialize(json)
            .map_err(|error| DataError::damaged("the manifest's report", &error.to_string()).into())
    }

    pub(super) fn to_json(&self) -> serde_json::Value {
        serde_json::to_value(self).expect("a report has only text keys")
    }
}

/// The value of each use of `flag` in the arguments of `roll`.
pub fn values_of<'a>(roll: &'a RollEntry, flag: &'a str) -> impl Iterator<Item = &'a String> {
    roll.arguments.windows(2).filter(move |pair| pair[0] == flag).map(|pair| &pair[1])
}

fn has_run(roll: &RollEntry, view: &str) -> bool {
    let ran = roll.report["views"].as_object();
    ran.is_some_and(|ran| ran.keys().any(|name| name.eq_ignore_ascii_case(view)))
}

pub fn has_run_already(view: &str, request: &Roll) -> Error {
    Error::refused(
        format!("`{view}` has already run for {}", request.date),
        format!("leave --view {view} out; to run it once more, pass --again"),
    )
}

/// A request, with what its files have turned out to hold.
pub struct Asked<'a> {
    pub roll: &'a Roll,
    pub hashes: &'a Hashes,
    pub files: &'a [FileEntry],
}

impl Asked<'_> {
    /// Feeds are the same if their records are, or if their bytes are and were read alike. Only the
    /// second outlasts a change of a copybook.
    fn has_feeds_of(&self, earlier: &RollEntry) -> bool {
        fn identifying(files: &[FileEntry]) -> Vec<&FileEntry> {
            let mut files: Vec<_> = files.iter().filter(|file| file.identifies_roll).collect();
            files.sort_by_key(|file| &file.name);
            files
        }
        let has_bytes = |then: &[FileEntry]| {
            let [now, then] = [self.files, then].map(identifying);
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| now.is_same(then))
        };
        earlier.feeds == *self.hashes
            || earlier.recipe.as_ref().is_some_and(|recipe| has_bytes(&recipe.files))
    }

    /// The report of this date's roll that the request repeats, if there is one. A supplement that
    /// repeats only some of its views is refused.
    pub fn find(&self, manifest: &Manifest) -> Result<Option<Report>> {
        let request = self.roll;
        let last = manifest.rolls.len().saturating_sub(1);
        let is_alike = |&(number, roll): &(usize, &RollEntry)| {
            let could_repeat = match (request.supplement, request.again) {
                (false, _) => manifest.date == Some(request.date),
                // The first roll's feeds, sent as a supplement, undo the supplements since.
                (true, false) => number > 0 || number == last,
                // This asks for one more application, so it repeats only such a request just before.
                (true, true) => number > 0 && number == last && roll.again,
            };
            could_repeat
                && self.has_feeds_of(roll)
                && roll.parameters == request.parameters_by_name()
                && roll.into == request.into
        };
        let alike = || manifest.rolls.iter().enumerate().filter(is_alike).map(|(_, roll)| roll);
        if let Some(roll) =
            alike().find(|roll| request.views.iter().all(|view| has_run(roll, view)))
        {
            return Report::stored(roll).map(Some);
        }
        let mut named = alike().flat_map(|roll| values_of(roll, "--view"));
        match named.find(|view| request.views.iter().any(|asked| asked.eq_ignore_ascii_case(view)))
        {
            Some(view) if request.supplement && !request.again => {
                Err(has_run_already(view, request))
            }
            _ => Ok(None),
        }
    }

    /// The refusal of a date that was rolled in another way.
    pub fn refusal(&self, manifest: &Manifest) -> Error {
        let Self { roll: request, hashes, .. } = *self;
        let first = &manifest.rolls[0];
        let (how, way_out) = if !self.has_feeds_of(first) {
            let names =
                hashes.keys().chain(first.feeds.keys().filter(|name| !hashes.contains_key(*name)));
            let differing: Vec<_> = names
                .filter(|name| hashes.get(*name) != first.feeds.get(*name))
                .map(String::as_str)
                .collect();
            (
                format!("with other feeds ({})", differing.join(", ")),
                "to add a late feed to this date, pass --supplement with that feed alone\nto replace a feed that was wrong, pass --late --instead".to_owned(),
            )
        } else if first.parameters != request.parameters_by_name() {
            (
                "with other parameters".to_owned(),
                "`keyroll run` makes outputs with these, and stores nothing".to_owned(),
            )
        } else if let Some(view) = request.views.iter().find(|view| !has_run(first, view)) {
            (
                format!("without `{view}`"),
                format!("to run it for this date, pass --supplement --view {view} with no feeds"),
            )
        } else {
            (
                "with another --into".to_owned(),
                "to move tiers now, pass --supplement and --into with no feeds".to_owned(),
            )
        };
        Error::refused(format!("{} has already been rolled, {how}", request.date), way_out)
    }
}
