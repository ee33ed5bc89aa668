//! Goes through a plan's steps, bringing each its input and taking its output.

use super::Roll;
use super::feed::{self, Inputs, Reading};
use super::outputs::Channel;
use super::update::Update;
use crate::error::Result;
use crate::job::Repository;
use crate::merge::{Outlet, Pass, Tally};
use crate::record::ordered::{self, Flush};
use crate::record::{Gather, Records, Streams};
use crate::view::{Batch, Dataset, Root, Run, Stage, Step};

/// Where one record may set off much work, a batch has at most this share of the records so far.
/// That lets threads share even a short file.
const SMALL_BATCH_SHARE: u64 = 64;

pub struct Steps<'s, 'i, 'u> {
    pub repository: &'s Repository,
    pub request: &'s Roll,
    pub pass: &'s Pass<'s>,
    pub inputs: &'s mut Inputs<'i>,
    pub updates: &'s mut [Update<'u>],
    /// By dataset.
    pub channels: &'s mut [Channel],
}

impl Steps<'_, '_, '_> {
    /// Returns each entity's counts.
    pub fn run(mut self, run: &mut Run) -> Result<Vec<Tally>> {
        let (program, plan, mut tallies) = (run.program, run.plan, Vec::new());
        for (number, step) in plan.steps.iter().enumerate() {
            for dataset in step.searched(program) {
                if !run.is_loaded(dataset) {
                    let keep = plan.readings(program, dataset) > 1;
                    self.read(dataset, keep, |records, _| run.load(dataset, records))?;
                }
            }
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
            let stage = Stage::new(run, step)?;
            match step.root {
                Root::Merge => tallies = self.merge(step, &stage, number == plan.last_merge())?,
                Root::Scan(dataset) => {
                    self.scan(dataset, plan.readings(program, dataset) > 1, &stage)?
                }
            }
            let (mut streams, limit_bytes) = (Streams::default(), self.pass.range_bytes);
            let mut flush =
                |streams: &mut Streams| streams.drain(|channel, bytes| self.emit(channel, bytes));
            stage.finish(Gather::new(
                &mut streams,
                &mut flush,
                program.trace_channel() + 1,
                limit_bytes,
            ))?;
            for entity in built {
                let spool = self.channels[program.channel(entity)]
                    .spool
                    .take()
                    .expect("it was opened above");
                self.inputs.add_built(entity, spool, self.request)?;
            }
        }
        Ok(tallies)
    }

    fn emit(&mut self, channel: usize, bytes: &[u8]) -> Result<()> {
        emit(self.repository, self.channels, channel, bytes)
    }

    /// Hands `read` the records of a file, or of a channel that earlier steps filled.
    fn read(
        &mut self,
        dataset: Dataset,
        keep: bool,
        read: impl FnOnce(&mut dyn Records, &mut [Channel]) -> Result<()>,
    ) -> Result<()> {
        let reading = Reading {
            pass: self.pass,
            sort_memory_bytes: self.repository.settings.sort_memory_bytes,
            keep,
        };
        if let Some(input) = self.inputs.all.iter_mut().find(|input| input.dataset == dataset) {
            return read(&mut *input.records(None, reading)?, self.channels);
        }
        // No view writes what it reads, so the spool can be spared meanwhile.
        let channel = self.repository.definition.views.channel(dataset);
        let spool = self.channels[channel].spool.take().expect("what is read later is spooled");
        read(&mut spool.records(), self.channels)?;
        self.channels[channel].spool = Some(spool);
        Ok(())
    }

    fn scan(&mut self, dataset: Dataset, keep: bool, stage: &Stage) -> Result<()> {
        let (repository, pass, program) =
            (self.repository, self.pass, &self.repository.definition.views);
        let record_len = program.catalog.shape(dataset).expect("the views are sound").len();
        let (most, fans_out) = ((pass.range_bytes / record_len).max(1) as u64, stage.fans_out());
        self.read(dataset, keep, |records, channels| {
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
                repository.settings.report(done, if len == 0 { Some(done) } else { total });
                Ok(len > 0)
            };
            let work = |batch: &mut Batch, out: &mut Streams, flush: Flush<Streams>| {
                stage.scan(
                    batch,
                    &origin,
                    Gather::new(out, flush, program.trace_channel() + 1, 2 * pass.range_bytes),
                )
            };
            ordered::run(pass.threads_for(record_len), take, work, |out| {
                out.drain(|channel, bytes| emit(repository, channels, channel, bytes))
            })
        })
    }

    /// Only the last merge `stores`. An earlier one leaves out the entities that its views do not use.
    fn merge(&mut self, step: &Step, stage: &Stage, stores: bool) -> Result<Vec<Tally>> {
        let Self { repository, request, pass, inputs, updates, channels } = self;
        let definition = &repository.definition;
        let reading = Reading {
            pass,
            sort_memory_bytes: repository.settings.sort_memory_bytes,
            keep: !stores,
        };
        let demands: Vec<_> =
            (0..updates.len()).map(|entity| step.demand(&definition.views, entity)).collect();
        let mut files: Vec<Vec<Box<dyn Records>>> = updates.iter().map(|_| Vec::new()).collect();
        for input in &mut inputs.all {
            if let Dataset::Entity(at) = input.dataset
                && (stores || demands[at].is_used)
            {
                let entity = &definition.entities[at];
                files[at].push(
                    input.records(Some((entity, &feed::rules(entity, request, true)?)), reading)?,
                );
            }
        }
        let lanes = (updates.iter().zip(&mut files).zip(demands))
            .map(|((update, files), demand)| update.lane(request, files, demand, stores))
            .collect::<Result<_>>()?;
        pass.visit(lanes, stage, |outlet, records| match outlet {
            Outlet::Lane(lane, slot) if stores => updates[lane].write(slot, records),
            Outlet::Lane(..) => Ok(()),
            Outlet::Channel(channel) => emit(repository, channels, channel, records),
        })
    }
}

/// The channel after the datasets' is the trace.
fn emit(
    repository: &Repository,
    channels: &mut [Channel],
    channel: usize,
    bytes: &[u8],
) -> Result<()> {
    match channels.get_mut(channel) {
        Some(channel) => channel.write(bytes)?,
        None => repository.settings.trace.iter().for_each(|trace| trace(bytes)),
    }
    Ok(())
}
