//! The users' files that an update reads: entities' feeds, and views' plain files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{Checks, Input, PassOptions};
use crate::codec::Family;
use crate::convert::diagnose::Scope;
use crate::convert::encode;
use crate::definition::{Definition, Entity, PlainFile, describe};
use crate::error::{DataError, Error, Result};
use crate::exit::Pools;
use crate::files::padded::Padded;
use crate::files::source::Source;
use crate::files::source_reader::{Purpose, SourceReader};
use crate::ids::ExitId;
use crate::merge::{Partition, Pass, Tier};
use crate::record::{BlockPool, Checksum, ContentHash, Reader, each_block};
use crate::record::{InputFile, Recfm, Rejection};
use crate::store::Sifted;
use crate::view::{Dataset, Plan, Root};

/// About how much of a file is read at a time, when it is only hashed.
const HASH_BYTES: usize = 256 << 10;

/// The content hashes of each entity's or plain file's inputs, by its name.
pub type Hashes = BTreeMap<String, Vec<ContentHash>>;

/// A file that the request or the definition names.
pub struct NamedFile {
    pub dataset: Dataset,
    pub path: PathBuf,
    /// How it is read, if it is CSV or JSON Lines.
    pub text: encode::EncodeOptions,
    /// The request names it.
    pub is_given: bool,
    /// A roll is known by its files, except those that are only searched, at their usual paths. A
    /// rerun may find those changed.
    pub identifies_roll: bool,
}

impl NamedFile {
    /// The files of a pass. The entities' feeds come first, in the order in which they were named.
    pub fn all(definition: &Definition, options: &PassOptions, plan: &Plan) -> Result<Vec<Self>> {
        let given = options.given(definition)?;
        let feeds = given.iter().filter(|(dataset, _)| matches!(dataset, Dataset::Entity(_)));
        let mut files: Vec<_> =
            feeds.map(|&(dataset, path)| Self::given(dataset, path, &options.text)).collect();
        for (id, file) in definition.files.iter_enumerated() {
            let dataset = Dataset::File(id);
            let paths = given.iter().filter(|(named, _)| *named == dataset).map(|(_, path)| *path);
            let path = only_path(file, paths.collect())?;
            if plan.readings(&definition.views, dataset) == 0 {
                if path.is_some() {
                    check_searched(definition, dataset)?;
                }
            } else if let Some(path) = path {
                files.push(Self::given(dataset, path, &options.text));
            } else {
                files.push(Self {
                    dataset,
                    path: file.path.clone().expect("the plan needs only what is there"),
                    // The flags that describe CSV are for the files on the command line.
                    text: encode::EncodeOptions::default(),
                    is_given: false,
                    identifies_roll: plan.steps.iter().any(|step| step.root == Root::Scan(dataset)),
                });
            }
        }
        Ok(files)
    }

    pub fn given(dataset: Dataset, path: &Path, text: &encode::EncodeOptions) -> Self {
        Self {
            dataset,
            path: path.to_owned(),
            text: text.clone(),
            is_given: true,
            identifies_roll: true,
        }
    }

    pub fn open(&self, definition: &Definition) -> Result<InputFile> {
        let mut file = InputFile::open(&self.path)?;
        if !self.is_given {
            file.rename(definition.shown_path(&self.path));
        }
        Ok(file)
    }
}

pub struct GivenFile {
    pub dataset: Dataset,
    pub source: Source,
    pub identifies_roll: bool,
    /// Present if its records have been through their intake before.
    pub sifted: Option<Sifted>,
}

impl GivenFile {
    /// `file` has the contents of `named`.
    pub fn new(definition: &Definition, named: &NamedFile, file: InputFile) -> Self {
        let NamedFile { dataset, identifies_roll, .. } = *named;
        let intake = definition.intake(dataset);
        let description = describe(&intake.shape, intake.recfm);
        let text = named.text.or(&intake.pinned);
        let scope = Scope::Section(definition.section_of(dataset));
        let mut source = Source::of_feed(file, &named.path, description, &text, scope);
        source.controls = [intake.header.is_some(), intake.trailer.is_some()];
        // A date that is about to be overwritten needs no column.
        let stamped = definition.entity_of(dataset).filter(|entity| entity.feed.stamped);
        let layout = &source.description.schema.layout;
        source.optional = stamped.and_then(|entity| entity.rules.effective.as_ref()).and_then(
            |date| match intake.mover {
                Some(_) => layout.matching(&[&date.name]).pop(),
                None => layout.item_at(&date.bytes),
            },
        );
        Self { dataset, source, identifies_roll, sifted: None }
    }

    /// `file` has the records of `named` as they once left their intake.
    pub fn of_sifted(
        definition: &Definition,
        named: &NamedFile,
        file: InputFile,
        sifted: Sifted,
    ) -> Self {
        let NamedFile { dataset, identifies_roll, .. } = *named;
        let description = describe(definition.taken_shape(dataset), Recfm::F);
        let source =
            Source::of_feed(file, Path::new(""), description, &Default::default(), Scope::Entity);
        Self { dataset, source, identifies_roll, sifted: Some(sifted) }
    }

    /// The checks that its records must still go through.
    pub(super) fn checks<'a>(
        &self,
        definition: &'a Definition,
        options: &PassOptions,
        pools: &'a Pools<'a>,
    ) -> Result<Option<Checks<'a>>> {
        let is_needed = self.sifted.is_none() && definition.intake(self.dataset).is_needed();
        is_needed.then(|| Checks::new(definition, options, self.dataset, pools)).transpose()
    }

    /// Takes a file that has no identify exit through its intake, and hands `visit` the records
    /// that pass. Returns those that do not.
    pub fn read_through(
        &mut self,
        definition: &Definition,
        options: &PassOptions,
        pass: &Pass,
        visit: impl FnMut(&[u8]) -> Result<()> + Send,
    ) -> Result<Vec<Rejection>> {
        let no_exits = Vec::new();
        let checks = self.checks(definition, options, no_exits.as_slice().as_ref())?;
        let input = Input::of_file(&mut self.source, checks, None, &pass.scratch);
        each_block(&*input.records().expect("a file has records"), pass.threads_for(0), visit)?;
        Ok(input.account().rejects)
    }

    /// Refuses a file that plainly has another framing, unless an exit is to make sense of it.
    fn check_framing(&mut self, definition: &Definition) -> Result<()> {
        if self.sifted.is_some() || definition.intake(self.dataset).identify.is_some() {
            Ok(())
        } else {
            self.source.check()
        }
    }

    /// Reads it for its hashes alone: that of its bytes, and that of its records if today's
    /// definition can read them. No exit is called.
    pub fn into_hashes(
        mut self,
        definition: &Definition,
        threads: usize,
    ) -> Result<(ContentHash, Result<ContentHash>)> {
        let read = self.source.file.keep_checksum();
        let records = self.check_framing(definition).and_then(|()| {
            if definition.intake(self.dataset).is_needed() {
                checksum_before_intake(&mut self.source)
            } else {
                checksum_of_feed(&mut self.source, threads)
            }
        });
        let bytes = match records {
            Ok(records) => read.or(records),
            Err(error) => match self.source.file.read_for_checksum() {
                Ok(bytes) => return Ok((bytes.into(), Err(error))),
                Err(_) => return Err(error),
            },
        };
        Ok((bytes.into(), records.map(Into::into)))
    }
}

#[derive(Default)]
pub struct GivenFiles(pub Vec<GivenFile>);

impl GivenFiles {
    pub fn open(definition: &Definition, options: &PassOptions, plan: &Plan) -> Result<Self> {
        let open =
            |named: &NamedFile| Ok(GivenFile::new(definition, named, named.open(definition)?));
        NamedFile::all(definition, options, plan)?.iter().map(open).collect::<Result<_>>().map(Self)
    }

    pub(super) fn check_framing(&mut self, definition: &Definition) -> Result<()> {
        self.0.iter_mut().try_for_each(|file| file.check_framing(definition))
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
                let help = format!(
                    "{}; transfer it again, in binary\nif it is meant to differ, set its `codepage` under {}",
                    warning.finding,
                    definition.section_of(*dataset)
                );
                return Err(DataError::new(source.file.name(), problem).help(help).into());
            }
        }
        Ok(())
    }

    /// Adds the likely cause to an error in one of the files.
    pub(super) fn explain(&self, error: Error) -> Error {
        self.0.iter().fold(error, |error, file| file.source.explain(error))
    }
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
