//! SAFR's numeric masks, as edited pictures.

use super::format::{Format, repeated};
use super::tables::Outcome;
use crate::common::shortened;

/// No number has more whole digits, so the rest of a wider column is blank.
const MAX_WHOLE_DIGITS: usize = 30;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    None,
    Leading,
    Trailing,
    Parentheses,
}

#[derive(Clone, Copy)]
pub struct Mask {
    pub sign: Sign,
    has_commas: bool,
    /// The whole digits that are shown even if they are zeros.
    least_digits: usize,
    pub decimals: usize,
}

impl Mask {
    /// The form of an edited number.
    pub fn plain(format: Format) -> Self {
        let sign = if format.is_signed { Sign::Leading } else { Sign::None };
        Self { sign, has_commas: false, least_digits: 1, decimals: format.decimals }
    }

    /// A code has a letter each for the sign and the commas, then the least digits, the decimals and the point.
    /// The code for no mask gives `None`.
    pub fn parse(code: &str) -> Outcome<Option<Self>> {
        let unknown = || format!("{:?} is no mask", shortened(code));
        let &[sign, commas, least, decimals, _] = code.as_bytes() else { return Err(unknown()) };
        let digit = |byte: u8| {
            char::from(byte).to_digit(10).map(|digit| digit as usize).ok_or_else(unknown)
        };
        let sign = match sign {
            _ if decimals == b'A' => return Ok(None),
            b'U' => Sign::None,
            b'L' => Sign::Leading,
            b'R' => Sign::Trailing,
            b'P' => Sign::Parentheses,
            _ => return Err(unknown()),
        };
        let least_digits = if least == b'N' { 0 } else { digit(least)? };
        Ok(Some(Self {
            sign,
            has_commas: commas == b'Y',
            least_digits,
            decimals: digit(decimals)?,
        }))
    }

    /// Its picture for a column of `width`. For parentheses, a minus stands for the first, and the second is left out.
    pub fn picture(self, width: usize) -> Outcome<String> {
        let has_leading_sign = matches!(self.sign, Sign::Leading | Sign::Parentheses);
        let has_trailing_sign = matches!(self.sign, Sign::Trailing | Sign::Parentheses);
        let fraction = if self.decimals > 0 {
            format!(".{}", repeated('9', self.decimals))
        } else {
            String::new()
        };
        let after_whole =
            self.decimals + usize::from(self.decimals > 0) + usize::from(has_trailing_sign);
        let room = width.saturating_sub(after_whole);
        let suppressed = if has_leading_sign { '-' } else { 'Z' };

        let mut whole = Vec::new();
        let mut digits = 0;
        while whole.len() + usize::from(has_leading_sign) < room
            && digits < MAX_WHOLE_DIGITS.min(38 - self.decimals.min(38))
        {
            if self.has_commas && whole.len() % 4 == 3 {
                whole.push(',');
            } else {
                whole.push(if digits < self.least_digits { '9' } else { suppressed });
                digits += 1;
            }
        }
        whole.pop_if(|symbol| *symbol == ',');
        whole.extend(has_leading_sign.then_some('-'));
        if width < after_whole
            || whole.len() > room
            || digits < self.least_digits
            || digits + self.decimals == 0
        {
            return Err(format!("its mask does not fit in {width} bytes"));
        }
        whole.resize(room, 'B');
        whole.reverse();
        let whole: String =
            whole.chunk_by(|a, b| a == b).map(|run| repeated(run[0], run.len())).collect();
        Ok(format!("{whole}{fraction}{}", if self.sign == Sign::Trailing { "-" } else { "" }))
    }
}
