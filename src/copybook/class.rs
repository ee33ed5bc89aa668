//! What an elementary item is and how many bytes it takes, from its picture and usage.

use std::fmt;

use super::parser::Entry;
use super::picture::{self, Picture};
use crate::source::Diagnostic;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    Display,
    Binary,
    Packed,
}

const USAGES: &[(&str, Usage)] = &[
    ("DISPLAY", Usage::Display),
    ("BINARY", Usage::Binary),
    ("COMP", Usage::Binary),
    ("COMP-3", Usage::Packed),
    ("COMP-4", Usage::Binary),
    ("COMP-5", Usage::Binary),
    ("PACKED-DECIMAL", Usage::Packed),
];

impl Usage {
    pub fn named(word: &str) -> Option<Self> {
        let word = word.to_ascii_uppercase().replace("COMPUTATIONAL", "COMP");
        USAGES.iter().find(|(name, _)| *name == word).map(|(_, usage)| *usage)
    }

    pub fn names<'a>() -> impl Iterator<Item = &'a str> {
        USAGES.iter().map(|(name, _)| *name)
    }
}

/// Where a zoned number keeps its sign.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Sign {
    pub leading: bool,
    /// In a byte of its own, not in a digit's zone.
    pub separate: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Zoned(Sign),
    Packed,
    Binary,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Number {
    pub storage: Storage,
    /// Stored digits; `P` positions are not among them.
    pub digits: u8,
    /// The value is the digits times ten to the power of minus this.
    pub scale: i8,
    pub signed: bool,
}

impl Number {
    pub fn byte_len(&self) -> usize {
        let digits = usize::from(self.digits);
        match self.storage {
            Storage::Zoned(sign) => digits + usize::from(sign.separate),
            Storage::Packed => digits / 2 + 1,
            Storage::Binary if digits <= 4 => 2,
            Storage::Binary if digits <= 9 => 4,
            Storage::Binary if digits <= 18 => 8,
            // IBM stops at 18 digits. Other compilers go on with the fewest bytes that hold the
            // digits and a sign.
            Storage::Binary => (10_u128.pow(digits as u32).ilog2() as usize + 2).div_ceil(8),
        }
    }

    /// The most digits that a stored value can have. A binary one may exceed its picture.
    pub fn widest_digits(&self) -> u32 {
        match self.storage {
            Storage::Binary => {
                let bits = 8 * self.byte_len() as u32 - u32::from(self.signed);
                ((u128::MAX >> (128 - bits)).ilog10() + 1).min(38)
            }
            _ => self.digits.into(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Class {
    Group,
    Text { justified: bool },
    Number(Number),
}

impl Class {
    /// The word that `layout` prints.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Group => "group",
            Self::Text { .. } => "text",
            Self::Number(Number { storage: Storage::Zoned(_), .. }) => "zoned",
            Self::Number(Number { storage: Storage::Packed, .. }) => "packed",
            Self::Number(Number { storage: Storage::Binary, .. }) => "binary",
        }
    }

    /// The boundary that SYNCHRONIZED moves an item of `byte_len` bytes to.
    pub(super) fn alignment(&self, byte_len: usize) -> usize {
        match self {
            Self::Number(Number { storage: Storage::Binary, .. }) => byte_len.min(4),
            _ => 1,
        }
    }
}

/// Everything that decides how the bytes are read. Manifests store this text and compare it, so
/// it must stay the same from release to release.
impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        if let Self::Number(number) = self {
            write!(f, "({},{})", number.digits, number.scale)?;
            f.write_str(if number.signed { " signed" } else { "" })?;
            if let Storage::Zoned(sign) = number.storage {
                f.write_str(if sign.leading { " leading" } else { "" })?;
                f.write_str(if sign.separate { " separate" } else { "" })?;
            }
        }
        Ok(())
    }
}

/// The clauses that a group hands down to the items in it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Inherited {
    pub usage: Option<Usage>,
    pub sign: Option<Sign>,
    pub synchronized: bool,
}

impl Inherited {
    pub fn with(self, entry: &Entry) -> Self {
        Self {
            usage: entry.clauses.usage.or(self.usage),
            sign: entry.clauses.sign.or(self.sign),
            synchronized: entry.clauses.synchronized || self.synchronized,
        }
    }
}

/// The class and length of an elementary item, under the clauses `in_force`.
pub fn classify(entry: &Entry, in_force: Inherited) -> Result<(Class, usize), Diagnostic> {
    let Some(token) = &entry.clauses.picture else {
        return Err(entry.span.error("this item has no PICTURE and no items under it"));
    };
    let picture = picture::parse(&token.text).map_err(|problem| token.span.error(problem))?;
    let usage = in_force.usage.unwrap_or(Usage::Display);
    let own_sign = entry.clauses.sign;
    match (picture, usage) {
        (Picture::Numeric { digits, scale, signed }, _)
            if own_sign.is_none() || usage == Usage::Display =>
        {
            let signed = signed || own_sign.is_some();
            let storage = match usage {
                Usage::Display => {
                    Storage::Zoned(in_force.sign.filter(|_| signed).unwrap_or_default())
                }
                Usage::Binary => Storage::Binary,
                Usage::Packed => Storage::Packed,
            };
            let number = Number { storage, digits, scale, signed };
            Ok((Class::Number(number), number.byte_len()))
        }
        _ if own_sign.is_some() => Err(entry.span.error("SIGN applies only to a zoned number")),
        (Picture::Text { positions }, Usage::Display) => {
            Ok((Class::Text { justified: entry.clauses.justified }, positions))
        }
        _ => Err(token.span.error("this picture does not go with the item's usage")),
    }
}
