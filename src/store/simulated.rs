//! A file system in memory that fails on demand, and forgets what was not synced.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use fastrand::Rng;

use super::filesystem::{FileSystem, Lock, NewFile};
use crate::parallel::lock;
use crate::record::{Mapping, PlacedBlocks};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// The call fails, and so does every later one: the process is dead.
    Stop,
    /// The call fails without effect, except that a write stores half of its bytes.
    Fail(ErrorKind),
    /// The call takes effect, and reports failure all the same.
    FailAfterwards,
}

/// What a loss of power spares of all that was not synced.
#[derive(Debug, Clone, Copy)]
pub enum Spared {
    Nothing,
    /// Every folder entry, and no data.
    Entries,
    /// Some entries and some data, chosen by this seed. Files end in noise.
    Some(u64),
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Contents {
    bytes: Vec<u8>,
    synced_len: usize,
}

/// A position in [`State::files`], or else a folder.
type Node = Option<usize>;
type Names = BTreeMap<OsString, Node>;

/// One change to folders. A rename is both parts at once.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Change {
    removed: Option<OsString>,
    added: Option<(OsString, Node)>,
}

impl Change {
    fn apply(&self, names: &mut Names) {
        if let Some(path) = &self.removed {
            names.remove(path);
        }
        names.extend(self.added.clone());
    }

    /// The folder whose sync makes the change durable. For a rename it is that of the new name.
    fn folder(&self) -> Option<&Path> {
        Path::new(self.added.as_ref().map(|(path, _)| path).or(self.removed.as_ref())?).parent()
    }
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct State {
    files: Vec<Contents>,
    names: Names,
    durable: Names,
    pending: Vec<Change>,
}

impl State {
    pub fn new(root: &Path) -> Self {
        let names: Names = root.ancestors().map(|folder| (folder.into(), None)).collect();
        Self { durable: names.clone(), names, ..Self::default() }
    }

    pub fn after_power_loss(&self, spared: Spared) -> Self {
        let mut random =
            if let Spared::Some(seed) = spared { Some(Rng::with_seed(seed)) } else { None };
        let mut names = self.durable.clone();
        for change in &self.pending {
            if random.as_mut().map_or(matches!(spared, Spared::Entries), Rng::bool) {
                change.apply(&mut names);
            }
        }
        let mut after = Self::default();
        for (path, node) in names {
            if Path::new(&path).parent().is_none_or(|folder| after.node(folder).is_ok()) {
                let node = node.map(|file| {
                    let Contents { mut bytes, synced_len } = self.files[file].clone();
                    let kept = random
                        .as_mut()
                        .map_or(synced_len, |random| random.usize(synced_len..=bytes.len()));
                    bytes.truncate(kept);
                    bytes[synced_len.midpoint(kept)..].fill(0xA5);
                    after.files.push(Contents { synced_len: bytes.len(), bytes });
                    after.files.len() - 1
                });
                after.names.insert(path, node);
            }
        }
        Self { durable: after.names.clone(), ..after }
    }

    pub fn files(&self) -> impl Iterator<Item = (&Path, &[u8])> {
        self.names
            .iter()
            .filter_map(|(path, &node)| Some((Path::new(path), &*self.files[node?].bytes)))
    }

    fn node(&self, path: &Path) -> io::Result<Node> {
        self.names
            .get(path.components().as_path().as_os_str())
            .copied()
            .ok_or(ErrorKind::NotFound.into())
    }

    fn change(&mut self, removed: Option<&Path>, added: Option<(&Path, Node)>) -> io::Result<()> {
        added
            .iter()
            .flat_map(|(path, _)| path.parent())
            .try_for_each(|folder| self.node(folder).map(drop))?;
        let change = Change {
            removed: removed.map(Into::into),
            added: added.map(|(path, node)| (path.into(), node)),
        };
        change.apply(&mut self.names);
        self.pending.push(change);
        Ok(())
    }
}

#[derive(Default)]
pub struct Machine {
    pub state: State,
    pub calls: usize,
    /// The fault, after the number of the call that it strikes.
    pub fault: Option<(usize, Fault)>,
    /// Syncs of the paths that end with this do nothing.
    pub lost_sync: Option<&'static str>,
    pub free_bytes: Option<u64>,
}

#[derive(Clone, Default)]
pub struct Simulated(pub Arc<Mutex<Machine>>);

impl Simulated {
    /// `effect` is told whether the call fails half way.
    fn try_call<T>(&self, effect: impl FnOnce(&mut State, bool) -> io::Result<T>) -> io::Result<T> {
        let Machine { state, calls, fault, .. } = &mut *lock(&self.0);
        *calls += 1;
        match fault.filter(|&(at, fault)| at + 1 == *calls || at < *calls && fault == Fault::Stop) {
            None => effect(state, false),
            Some((_, Fault::Stop)) => Err(io::Error::other("stopped")),
            Some((_, Fault::Fail(kind))) => effect(state, true).and(Err(kind.into())),
            Some((_, Fault::FailAfterwards)) => {
                effect(state, false).and(Err(io::Error::other("no answer")))
            }
        }
    }

    fn call<T>(&self, effect: impl FnOnce(&mut State) -> io::Result<T>) -> io::Result<T> {
        self.try_call(
            |state, fails| if fails { Err(io::Error::other("failed")) } else { effect(state) },
        )
    }

    fn sync(&self, path: &Path, effect: impl FnOnce(&mut State)) -> io::Result<()> {
        let name = path.to_string_lossy();
        let is_lost = lock(&self.0).lost_sync.is_some_and(|end| name.ends_with(end));
        self.call(|state| {
            state.node(path).map(|_| {
                if !is_lost {
                    effect(state)
                }
            })
        })
    }
}

struct Open(Simulated, PathBuf, usize);

impl NewFile for Open {
    fn append(&mut self, bytes: &[u8]) -> io::Result<Option<PlacedBlocks>> {
        self.0.try_call(|state, fails| {
            state.files[self.2].bytes.extend(&bytes[..bytes.len() >> u8::from(fails)]);
            Ok(None)
        })
    }

    fn sync(&mut self) -> io::Result<()> {
        self.0
            .sync(&self.1, |state| state.files[self.2].synced_len = state.files[self.2].bytes.len())
    }
}

impl FileSystem for Simulated {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.call(|state| {
            Ok(state.files[state.node(path)?.ok_or(ErrorKind::IsADirectory)?].bytes.clone())
        })
    }

    fn map(&self, path: &Path) -> io::Result<Mapping> {
        Mapping::of_bytes(&self.read(path)?)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        self.call(|state| {
            let within =
                state.names.keys().map(Path::new).filter(|path| path.parent() == Some(folder));
            let names = within.filter_map(|path| Some(path.file_name()?.to_str()?.to_owned()));
            state.node(folder).map(|_| names.collect())
        })
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn NewFile>> {
        self.call(|state| {
            if state.node(path).is_ok() {
                return Err(ErrorKind::AlreadyExists.into());
            }
            let file = state.files.len();
            state.files.push(Contents::default());
            state.change(None, Some((path, Some(file))))?;
            Ok(Box::new(Open(self.clone(), path.to_owned(), file)) as _)
        })
    }

    fn create_folder(&self, folder: &Path) -> io::Result<()> {
        self.call(|state| {
            let missing: Vec<_> =
                folder.ancestors().filter(|path| state.node(path).is_err()).collect();
            missing.into_iter().rev().try_for_each(|path| state.change(None, Some((path, None))))
        })
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.call(|state| state.change(Some(from), Some((to, state.node(from)?))))
    }

    fn link(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.call(|state| state.change(None, Some((to, state.node(from)?))))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.call(|state| state.node(path).and_then(|_| state.change(Some(path), None)))
    }

    fn remove_folder(&self, folder: &Path) -> io::Result<()> {
        if self.list(folder)?.is_empty() {
            self.remove(folder)
        } else {
            Err(ErrorKind::DirectoryNotEmpty.into())
        }
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        self.sync(folder, |State { pending, durable, .. }| {
            pending
                .extract_if(.., |change| change.folder() == Some(folder))
                .for_each(|change| change.apply(durable));
        })
    }

    fn free_bytes(&self, _: &Path) -> io::Result<u64> {
        self.call(|_| Ok(())).map(|()| lock(&self.0).free_bytes.unwrap_or(u64::MAX))
    }

    /// The time stands still, so that equal stores have equal bytes and are tried only once.
    fn now(&self) -> jiff::Timestamp {
        jiff::Timestamp::UNIX_EPOCH
    }

    fn lock(&self, _: &Path) -> io::Result<Lock> {
        self.call(|_| Ok(Box::new(()) as _))
    }
}
