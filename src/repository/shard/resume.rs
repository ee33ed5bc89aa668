//! Takes a plan up again, in another process.

use std::path::PathBuf;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::ShardPlan;
use crate::error::{Error, Result};
use crate::merge::Tier;
use crate::repository::conform::conform;
use crate::repository::{Repository, Roll};
use crate::store::Recipe;
use crate::store::{Manifest, plan_base};
use crate::update::Prepared;
use crate::view::Plan;

/// The part of a plan that comes before its shards, which have numbers.
pub const PREPARATION: &str = "plan";
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// What is left to do of a [`Roll`] once its inputs have been read.
#[derive(Serialize, Deserialize)]
pub struct SavedRoll {
    pub arguments: Vec<String>,
    pub recipe: Recipe,
    date: Date,
    fed: Vec<String>,
    into: Option<Tier>,
    supplement: bool,
    again: bool,
    allow_deletes: bool,
    views: Vec<String>,
    parameters: Vec<(String, String)>,
}

impl SavedRoll {
    pub fn of(roll: &Roll, recipe: Recipe) -> Self {
        let Roll { date, feeds, into, supplement, again, allow_deletes, views, parameters, .. } =
            roll.clone();
        let fed = feeds.into_iter().map(|(name, _)| name).collect();
        Self {
            arguments: roll.arguments(),
            recipe,
            date,
            fed,
            into,
            supplement,
            again,
            allow_deletes,
            views,
            parameters,
        }
    }

    fn roll(&self) -> Roll {
        let &Self { date, into, supplement, again, allow_deletes, .. } = self;
        let feeds = self.fed.iter().map(|name| (name.clone(), PathBuf::new())).collect();
        let views = self.views.clone();
        let parameters = self.parameters.clone();
        Roll { feeds, into, supplement, again, allow_deletes, views, parameters, ..Roll::new(date) }
    }
}

/// A plan that can still be committed.
pub struct Resumed {
    pub prepared: Prepared<SavedRoll>,
    /// The current generation, under today's definition.
    pub manifest: Manifest,
    pub roll: Roll,
    pub plan: Plan,
}

impl Repository {
    /// The place among the rolls of `manifest` of the one that `ticket` stands for, if it is done.
    pub(super) fn committed(ticket: &ShardPlan, manifest: &Manifest) -> Option<usize> {
        let repeats = ticket.repeats.filter(|&at| {
            plan_base(&ticket.id) == Some(manifest.generation) && at < manifest.rolls.len()
        });
        repeats.or_else(|| {
            manifest.rolls.iter().position(|roll| roll.plan.as_ref() == Some(&ticket.id))
        })
    }

    /// Refuses a plan that can no longer be committed on `current`.
    pub(super) fn resume(&self, ticket: &ShardPlan, current: &Manifest) -> Result<Resumed> {
        let refuse = |why: String| {
            Error::refused(
                format!("the plan for {} {why}", ticket.date),
                "make a new one".to_owned(),
            )
        };
        if plan_base(&ticket.id) != Some(current.generation) {
            return Err(refuse(format!(
                "has been overtaken: the store is now at generation {}",
                current.generation
            )));
        }
        let prepared = self.store.plan_result::<Prepared<SavedRoll>>(&ticket.id, PREPARATION)?;
        let prepared =
            prepared.ok_or_else(|| refuse("was discarded, or is another repository's".into()))?;
        if prepared.version != VERSION {
            return Err(refuse(format!(
                "was made by keyroll {}, and this is {VERSION}",
                prepared.version
            )));
        } else if prepared.fingerprint != self.definition.fingerprint {
            return Err(refuse("was made under another definition, copybook or view".into()));
        }
        let roll = prepared.request.roll();
        let plan = roll.options().plan(&self.definition)?;
        Ok(Resumed { prepared, manifest: conform(&self.definition, current)?, roll, plan })
    }
}
