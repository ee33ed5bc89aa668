//! The work that a roll and a run share: from open inputs to new files and a report.

use std::collections::BTreeMap;

use super::Roll;
use super::feed::Inputs;
use super::outputs::{Folder, Outputs, Written};
use super::steps::Steps;
use super::update::Update;
use crate::error::Result;
use crate::job::calendar::Moves;
use crate::job::repository::Partitions;
use crate::job::{Report, Repository};
use crate::merge::Tier;
use crate::record::Scratch;
use crate::store::{Manifest, Transaction};
use crate::view::{self, Medium, Plan, RunOptions, Trace};

pub struct Job<'a> {
    pub repository: &'a Repository,
    pub request: &'a Roll,
    pub plan: &'a Plan,
    pub moves: Moves,
    pub transaction: Option<&'a Transaction<'a>>,
    pub folder: Folder<'a>,
}

impl Job<'_> {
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
        let pass = repository
            .pass(transaction.map_or_else(Scratch::system, |_| repository.store.scratch()));
        let trace =
            (!request.trace.is_empty()).then(|| Trace::new(&definition.views, &request.trace));
        let options = RunOptions {
            date: request.date,
            parameters: &request.parameters,
            trace: trace.transpose()?,
            scratch: pass.scratch.clone(),
            summary_bytes: definition.max_summary_bytes / pass.threads_for(0).max(1),
            lookup_bytes: definition.max_lookup_bytes,
        };
        let mut run = view::Run::new(&definition.views, plan, options)?;
        let outputs = Outputs { repository, folder };
        let mut channels = outputs.open(plan, &pass.scratch)?;
        let mut updates: Vec<_> = (definition.entities.iter())
            .map(|entity| Update::new(entity, &partitions[&*entity.name], moves, transaction))
            .collect();
        let steps = Steps {
            repository,
            request,
            pass: &pass,
            inputs,
            updates: &mut updates,
            channels: &mut channels,
        };
        let tallies = steps.run(&mut run).map_err(|error| inputs.explain(error))?;

        let (feeds, files) = inputs.reports()?;
        let mut entities = BTreeMap::new();
        for (update, tally) in updates.into_iter().zip(tallies) {
            let name = update.name();
            let stored = manifest.entities.get_mut(name).expect("the manifest conforms");
            let fed = feeds.get(name).into_iter().flatten().map(|file| file.records).sum();
            entities
                .insert(name.to_owned(), update.finish(tally, fed, request.allow_deletes, stored)?);
        }
        let mut written = outputs.close(channels)?;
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
        };
        Ok((report, written))
    }
}
