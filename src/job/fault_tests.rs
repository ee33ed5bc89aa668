//! Fails each call that a load and a roll make to the file system, in turn.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, io};

use jiff::civil::date;

use super::{Export, Load, Repository, Roll, Settings};
use crate::error::Result;
use crate::merge::Tier;
use crate::record::Mapping;
use crate::store::{Disk, FileSystem, Lock, NewFile};

#[derive(Clone)]
struct Failing {
    calls: Arc<AtomicUsize>,
    fail_at: usize,
    /// Every later call fails too, as if the process had died there.
    for_good: bool,
}

impl Failing {
    fn call<T>(&self, real: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        let call = self.calls.fetch_add(1, Ordering::Relaxed);
        if call == self.fail_at || self.for_good && call > self.fail_at {
            Err(io::Error::other("injected"))
        } else {
            real()
        }
    }
}

impl NewFile for (Failing, Box<dyn NewFile>) {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.call(|| self.1.append(bytes))
    }
    fn sync(&mut self) -> io::Result<()> {
        self.0.call(|| self.1.sync())
    }
}

impl FileSystem for Failing {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.call(|| Disk.read(path))
    }
    fn map(&self, path: &Path) -> io::Result<Mapping> {
        self.call(|| Disk.map(path))
    }
    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        self.call(|| Disk.list(folder))
    }
    fn create(&self, path: &Path) -> io::Result<Box<dyn NewFile>> {
        Ok(Box::new((self.clone(), self.call(|| Disk.create(path))?)))
    }
    fn create_folder(&self, folder: &Path) -> io::Result<()> {
        self.call(|| Disk.create_folder(folder))
    }
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.call(|| Disk.rename(from, to))
    }
    fn remove(&self, path: &Path) -> io::Result<()> {
        self.call(|| Disk.remove(path))
    }
    fn sync_folder(&self, _: &Path) -> io::Result<()> {
        self.call(|| Ok(()))
    }
    fn lock(&self, path: &Path) -> io::Result<Lock> {
        self.call(|| Disk.lock(path))
    }
}

/// Creates the store, loads it, and rolls it over a year end. Step `n` stores `EXPORTS[n]`.
fn step(root: &Path, number: usize, files: &Failing) -> Result<()> {
    let repository = Repository::open_on(root, Settings::default(), Arc::new(files.clone()))?;
    let load =
        Load { date: Some(date(2025, 12, 31)), ..Load::new("e", root.join("old"), Tier::Weekly) };
    match number {
        0 => repository.init().map(drop),
        1 => repository.load(&load).map(drop),
        _ => repository.roll(&Roll::new(date(2026, 1, 2)).feed("e", root.join("new"))).map(drop),
    }
}

const EXPORTS: [&str; 3] = ["", "AC", "ABC"];

fn export(root: &Path) -> Option<String> {
    let mut text = String::new();
    let collect = |records: &[u8]| {
        text += str::from_utf8(records).unwrap();
        Ok(())
    };
    Repository::open(root, Settings::default())
        .unwrap()
        .export(&Export::new("e"), collect)
        .ok()
        .map(|()| text)
}

#[test]
fn a_failure_anywhere_leaves_the_state_before_or_after_and_a_rerun_finishes() {
    for (broken_step, for_good) in (0..3).flat_map(|step| [(step, false), (step, true)]) {
        for fail_at in 0.. {
            let folder = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
            let root = folder.path();
            let definition = "repository = { codepage = 'ascii', keep = 0 }\nentity.e = { copybook = 'c', kind = 'event', key = ['K'] }";
            for (name, text) in
                [("keyroll.toml", definition), ("c", "01 K PIC X."), ("old", "AC"), ("new", "B")]
            {
                fs::write(root.join(name), text).unwrap();
            }
            let failing = Failing { calls: Arc::default(), fail_at, for_good };
            let sound = Failing { calls: Arc::default(), fail_at: usize::MAX, for_good };
            for (number, after) in EXPORTS.into_iter().enumerate() {
                if number == broken_step {
                    let before = export(root);
                    let done = step(root, number, &failing).is_ok();
                    let state = export(root);
                    // `init` alone reports a failure that follows its commit as an error.
                    let committed = done || number == 0 && state.is_some();
                    assert_eq!(
                        state,
                        if committed { Some(after.to_owned()) } else { before },
                        "step {number}, call {fail_at}"
                    );
                }
                step(root, number, &sound).unwrap();
                assert_eq!(export(root).as_deref(), Some(after));
            }
            assert_eq!(
                fs::read_dir(root.join("data/partitions")).unwrap().count(),
                4,
                "history and weekly, with their sums"
            );
            if failing.calls.load(Ordering::Relaxed) <= fail_at {
                assert!(fail_at > 10, "the step hardly used the seam");
                break;
            }
        }
    }
}
