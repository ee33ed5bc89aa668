//! SAFR's data types, and the pictures that store the same bytes.

use super::dates;
use super::tables::{Outcome, Row};
use crate::MAX_RECORD_BYTES;
use crate::common::shortened;

const MAX_DIGITS: usize = 38;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Storage {
    Text,
    Zoned,
    Packed,
    Binary,
    Bcd,
    SortableBinary,
    SortablePacked,
    Edited,
    Masked,
}

/// Each type's code in an export, and its name in a cast.
const STORAGES: [(Storage, &str, &str); 9] = [
    (Storage::Text, "ALNUM", "ALPHA"),
    (Storage::Zoned, "NUMER", "ZONED"),
    (Storage::Packed, "PACKD", "PACKED"),
    (Storage::Binary, "BINRY", "BINARY"),
    (Storage::Bcd, "BCD", "BCD"),
    (Storage::SortableBinary, "BSORT", "SBINARY"),
    (Storage::SortablePacked, "PSORT", "SPACKED"),
    (Storage::Edited, "EDNUM", "EDITED"),
    (Storage::Masked, "MSKNM", "MASKED"),
];

impl Storage {
    pub fn of_cast(word: &str) -> Option<Self> {
        STORAGES
            .iter()
            .find(|(.., cast)| cast.eq_ignore_ascii_case(word))
            .map(|&(storage, ..)| storage)
    }

    pub fn cast_name(self) -> &'static str {
        STORAGES.iter().find(|(own, ..)| *own == self).map_or("", |(.., cast)| cast)
    }

    /// Whether it is a number that is written out for people.
    pub fn is_written_out(self) -> bool {
        matches!(self, Self::Edited | Self::Masked)
    }

    /// Whether the processor can calculate with it, so that SAFR needs no formatter.
    pub fn is_native(self) -> bool {
        matches!(self, Self::Zoned | Self::Packed | Self::Binary)
    }
}

/// How a field or a column holds its value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Format {
    pub storage: Storage,
    pub len: usize,
    pub decimals: usize,
    pub is_signed: bool,
    /// The pattern of its date or time.
    pub date: Option<&'static str>,
}

/// The values that a number may have.
#[derive(Debug, Clone, Copy)]
pub struct Bounds {
    /// The least and the most of its whole part.
    pub least: i128,
    pub most: i128,
    /// The most decimals that it has, if that is known.
    pub decimals: Option<usize>,
}

impl Bounds {
    pub const ANY: Self = Self { least: -i128::MAX, most: i128::MAX, decimals: None };

    pub fn of_digits(digits: usize, is_signed: bool, decimals: Option<usize>) -> Self {
        let most = ten_to(digits) - 1;
        Self { least: if is_signed { -most } else { 0 }, most, decimals }
    }
}

pub fn ten_to(digits: usize) -> i128 {
    10_i128.pow(digits.min(MAX_DIGITS) as u32)
}

/// `symbol`, `count` times, as a picture has it.
pub fn repeated(symbol: char, count: usize) -> String {
    if count <= 3 { symbol.to_string().repeat(count) } else { format!("{symbol}({count})") }
}

impl Format {
    /// The format in which SAFR adds a column up.
    pub const SUM: Self =
        Self { storage: Storage::Packed, len: 12, decimals: 8, is_signed: true, date: None };

    pub fn text(len: usize) -> Self {
        Self { storage: Storage::Text, len, decimals: 0, is_signed: false, date: None }
    }

    /// The format in a row of a field's attributes, or of a column.
    pub fn of(row: &Row) -> Outcome<Self> {
        let code = row.text("FLDFMTCD");
        let storage =
            STORAGES.iter().find(|(_, own, _)| *own == code).map(|&(storage, ..)| storage);
        let format = Self {
            storage: storage
                .ok_or_else(|| row.problem(&format!("{:?} is no data type", shortened(code))))?,
            len: row.number("MAXLEN")?,
            decimals: row.number::<u8>("DECIMALCNT")?.into(),
            is_signed: row.has("SIGNEDIND"),
            date: dates::pattern_of(row.text("FLDCONTENTCD"))
                .map_err(|problem| row.problem(&problem))?,
        };
        if !(1..=MAX_RECORD_BYTES).contains(&format.len) {
            return Err(row.problem(&format!("a length of {} is not possible", format.len)));
        } else if row.has("ROUNDING") && format.storage != Storage::Text {
            return Err(row.problem("a scaling factor is not translated"));
        }
        Ok(format)
    }

    /// Whether keyroll holds it as characters.
    pub fn is_text(self) -> bool {
        self.storage == Storage::Text || self.storage.is_written_out()
    }

    /// The sortable types keep a sign whatever the export says.
    pub fn has_sign(self) -> bool {
        match self.storage {
            Storage::SortableBinary | Storage::SortablePacked => true,
            Storage::Text | Storage::Bcd => false,
            _ => self.is_signed,
        }
    }

    pub fn is_binary(self) -> bool {
        matches!(self.storage, Storage::Binary | Storage::SortableBinary)
    }

    /// The digits of the picture that has its length.
    pub fn digits(self) -> usize {
        match self.storage {
            Storage::Packed | Storage::SortablePacked => 2 * self.len - 1,
            Storage::Bcd => 2 * self.len,
            Storage::Binary | Storage::SortableBinary => {
                (1_u128 << (8 * self.len.min(16) - 1)).ilog10() as usize
            }
            _ => self.len,
        }
    }

    /// Its clauses in a copybook or a COLUMN.
    pub fn picture(self) -> Outcome<String> {
        if self.is_text() {
            return Ok(format!("PIC {}", repeated('X', self.len)));
        }
        let digits = self.digits();
        if digits > MAX_DIGITS || self.decimals > digits || self.is_binary() && self.len > 8 {
            let name = self.storage.cast_name().to_lowercase();
            return Err(format!(
                "no picture has a {name} number of {} bytes with {} decimals",
                self.len, self.decimals
            ));
        }
        let usage = match self.storage {
            Storage::Packed => " COMP-3",
            Storage::Binary if matches!(self.len, 2 | 4 | 8) => " COMP-5",
            Storage::Binary => " COMP-X",
            Storage::Bcd => " COMP-6",
            Storage::SortableBinary => " SORTABLE-BINARY",
            Storage::SortablePacked => " SORTABLE-PACKED",
            _ => "",
        };
        let sign = if self.has_sign() { "S" } else { "" };
        let point = if self.decimals > 0 { "V" } else { "" };
        Ok(format!(
            "PIC {sign}{}{point}{}{usage}",
            repeated('9', digits - self.decimals),
            repeated('9', self.decimals)
        ))
    }

    pub fn bounds(self) -> Bounds {
        if self.storage.is_written_out() {
            return Bounds::of_digits(self.len, true, None);
        } else if !self.is_binary() {
            return Bounds::of_digits(
                self.digits().saturating_sub(self.decimals),
                self.has_sign(),
                Some(self.decimals),
            );
        }
        let span = 1_i128 << (8 * self.len.min(8) - usize::from(self.has_sign()));
        let unit = ten_to(self.decimals);
        Bounds {
            least: if self.has_sign() { -span / unit } else { 0 },
            most: (span - 1) / unit,
            decimals: Some(self.decimals),
        }
    }
}
