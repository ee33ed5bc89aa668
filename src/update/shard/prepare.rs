//! All that comes before a sharded update's merge.

use super::handover::{Piece, Prepared, StoredFeed};
use crate::error::Result;
use crate::merge::{Inspector, Tier};
use crate::record::{Records, Sink, pour};
use crate::store::NewFiles;
use crate::update::{GivenFiles, Request, Update};
use crate::view::{Dataset, Root, Step};

impl Update<'_> {
    /// Runs the steps before the merge, and keeps `asked` with their results.
    pub fn prepare_shards<Asked>(
        request: &Request,
        given: GivenFiles,
        shards: usize,
        asked: Asked,
    ) -> Result<Prepared<Asked>> {
        let files = request.new_files().expect("a plan has files");
        Update::with(request, given, |mut update| {
            let (feeds, mut pieces) = update.read_inputs(|update| {
                update.run_steps(request.steps())?;
                update.learn_feed_facts(request.plan.last_merge())?;
                update.store_inputs(files)
            })?;
            let received = update.inputs.received()?;
            pieces.extend(update.save_channels()?);
            let bounds = update.cut(&feeds, shards)?;
            let results = update.close()?;
            Ok(Prepared {
                version: env!("CARGO_PKG_VERSION").to_owned(),
                fingerprint: request.definition.fingerprint.clone(),
                request: asked,
                received,
                bounds,
                feeds,
                feed_facts: results.entities.into_iter().map(|entity| entity.feed_facts).collect(),
                totals: results.totals,
                pieces,
            })
        })
    }

    /// Copies the feeds into the store, and the plain files that later steps need.
    fn store_inputs(&mut self, files: &NewFiles) -> Result<(Vec<StoredFeed>, Vec<Piece>)> {
        let Request { definition, options, plan, .. } = *self.request;
        let program = &definition.views;
        let threads = self.inputs.threads();
        let mut feeds = Vec::new();
        let mut pieces = Vec::new();
        for number in 0..self.inputs.entries.len() {
            let dataset = self.inputs.entries[number].dataset;
            self.inputs.prepare(dataset, false)?;
            let Some(records) = self.inputs.entries[number].input.records() else { continue };
            let origin = records.origin();
            let needs_it = |step: &Step| {
                step.root == Root::Scan(dataset) || step.searched(program).contains(&dataset)
            };
            if let Dataset::Entity(id) = dataset {
                let entity = &definition.entities[id];
                let rules = &entity.rules;
                let unique = options.feed_rules(entity)?.is_unique(rules);
                let inspector = Inspector { rules, origin: &origin, unique, is_feed: true };
                let mut writer =
                    files.partition(&entity.name, Tier::Weekly, &number.to_string(), rules);
                copy_in_order(&*records, threads, &inspector, &mut writer)?;
                feeds.push(StoredFeed { entity: id, partition: writer.finish()?, origin });
            } else if plan.steps[plan.last_merge()..].iter().any(needs_it) {
                let mut file = files.output(format!("file-{number}.dat"))?;
                pour(&*records, threads, |block| file.place(block))?;
                let channel = program.channel(dataset);
                pieces.push(Piece { channel, origin: Some(origin), file: file.finish()? });
            }
        }
        Ok((feeds, pieces))
    }
}

/// Copies `records` to `sink`, and checks that they are in order.
fn copy_in_order(
    records: &dyn Records,
    threads: usize,
    inspector: &Inspector,
    sink: &mut dyn Sink,
) -> Result<()> {
    let record_len = records.record_len();
    let mut stretch = Vec::new();
    let mut first = 0;
    pour(records, threads, |block| {
        // The last record stays, to be compared with the next block's first.
        first += stretch.drain(..stretch.len().saturating_sub(record_len)).len() / record_len;
        stretch.extend_from_slice(block);
        inspector.check(&stretch, first as u64)?;
        sink.place(block)
    })
}
