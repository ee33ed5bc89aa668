//! The classes of item: how each stores its value, and in how many bytes.

use std::fmt;

use super::edited::{Edited, Scientific};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    Display,
    Binary,
    /// COMP-5, which may also have a picture of Xs.
    NativeBinary,
    Packed,
    Coded(Code),
    /// A floating-point number of this many bytes.
    Float(usize),
    /// An address or an index, of this many bytes.
    Pointer(usize),
    National,
    Graphic,
    Utf8,
}

const USAGES: &[(&str, Usage)] = &[
    ("DISPLAY", Usage::Display),
    ("BINARY", Usage::Binary),
    ("COMP", Usage::Binary),
    ("COMP-0", Usage::Binary),
    ("COMP-3", Usage::Packed),
    ("COMP-4", Usage::Binary),
    ("COMP-5", Usage::NativeBinary),
    ("PACKED-DECIMAL", Usage::Packed),
    ("COMP-6", Usage::Coded(Code::Bcd)),
    ("COMP-X", Usage::Coded(Code::Compact)),
    ("COMP-N", Usage::Coded(Code::Compact)),
    ("SORTABLE-BINARY", Usage::Coded(Code::SortableBinary)),
    ("SORTABLE-PACKED", Usage::Coded(Code::SortablePacked)),
    ("COMP-1", Usage::Float(4)),
    ("COMP-2", Usage::Float(8)),
    ("INDEX", Usage::Pointer(4)),
    ("POINTER", Usage::Pointer(4)),
    ("POINTER-32", Usage::Pointer(4)),
    ("FUNCTION-POINTER", Usage::Pointer(4)),
    ("PROCEDURE-POINTER", Usage::Pointer(8)),
    ("NATIONAL", Usage::National),
    ("DISPLAY-1", Usage::Graphic),
    ("UTF-8", Usage::Utf8),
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
    /// The sign has a byte of its own, and is not in a digit's zone.
    pub separate: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Zoned(Sign),
    Packed,
    Binary,
    Coded(Code),
}

/// The ways to store a number that IBM's COBOL lacks. None has a fast path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Code {
    /// Two digits in each byte, and no sign.
    Bcd,
    /// Binary, in the fewest bytes that hold the digits.
    Compact,
    /// Compact binary with a sign, whose bit is flipped so that the bytes sort as the number does.
    SortableBinary,
    /// The sign F and then packed digits, or for a negative number the complement of that.
    SortablePacked,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Number {
    pub storage: Storage,
    /// Stored digits; `P` positions are not among them.
    pub digits: u8,
    /// The number of decimals. It is negative where `P`s follow the digits.
    pub scale: i8,
    pub signed: bool,
}

impl Number {
    pub fn byte_len(&self) -> usize {
        let digits = usize::from(self.digits);
        match self.storage {
            Storage::Zoned(sign) => digits + usize::from(sign.separate),
            Storage::Packed | Storage::Coded(Code::SortablePacked) => digits / 2 + 1,
            Storage::Coded(Code::Bcd) => digits.div_ceil(2),
            Storage::Coded(Code::Compact | Code::SortableBinary) => {
                (10_u128.pow(digits as u32).ilog2() as usize + 1 + usize::from(self.signed))
                    .div_ceil(8)
            }
            Storage::Binary if digits <= 4 => 2,
            Storage::Binary if digits <= 9 => 4,
            Storage::Binary if digits <= 18 => 8,
            // IBM stops at 18 digits. Other compilers go on with the fewest bytes that hold the
            // digits and a sign.
            Storage::Binary => (10_u128.pow(digits as u32).ilog2() as usize + 2).div_ceil(8),
        }
    }

    /// Whether its bits limit its value, and not its digits.
    #[inline]
    pub fn is_binary(&self) -> bool {
        matches!(
            self.storage,
            Storage::Binary | Storage::Coded(Code::Compact | Code::SortableBinary)
        )
    }

    /// The most digits that a stored value can have. A binary one may exceed its picture.
    pub fn widest_digits(&self) -> u32 {
        if !self.is_binary() {
            return self.digits.into();
        }
        let bits = 8 * self.byte_len() as u32 - u32::from(self.signed);
        ((u128::MAX >> (128 - bits)).ilog10() + 1).min(38)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Class {
    Group,
    Text {
        justified: bool,
    },
    Number(Number),
    /// A zoned number with this decimal point among its digits.
    Pointed(Number, char),
    Edited(Edited),
    Scientific(Scientific),
    /// COMP-1 or COMP-2.
    Float,
    /// The inner class, with each of its characters as two bytes of UTF-16.
    National(Box<Class>),
    /// At most this many characters of UTF-8, padded with its spaces, whatever the code page.
    Utf8 {
        characters: usize,
        justified: bool,
    },
    /// Double-byte characters, with no shift bytes.
    Graphic {
        justified: bool,
    },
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
            Self::Number(Number { storage: Storage::Coded(code), .. }) => match code {
                Code::Bcd => "BCD",
                Code::Compact => "compact binary",
                Code::SortableBinary => "sortable binary",
                Code::SortablePacked => "sortable packed",
            },
            Self::Pointed(..) | Self::Edited(_) | Self::Scientific(_) => "edited",
            Self::Float => "float",
            Self::National(_) => "national",
            Self::Graphic { .. } => "graphic",
            Self::Utf8 { .. } => "UTF-8",
        }
    }

    /// The most digits that a value can have and its scale, if the class holds exact numbers.
    pub fn precision(&self) -> Option<(u32, i8)> {
        match self {
            Self::Number(number) | Self::Pointed(number, _) => {
                Some((number.widest_digits(), number.scale))
            }
            Self::Edited(edited) => Some((edited.digits.into(), edited.scale)),
            Self::National(inner) => inner.precision(),
            _ => None,
        }
    }

    /// Whether spaces in such a field read as an ordinary number, so that it cannot be null.
    pub fn has_no_blank(&self) -> bool {
        match self {
            Self::Number(number) => {
                number.is_binary() || number.storage == Storage::Coded(Code::Bcd)
            }
            other => *other == Self::Float,
        }
    }

    /// Whether its characters are not those of the code page's single bytes.
    pub fn is_wide(&self) -> bool {
        matches!(self, Self::National(_) | Self::Graphic { .. } | Self::Utf8 { .. })
    }

    /// The characters that a field of `len` bytes has room for.
    pub fn characters(&self, len: usize) -> usize {
        if let Self::Utf8 { characters, .. } = self {
            *characters
        } else {
            len >> usize::from(self.is_wide())
        }
    }

    pub fn is_text(&self) -> bool {
        match self {
            Self::Group | Self::Text { .. } | Self::Graphic { .. } | Self::Utf8 { .. } => true,
            Self::National(inner) => inner.is_text(),
            _ => false,
        }
    }

    /// The boundary that SYNCHRONIZED moves an item of `byte_len` bytes to.
    pub(super) fn alignment(&self, byte_len: usize) -> usize {
        match self {
            Self::Number(Number { storage: Storage::Binary, .. }) => byte_len.min(4),
            Self::Float => byte_len,
            _ => 1,
        }
    }
}

/// Everything that decides how the bytes are read. Manifests store this text and compare it, so
/// it must stay the same from release to release.
impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        if let Self::Number(number) | Self::Pointed(number, _) = self {
            write!(f, "({},{})", number.digits, number.scale)?;
            f.write_str(if number.signed { " signed" } else { "" })?;
            if let Storage::Zoned(sign) = number.storage {
                f.write_str(if sign.leading { " leading" } else { "" })?;
                f.write_str(if sign.separate { " separate" } else { "" })?;
            }
        }
        match self {
            Self::Edited(edited) => write!(f, "({},{})", edited.digits, edited.scale),
            Self::National(inner) => write!(f, " {inner}"),
            _ => Ok(()),
        }
    }
}
