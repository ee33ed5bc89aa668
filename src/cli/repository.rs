//! The commands that work on a repository.

use std::path::Path;

use super::explain::explain;
use super::files::Decoding;
use super::supervise::watched;
use super::table::table;
use super::{Done, after_commit, args, json, print, render, tell, tell_notes};
use crate::convert::{Description, Format, Schema, inspect};
use crate::error::{Error, Result, counted};
use crate::files::Reframer;
use crate::record::{Output, Recfm};
use crate::repository::{Export, Load, Repository};
use crate::settings::Settings;

pub fn demo(args: &args::Demo, settings: Settings) -> Result<Done> {
    print(&render::demo(&crate::demo::build(&args.folder, settings)?, &args.folder))
}

pub fn check(folder: &Path, args: &args::Check, settings: Settings) -> Result<Done> {
    let repository = Repository::open(folder, settings)?;
    let verdict =
        if repository.check()? { "and matches the store" } else { "and there is no store yet" };
    let (entities, views) =
        (&repository.definition.entities, repository.definition.views.views.len());
    let plan = repository.plan_views(&args.views)?;
    let explained = if args.explain { explain(&repository, &plan) } else { String::new() };
    let with_views = if views > 0 {
        format!(", with its {}", counted(views as u64, "view"))
    } else {
        String::new()
    };
    if entities.is_empty() && views == 0 {
        return print("The definition is sound, but has no entities yet.\n");
    }
    let rows = entities.iter().map(|entity| {
        let key: Vec<_> = entity.rules.key.fields.iter().map(|field| &*field.name).collect();
        vec![
            entity.name.clone(),
            entity.rules.kind.to_string(),
            entity.rules.record_len.to_string(),
            key.join(", "),
        ]
    });
    print(&format!(
        "{}\n{explained}The definition is sound{with_views}, {verdict}.\n",
        table(&["entity", "kind", ">length", "key"], rows)
    ))
}

pub fn load(folder: &Path, args: args::Load, settings: Settings) -> Result<Done> {
    let args::Load { entity, file, tier, date, recfm, read } = args;
    let request = Load { entity, file, tier, date, recfm, encode: read.options() };
    let loaded = watched(folder, settings, |repository| repository.load(&request))?;
    tell_notes(&loaded.notes);
    if loaded.repeated {
        tell("note: this file has been loaded before, so nothing was done");
    }
    let text = format!(
        "Loaded {} into the {tier} tier of {}.\n",
        counted(loaded.records, "record"),
        request.entity
    );
    Ok(after_commit([loaded.aftermath, print(&text).err()]))
}

pub fn export(folder: &Path, args: args::Export, settings: Settings) -> Result<Done> {
    let repository = Repository::open(folder, settings)?;
    let mut description =
        repository.definition.stored_entity(&args.entity)?.description(args.recfm);
    args.write.apply(&mut description.framing);
    let request = Export { entity: args.entity, tier: args.tier, as_of: args.as_of };
    let path = args.output.path.as_deref();
    let format = args.format.or(path.and_then(Format::of)).unwrap_or(Format::Raw);
    if format != Format::Raw {
        if args.recfm != Recfm::F {
            return Err(Error::refused(
                "--recfm frames raw records, and this export is not raw",
                None,
            ));
        }
        let Schema { layout, dialect, .. } = description.schema;
        description.schema = Schema::new(layout, dialect, &args.when)?;
        let mut decoding = Decoding::new(&args.decode, format, path, &mut description, |path| {
            repository.output(path, &[])
        })?;
        let tally = repository.export_decoded(
            &request,
            &description,
            &decoding.options,
            &mut decoding.output,
            decoding.rejects.as_mut(),
        )?;
        return decoding.finish(&tally);
    }
    if args.decode.need_open_format() || !args.when.is_empty() {
        return Err(Error::refused(
            "a raw export has every byte of every record",
            "pass --format csv, jsonl or parquet".to_owned(),
        ));
    }
    let output = repository.output(path, &[])?;
    export_raw(
        &repository,
        &request,
        &description,
        if description.framing.is_readable() { output } else { output.for_binary()? },
    )
}

fn export_raw(
    repository: &Repository,
    request: &Export,
    description: &Description,
    mut output: Output,
) -> Result<Done> {
    let mut reframer = Reframer::new(description, &request.entity);
    repository.export_with(request, |records| reframer.write(records, &mut output))?;
    reframer.finish(&mut output).and_then(|()| output.finish()).map(|()| Done::Cleanly)
}

pub fn get(folder: &Path, args: &args::Get, settings: Settings) -> Result<Done> {
    let mut output = Output::standard()?;
    let mut shown = 0;
    Repository::open(folder, settings)?.get(&args.values, |entity, tier, record| {
        let key = &entity.rules.key;
        let fields =
            inspect(&entity.shape.schema, record).into_iter().filter(|field| !field.is_filler);
        let fields: Vec<_> = fields.map(|field| (field.name.clone(), field.shown())).collect();
        let width = fields.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
        let mut text = format!(
            "{}{} in {tier}: {}\n",
            if shown == 0 { "" } else { "\n" },
            entity.name,
            key.show(record, true)
        );
        text.extend(
            fields.iter().map(|(name, value)| {
                format!("  {name:width$}  {value}").trim_end().to_owned() + "\n"
            }),
        );
        shown += 1;
        output.write(text.as_bytes())
    })?;
    output.finish()?;
    if shown == 0 {
        tell("note: no records have this key");
    }
    Ok(Done::Cleanly)
}

pub fn status(folder: &Path, args: &args::Json, settings: Settings) -> Result<Done> {
    let status = Repository::open(folder, settings)?.status()?;
    print(&if args.json { json(&status) } else { render::status(&status) })
}
