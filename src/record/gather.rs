//! What one piece of parallel work writes to several streams, held until its turn comes.

use crate::error::Result;
use crate::parallel::ordered::Flush;

/// The bytes for each stream, by its number.
#[derive(Default)]
pub struct Streams(Vec<Vec<u8>>);

impl Streams {
    /// Hands `write` each stream that has bytes, and empties it.
    pub fn drain(&mut self, mut write: impl FnMut(usize, &[u8]) -> Result<()>) -> Result<()> {
        for (stream, bytes) in self.0.iter_mut().enumerate() {
            if !bytes.is_empty() {
                write(stream, bytes)?;
            }
            // Memory that a stream has stopped needing is not kept for it.
            bytes.shrink_to(4 * bytes.len());
            bytes.clear();
        }
        Ok(())
    }
}

/// Fills [`Streams`], and writes them early if they outgrow their memory. That waits for the
/// earlier pieces, so memory is bounded however much one piece writes.
pub struct Gather<'a> {
    out: &'a mut Streams,
    flush: Flush<'a, Streams>,
    held_bytes: usize,
    limit_bytes: usize,
}

impl<'a> Gather<'a> {
    pub fn new(
        out: &'a mut Streams,
        flush: Flush<'a, Streams>,
        streams: usize,
        limit_bytes: usize,
    ) -> Self {
        out.0.resize_with(streams, Vec::new);
        Self { out, flush, held_bytes: 0, limit_bytes }
    }

    /// Adds `records`, which are split only between records.
    #[inline(always)]
    pub fn write(&mut self, stream: usize, records: &[u8], record_len: usize) -> Result<()> {
        if self.held_bytes + records.len() > self.limit_bytes {
            return self.write_in_pieces(stream, records, record_len);
        }
        self.held_bytes += records.len();
        self.out.0[stream].extend_from_slice(records);
        Ok(())
    }

    #[cold]
    fn write_in_pieces(&mut self, stream: usize, records: &[u8], record_len: usize) -> Result<()> {
        for piece in records.chunks(self.limit_bytes.max(1).next_multiple_of(record_len)) {
            self.flush()?;
            self.held_bytes = piece.len();
            self.out.0[stream].extend_from_slice(piece);
        }
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        self.held_bytes = 0;
        (self.flush)(self.out)
    }
}
