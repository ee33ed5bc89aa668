//! Reports as text.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use super::table::table;
use crate::error::{counted, grouped};
use crate::job::demo::Demo;
use crate::job::{Counts, Report, Running, Status};
use crate::merge::Tier;
use crate::view::CarrierCounts;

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

pub fn roll(report: &Report) -> String {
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
    text += &inputs(report, &format!(" into {}", report.feeds_into));
    text += &counts(report, &FEED_COLUMNS);
    text += &counts(report, &STORE_COLUMNS);
    text += &entity_table(report, &[&TIER_HEADINGS[..], &["written"]].concat(), |counts| {
        counts
            .tiers
            .values()
            .copied()
            .map(grouped)
            .chain([names(counts.written.iter().copied())])
            .collect()
    });
    text + &views(report) + "\nThe counts balance.\n"
}

pub fn run(report: &Report) -> String {
    let heading = format!("Run of {}: nothing is stored\n", report.date);
    let entities =
        if report.entities.is_empty() { String::new() } else { counts(report, &FEED_COLUMNS) };
    heading + &inputs(report, "") + &entities + &views(report)
}

fn inputs(report: &Report, into: &str) -> String {
    let feeds = report.feeds.iter().flat_map(|(name, files)| {
        files.iter().map(move |file| (format!("Feed {name}{into}"), file))
    });
    let lines = feeds
        .chain(report.files.iter().map(|(name, file)| (format!("File {name}"), file)))
        .map(|(what, file)| {
            let sorted = if file.sorted { ", sorted on the way in" } else { "" };
            format!(
                "{what}: {} from {}{sorted}.\n",
                counted(file.records, "record"),
                file.file.escape_debug()
            )
        });
    lines.collect()
}

fn counts(report: &Report, columns: &[(&str, Count)]) -> String {
    // Counts that few rolls have are shown only when there are some.
    let rare = [">+ inserted", ">+ rejected"];
    let any = |count: Count| report.entities.values().any(|counts| count(counts) > 0);
    let columns: Vec<_> =
        columns.iter().filter(|(heading, count)| !rare.contains(heading) || any(*count)).collect();
    let headings: Vec<_> = columns.iter().map(|(heading, _)| *heading).collect();
    entity_table(report, &headings, |counts| {
        columns.iter().map(|(_, count)| grouped(count(counts))).collect()
    })
}

fn views(report: &Report) -> String {
    fn section(headings: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
        let rows: Vec<_> = rows.collect();
        if rows.is_empty() { String::new() } else { format!("\n{}", table(headings, rows)) }
    }
    let row = |names: &[&str], counts: &[u64]| {
        names
            .iter()
            .map(|name| name.to_string())
            .chain(counts.iter().copied().map(grouped))
            .collect::<Vec<_>>()
    };
    let views = report
        .views
        .iter()
        .map(|(name, view)| row(&[name], &[view.read, view.selected, view.written]));
    let lookups = report.views.iter().flat_map(|(name, view)| {
        view.lookups.iter().map(move |(alias, lookup)| {
            row(&[name, alias, &lookup.source], &[lookup.found, lookup.missed])
        })
    });
    let carriers = |heading, all: &BTreeMap<String, CarrierCounts>| {
        section(
            &[heading, ">written", ">read"],
            all.iter().map(|(name, counts)| row(&[name], &[counts.written, counts.read])),
        )
    };
    let outputs = report.outputs.iter().map(|(name, output)| {
        [row(&[name], &[output.records]), vec![output.path.escape_debug().to_string()]].concat()
    });
    [
        section(&["view", ">read", ">selected", ">written"], views),
        section(&["view", "lookup", "in", ">found", ">missed"], lookups),
        carriers("pipe", &report.pipes),
        carriers("token", &report.tokens),
        section(
            &["exit", ">calls"],
            report.exits.iter().map(|(name, calls)| row(&[name], &[*calls])),
        ),
        section(&["output", ">records", "file"], outputs),
        warnings(report),
    ]
    .concat()
}

fn warnings(report: &Report) -> String {
    let rejects = report.rejects.iter().map(|(name, rejects)| {
        let (count, path, reasons) = (
            counted(rejects.records, "record"),
            rejects.path.escape_debug(),
            rejects.reasons.escape_debug(),
        );
        match report.generation.is_none()
            && rejects.path.starts_with(&format!("out/{}/", report.date))
        {
            true => format!("Rejected {count} of {name}.\n"),
            false => format!("Rejected {count} of {name}: see {path} and {reasons}.\n"),
        }
    });
    let suspended = report.entities.iter().filter(|(_, counts)| counts.deletes_suspended);
    let suspended = suspended.map(|(name, _)| {
        format!("The full feed of {name} has rejects, so its implied deletions are suspended.\n")
    });
    let disabled = report.views.iter().filter_map(|(name, view)| {
        Some(format!(
            "The view {name} did not finish: {}.\n",
            view.disabled.as_ref()?.escape_debug()
        ))
    });
    let lines: String = rejects.chain(suspended).chain(disabled).collect();
    if lines.is_empty() { lines } else { format!("\n{lines}") }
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
    let running = status.running.iter().map(|Running { date, process, seconds, phase, done_bytes, total_bytes }| {
        let total = total_bytes.map(|total| format!(" of {}", grouped(total))).unwrap_or_default();
        format!("Rolling {date} for {seconds} s, as process {process}: phase {phase}, {}{total} bytes read\n", grouped(*done_bytes))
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
        let total = |count: Count| grouped(report.entities.values().map(count).sum());
        let counts =
            [total(|c| c.feed + c.inserted), total(|c| c.unchanged), total(Counts::accepted)];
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
        table(&["date", ">received", ">unchanged", ">stored", "moved"], rows),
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
        format!("{keyroll} test"),
        format!("{keyroll} roll --date {}{}\n", demo.next.date, feeds.collect::<String>()),
    ]
    .join("\n")
}

/// `word` as a shell takes it literally.
pub fn quoted(word: &str) -> Cow<'_, str> {
    if word.chars().all(|c| c.is_alphanumeric() || "-_./=".contains(c)) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''")).into()
}
