//! Goes through a plan's steps, bringing each its input and taking its output.

use std::ops::Range;

use super::channel::{Channel, record_len};
use super::entity::LaneRequest;
use super::input::Input;
use super::inputs::Inputs;
use super::results::Results;
use super::scan::scan;
use super::{Request, Update};
use crate::error::Result;
use crate::merge::Pass;
use crate::parallel::lock;
use crate::parallel::watch::StepProgress;
use crate::record::{Gather, Gathered, Records};
use crate::view::{Dataset, Root, Stage, Step};

impl Update<'_> {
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
            self.results.channels[program.channel(entity)] = Channel::spooled(
                feed_name(request, step, entity),
                record_len(program, entity),
                &self.pass.scratch,
            )?;
        }
        self.start_step(number)?;
        if step.root == Root::Merge {
            self.learn_feed_facts(number)?;
        }
        let stage = Stage::new(&self.views, step)?;
        let pass = pass_for(&stage, &self.pass);
        match step.root {
            Root::Merge => {
                merge(request, number, &stage, &pass, &mut self.inputs, &mut self.results)?
            }
            Root::Scan(dataset) => {
                let records = records_of(request, dataset, &mut self.inputs, &self.results)?;
                scan(dataset, &*records, &stage, &pass, &mut self.results)?;
            }
        }
        write_summaries(stage, &pass, &mut self.results)?;
        for entity in fed {
            let channel = std::mem::take(&mut self.results.channels[program.channel(entity)]);
            let spool = channel.spool.expect("it was opened above");
            self.inputs.add_written(entity, &spool)?;
        }
        Ok(())
    }

    /// Tells the watch that step number `number` begins, and loads what its views search.
    pub(super) fn start_step(&mut self, number: usize) -> Result<()> {
        let request = self.request;
        *lock(&self.watch.progress) = StepProgress { step: number + 1, ..StepProgress::default() };
        for dataset in request.plan.steps[number].searched(&request.definition.views) {
            if !self.views.is_loaded(dataset) {
                let records = records_of(request, dataset, &mut self.inputs, &self.results)?;
                self.views.load(dataset, &*records)?;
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
    inputs: &'i mut Inputs,
    results: &Results,
) -> Result<Box<dyn Records + 'i>> {
    let program = &request.definition.views;
    let has_later_part = request.steps().end < request.plan.steps.len();
    inputs.prepare(dataset, has_later_part || request.plan.readings(program, dataset) > 1)?;
    if let Some(records) = inputs.of(dataset).find_map(Input::records) {
        return Ok(records);
    }
    let spool = results.channels[program.channel(dataset)].spool.as_ref();
    Ok(Box::new(spool.expect("what is read later is spooled").records()))
}

/// Runs the merge that is step `number`. Only the last merge stores, and an earlier one leaves out
/// the feeds that its views do not use.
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
    let mut feeds = Vec::new();
    for id in definition.entities.keys().filter(|&id| stores || demand(id).is_used) {
        inputs.prepare(Dataset::Entity(id), !stores)?;
    }
    for (id, entity) in definition.entities.iter_enumerated() {
        let is_read = stores || demand(id).is_used;
        let own: Vec<_> = inputs.of(Dataset::Entity(id)).filter(|_| is_read).collect();
        let files: Vec<_> = own.iter().filter_map(|input| input.records()).collect();
        // An empty full feed deletes every key.
        let is_fed = own.iter().any(|input| entity.feed.full || !input.is_empty());
        feeds.push((files, is_fed));
    }
    let lanes =
        results.entities.iter_enumerated().zip(&feeds).map(|((id, entity), (files, is_fed))| {
            let files = files.iter().map(|file| &**file).collect();
            entity.lane(options, LaneRequest { files, is_fed: *is_fed, demand: demand(id), stores })
        });
    let lanes = lanes.collect::<Result<_>>()?;
    results.totals.tallies = pass.visit(lanes, stage, results)?.into();
    Ok(())
}

/// Ends a step whose input has ended.
pub fn write_summaries(stage: Stage, pass: &Pass, results: &mut Results) -> Result<()> {
    let channels = results.channels.len();
    let mut flush = |out: &mut Gathered| out.place(results).and_then(|()| out.write());
    stage.finish(Gather::new(&mut Gathered::default(), &mut flush, channels, pass.range_bytes))
}
