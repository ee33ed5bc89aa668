//! Writes an Arrow IPC stream. Each piece becomes a record batch, on its own thread.

use arrow_schema::ArrowError;

use super::bridge::{Bridge, Rows};
use crate::convert::Schema;
use crate::convert::decode::form::{Column, Entry};
use crate::convert::decode::writer::{WriteError, Writer};
use crate::error::{Error, Result};
use crate::record::Sink;

const BATCH_INPUT_BYTES: usize = 2 << 20;

type Encoder = arrow_ipc::writer::StreamWriter<Vec<u8>>;

pub struct StreamWriter(Bridge);

#[derive(Default)]
pub struct Piece {
    rows: Rows,
    message: Vec<u8>,
}

impl StreamWriter {
    pub fn new(schema: &Schema, form: Vec<Column>) -> Self {
        Self(Bridge::new(schema, form))
    }

    /// What an encoder holds after `write`. It starts with the schema.
    fn encoded(
        &self,
        write: impl FnOnce(&mut Encoder) -> Result<(), ArrowError>,
    ) -> Result<Vec<u8>> {
        let encode = || {
            let mut encoder = Encoder::try_new(Vec::new(), &self.0.arrow)?;
            write(&mut encoder).map(|()| std::mem::take(encoder.get_mut()))
        };
        encode().map_err(|error| Error::system("cannot write Arrow", std::io::Error::other(error)))
    }
}

impl Writer for StreamWriter {
    type Piece = Piece;

    fn batch_bytes(&self) -> usize {
        BATCH_INPUT_BYTES
    }

    fn thread_bytes(&self) -> usize {
        8 * BATCH_INPUT_BYTES
    }

    fn begin(&self, output: &mut dyn Sink) -> Result<()> {
        output.write(&self.encoded(|_| Ok(()))?)
    }

    fn push(&self, entries: &mut [Entry], piece: &mut Piece) -> Result<u64, WriteError> {
        self.0.push(entries, &mut piece.rows).map(|()| 0).map_err(WriteError::Record)
    }

    fn seal(&self, piece: &mut Piece) -> Result<()> {
        if piece.rows.count > 0 {
            piece.message = self.encoded(|encoder| {
                *encoder.get_mut() = std::mem::take(&mut piece.message);
                encoder.write(&self.0.take(&mut piece.rows)?)
            })?;
        }
        Ok(())
    }

    fn take_bytes(&self, piece: &mut Piece, bytes: &mut Vec<u8>) -> Result<()> {
        std::mem::swap(&mut piece.message, bytes);
        Ok(())
    }

    fn end(&self, output: &mut dyn Sink) -> Result<()> {
        output.write(&self.encoded(|encoder| {
            encoder.get_mut().clear();
            encoder.finish()
        })?)
    }
}
