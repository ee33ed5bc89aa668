//! What comes before a roll's update.

use super::{Roll, repeat};
use crate::definition::calendar::{Moves, check_year};
use crate::error::Result;
use crate::repository::Repository;
use crate::store::Manifest;
use crate::update::{Inputs, Report};
use crate::view::Plan;

pub enum Start<'a> {
    /// The roll has been done before, and this was its report.
    Repeat(Box<Report>),
    New(Plan, Inputs<'a>),
}

impl Repository {
    /// Plans the roll and opens its files. It leaves in `manifest` only the rolls of the same date.
    pub(in crate::repository) fn start(
        &self,
        roll: &Roll,
        manifest: &mut Manifest,
    ) -> Result<Start<'_>> {
        check_year(roll.date)?;
        let is_rolled = repeat::check_date(roll, manifest)?;
        let options = roll.options();
        let plan = options.plan(&self.definition)?;
        let mut files = Inputs::open(&self.definition, &options, &plan)?;
        if !is_rolled {
            files.check_required(&options, &plan)?;
            manifest.rolls.clear();
        } else if !roll.supplement {
            let hashes = files.hashes()?;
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
