//! The users' files that an update reads: entities' feeds, and views' plain files.

use std::collections::BTreeMap;
use std::path::Path;

use super::PassOptions;
use crate::codec::Family;
use crate::convert::encode;
use crate::definition::{Definition, Entity, PlainFile, describe};
use crate::error::{DataError, Error, Result};
use crate::files::padded::Padded;
use crate::files::source::Source;
use crate::files::source_reader::{Purpose, SourceReader};
use crate::ids::ExitId;
use crate::merge::{Partition, Tier};
use crate::record::InputFile;
use crate::record::{BlockPool, Checksum, ContentHash, Reader, each_block};
use crate::view::{Dataset, Plan, Root};

/// About how much of a file is read at a time, when it is only hashed.
const HASH_BYTES: usize = 256 << 10;

/// The content hashes of each entity's or plain file's inputs, by its name.
pub type Hashes = BTreeMap<String, Vec<ContentHash>>;

pub struct GivenFile {
    pub dataset: Dataset,
    pub source: Source,
    /// A roll is known by its files, except those that are only searched, at their usual paths. A
    /// rerun may find those changed.
    pub identifies_roll: bool,
}

/// The entities' feeds come first, in the order in which they were named.
#[derive(Default)]
pub struct GivenFiles(pub(super) Vec<GivenFile>);

impl GivenFiles {
    pub fn open(definition: &Definition, options: &PassOptions, plan: &Plan) -> Result<Self> {
        let given = options.given(definition)?;
        let mut files = Vec::new();
        for &(dataset, path) in &given {
            let Some(entity) = definition.entity_of(dataset) else { continue };
            let mut source = open(definition, dataset, path, &options.text)?;
            // A date that is about to be overwritten needs no column.
            let stamped = entity.rules.effective.as_ref().filter(|_| entity.feed.stamped);
            let layout = &source.description.schema.layout;
            source.optional = stamped.and_then(|date| match definition.intake(dataset).mover {
                Some(_) => layout.matching(&[&date.name]).pop(),
                None => layout.item_at(&date.bytes),
            });
            files.push(GivenFile { dataset, source, identifies_roll: true });
        }
        for (id, file) in definition.files.iter_enumerated() {
            let dataset = Dataset::File(id);
            let paths = given.iter().filter(|(named, _)| *named == dataset).map(|(_, path)| *path);
            let path = only_path(file, paths.collect())?;
            if plan.readings(&definition.views, dataset) == 0 {
                if path.is_some() {
                    check_searched(definition, dataset)?;
                }
            } else if let Some(path) = path {
                let source = open(definition, dataset, path, &options.text)?;
                files.push(GivenFile { dataset, source, identifies_roll: true });
            } else {
                let path = file.path.as_deref().expect("the plan needs only what is there");
                // The flags that describe CSV are for the files on the command line.
                let mut source =
                    open(definition, dataset, path, &encode::EncodeOptions::default())?;
                source.file.rename(definition.shown_path(path));
                let is_read = plan.steps.iter().any(|step| step.root == Root::Scan(dataset));
                files.push(GivenFile { dataset, source, identifies_roll: is_read });
            }
        }
        Ok(Self(files))
    }

    /// The identify exits of the feeds.
    pub(super) fn exits(&self, definition: &Definition) -> Vec<ExitId> {
        self.0.iter().filter_map(|file| definition.intake(file.dataset).identify).collect()
    }

    /// Refuses a roll in which nothing can feed an entity whose feed is required.
    pub fn check_required(
        &self,
        definition: &Definition,
        options: &PassOptions,
        plan: &Plan,
    ) -> Result<()> {
        let exits = &definition.views.catalog.exits;
        let mut fed: Vec<_> = self.0.iter().map(|file| file.dataset).collect();
        fed.extend(plan.steps.iter().flat_map(|step| step.written(&definition.views)));
        let routed =
            self.exits(definition).into_iter().flat_map(|exit| exits[exit].entities.clone());
        let delivered = options.delivering_exits(definition).into_iter().map(|(_, entity)| entity);
        fed.extend(routed.chain(delivered).map(Dataset::Entity));
        for (id, Entity { name, feed, .. }) in definition.entities.iter_enumerated() {
            if feed.required && !fed.contains(&Dataset::Entity(id)) {
                let way_out = format!("pass --feed {name}=FILE");
                return Err(Error::refused(format!("the feed of `{name}` is required"), way_out));
            }
        }
        Ok(())
    }

    /// Refuses a feed that is plainly in another family of code pages than the stored records.
    pub(super) fn check_code_pages(
        &self,
        definition: &Definition,
        partitions: &BTreeMap<&str, Vec<(Tier, Partition)>>,
    ) -> Result<()> {
        for GivenFile { dataset, source, .. } in &self.0 {
            if let Some(Entity { name, rules, .. }) = definition.entity_of(*dataset)
                && source.description.schema.dialect.codepage == rules.key.codepage
                && definition.intake(*dataset).identify.is_none()
                && let Some(warning) = source.other_family()
                && let Some((_, stored)) = partitions[&**name].first()
                && Family::of(stored.start()?) == Some(rules.key.codepage.family())
            {
                let problem = format!("the feed is not in the code page of `{name}`");
                let help = format!("{}; transfer it again, in binary", warning.finding);
                return Err(DataError::new(source.file.name(), problem).help(help).into());
            }
        }
        Ok(())
    }

    /// Adds the likely cause to an error in one of the files.
    pub(super) fn explain(&self, error: Error) -> Error {
        self.0.iter().fold(error, |error, file| file.source.explain(error))
    }

    /// Reads the files that a roll is known by, for their hashes alone. No exit is called.
    pub fn into_hashes(self, definition: &Definition, threads: usize) -> Result<Hashes> {
        let mut hashes = Hashes::new();
        for GivenFile { dataset, mut source, .. } in
            self.0.into_iter().filter(|file| file.identifies_roll)
        {
            let checksum = if definition.intake(dataset).is_needed() {
                checksum_before_intake(&mut source)?
            } else {
                checksum_of_feed(&mut source, threads)?
            };
            let name = definition.views.catalog.name(dataset);
            hashes.entry(name.to_owned()).or_default().push(checksum.into());
        }
        Ok(hashes)
    }
}

fn open(
    definition: &Definition,
    dataset: Dataset,
    path: &Path,
    text: &encode::EncodeOptions,
) -> Result<Source> {
    let intake = definition.intake(dataset);
    let description = describe(&intake.shape, intake.recfm);
    let source =
        Source::of_feed(InputFile::open(path)?, path, description, &text.or(&intake.pinned));
    if intake.identify.is_some() { Ok(source) } else { source.checked() }
}

fn only_path<'p>(file: &PlainFile, paths: Vec<&'p Path>) -> Result<Option<&'p Path>> {
    if paths.len() > 1 {
        let way_out = "only an entity takes several; join them first".to_owned();
        return Err(Error::refused(
            format!("the file `{}` is given more than once", file.name),
            way_out,
        ));
    }
    Ok(paths.first().copied())
}

/// A file that no running view needs may be given only if it is one that views search.
fn check_searched(definition: &Definition, file: Dataset) -> Result<()> {
    let program = &definition.views;
    if program.views.iter().any(|view| view.uses.searches.contains(&file)) {
        return Ok(());
    }
    let reader = program.views.iter().find(|view| view.uses.reads == file);
    Err(Error::refused(
        format!("no view that runs reads the file `{}`", program.catalog.name(file)),
        reader.map(|view| format!("pass --view {}", view.name)),
    ))
}

/// Reads a file that needs no intake. Its checksum is that of its records, whatever form they came in.
fn checksum_of_feed(source: &mut Source, threads: usize) -> Result<Checksum> {
    let records = Reader::for_feed(Padded::new(source, false), None);
    let checksum = each_block(&records, threads, |_| Ok(())).map(|()| records.checksum());
    drop(records);
    checksum.map_err(|error| source.explain(error))
}

fn checksum_before_intake(source: &mut Source) -> Result<Checksum> {
    let records = HASH_BYTES.div_ceil(source.description.framing.record_len);
    let reader = SourceReader::new(source, Purpose::Intake);
    let mut block = BlockPool::default().empty_block();
    let mut checksum = Checksum::default();
    while let Some(claim) = reader.claim(records, &mut block)? {
        let stretch = reader.load(claim, &mut block)?.stretch;
        checksum.append(stretch.checksum(&block));
        reader.recycle(stretch);
    }
    reader.finish().map(|()| checksum)
}
