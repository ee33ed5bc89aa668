//! The commands that look after a repository: `verify`, `log`, `rollback`, `migrate` and `test`.

use std::path::Path;

use super::args;
use super::console::{Done, after_commit, json, print, tell};
use super::render::{command_for, quoted};
use super::supervise::watched;
use crate::common::{counted, grouped};
use crate::scenario::{self, Test};
use crate::{
    LogEntry, Migrate, Migrated, Operation, Result, Rollback, RolledBack, Settings, StoreReader,
    Verified,
};

pub fn verify(folder: &Path, settings: Settings) -> Result<Done> {
    let Verified { generation, manifests, partitions, records, mut damage, .. } =
        StoreReader::open(folder, settings)?.verify()?;
    if let Some(last) = damage.pop() {
        damage.iter().for_each(|error| tell(&format!("error: {error}")));
        return Err(last);
    }
    let [manifests, partitions, records] =
        [(manifests, "manifest"), (partitions, "partition"), (records, "record")]
            .map(|(count, noun)| counted(count, noun));
    print(&format!(
        "Generation {generation} and all that is kept with it are sound: {manifests}, {partitions}, {records}.\n"
    ))
}

pub fn log(folder: &Path, args: &args::Log, settings: Settings) -> Result<Done> {
    let store = StoreReader::open(folder, settings)?;
    let entries = if args.all { store.log_all()? } else { store.log()? };
    print(&if args.json {
        json(&entries)
    } else {
        entries.iter().map(log_entry).collect::<Vec<_>>().join("\n")
    })
}

fn log_entry(entry: &LogEntry) -> String {
    let LogEntry { generation, time, operation, stored_records, report, .. } = entry;
    let what = match (operation, report) {
        (_, Some(report)) if report.supplement > 0 => {
            format!("supplement {} of {}", report.supplement, report.date)
        }
        (_, Some(report)) => format!("roll of {}", report.date),
        (Operation::Load { entity, tier, file, records, .. }, _) => {
            format!(
                "load of {entity} into {tier}, {} from {}",
                counted(*records, "record"),
                file.escape_debug()
            )
        }
        (Operation::Rollback { before, .. }, _) => format!("rollback to before {before}"),
        (Operation::Migrate { entities, .. }, _) => format!("migration of {}", entities.join(", ")),
        (Operation::Erase { keys, counts, .. }, _) => {
            let removed = counts.values().map(|own| own.removed).sum();
            format!("erasure of {}, with {}", counted(*keys, "key"), counted(removed, "record"))
        }
        (Operation::Lift { keys, .. }, _) => {
            format!("lifting of the erasure of {}", counted(*keys, "key"))
        }
        (Operation::Amend { entity, reason, counts, .. }, _) => {
            let [removed, added] = [counts.removed, counts.added].map(grouped);
            format!(
                "amendment of {entity}, {removed} removed and {added} added: {}",
                one_line(reason)
            )
        }
        _ => "init".to_owned(),
    };
    let undo = if entry.can_be_undone { "; it can be undone" } else { "" };
    let mut text = format!(
        "Generation {generation}: {what}\n  committed {time:.0}, leaving {}{undo}\n",
        counted(*stored_records, "record")
    );
    if let Some(report) = report {
        for (name, files) in &report.feeds {
            text.extend(files.iter().map(|feed| {
                format!(
                    "  feed {name}: {} from {}\n",
                    counted(feed.records, "record"),
                    feed.file.escape_debug()
                )
            }));
        }
        for (name, counts) in report
            .entities
            .iter()
            .filter(|(_, counts)| counts.feed + counts.inserted + counts.implied_deletes > 0)
        {
            let [new, changed, deleted, unchanged, rejected] = [
                counts.new,
                counts.changed,
                counts.deleted + counts.implied_deletes,
                counts.unchanged,
                counts.rejected,
            ]
            .map(grouped);
            text += &format!(
                "  {name}: {new} new, {changed} changed, {deleted} deleted, {unchanged} unchanged, {rejected} rejected\n"
            );
        }
        for (name, counts) in &report.entities {
            let lost = [(counts.expired, "expired"), (counts.erased, "dropped for an erased key")];
            text.extend(
                lost.into_iter()
                    .filter(|(count, _)| *count > 0)
                    .map(|(count, how)| format!("  {name}: {} {how}\n", counted(count, "record"))),
            );
        }
    }
    text
}

/// A user's text, with its control characters spelled out.
fn one_line(text: &str) -> String {
    text.chars()
        .map(|own| if own.is_control() { own.escape_debug().to_string() } else { own.into() })
        .collect()
}

pub fn rollback(folder: &Path, args: &args::Rollback, settings: Settings) -> Result<Done> {
    let mut request = Rollback::new();
    request.before = args.before;
    request.dry_run = args.dry_run;
    let RolledBack {
        before,
        generation,
        undone,
        undone_amendments,
        repeated,
        needs_migration,
        aftermath,
        ..
    } = watched(folder, settings, |repository| repository.rollback(&request))?;
    if repeated {
        tell("note: this rollback had been committed already, so nothing more was undone");
    }
    if needs_migration {
        tell(
            "note: that state has an earlier definition; run `keyroll migrate` before the next roll",
        );
    }
    let mut text = match generation {
        Some(generation) => format!("Generation {generation} is the state before {before}.\n"),
        None => format!("A dry run of going back to before {before}, so nothing is changed.\n"),
    };
    text.extend(
        undone.iter().flat_map(|roll| &roll.outputs).map(|path| format!("Withdrawn: {path}\n")),
    );
    text += "\nThe rolls that are undone, to replay:\n";
    for roll in &undone {
        text += &format!(
            "  {} roll {}\n",
            command_for(folder),
            roll.arguments.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ")
        );
    }
    if !undone_amendments.is_empty() {
        text += "\nThe amendments that are undone with them:\n";
        text.extend(
            undone_amendments
                .iter()
                .map(|(entity, reason)| format!("  {entity}: {}\n", one_line(reason))),
        );
    }
    if args.dry_run { print(&text) } else { Ok(after_commit([aftermath, print(&text).err()])) }
}

pub fn migrate(folder: &Path, args: args::Migrate, settings: Settings) -> Result<Done> {
    let mut request = Migrate::new();
    request.dry_run = args.dry_run;
    request.allow_loss = args.allow_loss;
    request.renames = args.renames;
    let Migrated { generation, changes, aftermath, .. } =
        watched(folder, settings, |repository| repository.migrate(&request))?;
    let mut text = String::new();
    for change in &changes {
        text += &format!("{}, {}:\n", change.entity, counted(change.records, "record"));
        text.extend(change.differences.iter().map(|line| format!("  {line}\n")));
        text.extend(
            change
                .losses
                .iter()
                .map(|(what, &count)| format!("  lost in {}: {what}\n", counted(count, "record"))),
        );
    }
    text += &match generation {
        Some(generation) => format!("Migrated, as generation {generation}.\n"),
        None if changes.is_empty() => {
            "The store matches the definition, so there is nothing to migrate.\n".to_owned()
        }
        None => "A dry run, so nothing is stored.\n".to_owned(),
    };
    if request.dry_run { print(&text) } else { Ok(after_commit([aftermath, print(&text).err()])) }
}

pub fn test(folder: &Path, args: args::Test, settings: Settings) -> Result<Done> {
    settings.interrupt_on_signals();
    let mut request = Test::new();
    request.scenarios = args.scenarios;
    request.update = args.update;
    let results = scenario::test(folder, &request, settings)?;
    let mut text = String::new();
    for tested in &results {
        let verdict = match (tested.differences.is_empty(), args.update) {
            (true, _) => "ok",
            (false, true) => "updated",
            (false, false) => "DIFFERS",
        };
        text += &format!("{}: {verdict}\n", tested.scenario.escape_debug());
        for difference in &tested.differences {
            text += &format!("{}\n{}", difference.path.escape_debug(), difference.explanation);
        }
        if args.update {
            text.extend(tested.failing_steps.iter().map(|step| {
                format!("  the step {step} ends in an error, which its snapshot now expects\n")
            }));
        }
    }
    let differs = !args.update && results.iter().any(|tested| !tested.differences.is_empty());
    if differs {
        text += "If the new results are right, accept them with --update.\n";
    }
    // The verdict stands even if nobody reads the text.
    let printed = print(&text);
    if differs { Ok(Done::ButLook) } else { printed }
}
