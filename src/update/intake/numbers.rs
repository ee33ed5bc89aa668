//! Reads and checks the numeric fields of records that nothing has checked yet.

use std::ops::Range;

use crate::codec::number::{self, Digits};
use crate::codec::{DigitScreen, Exact, Value};
use crate::copybook::{Class, Number, Place};
use crate::error::{DataError, Hex, Result};
use crate::view::Shape;

pub struct NumberField<'a> {
    shape: &'a Shape,
    place: &'a Place,
    bytes: Range<usize>,
    /// How it is stored, if it is zoned, packed or binary.
    pub plain: Option<Number>,
    digits: Digits,
}

impl<'a> NumberField<'a> {
    pub fn new(shape: &'a Shape, place: &'a Place) -> Self {
        let plain = match shape.schema.layout[place.item].class {
            Class::Number(number) => Some(number),
            _ => None,
        };
        Self { shape, place, bytes: place.bytes.clone(), plain, digits: shape.codepage().digits() }
    }

    /// Its units, in the usual case that it is valid and they fit a machine word.
    #[inline(always)]
    pub fn short_units(&self, record: &[u8]) -> Option<i64> {
        number::read_short(self.plain.as_ref()?, record.get(self.bytes.clone())?, self.digits)
    }

    /// Its value, if it is valid and not blank.
    #[inline(never)]
    pub fn read(&self, record: &[u8]) -> Option<Exact> {
        let schema = &self.shape.schema;
        let class = &schema.layout[self.place.item].class;
        match schema.dialect.read(class, record.get(self.bytes.clone())?, &mut Vec::new())? {
            Value::Number(decimal) => Some(decimal.into()),
            _ => None,
        }
    }

    /// The error names no file or record, and its offset is the field's in the record.
    #[cold]
    pub fn invalid(&self, record: &[u8]) -> DataError {
        let schema = &self.shape.schema;
        let expected = schema.dialect.expectation(&schema.layout[self.place.item].class);
        let error = DataError::new("", "not a valid number").field(&self.place.name);
        let error =
            error.detail("found", Hex(&record[self.bytes.clone()])).detail("expected", expected);
        DataError { offset: Some(self.bytes.start as u64), ..error }
    }
}

/// The fields that `check_numerics` names.
pub struct Numerics<'a> {
    all: Vec<NumberField<'a>>,
    screen: DigitScreen,
    /// The fields that the screen cannot vouch for.
    unscreened: Vec<NumberField<'a>>,
}

impl<'a> Numerics<'a> {
    pub fn new(shape: &'a Shape, places: &'a [Place]) -> Self {
        let fields = || places.iter().map(|place| NumberField::new(shape, place));
        let mut screen = DigitScreen::new(shape.len());
        let is_unscreened = |field: &NumberField| {
            !field.plain.is_some_and(|number| screen.add(field.bytes.start, &number, field.digits))
        };
        let unscreened = fields().filter(is_unscreened).collect();
        Self { all: fields().collect(), screen: screen.finish(), unscreened }
    }

    /// Names the first field that is invalid or blank.
    #[inline]
    pub fn check(&self, record: &[u8]) -> Result<()> {
        let is_invalid = |field: &&NumberField| {
            field.short_units(record).is_none() && field.read(record).is_none()
        };
        let doubtful = if self.screen.passes(record) { &self.unscreened } else { &self.all };
        doubtful.iter().find(is_invalid).map_or(Ok(()), |field| Err(field.invalid(record).into()))
    }
}
