//! Counts and adds up records, for the figures that a header or a trailer states.

use super::numbers::NumberField;
use crate::codec::Exact;
use crate::definition::Figure;
use crate::merge::Mark;
use crate::view::Shape;

/// One figure, as some records bear it out.
pub struct Total<'a> {
    when: &'a [Mark],
    /// The field that is added up. Without one, records are counted.
    summed: Option<NumberField<'a>>,
    /// The sum of the usual amounts in the field's own units, once there has been one.
    short_sum: Option<i128>,
    other_sum: Exact,
}

impl<'a> Total<'a> {
    /// `shape` is that of the data records.
    pub fn new(figure: &'a Figure, shape: &'a Shape) -> Self {
        let summed = figure.summed.as_ref().map(|place| NumberField::new(shape, place));
        Self { when: &figure.when, summed, short_sum: None, other_sum: Exact::default() }
    }

    /// Takes a data record, even one that will be rejected. An invalid amount adds nothing.
    #[inline]
    pub fn add(&mut self, record: &[u8]) {
        let is_marked = |mark: &Mark| record.len() >= mark.bytes.end && mark.is_in(record);
        if !self.when.is_empty() && !self.when.iter().any(is_marked) {
            return;
        }
        let Some(field) = &self.summed else { return self.add_short(1) };
        if let Some(units) = field.short_units(record) {
            self.add_short(units);
        } else if let Some(amount) = field.read(record) {
            self.other_sum = plus(self.other_sum, amount);
        }
    }

    #[inline(always)]
    fn add_short(&mut self, units: i64) {
        self.short_sum = Some(self.short_sum.unwrap_or(0) + i128::from(units));
    }

    /// Takes the total of later records.
    pub fn add_total(&mut self, later: &Self) {
        self.other_sum = plus(self.other_sum, later.value());
    }

    pub fn value(&self) -> Exact {
        let number = self.summed.as_ref().and_then(|field| field.plain);
        let scale = number.map_or(0, |number| number.scale.into());
        self.short_sum
            .map_or(self.other_sum, |units| plus(self.other_sum, Exact::new(units, scale)))
    }
}

fn plus(sum: Exact, amount: Exact) -> Exact {
    sum.add(amount).expect("no file has enough amounts of 38 digits to add up to 76")
}
