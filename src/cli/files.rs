//! The commands that make one file from another: `merge`, `decode` and `encode`.

use std::path::{Path, PathBuf};

use encoding_rs::UTF_8;

use super::{Done, args, tell, tell_notes};
use crate::convert::decode::{self, OnInvalid, Tally};
use crate::convert::{Description, Format};
use crate::error::{Error, Result, counted};
use crate::record::{Output, is_standard_input};
use crate::settings::Settings;

pub fn merge(args: args::Merge, settings: &Settings) -> Result<Done> {
    let (mut description, copybooks) = args.described.resolve(&args.skip)?;
    args.write.apply(&mut description.framing);
    let mut output = create_raw(
        args.output.path.as_deref(),
        &[&args.files[..], &copybooks].concat(),
        &description,
    )?;
    let notes = crate::files::merge(
        &args.files,
        &description,
        &args::field_names(&args.key),
        args.kind,
        settings,
        &mut output,
    )?;
    output.finish().map(|()| tell_notes(&notes))
}

fn create_raw(
    path: Option<&Path>,
    inputs: &[PathBuf],
    description: &Description,
) -> Result<Output> {
    if let Some(path) =
        path.filter(|path| Format::of(path).is_some() && !description.framing.is_readable())
    {
        let reason = format!(
            "the output is mainframe records, which {} would not lead anyone to expect",
            path.display()
        );
        return Err(Error::refused(
            reason,
            "give it another ending; `decode` writes the open formats".to_owned(),
        ));
    }
    let output = Output::create(path, inputs)?;
    if description.framing.is_readable() { Ok(output) } else { output.for_binary() }
}

pub fn encode(args: &args::Encode, settings: &Settings) -> Result<Done> {
    let (mut description, mut inputs) = args.described.resolve(&args.skip)?;
    args.write.apply(&mut description.framing);
    inputs.push(args.file.clone());
    let mut output = create_raw(args.output.path.as_deref(), &inputs, &description)?;
    let notes =
        crate::files::encode(&args.file, &description, args.read.options(), settings, &mut output)?;
    output.finish().map(|()| tell_notes(&notes))
}

pub fn decode(args: &args::Decode, settings: &Settings) -> Result<Done> {
    let (mut description, mut inputs) = args.described.resolve(&args.skip)?;
    inputs.push(args.file.clone());
    let path = args.output.path.as_deref();
    let format = args.format.or(path.and_then(Format::of)).unwrap_or(Format::Csv);
    let mut decoding = Decoding::new(&args.decode, format, path, &mut description, |path| {
        Output::create(path, &inputs)
    })?;
    let (tally, notes) = crate::files::decode(
        &args.file,
        &description,
        &decoding.options,
        settings,
        &mut decoding.output,
        decoding.rejects.as_mut(),
    )?;
    tell_notes(&notes);
    decoding.finish(&tally)
}

/// The outputs and options of a conversion to an open format.
pub struct Decoding {
    pub options: decode::Options,
    pub output: Output,
    pub rejects: Option<Output>,
}

impl Decoding {
    pub fn new(
        flags: &args::DecodeFlags,
        format: Format,
        path: Option<&Path>,
        description: &mut Description,
        create: impl Fn(Option<&Path>) -> Result<Output>,
    ) -> Result<Self> {
        if !flags.fields.is_empty() {
            description.schema.select(&args::field_names(&flags.fields))?;
        }
        let options = flags.options(format, path);
        if format != Format::Csv && options.encoding != UTF_8 {
            return Err(Error::refused(
                "--encoding is for CSV; the other formats are always UTF-8",
                None,
            ));
        }
        let resolved = |path: &Path| {
            if is_standard_input(path) {
                Some(path.to_owned())
            } else {
                std::path::absolute(path).ok()
            }
        };
        if flags
            .rejects
            .as_deref()
            .is_some_and(|rejects| resolved(rejects) == resolved(path.unwrap_or(Path::new("-"))))
        {
            return Err(Error::refused("--rejects names the output itself", None));
        }
        let output =
            if format == Format::Parquet { create(path)?.for_binary()? } else { create(path)? };
        Ok(Self {
            options,
            output,
            rejects: flags.rejects.as_deref().map(|path| create(Some(path))).transpose()?,
        })
    }

    pub fn finish(self, tally: &Tally) -> Result<Done> {
        self.rejects.map_or(Ok(()), Output::finish)?;
        self.output.finish()?;
        tally.warnings(&self.options).iter().for_each(|line| tell(&format!("warning: {line}")));
        let Some(first) = &tally.first_invalid else { return Ok(Done::Cleanly) };
        let (fate, done) = match self.options.on_invalid {
            OnInvalid::Skip => ("left out", Done::ButLook),
            OnInvalid::Null => ("written with nulls", Done::ButLook),
            OnInvalid::Error => ("written with nulls, and kept whole by _bytes", Done::Cleanly),
        };
        tell(&format!(
            "warning: {} with invalid data, {fate}. The first:\n{first}",
            counted(tally.invalid, "record")
        ));
        Ok(done)
    }
}
