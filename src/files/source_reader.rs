//! Reads a user's file in stretches, doing as little as possible of the work in order.
//!
//! A regular file of fixed-length records needs none: a stretch is just a position. A pipe must be
//! read in order, length words must be followed in order, and CSV must be cut into rows in order.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::source::Source;
use crate::convert::Description;
use crate::convert::encode::{self, Chunk, Converter, Encoder, Tally};
use crate::copybook::ItemId;
use crate::error::{DataError, Error, Result, counted};
use crate::parallel::lock;
use crate::record::{
    Batch, Block, Checksum, Deframer, InputFile, Part, RandomAccess, split_off_front,
};

/// What the records are read for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// They go into a pass as they are.
    Pass,
    /// They go through an intake, which must be told which of them is the last.
    Intake,
    /// Each is to be padded and given its length, even if all have the same.
    Lengths,
}

pub struct SourceReader<'a> {
    pub name: String,
    pub description: &'a Description,
    /// The length of the file's contents, if it is known.
    pub file_len: Option<u64>,
    pub is_text: bool,
    purpose: Purpose,
    random_access: Option<RandomAccess>,
    cursor: Mutex<Cursor<'a>>,
    spare_batches: Mutex<Vec<Batch>>,
    tally: Mutex<Tally>,
    notes: Mutex<&'a mut Vec<String>>,
}

/// How far the file has been claimed.
enum Cursor<'a> {
    /// The numbers of the records that are left, in a regular file of one record length.
    Positions(Range<u64>),
    /// Such records in a pipe, or in a file that ends within one.
    Piped(&'a mut InputFile),
    Framed(Box<Deframer<'a>>, Lookahead),
    /// CSV or JSON Lines, whose start is looked at when the first rows are claimed.
    Unopened(Option<&'a mut InputFile>, &'a encode::EncodeOptions, Option<ItemId>),
    Rows(Box<Encoder<'a>>),
}

/// The batch after the one that was claimed last, or what came instead, once that is known.
type Lookahead = Option<Result<Option<Batch>>>;

/// A stretch of the file that one thread has set aside for itself.
pub struct Claim<'a> {
    what: Claimed<'a>,
    ends_file: bool,
}

enum Claimed<'a> {
    Unread(Range<u64>),
    Read(Stretch),
    Rows(Arc<Converter<'a>>, Chunk),
}

/// The records of a claim.
pub enum Stretch {
    /// They have one length, and are in the block. `first` records of the file precede them.
    Fixed {
        first: u64,
    },
    Framed(Batch),
}

pub struct Loaded {
    pub stretch: Stretch,
    /// Its last record is the file's. Only an intake is told this, and not of CSV or JSON Lines.
    pub ends_file: bool,
    /// What converting its rows met, for [`SourceReader::count`].
    pub tally: Tally,
}

impl Stretch {
    /// The checksum of the records as they lie in the file, without their framing.
    pub fn checksum(&self, block: &Block) -> Checksum {
        match self {
            Self::Fixed { .. } => Checksum::of(block.bytes()),
            Self::Framed(batch) => Checksum::of(&batch.bytes),
        }
    }
}

impl<'a> SourceReader<'a> {
    pub fn new(source: &'a mut Source, purpose: Purpose) -> Self {
        let Source { file, description, text, optional, notes, .. } = source;
        let record_len = description.framing.record_len as u64;
        let is_fixed = text.is_none() && description.is_plain() && purpose != Purpose::Lengths;
        let file_len = file.len();
        let records = file_len.filter(|len| len % record_len == 0).map(|len| len / record_len);
        let random_access = file.random_access().filter(|_| is_fixed && records.is_some());
        let name = file.name().to_owned();
        let cursor = match (&*text, records) {
            (Some(options), _) => Cursor::Unopened(Some(file), options, *optional),
            (_, Some(records)) if random_access.is_some() => Cursor::Positions(0..records),
            _ if is_fixed && purpose == Purpose::Pass => Cursor::Piped(file),
            _ => Cursor::Framed(Box::new(description.deframer(file, false)), None),
        };
        Self {
            name,
            description,
            file_len,
            is_text: text.is_some(),
            purpose,
            random_access,
            cursor: Mutex::new(cursor),
            spare_batches: Mutex::default(),
            tally: Mutex::default(),
            notes: Mutex::new(notes),
        }
    }

    fn record_len(&self) -> usize {
        self.description.framing.record_len
    }

    /// The distance between its records in its file, if they lie there as they are.
    pub fn stride(&self) -> Option<u64> {
        (!self.is_text && self.description.is_plain()).then_some(self.record_len() as u64)
    }

    /// Sets aside about `records` more records. Those of a pipe are read into `block` at once.
    pub fn claim(&self, records: usize, block: &mut Block) -> Result<Option<Claim<'a>>> {
        let mut cursor = lock(&self.cursor);
        if let Cursor::Unopened(file, options, optional) = &mut *cursor {
            let file = file.take().expect("nothing is claimed after an error");
            let encoder = Encoder::open(file, self.description, options, *optional)?;
            *cursor = Cursor::Rows(Box::new(encoder));
        }
        let (what, ends_file) = match &mut *cursor {
            Cursor::Positions(left) => {
                (split_off_front(left, records as u64).map(Claimed::Unread), left.is_empty())
            }
            Cursor::Piped(file) => {
                (self.read_piped(file, records, block)?.map(Claimed::Read), false)
            }
            Cursor::Framed(deframer, ahead) => return self.claim_framed(deframer, ahead, records),
            Cursor::Rows(encoder) => {
                let chunk = encoder.next_chunk(records)?;
                (chunk.map(|chunk| Claimed::Rows(encoder.converter(), chunk)), false)
            }
            Cursor::Unopened(..) => unreachable!("it was opened above"),
        };
        Ok(what.map(|what| Claim { what, ends_file }))
    }

    fn read_piped(
        &self,
        file: &mut InputFile,
        records: usize,
        block: &mut Block,
    ) -> Result<Option<Stretch>> {
        // A file of the wrong length is refused before any work is done.
        self.check_whole(self.file_len.unwrap_or(0))?;
        let offset = file.read_len();
        let len = file.fill(block.room_for_reading(offset, records * self.record_len()))?;
        block.keep(len);
        self.check_whole(file.read_len())?;
        Ok((len > 0).then(|| Stretch::Fixed { first: offset / self.record_len() as u64 }))
    }

    fn check_whole(&self, file_len: u64) -> Result<()> {
        let record_len = self.record_len() as u64;
        let whole = file_len / record_len;
        let extra = file_len % record_len;
        if extra == 0 {
            return Ok(());
        }
        let problem = format!("the last record is cut off after {extra} of its {record_len} bytes");
        let size = format!(
            "{}: {} and {extra} over",
            counted(file_len, "byte"),
            counted(whole, "whole record")
        );
        let error = DataError::new(&self.name, problem).at(whole, whole * record_len);
        Err(error.detail("file size", size).into())
    }

    fn claim_framed(
        &self,
        deframer: &mut Deframer,
        ahead: &mut Lookahead,
        records: usize,
    ) -> Result<Option<Claim<'a>>> {
        let mut next_batch = || {
            let mut batch = self.empty_batch();
            while batch.frames.is_empty() {
                if !deframer.next_records(&mut batch, records)? {
                    return Ok(None);
                }
                batch.frames.retain(|frame| frame.part == Part::Data);
            }
            Ok::<_, Error>(Some(batch))
        };
        let Some(mut batch) = ahead.take().unwrap_or_else(&mut next_batch)? else {
            return Ok(None);
        };
        if self.purpose == Purpose::Intake {
            *ahead = Some(next_batch());
        }
        if let Some(Err(_)) = ahead {
            // The record before the damage may be the trailer, so it must not be judged as data.
            batch.frames.pop();
        }
        let ends_file = matches!(ahead, Some(Ok(None)));
        Ok(Some(Claim { what: Claimed::Read(Stretch::Framed(batch)), ends_file }))
    }

    fn empty_batch(&self) -> Batch {
        lock(&self.spare_batches).pop().unwrap_or_default()
    }

    /// Takes the memory of a stretch that has been used.
    pub fn recycle(&self, stretch: Stretch) {
        if let Stretch::Framed(mut batch) = stretch {
            batch.clear();
            lock(&self.spare_batches).push(batch);
        }
    }

    /// Reads or converts the records of a claim. Rows are numbered from 0 in each.
    pub fn load(&self, claim: Claim, block: &mut Block) -> Result<Loaded> {
        let mut tally = Tally::default();
        let stretch = match claim.what {
            Claimed::Read(Stretch::Framed(mut batch)) => {
                batch.close_gaps();
                Stretch::Framed(batch)
            }
            Claimed::Read(fixed) => fixed,
            Claimed::Unread(records) => {
                let offset = records.start * self.record_len() as u64;
                let len = (records.end - records.start) as usize * self.record_len();
                let file = self.random_access.as_ref().expect("positions are claimed only in one");
                file.read_at(block.room_for_reading(offset, len), offset)?;
                block.keep(len);
                Stretch::Fixed { first: records.start }
            }
            Claimed::Rows(converter, chunk) => {
                let mut batch = self.empty_batch();
                tally = converter.convert(chunk, &mut batch)?;
                batch.frames.retain(|frame| frame.part == Part::Data);
                batch.close_gaps();
                batch.frames.iter_mut().zip(0..).for_each(|(frame, index)| frame.index = index);
                Stretch::Framed(batch)
            }
        };
        Ok(Loaded { stretch, ends_file: claim.ends_file, tally })
    }

    /// Adds up the tallies of the claims, which must come in order.
    pub fn count(&self, tally: Tally) {
        lock(&self.tally).add(tally);
    }

    /// Ends the reading, once every claim has been loaded and counted.
    pub fn finish(&self) -> Result<()> {
        if let Cursor::Rows(encoder) = &mut *lock(&self.cursor) {
            encoder.count(std::mem::take(&mut lock(&self.tally)));
            lock(&self.notes).extend(encoder.take_notes());
        }
        self.random_access.as_ref().map_or(Ok(()), RandomAccess::check_unchanged)
    }

    /// What the user should know about how the file was read.
    pub fn notes(&self) -> Vec<String> {
        lock(&self.notes).clone()
    }
}
