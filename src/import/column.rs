//! A view's columns, and how a value is stored in one.

use super::format::{Bounds, Format, Storage, repeated, ten_to};
use super::mask::{Mask, Sign};
use super::operand::{Kind, Operand, Origin};
use super::tables::{Outcome, Row};

/// What fills a masked or edited column that is too narrow for its number.
const OVERFLOW: &str = "\"#\"";

#[derive(Clone)]
pub struct Column<'t> {
    pub row: &'t Row,
    pub name: String,
    pub format: Format,
    /// The bytes of text that it keeps. A sort key may keep fewer than it shows.
    pub kept_len: usize,
}

/// What is stored in a column.
pub enum Stored {
    Value(String),
    /// A test, the value if it holds, and the value if it does not.
    Either(String, String, String),
}

/// How a number is written out.
enum Spelling {
    Masked(Mask),
    /// All its digits, with no point and no sign.
    Digits,
}

impl<'t> Column<'t> {
    /// Whether the format phase calculates with it.
    pub fn is_calculated(&self) -> bool {
        self.row.text("EXTRACTAREACD") == "ARECT"
    }

    pub fn is_visible(&self) -> bool {
        self.row.text("VISIBLE") != "0"
    }

    /// The column as it waits for the format phase.
    pub fn extracted(&self) -> Self {
        Self {
            format: if self.is_calculated() { Format::SUM } else { self.format },
            ..self.clone()
        }
    }

    fn justification(&self) -> &str {
        self.row.text("JUSTIFYCD")
    }

    pub fn picture(&self) -> Outcome<String> {
        let is_justified = self.format.storage == Storage::Text && self.justification() == "RIGHT";
        Ok(self.format.picture()? + if is_justified { " JUST RIGHT" } else { "" })
    }

    fn spelling(&self) -> Outcome<Spelling> {
        Ok(match self.row.text("RPTMASK") {
            code if self.format.storage == Storage::Masked && !code.is_empty() => {
                Mask::parse(code)?.map_or(Spelling::Digits, Spelling::Masked)
            }
            _ => Spelling::Masked(Mask::plain(self.format)),
        })
    }

    /// The decimals that it shows.
    pub fn decimals(&self) -> Outcome<usize> {
        Ok(match self.spelling()? {
            Spelling::Masked(mask) => mask.decimals.max(self.format.decimals),
            Spelling::Digits => self.format.decimals,
        })
    }

    /// The clauses and the value of a report's column that is added up, and so must stay a number.
    pub fn totalled(&self, value: &Operand) -> Outcome<(String, String)> {
        match self.spelling()? {
            Spelling::Masked(mask)
                if self.format.storage.is_written_out() && mask.sign != Sign::Parentheses =>
            {
                let number = without_sign(value.rounded(mask.decimals)?, mask.sign == Sign::None).0;
                Ok((format!("PIC {}", mask.picture(self.format.len)?), number))
            }
            _ => Ok((
                Format { decimals: self.decimals()?, ..Format::SUM }.picture()?,
                value.rounded(self.decimals()?)?.0,
            )),
        }
    }

    /// The expression that makes of `value` what SAFR would store.
    pub fn store(&self, value: &Operand) -> Outcome<Stored> {
        let dated;
        let value = match (value.date, self.format.date.or(value.constant_date())) {
            (Some(from), Some(to)) if from != to || self.format.storage == Storage::Text => {
                dated = value.date_text(to)?;
                &dated
            }
            _ => value,
        };
        match self.format.storage {
            Storage::Text => self.text(value).map(Stored::Value),
            Storage::Edited | Storage::Masked => self.written_out(value),
            _ => fitted(value, self.format).map(Stored::Value),
        }
    }

    fn text(&self, value: &Operand) -> Outcome<String> {
        let len = self.kept_len;
        let text = match (value.kind, value.literal()) {
            (_, Some(literal)) => {
                Operand::of_text(&literal.chars().take(len).collect::<String>()).text
            }
            (Kind::Number(_), None) => return value.digits(len),
            (Kind::Text(own), None) if own > len => format!("LEFT({}, {len})", value.text),
            (Kind::Text(_), None) => value.text.clone(),
        };
        Ok(match self.justification() {
            "RIGHT" => format!("TRIM({text})"),
            "CNTER" => format!("CENTER({text}, {len})"),
            _ => text,
        })
    }

    fn written_out(&self, value: &Operand) -> Outcome<Stored> {
        let Format { len, decimals, is_signed, .. } = self.format;
        let mask = match self.spelling()? {
            Spelling::Masked(mask) => mask,
            Spelling::Digits => {
                let picture = format!(
                    "{}V{}",
                    repeated('9', len.saturating_sub(decimals)),
                    repeated('9', decimals)
                );
                let number = without_sign(value.rounded(decimals)?, true).0;
                return Ok(Stored::Value(format!(
                    "FORMAT({number}, \"{}\", {OVERFLOW})",
                    picture.trim_end_matches('V')
                )));
            }
        };
        let (number, bounds) =
            without_sign(value.rounded(mask.decimals)?, !is_signed || mask.sign == Sign::None);
        let text = format!("FORMAT({number}, \"{}\", {OVERFLOW})", mask.picture(len)?);
        let justified = |text: String| match self.justification() {
            "LEFT" => format!("TRIM({text})"),
            "CNTER" => format!("CENTER(TRIM({text}), {len})"),
            _ => text,
        };
        if mask.sign != Sign::Parentheses || bounds.least >= 0 {
            return Ok(Stored::Value(justified(text)));
        }
        let negative = format!("REPLACE({text}, \"-\", \"(\") & \")\"");
        Ok(Stored::Either(format!("{number} < 0"), justified(negative), justified(text)))
    }
}

fn without_sign((text, bounds): (String, Bounds), drops_sign: bool) -> (String, Bounds) {
    if !drops_sign || bounds.least >= 0 {
        return (text, bounds);
    }
    (
        format!("ABS({text})"),
        Bounds { least: 0, most: bounds.most.max(bounds.least.saturating_neg()), ..bounds },
    )
}

/// `value` as a number of `format` holds it. A move cuts leading digits off, or wraps a binary number round. A
/// calculation that overflows stops the run, in SAFR as in keyroll.
pub fn fitted(value: &Operand, format: Format) -> Outcome<String> {
    let room = format.bounds();
    let is_moved = value.origin != Origin::Calculation;
    let wraps = format.is_binary() && is_moved;
    let (text, own) = without_sign(value.rounded(format.decimals)?, !format.has_sign() && !wraps);
    if !is_moved || room.least <= own.least && own.most <= room.most {
        return Ok(text);
    }
    let whole_digits = format.digits() - format.decimals;
    let scaled = |units: i128| crate::Decimal { units, scale: format.decimals as i32 };
    Ok(match (wraps, format.has_sign()) {
        (true, false) => format!("MOD({text}, {})", scaled(1 << (8 * format.len))),
        (true, true) => {
            let half = scaled(1 << (8 * format.len - 1));
            format!("MOD({text} + {half}, {}) - {half}", scaled(1 << (8 * format.len)))
        }
        (false, _) if own.least >= 0 => format!("MOD({text}, {})", ten_to(whole_digits)),
        (false, _) => format!("{text} - TRUNC({text}, -{whole_digits})"),
    })
}
