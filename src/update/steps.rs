//! Goes through a plan's steps, bringing each its input and taking its output.

use std::ops::Range;

use super::channel::Channel;
use super::entity::LaneRequest;
use super::feed::Reading;
use super::intake::Intaker;
use super::results::Results;
use super::{Inputs, Request, Update};
use crate::error::Result;
use crate::merge::Pass;
use crate::parallel::lock;
use crate::parallel::ordered::{self, Flush, Unlocked};
use crate::record::{Gather, Gathered, Records, Section};
use crate::view::{Batch, Dataset, Root, Stage, Step};

/// Where one record may set off much work, a batch has at most this share of the records so far.
/// That lets threads share even a short file.
const SMALL_BATCH_SHARE: u64 = 64;

impl Update<'_, '_> {
    /// Takes the inputs through their intakes, and has the source exits deliver.
    pub fn take_in(&mut self) -> Result<()> {
        let (definition, request) = (self.request.definition, self.request.options);
        let mut intaker = Intaker {
            definition,
            request,
            scratch: &self.pass.scratch,
            pools: self.pools,
            rejects: &mut self.results.totals.rejects,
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
                    self.results.entities[entity].has_rejects |= has_rejects;
                }
            }
        }
        for (exit, entity) in request.delivering_exits(definition) {
            self.inputs.add_built(
                Dataset::Entity(entity),
                intaker.deliver(exit, entity)?.spool,
                0,
                request,
            )?;
        }
        Ok(())
    }

    pub(super) fn run_steps(&mut self, numbers: Range<usize>) -> Result<()> {
        numbers.into_iter().try_for_each(|number| self.run_step(number))
    }

    fn run_step(&mut self, number: usize) -> Result<()> {
        let request = self.request;
        let program = &request.definition.views;
        let step = &request.plan.steps[number];
        let mut fed = step.written(program);
        fed.retain(|dataset| matches!(dataset, Dataset::Entity(_)));
        for &entity in &fed {
            self.results.channels[program.channel(entity)] =
                Channel::spooled(feed_name(request, step, entity), &self.pass.scratch)?;
        }
        self.start_step(number)?;
        let stage = Stage::new(&self.views, step)?;
        let pass = pass_for(&stage, &self.pass);
        match step.root {
            Root::Merge => merge(request, number, &stage, &pass, self.inputs, &mut self.results)?,
            Root::Scan(dataset) => {
                let mut records = records_of(request, dataset, &pass, self.inputs, &self.results)?;
                let record_len = program.catalog.shape(dataset).expect("the views are sound").len();
                scan(&mut *records, record_len, &stage, &pass, &mut self.results)?
            }
        }
        write_summaries(stage, &pass, &mut self.results)?;
        for entity in fed {
            let channel = std::mem::take(&mut self.results.channels[program.channel(entity)]);
            let spool = channel.spool.expect("it was opened above");
            self.inputs.add_built(entity, spool, 0, request.options)?;
            // A record that was rejected on its way may have been meant for this entity.
            if let (Dataset::Entity(at), Root::Scan(input)) = (entity, step.root) {
                let has_rejects = self.results.totals.rejects.count(input) > 0;
                self.results.entities[at].has_rejects |= has_rejects;
            }
        }
        Ok(())
    }

    /// Tells the watch that step number `number` begins, and loads what its views search.
    pub(super) fn start_step(&mut self, number: usize) -> Result<()> {
        let request = self.request;
        *lock(&self.watch.progress) = (number + 1, 0, None);
        for dataset in request.plan.steps[number].searched(&request.definition.views) {
            if !self.views.is_loaded(dataset) {
                let mut records =
                    records_of(request, dataset, &self.pass, self.inputs, &self.results)?;
                self.views.load(dataset, &mut *records)?;
            }
        }
        Ok(())
    }
}

/// What messages and the report call the records that `step` writes to `entity`.
fn feed_name(request: &Request, step: &Step, entity: Dataset) -> String {
    let program = &request.definition.views;
    let views = step.views().map(|view| &program.views[view]);
    let writers = views.filter(|view| view.uses.writes.contains(&entity));
    let writers: Vec<_> = writers.map(|view| format!("`{}`", view.name)).collect();
    format!("what {} wrote to `{}`", writers.join(" and "), program.catalog.name(entity))
}

pub fn pass_for(stage: &Stage, pass: &Pass) -> Pass {
    if stage.is_serial() { pass.on_one_thread() } else { pass.clone() }
}

/// The records of a file, or of a channel that earlier steps filled.
fn records_of<'i>(
    request: &Request,
    dataset: Dataset,
    pass: &Pass,
    inputs: &'i mut Inputs,
    results: &Results,
) -> Result<Box<dyn Records + 'i>> {
    let program = &request.definition.views;
    let is_needed_later = request.steps().end < request.plan.steps.len();
    let keep = is_needed_later || request.plan.readings(program, dataset) > 1;
    let reading = Reading { pass, sort_memory_bytes: request.settings.sort_memory_bytes, keep };
    if let Some(input) = inputs.all.iter_mut().find(|it| it.dataset == dataset && !it.is_raw) {
        return input.records(None, reading);
    }
    let spool = results.channels[program.channel(dataset)].spool.as_ref();
    let spool = spool.expect("what is read later is spooled");
    Ok(Box::new(Section {
        file: spool.file.clone(),
        bytes: 0..spool.file.len(),
        origin: spool.origin.clone(),
    }))
}

fn scan(
    records: &mut dyn Records,
    record_len: usize,
    stage: &Stage,
    pass: &Pass,
    results: &mut Results,
) -> Result<()> {
    let most = (pass.range_bytes / record_len).max(1) as u64;
    let fans_out = stage.fans_out();
    let channels = results.channels.len();
    let (origin, total) = (records.origin(), records.expected_len());
    let (mut number, mut first, mut prior, mut ended) = (0, 0, Vec::new(), false);
    let take = |batch: &mut Batch| {
        let count = if fans_out { (first / SMALL_BATCH_SHARE).clamp(1, most) } else { most };
        batch.records.resize(if ended { 0 } else { count as usize * record_len }, 0);
        let len = if ended { 0 } else { records.read(&mut batch.records)? };
        ended |= len < batch.records.len();
        batch.records.truncate(len);
        (batch.number, batch.first) = (number, first);
        batch.prior =
            std::mem::replace(&mut prior, batch.records[len.saturating_sub(record_len)..].to_vec());
        (number, first) = (number + 1, first + (len / record_len) as u64);
        let done = first * record_len as u64;
        pass.report_progress(done, if len == 0 { Some(done) } else { total });
        Ok(len > 0)
    };
    let work = |batch: &mut Batch, out: &mut Gathered, flush: Flush<Gathered>| {
        stage.scan(batch, &origin, Gather::new(out, flush, channels, 2 * pass.range_bytes))
    };

    let unlocked = Unlocked { read_ahead: &|| (), write: &Gathered::write };
    ordered::run_with(pass.threads_for(record_len), take, work, |out| out.place(results), unlocked)
}

/// Only the last merge stores. An earlier one leaves out the feeds that its views do not use.
pub fn merge(
    request: &Request,
    number: usize,
    stage: &Stage,
    pass: &Pass,
    inputs: &mut Inputs,
    results: &mut Results,
) -> Result<()> {
    let Request { definition, options, plan, .. } = *request;
    let stores = number == plan.last_merge();
    let demand = |entity| plan.steps[number].demand(&definition.views, entity);
    let reading =
        Reading { pass, sort_memory_bytes: request.settings.sort_memory_bytes, keep: !stores };
    let mut files: Vec<Vec<Box<dyn Records>>> =
        results.entities.iter().map(|_| Vec::new()).collect();
    let mut are_fed = vec![false; files.len()];
    for input in inputs.all.iter_mut().filter(|input| !input.is_raw) {
        if let Dataset::Entity(at) = input.dataset
            && (stores || demand(at).is_used)
        {
            let entity = &definition.entities[at];
            let records = input.records(Some((entity, &options.feed_rules(entity)?)), reading)?;
            are_fed[at] |= entity.feed.full || records.expected_len() != Some(0);
            files[at].push(records);
        }
    }
    for (at, origin, partition) in &inputs.planned {
        are_fed[*at] |= partition.is_some() || definition.entities[*at].feed.full;
        files[*at].extend(partition.iter().map(|it| Box::new(it.stream(origin.clone())) as _));
    }
    let lanes = results.entities.iter().zip(&mut files).enumerate().map(|(at, (entity, files))| {
        let files = files.iter_mut().map(|file| &mut **file as _).collect();
        entity.lane(options, LaneRequest { files, is_fed: are_fed[at], demand: demand(at), stores })
    });
    let lanes = lanes.collect::<Result<_>>()?;
    results.totals.tallies = pass.visit(lanes, stage, results)?;
    Ok(())
}

/// Ends a step whose input has ended.
pub fn write_summaries(stage: Stage, pass: &Pass, results: &mut Results) -> Result<()> {
    let channels = results.channels.len();
    let mut flush = |out: &mut Gathered| out.place(results).and_then(|()| out.write());
    stage.finish(Gather::new(&mut Gathered::default(), &mut flush, channels, pass.range_bytes))
}
