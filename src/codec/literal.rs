//! Gives a field the value of its VALUE clause.

use super::{Dialect, Notation};
use crate::copybook::{Class, Literal};
use crate::error::unhex;

impl Dialect {
    pub fn write_literal(
        &self,
        class: &Class,
        literal: &Literal,
        out: &mut [u8],
    ) -> Result<(), String> {
        let characters = class.characters(out.len());
        let repeated = |text: &str| text.chars().cycle().take(characters).collect::<String>();
        let (text, is_number) = match literal {
            Literal::LowValues | Literal::HighValues => {
                out.fill(if matches!(literal, Literal::LowValues) { 0 } else { 0xFF });
                return Ok(());
            }
            Literal::Hex(digits) => {
                let bytes = unhex(digits).filter(|bytes| bytes.len() <= out.len());
                let bytes = bytes.ok_or("expected pairs of hex digits that fit the field")?;
                out[..bytes.len()].copy_from_slice(&bytes);
                return Ok(());
            }
            Literal::Zero if class.is_text() => (repeated("0"), false),
            Literal::Zero => ("0".to_owned(), true),
            Literal::Number(text) => (text.replace(',', "."), true),
            Literal::Text(text) => (text.clone(), false),
            Literal::Repeated(text) => (repeated(text), false),
        };
        // Text goes in as it stands, even into an edited or justified field.
        let plain = Class::Text { justified: false };
        let class = if class.is_wide() || is_number && !class.is_text() { class } else { &plain };
        self.write(class, &text, Notation::Plain, out, &mut Vec::new())
    }
}
