//! The files of sharded rolls. They are written without the lock, so every attempt has names of its
//! own, and counts only once a rename has made its result known.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::open_file::write_file;
use super::{NewFiles, Store, names, sealed, unless_missing};
use crate::error::{IoContext, Result};

/// A number from the system's entropy, so that hosts that start alike still differ.
fn unique() -> u64 {
    RandomState::new().hash_one(())
}

pub fn new_plan_id(base: u64) -> String {
    format!("{base:06}-{:016x}", unique())
}

/// The generation that a plan builds on, if `id` is a plan's.
pub fn plan_base(id: &str) -> Option<u64> {
    let (base, random) = id.split_once('-')?;
    base.parse()
        .ok()
        .filter(|_| random.len() == 16 && random.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

pub fn is_plan_file(path: &str) -> bool {
    path.contains(names::PLANS)
}

/// One try at a plan's preparation, or at one of its shards. Unless it is finished, dropping it
/// removes what it wrote.
pub struct Attempt<'a> {
    pub files: NewFiles<'a>,
    prefix: String,
    result: String,
    is_finished: bool,
}

fn result_name(id: &str, part: &str) -> String {
    format!("{}/{id}.{part}.json", names::PLANS)
}

impl Attempt<'_> {
    pub fn finish(mut self, result: &impl Serialize) -> Result<()> {
        let store = self.files.store;
        let draft = format!("{}result", self.prefix);
        write_file(store, &draft, &sealed::encode(result).0)?;
        store.sync_folder(names::PLANS)?;
        // From here on the result may be known, whatever the rename says.
        self.is_finished = true;
        let path = store.path(&self.result);
        store.files.rename(&store.path(&draft), &path).or_cannot("replace", &path)?;
        store.sync_folder(names::PLANS)
    }
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        if !self.is_finished {
            let _ = self.files.store.remove_plan_files(|_, path| path.starts_with(&self.prefix));
        }
    }
}

impl Store {
    pub fn attempt(&self, id: &str, part: &str) -> Result<Attempt<'_>> {
        self.create_folder(names::PLANS)?;
        self.sync_folder(names::DATA)?;
        let prefix = format!("{}/{id}.{part}.{:016x}.", names::PLANS, unique());
        let generation = plan_base(id).expect("it is a plan's") + 1;
        let files = NewFiles { store: self, generation, attempt: Some(prefix.clone()) };
        Ok(Attempt { files, prefix, result: result_name(id, part), is_finished: false })
    }

    /// What a finished attempt at `part` left.
    pub fn plan_result<T: DeserializeOwned>(&self, id: &str, part: &str) -> Result<Option<T>> {
        let name = result_name(id, part);
        self.read_if_there(&name)?.map(|bytes| Ok(sealed::decode(&name, &bytes)?.0)).transpose()
    }

    /// Each file of a plan, after that plan's id.
    fn plan_files(&self) -> Result<Vec<(String, String)>> {
        let folder = self.path(names::PLANS);
        let names = unless_missing(self.files.list(&folder))
            .or_cannot("list", &folder)?
            .unwrap_or_default();
        let with_id = |name: String| {
            let (id, _) = name.split_once('.').filter(|(id, _)| plan_base(id).is_some())?;
            Some((id.to_owned(), format!("{}/{name}", names::PLANS)))
        };
        Ok(names.into_iter().filter_map(with_id).collect())
    }

    pub fn plans(&self) -> Result<BTreeSet<String>> {
        Ok(self.plan_files()?.into_iter().map(|(id, _)| id).collect())
    }

    /// Removes the plans' files that `is_unwanted` picks by plan id and path. Results go first, so
    /// that none is left without its files.
    pub(super) fn remove_plan_files(&self, is_unwanted: impl Fn(&str, &str) -> bool) -> Result<()> {
        let mut files = self.plan_files()?;
        files.sort_by_key(|(_, path)| !path.ends_with(".json"));
        files
            .iter()
            .filter(|(id, path)| is_unwanted(id, path))
            .try_for_each(|(_, path)| self.remove(path))
    }

    pub fn remove_plan(&self, id: &str) -> Result<()> {
        self.remove_plan_files(|other, _| other == id)
    }
}
