//! `demo`: a small insurer's repository, rolled across a year, a week and a month end.

mod insurer;

use std::fs;
use std::path::Path;

use include_dir::{Dir, include_dir};
use jiff::civil::{Date, date};

use crate::error::{Error, IoContext, Result};
use crate::merge::Tier;
use crate::repository::{Load, Repository, Roll};
use crate::settings::Settings;
use crate::update::Report;
use insurer::{Files, Insurer};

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

pub struct Demo {
    pub loaded_records: u64,
    pub reports: Vec<Report>,
    pub next: Roll,
    /// A policy with a history worth looking at.
    pub busy_policy: String,
}

pub fn build(folder: &Path, settings: Settings) -> Result<Demo> {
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

    let (mut insurer, opening) = Insurer::open(&repository.definition, OPENING_DATE);
    let mut loaded_records = 0;
    for (entity, file) in write_feeds(folder, OPENING_DATE, opening)?.feeds {
        let load = Load { date: Some(OPENING_DATE), ..Load::new(entity, file, Tier::History) };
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
