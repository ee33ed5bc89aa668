//! What comes before a roll's update.

use super::{Roll, repeat};
use crate::definition::calendar::{Moves, check_year};
use crate::error::Result;
use crate::repository::Repository;
use crate::store::{FileEntry, Manifest, NewFiles, Recipe};
use crate::update::{GivenFiles, Hashes, NamedFile, Report};
use crate::view::Plan;

pub enum Start {
    /// The roll has been done before, and this was its report.
    Repeat(Box<Report>),
    New(Box<Started>),
}

/// A roll whose files are open.
pub struct Started {
    pub plan: Plan,
    pub files: GivenFiles,
    /// It lacks what only reading the files can tell.
    pub recipe: Recipe,
}

impl Repository {
    /// Plans the roll and opens its files, unless it repeats one. `keeper` takes the copies of pipes.
    pub(in crate::repository) fn start(
        &self,
        roll: &Roll,
        manifest: &Manifest,
        keeper: Option<&NewFiles>,
    ) -> Result<Start> {
        check_year(roll.date)?;
        if self.is_rolled(roll, manifest)? && !roll.supplement {
            return Ok(Start::Repeat(self.rerun(roll, manifest)?.into()));
        }
        self.check_posted_once(roll, manifest)?;
        Ok(Start::New(self.open_roll(roll, &[], keeper)?.into()))
    }

    /// Refuses a supplement of no feeds that names a view which writes to the store, if a roll with
    /// feeds has named it for this date already.
    fn check_posted_once(&self, roll: &Roll, manifest: &Manifest) -> Result<()> {
        if !roll.supplement || roll.again || !roll.feeds.is_empty() {
            return Ok(());
        }
        let program = &self.definition.views;
        let posting = program
            .views
            .iter()
            .filter(|view| view.uses.writes.iter().any(|&to| program.catalog.is_stored(to)));
        let earlier = manifest.rolls.iter().filter(|earlier| {
            repeat::values_of(earlier, "--feed").next().is_some()
                && earlier.parameters == roll.parameters_by_name()
        });
        let named: Vec<_> =
            earlier.flat_map(|earlier| repeat::values_of(earlier, "--view")).collect();
        for view in posting {
            let is_it = |name: &String| name.eq_ignore_ascii_case(&view.name);
            if roll.views.iter().any(is_it) && named.iter().copied().any(is_it) {
                return Err(repeat::has_run_already(&view.name, roll));
            }
        }
        Ok(())
    }

    /// Opens the files of a roll. Those among `known` are read as they were before.
    pub(super) fn open_roll(
        &self,
        roll: &Roll,
        known: &[FileEntry],
        keeper: Option<&NewFiles>,
    ) -> Result<Started> {
        let options = roll.options();
        let plan = options.plan(&self.definition)?;
        let mut known: Vec<_> = known.iter().collect();
        let mut files = GivenFiles::default();
        let mut recipe = Recipe {
            views: roll.views.clone(),
            sort_feeds: roll.sort_feeds,
            allow_deletes: roll.allow_deletes,
            ..Recipe::default()
        };
        for (number, named) in
            NamedFile::all(&self.definition, &options, &plan)?.into_iter().enumerate()
        {
            let name = self.definition.views.catalog.name(named.dataset);
            let (file, entry) = match known.iter().position(|entry| entry.name == name) {
                Some(at) => self.open_known(named, known.remove(at))?,
                None => self.open_new(&named, number, keeper.filter(|_| self.keeps_feeds()))?,
            };
            files.0.push(file);
            recipe.files.push(entry);
        }
        if !roll.supplement {
            files.check_required(&self.definition, &options, &plan)?;
        }
        Ok(Started { plan, files, recipe })
    }

    /// Returns the report of the roll that `roll` repeats, since its date has been rolled.
    fn rerun(&self, roll: &Roll, manifest: &Manifest) -> Result<Report> {
        let options = roll.options();
        let named = NamedFile::all(&self.definition, &options, &options.plan(&self.definition)?)?;
        let mut files = Vec::new();
        let mut hashes = Hashes::new();
        let mut unreadable = None;
        for named in named.iter().filter(|named| named.identifies_roll) {
            let (file, entry) = self.open_new(named, 0, None)?;
            let (bytes, records) = file.into_hashes(&self.definition, self.threads())?;
            // A file in the layout from before a migration is known by its bytes alone.
            let records = records.unwrap_or_else(|error| {
                unreadable.get_or_insert(error);
                bytes.clone()
            });
            hashes.entry(entry.name.clone()).or_default().push(records);
            files.push(FileEntry { hash: Some(bytes), ..entry });
        }
        let asked = repeat::Asked { roll, hashes: &hashes, files: &files };
        asked.find(manifest)?.ok_or_else(|| unreadable.unwrap_or_else(|| asked.refusal(manifest)))
    }

    pub(in crate::repository) fn moves(&self, roll: &Roll, manifest: &Manifest) -> Moves {
        self.definition.calendar.moves(manifest.date, roll.date, roll.into)
    }
}
