//! The commands that show what is in a file: `show`, `diff` and `sniff`.

use std::collections::BTreeMap;

use super::table::table;
use super::{Done, args, print, tell, tell_notes};
use crate::convert::{Inspected, Schema, inspect};
use crate::error::{Hex, Result, counted, grouped};
use crate::record::Output;
use crate::settings::Settings;

/// Longer fields go on over further lines.
const HEX_BYTES_A_LINE: usize = 16;

pub fn show(args: &args::Show) -> Result<Done> {
    let (description, _) = args.described.resolve(&args.skip)?;
    let (mut output, mut shown) = (Output::standard()?, 0);
    let limit = args.limit.unwrap_or(u64::MAX);
    let notes = crate::files::each_record(&args.file, &description, |frame, record| {
        if frame.index + 1 >= args.from.get() && shown < limit {
            let rows = inspect(&description.schema, record).into_iter().flat_map(|field| {
                let is_padding = field.bytes.len() > HEX_BYTES_A_LINE
                    && field.bytes.iter().all(|byte| *byte == field.bytes[0]);
                let mut hex: Vec<_> = field
                    .bytes
                    .chunks(HEX_BYTES_A_LINE)
                    .map(|line| Hex(line).to_string())
                    .collect();
                if is_padding {
                    hex = vec![format!("{} x {}", Hex(&field.bytes[..1]), field.bytes.len())];
                }
                let mut rows: Vec<_> = hex
                    .into_iter()
                    .map(|hex| vec![String::new(), String::new(), hex, String::new()])
                    .collect();
                (rows[0][0], rows[0][3], rows[0][1]) =
                    (field.offset.to_string(), field.quoted(), field.name);
                rows
            });
            let heading = format!(
                "record {}, at byte offset {}, {}",
                frame.index + 1,
                frame.offset,
                counted(record.len() as u64, "byte")
            );
            output.write(
                format!(
                    "{}{heading}\n{}",
                    if shown == 0 { "" } else { "\n" },
                    table(&[">offset", "field", "hex", "value"], rows)
                )
                .as_bytes(),
            )?;
            shown += 1;
        }
        Ok(shown < limit)
    })?;
    output.finish()?;
    if shown == 0 {
        tell("note: there is no record to show");
    }
    Ok(tell_notes(&notes))
}

pub fn diff(args: &args::Diff, settings: &Settings) -> Result<Done> {
    let (description, _) = args.described.resolve(&args.skip)?;
    let mut output = Output::standard()?;
    let [mut same, mut changed, mut added, mut removed] = [0; 4];
    let notes = crate::files::diff(
        [&args.old, &args.new],
        &description,
        &args::field_names(&args.key),
        settings,
        &mut |name, old, new| {
            let (count, text) = match (old, new) {
                _ if old == new => (&mut same, String::new()),
                (Some(old), Some(new)) => (
                    &mut changed,
                    format!("changed {}\n{}", name(), changes(&description.schema, old, new)),
                ),
                (None, _) => (&mut added, format!("added {}\n", name())),
                (_, None) => (&mut removed, format!("removed {}\n", name())),
            };
            *count += 1;
            output.write(text.as_bytes())
        },
    )?;
    tell_notes(&notes);
    let done = if changed + added + removed == 0 { Done::Cleanly } else { Done::ButLook };
    let [changed, added, removed, same] = [changed, added, removed, same].map(grouped);
    output
        .finish_with(&format!(
            "{changed} changed, {added} added, {removed} removed, {same} the same\n"
        ))
        .map(|()| done)
}

/// A line for each field whose bytes differ. They are shown in hex where the values do not tell.
fn changes(schema: &Schema, old: &[u8], new: &[u8]) -> String {
    let mut pairs: BTreeMap<usize, [Option<Inspected>; 2]> = BTreeMap::new();
    for (side, record) in [old, new].into_iter().enumerate() {
        for field in inspect(schema, record) {
            let pair = pairs.entry(field.slot).or_default();
            pair[side] = Some(field);
        }
    }
    let line = |pair: &[Option<Inspected>; 2]| {
        let [old, new] = pair.each_ref().map(Option::as_ref);
        let hex_tells = old.zip(new).is_some_and(|(old, new)| old.value == new.value);
        let show = |field: Option<&Inspected>| match field {
            None => "absent".to_owned(),
            Some(field) if hex_tells || field.value.is_none() => format!("X'{}'", Hex(field.bytes)),
            Some(field) => field.quoted(),
        };
        let name = &old.or(new)?.name;
        (old.map(|field| field.bytes) != new.map(|field| field.bytes))
            .then(|| format!("  {name}: {} -> {}\n", show(old), show(new)))
    };
    let lines: String = pairs.values().filter_map(line).collect();
    if lines.is_empty() {
        format!("  bytes in no field: X'{}' -> X'{}'\n", Hex(old), Hex(new))
    } else {
        lines
    }
}

pub fn sniff(args: &args::Sniff) -> Result<Done> {
    let described = args
        .copybook
        .as_ref()
        .map(|copybook| args.file_flags.describe(copybook, &args.copybook_flags, &args.skip))
        .transpose()?;
    let findings =
        crate::files::sniff(&args.file, described.as_ref().map(|(description, _)| description))?;
    print(
        &findings
            .iter()
            .map(|(label, finding)| format!("{label}: {finding}\n"))
            .collect::<String>(),
    )
}
