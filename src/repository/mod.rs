//! A repository: its definition and its store. Each command on it has a file here.

mod conform;
#[cfg(test)]
mod crash_tests;
mod init;
mod load;
mod log;
mod migrate;
mod progress;
mod query;
mod roll;
mod rollback;
mod run;
mod shard;
mod verify;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use crate::settings::Settings;
pub use init::NewEntity;
pub use load::{Load, Loaded};
pub use log::LogEntry;
pub use migrate::{Migrate, Migrated};
pub use progress::Running;
pub use query::{Export, Status};
pub use roll::{Roll, Rolled};
pub use rollback::{Rollback, RolledBack};
pub use run::{Ran, Run};
pub use shard::{Planned, ShardPlan};
pub use verify::Verified;

use crate::definition::{self, Definition, Entity};
use crate::error::{Error, IoContext, Result};
use crate::merge::Tier;
use crate::merge::{Partition, Pass};
use crate::record::{Output, Scratch};
use crate::store::{Disk, FileSystem, Manifest, Store};
use crate::view::{Plan, Wanted};
use conform::conform;

/// A folder with a `keyroll.toml`, and the store under its `data/`.
pub struct Repository {
    pub(crate) definition: Definition,
    pub(crate) store: Store,
    pub(crate) settings: Settings,
}

/// An entity's open partitions, oldest tier first.
pub(crate) type Partitions<'a> = Vec<(Tier, Partition<'a>)>;

impl Repository {
    /// Reads and checks the definition and copybooks in `folder`. It needs no store yet.
    pub fn open(folder: impl AsRef<Path>, settings: Settings) -> Result<Self> {
        Self::open_on(folder.as_ref(), settings, Arc::new(Disk))
    }

    pub(crate) fn open_on(
        root: &Path,
        settings: Settings,
        files: Arc<dyn FileSystem>,
    ) -> Result<Self> {
        Ok(Self::of(Definition::read(root)?, root, settings, files))
    }

    /// For the jobs that go by the stored definitions alone.
    pub(crate) fn open_store(root: &Path, settings: Settings) -> Result<Self> {
        Ok(Self::of(Definition::parse(root, "")?, root, settings, Arc::new(Disk)))
    }

    pub(crate) fn of(
        definition: Definition,
        store_root: &Path,
        settings: Settings,
        files: Arc<dyn FileSystem>,
    ) -> Self {
        Self {
            definition,
            store: Store::new(store_root, files, Arc::clone(&settings.interrupted)),
            settings,
        }
    }

    pub(crate) fn is_in(folder: &Path) -> bool {
        folder.join(definition::FILE_NAME).exists()
    }

    /// Checks that the definition matches the store. False if there is no store.
    pub(crate) fn check(&self) -> Result<bool> {
        Ok(self.store.exists()? && self.read(|_| Ok(true))?.1)
    }

    pub(crate) fn notify_command(folder: &Path) -> Vec<String> {
        Definition::notify(folder).unwrap_or_default()
    }

    pub(crate) fn has_foreign_exits(&self) -> bool {
        self.definition.views.catalog.exits.iter().any(|exit| exit.library.is_some())
    }

    /// The plan of a roll that is given every file, and also runs the views in `named`.
    pub(crate) fn plan_views(&self, named: &[String]) -> Result<Plan> {
        let all = vec![true; self.definition.views.catalog.files.len()];
        let wanted = Wanted {
            usual: true,
            named,
            is_supplement: false,
            readable: all.clone(),
            searchable: all,
        };
        Plan::new(&self.definition.views, &wanted)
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
        self.store.open_partitions(manifest.entities[&entity.name].partitions(), &entity.rules)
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
        path.map_or(Ok(()), |path| self.refuse_inside_store(path))?;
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
