//! The work that a roll, a run and the parts of a sharded roll share: from open inputs to new files
//! and a report.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::entity::Update;
use super::feed::{self, Inputs, Received};
use super::outputs::{Folder, Outputs, Written};
use super::steps::Steps;
use super::totals::Totals;
use crate::definition::calendar::Moves;
use crate::error::Result;
use crate::exit::Pool;
use crate::merge::{Pass, Tier};
use crate::parallel::ordered::lock;
use crate::parallel::watch::Watch;
use crate::record::Scratch;
use crate::repository::Partitions;
use crate::repository::Repository;
use crate::repository::Roll;
use crate::store::{Manifest, NewFiles};
use crate::update::Report;
use crate::view::{self, Dataset, Medium, Plan, RunOptions, Trace};

pub struct Job<'a> {
    pub repository: &'a Repository,
    pub request: &'a Roll,
    pub plan: &'a Plan,
    /// Those of the plan's steps that this process has a part in.
    pub steps: Range<usize>,
    pub moves: Moves,
    pub partitions: &'a BTreeMap<&'a str, Partitions<'a>>,
    /// `None` if nothing is stored.
    pub files: Option<&'a NewFiles<'a>>,
    pub folder: Folder<'a>,
}

impl<'a> Job<'a> {
    /// By exit: those that the job will call.
    fn open_exits(&self, inputs: &Inputs) -> Result<Vec<Option<Pool<'a>>>> {
        let (definition, registered) =
            (&self.repository.definition, &self.repository.settings.exits);
        let of_steps = self.plan.steps[self.steps.clone()]
            .iter()
            .flat_map(|step| step.exits(&definition.views));
        let sources = feed::sources(definition, self.request)
            .into_iter()
            .map(|(exit, _)| exit)
            .filter(|_| inputs.are_open);
        let needed: Vec<_> = of_steps.chain(inputs.exits()).chain(sources).collect();
        let exits = definition.views.catalog.exits.iter().enumerate();
        exits
            .map(|(exit, declaration)| {
                needed
                    .contains(&exit)
                    .then(|| Pool::open(exit, declaration, registered))
                    .transpose()
            })
            .collect()
    }

    pub fn outputs(&self) -> Outputs<'_> {
        Outputs { repository: self.repository, folder: &self.folder }
    }

    /// Sets the steps up for `work`.
    pub fn with_steps<T>(
        &self,
        inputs: &mut Inputs<'a>,
        work: impl for<'s> FnOnce(Steps<'s, 'a>) -> Result<T>,
    ) -> Result<T> {
        let &Self { repository, request, plan, moves, partitions, files, .. } = self;
        let definition = &repository.definition;
        inputs.check_code_pages(partitions)?;
        let watch = Watch::current().expect("a roll or a run is watched");
        let report_progress = {
            let (watch, settings) = (Arc::clone(&watch), repository.settings.clone());
            move |done, total| {
                let mut progress = lock(&watch.progress);
                (progress.1, progress.2) = (done, total);
                settings.report(done, total);
            }
        };
        let scratch = if let Folder::Published(_, Some(_)) = self.folder {
            repository.store.scratch()
        } else {
            Scratch::system()
        };
        let pass = Pass { progress: Some(&report_progress), ..repository.pass(scratch) };
        let pools = self.open_exits(inputs)?;
        let trace =
            (!request.trace.is_empty()).then(|| Trace::new(&definition.views, &request.trace));
        let options = RunOptions {
            date: request.date,
            parameters: &request.parameters,
            trace: trace.transpose()?,
            scratch: pass.scratch.clone(),
            summary_bytes: definition.max_summary_bytes / pass.threads_for(0).max(1),
            lookup_bytes: definition.max_lookup_bytes,
            pools: &pools,
        };
        work(Steps {
            run: Some(view::Run::new(&definition.views, plan, options)?),
            channels: self.outputs().open(plan, self.steps.clone(), &pass.scratch)?,
            updates: definition
                .entities
                .iter()
                .map(|entity| Update::new(entity, &partitions[&*entity.name], moves, files))
                .collect(),
            totals: Totals::new(definition),
            staged_feeds: Vec::new(),
            keeps_files: self.steps.end < plan.steps.len(),
            repository,
            request,
            plan,
            pass,
            inputs,
            pools: &pools,
            watch: &watch,
        })
    }

    /// Runs every step, and puts the new partitions in `manifest`.
    pub fn execute(
        &self,
        inputs: &mut Inputs<'a>,
        manifest: &mut Manifest,
    ) -> Result<(Report, Written, Received)> {
        self.with_steps(inputs, |mut steps| {
            if self.files.is_some() {
                steps.check_room()?;
            }
            let ran = steps.take_in().and_then(|()| steps.run(self.steps.clone()));
            ran.map_err(|error| steps.inputs.explain(error))?;
            let received = steps.inputs.received()?;
            self.report(steps, &received, manifest)
                .map(|(report, written)| (report, written, received))
        })
    }

    /// Ends the last step, and balances the counts.
    pub fn report(
        &self,
        mut steps: Steps,
        received: &Received,
        manifest: &mut Manifest,
    ) -> Result<(Report, Written)> {
        steps.close()?;
        let (Steps { updates, channels, totals, .. }, mut entities) = (steps, BTreeMap::new());
        for (at, (update, tally)) in updates.into_iter().zip(&totals.tallies).enumerate() {
            let name = update.name();
            let stored = manifest.entities.get_mut(name).expect("the manifest conforms");
            let fed = received.feeds.get(name).into_iter().flatten().map(|file| file.records).sum();
            let rejected = totals.rejects.count(Dataset::Entity(at)) - tally.rejected;
            entities.insert(
                name.to_owned(),
                update.finish(*tally, (fed, rejected), self.request.allow_deletes, stored)?,
            );
        }
        let mut written = self.outputs().close(channels)?;
        let counted = totals.views.of(&self.repository.definition.views, self.plan);
        let report = Report {
            date: self.request.date,
            supplement: 0,
            generation: self.files.map(|files| files.generation),
            moved_into: Some(self.moves.target).filter(|&target| target != Tier::Weekly),
            feeds_into: self.moves.feeds,
            feeds: received.feeds.clone(),
            entities,
            files: received.files.clone(),
            views: counted.views(),
            pipes: counted.carriers(Medium::Pipe),
            tokens: counted.carriers(Medium::Token),
            rejects: self.outputs().add_rejects(&totals.rejects, &mut written)?,
            outputs: std::mem::take(&mut written.reports),
            exits: totals.exits,
            workers: totals.workers,
        };
        Ok((report, written))
    }
}
