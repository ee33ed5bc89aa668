//! Stops each writing command at every call that it makes to the file system, in every way, and
//! again during its recovery.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::hash::{BuildHasher, Hash};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::quality::FixedState;
use jiff::civil::{Date, date};
use tempfile::TempDir;

use super::{Amend, Erase, Load, Migrate, Repository, Roll, Rollback, ShardPlan};
use crate::error::{Error, Result};
use crate::merge::Tier;
use crate::parallel::lock;
use crate::settings::Settings;
use crate::store::simulated::{Fault, Machine, Simulated, Spared, State};

const DEFINITION: &str = "repository = { codepage = 'ascii', keep = 2, views = ['v'] }
entity.e = { copybook = 'copybook', kind = 'event', key = ['K'] }";
const FAULTS: [Fault; 4] = [
    Fault::Stop,
    Fault::Fail(ErrorKind::StorageFull),
    Fault::Fail(ErrorKind::Other),
    Fault::FailAfterwards,
];
const LOSSES: [Spared; 4] = [Spared::Nothing, Spared::Entries, Spared::Some(1), Spared::Some(2)];

/// A command's error before its commit, or else after it.
type Outcome = Result<Option<Error>>;
type Command = fn(&World) -> Outcome;

const STORY: [(&str, Command); 9] = [
    ("init", |world| world.old.init().map(|_| None)),
    ("load", |world| {
        let load = Load {
            date: Some(date(2025, 12, 30)),
            ..Load::new("e", world.file("ac"), Tier::Weekly)
        };
        world.old.load(&load).map(|loaded| loaded.aftermath)
    }),
    ("a first roll", |world| world.roll(date(2025, 12, 31), "b", false)),
    ("a year end", |world| world.roll(date(2026, 1, 2), "d", false)),
    ("a roll that cleans up", |world| world.roll(date(2026, 1, 3), "e", false)),
    ("a supplement", |world| world.roll(date(2026, 1, 3), "f", true)),
    ("a plan's commit", |world| {
        world.old.commit(world.plan.borrow().as_ref().unwrap()).map(|rolled| rolled.aftermath)
    }),
    ("rollback", |world| {
        let request = Rollback { before: Some(date(2026, 1, 3)), dry_run: false };
        world.old.rollback(&request).map(|undone| undone.aftermath)
    }),
    ("migrate", |world| world.new.migrate(&Migrate::default()).map(|migrated| migrated.aftermath)),
];

const LATE_STORY: [(&str, Command); 5] = [
    STORY[0],
    ("a first roll", |world| world.roll(date(2026, 1, 2), "b", false)),
    ("a plan's commit", STORY[6].1),
    ("a late feed", |world| world.late(date(2026, 1, 2), "d", false)),
    ("a replaced feed", |world| world.late(date(2026, 1, 3), "e", true)),
];

const LIFE_STORY: [(&str, Command); 7] = [
    STORY[0],
    ("a first roll", |world| {
        let roll = Roll::new(date(2025, 12, 30))
            .feed("e", world.file("gh"))
            .feed("dated", world.file("dated"));
        world.old.roll(&roll).map(|rolled| rolled.aftermath)
    }),
    ("a year end at which records expire", STORY[3].1),
    ("amend", |world| {
        let request = Amend {
            remove: Some(world.file("d")),
            add: Some(world.file("ac")),
            ..Amend::new("e", REASON)
        };
        world.old.amend(&request).map(|amended| amended.aftermath)
    }),
    ("erase", |world| world.old.erase(&Erase::new(&["c", "g"])).map(|erased| erased.aftermath)),
    ("a late feed", |world| world.late(date(2026, 1, 2), "b", false)),
    ("lift", |world| {
        world.old.erase(&Erase { lift: true, ..Erase::new(&["g"]) }).map(|lifted| lifted.aftermath)
    }),
];
const DATED_ENTITY: &str = "
entity.dated = { copybook = 'dated.cpy', kind = 'event', key = ['K'], retain = '1 year', retain_by = 'D' }";
/// It names a key that is erased later.
const REASON: &str = "about g";

/// Commands that follow each other, and how thoroughly each is tried.
#[derive(Clone, Copy)]
struct Story {
    commands: &'static [(&'static str, Command)],
    keeps_feeds: bool,
    more_tables: &'static str,
    /// The recovery is itself stopped after one stop in so many.
    nested_stride: usize,
}

const USUAL: Story =
    Story { commands: &STORY, keeps_feeds: false, more_tables: "", nested_stride: 1 };
/// A replay makes hundreds of calls, so trying every pair of them would take too long.
const LATE: Story =
    Story { commands: &LATE_STORY, keeps_feeds: true, more_tables: "", nested_stride: 23 };
/// Only the recovery of its erasure is stopped again.
const LIFE: Story =
    Story { commands: &LIFE_STORY, more_tables: DATED_ENTITY, nested_stride: usize::MAX, ..LATE };

/// One store, under its definition before the migration and after.
struct World {
    folder: TempDir,
    disk: Simulated,
    old: Repository,
    new: Repository,
    plan: RefCell<Option<ShardPlan>>,
    /// By the hash of all files.
    sights: RefCell<HashMap<u64, Result<Sight, String>>>,
}

/// Everything but the manifests, which hold times.
#[derive(Debug, Clone, PartialEq)]
struct Sight {
    generation: Option<u64>,
    stored: Vec<Vec<u8>>,
    published: BTreeMap<PathBuf, Vec<u8>>,
    names: Vec<PathBuf>,
    /// How many files of the store have the key `g`, or a reason that names it.
    traces: usize,
}

impl World {
    fn new(Story { keeps_feeds, more_tables, .. }: Story) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let disk = Simulated::default();
        let write = |name, text: &str| fs::write(folder.path().join(name), text).unwrap();
        fs::create_dir(folder.path().join("data")).unwrap();
        let definition =
            DEFINITION.replace("keep = 2", &format!("keep = 2, keep_feeds = {keeps_feeds}"));
        write("keyroll.toml", &(definition + more_tables));
        write("dated.cpy", "01 R. 05 K PIC X. 05 D PIC 9(8).");
        write("dated", "a20200101g20251230h20251230");
        write("v", "VIEW seen READS e FROM FEED ENDVIEW");
        ["ac", "b", "d", "e", "f", "gh"].into_iter().for_each(|feed| write(feed, feed));
        let [old, new] = ["01 K PIC X.", "01 K PIC XX."].map(|copybook| {
            fs::write(folder.path().join("copybook"), copybook).unwrap();
            let settings = Settings { threads: 1, range_bytes: 64, ..Settings::default() };
            Repository::open_on(folder.path(), settings, Arc::new(disk.clone())).unwrap()
        });
        Self { folder, disk, old, new, plan: RefCell::default(), sights: RefCell::default() }
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn roll(&self, date: Date, feed: &str, supplement: bool) -> Outcome {
        let roll = Roll { supplement, ..Roll::new(date).feed("e", self.file(feed)) };
        self.old.roll(&roll).map(|rolled| rolled.aftermath)
    }

    fn late(&self, date: Date, feed: &str, instead: bool) -> Outcome {
        let roll = Roll { late: true, instead, ..Roll::new(date).feed("e", self.file(feed)) };
        self.old.roll(&roll).map(|rolled| rolled.aftermath)
    }

    fn work(&self) -> Outcome {
        let _attached = self.old.settings.watch().attach(0);
        let day = date(2026, 1, 3);
        let supplement = self.old.store.current()?.date == Some(day);
        let roll = Roll { supplement, ..Roll::new(day).feed("e", self.file("gh")) };
        let ticket = self.old.plan(&roll, 2)?.plan;
        (0..2).try_for_each(|shard| self.old.work(&ticket, shard).map(drop))?;
        self.plan.replace(Some(ticket));
        Ok(None)
    }

    /// Returns the outcome, what it left, and whether the fault struck.
    fn run(
        &self,
        command: Command,
        state: &State,
        fault: Option<(usize, Fault)>,
    ) -> (Outcome, State, bool) {
        let lost_sync = lock(&self.disk.0).lost_sync;
        *lock(&self.disk.0) =
            Machine { state: state.clone(), fault, lost_sync, ..Machine::default() };
        let outcome = command(self);
        let machine = lock(&self.disk.0);
        (outcome, machine.state.clone(), fault.is_some_and(|(at, _)| at < machine.calls))
    }

    fn look(&self, state: &State) -> Result<Sight, String> {
        let files = hash(&state.files().collect::<Vec<_>>());
        self.sights.borrow_mut().entry(files).or_insert_with(|| self.verify(state)).clone()
    }

    fn verify(&self, state: &State) -> Result<Sight, String> {
        let (verified, ..) = self.run(
            |world| {
                if world.old.store.exists()? {
                    world.old.verify()?.damage.pop().map_or(Ok(None), Err)
                } else {
                    Ok(None)
                }
            },
            state,
            None,
        );
        verified.map_err(|error| error.to_string())?;
        let manifest = self.old.store.current().ok();
        let files: BTreeMap<_, _> =
            state.files().map(|(path, bytes)| (path.to_owned(), bytes.to_vec())).collect();
        let partitions = manifest
            .iter()
            .flat_map(|manifest| manifest.entities.values())
            .flat_map(|entity| entity.partitions());
        let stored_files = files.iter().filter(|(path, _)| path.starts_with(self.file("data")));
        let traces = stored_files.filter(|(path, bytes)| has_trace(path, bytes)).count();
        Ok(Sight {
            stored: partitions.map(|(_, entry)| files[&self.file(&entry.path)].clone()).collect(),
            generation: manifest.map(|manifest| manifest.generation),
            traces,
            names: files.keys().cloned().collect(),
            published: files
                .into_iter()
                .filter(|(path, _)| path.starts_with(self.file("out")))
                .collect(),
        })
    }
}

/// One command of the story, and what must be true wherever it stops.
struct Trial<'a> {
    world: &'a World,
    command: Command,
    before: Sight,
    after: Sight,
    /// The hash of each state that has been struck so many times over, and of each that a command left.
    seen: HashSet<(u64, Option<usize>)>,
    points: usize,
    is_erasure: bool,
    nested_stride: usize,
}

impl Trial<'_> {
    /// True if `state` is wholly after the command, and false if wholly before.
    fn is_after(&self, state: &State) -> Result<bool, String> {
        let now = self.world.look(state)?;
        let Self { before, after, .. } = self;
        let is = |other: &Sight| (now.generation, &now.stored) == (other.generation, &other.stored);
        let has = |sight: &Sight, path, bytes| sight.published.get(path) == Some(bytes);
        let is_between = now
            .published
            .iter()
            .all(|(path, bytes)| has(before, path, bytes) || has(after, path, bytes));
        let is_sound = is(before) && now.published == before.published || is(after) && is_between;
        is_sound.then(|| is(after)).ok_or(format!("neither before nor after: {now:?}"))
    }

    /// A command that says it is done must stay done, whatever happens next.
    fn check_outcome(&self, outcome: &Outcome, state: &State) -> Result<(), String> {
        for spared in LOSSES.into_iter().filter(|_| matches!(outcome, Ok(None))) {
            let now = self.world.look(&state.after_power_loss(spared))?;
            if (now.generation, &now.published) != (self.after.generation, &self.after.published) {
                return Err(format!("a finished command was undone: {now:?}"));
            } else if self.is_erasure && now.traces > 0 {
                return Err(format!("an erased key is back: {now:?}"));
            }
        }
        Ok(())
    }

    /// Strikes every call of the command from `start`; and so on, `depth` times in all.
    fn strike(&mut self, start: &State, faults: &[Fault], depth: usize) -> Result<(), String> {
        let was_after = self.is_after(start)?;
        let (outcome, finished, _) = self.world.run(self.command, start, None);
        if !matches!(outcome, Ok(None)) || self.world.look(&finished)? != self.after {
            return Err(format!(
                "running it again gives {outcome:?}, {:?}",
                self.world.look(&finished)
            ));
        }
        self.check_outcome(&outcome, &finished)?;
        for &fault in faults.iter().filter(|_| depth > 0) {
            for call in 0.. {
                let (outcome, left, has_struck) =
                    self.world.run(self.command, start, Some((call, fault)));
                if !has_struck {
                    break;
                }
                self.points += 1;
                let mut check = || {
                    let is_new =
                        !was_after && self.before.generation.is_some() && fault != Fault::Stop;
                    if is_new && outcome.is_ok() != self.is_after(&left)? {
                        return Err(format!("the outcome is untrue: {outcome:?}"));
                    }
                    self.check_outcome(&outcome, &left)?;
                    let depth = if fault == Fault::Stop && call % self.nested_stride == 0 {
                        depth - 1
                    } else {
                        0
                    };
                    if depth == 0 && !self.seen.insert((hash(&left), None)) {
                        return Ok(());
                    }
                    for state in LOSSES
                        .map(|spared| left.after_power_loss(spared))
                        .into_iter()
                        .chain([left.clone()])
                    {
                        if self.seen.insert((hash(&state), Some(depth))) {
                            self.strike(&state, &[Fault::Stop], depth)?;
                        }
                    }
                    Ok(())
                };
                check().map_err(|problem| format!("{fault:?} at call {call}: {problem}"))?;
            }
        }
        Ok(())
    }
}

fn has_trace(path: &Path, bytes: &[u8]) -> bool {
    match path.extension().and_then(|ending| ending.to_str()) {
        Some("dat") => bytes.contains(&b'g'),
        Some("zst") => {
            zstd::decode_all(bytes).map_or(!bytes.is_empty(), |plain| plain.contains(&b'g'))
        }
        _ => String::from_utf8_lossy(bytes).contains(REASON),
    }
}

fn hash(value: &impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

/// Returns how many faults it struck.
fn tell_story(
    story: Story,
    lost_sync: Option<&'static str>,
    faults: &[Fault],
    depth: usize,
) -> Result<usize, String> {
    let world = World::new(story);
    let mut state = State::new(world.folder.path());
    let mut points = 0;
    for &(name, command) in story.commands {
        if name.contains("plan") {
            let (worked, with_shards, _) = world.run(World::work, &state, None);
            worked.unwrap();
            state = with_shards.after_power_loss(Spared::Nothing);
        }
        lock(&world.disk.0).lost_sync = None;
        let (outcome, next, _) = world.run(command, &state, None);
        outcome
            .and_then(|aftermath| aftermath.map_or(Ok(()), Err))
            .map_err(|error| format!("{name}: {error}"))?;
        let before = world.look(&state)?;
        let after = world.look(&next)?;
        assert_ne!(before.generation, after.generation, "{name}");
        assert!(name != "erase" || before.traces > 5, "the search finds too little: {before:?}");
        lock(&world.disk.0).lost_sync = lost_sync;
        let mut trial = Trial {
            world: &world,
            command,
            before,
            after,
            seen: HashSet::new(),
            points: 0,
            is_erasure: name == "erase",
            nested_stride: if name == "erase" { LATE.nested_stride } else { story.nested_stride },
        };
        trial.strike(&state, faults, depth).map_err(|problem| format!("{name}: {problem}"))?;
        state = next;
        points += trial.points;
    }
    Ok(points)
}

#[test]
fn every_fault_leaves_the_state_before_or_after_and_a_rerun_finishes() {
    let points = tell_story(USUAL, None, &FAULTS, 2).unwrap_or_else(|problem| panic!("{problem}"));
    println!("{points} fault points");
    assert!(points > 1000, "the commands hardly used the seam");
}

#[test]
fn a_replay_is_committed_whole_or_not_at_all_and_kept_feeds_are_synced() {
    let points = tell_story(LATE, None, &FAULTS, 2).unwrap_or_else(|problem| panic!("{problem}"));
    assert!(points > 1000, "the commands hardly used the seam");
    for lost in [".zst", "/feeds"] {
        assert!(
            tell_story(LATE, Some(lost), &[Fault::Stop], 1).is_err(),
            "{lost} need not be synced"
        );
    }
}

#[test]
fn expiry_amendment_and_erasure_are_whole_and_a_rerun_leaves_no_trace() {
    let points = tell_story(LIFE, None, &FAULTS, 2).unwrap_or_else(|problem| panic!("{problem}"));
    assert!(points > 1000, "the commands hardly used the seam");
    assert!(
        tell_story(LIFE, Some("/erased"), &[Fault::Stop], 1).is_err(),
        "the hashes need not be synced"
    );
}

#[test]
fn that_test_fails_without_any_one_kind_of_sync() {
    let files = [".dat", ".sum", ".json", ".next", ".cpy"];
    let folders = [
        "/data",
        "/partitions",
        "/generations",
        "/log",
        "/outputs",
        "/out",
        "/plans",
        "/2026-01-02",
    ];
    for lost in files.into_iter().chain(folders) {
        assert!(
            tell_story(USUAL, Some(lost), &[Fault::Stop], 1).is_err(),
            "{lost} need not be synced"
        );
    }
}

#[test]
fn a_move_that_cannot_fit_is_refused_before_it_starts() {
    let world = World::new(USUAL);
    let start = State::new(world.folder.path());
    STORY[..3].iter().fold(start, |state, (_, command)| world.run(*command, &state, None).1);
    lock(&world.disk.0).free_bytes = Some(2);
    let error = STORY[3].1(&world).unwrap_err();
    assert!(error.to_string().ends_with("about 3 bytes are needed, and 2 are free"), "{error}");
}
