//! Reads Parquet as JSON Lines, so that its values meet the same checks as any others.

use std::io::{self, Cursor, Read, Write};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{Array, RecordBatchReader};
use arrow_json::writer::LineDelimited;
use arrow_json::writer::NullableEncoder;
use arrow_json::{Encoder, EncoderFactory, EncoderOptions, WriterBuilder};
use arrow_schema::{ArrowError, DataType, FieldRef};
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use parquet::basic::Compression;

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
    let broken =
        |error| DataError::new(file.name(), format!("this is not a whole Parquet file ({error})"));
    let builder = ParquetRecordBatchReaderBuilder::try_new(copy).map_err(broken)?;
    let mut chunks = builder.metadata().row_groups().iter().flat_map(|group| group.columns());
    if chunks.any(|chunk| matches!(chunk.compression(), Compression::BROTLI(_) | Compression::LZO))
    {
        let help = "write it with Snappy, zstd, gzip or LZ4".to_owned();
        return Err(DataError::new(file.name(), "it is compressed with Brotli or LZO")
            .help(help)
            .into());
    }
    let batches = builder.with_batch_size(BATCH_ROWS).build().map_err(broken)?;
    let is_flat = batches.schema().fields().iter().all(|field| !field.data_type().is_nested());
    let lines = Lines { batches, text: Cursor::default() };
    Ok((InputFile::from_copy(file.name().to_owned(), Box::new(lines), None)?, is_flat))
}

impl Lines {
    fn refill(&mut self) -> Result<(), ArrowError> {
        let mut writer = WriterBuilder::new()
            .with_explicit_nulls(true)
            .with_encoder_factory(Arc::new(TrueToValue))
            .build::<_, LineDelimited>(Vec::new());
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

/// Writes the values that would otherwise change: a float that is not finite would be null, and bytes would be hex.
#[derive(Debug)]
struct TrueToValue;

/// Gives the text of each of a column's values. Bytes that are no text have none.
struct AsText<'a>(Box<dyn Fn(usize) -> Option<String> + 'a>);

impl Encoder for AsText<'_> {
    fn encode(&mut self, at: usize, out: &mut Vec<u8>) {
        // No field takes `false`, so it is an error if its column is used.
        let value = self.0(at).map_or(false.into(), serde_json::Value::String);
        serde_json::to_writer(out, &value).expect("a vector takes any bytes");
    }
}

impl EncoderFactory for TrueToValue {
    fn make_default_encoder<'a>(
        &self,
        _: &'a FieldRef,
        array: &'a dyn Array,
        _: &'a EncoderOptions,
    ) -> Result<Option<NullableEncoder<'a>>, ArrowError> {
        let text = |bytes: &[u8]| String::from_utf8(bytes.to_vec()).ok();
        let encoder = AsText(match array.data_type() {
            DataType::Float32 => {
                Box::new(|at| Some(format!("{:?}", array.as_primitive::<Float32Type>().value(at))))
            }
            DataType::Float64 => {
                Box::new(|at| Some(format!("{:?}", array.as_primitive::<Float64Type>().value(at))))
            }
            DataType::Binary => Box::new(move |at| text(array.as_binary::<i32>().value(at))),
            DataType::LargeBinary => Box::new(move |at| text(array.as_binary::<i64>().value(at))),
            DataType::BinaryView => Box::new(move |at| text(array.as_binary_view().value(at))),
            DataType::FixedSizeBinary(_) => {
                Box::new(move |at| text(array.as_fixed_size_binary().value(at)))
            }
            _ => return Ok(None),
        });
        Ok(Some(NullableEncoder::new(Box::new(encoder), array.nulls().cloned())))
    }
}
