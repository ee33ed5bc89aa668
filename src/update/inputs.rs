//! All the inputs of an update, from their opening to their part of the report.

use std::collections::BTreeMap;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::deliver::deliver;
use super::given::{GivenFile, GivenFiles, Hashes};
use super::input::Input;
use super::rejects::Rejects;
use super::{FeedReport, Request};
use crate::error::Result;
use crate::exit::Pools;
use crate::merge::{Pass, Sort, Ties};
use crate::record::ReadChecksum;
use crate::record::{ContentHash, Reader, Spool};
use crate::view::Dataset;

/// What an update's inputs turned out to be.
#[derive(Default, Serialize, Deserialize)]
pub struct Received {
    pub hashes: Hashes,
    pub feeds: BTreeMap<String, Vec<FeedReport>>,
    pub files: BTreeMap<String, FeedReport>,
    /// The hashes of each of the user's files, in the order in which they were opened.
    pub given: Vec<FileHashes>,
    /// The hash of what each source exit delivered.
    pub delivered: Vec<ContentHash>,
    /// The entities for which views or identify exits made records out of files.
    pub made_for: BTreeSet<String>,
    pub notes: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct FileHashes {
    pub bytes: ContentHash,
    /// The hash of the records that it gave the pass.
    pub records: ContentHash,
}

/// An input, and what it is for.
pub struct Entry<'a> {
    pub dataset: Dataset,
    pub input: Input<'a>,
    maker: Maker,
}

/// Where an input comes from.
enum Maker {
    User {
        identifies_roll: bool,
        is_text: bool,
        /// It is a sifted copy of a file that had rejects.
        had_rejects: bool,
        bytes: ReadChecksum,
    },
    Views,
    IdentifyExit,
    SourceExit,
    Plan,
}

pub struct Inputs<'a> {
    request: &'a Request<'a>,
    pass: Pass,
    /// The inputs, in order. Of two records with one key, the later entry's arrives later.
    pub entries: Vec<Entry<'a>>,
}

impl<'a> Inputs<'a> {
    pub fn new(
        request: &'a Request<'a>,
        pass: &Pass,
        files: &'a mut GivenFiles,
        pools: &'a Pools<'a>,
    ) -> Result<Self> {
        let Request { definition, options, .. } = *request;
        let mut entries = Vec::new();
        for file in &mut files.0 {
            let checks = file.checks(definition, options, pools)?;
            let GivenFile { dataset, ref mut source, identifies_roll, ref sifted } = *file;
            let maker = Maker::User {
                identifies_roll,
                is_text: sifted.as_ref().map_or(source.is_text(), |own| own.is_from_text),
                had_rejects: sifted.as_ref().is_some_and(|own| own.has_rejects),
                bytes: source.file.keep_checksum(),
            };
            let stamp = options.stamp(definition.entity_of(dataset))?;
            let input = Input::of_file(source, checks, stamp, &pass.scratch);
            entries.push(Entry { dataset, input, maker });
        }
        Ok(Self { request, pass: pass.clone(), entries })
    }

    pub fn add(&mut self, dataset: Dataset, input: Input<'a>) {
        self.entries.push(Entry { dataset, input, maker: Maker::Plan });
    }

    fn made(&self, dataset: Dataset, spool: &Spool, maker: Maker) -> Result<Entry<'a>> {
        let stamp = self.request.options.stamp(self.request.definition.entity_of(dataset))?;
        let input = Input::Made(Reader::for_feed(spool.whole(), stamp));
        Ok(Entry { dataset, input, maker })
    }

    /// Adds what views wrote to `entity`, as one more file of its feed.
    pub fn add_written(&mut self, entity: Dataset, spool: &Spool) -> Result<()> {
        self.entries.push(self.made(entity, spool, Maker::Views)?);
        Ok(())
    }

    /// Reads the inputs that must be known whole before any step, and has the source exits deliver.
    /// Returns the entities whose feeds, as it turns out, may have lost a record to a reject.
    pub fn take_in(&mut self, pools: &Pools) -> Result<Vec<Dataset>> {
        let Request { definition, options, .. } = *self.request;
        let mut with_rejects = Vec::new();
        let mut at = 0;
        while let Some(Entry { dataset, input, maker }) = self.entries.get(at) {
            let dataset = *dataset;
            if matches!(maker, Maker::User { had_rejects: true, .. }) {
                with_rejects.push(dataset);
            }
            // A key that a full feed lacks is deleted only if no record of the feed is rejected.
            let is_full = definition.entity_of(dataset).is_some_and(|entity| entity.feed.full);
            let decides_deletions = is_full && definition.intake(dataset).max_rejects > 0;
            if matches!(input, Input::Checked(_))
                && (decides_deletions || input.is_identified_first())
            {
                let routed = self.spool(at)?;
                if !self.entries[at].input.account().rejects.is_empty() {
                    with_rejects.extend(routed.keys().chain([&dataset]));
                }
                for (entity, spool) in routed {
                    // Checked files arrive in the order in which they were named, after all plain ones.
                    let is_checked = definition.intake(entity).is_needed();
                    let position = if is_checked { at + 1 } else { self.entries.len() };
                    self.entries.insert(position, self.made(entity, &spool, Maker::IdentifyExit)?);
                }
            }
            at += 1;
        }
        for (exit, entity) in options.delivering_exits(definition) {
            let pool = pools[exit].as_ref().expect("the exits that deliver are open");
            let spool =
                deliver(pool, &definition.entities[entity], options.date, &self.pass.scratch)?;
            self.entries.push(self.made(Dataset::Entity(entity), &spool, Maker::SourceExit)?);
        }
        Ok(with_rejects)
    }

    /// Where there are families, the views that feed one go by the key of another.
    fn is_sorted(&self, Entry { dataset, maker, .. }: &Entry) -> bool {
        let Request { definition, options, .. } = *self.request;
        let crosses = matches!(maker, Maker::Views) && definition.views.catalog.families.len() > 1;
        definition
            .entity_of(*dataset)
            .is_some_and(|entity| options.sort_feeds || entity.feed.sort || crosses)
    }

    /// Makes the inputs of `dataset` ready to be read. With `is_read_again`, they can be read twice.
    pub fn prepare(&mut self, dataset: Dataset, is_read_again: bool) -> Result<()> {
        for at in 0..self.entries.len() {
            if self.entries[at].dataset == dataset
                && (is_read_again || self.is_sorted(&self.entries[at]))
            {
                self.spool(at)?;
            }
        }
        Ok(())
    }

    /// Reads an input whole, and sorts it if that was asked for. Returns the feeds that its identify
    /// exit has made for other entities.
    fn spool(&mut self, at: usize) -> Result<BTreeMap<Dataset, Spool>> {
        let Request { definition, options, settings, .. } = *self.request;
        let Entry { dataset, input, .. } = &self.entries[at];
        let is_ready = matches!(input, Input::Spooled(..) | Input::Planned(..));
        let Some(records) = input.records().filter(|_| !is_ready) else {
            return Ok(BTreeMap::new());
        };
        let spool = match definition
            .entity_of(*dataset)
            .filter(|_| self.is_sorted(&self.entries[at]))
        {
            Some(entity) => {
                let unique = options.feed_rules(entity)?.is_unique(&entity.rules);
                let ties = if unique { Ties::Refuse } else { Ties::KeepAll };
                let pass = &Pass { threads: input.threads(self.threads()), ..self.pass.clone() };
                Sort { rules: &entity.rules, ties, memory_bytes: settings.sort_memory_bytes, pass }
                    .to_spool(&*records)?
            }
            None => Spool::copy(&*records, input.threads(self.threads()), &self.pass.scratch)?,
        };
        drop(records);
        let routed = match input {
            Input::Checked(reader) => reader.supply.take_routed(),
            _ => BTreeMap::new(),
        };
        self.entries[at].input = Input::Spooled(spool, input.account());
        Ok(routed)
    }

    pub fn threads(&self) -> usize {
        self.pass.threads_for(0)
    }

    pub fn of(&self, dataset: Dataset) -> impl Iterator<Item = &Input<'a>> {
        self.entries.iter().filter(move |entry| entry.dataset == dataset).map(|entry| &entry.input)
    }

    /// Whether `dataset` has inputs, and all of them are CSV or JSON Lines.
    pub fn are_text(&self, dataset: Dataset) -> bool {
        let mut own = self.entries.iter().filter(|entry| entry.dataset == dataset).peekable();
        own.peek().is_some()
            && own.all(|entry| matches!(entry.maker, Maker::User { is_text: true, .. }))
    }

    /// Takes every file through the rest of its intake, and returns their rejects or the first fault.
    pub fn finish_intakes(&self) -> Result<Rejects> {
        let mut rejects = Rejects::default();
        for Entry { dataset, input, .. } in &self.entries {
            let is_checked = matches!(input, Input::Checked(_));
            let finished = if is_checked { input.finish(self.threads()) } else { Ok(()) };
            for rejection in input.account().rejects {
                rejects.add(self.request.definition, *dataset, rejection)?;
            }
            finished?;
        }
        Ok(rejects)
    }

    /// Reads whatever no step has read, and says what the inputs were.
    pub fn received(&self) -> Result<Received> {
        let mut received = Received::default();
        for entry @ &Entry { dataset, ref input, ref maker } in &self.entries {
            input.finish(self.threads())?;
            let account = input.account();
            let name = self.request.definition.views.catalog.name(dataset).to_owned();
            let records = ContentHash::from(account.checksum);
            match maker {
                Maker::User { identifies_roll, bytes, .. } => {
                    if *identifies_roll {
                        received
                            .hashes
                            .entry(name.clone())
                            .or_default()
                            .push(account.file_checksum.into());
                    }
                    let bytes = bytes.or(account.file_checksum).into();
                    received.given.push(FileHashes { bytes, records: records.clone() });
                }
                Maker::SourceExit => received.delivered.push(records.clone()),
                Maker::Views | Maker::IdentifyExit if account.records > 0 => {
                    received.made_for.insert(name.clone());
                }
                _ => {}
            }
            let report = FeedReport {
                file: account.name,
                records: account.records + account.rejects.len() as u64,
                hash: records.0,
                sorted: self.is_sorted(entry),
                by_views: matches!(maker, Maker::Views),
            };
            if matches!(dataset, Dataset::Entity(_)) {
                received.feeds.entry(name).or_default().push(report);
            } else {
                received.files.insert(name, report);
            }
            received.notes.extend(account.notes);
        }
        Ok(received)
    }
}
