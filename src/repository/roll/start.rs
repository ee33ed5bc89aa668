//! What comes before a roll's update.

use super::{Roll, repeat};
use crate::definition::calendar::{Moves, check_year};
use crate::error::Result;
use crate::record::Scratch;
use crate::repository::Repository;
use crate::store::Manifest;
use crate::update::{GivenFiles, Report};
use crate::view::Plan;

pub enum Start {
    /// The roll has been done before, and this was its report.
    Repeat(Box<Report>),
    New(Plan, GivenFiles),
}

impl Repository {
    /// Plans the roll and opens its files. It leaves in `manifest` only the rolls of the same date.
    pub(in crate::repository) fn start(
        &self,
        roll: &Roll,
        manifest: &mut Manifest,
    ) -> Result<Start> {
        check_year(roll.date)?;
        let is_rolled = repeat::check_date(roll, manifest)?;
        let options = roll.options();
        let plan = options.plan(&self.definition)?;
        let files = GivenFiles::open(&self.definition, &options, &plan)?;
        if !is_rolled {
            files.check_required(&self.definition, &options, &plan)?;
            manifest.rolls.clear();
        } else if !roll.supplement {
            let hashes =
                files.into_hashes(&self.definition, self.pass(Scratch::system()).threads_for(0))?;
            let earlier = repeat::find(roll, &hashes, manifest)?;
            let report = earlier.ok_or_else(|| repeat::other_feeds(roll, &hashes, manifest))?;
            return Ok(Start::Repeat(report.into()));
        }
        Ok(Start::New(plan, files))
    }

    pub(in crate::repository) fn moves(&self, roll: &Roll, manifest: &Manifest) -> Moves {
        self.definition.calendar.moves(manifest.date, roll.date, roll.into)
    }
}
