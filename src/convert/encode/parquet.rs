//! Reads Parquet as JSON Lines, so that its values meet the same checks as any others.

use std::io::{self, Cursor, Read, Write};

use arrow_array::RecordBatchReader;
use arrow_json::WriterBuilder;
use arrow_json::writer::LineDelimited;
use arrow_schema::ArrowError;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};

use crate::error::{DataError, Error, Result};
use crate::record::{InputFile, Unreadable};

const COPY_BYTES: usize = 1 << 20;
const BATCH_ROWS: usize = 1024;

struct Lines {
    batches: ParquetRecordBatchReader,
    text: Cursor<Vec<u8>>,
}

/// The rows of `file`, and whether none of its columns is nested. Parquet is read from its end, and a file may be a
/// pipe, so it is copied to a scratch file first.
pub fn open(file: &mut InputFile) -> Result<(InputFile, bool)> {
    let no_room = |cause| Error::system("cannot write a scratch file", cause);
    let mut copy = tempfile::tempfile().map_err(no_room)?;
    let mut buffer = vec![0; COPY_BYTES];
    while let len @ 1.. = file.fill(&mut buffer)? {
        copy.write_all(&buffer[..len]).map_err(no_room)?;
    }
    let batches = ParquetRecordBatchReaderBuilder::try_new(copy)
        .and_then(|builder| builder.with_batch_size(BATCH_ROWS).build());
    let batches = batches.map_err(|error| {
        DataError::new(file.name(), format!("this is not a whole Parquet file ({error})"))
    })?;
    let is_flat = batches.schema().fields().iter().all(|field| !field.data_type().is_nested());
    let lines = Lines { batches, text: Cursor::default() };
    Ok((InputFile::from_copy(file.name().to_owned(), Box::new(lines), None)?, is_flat))
}

impl Lines {
    fn refill(&mut self) -> Result<(), ArrowError> {
        let mut writer =
            WriterBuilder::new().with_explicit_nulls(true).build::<_, LineDelimited>(Vec::new());
        while writer.get_ref().is_empty()
            && let Some(batch) = self.batches.next()
        {
            writer.write(&batch?)?;
        }
        self.text = Cursor::new(writer.into_inner());
        Ok(())
    }
}

impl Read for Lines {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.text.position() == self.text.get_ref().len() as u64 {
            self.refill().map_err(|error| {
                io::Error::other(Unreadable(format!("its Parquet cannot be read ({error})")))
            })?;
        }
        self.text.read(buffer)
    }
}
