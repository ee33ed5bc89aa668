//! Writes each record's rows to the files of its tables, in one pass.

use std::sync::Mutex;

use super::form::Entry;
use super::writer::{WriteError, Writer};
use crate::convert::Table;
use crate::convert::row::Row;
use crate::convert::table::MAX_KEYS;
use crate::error::Result;
use crate::parallel::lock;
use crate::record::{Output, Sink};

/// It has outputs of its own, and gives the decoder's nothing.
pub struct TablesWriter<'a, W> {
    pub tables: &'a [Table],
    /// One for each table, as are the outputs.
    pub writers: Vec<W>,
    pub outputs: Mutex<&'a mut [Output]>,
}

impl<W: Writer> TablesWriter<'_, W> {
    fn each_output(&self, mut job: impl FnMut(usize, &W, &mut Output) -> Result<()>) -> Result<()> {
        lock(&self.outputs)
            .iter_mut()
            .enumerate()
            .try_for_each(|(at, output)| job(at, &self.writers[at], output))
    }

    /// Adds the rows of one table that lie under the entries which the first `depth` of `keys` number.
    fn push_rows(
        &self,
        at: usize,
        mut keys: [u64; MAX_KEYS],
        depth: usize,
        row: &mut Row,
        piece: &mut W::Piece,
    ) -> Result<u64, WriteError> {
        let Some(&occurs) = self.tables[at].occurs.get(depth - 1) else {
            let mut entries: [_; MAX_KEYS + 1] =
                std::array::from_fn(|at| Entry::Number(keys[at.min(depth - 1)]));
            entries[depth] = Entry::Record(Some(row));
            return self.writers[at].push(&mut entries[..=depth], piece);
        };
        let outer = row.shift;
        let mut guarded = 0;
        for (index, shift) in (1..).zip(row.entries(occurs, outer)) {
            keys[depth] = index;
            row.shift = shift;
            guarded += self.push_rows(at, keys, depth + 1, row, piece)?;
        }
        row.shift = outer;
        Ok(guarded)
    }
}

impl<W: Writer> Writer for TablesWriter<'_, W> {
    type Piece = Vec<W::Piece>;

    fn batch_bytes(&self) -> usize {
        self.writers[0].batch_bytes()
    }

    fn thread_bytes(&self) -> usize {
        self.writers.iter().map(W::thread_bytes).max().unwrap_or(1)
    }

    fn column_bytes(&self) -> usize {
        self.writers.iter().map(W::column_bytes).sum()
    }

    fn begin(&self, _: &mut dyn Sink) -> Result<()> {
        self.each_output(|_, writer, output| writer.begin(output))
    }

    fn push(&self, entries: &mut [Entry], pieces: &mut Self::Piece) -> Result<u64, WriteError> {
        let [Entry::Number(number), Entry::Record(Some(row))] = entries else {
            unreachable!("tables are made of numbered records")
        };
        pieces.resize_with(self.tables.len(), Default::default);
        let mut guarded = 0;
        for (at, piece) in pieces.iter_mut().enumerate() {
            if self.tables[at].takes(row) {
                guarded += self.push_rows(at, [*number; MAX_KEYS], 1, row, piece)?;
            }
        }
        Ok(guarded)
    }

    fn seal(&self, pieces: &mut Self::Piece) -> Result<()> {
        self.writers.iter().zip(pieces).try_for_each(|(writer, piece)| writer.seal(piece))
    }

    fn is_full(&self, pieces: &Self::Piece) -> bool {
        self.writers.iter().zip(pieces).any(|(writer, piece)| writer.is_full(piece))
    }

    fn take_bytes(&self, pieces: &mut Self::Piece, bytes: &mut Vec<u8>) -> Result<()> {
        pieces.resize_with(self.tables.len(), Default::default);
        self.each_output(|at, writer, output| {
            writer.take_bytes(&mut pieces[at], bytes)?;
            output.write(bytes).map(|()| bytes.clear())
        })
    }

    fn end(&self, _: &mut dyn Sink) -> Result<()> {
        self.each_output(|_, writer, output| writer.end(output))
    }
}
