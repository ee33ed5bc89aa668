//! The commands that correct and erase stored records, and tell what has changed.

use std::path::Path;

use super::args;
use super::console::{Done, after_commit, json, print, tell, tell_notes};
use super::files::tell_decoded;
use super::supervise::watched;
use super::table::{Table, table};
use crate::common::{counted, grouped};
use crate::{Amend, Amended, Balance, Changes, Erase, Erased, Error, Repository, Result, Settings};

pub fn changes(folder: &Path, args: args::Changes, settings: Settings) -> Result<Done> {
    let mut request = Changes::new(args.entity, args.since);
    request.until = args.until;
    request.format = args.format;
    request.decode = args.decode.options();
    let decoded = Repository::open(folder, settings)?.changes(&request, args.output.path())?;
    Ok(tell_decoded(&decoded, request.decode.on_invalid))
}

pub fn amend(folder: &Path, args: args::Amend, settings: Settings) -> Result<Done> {
    let mut request = Amend::new(args.entity, args.reason);
    request.remove = args.remove;
    request.add = args.add;
    request.dry_run = args.dry_run;
    request.encode = args.read.options();
    let amended = watched(folder, settings, |repository| repository.amend(&request))?;
    let Amended { entity, generation, counts, .. } = &amended;
    tell_notes(&amended.notes);
    if amended.repeated {
        tell(
            "note: this amendment has been made before, so nothing was done; to make it once more, give another reason",
        );
    }
    let text = if args.json {
        json(&amended)
    } else {
        format!(
            "Amendment of {entity}: {}\n\n{}\nThe counts balance.\n",
            outcome(*generation),
            balances([(entity, counts)])
        )
    };
    conclude(&text, request.dry_run, amended.aftermath)
}

pub fn erase(folder: &Path, args: args::Erase, settings: Settings) -> Result<Done> {
    let mut request = Erase::new(&args.values);
    request.keys = args.keys;
    request.family = args.family;
    request.lift = args.lift;
    request.dry_run = args.dry_run;
    let erased = watched(folder, settings, |repository| repository.erase(&request))?;
    if erased.already > 0 {
        let done = if request.lift { "lifted" } else { "erased" };
        tell(&format!("note: {} had been {done} already", counted(erased.already, "key")));
    }
    let text = if args.json { json(&erased) } else { erasure(&erased, request.lift) };
    conclude(&text, request.dry_run, erased.aftermath)
}

fn erasure(erased: &Erased, is_lift: bool) -> String {
    let keys = counted(erased.keys, "key");
    let outcome = if erased.repeated {
        "there is nothing more to do".to_owned()
    } else {
        outcome(erased.generation)
    };
    if is_lift {
        return format!("Lifting the erasure of {keys}: {outcome}\n");
    }
    let [is, are] = if erased.generation.is_some() { ["is", "are"] } else { ["would be"; 2] };
    let mut text = format!("Erasure of {keys}: {outcome}\n\n");
    if !erased.repeated {
        text += &format!(
            "{}\n{} and {} {are} written anew.\n",
            balances(&erased.entities),
            counted(erased.rewritten_partitions, "partition"),
            counted(erased.rewritten_copies, "kept file")
        );
        text.extend(erased.dropped_copies.iter().map(|file| {
            format!(
                "The copy of {} {is} dropped, so a replay needs that file.\n",
                file.escape_debug()
            )
        }));
        text += "The counts balance.\n\n";
    }
    if erased.outputs.is_empty() {
        return text + "No file under out/ holds an erased key.\n";
    }
    text += "These outputs may hold an erased key, and are left to you:\n";
    text.extend(erased.outputs.iter().map(|path| format!("  {}\n", path.escape_debug())));
    text
}

fn outcome(generation: Option<u64>) -> String {
    generation
        .map_or("a dry run, so nothing is stored".into(), |number| format!("generation {number}"))
}

fn balances<'a>(entities: impl IntoIterator<Item = (&'a String, &'a Balance)>) -> Table {
    let row = |(name, counts): (&String, &Balance)| {
        let Balance { opening, removed, superseded, added, closing, .. } = *counts;
        [name.clone()]
            .into_iter()
            .chain([opening, removed, superseded, added, closing].map(grouped))
            .collect()
    };
    table(
        &["entity", ">opening", ">- removed", ">- superseded", ">+ added", ">= closing"],
        entities.into_iter().map(row),
    )
}

fn conclude(text: &str, dry_run: bool, aftermath: Option<Error>) -> Result<Done> {
    if dry_run { print(text) } else { Ok(after_commit([aftermath, print(text).err()])) }
}
