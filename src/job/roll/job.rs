//! The work that a roll and a run share: from open inputs to new files and a report.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Roll;
use super::feed::{self, Inputs};
use super::outputs::{Folder, Outputs, Written};
use super::rejects::Rejects;
use super::steps::Steps;
use super::update::Update;
use crate::error::Result;
use crate::exit::Pool;
use crate::job::calendar::Moves;
use crate::job::repository::Partitions;
use crate::job::{Report, Repository, WorkerReport};
use crate::merge::{Pass, Tier};
use crate::record::Scratch;
use crate::record::ordered::lock;
use crate::record::watch::Watch;
use crate::store::{Manifest, Transaction};
use crate::view::{self, Dataset, Medium, Plan, RunOptions, Trace};

pub struct Job<'a> {
    pub repository: &'a Repository,
    pub request: &'a Roll,
    pub plan: &'a Plan,
    pub moves: Moves,
    pub transaction: Option<&'a Transaction<'a>>,
    pub folder: Folder<'a>,
}

impl<'a> Job<'a> {
    /// By exit: those that the job will call.
    fn open_exits(&self, inputs: &Inputs) -> Result<Vec<Option<Pool<'a>>>> {
        let (definition, registered) =
            (&self.repository.definition, &self.repository.settings.exits);
        let of_steps = self.plan.steps.iter().flat_map(|step| step.exits(&definition.views));
        let sources = feed::sources(definition, self.request).into_iter().map(|(exit, _)| exit);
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

    /// Runs every step, and puts the new partitions in `manifest`.
    pub fn execute(
        self,
        inputs: &mut Inputs,
        partitions: &BTreeMap<&str, Partitions>,
        manifest: &mut Manifest,
    ) -> Result<(Report, Written)> {
        let Self { repository, request, plan, moves, transaction, ref folder } = self;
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
        let scratch = transaction.map_or_else(Scratch::system, |_| repository.store.scratch());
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
        let mut run = view::Run::new(&definition.views, plan, options)?;
        let outputs = Outputs { repository, folder };
        let mut channels = outputs.open(plan, &pass.scratch)?;
        let mut updates: Vec<_> = (definition.entities.iter())
            .map(|entity| Update::new(entity, &partitions[&*entity.name], moves, transaction))
            .collect();
        if transaction.is_some() {
            repository.store.check_room(updates.iter().map(Update::moving_bytes).sum())?;
        }
        let mut rejects = Rejects::default();
        let steps = Steps {
            repository,
            request,
            pass: &pass,
            inputs,
            updates: &mut updates,
            channels: &mut channels,
            pools: &pools,
            rejects: &mut rejects,
            watch: &watch,
        };
        let tallies = steps.run(&mut run).map_err(|error| inputs.explain(error))?;

        let exits = pools
            .iter()
            .flatten()
            .map(|pool| Ok((pool.declaration.name.clone(), pool.close()?)))
            .collect::<Result<_>>()?;
        let (feeds, files) = inputs.reports()?;
        let mut entities = BTreeMap::new();
        for (entity, (update, tally)) in
            (0..).map(Dataset::Entity).zip(updates.into_iter().zip(tallies))
        {
            let name = update.name();
            let stored = manifest.entities.get_mut(name).expect("the manifest conforms");
            let fed = feeds.get(name).into_iter().flatten().map(|file| file.records).sum();
            entities.insert(
                name.to_owned(),
                update.finish(
                    tally,
                    (fed, rejects.count(entity) - tally.rejected),
                    request.allow_deletes,
                    stored,
                )?,
            );
        }
        let mut written = outputs.close(channels)?;
        let rejects = outputs.add_rejects(&rejects, &mut written)?;
        let workers = watch.pulses.iter().filter(|pulse| pulse.pieces() > 0);
        let workers = workers.map(|pulse| WorkerReport {
            ranges: pulse.pieces(),
            waited_ms: pulse.waited().as_millis() as u64,
        });
        let report = Report {
            date: request.date,
            supplement: 0,
            generation: transaction.map(Transaction::generation),
            moved_into: Some(moves.target).filter(|&target| target != Tier::Weekly),
            feeds_into: moves.feeds,
            feeds,
            entities,
            files,
            views: run.view_counts(),
            pipes: run.carrier_counts(Medium::Pipe),
            tokens: run.carrier_counts(Medium::Token),
            outputs: std::mem::take(&mut written.reports),
            rejects,
            exits,
            workers: workers.collect(),
        };
        Ok((report, written))
    }
}
