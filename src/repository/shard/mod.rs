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

use super::{Roll, Rolled};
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

/// A roll that has been cut into shards. It names files in the store, and is small enough to send
/// to every host. As JSON it is the PLAN file of the command line.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ShardPlan {
    /// The name of its files in the store.
    pub id: String,
    /// The repository's folder, as an absolute path.
    pub repository: PathBuf,
    /// The roll's date.
    pub date: Date,
    /// The number of shards.
    pub shards: usize,
    /// The supplement of its date, or 0 for the first roll, as which this roll was done before.
    /// Such a plan has nothing to do.
    pub repeats: Option<usize>,
    /// Where `keyroll commit` writes the report, unless it is given a file itself.
    pub report: Option<PathBuf>,
    /// Where `keyroll commit` logs its events, unless it is given a file itself.
    pub log: Option<PathBuf>,
}

/// What [`Repository::plan`] did.
#[derive(Debug)]
#[non_exhaustive]
pub struct Planned {
    /// The plan, for [`Repository::work`] and [`Repository::commit`].
    pub plan: ShardPlan,
    /// What the user should know about how files were read.
    pub notes: Vec<String>,
}

impl ShardPlan {
    /// Reads a PLAN file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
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
fn remediable(error: Error) -> Error {
    match error {
        Error::Data(error) if is_plan_file(&error.file) => {
            let help = "discard this plan, and make a new one; nothing stored is harmed";
            error.help(help.to_owned()).into()
        }
        other => other,
    }
}

impl Repository {
    /// Does all of a roll that comes before its merge, and cuts the common keys into `shards`
    /// ranges. It takes no lock, and commits nothing.
    pub fn plan(&self, request: &Roll, shards: usize) -> Result<Planned> {
        if shards == 0 {
            return Err(Error::refused("a plan needs at least one shard", None));
        }
        self.prepare(request, shards).map(|(plan, notes)| Planned { plan, notes })
    }

    /// Merges one shard, counted from 0. Any process that sees the repository may do so, and more
    /// than once. The result is false if the roll is committed already.
    pub fn work(&self, plan: &ShardPlan, shard: usize) -> Result<bool> {
        self.work_shard(plan, shard).map_err(remediable)
    }

    /// Joins a plan's shards, does all that comes after the merge, and commits one generation.
    pub fn commit(&self, plan: &ShardPlan) -> Result<Rolled> {
        self.join(plan).map_err(remediable)
    }

    /// The place among the rolls of `manifest` of the one that `ticket` stands for, if it is done.
    fn committed(ticket: &ShardPlan, manifest: &Manifest) -> Option<usize> {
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
        ticket: &ShardPlan,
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
    pub fn discard(&self, plan: Option<&ShardPlan>) -> Result<usize> {
        let _not_during_a_commit = self.store.begin()?;
        let mut plans = self.store.plans()?;
        plans.retain(|id| plan.is_none_or(|plan| plan.id == *id));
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
