//! A record on its way to an exit, and back from it.

use super::shape::Shape;
use crate::convert::Transcoder;
use crate::error::{Error, Hex, Result};
use crate::exit::Declaration;

impl Shape {
    /// Puts `record` into the character set that `exit` works in.
    #[inline]
    pub fn hand_to(&self, exit: &Declaration, record: &mut Vec<u8>) -> Result<()> {
        if exit.is_ascii {
            *record =
                self.transcoder().to_ascii(record).map_err(|field| needs_when(exit, &field))?;
        }
        Ok(())
    }

    /// Puts `record`, which `exit` has made from `given`, into the shape's code page again.
    #[inline]
    pub fn take_from(&self, exit: &Declaration, record: &mut Vec<u8>, given: &[u8]) -> Result<()> {
        if exit.is_ascii {
            *record =
                self.transcoder().back(record, given).map_err(|field| needs_when(exit, &field))?;
        }
        Ok(())
    }

    /// Fails if `exit` has spoilt a number that was valid in `given`.
    #[inline]
    pub fn check_numbers(&self, exit: &Declaration, record: &[u8], given: &[u8]) -> Result<()> {
        let spoilt = (record != given).then(|| self.schema.spoilt_number(given, record)).flatten();
        let Some((field, bytes)) = spoilt else { return Ok(()) };
        let advice = if exit.is_ascii || exit.library.is_none() {
            String::new()
        } else {
            format!(
                "; if it works in ASCII, as GnuCOBOL does, set charset = \"ascii\" under [exit.{}]",
                exit.name
            )
        };
        Err(exit.failed(format!(
            "it gave {field} as X'{}', which is no valid number{advice}",
            Hex(bytes)
        )))
    }

    fn transcoder(&self) -> &Transcoder {
        self.transcoder.get_or_init(|| Transcoder::new(&self.schema))
    }
}

#[cold]
fn needs_when(exit: &Declaration, field: &str) -> Error {
    let reason = format!(
        "the exit `{}` needs its records in ASCII, and {field} shares its bytes with text",
        exit.name
    );
    Error::refused(
        reason,
        "say with `when` in keyroll.toml which branch each record has".to_owned(),
    )
}
