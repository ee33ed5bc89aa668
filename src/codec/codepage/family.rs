//! EBCDIC or ASCII.

use std::fmt;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Ebcdic,
    Ascii,
}

impl Family {
    /// The family whose letters, digits and spaces make up much of `bytes`, if one clearly does.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let ascii =
            bytes.iter().filter(|byte| byte.is_ascii_alphanumeric() || **byte == b' ').count();
        let ebcdic = bytes
            .iter()
            .filter(|&&byte| byte == 0x40 || byte > 0x80 && byte & 0x0F <= 9 && byte >> 4 != 0xB)
            .count();
        let telling = bytes.iter().filter(|&&byte| byte != 0).count();
        let clearly = |own: usize, other: usize| own >= 8 && own > 3 * other && 2 * own > telling;
        [(Self::Ebcdic, clearly(ebcdic, ascii)), (Self::Ascii, clearly(ascii, ebcdic))]
            .into_iter()
            .find(|(_, is)| *is)
            .map(|(family, _)| family)
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Ebcdic { "EBCDIC" } else { "ASCII" })
    }
}
