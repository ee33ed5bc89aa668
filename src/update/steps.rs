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
use crate::ids::EntityId;
use crate::merge::{Finder, Pass};
use crate::parallel::lock;
use crate::parallel::watch::StepProgress;
use crate::record::{Gather, Gathered, Mapping, Records};
use crate::view::{Dataset, EntityFacts, Root, Stage, Step};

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
        for entity in step.exposes.iter().map(|&id| Dataset::Entity(id)) {
            let name = format!("what was accepted of {}", program.catalog.describe(entity));
            self.results.channels[program.channel(entity)] =
                Channel::spooled(name, record_len(program, entity), &self.pass.scratch)?;
        }
        self.start_step(number)?;
        if step.root.is_merge() {
            self.learn_feed_facts(number)?;
        }
        let stage = Stage::new(&self.views, step)?;
        let pass = pass_for(&stage, &self.pass);
        match step.root {
            Root::Merge(_) => {
                merge(request, number, &stage, &pass, &mut self.inputs, &mut self.results)?
            }
            Root::Scan(dataset) => {
                let records =
                    records_of(request, dataset, &self.pass, &mut self.inputs, &mut self.results)?;
                scan(dataset, &*records, &stage, &pass, &mut self.results)?;
            }
        }
        write_summaries(stage, &pass, &mut self.results)?;
        for entity in fed {
            let channel = std::mem::take(&mut self.results.channels[program.channel(entity)]);
            let spool = channel.spool.expect("it was opened above");
            self.inputs.add_written(entity, &spool)?;
        }
        for &entity in &step.exposes {
            let channel = std::mem::take(
                &mut self.results.channels[program.channel(Dataset::Entity(entity))],
            );
            let accepted = channel.spool.expect("it was opened above").file.into_mapping()?;
            self.add_finder(entity, Some(accepted));
        }
        Ok(())
    }

    /// Lets views search an entity's stored files, as they stood or with what has been `accepted`.
    fn add_finder(&mut self, entity: EntityId, accepted: Option<Mapping>) {
        let EntityFacts { name, rules, whole_key, .. } =
            &self.request.definition.views.catalog.entities[entity];
        let is_before = accepted.is_none();
        let finder = Finder::new(rules, whole_key, &self.request.partitions[&**name], accepted);
        self.views.finders.insert((entity, is_before), finder);
    }

    /// Tells the watch that step number `number` begins, and loads what its views search.
    pub(super) fn start_step(&mut self, number: usize) -> Result<()> {
        let request = self.request;
        *lock(&self.watch.progress) = StepProgress { step: number + 1, ..StepProgress::default() };
        let found = request.plan.steps[number].finds_stored(&request.definition.views);
        found
            .into_iter()
            .filter(|&(_, is_before)| is_before)
            .for_each(|(entity, _)| self.add_finder(entity, None));
        for dataset in request.plan.steps[number].searched(&request.definition.views) {
            if !self.views.is_loaded(dataset) {
                let records =
                    records_of(request, dataset, &self.pass, &mut self.inputs, &mut self.results)?;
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
    pass: &Pass,
    inputs: &'i mut Inputs,
    results: &mut Results,
) -> Result<Box<dyn Records + 'i>> {
    let program = &request.definition.views;
    let has_later_part = request.steps().end < request.plan.steps.len();
    inputs.prepare(dataset, has_later_part || request.plan.readings(program, dataset) > 1)?;
    if let Some(records) = inputs.of(dataset).find_map(Input::records) {
        return Ok(records);
    }
    let channel = &mut results.channels[program.channel(dataset)];
    channel.sort(request, dataset, pass)?;
    Ok(Box::new(channel.spool.as_ref().expect("what is read later is spooled").records()))
}

/// Runs the merge that is step `number`. Only a family's last merge stores, and an earlier one leaves out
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
    let step = &plan.steps[number];
    let merges = |entity| step.merges(&definition.views, entity);
    let stores = |entity| merges(entity) && plan.stores(number);
    let demand = |entity| step.demand(&definition.views, entity);
    let mut feeds = Vec::new();
    for id in definition.entities.keys().filter(|&id| stores(id) || demand(id).is_used) {
        inputs.prepare(Dataset::Entity(id), !stores(id))?;
    }
    for (id, entity) in definition.entities.iter_enumerated() {
        let is_read = stores(id) || demand(id).is_used;
        let own: Vec<_> = inputs.of(Dataset::Entity(id)).filter(|_| is_read).collect();
        let files: Vec<_> = own.iter().filter_map(|input| input.records()).collect();
        // An empty full feed deletes every key.
        let is_fed = own.iter().any(|input| entity.feed.full || !input.is_empty());
        feeds.push((files, is_fed));
    }
    let lanes =
        results.entities.iter_enumerated().zip(&feeds).map(|((id, entity), (files, is_fed))| {
            let files = files.iter().map(|file| &**file).collect();
            entity.lane(
                options,
                LaneRequest { files, is_fed: *is_fed, demand: demand(id), stores: stores(id) },
            )
        });
    let lanes = lanes.collect::<Result<_>>()?;
    let tallies = definition.entities.keys().zip(pass.visit(lanes, stage, results)?);
    tallies
        .filter(|&(id, _)| merges(id))
        .for_each(|(id, tally)| results.totals.tallies[id] = tally);
    Ok(())
}

/// Ends a step whose input has ended.
pub fn write_summaries(stage: Stage, pass: &Pass, results: &mut Results) -> Result<()> {
    let channels = results.channels.len();
    let mut flush = |out: &mut Gathered| out.place(results).and_then(|()| out.write());
    stage.finish(Gather::new(&mut Gathered::default(), &mut flush, channels, pass.range_bytes))
}
