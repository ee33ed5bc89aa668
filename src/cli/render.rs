//! Reports as text.

use std::borrow::Cow;
use std::path::Path;

use super::table::table;
use crate::error::{counted, grouped};
use crate::job::demo::Demo;
use crate::job::{Counts, Report, Status};
use crate::store::Tier;

const TIER_HEADINGS: [&str; 4] = [">history", ">annual", ">monthly", ">weekly"];

type Count = fn(&Counts) -> u64;

const FEED_COLUMNS: [(&str, Count); 8] = [
    (">feed", |counts| counts.feed),
    (">+ inserted", |counts| counts.inserted),
    (">= new", |counts| counts.new),
    (">+ changed", |counts| counts.changed),
    (">+ deleted", |counts| counts.deleted),
    (">+ unchanged", |counts| counts.unchanged),
    (">+ duplicates", |counts| counts.duplicates),
    (">+ rejected", |counts| counts.rejected),
];

const STORE_COLUMNS: [(&str, Count); 6] = [
    (">opening", |counts| counts.opening),
    (">+ accepted", Counts::accepted),
    (">+ implied", |counts| counts.implied_deletes),
    (">- superseded", |counts| counts.superseded),
    (">- purged", |counts| counts.purged),
    (">= closing", |counts| counts.closing),
];

pub fn report(report: &Report) -> String {
    let mut text = format!("Roll of {}", report.date);
    if report.supplement > 0 {
        text += &format!(", supplement {}", report.supplement);
    }
    text += &match report.generation {
        Some(generation) => format!(": generation {generation}\n"),
        None => ": a dry run, so nothing is stored\n".to_owned(),
    };
    if report.moved_into.is_some() {
        text += &format!("Moved {}.\n", moves(report));
    }
    for (name, feed) in &report.feeds {
        let sorted = if feed.sorted { ", sorted on the way in" } else { "" };
        let (records, file) = (counted(feed.records, "record"), feed.file.escape_debug());
        text +=
            &format!("Feed {name} into {}: {records} from {file}{sorted}.\n", report.feeds_into);
    }
    // Counts that few rolls have are shown only when there are some.
    let rare = ["+ inserted", "+ rejected"];
    for columns in [&FEED_COLUMNS[..], &STORE_COLUMNS] {
        let any = |count: Count| report.entities.values().any(|counts| count(counts) > 0);
        let columns: Vec<_> = columns
            .iter()
            .filter(|(heading, count)| !rare.contains(&&heading[1..]) || any(*count))
            .collect();
        let headings: Vec<_> = columns.iter().map(|(heading, _)| *heading).collect();
        text += &entity_table(report, &headings, |counts| {
            columns.iter().map(|(_, count)| grouped(count(counts))).collect()
        });
    }
    text += &entity_table(report, &[&TIER_HEADINGS[..], &["written"]].concat(), |counts| {
        counts
            .tiers
            .values()
            .copied()
            .map(grouped)
            .chain([names(counts.written.iter().copied())])
            .collect()
    });
    text + "\nThe counts balance.\n"
}

fn entity_table(
    report: &Report,
    headings: &[&str],
    cells: impl Fn(&Counts) -> Vec<String>,
) -> String {
    let rows =
        report.entities.iter().map(|(name, counts)| [vec![name.clone()], cells(counts)].concat());
    format!("\n{}", table(&[&["entity"], headings].concat(), rows))
}

fn names(tiers: impl Iterator<Item = Tier>) -> String {
    tiers.map(|tier| tier.to_string()).collect::<Vec<_>>().join(", ")
}

/// "monthly, weekly into annual".
fn moves(report: &Report) -> String {
    let moved = |target| {
        format!("{} into {target}", names(Tier::ALL.into_iter().filter(|tier| *tier > target)))
    };
    report.moved_into.map(moved).unwrap_or_default()
}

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
    format!("Generation {}, {when}\n\n{}", status.generation, table(&headings, rows))
}

pub fn demo(demo: &Demo, folder: &Path) -> String {
    let rows = demo.reports.iter().map(|report| {
        let total = |count: Count| grouped(report.entities.values().map(count).sum());
        let counts = [total(|c| c.feed), total(|c| c.unchanged), total(Counts::accepted)];
        [&[report.date.to_string()], &counts[..], &[moves(report)]].concat()
    });
    let feeds = demo.next.feeds.iter().map(|(name, file)| {
        format!(" \\\n    --feed {}", quoted(&format!("{name}={}", file.display())))
    });
    let keyroll = format!("  keyroll -C {}", quoted(&folder.to_string_lossy()));
    [
        format!(
            "Loaded {} of a small insurer as history, and rolled {}:\n",
            counted(demo.loaded_records, "record"),
            counted(demo.reports.len() as u64, "date")
        ),
        table(&["date", ">feed", ">unchanged", ">stored", "moved"], rows),
        "Try next:\n".to_owned(),
        format!("{keyroll} status"),
        format!("{keyroll} get {}", demo.busy_policy),
        format!(
            "{keyroll} export policy --as-of 2025-12-31 -o {}",
            quoted(&folder.join("year-end.dat").to_string_lossy())
        ),
        format!("{keyroll} roll --date {}{}\n", demo.next.date, feeds.collect::<String>()),
    ]
    .join("\n")
}

/// `word` as a shell takes it literally.
fn quoted(word: &str) -> Cow<'_, str> {
    if word.chars().all(|c| c.is_alphanumeric() || "-_./=".contains(c)) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''")).into()
}
