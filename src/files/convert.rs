//! `decode`, `encode` and `show`.

use std::path::Path;

use super::source::Source;
use crate::convert::decode::{self, Decoder, Tally};
use crate::convert::diagnose::{self, Scope};
use crate::convert::encode::{self, Encoder};
use crate::convert::{Description, Format};
use crate::error::{Error, Result};
use crate::record::{Batch, Frame, Framer, InputFile, Output, Part, Recfm, Sink};
use crate::settings::Settings;

const SHOW_BATCH_BYTES: usize = 64 << 10;

/// Returns the counts, and notes for the user.
pub fn decode(
    path: &Path,
    description: &Description,
    options: &decode::Options,
    settings: &Settings,
    output: &mut Output,
    rejects: Option<&mut Output>,
) -> Result<(Tally, Vec<String>)> {
    let mut source = Source::open(path, description.clone())?;
    let name = source.file.name().to_owned();
    let mut deframer = description.deframer(&mut source.file, options.lossless);
    let next_batch = move |batch: &mut Batch, weight| {
        let more = deframer.next_batch(batch, weight);
        let (done, total) = deframer.progress();
        settings.report(done, total);
        more
    };
    let decoded = Decoder { description, options, name: &name, threads: settings.threads }
        .run(next_batch, output, rejects);
    settings.report(0, Some(0));
    let tally = decoded.map_err(|error| source.explain(error))?;
    if tally.blanks + tally.invalid > 0 && source.notes.is_empty() {
        let sample = source.file.sample();
        let cause = if tally.invalid > 0 {
            diagnose::cause(description, sample, Scope::File)
        } else {
            diagnose::doubt(description, sample)
        };
        source.notes.extend(cause.map(|cause| format!("{name}: {cause}")));
    }
    Ok((tally, source.notes))
}

/// Returns notes for the user.
pub fn encode(
    path: &Path,
    description: &Description,
    mut options: encode::Options,
    settings: &Settings,
    output: &mut Output,
) -> Result<Vec<String>> {
    options.format = options.format.or(Format::of(path));
    let mut file = InputFile::open(path)?;
    let mut encoder = Encoder::open(&mut file, description, &options, None)?;
    encoder.run(settings.threads, output, &|done, total| settings.report(done, total))?;
    Ok(encoder.take_notes())
}

/// Hands `visit` each data record, until it returns false. Returns notes for the user.
pub fn each_record(
    path: &Path,
    description: &Description,
    mut visit: impl FnMut(&Frame, &[u8]) -> Result<bool>,
) -> Result<Vec<String>> {
    let mut source = Source::open(path, description.clone())?;
    let mut run = |file| {
        let (mut deframer, mut batch) = (description.deframer(file, false), Batch::default());
        while deframer.next_batch(&mut batch, SHOW_BATCH_BYTES)? {
            for (frame, record) in batch.iter().filter(|(frame, _)| frame.part == Part::Data) {
                if !visit(frame, record)? {
                    return Ok(());
                }
            }
        }
        Ok(())
    };
    run(&mut source.file).map_err(|error| source.explain(error))?;
    Ok(source.notes)
}

/// A decoder's input, from a source of records of one length that gives none at its end.
pub(crate) fn batches(
    record_len: usize,
    mut next_records: impl FnMut(usize) -> Result<Vec<u8>> + Send,
) -> impl FnMut(&mut Batch, usize) -> Result<bool> + Send {
    let mut indexes = 0..;
    move |batch, weight| {
        batch.clear();
        batch.bytes = next_records(weight)?;
        let starts = (0..batch.bytes.len()).step_by(record_len);
        batch.frames.extend(starts.zip(&mut indexes).map(|(start, index)| Frame {
            bytes: start..start + record_len,
            index,
            offset: index * record_len as u64,
            ..Frame::default()
        }));
        Ok(!batch.frames.is_empty())
    }
}

/// Writes records of one length in a file's framing.
pub struct Reframer<'a> {
    description: &'a Description,
    framer: Framer<'a>,
    /// What errors call the records, and how many have been written.
    name: &'a str,
    count: u64,
}

impl<'a> Reframer<'a> {
    pub fn new(description: &'a Description, name: &'a str) -> Self {
        Self { description, framer: Framer::new(&description.framing), name, count: 0 }
    }

    pub fn write(&mut self, records: &[u8], output: &mut dyn Sink) -> Result<()> {
        let (framing, mut framed) = (&self.description.framing, Vec::new());
        if framing.recfm == Recfm::F {
            return output.write(records);
        }
        for record in
            records.chunks(framing.record_len).map(|record| self.description.unpadded(record))
        {
            self.count += 1;
            Framer::check(framing, record, "").map_err(|problem| {
                Error::refused(format!("{}, record {}: {problem}", self.name, self.count), None)
            })?;
            self.framer.write(record, "", &mut framed);
        }
        output.write(&framed)
    }

    pub fn finish(mut self, output: &mut dyn Sink) -> Result<()> {
        let mut framed = Vec::new();
        self.framer.finish(&mut framed);
        output.write(&framed)
    }
}
