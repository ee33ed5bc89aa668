//! The demo's files, its opening balances, and the nights that follow.

use std::fs;
use std::path::Path;

use include_dir::{Dir, include_dir};
use jiff::civil::{Date, date};

use super::insurer::{Files, Insurer};
use crate::common::IoContext;
use crate::{Error, Load, Report, Repository, Result, Roll, Settings, Tier};

static SOURCES: Dir = include_dir!("$CARGO_MANIFEST_DIR/fixtures/demo");
static COPYBOOKS: Dir = include_dir!("$CARGO_MANIFEST_DIR/copybooks");

const OPENING_DATE: Date = date(2025, 12, 29);
const ROLL_DATES: [Date; 7] = [
    date(2025, 12, 30),
    date(2025, 12, 31),
    date(2026, 1, 2),
    date(2026, 1, 5),
    date(2026, 2, 2),
    date(2026, 2, 3),
    date(2026, 2, 9),
];
/// This date's feeds are written and left for the user to roll.
const NEXT_DATE: Date = date(2026, 2, 10);

/// What [`build`] did.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Demo {
    /// The records that were loaded as history.
    pub loaded_records: u64,
    /// The report of each roll.
    pub reports: Vec<Report>,
    /// The next roll, whose feeds are written but not rolled.
    pub next: Roll,
    /// The number of a policy with a history worth looking at.
    pub busy_policy: String,
}

/// Builds the repository in `folder`, which must be new or empty. It is the same every time.
pub fn build(folder: impl AsRef<Path>, settings: Settings) -> Result<Demo> {
    let folder = folder.as_ref();
    if folder.exists() && !fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none()) {
        let reason = format!("{} exists, and is not an empty folder", folder.display());
        return Err(Error::refused(reason, "name a new folder for the demo".to_owned()));
    }
    for (sources, folder) in [(&COPYBOOKS, &*folder.join("copybooks")), (&SOURCES, folder)] {
        fs::create_dir_all(folder)
            .and_then(|()| sources.extract(folder))
            .or_cannot("write", folder)?;
    }
    let repository = Repository::open(folder, settings)?;
    repository.init()?;

    let (mut insurer, opening) = Insurer::open(&repository, OPENING_DATE);
    let mut loaded_records = 0;
    for (entity, file) in write_feeds(folder, OPENING_DATE, opening)?.feeds {
        let mut load = Load::new(entity, file, Tier::History);
        load.date = Some(OPENING_DATE);
        loaded_records += repository.load(&load)?.records;
    }
    let mut reports = Vec::new();
    for date in ROLL_DATES {
        reports.push(repository.roll(&write_feeds(folder, date, insurer.trade(date))?)?.report);
    }
    let busy_policy = insurer.busiest_policy();
    Ok(Demo {
        loaded_records,
        reports,
        busy_policy,
        next: write_feeds(folder, NEXT_DATE, insurer.trade(NEXT_DATE))?,
    })
}

/// Writes a day's files under `feeds/`, and returns the roll that takes them.
fn write_feeds(folder: &Path, date: Date, files: Files) -> Result<Roll> {
    files.into_iter().try_fold(Roll::new(date), |roll, (entity, records)| {
        let path = folder.join(format!("feeds/{date}/{entity}.dat"));
        write(&path, &records).map(|()| roll.feed(entity, path))
    })
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(path, bytes))
        .or_cannot("write", path)
}
