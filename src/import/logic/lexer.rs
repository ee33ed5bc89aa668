//! Cuts logic text into tokens.

use super::super::tables::Outcome;
use crate::common::shortened;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Token {
    /// A word in upper case, or a symbol.
    Word(String),
    Number(String),
    Text(String),
    /// What stands in braces, up to any date or symbols.
    Name(String),
    Comment(String),
}

const SYMBOLS: [&str; 19] = [
    "<>", "<=", ">=", "=", "<", ">", "+", "-", "*", "/", "&", "(", ")", ",", ";", "}", ".", "$",
    "^",
];

pub fn lex(mut text: &str) -> Outcome<Vec<Token>> {
    let mut tokens = Vec::new();
    loop {
        text = text.trim_start();
        let Some(first) = text.chars().next() else { return Ok(tokens) };
        let up_to = |start: usize, is_end: &dyn Fn(char) -> bool| {
            text[start..].find(is_end).map_or(text.len(), |at| start + at)
        };
        let (token, len) = match first {
            '\'' | '\\' => {
                let end = up_to(1, &|own| own == '\n');
                (Token::Comment(text[1..end].to_owned()), end)
            }
            '"' => {
                let end = up_to(1, &|own| matches!(own, '"' | '\n' | '\r'));
                if !text[end..].starts_with('"') {
                    return Err(format!(
                        "the text {} has no closing quote",
                        shortened(&text[..end])
                    ));
                }
                (Token::Text(text[1..end].to_owned()), end + 1)
            }
            '{' => {
                let end = up_to(1, &|own| matches!(own, '}' | ',' | ';'));
                (Token::Name(text[1..end].trim().to_owned()), end)
            }
            '0'..='9' => {
                let whole = up_to(0, &|own| !own.is_ascii_digit());
                let has_fraction = text[whole..]
                    .strip_prefix('.')
                    .is_some_and(|rest| rest.starts_with(|own: char| own.is_ascii_digit()));
                let end = if has_fraction {
                    up_to(whole + 1, &|own| !own.is_ascii_digit())
                } else {
                    whole
                };
                (Token::Number(text[..end].to_owned()), end)
            }
            'A'..='Z' | 'a'..='z' => {
                let end = up_to(0, &|own| !own.is_ascii_alphanumeric() && own != '_');
                (Token::Word(text[..end].to_ascii_uppercase()), end)
            }
            _ => {
                let symbol = SYMBOLS.into_iter().find(|symbol| text.starts_with(symbol));
                let symbol =
                    symbol.ok_or_else(|| format!("{first:?} has no meaning in logic text"))?;
                (Token::Word(symbol.to_owned()), symbol.len())
            }
        };
        tokens.push(token);
        text = &text[len..];
    }
}
