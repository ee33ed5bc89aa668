//! The commands that show what is in a file: `show`, `diff` and `sniff`.

use super::args;
use super::console::{Done, print, standard_output, tell, tell_notes};
use super::files::tell_decoded;
use super::table::table;
use crate::common::{Hex, counted, grouped};
use crate::{
    DecodeOptions, Diff, Diffed, Difference, Field, FieldChange, FieldValue, Finding, Format,
    OutputFile, Result, Settings,
};

/// Longer fields go on over further lines.
const HEX_BYTES_A_LINE: usize = 16;

pub fn show(args: &args::Show) -> Result<Done> {
    let mut records = args.described.format(&args.skip).records(&args.file)?;
    let mut output = standard_output()?;
    let limit = args.limit.unwrap_or(u64::MAX);
    let mut shown = 0;
    for record in &mut records {
        let record = record?;
        let position = record.position().expect("it was read from a file");
        if position.number >= args.from.get() && shown < limit {
            output.write(format!(
                "{}record {}, at byte offset {}, {}\n{}",
                if shown == 0 { "" } else { "\n" },
                position.number,
                position.offset,
                counted(record.bytes().len() as u64, "byte"),
                table(&[">offset", "field", "hex", "value"], record.fields().iter().flat_map(rows))
            ))?;
            shown += 1;
        }
        if shown == limit {
            break;
        }
    }
    output.finish()?;
    if shown == 0 {
        tell("note: there is no record to show");
    }
    Ok(tell_notes(records.notes()))
}

/// A field's row, and a further one for each line of its hex.
fn rows(field: &Field) -> Vec<Vec<String>> {
    let bytes = field.bytes;
    let is_padding = bytes.len() > HEX_BYTES_A_LINE && bytes.iter().all(|byte| *byte == bytes[0]);
    let mut hex = if is_padding {
        vec![format!("{} x {}", Hex(&bytes[..1]), bytes.len())]
    } else {
        bytes.chunks(HEX_BYTES_A_LINE).map(|line| Hex(line).to_string()).collect()
    }
    .into_iter();
    let first = vec![
        field.offset.to_string(),
        field.name.clone(),
        hex.next().unwrap_or_default(),
        field.value.to_string(),
    ];
    let further = hex.map(|hex| vec![String::new(), String::new(), hex, String::new()]);
    [first].into_iter().chain(further).collect()
}

pub fn diff(args: &args::Diff, settings: &Settings) -> Result<Done> {
    let mut request = Diff::new(&args.old, &args.new);
    request.key = args::field_names(&args.key);
    request.ignore = args::field_names(&args.ignore);
    let format = args.described.format(&args.skip);
    let path = args.output.path();
    let summary = |diffed: &Diffed| {
        let [changed, added, removed, same] =
            [diffed.changed, diffed.added, diffed.removed, diffed.same].map(grouped);
        format!("{changed} changed, {added} added, {removed} removed, {same} the same")
    };
    let diffed = if args.format.or(Format::of(path)).is_some_and(|format| format != Format::Raw) {
        let mut options = DecodeOptions::default();
        options.on_invalid = args.on_invalid;
        let (diffed, decoded) = format.diff_to(&request, path, args.format, &options, settings)?;
        tell_notes(&diffed.notes);
        tell_decoded(&decoded, args.on_invalid);
        tell(&format!("note: {}", summary(&diffed)));
        diffed
    } else {
        let mut output = OutputFile::create(path, &[&args.old, &args.new, &format.copybook])?;
        let diffed =
            format.diff(&request, settings, |difference| output.write(lines(&difference)))?;
        tell_notes(&diffed.notes);
        output.finish_with(summary(&diffed) + "\n")?;
        diffed
    };
    let is_same = diffed.changed + diffed.added + diffed.removed == 0;
    Ok(if is_same { Done::Cleanly } else { Done::ButLook })
}

/// What became of a record, and a line for each field that changed.
fn lines(difference: &Difference) -> String {
    let name = &difference.name;
    let Some(old) = &difference.old else { return format!("added {name}\n") };
    let Some(new) = &difference.new else { return format!("removed {name}\n") };
    let mut fields: String = difference.fields().iter().map(line).collect();
    if fields.is_empty() {
        fields =
            format!("  bytes in no field: X'{}' -> X'{}'\n", Hex(old.bytes()), Hex(new.bytes()));
    }
    format!("changed {name}\n{fields}")
}

/// A field's change. Its bytes are shown where its values do not tell them apart.
fn line(change: &FieldChange) -> String {
    let [old, new] = [&change.old, &change.new].map(Option::as_ref);
    let look_alike =
        old.zip(new).is_some_and(|(old, new)| old.value.to_string() == new.value.to_string());
    let show = |field: Option<&Field>| match field {
        None => "absent".to_owned(),
        Some(field) if look_alike || field.value == FieldValue::Invalid => {
            format!("X'{}'", Hex(field.bytes))
        }
        Some(field) => field.value.to_string(),
    };
    format!("  {}: {} -> {}\n", change.name, show(old), show(new))
}

pub fn sniff(args: &args::Sniff) -> Result<Done> {
    let describe = |copybook| args.file_flags.format(copybook, &args.copybook_flags, &args.skip);
    let format = args.copybook.as_deref().map(describe);
    if let Some(format) = format.as_ref().filter(|_| args.profile) {
        return print(&super::profile::render(&format.profile(&args.file)?));
    }
    let findings = crate::sniff(&args.file, format.as_ref())?.findings;
    let line = |Finding { label, text, .. }: &Finding| format!("{label}: {text}\n");
    print(&findings.iter().map(line).collect::<String>())
}
