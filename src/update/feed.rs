//! A roll's inputs: entities' feeds and views' files. They are hashed as they are read; feeds are
//! also stamped, and sorted on request.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::PassOptions;
use crate::codec::Family;
use crate::convert::encode;
use crate::definition::{Definition, Entity, describe};
use crate::error::{DataError, Error, Result};
use crate::files::source::Source;
use crate::merge::{self, Feed, Partition, Pass, Tier};
use crate::record::ContentHash;
use crate::record::{Origin, Recfm, Records, Spool};
use crate::update::FeedReport;
use crate::view::{Dataset, Plan, Root};

/// The content hashes of each entity's or file's inputs, by its name.
pub type Hashes = ByName<Vec<ContentHash>>;

type ByName<T> = BTreeMap<String, T>;

pub struct Input {
    pub dataset: Dataset,
    pub source: Source,
    role: Role,
    sorted: bool,
    /// It goes through an intake, and another input then has its records.
    pub is_raw: bool,
    /// How many records were set aside on their way into it.
    pub rejected: u64,
    /// Its records, ready for use, if they are needed more than once.
    kept: Option<Spool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// The roll is known by it.
    Feed,
    /// A file that is only searched, at its usual path. A rerun may find it changed.
    Reference,
    /// A feed that views or exits made of other inputs, or a file after its intake.
    Built,
}

pub struct Inputs<'a> {
    definition: &'a Definition,
    pub all: Vec<Input>,
    /// A shard has these instead.
    pub planned: Vec<(usize, Origin, Option<Partition<'a>>)>,
}

/// What a roll's inputs turned out to be.
#[derive(Default, Serialize, Deserialize)]
pub struct Received {
    pub hashes: Hashes,
    pub feeds: ByName<Vec<FeedReport>>,
    pub files: ByName<FeedReport>,
    pub notes: Vec<String>,
}

fn open(
    definition: &Definition,
    dataset: Dataset,
    path: &Path,
    text: &encode::Options,
) -> Result<Source> {
    let intake = definition.intake(dataset);
    let description = describe(&intake.shape, intake.recfm);
    match intake.is_needed() {
        true => Source::open_raw(path, description, text, intake.identify.is_some()),
        false => Source::open_feed(path, description, text),
    }
}

impl<'a> Inputs<'a> {
    pub fn none(definition: &'a Definition) -> Self {
        Self { definition, all: Vec::new(), planned: Vec::new() }
    }

    pub fn open(definition: &'a Definition, request: &PassOptions, plan: &Plan) -> Result<Self> {
        let (program, given) = (&definition.views, request.given(definition)?);
        let mut inputs = Self::none(definition);
        for &(dataset, path) in &given {
            let Dataset::Entity(at) = dataset else { continue };
            let entity = &definition.entities[at];
            let mut source = open(definition, dataset, path, &request.text)?;
            // A date that is about to be overwritten needs no column.
            let stamped = entity.rules.effective.as_ref().filter(|_| entity.feed.stamped);
            let layout = &source.description.schema.layout;
            source.optional = stamped.and_then(|date| match definition.intake(dataset).mover {
                Some(_) => layout.matching(&[&date.name]).pop(),
                None => layout.item_at(&date.bytes),
            });
            inputs.add(dataset, source, Role::Feed, request);
        }
        for (dataset, file) in (0..).map(Dataset::File).zip(&definition.files) {
            let paths: Vec<_> = given
                .iter()
                .filter(|(named, _)| *named == dataset)
                .map(|(_, path)| *path)
                .collect();
            let path = match (&paths[..], plan.readings(program, dataset)) {
                ([_, _, ..], _) => {
                    let way_out = "only an entity takes several; join them first".to_owned();
                    return Err(Error::refused(
                        format!("the file `{}` is given more than once", file.name),
                        way_out,
                    ));
                }
                ([_], 0)
                    if !program.views.iter().any(|view| view.uses.searches.contains(&dataset)) =>
                {
                    let reader = program.views.iter().find(|view| view.uses.reads == dataset);
                    let way_out = reader.map(|view| format!("pass --view {}", view.name));
                    return Err(Error::refused(
                        format!("no view that runs reads the file `{}`", file.name),
                        way_out,
                    ));
                }
                (_, 0) => continue,
                _ => paths
                    .first()
                    .copied()
                    .or(file.path.as_deref())
                    .expect("the plan needs only what is there"),
            };
            let is_read = plan.steps.iter().any(|step| step.root == Root::Scan(dataset));
            let role = if is_read || !paths.is_empty() { Role::Feed } else { Role::Reference };
            // The flags that describe CSV are for the files on the command line.
            let text = if paths.is_empty() { Default::default() } else { request.text.clone() };
            let mut source = open(definition, dataset, path, &text)?;
            if paths.is_empty() {
                source.file.rename(definition.shown_path(path));
            }
            inputs.add(dataset, source, role, request);
        }
        Ok(inputs)
    }

    fn add(&mut self, dataset: Dataset, source: Source, role: Role, request: &PassOptions) {
        let sorted =
            self.entity(dataset).is_some_and(|entity| request.sort_feeds || entity.feed.sort);
        let is_raw = role != Role::Built && self.definition.intake(dataset).is_needed();
        self.all.push(Input { dataset, source, role, sorted, is_raw, rejected: 0, kept: None });
    }

    /// Adds records that keyroll has put aside as one more file of an entity's feed, or as a file.
    pub fn add_built(
        &mut self,
        dataset: Dataset,
        spool: Spool,
        rejected: u64,
        request: &PassOptions,
    ) -> Result<()> {
        let shape =
            self.definition.views.catalog.shape(dataset).expect("an entity or a file has one");
        self.add(
            dataset,
            Source::of_spool(spool, describe(shape, Recfm::F))?,
            Role::Built,
            request,
        );
        self.all.last_mut().into_iter().for_each(|input| input.rejected = rejected);
        Ok(())
    }

    pub fn entity(&self, dataset: Dataset) -> Option<&'a Entity> {
        let Dataset::Entity(at) = dataset else { return None };
        Some(&self.definition.entities[at])
    }

    /// The identify exits of the feeds.
    pub fn exits(&self) -> impl Iterator<Item = usize> {
        self.all
            .iter()
            .filter(|input| input.is_raw)
            .filter_map(|input| self.definition.intake(input.dataset).identify)
    }

    pub fn check_required(&self, request: &PassOptions, plan: &Plan) -> Result<()> {
        let mut built: Vec<_> =
            plan.steps.iter().flat_map(|step| step.written(&self.definition.views)).collect();
        let routed = self
            .exits()
            .flat_map(|exit| self.definition.views.catalog.exits[exit].entities.clone());
        built.extend(
            routed
                .chain(
                    request.delivering_exits(self.definition).into_iter().map(|(_, entity)| entity),
                )
                .map(Dataset::Entity),
        );
        let is_fed = |dataset| {
            self.all.iter().any(|input| input.dataset == dataset) || built.contains(&dataset)
        };
        let mut entities = (0..).map(Dataset::Entity).zip(&self.definition.entities);
        entities.find(|(dataset, entity)| entity.feed.required && !is_fed(*dataset)).map_or(
            Ok(()),
            |(_, Entity { name, .. })| {
                Err(Error::refused(
                    format!("the feed of `{name}` is required"),
                    format!("pass --feed {name}=FILE"),
                ))
            },
        )
    }

    /// Refuses a feed that is plainly in another family of code pages than the stored records.
    pub fn check_code_pages(
        &self,
        partitions: &BTreeMap<&str, Vec<(Tier, Partition)>>,
    ) -> Result<()> {
        for Input { dataset, source, .. } in &self.all {
            if let Some(Entity { name, rules, .. }) = self.entity(*dataset)
                && source.description.schema.dialect.codepage == rules.key.codepage
                && self.definition.intake(*dataset).identify.is_none()
                && let (Some(warning), Some((_, stored))) =
                    (source.other_family(), partitions[&**name].first())
                && Family::of(stored.start()?) == Some(rules.key.codepage.family())
            {
                let problem = format!("the feed is not in the code page of `{name}`");
                let (found, _) = warning.split_once(';').unwrap_or((&warning, ""));
                return Err(DataError::new(source.file.name(), problem)
                    .help(format!("{found}; transfer it again, in binary"))
                    .into());
            }
        }
        Ok(())
    }

    pub fn explain(&self, error: Error) -> Error {
        self.all.iter().fold(error, |error, input| input.source.explain(error))
    }

    /// Of the inputs that the roll is known by. They are read, if no step has read them.
    pub fn hashes(&mut self) -> Result<Hashes> {
        let mut hashes = Hashes::new();
        for input in self.all.iter_mut().filter(|input| input.role == Role::Feed) {
            let name = self.definition.views.catalog.name(input.dataset);
            hashes.entry(name.to_owned()).or_default().push(input.source.hash()?);
        }
        Ok(hashes)
    }

    pub fn received(&mut self) -> Result<Received> {
        let (mut feeds, mut files) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
        for Input { dataset, source, sorted, rejected, .. } in
            self.all.iter_mut().filter(|input| !input.is_raw)
        {
            let (name, file) = (
                self.definition.views.catalog.name(*dataset).to_owned(),
                source.file.name().to_owned(),
            );
            let report = FeedReport {
                by_views: file.ends_with(&format!(" wrote to `{name}`")),
                file,
                hash: source.hash()?.0,
                records: source.count() + *rejected,
                sorted: *sorted,
            };
            match dataset {
                Dataset::Entity(_) => feeds.entry(name).or_default().push(report),
                _ => drop(files.insert(name, report)),
            }
        }
        let hashes = self.hashes()?;
        Ok(Received {
            hashes,
            feeds,
            files,
            notes: self.all.iter().flat_map(|input| input.source.notes.clone()).collect(),
        })
    }
}

/// What it takes to make an input ready.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub pass: &'a Pass,
    pub sort_memory_bytes: usize,
    /// It will be needed again.
    pub keep: bool,
}

impl Input {
    /// `feed` is there for an entity's.
    pub fn records(
        &mut self,
        feed: Option<(&Entity, &Feed)>,
        reading: Reading,
    ) -> Result<Box<dyn Records + '_>> {
        let Self { source, sorted, kept, .. } = self;
        let record_len = source.description.framing.record_len;
        if let Some(spool) = kept {
            return Ok(Box::new(spool.records()));
        }
        let mut records: Box<dyn Records> = Box::new(source.records(false)?);
        if let Some((Entity { rules, .. }, feed)) = feed {
            if let Some(effective) = rules.effective.as_ref().filter(|_| feed.stamped) {
                records = Box::new(Stamped {
                    records,
                    record_len,
                    field: effective.bytes.clone(),
                    date: feed.date_bytes.clone(),
                });
            }
            if *sorted {
                records = Box::new(merge::sort(
                    &mut *records,
                    rules,
                    feed.is_unique(rules),
                    reading.sort_memory_bytes,
                    reading.pass,
                )?);
            }
        }
        if !reading.keep {
            return Ok(records);
        }
        Ok(Box::new(
            kept.insert(Spool::copy(&mut *records, record_len, &reading.pass.scratch)?).records(),
        ))
    }
}

/// Writes the roll's date into every record as it is read. The date plays no part in finding a
/// change, so this is the same as stamping only the changed ones, and spares copying them.
struct Stamped<'a> {
    records: Box<dyn Records + 'a>,
    record_len: usize,
    field: Range<usize>,
    date: Vec<u8>,
}

impl Records for Stamped<'_> {
    fn origin(&self) -> Origin {
        self.records.origin()
    }

    fn expected_len(&self) -> Option<u64> {
        self.records.expected_len()
    }

    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let len = self.records.read(buffer)?;
        let records = buffer[..len].chunks_exact_mut(self.record_len);
        records.for_each(|record| record[self.field.clone()].copy_from_slice(&self.date));
        Ok(len)
    }
}
