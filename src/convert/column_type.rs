//! The type that a field has as a column, in Arrow, Parquet and SQL.

use super::schema::Schema;
use super::treatment::Treatment;
use crate::codec::Floats;
use crate::copybook::{Class, ItemId, Number, Storage};

const MAX_PRECISION: u8 = 38;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ColumnType {
    Text,
    Int32,
    Int64,
    Decimal { precision: u8, scale: i8 },
    Float32,
    Float64,
    Date,
    Timestamp,
}

impl Schema {
    pub(super) fn column_type(&self, id: ItemId) -> ColumnType {
        let item = &self.layout[id];
        match &self.facts[id].treatment {
            Some(Treatment::Date(format)) if format.has_time() => return ColumnType::Timestamp,
            Some(Treatment::Date(_)) => return ColumnType::Date,
            Some(_) => return ColumnType::Text,
            None => {}
        }
        let is_signed_binary = matches!(
            item.class,
            Class::Number(Number { storage: Storage::Binary, signed: true, .. })
        );
        let fits = |digits, most_digits, bytes| {
            digits <= most_digits || is_signed_binary && item.entry_len <= bytes
        };
        match item.class.precision() {
            Some((digits, 0)) if fits(digits, 9, 4) => ColumnType::Int32,
            Some((digits, 0)) if fits(digits, 18, 8) => ColumnType::Int64,
            Some((digits, scale)) => {
                let precision = (digits as i32 - i32::from(scale.min(0))).max(scale.into());
                ColumnType::Decimal {
                    precision: (precision as u8).min(MAX_PRECISION),
                    scale: scale.max(0),
                }
            }
            None if item.class.is_text() => ColumnType::Text,
            None if item.entry_len == 4
                && item.class == Class::Float
                && self.dialect.floats == Floats::Ieee =>
            {
                ColumnType::Float32
            }
            None => ColumnType::Float64,
        }
    }
}
