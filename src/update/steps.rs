//! Goes through a plan's steps, bringing each its input and taking its output.

use std::ops::Range;

use super::entity::Update;
use super::feed::{self, Inputs, Reading};
use super::intake::Intaker;
use super::outputs::Channel;
use super::rejects::Rejects;
use super::totals::Totals;
use crate::error::Result;
use crate::exit::Pool;
use crate::merge::{Outlet, Partition, Pass};
use crate::parallel::ordered::{self, Flush, lock};
use crate::parallel::watch::Watch;
use crate::record::{Gather, Origin, Records, Streams};
use crate::repository::Repository;
use crate::repository::Roll;
use crate::update::WorkerReport;
use crate::view::{Batch, Dataset, Plan, Rejection, Root, Run, Stage};

/// Where one record may set off much work, a batch has at most this share of the records so far.
/// That lets threads share even a short file.
const SMALL_BATCH_SHARE: u64 = 64;

pub struct Steps<'s, 'a> {
    pub repository: &'a Repository,
    pub request: &'a Roll,
    pub plan: &'a Plan,
    pub pass: Pass<'s>,
    /// Away while a stage has it, and once all is counted.
    pub run: Option<Run<'s>>,
    pub inputs: &'s mut Inputs<'a>,
    /// Instead of inputs, in a shard.
    pub staged_feeds: Vec<StagedFeed<'a>>,
    /// Another process will need the plain files again.
    pub keeps_files: bool,
    pub updates: Vec<Update<'a>>,
    /// By dataset.
    pub channels: Vec<Channel>,
    pub pools: &'s [Option<Pool<'s>>],
    pub totals: Totals,
    pub watch: &'s Watch,
}

pub struct StagedFeed<'a> {
    pub entity: usize,
    pub origin: Origin,
    /// `None` if it is empty.
    pub partition: Option<Partition<'a>>,
}

impl Steps<'_, '_> {
    pub fn check_room(&self) -> Result<()> {
        self.repository.store.check_room(self.updates.iter().map(Update::moving_bytes).sum())
    }

    fn keeps(&self, dataset: Dataset) -> bool {
        self.keeps_files || self.plan.readings(&self.repository.definition.views, dataset) > 1
    }

    /// Loads what step number `number` searches, and sets its stage up for `work`.
    pub fn with_stage(
        &mut self,
        number: usize,
        work: impl FnOnce(&mut Self, Stage) -> Result<()>,
    ) -> Result<()> {
        let (mut run, step) =
            (self.run.take().expect("one stage at a time"), &self.plan.steps[number]);
        *lock(&self.watch.progress) = (number + 1, 0, None);
        for dataset in step.searched(run.program) {
            if !run.is_loaded(dataset) {
                self.read(dataset, |records, _, _| run.load(dataset, records))?;
            }
        }
        work(self, Stage::new(&run, step)?)?;
        self.run = Some(run);
        Ok(())
    }

    /// Writes its summaries.
    pub fn finish_stage(&mut self, stage: Stage) -> Result<()> {
        let Self { repository, channels, totals, pass, .. } = self;
        let mut flush = |streams: &mut Streams| {
            streams.drain(|channel, bytes| {
                emit(repository, channels, &mut totals.rejects, channel, bytes)
            })
        };
        stage.finish(Gather::new(
            &mut Streams::default(),
            &mut flush,
            repository.definition.views.channels(),
            pass.range_bytes,
        ))
    }

    /// Closes the exits, and completes the totals.
    pub fn close(&mut self) -> Result<()> {
        self.totals.views.add(self.run.take().expect("it is closed once").into_counters());
        for pool in self.pools.iter().flatten() {
            *self.totals.exits.entry(pool.declaration.name.clone()).or_default() += pool.close()?;
        }
        let pulses = self.watch.pulses.iter().filter(|pulse| pulse.pieces() > 0);
        self.totals.workers.extend(pulses.map(|pulse| WorkerReport {
            ranges: pulse.pieces(),
            waited_ms: pulse.waited().as_millis() as u64,
        }));
        Ok(())
    }

    pub fn run(&mut self, numbers: Range<usize>) -> Result<()> {
        let program = &self.repository.definition.views;
        for (number, step) in numbers.clone().zip(&self.plan.steps[numbers]) {
            let built: Vec<_> = step
                .written(program)
                .into_iter()
                .filter(|to| matches!(to, Dataset::Entity(_)))
                .collect();
            for &entity in &built {
                let writers = step
                    .views()
                    .map(|view| &program.views[view])
                    .filter(|view| view.uses.writes.contains(&entity));
                let writers: Vec<_> = writers.map(|view| format!("`{}`", view.name)).collect();
                let name = format!(
                    "what {} wrote to `{}`",
                    writers.join(" and "),
                    program.catalog.name(entity)
                );
                self.channels[program.channel(entity)] =
                    Channel::spooled(name, &self.pass.scratch)?;
            }
            self.with_stage(number, |steps, stage| {
                match step.root {
                    Root::Merge => steps.merge(number, &stage)?,
                    Root::Scan(dataset) => steps.scan(dataset, &stage)?,
                }
                steps.finish_stage(stage)
            })?;
            for entity in built {
                let spool = self.channels[program.channel(entity)]
                    .spool
                    .take()
                    .expect("it was opened above");
                self.inputs.add_built(entity, spool, 0, self.request)?;
                // A record that was rejected on its way may have been meant for this entity.
                if let (Dataset::Entity(at), Root::Scan(input)) = (entity, step.root) {
                    self.updates[at].has_rejects |= self.totals.rejects.count(input) > 0;
                }
            }
        }
        Ok(())
    }

    /// Takes the inputs through their intakes, and has the source exits deliver.
    pub fn take_in(&mut self) -> Result<()> {
        let (definition, request) = (&self.repository.definition, self.request);
        let mut intaker = Intaker {
            definition,
            request,
            scratch: &self.pass.scratch,
            pools: self.pools,
            rejects: &mut self.totals.rejects,
        };
        for at in 0..self.inputs.all.len() {
            let input = &mut self.inputs.all[at];
            if !input.is_raw {
                continue;
            }
            let taken = intaker.take(input.dataset, &mut input.source)?;
            let has_rejects = taken.values().any(|taken| taken.rejected > 0);
            for (dataset, taken) in taken {
                self.inputs.add_built(dataset, taken.spool, taken.rejected, request)?;
                if let Dataset::Entity(entity) = dataset {
                    self.updates[entity].has_rejects |= has_rejects;
                }
            }
        }
        for (exit, entity) in feed::sources(definition, request) {
            self.inputs.add_built(
                Dataset::Entity(entity),
                intaker.deliver(exit, entity)?.spool,
                0,
                request,
            )?;
        }
        Ok(())
    }

    /// Hands `read` the records of a file, or of a channel that earlier steps filled.
    fn read(
        &mut self,
        dataset: Dataset,
        read: impl FnOnce(&mut dyn Records, &mut [Channel], &mut Rejects) -> Result<()>,
    ) -> Result<()> {
        let reading = Reading {
            pass: &self.pass,
            sort_memory_bytes: self.repository.settings.sort_memory_bytes,
            keep: self.keeps(dataset),
        };
        if let Some(input) =
            self.inputs.all.iter_mut().find(|input| input.dataset == dataset && !input.is_raw)
        {
            return read(
                &mut *input.records(None, reading)?,
                &mut self.channels,
                &mut self.totals.rejects,
            );
        }
        // No view writes what it reads, so the spool can be spared meanwhile.
        let channel = self.repository.definition.views.channel(dataset);
        let spool = self.channels[channel].spool.take().expect("what is read later is spooled");
        read(&mut spool.records(), &mut self.channels, &mut self.totals.rejects)?;
        self.channels[channel].spool = Some(spool);
        Ok(())
    }

    fn scan(&mut self, dataset: Dataset, stage: &Stage) -> Result<()> {
        let (repository, pass, program) =
            (self.repository, &self.pass.clone(), &self.repository.definition.views);
        let record_len = program.catalog.shape(dataset).expect("the views are sound").len();
        let (most, fans_out) = ((pass.range_bytes / record_len).max(1) as u64, stage.fans_out());
        self.read(dataset, |records, channels, rejects| {
            let (origin, total) = (records.origin(), records.expected_len());
            let (mut number, mut first, mut prior, mut ended) = (0, 0, Vec::new(), false);
            let take = |batch: &mut Batch| {
                let count =
                    if fans_out { (first / SMALL_BATCH_SHARE).clamp(1, most) } else { most };
                batch.records.resize(if ended { 0 } else { count as usize * record_len }, 0);
                let len = if ended { 0 } else { records.read(&mut batch.records)? };
                ended |= len < batch.records.len();
                batch.records.truncate(len);
                (batch.number, batch.first) = (number, first);
                batch.prior = std::mem::replace(
                    &mut prior,
                    batch.records[len.saturating_sub(record_len)..].to_vec(),
                );
                (number, first) = (number + 1, first + (len / record_len) as u64);
                let done = first * record_len as u64;
                pass.progress
                    .iter()
                    .for_each(|report| report(done, if len == 0 { Some(done) } else { total }));
                Ok(len > 0)
            };
            let work = |batch: &mut Batch, out: &mut Streams, flush: Flush<Streams>| {
                stage.scan(
                    batch,
                    &origin,
                    Gather::new(out, flush, program.channels(), 2 * pass.range_bytes),
                )
            };
            ordered::run(for_stage(pass, stage).threads_for(record_len), take, work, |out| {
                out.drain(|channel, bytes| emit(repository, channels, rejects, channel, bytes))
            })
        })
    }

    /// Only the last merge stores. An earlier one leaves out the entities that its views do not use.
    pub fn merge(&mut self, number: usize, stage: &Stage) -> Result<()> {
        let Self {
            repository,
            request,
            plan,
            pass,
            inputs,
            staged_feeds,
            updates,
            channels,
            totals,
            ..
        } = self;
        let (step, stores, rejects) =
            (&plan.steps[number], number == plan.last_merge(), &mut totals.rejects);
        let pass = &for_stage(pass, stage);
        let definition = &repository.definition;
        let reading = Reading {
            pass,
            sort_memory_bytes: repository.settings.sort_memory_bytes,
            keep: !stores,
        };
        let demands: Vec<_> =
            (0..updates.len()).map(|entity| step.demand(&definition.views, entity)).collect();
        let mut files: Vec<Vec<Box<dyn Records>>> = updates.iter().map(|_| Vec::new()).collect();
        for input in inputs.all.iter_mut().filter(|input| !input.is_raw) {
            if let Dataset::Entity(at) = input.dataset
                && (stores || demands[at].is_used)
            {
                let entity = &definition.entities[at];
                files[at].push(
                    input.records(Some((entity, &feed::rules(entity, request, true)?)), reading)?,
                );
            }
        }
        let mut are_fed = vec![false; updates.len()];
        for StagedFeed { entity, origin, partition } in &*staged_feeds {
            are_fed[*entity] |= partition.is_some() || definition.entities[*entity].feed.full;
            files[*entity].extend(
                partition.iter().map(|partition| Box::new(partition.stream(origin.clone())) as _),
            );
        }
        let lanes = (updates.iter().zip(&mut files).zip(demands).zip(are_fed))
            .map(|(((update, files), demand), is_fed)| {
                update.lane(request, files, demand, (stores, is_fed))
            })
            .collect::<Result<_>>()?;
        totals.tallies = pass.visit(lanes, stage, |outlet, records| match outlet {
            Outlet::Lane(lane, slot) if stores => updates[lane].write(slot, records),
            Outlet::Lane(..) => Ok(()),
            Outlet::Channel(channel) => emit(repository, channels, rejects, channel, records),
        })?;
        Ok(())
    }
}

fn for_stage<'p>(pass: &Pass<'p>, stage: &Stage) -> Pass<'p> {
    Pass { threads: if stage.is_serial() { 1 } else { pass.threads }, ..pass.clone() }
}

fn emit(
    repository: &Repository,
    channels: &mut [Channel],
    rejects: &mut Rejects,
    channel: usize,
    bytes: &[u8],
) -> Result<()> {
    let (definition, program) = (&repository.definition, &repository.definition.views);
    if channel == program.trace_channel() {
        repository.settings.trace.iter().for_each(|trace| trace(bytes));
        return Ok(());
    } else if channel != program.rejects_channel() {
        return channels[channel].write(bytes);
    }
    Rejection::decode(bytes).try_for_each(|(number, rejection)| {
        rejects.add(
            definition,
            program.catalog.datasets().nth(number).expect("it is a dataset's"),
            rejection,
        )
    })
}
