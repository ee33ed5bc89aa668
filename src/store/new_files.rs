//! Where a writer's new files go: into the next generation, or among a plan's.

use super::writer::PartitionWriter;
use super::{OutputWriter, PartitionEntry, Store, Tier, names};
use crate::error::{IoContext, Result};
use crate::merge::Rules;

pub struct NewFiles<'a> {
    pub(super) store: &'a Store,
    /// The generation that the files are meant for.
    pub generation: u64,
    /// How the names of one attempt at a part of a plan start.
    pub(super) attempt: Option<String>,
}

impl<'a> NewFiles<'a> {
    /// A plan's files all lie in one folder, which is there already.
    pub(super) fn make_folder(&self, name: &str) -> Result<()> {
        if self.attempt.is_none() { self.store.create_folder(name) } else { Ok(()) }
    }

    pub(super) fn place(&self, path: String) -> String {
        let name = path.rsplit('/').next().unwrap_or_default();
        self.attempt.as_ref().map_or(path.clone(), |attempt| format!("{attempt}{name}"))
    }

    pub fn partition(
        &self,
        entity: &str,
        tier: Tier,
        label: &str,
        rules: &'a Rules,
    ) -> PartitionWriter<'a> {
        let names = names::partition(entity, tier, label, self.generation);
        PartitionWriter::new(self.store, names.map(|path| self.place(path)), rules)
    }

    /// A file that is published as `path` once the generation is committed.
    pub fn output(&self, path: String) -> Result<OutputWriter> {
        self.make_folder(names::OUTPUTS)?;
        let staged = names::output(path.rsplit('/').next().unwrap_or(&path), self.generation);
        OutputWriter::new(self.store, path, self.place(staged))
    }

    /// Gives a shard's partition a second name. The plan stays whole in case the commit fails.
    pub(super) fn adopt(
        &self,
        entity: &str,
        tier: Tier,
        shard: usize,
        entry: PartitionEntry,
        rules: &Rules,
    ) -> Result<PartitionEntry> {
        self.store.open_partition(&entry, rules)?;
        let [path, checksums] =
            names::partition(entity, tier, &format!("{}@{shard}", entry.split), self.generation);
        for (from, to) in [(&entry.path, &path), (&entry.checksums, &checksums)] {
            let to = self.store.path(to);
            self.store.files.link(&self.store.path(from), &to).or_cannot("link", &to)?;
        }
        Ok(PartitionEntry { path, checksums, ..entry })
    }
}
