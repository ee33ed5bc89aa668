//! Opening a repository, and what all its commands need of it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use super::conform::conform;
use crate::convert::Format;
use crate::copybook::{Class, Item};
use crate::definition::{self, Definition, Entity};
use crate::error::{Error, IoContext, Result};
use crate::exit::EntryPoint;
use crate::files::OutputFile;
use crate::merge::{Partition, Pass, Tier};
use crate::record::{Output, Scratch, is_standard_input};
use crate::settings::Settings;
use crate::store::{Disk, FileSystem, Manifest, Store, Transaction};
use crate::view::{Plan, Wanted};

/// A folder with a `keyroll.toml`, and the store under its `data/`.
///
/// The definition is read once, when it is opened; the store is read anew by each call. Calls that
/// only read take no lock, and see one whole generation. Cloning it is cheap.
#[derive(Clone)]
pub struct Repository {
    pub(crate) definition: Arc<Definition>,
    pub(crate) store: Arc<Store>,
    pub(crate) settings: Settings,
}

/// What [`Repository::open_with_notify`] found.
#[non_exhaustive]
pub struct Opened {
    /// The repository, or why it cannot be opened.
    pub repository: Result<Repository>,
    /// The program and arguments of the definition's `notify` command; empty if it has none.
    pub notify: Vec<String>,
}

/// An entity's open partitions, oldest tier first.
pub(crate) type Partitions<'a> = Vec<(Tier, Partition<'a>)>;

impl Repository {
    /// Reads and checks the definition and copybooks in `folder`. It needs no store yet.
    pub fn open(folder: impl AsRef<Path>, settings: Settings) -> Result<Self> {
        Self::open_on(folder.as_ref(), settings, Arc::new(Disk))
    }

    /// Like [`open`](Self::open), but also gives the `notify` command, even if the rest of the
    /// definition has mistakes. The library never runs that command; the command line does.
    pub fn open_with_notify(folder: impl AsRef<Path>, settings: Settings) -> Opened {
        let folder = folder.as_ref();
        let mut notify = Vec::new();
        let repository = Definition::read(folder, &mut notify)
            .map(|definition| Self::of(definition, folder, settings, Arc::new(Disk)));
        Opened { repository, notify }
    }

    /// Opens the definition in `folder` for a trial, with its `data/` and `out/` in `scratch`.
    /// Every output is written as plain records, whatever its format, so that
    /// [`output_record_type`](Self::output_record_type) can read it.
    pub fn open_scratch(
        folder: impl AsRef<Path>,
        scratch: impl AsRef<Path>,
        settings: Settings,
    ) -> Result<Self> {
        let mut definition = Definition::read(folder.as_ref(), &mut Vec::new())?;
        definition.outputs.iter_mut().for_each(|output| output.reformat(Format::Raw));
        Ok(Self::of(definition, scratch.as_ref(), settings, Arc::new(Disk)))
    }

    pub(super) fn open_on(
        root: &Path,
        settings: Settings,
        files: Arc<dyn FileSystem>,
    ) -> Result<Self> {
        Ok(Self::of(Definition::read(root, &mut Vec::new())?, root, settings, files))
    }

    pub(super) fn of(
        definition: Definition,
        store_root: &Path,
        settings: Settings,
        files: Arc<dyn FileSystem>,
    ) -> Self {
        Self {
            definition: Arc::new(definition),
            store: Arc::new(Store::new(store_root, files, Arc::clone(&settings.interrupted))),
            settings: settings.bounded(),
        }
    }

    /// Whether `folder` has a `keyroll.toml`.
    pub fn is_in(folder: impl AsRef<Path>) -> bool {
        folder.as_ref().join(definition::FILE_NAME).exists()
    }

    /// The folder that it was opened with.
    pub fn folder(&self) -> &Path {
        &self.definition.root
    }

    /// The settings that its jobs run with.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Checks that the definition matches the store, and that its `hold` files can be read. The result is false if there is no store.
    pub fn check(&self) -> Result<bool> {
        self.definition
            .entities
            .iter()
            .try_for_each(|entity| self.definition.held_keys(entity).map(drop))?;
        Ok(self.store.exists()? && self.read(|_| Ok(true))?.1)
    }

    /// What is not wrong with the definition, but may spoil a roll here: an exit's library that
    /// does not load, a number that it may misread, an output that may keep a record which is rejected afterwards,
    /// and a held key that is not stored.
    /// It loads the libraries.
    pub fn warnings(&self) -> Vec<String> {
        let program = &self.definition.views;
        let unloadable = program.catalog.exits.iter().filter_map(|exit| {
            let (path, symbol) = exit.library.as_ref()?;
            EntryPoint::load(exit, path, symbol).err().map(|error| error.to_string())
        });
        let all_files = || program.catalog.files.iter().map(|_| true).collect();
        let wanted = Wanted {
            usual: true,
            named: &[],
            is_supplement: false,
            readable: all_files(),
            searchable: all_files(),
        };
        let early = Plan::new(program, &wanted).map(|plan| plan.writes_before_rejects(program));
        let of_views =
            early.unwrap_or_default().into_iter().chain(self.view_warnings().iter().cloned());
        let has_holds = self
            .definition
            .entities
            .iter()
            .any(|entity| entity.retention.as_ref().is_some_and(|own| own.hold.is_some()));
        let holds = has_holds
            .then(|| self.read(|manifest| self.stray_holds(&self.all_partitions(manifest)?)));
        let of_holds = holds.into_iter().flatten().flat_map(|(_, warnings)| warnings);
        let of_copybooks = self.definition.copybook_warnings.iter().cloned();
        of_copybooks
            .chain(unloadable)
            .chain(self.foreign_numbers())
            .chain(of_views)
            .chain(of_holds)
            .collect()
    }

    /// Those of the [`warnings`](Self::warnings) that are about what compiles, but is almost surely not
    /// what was meant.
    pub fn view_warnings(&self) -> &[String] {
        &self.definition.views.warnings
    }

    /// A warning for each field that GnuCOBOL stores in another way, if an exit works in ASCII.
    fn foreign_numbers(&self) -> Vec<String> {
        let exits = &self.definition.views.catalog.exits;
        let Some(exit) = exits.iter().find(|exit| exit.is_ascii) else { return Vec::new() };
        let of_entity = |entity: &Entity| {
            let layout = &entity.shape.schema.layout;
            let foreign = layout.stored().filter(|&(id, item)| {
                item.class == Class::Float || item.class.name() == "binary" && layout.is_native(id)
            });
            let warning = |(_, item): (_, &Item)| {
                format!(
                    "{} of `{}` is COMP-1, COMP-2 or COMP-5, which the exit `{}` gets as IBM stores it and not as GnuCOBOL does",
                    item.label(),
                    entity.name,
                    exit.name
                )
            };
            foreign.map(warning).collect::<Vec<_>>()
        };
        self.definition.entities.iter().flat_map(of_entity).collect()
    }

    /// Like [`OutputFile::create`], but also refuses to replace any of the repository's own files.
    pub fn create_output(&self, path: impl AsRef<Path>, inputs: &[&Path]) -> Result<OutputFile> {
        self.output(Some(path.as_ref()), inputs).map(OutputFile::of)
    }

    /// The current generation as it is stored, and the lock on it unless this is a dry run.
    pub(super) fn begin_unless(
        &self,
        dry_run: bool,
    ) -> Result<(Option<Transaction<'_>>, Manifest)> {
        if dry_run {
            return Ok((None, self.store.current()?));
        }
        let transaction = self.store.begin()?;
        let base = transaction.base.clone();
        Ok((Some(transaction), base))
    }

    /// The current generation under today's definition, with whatever `open` opens of it.
    pub(crate) fn read<T>(&self, open: impl Fn(&Manifest) -> Result<T>) -> Result<(Manifest, T)> {
        let read = self.store.read(|stored| {
            let manifest = conform(&self.definition, stored)?;
            open(&manifest).map(|opened| (manifest, opened))
        });
        Ok(read?.1)
    }

    pub(crate) fn partitions<'a>(
        &self,
        manifest: &Manifest,
        entity: &'a Entity,
    ) -> Result<Partitions<'a>> {
        self.store.open_partitions(manifest.entities[&entity.name].all_partitions(), &entity.rules)
    }

    pub(crate) fn all_partitions(
        &self,
        manifest: &Manifest,
    ) -> Result<BTreeMap<&str, Partitions<'_>>> {
        let entities = self.definition.entities.iter();
        entities.map(|entity| Ok((&*entity.name, self.partitions(manifest, entity)?))).collect()
    }

    pub(crate) fn pass(&self, scratch: Scratch) -> Pass {
        self.settings.pass(scratch, self.definition.max_buffer_records)
    }

    pub(crate) fn require_entities(&self) -> Result<()> {
        if self.definition.entities.is_empty() {
            let way_out = "add an [entity.NAME] table for each kind of record".to_owned();
            return Err(Error::refused(
                format!("{} defines no entities", definition::FILE_NAME),
                way_out,
            ));
        }
        Ok(())
    }

    /// Opens an output that cannot replace one of `inputs`, or any of the repository's own files.
    pub(crate) fn output(&self, path: Option<&Path>, inputs: &[&Path]) -> Result<Output> {
        if let Some(path) = path.filter(|path| !is_standard_input(path)) {
            self.refuse_inside_store(path)?;
        }
        let own = self
            .definition
            .sources
            .iter()
            .chain(self.definition.files.iter().flat_map(|file| &file.path));
        Output::create(
            path,
            &own.map(|path| &**path).chain(inputs.iter().copied()).collect::<Vec<_>>(),
        )
    }

    pub(crate) fn refuse_inside_store(&self, path: &Path) -> Result<()> {
        let Ok(store) = fs::canonicalize(self.store.folder()) else { return Ok(()) };
        let absolute = std::path::absolute(path).or_cannot("write", path)?;
        let resolved = absolute.ancestors().find_map(|ancestor| fs::canonicalize(ancestor).ok());
        if resolved.is_some_and(|resolved| resolved.starts_with(store)) {
            let way_out = "only keyroll may write there; name a file outside it".to_owned();
            return Err(Error::refused(format!("{} is inside the store", path.display()), way_out));
        }
        Ok(())
    }
}
