//! One field of a key, and the form in which it is compared.

use std::ops::Range;

use crate::codec::{CodePage, Decimal, Dialect, Floats, Notation, number};
use crate::copybook::{Class, ItemId, Layout, NameError, Number, Place};
use crate::error::Hex;

const MAX_KEY_BYTES: usize = 4096;

#[derive(Debug, Clone)]
pub struct KeyField {
    pub name: String,
    pub item: ItemId,
    pub bytes: Range<usize>,
    /// The form of its number, or `None` for a field that compares as bytes.
    pub number: Option<Number>,
    class: Class,
    pub is_descending: bool,
}

/// The name in `NAME`, `NAME asc`, `NAME desc` or `NAME:desc`, and whether it descends.
pub fn split_direction(text: &str) -> (&str, bool) {
    let Some((name, word)) = text.trim().rsplit_once([' ', ':']) else { return (text, false) };
    let is_any =
        |word: &str, choices: [&str; 2]| choices.iter().any(|own| own.eq_ignore_ascii_case(word));
    let is_qualifier =
        name.split_whitespace().last().is_some_and(|last| is_any(last, ["OF", "IN"]));
    if is_qualifier || !is_any(word, ["ASC", "DESC"]) {
        return (text, false);
    }
    (name.trim_end(), word.eq_ignore_ascii_case("DESC"))
}

impl KeyField {
    /// The field that `text` names, perhaps with a [direction](split_direction).
    pub fn named(layout: &Layout, text: &str) -> Result<Self, NameError> {
        let (name, is_descending) = split_direction(text);
        let field = Self::new(layout, layout.find(name)?)
            .map_err(|problem| NameError { problem, help: None })?;
        Ok(Self { is_descending, ..field })
    }

    /// What its words are XORed with, so that they rise in its direction.
    pub fn flip(&self) -> u64 {
        if self.is_descending { u64::MAX } else { 0 }
    }

    pub fn new(layout: &Layout, place: Place) -> Result<Self, String> {
        if place.bytes.len() > MAX_KEY_BYTES {
            return Err(format!("a key field may have at most {MAX_KEY_BYTES} bytes"));
        }
        let number = match layout[place.item].class {
            Class::Number(number) => Some(number),
            Class::Float | Class::Scientific(_) => {
                return Err("a floating-point field cannot be part of a key".into());
            }
            _ => None,
        };
        Ok(Self {
            name: place.name,
            item: place.item,
            bytes: place.bytes,
            number,
            class: layout[place.item].class.clone(),
            is_descending: false,
        })
    }

    pub fn form(&self) -> Form {
        match self.number {
            None => Form::Text { len: self.bytes.len() },
            Some(number) => {
                let scale = i32::from(number.scale);
                Form::Number { whole_digits: number.widest_digits() as i32 - scale, scale }
            }
        }
    }

    /// The field's value as a person would read it; in hex if it has none.
    pub fn show(&self, record: &[u8], codepage: &CodePage) -> String {
        let bytes = &record[self.bytes.clone()];
        let shown = match &self.number {
            Some(number) => number::read(number, bytes, codepage.digits())
                .map(|units| Decimal { units, scale: number.scale.into() }.to_string()),
            None => {
                codepage.printable(bytes).map(|text| format!("{:?}", text.trim_end_matches(' ')))
            }
        };
        shown.unwrap_or_else(|| format!("X'{}'", Hex(bytes)))
    }
}

/// The shape in which a key field is compared: wide enough for every entity that shares it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Text { len: usize },
    Number { whole_digits: i32, scale: i32 },
}

impl Form {
    /// A form that holds the values of both.
    pub fn shared_with(self, other: Self) -> Result<Self, &'static str> {
        match (self, other) {
            (Self::Text { len: a }, Self::Text { len: b }) => Ok(Self::Text { len: a.max(b) }),
            (
                Self::Number { whole_digits: a, scale: s },
                Self::Number { whole_digits: b, scale: t },
            ) => {
                let whole_digits = a.max(b);
                let scale = s.max(t);
                let shared = Self::Number { whole_digits, scale };
                if whole_digits + scale <= 38 {
                    Ok(shared)
                } else {
                    Err("together they need more than 38 digits")
                }
            }
            _ => Err("one is a number and the other is text"),
        }
    }

    pub(super) fn words(self) -> usize {
        match self {
            Self::Text { len } => len.div_ceil(8),
            Self::Number { whole_digits, scale } => 1 + usize::from(whole_digits + scale > 18),
        }
    }

    /// The words for a value that a user typed.
    pub(super) fn parse(
        self,
        field: &KeyField,
        text: &str,
        codepage: &CodePage,
    ) -> Result<Vec<u64>, String> {
        let mut words = vec![0; self.words()];
        match self {
            Self::Text { len } => {
                let is_plain =
                    matches!(field.class, Class::Group | Class::Text { justified: false });
                let mut bytes = vec![0; if is_plain { len } else { field.bytes.len() }];
                let dialect = Dialect { codepage: codepage.clone(), floats: Floats::Hex };
                dialect.write(&field.class, text, Notation::Plain, &mut bytes, &mut Vec::new())?;
                bytes.resize(8 * words.len(), codepage.space());
                words = bytes.as_chunks().0.iter().map(|word| u64::from_be_bytes(*word)).collect();
            }
            Self::Number { whole_digits, scale } => {
                let limit = 10_u128.pow((whole_digits + scale) as u32);
                let units = text
                    .parse::<Decimal>()?
                    .units_at(scale)
                    .filter(|units| units.unsigned_abs() < limit);
                number_words(
                    units.ok_or_else(|| format!("{text} does not fit the field"))?,
                    &mut words,
                );
            }
        }
        Ok(words.into_iter().map(|word| word ^ field.flip()).collect())
    }
}

/// Flipping it puts negative numbers first.
const SIGN_BIT: u64 = 1 << 63;

/// The reverse of [`number_words`].
pub(super) fn number_of_words(mut words: impl Iterator<Item = u64>) -> i128 {
    let high = words.next().map_or(0, |word| (word ^ SIGN_BIT) as i64);
    words.fold(high.into(), |high, low| high << 64 | i128::from(low))
}

/// Writes a number as words that compare as it does.
#[inline(always)]
pub(super) fn number_words(units: i128, words: &mut [u64]) {
    match words {
        [only] => *only = units as u64 ^ SIGN_BIT,
        _ => words.copy_from_slice(&[(units >> 64) as u64 ^ SIGN_BIT, units as u64]),
    }
}
