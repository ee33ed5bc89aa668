//! One roll in parts, for a cluster.
//!
//! `prepare` does all that comes before the merge, copies the feeds into the store, and cuts the
//! common keys into shards. `work` merges one shard. `join` adds the shards up, does all that
//! comes after the merge, and commits. They share nothing but files, which the types here describe.

mod join;
mod prepare;
mod work;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::Roll;
use crate::error::{Error, Result};
use crate::merge::Tier;
use crate::record::{Origin, Spool};
use crate::repository::Repository;
use crate::repository::conform::conform;
use crate::source;
use crate::store::{Manifest, OutputEntry, PartitionEntry, is_plan_file, plan_base};
use crate::update::feed;
use crate::update::feed::Received;
use crate::update::steps::Steps;
use crate::update::totals::Totals;
use crate::view::Plan;

const PREPARATION: &str = "plan";
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The PLAN file. It names what the store holds of the plan.
#[derive(Debug, Serialize, Deserialize)]
pub struct Ticket {
    pub id: String,
    pub repository: PathBuf,
    pub date: Date,
    pub shards: usize,
    /// The roll was done before, as this supplement of its date, or 0.
    pub repeats: Option<usize>,
    /// For `commit`, unless it is given its own.
    pub report: Option<PathBuf>,
    pub log: Option<PathBuf>,
}

impl Ticket {
    pub fn read(path: &Path) -> Result<Self> {
        let read = serde_json::from_slice::<Self>(&source::read_bytes(path)?);
        read.ok().filter(|ticket| plan_base(&ticket.id).is_some()).ok_or_else(|| {
            Error::refused(
                format!("{} is not a plan", path.display()),
                "make one with `keyroll plan`".to_owned(),
            )
        })
    }
}

/// What `prepare` leaves.
#[derive(Serialize, Deserialize)]
struct Prepared {
    version: String,
    /// Of the definition, its copybooks and its views.
    fingerprint: String,
    request: Request,
    received: Received,
    /// The first common key of each shard but the first.
    bounds: Vec<Vec<u64>>,
    feeds: Vec<StoredFeed>,
    /// By entity.
    has_rejects: Vec<bool>,
    totals: Totals,
    pieces: Vec<Piece>,
}

/// What `work` leaves.
#[derive(Serialize, Deserialize)]
struct Worked {
    totals: Totals,
    pieces: Vec<Piece>,
    /// Each summary's rows so far, by its number.
    summaries: BTreeMap<usize, OutputEntry>,
    /// By entity, and by slot.
    tiers: Vec<[Vec<PartitionEntry>; 2]>,
}

/// One file of a feed, ready for the merge.
#[derive(Serialize, Deserialize)]
struct StoredFeed {
    entity: usize,
    origin: Origin,
    /// `None` if it is empty.
    partition: Option<PartitionEntry>,
}

/// Records of one channel.
#[derive(Serialize, Deserialize)]
struct Piece {
    channel: usize,
    /// That of a plain file, which has no channel until it gets this.
    origin: Option<Origin>,
    file: OutputEntry,
}

/// What is left to do of a [`Roll`] once its inputs have been read.
#[derive(Serialize, Deserialize)]
struct Request {
    arguments: Vec<String>,
    date: Date,
    fed: Vec<String>,
    into: Option<Tier>,
    supplement: bool,
    again: bool,
    allow_deletes: bool,
    views: Vec<String>,
    parameters: Vec<(String, String)>,
}

impl Request {
    fn of(roll: &Roll) -> Self {
        let Roll { date, feeds, into, supplement, again, allow_deletes, views, parameters, .. } =
            roll.clone();
        let fed = feeds.into_iter().map(|(name, _)| name).collect();
        Self {
            arguments: roll.arguments(),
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
        let (views, parameters) = (self.views.clone(), self.parameters.clone());
        Roll { feeds, into, supplement, again, allow_deletes, views, parameters, ..Roll::new(date) }
    }
}

/// A plan's files are in no backup, and can be made again.
pub fn remediable(error: Error) -> Error {
    match error {
        Error::Data(error) if is_plan_file(&error.file) => {
            let help = "discard this plan, and make a new one; nothing stored is harmed";
            error.help(help.to_owned()).into()
        }
        other => other,
    }
}

impl Repository {
    /// The place among the rolls of `manifest` of the one that `ticket` stands for, if it is done.
    fn committed(ticket: &Ticket, manifest: &Manifest) -> Option<usize> {
        let repeats = ticket.repeats.filter(|&at| {
            plan_base(&ticket.id) == Some(manifest.generation) && at < manifest.rolls.len()
        });
        repeats.or_else(|| {
            manifest.rolls.iter().position(|roll| roll.plan.as_ref() == Some(&ticket.id))
        })
    }

    /// Refuses a plan that can no longer be committed on `current`.
    fn resume(
        &self,
        ticket: &Ticket,
        current: &Manifest,
    ) -> Result<(Prepared, Manifest, Roll, Plan)> {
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
        let prepared = self.store.plan_result::<Prepared>(&ticket.id, PREPARATION)?;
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
        let request = prepared.request.roll();
        let plan = feed::plan(&self.definition, &request, true)?;
        Ok((prepared, conform(&self.definition, current)?, request, plan))
    }

    /// Removes one plan's files, or all plans'. Returns how many plans had any.
    pub(crate) fn discard(&self, ticket: Option<&Ticket>) -> Result<usize> {
        let _not_during_a_commit = self.store.begin()?;
        let mut plans = self.store.plans()?;
        plans.retain(|id| ticket.is_none_or(|ticket| ticket.id == *id));
        plans.iter().try_for_each(|id| self.store.remove_plan(id)).map(|()| plans.len())
    }
}

impl Steps<'_, '_> {
    /// Syncs what the channels have taken.
    fn save_channels(&mut self) -> Result<Vec<Piece>> {
        let channels = self.channels.iter_mut().enumerate();
        let files = channels.filter_map(|(channel, open)| Some((channel, open.take_piece()?)));
        files
            .map(|(channel, file)| Ok(Piece { channel, origin: None, file: file.finish()? }))
            .collect()
    }

    fn restore_has_rejects(&mut self, by_entity: &[bool]) {
        for (update, &has_rejects) in self.updates.iter_mut().zip(by_entity) {
            update.has_rejects = has_rejects;
        }
    }

    fn restore(&mut self, piece: &Piece) -> Result<()> {
        let channel = &mut self.channels[piece.channel];
        if let Some(origin) = &piece.origin {
            channel.spool = Some(Spool::new(origin.clone(), &self.pass.scratch)?);
        }
        channel.write(&self.repository.store.open_output(&piece.file)?)
    }
}
