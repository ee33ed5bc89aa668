//! Records of one length, on their way to a decoder or into another framing.

use crate::convert::Description;
use crate::error::{Error, Result};
use crate::record::{Batch, Framer, Recfm, Sink};

/// A decoder's input, from a source of records of one length that gives none at its end.
pub fn batches(
    record_len: usize,
    mut next_records: impl FnMut(usize) -> Result<Vec<u8>> + Send,
) -> impl FnMut(&mut Batch, usize) -> Result<bool> + Send {
    let mut first = 0;
    move |batch, weight| {
        batch.clear();
        batch.bytes = next_records(weight)?;
        batch.frame_all(record_len, first);
        first += batch.frames.len() as u64;
        Ok(!batch.frames.is_empty())
    }
}

/// Writes records of one length in a file's framing.
pub struct Reframer<'a> {
    description: &'a Description,
    framer: Framer<'a>,
    /// What errors call the records.
    name: &'a str,
    count: u64,
}

impl<'a> Reframer<'a> {
    pub fn new(description: &'a Description, name: &'a str) -> Self {
        Self { description, framer: Framer::new(&description.framing), name, count: 0 }
    }

    pub fn write(&mut self, records: &[u8], output: &mut dyn Sink) -> Result<()> {
        let framing = &self.description.framing;
        if framing.recfm == Recfm::F {
            return output.write(records);
        }
        let mut framed = Vec::new();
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

    /// Writes a header or a trailer, which only a fixed-length file pads.
    pub fn write_control(&mut self, record: &[u8], output: &mut dyn Sink) -> Result<()> {
        let framing = &self.description.framing;
        let mut record = record.to_vec();
        if framing.recfm == Recfm::F {
            record.resize(framing.record_len, framing.space());
            return output.write(&record);
        }
        Framer::check(framing, &record, "").map_err(|problem| {
            Error::refused(format!("{}, a control record: {problem}", self.name), None)
        })?;
        let mut framed = Vec::new();
        self.framer.write(&record, "", &mut framed);
        output.write(&framed)
    }

    pub fn finish(mut self, output: &mut dyn Sink) -> Result<()> {
        let mut framed = Vec::new();
        self.framer.finish(&mut framed);
        output.write(&framed)
    }
}
