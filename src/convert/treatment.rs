//! What a field is written as, if not as its own value: a date, hex, a mask or a pseudonym.

use std::io::Write;

use hmac::{Hmac, Mac};
use sha2::Sha256;

use crate::codec::{Decimal, MomentFormat, Value};
use crate::error::Hex;

/// The characters that a mask leaves at the end.
const UNMASKED: usize = 4;
const PSEUDONYM_BYTES: usize = 16;

#[derive(Debug, Clone)]
pub enum Treatment {
    Date(MomentFormat),
    Hex,
    Mask,
    Pseudonym(Box<Hmac<Sha256>>),
    BlankAsNull,
}

impl Treatment {
    pub fn pseudonym(key: &[u8]) -> Self {
        Self::Pseudonym(Hmac::new_from_slice(key).expect("a key may have any length").into())
    }

    /// Whether it keeps the value from whoever reads the output.
    pub fn hides(&self) -> bool {
        matches!(self, Self::Mask | Self::Pseudonym(_))
    }

    /// Treats a field of these `bytes`, whose value `read` gives. Text is appended to `out`. `None` if it is invalid.
    pub fn apply(
        &self,
        bytes: &[u8],
        read: impl FnOnce(&mut Vec<u8>) -> Option<Value>,
        out: &mut Vec<u8>,
    ) -> Option<Value> {
        let start = out.len();
        let value = match self {
            Self::Hex if bytes.is_empty() => Value::Null,
            Self::Hex => Value::Text { plain: false },
            _ => read(out)?,
        };
        match self {
            _ if value == Value::Null => return Some(value),
            Self::BlankAsNull => return Some(if out.len() == start { Value::Null } else { value }),
            Self::Date(format) => return as_date(format, value, start, out),
            Self::Hex => write!(out, "{}", Hex(bytes)).ok()?,
            Self::Mask => {
                value.append_number(out);
                let is_first_byte = |&at: &usize| out[at] & 0xC0 != 0x80;
                let kept = (start..out.len())
                    .rev()
                    .filter(is_first_byte)
                    .nth(UNMASKED - 1)
                    .unwrap_or(start);
                let hidden = (start..kept).filter(is_first_byte).count();
                out.splice(start..kept, std::iter::repeat_n(b'*', hidden));
            }
            Self::Pseudonym(keyed) => {
                value.append_number(out);
                if out.len() > start {
                    let hash = keyed.clone().chain_update(&out[start..]).finalize().into_bytes();
                    out.truncate(start);
                    write!(out, "{}", Hex(&hash[..PSEUDONYM_BYTES])).ok()?;
                }
            }
        }
        Some(if out.len() == start { Value::Null } else { Value::Text { plain: false } })
    }
}

/// Replaces the text from `start` on, or the number in `value`, with its date.
fn as_date(format: &MomentFormat, value: Value, start: usize, out: &mut Vec<u8>) -> Option<Value> {
    if let Value::Number(Decimal { units, .. }) = value {
        value.append_number(out);
        let missing = format.len().saturating_sub(out.len() - start);
        out.splice(start..start, std::iter::repeat_n(b'0', if units < 0 { 0 } else { missing }));
    }
    let moment = format.read(&out[start..]);
    let is_blank = moment.is_none() && out[start..].iter().all(|byte| b"0 -/.:".contains(byte));
    out.truncate(start);
    if is_blank {
        return Some(Value::Null);
    }
    format.append_iso(moment?, out);
    Some(Value::Text { plain: false })
}
