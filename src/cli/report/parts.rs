//! The sentences and tables of a control report.

use std::collections::BTreeMap;

use crate::cli::table::{Table, table};
use crate::common::{counted, grouped};
use crate::{CarrierCounts, Counts, Report, Tier};

/// Which command a report comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pass {
    Roll,
    Run,
}

pub const TIER_HEADINGS: [&str; 4] = [">history", ">annual", ">monthly", ">weekly"];

type Count = fn(&Counts) -> u64;

const FEED_COLUMNS: [(&str, Count); 9] = [
    (">feed", |counts| counts.feed),
    (">+ inserted", |counts| counts.inserted),
    (">= new", |counts| counts.new),
    (">+ changed", |counts| counts.changed),
    (">+ deleted", |counts| counts.deleted),
    (">+ unchanged", |counts| counts.unchanged),
    (">+ duplicates", |counts| counts.duplicates),
    (">+ rejected", |counts| counts.rejected),
    (">+ erased", |counts| counts.erased),
];

const STORE_COLUMNS: [(&str, Count); 6] = [
    (">opening", |counts| counts.opening),
    (">+ accepted", Counts::accepted),
    (">+ implied", |counts| counts.implied_deletes),
    (">- superseded", |counts| counts.superseded),
    (">- purged", |counts| counts.purged),
    (">= closing", |counts| counts.closing),
];

pub fn title(report: &Report, pass: Pass) -> String {
    let Report { date, supplement, generation, .. } = *report;
    let which = if supplement > 0 { format!(", supplement {supplement}") } else { String::new() };
    match (pass, generation) {
        (Pass::Run, _) => format!("Run of {date}: nothing is stored"),
        (Pass::Roll, None) => format!("Roll of {date}{which}: a dry run, so nothing is stored"),
        (Pass::Roll, Some(number)) => format!("Roll of {date}{which}: generation {number}"),
    }
}

/// What moved, what expired, and what came in.
pub fn inputs(report: &Report, pass: Pass) -> Vec<String> {
    let is_roll = pass == Pass::Roll;
    let into = &if is_roll { format!(" into {}", report.feeds_into) } else { String::new() };
    let feeds = report.feeds.iter().flat_map(|(name, files)| {
        files.iter().map(move |file| (format!("Feed {name}{into}"), file))
    });
    let files = report.files.iter().map(|(name, file)| (format!("File {name}"), file));
    let lines = feeds.chain(files).map(|(what, file)| {
        let sorted = if file.sorted { ", sorted on the way in" } else { "" };
        let records = counted(file.records, "record");
        let path = file.file.escape_debug();
        format!("{what}: {records} from {path}{sorted}.")
    });
    let moved = report.moved_into.filter(|_| is_roll).map(|_| format!("Moved {}.", moves(report)));
    let expired = report.entities.iter().filter(|(_, counts)| counts.expired > 0);
    let expired = expired.map(|(name, counts)| {
        format!("Expired {} of {name}, counted as purged.", counted(counts.expired, "record"))
    });
    moved.into_iter().chain(expired).chain(lines).collect()
}

/// The tiers that moved, as in "monthly, weekly into annual".
pub fn moves(report: &Report) -> String {
    let moved = |target| {
        format!("{} into {target}", names(Tier::ALL.into_iter().filter(|tier| *tier > target)))
    };
    report.moved_into.map(moved).unwrap_or_default()
}

fn names(tiers: impl Iterator<Item = Tier>) -> String {
    tiers.map(|tier| tier.to_string()).collect::<Vec<_>>().join(", ")
}

/// What became of the feeds, and in a roll, of the stored records.
pub fn balance(report: &Report, pass: Pass) -> Vec<Table> {
    match pass {
        Pass::Roll => vec![counts(report, &FEED_COLUMNS), counts(report, &STORE_COLUMNS)],
        Pass::Run if report.entities.is_empty() => Vec::new(),
        Pass::Run => vec![counts(report, &FEED_COLUMNS)],
    }
}

fn counts(report: &Report, columns: &[(&'static str, Count)]) -> Table {
    // Counts that few rolls have are shown only when there are some.
    let rare = [">+ inserted", ">+ rejected", ">+ erased"];
    let any = |count: Count| report.entities.values().any(|counts| count(counts) > 0);
    let columns: Vec<_> =
        columns.iter().filter(|(heading, count)| !rare.contains(heading) || any(*count)).collect();
    let headings: Vec<_> = columns.iter().map(|(heading, _)| *heading).collect();
    by_entity(report, &headings, |counts| {
        columns.iter().map(|(_, count)| grouped(count(counts))).collect()
    })
}

pub fn tiers(report: &Report) -> Table {
    by_entity(report, &[&TIER_HEADINGS[..], &["written"]].concat(), |counts| {
        let written = names(counts.written.iter().copied());
        counts.tiers.values().copied().map(grouped).chain([written]).collect()
    })
}

fn by_entity(
    report: &Report,
    headings: &[&'static str],
    cells: impl Fn(&Counts) -> Vec<String>,
) -> Table {
    let rows =
        report.entities.iter().map(|(name, counts)| [vec![name.clone()], cells(counts)].concat());
    table(&[&["entity"], headings].concat(), rows)
}

/// The counts of the views, and of all that they used and made.
pub fn views(report: &Report) -> Vec<Table> {
    fn row(names: &[&String], counts: &[u64]) -> Vec<String> {
        names.iter().map(|&name| name.clone()).chain(counts.iter().copied().map(grouped)).collect()
    }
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
        let rows = all.iter().map(|(name, counts)| row(&[name], &[counts.written, counts.read]));
        table(&[heading, ">written", ">read"], rows)
    };
    let outputs = report.outputs.iter().map(|(name, output)| {
        [row(&[name], &[output.records]), vec![output.path.escape_debug().to_string()]].concat()
    });
    let exits = report.exits.iter().map(|(name, &calls)| row(&[name], &[calls]));
    let tables = [
        table(&["view", ">read", ">selected", ">written"], views),
        table(&["view", "lookup", "in", ">found", ">missed"], lookups),
        carriers("pipe", &report.pipes),
        carriers("token", &report.tokens),
        table(&["exit", ">calls"], exits),
        table(&["output", ">records", "file"], outputs),
    ];
    tables.into_iter().filter(|table| !table.rows.is_empty()).collect()
}

/// What followed from a late feed.
pub fn replay(report: &Report) -> Vec<String> {
    let Some(replay) = &report.replay else { return Vec::new() };
    let rolls = replay.rolls.iter().map(|later| {
        let accepted = later.entities.values().map(Counts::accepted).sum();
        let which = if later.supplement > 0 {
            format!(", supplement {}", later.supplement)
        } else {
            String::new()
        };
        format!("Replayed {}{which}, which accepted {}.", later.date, counted(accepted, "record"))
    });
    let changed = replay.changed.iter().map(|path| format!("Changed: {}", path.escape_debug()));
    let withdrawn =
        replay.withdrawn.iter().map(|path| format!("Withdrawn: {}", path.escape_debug()));
    let is_same = replay.changed.is_empty() && replay.withdrawn.is_empty();
    let replaced = replay.replaced.iter().map(|file| format!("Replaced: {}", file.escape_debug()));
    replaced
        .chain(rolls)
        .chain(changed)
        .chain(withdrawn)
        .chain(is_same.then(|| "No output has changed.".to_owned()))
        .collect()
}

pub fn warnings(report: &Report) -> Vec<String> {
    let later = report.replay.iter().flat_map(|replay| &replay.rolls);
    let later = later.flat_map(|later| {
        warnings(later).into_iter().map(|warning| format!("On {}: {warning}", later.date))
    });
    let rejects = report.rejects.iter().map(|(name, rejects)| {
        let count = counted(rejects.records, "record");
        let [path, reasons] = [&rejects.path, &rejects.reasons].map(|path| path.escape_debug());
        let is_dry = report.generation.is_none()
            && rejects.path.starts_with(&format!("out/{}/", report.date));
        if is_dry {
            format!("Rejected {count} of {name}.")
        } else {
            format!("Rejected {count} of {name}: see {path} and {reasons}.")
        }
    });
    let suspended = report.entities.iter().filter(|(_, counts)| counts.deletes_suspended);
    let suspended = suspended.map(|(name, _)| {
        format!("The full feed of {name} has rejects, so its implied deletions are suspended.")
    });
    let disabled = report.views.iter().filter_map(|(name, view)| {
        Some(format!("The view {name} did not finish: {}.", view.disabled.as_ref()?.escape_debug()))
    });
    rejects.chain(suspended).chain(disabled).chain(later).collect()
}
