//! Writes Parquet. Each batch becomes a row group, encoded and compressed on its own thread.

mod column;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow_schema::{DataType, Field, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves,
};
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;

use super::form::{Column, Entry, Kind};
use super::writer::{WriteError, Writer};
use crate::convert::Schema;
use crate::convert::tree::Member;
use crate::error::{Error, Result, grouped};
use crate::record::Sink;
use column::ColumnBuilder;

const ROW_GROUP_INPUT_BYTES: usize = 16 << 20;
/// Rows go to the encoder this much input at a time, so that they are still in the cache.
const CHUNK_INPUT_BYTES: usize = 512 << 10;
const CHUNK_ROWS: usize = 4096;
/// A column whose values outgrow this is stored plainly, which is also much faster to write.
const DICTIONARY_BYTES: usize = 16 << 10;
/// Each column has buffers of its own on every thread.
const MAX_COLUMNS: usize = 5000;
const COLUMN_MEMORY_BYTES: usize = 100 << 10;

pub struct ParquetWriter<'a> {
    schema: &'a Schema,
    form: Vec<Column>,
    members: Vec<Member>,
    arrow: SchemaRef,
    columns: usize,
    factory: ArrowRowGroupWriterFactory,
    /// The file's writer, whose memory is emptied into the output after each row group.
    file: Mutex<SerializedFileWriter<Vec<u8>>>,
}

#[derive(Default)]
pub struct RowGroup {
    columns: Vec<ColumnBuilder>,
    /// The rows in `columns`, and the bytes of input that they came from.
    rows: usize,
    input_bytes: usize,
    writers: Vec<ArrowColumnWriter>,
    chunks: Vec<ArrowColumnChunk>,
}

fn failed(error: ParquetError) -> Error {
    Error::system("cannot write Parquet", std::io::Error::other(error))
}

impl<'a> ParquetWriter<'a> {
    pub fn new(schema: &'a Schema, form: Vec<Column>) -> Result<Self> {
        let members = schema.members();
        let record = column::fields(schema, &members);
        let fields_of = |&Column { name, kind }: &Column| {
            let data_type = match kind {
                Kind::Record if name.is_empty() => return record.clone(),
                Kind::Record => DataType::Struct(record.clone().into()),
                Kind::Text => DataType::Utf8,
                Kind::Date => DataType::Date32,
                Kind::Flag => DataType::Boolean,
                Kind::Names => column::list_of(DataType::Utf8),
            };
            vec![Field::new(name, data_type, true)]
        };
        let fields: Vec<_> = form.iter().flat_map(fields_of).collect();
        let arrow = Arc::new(arrow_schema::Schema::new(fields));
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_dictionary_page_size_limit(DICTIONARY_BYTES)
            .build();
        let writer = ArrowWriter::try_new(Vec::new(), Arc::clone(&arrow), Some(properties));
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
        Ok(Self { schema, form, members, arrow, columns, factory, file: Mutex::new(file) })
    }

    fn encode_chunk(&self, group: &mut RowGroup) -> Result<(), ParquetError> {
        if group.writers.is_empty() {
            // The row group's number matters only to encryption.
            group.writers = self.factory.create_column_writers(0)?;
        }
        let mut writers = group.writers.iter_mut();
        for (column, field) in group.columns.iter_mut().zip(self.arrow.fields()) {
            let leaves = compute_leaves(field, &column.take(field.data_type())?)?;
            leaves.iter().zip(&mut writers).try_for_each(|(leaf, writer)| writer.write(leaf))?;
        }
        group.rows = 0;
        group.input_bytes = 0;
        Ok(())
    }

    fn file(&self) -> MutexGuard<'_, SerializedFileWriter<Vec<u8>>> {
        self.file.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Writer for ParquetWriter<'_> {
    type Piece = RowGroup;

    fn batch_bytes(&self) -> usize {
        ROW_GROUP_INPUT_BYTES
    }

    fn thread_bytes(&self) -> usize {
        3 * ROW_GROUP_INPUT_BYTES + self.columns * COLUMN_MEMORY_BYTES
    }

    fn begin(&self, _: &mut dyn Sink) -> Result<()> {
        Ok(())
    }

    fn push(&self, entries: &mut [Entry], group: &mut RowGroup) -> Result<u64, WriteError> {
        if group.columns.is_empty() {
            group.columns = self
                .arrow
                .fields()
                .iter()
                .map(|field| ColumnBuilder::new(field.data_type()))
                .collect();
        }
        let mut builders = &mut group.columns[..];
        for (Column { name, .. }, entry) in self.form.iter().zip(entries) {
            let count = if name.is_empty() { self.members.len() } else { 1 };
            let own = builders.split_off_mut(..count).expect("each field has a builder");
            if let Entry::Record(row) = entry {
                // Branches that describe the same bytes each take room.
                group.input_bytes +=
                    row.as_ref().map_or(0, |row| row.record.len()).max(self.schema.slots);
            }
            match entry {
                Entry::Record(row) if name.is_empty() => {
                    column::push_members(own, &self.members, 0, row.as_deref_mut())
                }
                _ => own[0].push_entry(entry, &self.members),
            }
            .map_err(WriteError::Record)?;
        }
        group.rows += 1;
        if group.rows == CHUNK_ROWS || group.input_bytes > CHUNK_INPUT_BYTES {
            self.encode_chunk(group).map_err(|error| WriteError::Failed(failed(error)))?;
        }
        Ok(0)
    }

    fn seal(&self, group: &mut RowGroup) -> Result<()> {
        if group.rows > 0 {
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
