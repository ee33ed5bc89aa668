//! The commands that work on a repository.

use std::path::Path;

use super::console::tell_warnings;
use super::console::{Done, after_commit, json, print, standard_output, tell, tell_notes};
use super::files::tell_decoded;
use super::supervise::watched;
use super::table::table;
use super::{args, render};
use crate::common::{Hex, counted};
use crate::{Export, Field, FieldValue, Outline, Repository, Result, Settings, StoredRecord};

pub fn demo(args: &args::Demo, settings: Settings) -> Result<Done> {
    print(&render::demo(&crate::demo::build(&args.folder, settings)?, &args.folder))
}

pub fn check(folder: &Path, args: &args::Check, settings: Settings) -> Result<Done> {
    let repository = Repository::open(folder, settings)?;
    let verdict =
        if repository.check()? { "and matches the store" } else { "and there is no store yet" };
    let Outline { entities, views, .. } = repository.outline();
    let views = views.len();
    // A pass that cannot be planned is a mistake, whether or not its explanation is wanted.
    let explanation = repository.explain(&args.views)?;
    tell_warnings(&repository.warnings());
    let explained = if args.explain { explanation + "\n" } else { String::new() };
    let with_views = if views > 0 {
        format!(", with its {}", counted(views as u64, "view"))
    } else {
        String::new()
    };
    if entities.is_empty() && views == 0 {
        return print("The definition is sound, but has no entities yet.\n");
    }
    let columns = if entities.iter().any(|entity| entity.family.is_some()) { 5 } else { 4 };
    let rows = entities.iter().map(|entity| {
        [
            entity.name.clone(),
            entity.kind.to_string(),
            entity.record_length.to_string(),
            entity.key.join(", "),
            entity.family.clone().unwrap_or_default(),
        ][..columns]
            .to_vec()
    });
    print(&format!(
        "{}\n{explained}The definition is sound{with_views}, {verdict}.\n",
        table(&["entity", "kind", ">length", "key", "family"][..columns], rows)
    ))
}

pub fn load(folder: &Path, args: &args::Load, settings: Settings) -> Result<Done> {
    let loaded =
        watched(folder, settings, |repository| repository.load(&args.request(repository)?))?;
    tell_notes(&loaded.notes);
    if loaded.repeated {
        tell("note: this file has been loaded before, so nothing was done");
    }
    let text = format!(
        "Loaded {} into the {} tier of {}.\n",
        counted(loaded.records, "record"),
        args.tier,
        args.entity
    );
    Ok(after_commit([loaded.aftermath, print(&text).err()]))
}

pub fn export(folder: &Path, args: args::Export, settings: Settings) -> Result<Done> {
    let mut request = Export::new(args.entity);
    request.tier = args.tier;
    request.as_of = args.as_of;
    request.spans = args.spans;
    request.known_on = args.known_on;
    request.format = args.format;
    request.recfm = args.recfm;
    request.blksize = args.write.blksize;
    request.line_end = args.write.line_end;
    request.when = args.when;
    request.condition = args.condition.condition;
    request.decode = args.decode.options();
    let decoded = Repository::open(folder, settings)?.export_file(&request, args.output.path())?;
    Ok(tell_decoded(&decoded, request.decode.on_invalid))
}

pub fn get(folder: &Path, args: &args::Get, settings: Settings) -> Result<Done> {
    let mut output = standard_output()?;
    let found = Repository::open(folder, settings)?.get_known_on(
        args.known_on,
        args.family.as_deref(),
        &args.values,
    )?;
    for (at, stored) in found.iter().enumerate() {
        output.write(if at == 0 { "" } else { "\n" })?;
        output.write(stored_record(stored))?;
    }
    output.finish()?;
    if found.is_empty() {
        tell("note: no records have this key");
    }
    Ok(Done::Cleanly)
}

fn stored_record(stored: &StoredRecord) -> String {
    let mut fields = stored.record.fields();
    fields.retain(|field| !field.is_filler);
    let width = fields.iter().map(|field| field.name.chars().count()).max().unwrap_or(0);
    let mut text = format!("{} in {}: {}\n", stored.entity, stored.tier, stored.key);
    for field in &fields {
        text += format!("  {:width$}  {}", field.name, plain_value(field)).trim_end();
        text.push('\n');
    }
    text
}

/// A field's value without quotes, or its bytes in hex where it has none or would not print.
fn plain_value(field: &Field) -> String {
    match &field.value {
        FieldValue::Text(text) if !text.contains(char::is_control) => text.clone(),
        FieldValue::Text(_) | FieldValue::Invalid => format!("X'{}'", Hex(field.bytes)),
        FieldValue::Blank => String::new(),
        number => number.to_string(),
    }
}

pub fn status(folder: &Path, args: &args::Json, settings: Settings) -> Result<Done> {
    let status = Repository::open(folder, settings)?.status()?;
    print(&if args.json { json(&status) } else { render::status(&status) })
}
