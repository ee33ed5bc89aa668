//! Counts, bytes and long texts, as messages spell them.

use std::fmt;

/// Bytes as upper-case hex, the way a mainframe dump shows them.
pub struct Hex<'a>(pub &'a [u8]);

impl fmt::Display for Hex<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02X}"))
    }
}

/// The bytes that `text` spells in hex.
pub fn unhex(text: &str) -> Option<Vec<u8>> {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let (pairs, odd) = text.as_bytes().as_chunks();
    pairs
        .iter()
        .map(|&[high, low]| Some((digit(high)? << 4 | digit(low)?) as u8))
        .collect::<Option<_>>()
        .filter(|_| odd.is_empty())
}

/// A user's text, cut to a length that suits a message.
pub fn shortened(text: &str) -> String {
    text.char_indices()
        .nth(60)
        .map_or_else(|| text.to_owned(), |(end, _)| format!("{}...", &text[..end]))
}

/// A count with its noun: "1 record", "2 records".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// A count with a comma between thousands.
pub fn grouped(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}
