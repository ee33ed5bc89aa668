//! Adds the shards up, and does all that comes after the merge.

use super::handover::{Prepared, Worked};
use crate::error::Result;
use crate::record::Sink;
use crate::update::{GivenFiles, Request, Update, Updated, steps};
use crate::view::Stage;

impl Update<'_> {
    /// `shards` are in the order of their keys.
    pub fn join_shards<Asked>(
        request: &Request,
        prepared: Prepared<Asked>,
        shards: Vec<Worked>,
    ) -> Result<Updated> {
        let Request { definition, store, plan, .. } = *request;
        let merge = plan.last_merge();
        Update::with(request, GivenFiles::default(), |mut update| {
            update.resume(&prepared, |_| true)?;
            update.results.totals = prepared.totals;
            update.start_step(merge)?;
            let stage = Stage::new(&update.views, &plan.steps[merge])?;
            let results = &mut update.results;
            for (shard, worked) in shards.into_iter().enumerate() {
                results.totals.add(definition, worked.totals)?;
                for piece in worked.pieces {
                    results.channels[piece.channel].write(&store.open_output(&piece.file)?)?;
                }
                for (summary, file) in worked.summaries {
                    stage.take_over(summary, &store.open_output(&file)?)?;
                }
                for (entity, piece) in results.entities.iter_mut().zip(&worked.expired) {
                    if let Some(((_, file), piece)) = entity.expired.as_mut().zip(piece.as_ref()) {
                        file.write(&store.open_output(piece)?)?;
                    }
                }
                for (entity, slots) in results.entities.iter_mut().zip(worked.tiers) {
                    entity.take_over(shard, slots)?;
                }
            }
            steps::write_summaries(stage, &update.pass, results)?;
            update.run_steps(merge + 1..plan.steps.len())?;
            update.finish(prepared.received)
        })
    }
}
