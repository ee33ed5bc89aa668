//! What a field is written as, if not as its own value: a date, hex, a mask or a pseudonym.

use std::io::Write;

use hmac::{Hmac, Mac};
use sha2::Sha256;

use crate::codec::{MomentFormat, Value};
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

    /// Appends to `out` the text for a field of these `bytes`, whose value `read` gives. It appends
    /// nothing for a null, and gives `None` if the field is invalid.
    pub fn apply(
        &self,
        bytes: &[u8],
        read: impl FnOnce(&mut Vec<u8>) -> Option<Value>,
        out: &mut Vec<u8>,
    ) -> Option<()> {
        let start = out.len();
        match self {
            Self::BlankAsNull => _ = read(out)?,
            Self::Hex => write!(out, "{}", Hex(bytes)).ok()?,
            Self::Date(format) => {
                let moment = format.read_field(read(out)?, &out[start..]);
                out.truncate(start);
                if let Some(moment) = moment? {
                    format.append_iso(moment, out);
                }
            }
            Self::Mask => {
                read(out)?.append_number(out);
                let is_first_byte = |&at: &usize| out[at] & 0xC0 != 0x80;
                let kept = (start..out.len())
                    .rev()
                    .filter(is_first_byte)
                    .nth(UNMASKED - 1)
                    .unwrap_or(start);
                let hidden = (start..kept).filter(is_first_byte).count();
                out[start..start + hidden].fill(b'*');
                out.drain(start + hidden..kept);
            }
            Self::Pseudonym(keyed) => {
                read(out)?.append_number(out);
                if out.len() > start {
                    let hash = keyed.clone().chain_update(&out[start..]).finalize().into_bytes();
                    out.truncate(start);
                    write!(out, "{}", Hex(&hash[..PSEUDONYM_BYTES])).ok()?;
                }
            }
        }
        Some(())
    }
}
