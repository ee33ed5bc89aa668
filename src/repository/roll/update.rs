//! A roll's update, in one process.

use std::collections::BTreeMap;

use super::Roll;
use super::start::Started;
use crate::error::Result;
use crate::repository::{Partitions, Repository};
use crate::store::{Manifest, NewFiles, Recipe, published};
use crate::update::{Mode, Request, Update, Updated};

impl Repository {
    /// Makes the pass over the `partitions` of `manifest`. A dry run has no `new_files`.
    ///
    /// It takes the partitions, since clean-up cannot give back the space of a file that is mapped.
    pub(super) fn update(
        &self,
        roll: &Roll,
        started: Started,
        manifest: &Manifest,
        partitions: BTreeMap<&str, Partitions>,
        new_files: Option<&NewFiles>,
    ) -> Result<(Updated, Recipe)> {
        let Started { plan, files, mut recipe } = started;
        let folder = published(roll.date, manifest.rolls_of(roll.date));
        let request = Request {
            definition: &self.definition,
            settings: &self.settings,
            store: &self.store,
            options: &roll.options(),
            plan: &plan,
            partitions: &partitions,
            erased: &self.erased_keys(manifest)?,
            moves: self.moves(roll, manifest),
            mode: match new_files {
                Some(files) => Mode::Commit { files, folder },
                None => Mode::DryRun { folder },
            },
        };
        let updated = Update::whole(&request, files)?;
        self.note_hashes(&mut recipe, &updated.received).map(|()| (updated, recipe))
    }
}
