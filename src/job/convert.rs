//! `decode`, `encode` and `show`, and `export` to the open formats.

use std::path::Path;
use std::sync::mpsc;

use super::source::Source;
use super::{Export, Repository, Settings};
use crate::convert::Description;
use crate::convert::decode::{self, Decoder, Tally};
use crate::convert::diagnose::{self, Scope};
use crate::convert::encode::{self, Encoder};
use crate::error::{Error, Result};
use crate::record::{Batch, Frame, InputFile, Output, Part};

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
    options: &encode::Options,
    settings: &Settings,
    output: &mut Output,
) -> Result<Vec<String>> {
    let mut file = InputFile::open(path)?;
    let mut encoder = Encoder::open(&mut file, description, options, None)?;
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

impl Repository {
    /// An export pushes records and a decoder pulls them, so the export gets a thread of its own.
    pub(crate) fn export_decoded(
        &self,
        request: &Export,
        description: &Description,
        options: &decode::Options,
        output: &mut Output,
        rejects: Option<&mut Output>,
    ) -> Result<Tally> {
        let (sender, receiver) = mpsc::sync_channel::<Result<Vec<u8>>>(2);
        let (record_len, mut index) = (description.framing.record_len, 0);
        let next_batch = move |batch: &mut Batch, weight| {
            batch.clear();
            while batch.weight() < weight
                && let Ok(records) = receiver.recv()
            {
                for record in records?.chunks(record_len) {
                    batch.push(
                        record,
                        Frame { index, offset: index * record_len as u64, ..Frame::default() },
                    );
                    index += 1;
                }
            }
            Ok(!batch.frames.is_empty())
        };
        std::thread::scope(|scope| {
            scope.spawn(move || {
                // If the decoder has stopped, nobody is left to tell.
                let send = |records: &[u8]| {
                    sender
                        .send(Ok(records.to_vec()))
                        .map_err(|_| Error::refused("the export was stopped", None))
                };
                if let Err(error) = self.export(request, send) {
                    let _ = sender.send(Err(error));
                }
            });
            let name = format!("the export of {}", request.entity);
            Decoder { description, options, name: &name, threads: self.settings.threads }
                .run(next_batch, output, rejects)
        })
    }
}
