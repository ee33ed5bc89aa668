//! The merge of one shard.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::handover::{Prepared, StoredFeed, Worked};
use crate::error::Result;
use crate::record::Sink;
use crate::update::channel::OutputFile;
use crate::update::input::Input;
use crate::update::{GivenFiles, Request, Update, steps};
use crate::view::{Dataset, Stage};

impl Update<'_> {
    /// Merges the common keys between `keys`, to which the request's partitions are narrowed.
    pub fn merge_shard<Asked>(
        request: &Request,
        prepared: &Prepared<Asked>,
        keys: [Option<&[u64]>; 2],
    ) -> Result<Worked> {
        let files = request.new_files().expect("a plan has files");
        Update::with(request, GivenFiles::default(), |mut update| {
            let Request { definition, store, plan, .. } = *update.request;
            let merge = plan.last_merge();
            for StoredFeed { entity, origin, partition } in &prepared.feeds {
                let open = |entry| {
                    let mut partition =
                        store.open_partition(entry, &definition.entities[*entity].rules)?;
                    partition.narrow(keys).map(|()| partition)
                };
                let partition = partition.as_ref().map(open).transpose()?;
                update
                    .inputs
                    .add(Dataset::Entity(*entity), Input::Planned(origin.clone(), partition));
            }
            let program = &definition.views;
            let searched = plan.steps[merge].searched(program);
            update.resume(prepared, |channel| {
                searched.iter().any(|&dataset| program.channel(dataset) == channel)
            })?;
            update.start_step(merge)?;
            let stage = Stage::new(&update.views, &plan.steps[merge])?;
            let pass = steps::pass_for(&stage, &update.pass);
            steps::merge(request, merge, &stage, &pass, &mut update.inputs, &mut update.results)?;
            let mut summaries = BTreeMap::new();
            stage.hand_over(|summary, row| {
                let file = match summaries.entry(summary) {
                    Entry::Occupied(file) => file.into_mut(),
                    Entry::Vacant(none) => {
                        none.insert(files.output(format!("summary-{summary}.dat"))?)
                    }
                };
                file.write(row)
            })?;
            let pieces = update.save_channels()?;
            let mut results = update.close()?;
            let expired = results.entities.iter_mut().map(|entity| match entity.expired.take() {
                Some((_, OutputFile::Staged(file))) => file.finish().map(Some),
                _ => Ok(None),
            });
            let expired = expired.collect::<Result<_>>()?;
            let summaries =
                summaries.into_iter().map(|(summary, file)| Ok((summary, file.finish()?)));
            let tiers = results.entities.into_iter().map(|entity| entity.hand_over());
            Ok(Worked {
                summaries: summaries.collect::<Result<_>>()?,
                tiers: tiers.collect::<Result<_>>()?,
                expired,
                totals: results.totals,
                pieces,
            })
        })
    }
}
