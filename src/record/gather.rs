//! What one piece of parallel work produces, held until its turn comes.

use std::ops::Range;

use super::{Deferred, Rejection};
use crate::error::Result;
use crate::parallel::ordered::Flush;

/// Takes what pieces of work have produced, in order.
pub trait Receiver: Send {
    fn place(&mut self, stream: usize, records: &[u8]) -> Result<Deferred>;

    /// `channel` stands for the entity or file that the record belongs to.
    fn reject(&mut self, channel: usize, rejection: Rejection) -> Result<()>;

    fn trace(&mut self, lines: &str);
}

/// The records for one stream.
#[derive(Default)]
pub struct StreamRecords {
    pub bytes: Vec<u8>,
    /// Where each group of records ends, if they are to be placed group by group.
    pub group_ends: Vec<usize>,
}

impl StreamRecords {
    /// Where each group lies. Records that were not grouped are one group.
    pub fn groups(&self) -> impl Iterator<Item = Range<usize>> {
        let starts = [0].into_iter().chain(self.group_ends.iter().copied());
        let ends = self.group_ends.iter().copied().chain([self.bytes.len()]);
        starts.zip(ends).map(|(start, end)| start..end).filter(|group| !group.is_empty())
    }
}

/// The result of one piece of work.
#[derive(Default)]
pub struct Gathered {
    streams: Vec<StreamRecords>,
    rejections: Vec<(usize, Rejection)>,
    trace: String,
    placed: Vec<Placed>,
}

/// Bytes of one stream that have their place, and are still to be written.
struct Placed {
    stream: usize,
    bytes: Range<usize>,
    write: Deferred,
}

impl Gathered {
    pub fn streams_from<const COUNT: usize>(
        &mut self,
        first: usize,
    ) -> &mut [StreamRecords; COUNT] {
        self.streams[first..].first_chunk_mut().expect("there are so many streams")
    }

    /// Hands everything to `receiver`. [`write`](Self::write) must follow.
    pub fn place(&mut self, receiver: &mut dyn Receiver) -> Result<()> {
        for (stream, records) in self.streams.iter().enumerate() {
            for bytes in records.groups() {
                let write = receiver.place(stream, &records.bytes[bytes.clone()])?;
                self.placed.push(Placed { stream, bytes, write });
            }
        }
        if !self.trace.is_empty() {
            receiver.trace(&std::mem::take(&mut self.trace));
        }
        self.rejections.drain(..).try_for_each(|(channel, record)| receiver.reject(channel, record))
    }

    /// Completes the writes that were placed, and empties the streams.
    pub fn write(&mut self) -> Result<()> {
        for Placed { stream, bytes, write } in self.placed.drain(..) {
            write(&self.streams[stream].bytes[bytes])?;
        }
        for StreamRecords { bytes, group_ends } in &mut self.streams {
            group_ends.clear();
            // Memory that a stream has stopped needing is not kept for it.
            bytes.shrink_to(4 * bytes.len());
            bytes.clear();
        }
        Ok(())
    }
}

/// Fills a [`Gathered`], and writes it early if it outgrows its memory. That waits for the earlier
/// pieces, so memory is bounded however much one piece writes.
pub struct Gather<'a> {
    out: &'a mut Gathered,
    flush: Flush<'a, Gathered>,
    held_bytes: usize,
    limit_bytes: usize,
}

impl<'a> Gather<'a> {
    pub fn new(
        out: &'a mut Gathered,
        flush: Flush<'a, Gathered>,
        streams: usize,
        limit_bytes: usize,
    ) -> Self {
        out.streams.resize_with(streams, StreamRecords::default);
        Self { out, flush, held_bytes: 0, limit_bytes }
    }

    /// Adds `records`, which are split only between records.
    #[inline(always)]
    pub fn write(&mut self, stream: usize, records: &[u8], record_len: usize) -> Result<()> {
        if self.held_bytes + records.len() > self.limit_bytes {
            return self.write_in_pieces(stream, records, record_len);
        }
        self.held_bytes += records.len();
        self.out.streams[stream].bytes.extend_from_slice(records);
        Ok(())
    }

    #[cold]
    fn write_in_pieces(&mut self, stream: usize, records: &[u8], record_len: usize) -> Result<()> {
        for piece in records.chunks(self.limit_bytes.max(1).next_multiple_of(record_len)) {
            self.flush()?;
            self.held_bytes = piece.len();
            self.out.streams[stream].bytes.extend_from_slice(piece);
        }
        Ok(())
    }

    pub fn reject(&mut self, channel: usize, rejection: Rejection) -> Result<()> {
        self.make_room(size_of::<Rejection>() + rejection.bytes.len() + rejection.reason.len())?;
        self.out.rejections.push((channel, rejection));
        Ok(())
    }

    pub fn trace(&mut self, line: &str) -> Result<()> {
        self.make_room(line.len() + 1)?;
        self.out.trace.extend([line, "\n"]);
        Ok(())
    }

    fn make_room(&mut self, len: usize) -> Result<()> {
        if self.held_bytes + len > self.limit_bytes {
            self.flush()?;
        }
        self.held_bytes += len;
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        self.held_bytes = 0;
        (self.flush)(self.out)
    }
}
