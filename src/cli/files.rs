//! The commands that make one file from another: `merge`, `sort`, `decode` and `encode`.

use super::args;
use super::console::{Done, tell, tell_notes};
use crate::common::counted;
use crate::{
    Decode, Decoded, Encode, Merge, MergeKind, OnInvalid, Result, Settings, Sort, SortKeep,
};

pub fn merge(args: &args::Merge, settings: &Settings) -> Result<Done> {
    let mut request = Merge::new(&args.files, &args::field_names(&args.key), args.output.path());
    request.kind = args.kind;
    request.condition = args.condition.condition.clone();
    let format = args.described.format_to_write(&args.skip, &args.write);
    Ok(tell_notes(&format.merge_with(&request, settings)?.notes))
}

pub fn sort(args: &args::Sort, settings: &Settings) -> Result<Done> {
    let mut request = Sort::new(&args.files, &args::field_names(&args.key), args.output.path());
    request.keep = args.keep.or((args.kind == MergeKind::Current).then_some(SortKeep::Last));
    request.memory_bytes = args.memory;
    request.condition = args.condition.condition.clone();
    let format = args.described.format_to_write(&args.skip, &args.write);
    Ok(tell_notes(&format.sort(&request, settings)?.notes))
}

pub fn encode(args: &args::Encode, settings: &Settings) -> Result<Done> {
    let mut request = Encode::new(&args.file, args.output.path());
    request.options = args.read.options();
    let format = args.described.format_to_write(&args.skip, &args.write);
    Ok(tell_notes(&format.encode_with(&request, settings)?.notes))
}

pub fn decode(args: &args::Decode, settings: &Settings) -> Result<Done> {
    let mut request = Decode::new(&args.files[0], args.output.path());
    request.more_files = args.files[1..].to_vec();
    request.format = args.format;
    request.condition = args.condition.condition.clone();
    request.options = args.decode.options();
    let decoded = args.described.format(&args.skip).decode_with(&request, settings)?;
    Ok(tell_decoded(&decoded, request.options.on_invalid))
}

/// Ends a conversion to an open format, with what it met on its way.
pub fn tell_decoded(decoded: &Decoded, on_invalid: OnInvalid) -> Done {
    tell_notes(&decoded.notes);
    for warning in &decoded.warnings {
        tell(&format!("warning: {warning}"));
    }
    let Some(first) = &decoded.first_invalid else { return Done::Cleanly };
    let (treatment, done) = match on_invalid {
        OnInvalid::Skip => ("left out", Done::ButLook),
        OnInvalid::Null => ("written with nulls", Done::ButLook),
        _ => ("written with nulls, and kept whole by _bytes", Done::Cleanly),
    };
    let records = counted(decoded.invalid, "record");
    tell(&format!("warning: {records} with invalid data, {treatment}. The first:\n{first}"));
    done
}
