//! One record, with its fields by name.

use std::fmt;
use std::sync::Arc;

use super::{FileFormat, RecordLayout};
use crate::codec::{CodePage, Notation};
use crate::convert::{Description, Field, FieldValue, Schema, inspect, named_value};
use crate::error::{Error, Hex, Result};
use crate::record::Frame;

/// A copybook with a code page and a record length: all that gives bytes their values. Cloning it
/// is cheap.
#[derive(Clone)]
pub struct RecordType {
    schema: Arc<Schema>,
    record_length: usize,
}

impl RecordType {
    pub(crate) fn new(schema: Schema, record_length: usize) -> Self {
        Self { schema: Arc::new(schema), record_length }
    }

    pub(super) fn of(description: &Description) -> Self {
        Self::new(description.schema.clone(), description.framing.record_len)
    }

    /// The bytes of a record: of the longest, if their lengths vary.
    pub fn record_length(&self) -> usize {
        self.record_length
    }

    /// The code page of its text.
    pub fn codepage(&self) -> &CodePage {
        &self.schema.dialect.codepage
    }

    /// The copybook's items.
    pub fn layout(&self) -> RecordLayout {
        RecordLayout::of(&self.schema.layout)
    }

    /// Takes `bytes` for a record of this type. They may be of any length.
    pub fn record(&self, bytes: impl Into<Vec<u8>>) -> Record {
        Record { record_type: self.clone(), bytes: bytes.into(), position: None }
    }

    /// A record of spaces, for [`Record::set`] to fill.
    pub fn blank(&self) -> Record {
        self.record(vec![self.codepage().space(); self.record_length])
    }
}

impl fmt::Debug for RecordType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RecordType")
            .field("record_length", &self.record_length)
            .field("codepage", &self.codepage().to_string())
            .finish_non_exhaustive()
    }
}

impl FileFormat {
    /// Reads the copybook, and gives the type of the file's records.
    pub fn record_type(&self) -> Result<RecordType> {
        Ok(RecordType::of(&self.describe()?.0))
    }
}

/// Where a record is among those that it was read with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct RecordPosition {
    /// Its number, from 1. Header records count.
    pub number: u64,
    /// The byte offset of its data, from 0.
    pub offset: u64,
}

/// A record's bytes, with its type. Fields are decoded when they are asked for.
#[derive(Clone)]
pub struct Record {
    record_type: RecordType,
    bytes: Vec<u8>,
    position: Option<RecordPosition>,
}

impl Record {
    pub(super) fn at(self, frame: &Frame) -> Self {
        let position = RecordPosition { number: frame.index + 1, offset: frame.offset };
        Self { position: Some(position), ..self }
    }

    /// Its type.
    pub fn record_type(&self) -> &RecordType {
        &self.record_type
    }

    /// Its bytes, without any length word or line end.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Its place in its file or its export, if a [`RecordReader`](super::RecordReader) gave it.
    pub fn position(&self) -> Option<RecordPosition> {
        self.position
    }

    /// The value of an elementary field, named in any letter case as `NAME`, `GROUP.NAME`,
    /// `NAME OF GROUP` or `NAME(2)`. It is an error if the copybook has no such field.
    pub fn get(&self, name: &str) -> Result<FieldValue> {
        named_value(&self.record_type.schema, &self.bytes, name)
    }

    /// Every elementary field that this record has, in storage order, and any bytes after the last.
    pub fn fields(&self) -> Vec<Field<'_>> {
        inspect(&self.record_type.schema, &self.bytes)
    }

    /// Writes `value`, such as a text, an integer or a [`Decimal`](crate::codec::Decimal), into a
    /// field that has the same place in every record. A value that does not fit is refused, and
    /// changes nothing.
    pub fn set(&mut self, name: &str, value: impl fmt::Display) -> Result<()> {
        let Schema { layout, dialect, .. } = &*self.record_type.schema;
        let place = layout.find(name)?;
        let refused = |problem: &str| Error::refused(format!("{}: {problem}", place.name), None);
        let item = &layout[place.item];
        if !item.children.is_empty() {
            return Err(refused("this is a group; name one of its fields"));
        }
        let bytes = self.bytes.get_mut(place.bytes.clone());
        let bytes = bytes.ok_or_else(|| refused("the record ends before the field does"))?;
        let mut written = vec![0; bytes.len()];
        dialect
            .write(&item.class, &value.to_string(), Notation::Plain, &mut written, &mut Vec::new())
            .map_err(|problem| refused(&problem))?;
        bytes.copy_from_slice(&written);
        Ok(())
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Record")
            .field("bytes", &format_args!("X'{}'", Hex(&self.bytes)))
            .field("position", &self.position)
            .finish_non_exhaustive()
    }
}
