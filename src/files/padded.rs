//! A user's file as records of one length, whatever form it is in. Short ones are padded with spaces.

use super::source::Source;
use super::source_reader::{Claim, Loaded, Purpose, SourceReader, Stretch};
use crate::convert::encode::Tally;
use crate::error::{DataError, Result};
use crate::record::{Batch, Block, Origin, Reader, Supply};

/// What a record's true length takes, where it is carried along.
pub const LENGTH_BYTES: usize = size_of::<u32>();

/// The record as it was before it was padded and given its length.
pub fn split_length(padded: &[u8]) -> &[u8] {
    let (record, len) = padded.split_last_chunk().expect("the length is there");
    &record[..u32::from_be_bytes(*len) as usize]
}

pub struct Padded<'a> {
    pub source: SourceReader<'a>,
    /// Each record is followed by its true length; see [`split_length`].
    with_lengths: bool,
    /// The records will be stored, so spaces must not change what a short one says.
    is_feed: bool,
}

impl Source {
    /// With `with_lengths`, each record is followed by its length before padding.
    pub fn records(&mut self, with_lengths: bool) -> Reader<Padded<'_>> {
        Reader::new(Padded::new(self, with_lengths))
    }
}

impl<'a> Padded<'a> {
    pub fn new(source: &'a mut Source, with_lengths: bool) -> Self {
        let is_feed = source.is_feed && !source.is_text();
        let purpose = if with_lengths { Purpose::Lengths } else { Purpose::Pass };
        Self { source: SourceReader::new(source, purpose), with_lengths, is_feed }
    }

    fn pad(&self, batch: &Batch, block: &mut Block) -> Result<()> {
        let SourceReader { name, description, .. } = &self.source;
        let record_len = description.framing.record_len;
        if self.is_feed {
            let mut records = batch.iter();
            records
                .try_for_each(|(frame, record)| description.check_paddable(frame, record, name))?;
        }
        let room = block.room(batch.frames.len() * self.record_len());
        for ((frame, record), out) in batch.iter().zip(room.chunks_exact_mut(self.record_len())) {
            if record.len() > record_len {
                let problem = format!(
                    "the record has {} bytes, and the copybook only {record_len}",
                    record.len()
                );
                let help = "if the records are longer than the copybook, give their greatest length with --lrecl, or as `lrecl` in keyroll.toml";
                let error = DataError::new(name, problem).at(frame.index, frame.offset);
                return Err(error.help(help.to_owned()).into());
            }
            let (padded, len) = out.split_at_mut(record_len);
            padded[..record.len()].copy_from_slice(record);
            padded[record.len()..].fill(description.framing.space());
            len.copy_from_slice(&(record.len() as u32).to_be_bytes()[..len.len()]);
        }
        block.keep(batch.frames.len() * self.record_len());
        Ok(())
    }
}

impl<'a> Supply for Padded<'a> {
    type Claim = Claim<'a>;
    type Receipt = Tally;

    fn origin(&self) -> Origin {
        Origin::new(self.source.name.clone(), self.source.stride().filter(|_| !self.with_lengths))
    }

    fn record_len(&self) -> usize {
        self.source.description.framing.record_len
            + if self.with_lengths { LENGTH_BYTES } else { 0 }
    }

    fn expected_len(&self) -> Option<u64> {
        self.source.file_len.filter(|_| self.source.stride().is_some() && !self.with_lengths)
    }

    fn claim(&self, records: usize, block: &mut Block) -> Result<Option<Claim<'a>>> {
        self.source.claim(records, block)
    }

    fn fill(&self, claim: Claim, block: &mut Block) -> Result<Tally> {
        let Loaded { stretch, tally, .. } = self.source.load(claim, block)?;
        if let Stretch::Framed(batch) = &stretch {
            self.pad(batch, block)?;
        }
        self.source.recycle(stretch);
        Ok(tally)
    }

    fn accept(&self, tally: Tally) -> Result<()> {
        self.source.count(tally);
        Ok(())
    }

    fn finish(&self) -> Result<()> {
        self.source.finish()
    }
}
