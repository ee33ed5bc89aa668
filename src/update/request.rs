//! What an update is asked to do.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::civil::Date;
use typed_index_collections::TiVec;

use crate::convert::encode;
use crate::definition::calendar::Moves;
use crate::definition::{Definition, Entity};
use crate::error::{Error, Result};
use crate::ids::{EntityId, ExitId, FamilyId, FileId};
use crate::merge::{ErasedKeys, Feed, Partition, Tier};
use crate::record::{Output, Stamp, check_one_standard_input};
use crate::settings::Settings;
use crate::store::{NewFiles, Store};
use crate::view::{Dataset, Plan, Wanted};

/// The choices that a roll and a run both have.
#[derive(Debug, Clone)]
pub struct PassOptions {
    pub date: Date,
    /// The name of each feed's entity or file, and its path.
    pub feeds: Vec<(String, PathBuf)>,
    pub sort_feeds: bool,
    /// A supplement reads only the files that it names, and calls no source exit.
    pub is_supplement: bool,
    pub allow_deletes: bool,
    /// The views that are not ONDEMAND run, as well as those in `views`.
    pub runs_usual_views: bool,
    pub views: Vec<String>,
    pub parameters: Vec<(String, String)>,
    pub trace: Vec<String>,
    /// How to read feeds that are CSV or JSON Lines.
    pub text: encode::EncodeOptions,
}

/// What becomes of an update's results, and so which steps it runs.
pub enum Mode<'a> {
    /// They become the next generation, whose outputs are published in `folder`.
    Commit { files: &'a NewFiles<'a>, folder: String },
    /// They are only counted. The report names the outputs as if they were in `folder`.
    DryRun { folder: String },
    /// The outputs go straight into the folder at `path`, through `create`. Nothing is stored.
    Folder { path: &'a Path, create: &'a dyn Fn(&Path) -> Result<Output> },
    /// The steps before the merge leave their results among a plan's files.
    Plan { files: &'a NewFiles<'a> },
    /// The merge of one range of keys leaves its results among a plan's files.
    Shard { files: &'a NewFiles<'a>, number: usize },
    /// The shards' results, and those of the steps after the merge, become the next generation.
    Join { files: &'a NewFiles<'a>, folder: String },
}

/// The erased keys of each family that has any.
pub type Erased = TiVec<FamilyId, Option<Arc<ErasedKeys>>>;

pub struct Request<'a> {
    pub definition: &'a Definition,
    pub settings: &'a Settings,
    pub store: &'a Store,
    pub options: &'a PassOptions,
    pub plan: &'a Plan,
    /// Each entity's stored partitions, oldest tier first.
    pub partitions: &'a BTreeMap<&'a str, Vec<(Tier, Partition<'a>)>>,
    pub erased: &'a Erased,
    pub moves: Moves,
    pub mode: Mode<'a>,
}

impl<'a> Request<'a> {
    /// Where new partitions go, unless nothing is stored.
    pub(super) fn new_files(&self) -> Option<&'a NewFiles<'a>> {
        match self.mode {
            Mode::Commit { files, .. }
            | Mode::Plan { files }
            | Mode::Shard { files, .. }
            | Mode::Join { files, .. } => Some(files),
            Mode::DryRun { .. } | Mode::Folder { .. } => None,
        }
    }

    /// The numbers of the plan's steps that this process has a part in.
    pub(super) fn steps(&self) -> Range<usize> {
        let merge = self.plan.last_merge();
        match self.mode {
            Mode::Plan { .. } => 0..merge,
            Mode::Shard { .. } => merge..merge + 1,
            Mode::Join { .. } => merge..self.plan.steps.len(),
            _ => 0..self.plan.steps.len(),
        }
    }
}

impl PassOptions {
    /// The entity or file that each feed names, with its path.
    pub fn given(&self, definition: &Definition) -> Result<Vec<(Dataset, &Path)>> {
        check_one_standard_input(self.feeds.iter().map(|(_, path)| path))?;
        self.feeds.iter().map(|(name, path)| Ok((definition.fed(name)?, &**path))).collect()
    }

    /// Picks the views that run, and puts them in steps.
    pub fn plan(&self, definition: &Definition) -> Result<Plan> {
        let given = self.given(definition)?;
        let files_at_hand = |with_usual_paths: bool| {
            let is_at_hand = |id: FileId| match definition.files.get(id) {
                Some(file) => {
                    given.iter().any(|(dataset, _)| *dataset == Dataset::File(id))
                        || with_usual_paths && file.path.is_some()
                }
                // After the files come the lookup exits, which are always there.
                None => true,
            };
            definition.views.catalog.files.keys().map(is_at_hand).collect()
        };
        let wanted = Wanted {
            usual: self.runs_usual_views,
            named: &self.views,
            is_supplement: self.is_supplement,
            readable: files_at_hand(!self.is_supplement),
            searchable: files_at_hand(true),
        };
        Plan::new(&definition.views, &wanted)
    }

    /// The source exits that deliver a feed, each with its entity.
    pub(super) fn delivering_exits(&self, definition: &Definition) -> Vec<(ExitId, EntityId)> {
        let exits = definition.views.catalog.exits.iter_enumerated();
        let called = exits.filter(|_| !self.is_supplement);
        called.filter_map(|(exit, declaration)| Some((exit, declaration.delivers?))).collect()
    }

    /// The date that the records of an entity's feed get, if they get one.
    ///
    /// The date plays no part in finding a change, so stamping every record as it is read is the same
    /// as stamping only the changed ones, and spares copying them.
    pub(super) fn stamp(&self, entity: Option<&Entity>) -> Result<Option<Stamp>> {
        let Some(entity) = entity.filter(|entity| entity.feed.stamped) else { return Ok(None) };
        let value = self.feed_rules(entity)?.date_bytes;
        Ok(entity.rules.effective.as_ref().map(|date| Stamp { field: date.bytes.clone(), value }))
    }

    /// How `entity` takes the records that the pass brings it.
    pub(super) fn feed_rules(&self, entity: &Entity) -> Result<Feed> {
        let Entity { name, rules, feed, .. } = entity;
        let date_bytes = match &rules.effective {
            Some(field) => field.encode(self.date).ok_or_else(|| {
                let reason = format!(
                    "{} cannot be written as {} in `{}` of `{name}`",
                    self.date,
                    field.format.pattern(),
                    field.name
                );
                Error::refused(reason, None)
            })?,
            None => Vec::new(),
        };
        Ok(Feed {
            date: self.date.into(),
            date_bytes,
            stamped: feed.stamped,
            full: feed.full,
            coverage: None,
            is_from_text: false,
            duplicates: feed.duplicates,
            skips_unchanged: false,
            erased: None,
        })
    }
}

impl Definition {
    pub(super) fn entity_of(&self, dataset: Dataset) -> Option<&Entity> {
        let Dataset::Entity(id) = dataset else { return None };
        Some(&self.entities[id])
    }
}
