//! Reads the fields of source records and of those that are looked up.

use super::body::{Body, Found};
use super::format::{Format, Storage};
use super::layout::Field;
use super::names::dataset_name;
use super::operand::Operand;
use super::tables::Outcome;

impl Field {
    /// The same bytes as another type.
    pub fn cast(&self, storage: Storage) -> Self {
        if storage == self.format.storage {
            return self.clone();
        }
        let format = match storage {
            Storage::Text => Format { date: self.format.date, ..Format::text(self.format.len) },
            _ => Format {
                storage,
                is_signed: self.format.is_signed
                    || matches!(storage, Storage::Packed | Storage::Zoned),
                ..self.format
            },
        };
        Self {
            name: format!("{}_AS_{}", self.name, storage.cast_name()),
            offset: self.offset,
            format,
        }
    }
}

impl<'t> Body<'_, 't> {
    pub fn source(&self) -> Outcome<Found<'t>> {
        self.source.clone().ok_or_else(|| "the format phase cannot read a field".into())
    }

    pub fn field_named(&self, of: &Found, name: &str) -> Outcome<Field> {
        let tables = self.catalog.tables;
        let mut fields =
            tables.having("LRField", "LOGRECID", of.record.text("LOGRECID")).into_iter();
        let row = fields.find(|row| row.text("NAME").eq_ignore_ascii_case(name));
        Field::of(
            tables,
            row.ok_or_else(|| {
                format!(
                    "{} has no field {}",
                    dataset_name(of.record.text("NAME")),
                    dataset_name(name)
                )
            })?,
        )
    }

    /// The name of `field` in its copybook.
    pub fn name_of(&mut self, of: &Found, field: &Field) -> Outcome<String> {
        self.catalog.layouts[of.dataset.layout].name_of(field)
    }

    pub fn read(&mut self, of: &Found, field: &Field) -> Outcome<Operand> {
        let name = self.name_of(of, field)?;
        let reference = of
            .lookups
            .last()
            .map_or(format!("{{{name}}}"), |lookup| format!("{{{lookup}.{name}}}"));
        Ok(Operand { needs: of.lookups.clone(), ..Operand::stored(reference, field.format) })
    }
}
