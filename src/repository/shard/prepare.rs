//! `plan`: all that comes before a sharded roll's merge.

use super::{PREPARATION, Piece, Prepared, Request, ShardPlan, StoredFeed, VERSION};
use crate::error::{Error, IoContext, Result};
use crate::merge::{Inspector, Partition, Tier};
use crate::record::{Sink, each_block};
use crate::repository::Repository;
use crate::repository::roll::{Roll, Start, repeat};
use crate::store::{NewFiles, new_plan_id};
use crate::update::feed::{self, Reading};
use crate::update::job::Job;
use crate::update::outputs::Folder;
use crate::update::steps::Steps;
use crate::view::{Dataset, Plan, Root};

const MAX_SHARDS: usize = 10_000;
/// The more there are, the more even the shards.
const SAMPLES_A_SHARD: u64 = 200;
/// A fed byte costs about this many stored ones.
const FEED_WEIGHT: u64 = 2;

impl Repository {
    /// Returns the ticket, and notes for the user.
    pub(super) fn prepare(
        &self,
        request: &Roll,
        shards: usize,
    ) -> Result<(ShardPlan, Vec<String>)> {
        self.require_entities()?;
        let (mut manifest, partitions) = self.read(|manifest| self.all_partitions(manifest))?;
        let root = &self.definition.root;
        let mut ticket = ShardPlan {
            id: new_plan_id(manifest.generation),
            repository: std::path::absolute(root).or_cannot("find", root)?,
            date: request.date,
            shards,
            repeats: None,
            report: None,
            log: None,
        };
        let (plan, mut inputs) = match self.start(request, &mut manifest)? {
            Start::Repeat(report) => {
                return Ok((ShardPlan { repeats: Some(report.supplement), ..ticket }, Vec::new()));
            }
            Start::New(plan, inputs) => (plan, inputs),
        };
        self.check_shardable(request, &plan, shards)?;
        let attempt = self.store.attempt(&ticket.id, PREPARATION)?;
        let (files, moves) = (&attempt.files, self.moves(request, &manifest));
        let steps = 0..plan.last_merge();
        let job = Job {
            repository: self,
            request,
            plan: &plan,
            steps,
            moves,
            partitions: &partitions,
            files: Some(files),
            folder: Folder::Pieces(files),
        };
        let prepared = job.with_steps(&mut inputs, |mut steps| {
            steps.check_room()?;
            let staged = steps
                .take_in()
                .and_then(|()| steps.run(job.steps.clone()))
                .and_then(|()| steps.store_inputs(files));
            let (feeds, mut pieces) = staged.map_err(|error| steps.inputs.explain(error))?;
            pieces.extend(steps.save_channels()?);
            steps.close()?;
            Ok(Prepared {
                version: VERSION.to_owned(),
                fingerprint: self.definition.fingerprint.clone(),
                request: Request::of(request),
                received: steps.inputs.received()?,
                bounds: steps.cut(&feeds, shards)?,
                has_rejects: steps.updates.iter().map(|update| update.has_rejects).collect(),
                totals: steps.totals,
                feeds,
                pieces,
            })
        })?;
        ticket.repeats = repeat::find(request, &prepared.received.hashes, &manifest)?
            .map(|report| report.supplement);
        if ticket.repeats.is_none() {
            repeat::record_events(request, &prepared.received, &mut manifest)?;
            attempt.finish(&prepared)?;
        }
        Ok((ticket, prepared.received.notes))
    }

    fn check_shardable(&self, request: &Roll, plan: &Plan, shards: usize) -> Result<()> {
        let (program, merge) = (&self.definition.views, &plan.steps[plan.last_merge()]);
        let mut exits = merge.exits(program).into_iter().map(|exit| &program.catalog.exits[exit]);
        let (reason, way_out) = if let Some(exit) = exits.find(|exit| exit.is_serial) {
            (
                format!("the exit `{}` must see all keys from one thread", exit.name),
                "if it need not, set `threads = \"many\"`",
            )
        } else if plan.steps.iter().filter(|step| step.root == Root::Merge).count() > 1 {
            (
                "its views need a second merge, which must wait for all of the first".to_owned(),
                "`keyroll check --explain` shows the phases; make the later views ONDEMAND, and `run` them afterwards",
            )
        } else if request.dry_run || !request.trace.is_empty() {
            ("--dry-run and --trace are for one process".to_owned(), "use them with `keyroll roll`")
        } else if shards > MAX_SHARDS {
            (format!("a plan has at most {MAX_SHARDS} shards"), "ask for fewer")
        } else {
            return Ok(());
        };
        Err(Error::refused(format!("this roll cannot be sharded: {reason}"), way_out.to_owned()))
    }
}

impl Steps<'_, '_> {
    /// Copies the feeds into the store, checking their order, and the files that later steps need.
    fn store_inputs(&mut self, files: &NewFiles) -> Result<(Vec<StoredFeed>, Vec<Piece>)> {
        let (definition, mut feeds, mut pieces) =
            (&self.repository.definition, Vec::new(), Vec::new());
        let reading = Reading {
            pass: &self.pass,
            sort_memory_bytes: self.repository.settings.sort_memory_bytes,
            keep: false,
        };
        let (program, later) = (&definition.views, &self.plan.steps[self.plan.last_merge()..]);
        for (number, input) in self.inputs.all.iter_mut().filter(|input| !input.is_raw).enumerate()
        {
            let (dataset, record_len) =
                (input.dataset, input.source.description.framing.record_len);
            if let Dataset::Entity(at) = dataset {
                let (entity, feed) = (
                    &definition.entities[at],
                    feed::rules(&definition.entities[at], self.request, true)?,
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

    /// Bounds that share out evenly the bytes that the merge will go through.
    fn cut(&self, feeds: &[StoredFeed], shards: usize) -> Result<Vec<Vec<u64>>> {
        let (definition, merge) =
            (&self.repository.definition, &self.plan.steps[self.plan.last_merge()]);
        let stored = feeds.iter().filter_map(|feed| {
            Some((feed.partition.as_ref()?, &definition.entities[feed.entity].rules))
        });
        let opened = stored
            .map(|(entry, rules)| self.repository.store.open_partition(entry, rules))
            .collect::<Result<Vec<_>>>()?;
        let mut read: Vec<(&Partition, u64)> =
            opened.iter().map(|feed| (feed, FEED_WEIGHT * feed.bytes())).collect();
        for (at, update) in self.updates.iter().enumerate() {
            let has_files = feeds.iter().any(|feed| feed.entity == at && feed.partition.is_some());
            read.extend(
                update
                    .scanned(has_files, merge.demand(&definition.views, at))
                    .map(|partition| (partition, partition.bytes())),
            );
        }
        let total: u128 = read.iter().map(|(_, weight)| u128::from(*weight)).sum();
        let mut samples = Vec::new();
        for (partition, weight) in read {
            let count =
                (u128::from(weight) * u128::from(SAMPLES_A_SHARD) * shards as u128).div_ceil(total);
            let keys = partition.sample_keys(count as usize)?;
            let share = u128::from(weight) / keys.len() as u128;
            samples.extend(keys.into_iter().map(|key| (key, share)));
        }
        samples.sort();
        let (mut bounds, mut so_far) = (Vec::new(), 0);
        for (key, weight) in &samples {
            bounds
                .resize(bounds.len().max((so_far * shards as u128 / total) as usize), key.clone());
            so_far += weight;
        }
        bounds.resize(shards - 1, samples.pop().map(|(key, _)| key).unwrap_or_default());
        Ok(bounds)
    }
}
