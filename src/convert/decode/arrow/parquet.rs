//! Writes Parquet. Each batch becomes a row group, encoded and compressed on its own thread.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves,
};
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;

use super::bridge::{Bridge, Rows};
use crate::convert::Schema;
use crate::convert::decode::form::{Column, Entry};
use crate::convert::decode::writer::{WriteError, Writer};
use crate::error::{Error, Result, grouped};
use crate::record::Sink;

const ROW_GROUP_INPUT_BYTES: usize = 16 << 20;
/// Rows go to the encoder this much input at a time, so that they are still in the cache.
const CHUNK_INPUT_BYTES: usize = 512 << 10;
const CHUNK_ROWS: usize = 4096;
/// A column whose values outgrow this is stored plainly, which is also much faster to write.
const DICTIONARY_BYTES: usize = 16 << 10;
/// Each column has buffers of its own on every thread.
const MAX_COLUMNS: usize = 5000;
const COLUMN_MEMORY_BYTES: usize = 100 << 10;

pub struct ParquetWriter {
    bridge: Bridge,
    columns: usize,
    factory: ArrowRowGroupWriterFactory,
    /// The file's writer, whose memory is emptied into the output after each row group.
    file: Mutex<SerializedFileWriter<Vec<u8>>>,
}

#[derive(Default)]
pub struct RowGroup {
    rows: Rows,
    writers: Vec<ArrowColumnWriter>,
    chunks: Vec<ArrowColumnChunk>,
}

fn failed(error: ParquetError) -> Error {
    Error::system("cannot write Parquet", std::io::Error::other(error))
}

impl ParquetWriter {
    pub fn new(schema: &Schema, form: Vec<Column>) -> Result<Self> {
        let bridge = Bridge::new(schema, form);
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_dictionary_page_size_limit(DICTIONARY_BYTES)
            .build();
        let writer = ArrowWriter::try_new(Vec::new(), Arc::clone(&bridge.arrow), Some(properties));
        let (file, factory) =
            writer.and_then(ArrowWriter::into_serialized_writer).map_err(failed)?;
        let columns = file.schema_descr().num_columns();
        if columns > MAX_COLUMNS {
            let reason = format!(
                "Parquet output may have {} columns, and this has {}",
                grouped(MAX_COLUMNS as u64),
                grouped(columns as u64)
            );
            return Err(Error::refused(reason, "choose some with --fields".to_owned()));
        }
        Ok(Self { bridge, columns, factory, file: Mutex::new(file) })
    }

    fn encode_chunk(&self, group: &mut RowGroup) -> Result<(), ParquetError> {
        if group.writers.is_empty() {
            // The row group's number matters only to encryption.
            group.writers = self.factory.create_column_writers(0)?;
        }
        let mut writers = group.writers.iter_mut();
        for (column, field) in
            self.bridge.take(&mut group.rows)?.columns().iter().zip(self.bridge.arrow.fields())
        {
            let leaves = compute_leaves(field, column)?;
            leaves.iter().zip(&mut writers).try_for_each(|(leaf, writer)| writer.write(leaf))?;
        }

        Ok(())
    }

    fn file(&self) -> MutexGuard<'_, SerializedFileWriter<Vec<u8>>> {
        self.file.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Writer for ParquetWriter {
    type Piece = RowGroup;

    fn batch_bytes(&self) -> usize {
        ROW_GROUP_INPUT_BYTES
    }

    fn thread_bytes(&self) -> usize {
        3 * ROW_GROUP_INPUT_BYTES
    }

    fn column_bytes(&self) -> usize {
        self.columns * COLUMN_MEMORY_BYTES
    }

    fn begin(&self, _: &mut dyn Sink) -> Result<()> {
        Ok(())
    }

    fn push(&self, entries: &mut [Entry], group: &mut RowGroup) -> Result<u64, WriteError> {
        self.bridge.push(entries, &mut group.rows).map_err(WriteError::Record)?;
        if group.rows.count == CHUNK_ROWS || group.rows.input_bytes > CHUNK_INPUT_BYTES {
            self.encode_chunk(group).map_err(|error| WriteError::Failed(failed(error)))?;
        }
        Ok(0)
    }

    fn seal(&self, group: &mut RowGroup) -> Result<()> {
        if group.rows.count > 0 {
            self.encode_chunk(group).map_err(failed)?;
        }
        group.chunks = group
            .writers
            .drain(..)
            .map(ArrowColumnWriter::close)
            .collect::<Result<_, _>>()
            .map_err(failed)?;
        Ok(())
    }

    fn take_bytes(&self, group: &mut RowGroup, bytes: &mut Vec<u8>) -> Result<()> {
        let mut file = self.file();
        if !group.chunks.is_empty() {
            let mut writer = file.next_row_group().map_err(failed)?;
            group
                .chunks
                .drain(..)
                .try_for_each(|chunk| chunk.append_to_row_group(&mut writer))
                .map_err(failed)?;
            writer.close().map_err(failed)?;
        }
        *bytes = std::mem::take(file.inner_mut());
        Ok(())
    }

    fn end(&self, output: &mut dyn Sink) -> Result<()> {
        let mut file = self.file();
        file.finish().map_err(failed)?;
        output.write(file.inner())
    }
}
