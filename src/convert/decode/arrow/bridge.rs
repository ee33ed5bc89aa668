//! Collects rows in columns, and hands them out as record batches.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{ArrowError, DataType, Field, SchemaRef};

use super::column::{self, ColumnBuilder};
use crate::convert::Schema;
use crate::convert::decode::form::{Column, Entry, Kind};
use crate::convert::tree::Member;

pub struct Bridge {
    pub arrow: SchemaRef,
    form: Vec<Column>,
    members: Vec<Member>,
    /// The least that a row counts for, since branches that describe the same bytes each take room.
    least_row_bytes: usize,
}

/// Rows that are not yet a batch.
#[derive(Default)]
pub struct Rows {
    columns: Vec<ColumnBuilder>,
    pub count: usize,
    /// The bytes of input that they came from.
    pub input_bytes: usize,
}

impl Bridge {
    pub fn new(schema: &Schema, form: Vec<Column>) -> Self {
        let members = schema.members();
        let record = column::fields(schema, &members);
        let fields_of = |&Column { name, kind }: &Column| {
            let data_type = match kind {
                Kind::Record if name.is_empty() => return record.clone(),
                Kind::Record => DataType::Struct(record.clone().into()),
                Kind::Text => DataType::Utf8,
                Kind::Number => DataType::Int64,
                Kind::Date => DataType::Date32,
                Kind::Flag => DataType::Boolean,
                Kind::Names => column::list_of(DataType::Utf8),
            };
            vec![Field::new(name, data_type, true)]
        };
        let arrow = Arc::new(arrow_schema::Schema::new(
            form.iter().flat_map(fields_of).collect::<Vec<_>>(),
        ));
        Self { arrow, form, members, least_row_bytes: schema.slots }
    }

    #[inline]
    pub fn push(&self, entries: &mut [Entry], rows: &mut Rows) -> Result<(), String> {
        if rows.columns.is_empty() {
            rows.columns = self
                .arrow
                .fields()
                .iter()
                .map(|field| ColumnBuilder::new(field.data_type()))
                .collect();
        }
        let mut builders = &mut rows.columns[..];
        for (Column { name, .. }, entry) in self.form.iter().zip(entries) {
            let count = if name.is_empty() { self.members.len() } else { 1 };
            let own = builders.split_off_mut(..count).expect("each field has a builder");
            if let Entry::Record(row) = entry {
                rows.input_bytes +=
                    row.as_ref().map_or(0, |row| row.record.len()).max(self.least_row_bytes);
            }
            match entry {
                Entry::Record(row) if name.is_empty() => {
                    column::push_members(own, &self.members, 0, row.as_deref_mut())?
                }
                _ => own[0].push_entry(entry, &self.members)?,
            }
        }
        rows.count += 1;
        Ok(())
    }

    /// Empties `rows`, of which there must be some.
    pub fn take(&self, rows: &mut Rows) -> Result<RecordBatch, ArrowError> {
        (rows.count, rows.input_bytes) = (0, 0);
        let arrays = rows
            .columns
            .iter_mut()
            .zip(self.arrow.fields())
            .map(|(column, field)| column.take(field.data_type()));
        RecordBatch::try_new(Arc::clone(&self.arrow), arrays.collect::<Result<_, _>>()?)
    }
}
