//! All that comes before a sharded update's merge.

use super::handover::{Piece, Prepared, StoredFeed};
use crate::error::Result;
use crate::merge::{Inspector, Tier};
use crate::record::{Sink, each_block};
use crate::store::NewFiles;
use crate::update::feed::Reading;
use crate::update::{Inputs, Request, Update};
use crate::view::{Dataset, Root};

impl<'a> Update<'_, 'a> {
    /// Runs the steps before the merge, and keeps `asked` with their results.
    pub fn prepare_shards<Asked>(
        request: &Request<'a>,
        inputs: &mut Inputs<'a>,
        shards: usize,
        asked: Asked,
    ) -> Result<Prepared<Asked>> {
        let files = request.new_files().expect("a plan has files");
        Update::with(request, inputs, |mut update| {
            update.check_room()?;
            let staged = update
                .take_in()
                .and_then(|()| update.run_steps(request.steps()))
                .and_then(|()| update.store_inputs(files));
            let (feeds, mut pieces) = staged.map_err(|error| update.inputs.explain(error))?;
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
                has_rejects: results.entities.iter().map(|entity| entity.has_rejects).collect(),
                totals: results.totals,
                pieces,
            })
        })
    }

    /// Copies the feeds into the store, checking their order, and the files that later steps need.
    fn store_inputs(&mut self, files: &NewFiles) -> Result<(Vec<StoredFeed>, Vec<Piece>)> {
        let (definition, mut feeds, mut pieces) = (self.request.definition, Vec::new(), Vec::new());
        let reading = Reading {
            pass: &self.pass,
            sort_memory_bytes: self.request.settings.sort_memory_bytes,
            keep: false,
        };
        let (program, later) =
            (&definition.views, &self.request.plan.steps[self.request.plan.last_merge()..]);
        for (number, input) in self.inputs.all.iter_mut().filter(|input| !input.is_raw).enumerate()
        {
            let (dataset, record_len) =
                (input.dataset, input.source.description.framing.record_len);
            if let Dataset::Entity(at) = dataset {
                let (entity, feed) = (
                    &definition.entities[at],
                    self.request.options.feed_rules(&definition.entities[at])?,
                );
                let (rules, mut records) =
                    (&entity.rules, input.records(Some((entity, &feed)), reading)?);
                let (origin, mut writer) = (
                    records.origin(),
                    files.partition(&entity.name, Tier::Weekly, &number.to_string(), rules),
                );
                let inspector = Inspector {
                    rules,
                    origin: &origin,
                    unique: feed.is_unique(rules),
                    is_feed: true,
                };
                let (mut stretch, mut first) = (Vec::new(), 0);
                each_block(&mut *records, record_len, |block| {
                    // The last record stays, to be compared with the next block's first.
                    first += stretch.drain(..stretch.len().saturating_sub(record_len)).len()
                        / record_len;
                    stretch.extend_from_slice(block);
                    inspector.check(&stretch, first as u64)?;
                    if block.is_empty() { Ok(()) } else { writer.write(block) }
                })?;
                feeds.push(StoredFeed { entity: at, partition: writer.finish()?, origin });
            } else if later.iter().any(|step| {
                step.root == Root::Scan(dataset) || step.searched(program).contains(&dataset)
            }) {
                let (mut records, mut file) =
                    (input.records(None, reading)?, files.output(format!("file-{number}.dat"))?);
                each_block(&mut *records, record_len, |block| file.write(block))?;
                pieces.push(Piece {
                    channel: program.channel(dataset),
                    origin: Some(records.origin()),
                    file: file.finish()?,
                });
            }
        }
        Ok((feeds, pieces))
    }
}
