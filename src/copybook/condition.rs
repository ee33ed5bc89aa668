//! Level 88: a name for some values of an item.

use std::fmt;

use super::lexer::{Token, TokenKind};

#[derive(Debug, Clone)]
pub struct Condition {
    pub name: String,
    pub values: Vec<ValueRange>,
}

/// One value, or with THRU all from the first to the last.
#[derive(Debug, Clone)]
pub struct ValueRange {
    pub first: Literal,
    pub last: Option<Literal>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Literal {
    /// A number, as it was written.
    Number(String),
    Text(String),
    /// The digits between the quotes of `X'..'`.
    Hex(String),
    /// This text, over and over: ALL, SPACES or QUOTES.
    Repeated(String),
    Zero,
    LowValues,
    HighValues,
}

impl Literal {
    /// The value that `token` spells, after the word ALL if `all`.
    pub(super) fn of(token: &Token, all: bool) -> Option<Self> {
        let text = token.text.clone();
        let is_number = text.bytes().all(|b| b.is_ascii_digit() || b"+-.,Ee".contains(&b))
            && text.bytes().any(|b| b.is_ascii_digit());
        Some(match token.kind {
            TokenKind::Literal if all => Self::Repeated(text),
            TokenKind::Literal => Self::Text(text),
            TokenKind::HexLiteral => Self::Hex(text),
            TokenKind::Word if is_number => Self::Number(text),
            TokenKind::Word => match &*text.to_ascii_uppercase() {
                "ZERO" | "ZEROS" | "ZEROES" => Self::Zero,
                "SPACE" | "SPACES" => Self::Repeated(" ".into()),
                "QUOTE" | "QUOTES" => Self::Repeated("\"".into()),
                "HIGH-VALUE" | "HIGH-VALUES" => Self::HighValues,
                "LOW-VALUE" | "LOW-VALUES" | "NULL" | "NULLS" => Self::LowValues,
                _ => return None,
            },
            TokenKind::Period | TokenKind::Quote => return None,
        })
    }
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => f.write_str(number),
            Self::Text(text) => write!(f, "'{}'", text.replace('\'', "''")),
            Self::Hex(digits) => write!(f, "X'{digits}'"),
            Self::Repeated(text) if text == " " => f.write_str("SPACES"),
            Self::Repeated(text) => write!(f, "ALL {}", Self::Text(text.clone())),
            Self::Zero => f.write_str("ZERO"),
            Self::LowValues => f.write_str("LOW-VALUES"),
            Self::HighValues => f.write_str("HIGH-VALUES"),
        }
    }
}
