//! The state of a repository, and the demo's story, as text.

use std::borrow::Cow;
use std::path::Path;

use super::report::{TIER_HEADINGS, moves};
use super::table::table;
use crate::common::{counted, grouped};
use crate::demo::Demo;
use crate::{Counts, PassProgress, Running, Status};

pub fn status(status: &Status) -> String {
    let when = match (status.last_roll, status.date) {
        (Some(date), _) => format!("last rolled on {date}"),
        (None, Some(date)) => format!("loaded as of {date}, not rolled yet"),
        (None, None) => "not rolled yet".to_owned(),
    };
    let rows = status.entities.iter().map(|(name, entity)| {
        let tiers = entity.tiers.values().map(|files| files.iter().map(|file| file.records).sum());
        let totals = [entity.records, entity.records * entity.record_length as u64];
        [name.clone(), entity.kind.to_string()]
            .into_iter()
            .chain(tiers.chain(totals).map(grouped))
            .collect()
    });
    let headings = [&["entity", "kind"], &TIER_HEADINGS[..], &[">records", ">bytes"]].concat();
    let running = status.running.iter().map(|running| {
        let Running { date, process, seconds, progress, .. } = running;
        let PassProgress { phase, done_bytes, total_bytes, .. } = progress;
        let total = total_bytes.map(|total| format!(" of {}", grouped(total))).unwrap_or_default();
        let read = format!("{}{total} bytes read", grouped(*done_bytes));
        format!("Rolling {date} for {seconds} s, as process {process}: phase {phase}, {read}\n")
    });
    format!(
        "Generation {}, {when}\n{}\n{}",
        status.generation,
        running.collect::<String>(),
        table(&headings, rows)
    )
}

pub fn demo(demo: &Demo, folder: &Path) -> String {
    let rows = demo.reports.iter().map(|report| {
        let total = |count: fn(&Counts) -> u64| grouped(report.entities.values().map(count).sum());
        let counts =
            [total(|c| c.feed + c.inserted), total(|c| c.unchanged), total(Counts::accepted)];
        [&[report.date.to_string()], &counts[..], &[moves(report)]].concat()
    });
    let feeds = demo.next.feeds.iter().map(|(name, file)| {
        format!(" \\\n    --feed {}", quoted(&format!("{name}={}", file.display())))
    });
    let keyroll = format!("  {}", command_for(folder));
    [
        format!(
            "Loaded {} of a small insurer as history, and rolled {}:\n",
            counted(demo.loaded_records, "record"),
            counted(demo.reports.len() as u64, "date")
        ),
        table(&["date", ">received", ">unchanged", ">stored", "moved"], rows).to_string(),
        "Try next:\n".to_owned(),
        format!("{keyroll} status"),
        format!("{keyroll} get {}", demo.busy_policy),
        format!(
            "{keyroll} export policy --as-of 2025-12-31 -o {}",
            quoted(&folder.join("year-end.dat").to_string_lossy())
        ),
        format!(
            "{keyroll} run --view premiums --out {}",
            quoted(&folder.join("reports").to_string_lossy())
        ),
        format!(
            "{keyroll} run --view commission --out {}",
            quoted(&folder.join("reports").to_string_lossy())
        ),
        format!("{keyroll} test"),
        format!("{keyroll} roll --date {}{}\n", demo.next.date, feeds.collect::<String>()),
    ]
    .join("\n")
}

/// How a command on the repository in `folder` starts.
pub fn command_for(folder: &Path) -> String {
    if folder == "." {
        return "keyroll".into();
    }
    format!("keyroll -C {}", quoted(&folder.to_string_lossy()))
}

/// `word` as a shell takes it literally.
pub fn quoted(word: &str) -> Cow<'_, str> {
    if word.chars().all(|c| c.is_alphanumeric() || "-_./=".contains(c)) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''")).into()
}
