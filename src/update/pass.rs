//! An update: how it is set up, and how it ends.

use std::collections::BTreeMap;
use std::sync::Arc;

use typed_index_collections::TiVec;

use super::entity::FeedCounts;
use super::inputs::Inputs;
use super::outputs::Written;
use super::results::Results;
use super::{GivenFiles, Mode, NewTiers, OutputReport, Received, Report, Request, WorkerReport};
use crate::error::Result;
use crate::exit::{Pool, Pools};
use crate::ids::ExitId;
use crate::merge::{Pass, Tier};
use crate::parallel::lock;
use crate::parallel::watch::{Lock, Watch};
use crate::record::Scratch;
use crate::view::{self, Dataset, Medium, RunOptions, Trace};

/// A shard numbers its ranges from its own number times this, so that they order as their keys do.
const MAX_RANGES: u64 = 1 << 48;

/// A [`Request`] at work.
pub struct Update<'a> {
    pub(super) request: &'a Request<'a>,
    pub(super) pass: Pass,
    pub(super) watch: Arc<Watch>,
    pools: &'a Pools<'a>,
    pub(super) views: view::Run<'a>,
    pub(super) inputs: Inputs<'a>,
    pub(super) results: Results<'a>,
}

/// What an update has come to, short of its commit.
pub struct Updated {
    pub report: Report,
    /// The new tiers, by their entity's name.
    pub tiers: BTreeMap<String, NewTiers>,
    pub outputs: Written,
    pub received: Received,
}

impl<'a> Update<'a> {
    /// Runs every step of `request` in this process.
    pub fn whole(request: &Request, files: GivenFiles) -> Result<Updated> {
        Update::with(request, files, |mut update| {
            update.read_inputs(|update| update.run_steps(request.steps()))?;
            let received = update.inputs.received()?;
            update.finish(received)
        })
    }

    /// Opens the exits and the outputs, and hands the update to `work`.
    pub(super) fn with<T>(
        request: &Request,
        mut files: GivenFiles,
        work: impl FnOnce(Update) -> Result<T>,
    ) -> Result<T> {
        let Request { definition, options, plan, .. } = *request;
        files.check_framing(definition)?;
        files.check_code_pages(definition, request.partitions)?;
        let watch = Watch::current().expect("a roll or a run is watched");
        let pass = watched_pass(request, &watch);
        let pools = open_exits(request, &files)?;
        let is_traced = !options.trace.is_empty();
        let run_options = RunOptions {
            date: options.date,
            parameters: &options.parameters,
            trace: is_traced.then(|| Trace::new(&definition.views, &options.trace)).transpose()?,
            compilation: request.settings.compilation,
            scratch: pass.scratch.clone(),
            summary_bytes: definition.max_summary_bytes / pass.threads_for(0).max(1),
            lookup_bytes: definition.max_lookup_bytes,
            pools: &pools,
        };
        let done = work(Update {
            views: view::Run::new(&definition.views, plan, run_options)?,
            results: Results::new(request, &pass.scratch)?,
            inputs: Inputs::new(request, &pass, &mut files, &pools)?,
            request,
            pass,
            watch,
            pools: &pools,
        });
        done.map_err(|error| files.explain(error))
    }

    /// Has `steps` read the inputs, and then completes their intakes.
    ///
    /// A file that fails its intake is the likely cause of whatever else went wrong, as when it is
    /// cut off or is not the file that its trailer describes. So that fault is the one reported, even
    /// if the steps stopped before it was reached.
    pub(super) fn read_inputs<T>(
        &mut self,
        steps: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.check_room()?;
        let done = self.take_in().and_then(|()| steps(self));
        let rejects = &mut self.results.totals.rejects;
        let by_views = std::mem::replace(rejects, self.inputs.finish_intakes()?);
        rejects.append(self.request.definition, by_views)?;
        done
    }

    fn take_in(&mut self) -> Result<()> {
        let Request { definition, moves, .. } = *self.request;
        for (id, entity) in
            definition.entities.iter_enumerated().filter(|(_, entity)| entity.expires_in(moves))
        {
            let held = definition.held_keys(entity)?.into_iter().map(|key| key.words);
            self.results.entities[id].feed_facts.held = held.collect();
        }
        for dataset in self.inputs.take_in(self.pools)? {
            if let Dataset::Entity(id) = dataset {
                self.results.entities[id].feed_facts.has_rejects = true;
            }
        }
        Ok(())
    }

    /// Refuses to start if the tiers that move plainly cannot be written anew.
    fn check_room(&self) -> Result<()> {
        if self.request.new_files().is_none() {
            return Ok(());
        }
        let moving = self.results.entities.iter().map(|entity| entity.moving_bytes());
        self.request.store.check_room(moving.sum())
    }

    /// Closes the exits, and completes the totals.
    pub(super) fn close(self) -> Result<Results<'a>> {
        let Self { mut results, views, pools, watch, .. } = self;
        let totals = &mut results.totals;
        totals.views.add(views.into_counters());
        for pool in pools.iter().flatten() {
            *totals.exits.entry(pool.declaration.name.clone()).or_default() += pool.close()?;
        }
        let pulses = watch.pulses.iter().filter(|pulse| pulse.pieces() > 0);
        totals.workers.extend(pulses.map(|pulse| WorkerReport {
            ranges: pulse.pieces(),
            waited_ms: pulse.waited().as_millis() as u64,
            reader_lock_us: pulse.locked(Lock::Reader).as_micros() as u64,
            writer_lock_us: pulse.locked(Lock::Writer).as_micros() as u64,
        }));
        Ok(results)
    }

    /// Ends the last step: balances the counts, and completes the new files and the report.
    pub(super) fn finish(self, received: Received) -> Result<Updated> {
        let request = self.request;
        let pass = self.pass.clone();
        let Request { definition, options, moves, .. } = *request;
        let Results { entities, channels, totals, .. } = self.close()?;
        let mut counts = BTreeMap::new();
        let mut tiers = BTreeMap::new();
        let mut outputs = Written::default();
        let mut output_reports = BTreeMap::new();
        for ((id, mut entity), tally) in entities.into_iter_enumerated().zip(&totals.tallies) {
            let name = &definition.entities[id].name;
            if !options.allow_deletes {
                entity.check_deletes(tally)?;
            }
            let files = received.feeds.get(name).into_iter().flatten();
            let feed = FeedCounts {
                records: files.map(|file| file.records).sum(),
                rejected: totals.rejects.count(Dataset::Entity(id)) - tally.rejected,
            };
            if let Some((path, file)) = entity.expired.take() {
                outputs.add_expired(request, id, file)?;
                output_reports.insert(
                    format!("{name}.expired"),
                    OutputReport { path, records: tally.expired },
                );
            }
            let (entity_counts, new_tiers) = entity.finish(*tally, feed)?;
            counts.insert(name.clone(), entity_counts);
            tiers.insert(name.clone(), new_tiers);
        }
        output_reports.extend(outputs.add_outputs(request, &pass, channels)?);
        let counted = totals.views.of(&definition.views, request.plan);
        let report = Report {
            date: options.date,
            supplement: 0,
            generation: request.new_files().map(|files| files.generation),
            moved_into: Some(moves.target).filter(|&target| target != Tier::Weekly),
            feeds_into: moves.feeds,
            feeds: received.feeds.clone(),
            entities: counts,
            files: received.files.clone(),
            views: counted.views(),
            pipes: counted.carriers(Medium::Pipe),
            tokens: counted.carriers(Medium::Token),
            outputs: output_reports,
            rejects: outputs.add_rejects(request, &totals.rejects)?,
            exits: totals.exits,
            workers: totals.workers,
            replay: None,
        };
        Ok(Updated { report, tiers, outputs, received })
    }
}

/// A pass that tells `watch` of its progress, as well as the caller.
fn watched_pass(request: &Request, watch: &Arc<Watch>) -> Pass {
    let scratch = match request.mode {
        Mode::Commit { .. } | Mode::Join { .. } => request.store.scratch(),
        _ => Scratch::system(),
    };
    let first_range = match request.mode {
        Mode::Shard { number, .. } => number as u64 * MAX_RANGES,
        _ => 0,
    };
    let pass = request.settings.pass(scratch, request.definition.max_buffer_records);
    let watch = Arc::clone(watch);
    let unwatched = pass.clone();
    let report_progress = move |done_bytes, total_bytes| {
        let mut progress = lock(&watch.progress);
        progress.done_bytes = done_bytes;
        progress.total_bytes = total_bytes;
        unwatched.report_progress(done_bytes, total_bytes);
    };
    Pass { progress: Some(Arc::new(report_progress)), first_range, ..pass }
}

/// Returns a pool for each exit that this process will call.
fn open_exits<'a>(
    request: &Request<'a>,
    files: &GivenFiles,
) -> Result<TiVec<ExitId, Option<Pool<'a>>>> {
    let program = &request.definition.views;
    let steps = &request.plan.steps[request.steps()];
    let mut called: Vec<_> = steps.iter().flat_map(|step| step.exits(program)).collect();
    if !matches!(request.mode, Mode::Shard { .. } | Mode::Join { .. }) {
        called.extend(files.exits(request.definition));
        let delivering = request.options.delivering_exits(request.definition);
        called.extend(delivering.into_iter().map(|(exit, _)| exit));
    }
    let open = |(exit, declaration)| {
        let open = || Pool::open(exit, declaration, &request.settings.exits);
        called.contains(&exit).then(open).transpose()
    };
    program.catalog.exits.iter_enumerated().map(open).collect()
}
