//! `plan`: all that comes before a sharded roll's merge.

use super::Planned;
use super::ShardPlan;
use super::resume::{PREPARATION, SavedRoll};
use crate::error::{Error, IoContext, Result};
use crate::merge::Tier;
use crate::repository::roll::Start;
use crate::repository::roll::{Started, repeat::Asked};
use crate::repository::{Repository, Roll};
use crate::store::new_plan_id;
use crate::update::{Mode, Request, Update};
use crate::view::Plan;

const MAX_SHARDS: usize = 10_000;

impl Repository {
    pub(super) fn prepare(&self, request: &Roll, shards: usize) -> Result<Planned> {
        self.require_entities()?;
        if request.late || request.instead {
            let reason = "this roll cannot be sharded: a replay is several rolls, each of which needs the one before";
            return Err(Error::refused(reason, "use --late with `keyroll roll`".to_owned()));
        }
        let watch = self.settings.watch();
        let _attached = watch.attach(0);
        let (mut manifest, partitions) = self.read(|manifest| self.all_partitions(manifest))?;
        let root = &self.definition.root;
        let mut ticket = ShardPlan {
            id: new_plan_id(manifest.generation),
            repository: std::path::absolute(root).or_cannot("find", root)?,
            date: request.date,
            shards,
            repeats: None,
            report: None,
            log: None,
        };
        let mut warnings = self.check_gap(request, &manifest)?;
        if self.moves(request, &manifest).target == Tier::History {
            warnings.extend(self.stray_holds(&partitions)?);
        }
        let attempt = self.store.attempt(&ticket.id, PREPARATION)?;
        let Started { plan, files, recipe } =
            match self.start(request, &manifest, Some(&attempt.files))? {
                Start::Repeat(report) => {
                    let plan = ShardPlan { repeats: Some(report.supplement), ..ticket };
                    return Ok(Planned { plan, notes: Vec::new(), warnings });
                }
                Start::New(started) => *started,
            };
        self.check_shardable(request, &plan, shards)?;
        let update = Request {
            definition: &self.definition,
            settings: &self.settings,
            store: &self.store,
            options: &request.options(),
            plan: &plan,
            partitions: &partitions,
            erased: &self.erased_keys(&manifest)?,
            moves: self.moves(request, &manifest),
            mode: Mode::Plan { files: &attempt.files },
        };
        let mut prepared =
            Update::prepare_shards(&update, files, shards, SavedRoll::of(request, recipe))?;
        let recipe = &mut prepared.request.recipe;
        self.note_hashes(recipe, &prepared.received)?;
        let asked =
            Asked { roll: request, hashes: &prepared.received.hashes, files: &recipe.files };
        ticket.repeats = asked.find(&manifest)?.map(|report| report.supplement);
        if ticket.repeats.is_none() {
            self.record_events(request, &recipe.files, &prepared.received, &mut manifest)?;
            self.keep_copies(recipe, &manifest, &attempt.files)?;
            attempt.finish(&prepared)?;
        }
        Ok(Planned { plan: ticket, notes: prepared.received.notes, warnings })
    }

    fn check_shardable(&self, request: &Roll, plan: &Plan, shards: usize) -> Result<()> {
        let program = &self.definition.views;
        let merge = &plan.steps[plan.last_merge()];
        let mut exits = merge.exits(program).into_iter().map(|exit| &program.catalog.exits[exit]);
        let (reason, way_out) = if let Some(exit) = exits.find(|exit| exit.is_serial) {
            (
                format!("the exit `{}` must see all keys from one thread", exit.name),
                "if it need not, set `threads = \"many\"`",
            )
        } else if program.catalog.families.len() > 1 {
            (
                "its entities are in several families, and shards divide one common key".to_owned(),
                "use `keyroll roll`",
            )
        } else if let Some(view) =
            merge.views().map(|view| &program.views[view]).find(|view| view.runs_in_order())
        {
            (
                format!(
                    "the view `{}` must see all keys in order, for its KEEPs or AT blocks",
                    view.name
                ),
                "have it write to a pipe, and move those to a view that reads the pipe",
            )
        } else if plan.steps.iter().any(|step| !step.finds_stored(program).is_empty()) {
            (
                "a view looks an entity up by its whole key, which may lie in any shard".to_owned(),
                "use `keyroll roll`",
            )
        } else if plan.steps.iter().filter(|step| step.root.is_merge()).count() > 1 {
            (
                "its views need a second merge, which must wait for all of the first".to_owned(),
                "`keyroll check --explain` shows the phases; make the later views ONDEMAND, and `run` them afterwards",
            )
        } else if request.dry_run || !request.trace.is_empty() {
            ("--dry-run and --trace are for one process".to_owned(), "use them with `keyroll roll`")
        } else if shards > MAX_SHARDS {
            (format!("a plan has at most {MAX_SHARDS} shards"), "ask for fewer")
        } else {
            return Ok(());
        };
        Err(Error::refused(format!("this roll cannot be sharded: {reason}"), way_out.to_owned()))
    }
}
