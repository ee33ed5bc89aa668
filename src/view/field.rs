//! A field of a record: where its bytes are, and how they are coded.

use std::sync::Arc;

use crate::codec::Dialect;
use crate::codec::number::{self, Digits};
use crate::copybook::{self, Class};

#[derive(Debug, Clone)]
pub struct Field {
    /// The slot of the record that it is part of.
    pub slot: usize,
    pub offset: usize,
    pub len: usize,
    pub coding: Coding,
    /// The bound on a stored number: its units must be nearer to zero than this.
    pub limit: u128,
    /// The additions to its offset: for subscripts that vary, and the sizes of tables before it.
    pub shifts: Vec<Shift>,
    pub about: Arc<FieldDetails>,
}

/// The facts about a field that only rare codings and errors need.
#[derive(Debug, Clone)]
pub struct FieldDetails {
    pub name: String,
    /// The name that messages give to its record.
    pub owner: String,
    pub class: Class,
    pub dialect: Dialect,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Coding {
    /// Text in the repository's code page.
    Text {
        justified: bool,
    },
    Number(copybook::Number, Digits),
    /// Any other coding. The value is read and written by way of UTF-8 text.
    Rare,
    /// A summary's cell of this scale: 16 bytes that order as the number does.
    Ordered(i32),
    /// A summary's sum of this scale: 32 bytes, least first.
    Total(i32),
}

/// An addition to a field's offset: `stride` bytes for each step past the least.
#[derive(Debug, Clone)]
pub struct Shift {
    pub steps: Bounded,
    pub stride: usize,
}

/// A subscript or the size of a table, with the bounds that it is checked against.
#[derive(Debug, Clone)]
pub struct Bounded {
    pub value: Count,
    pub least: usize,
    pub most: Count,
    /// The name that messages give to it.
    pub what: String,
}

/// The source of a subscript or of a table's size.
#[derive(Debug, Clone)]
pub enum Count {
    Constant(usize),
    Variable(usize),
    /// A DEPENDING ON field.
    Field(Box<Field>),
}

impl Field {
    #[inline(always)]
    pub fn holds(&self, kind: &copybook::Number, units: i128) -> bool {
        units.unsigned_abs() < self.limit && number::fits(kind, units)
    }

    /// The same bytes as text, whatever they mean.
    pub fn as_bytes(&self) -> Self {
        Self { coding: Coding::Text { justified: false }, ..self.clone() }
    }

    /// Whether storing the text of `from` comes to copying its bytes.
    pub fn takes_text_unchanged(&self, from: &Self) -> bool {
        self.len == from.len && self.coding == from.coding && self.coding != Coding::Rare
    }
}

/// Two fields are equal if they surely have one value. That is not known where a subscript varies.
impl PartialEq for Field {
    fn eq(&self, other: &Self) -> bool {
        let place = |own: &Self| (own.slot, own.offset, own.len, own.coding);
        let is_plain = |own: &Self| own.shifts.is_empty() && own.coding != Coding::Rare;
        place(self) == place(other) && is_plain(self) && is_plain(other)
    }
}
