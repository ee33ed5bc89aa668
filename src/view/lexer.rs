//! Cuts a view file into tokens.

use std::sync::Arc;

use crate::source::{Diagnostics, SourceFile, Span};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TokenKind {
    Word,
    Number,
    /// `2026-01-31`, which would otherwise be a subtraction.
    Date,
    /// `"…"`.
    Text,
    /// `X"…"`.
    Hex,
    /// `{…}`.
    Reference,
    /// The string that follows the word PIC.
    Picture,
    Symbol,
    /// A mistake that has been reported.
    Broken,
}

#[derive(Debug, Clone)]
pub struct Token {
    pub kind: TokenKind,
    pub span: Span,
}

impl Token {
    pub fn text(&self) -> &str {
        self.span.text()
    }

    /// Whether it is this keyword or symbol.
    pub fn is(&self, word: &str) -> bool {
        matches!(self.kind, TokenKind::Word | TokenKind::Symbol)
            && self.text().eq_ignore_ascii_case(word)
    }

    /// The text between its quotes or braces.
    pub fn inside(&self) -> &str {
        let text = self.text();
        &text[if self.kind == TokenKind::Hex { 2 } else { 1 }..text.len() - 1]
    }
}

const SYMBOLS: [&str; 14] =
    ["<>", "<=", ">=", "=", "<", ">", "+", "-", "*", "/", "&", "(", ")", ","];

/// Text that is no token.
struct BadToken {
    len: usize,
    message: String,
    help: Option<&'static str>,
}

pub fn lex(file: &Arc<SourceFile>, errors: &mut Diagnostics) -> Vec<Token> {
    let mut tokens = Vec::<Token>::new();
    let mut at = 0;
    while let Some(first) = file.text[at..].chars().next() {
        let rest = &file.text[at..];
        // Old editors end a file with Ctrl-Z.
        if first.is_whitespace() || first == '\u{1A}' {
            at += first.len_utf8();
            continue;
        } else if first == '\'' {
            at += line(rest).len();
            continue;
        }
        let is_pic = |token: &Token| token.is("PIC") || token.is("PICTURE");
        let is_filler =
            rest.get(..3).is_some_and(|word| word.trim_end().eq_ignore_ascii_case("IS"));
        let follows_pic = match &tokens[..] {
            [.., last] if is_pic(last) => !is_filler,
            [.., before, last] => is_pic(before) && last.is("IS"),
            _ => false,
        };
        let (kind, len) = match follows_pic.then(|| picture(rest)).flatten() {
            Some(len) => (TokenKind::Picture, len),
            None => next_token(rest, first).unwrap_or_else(|BadToken { len, message, help }| {
                errors.push(file.span(at..at + len).error(message).help(help.map(String::from)));
                (TokenKind::Broken, len)
            }),
        };
        tokens.push(Token { kind, span: file.span(at..at + len) });
        at += len;
    }
    tokens
}

fn line(rest: &str) -> &str {
    &rest[..rest.find(['\n', '\r']).unwrap_or(rest.len())]
}

fn picture(rest: &str) -> Option<usize> {
    let end = rest.find(|c: char| c.is_whitespace() || "='".contains(c));
    Some(end.unwrap_or(rest.len())).filter(|&len| len > 0)
}

/// The kind and length of the token that starts `rest`.
fn next_token(rest: &str, first: char) -> Result<(TokenKind, usize), BadToken> {
    if first == '"' {
        return quoted(rest, 0).map(|len| (TokenKind::Text, len));
    } else if rest.starts_with("X\"") || rest.starts_with("x\"") {
        return quoted(rest, 1).map(|len| (TokenKind::Hex, len));
    } else if first == '{' {
        return reference(rest).map(|len| (TokenKind::Reference, len));
    } else if let Some(symbol) = SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)) {
        return Ok((TokenKind::Symbol, symbol.len()));
    } else if let Some(found) = date(rest).or_else(|| number(rest)).or_else(|| word(rest)) {
        return Ok(found);
    }
    let help = match first {
        '“' | '”' | '„' => Some("write text between straight quotes: \"…\""),
        '‘' | '’' => Some("a comment starts with a straight quote: '"),
        '!' => Some("`<>` means not equal"),
        '.' | ';' => Some("statements need no mark at their end"),
        '|' => Some("`&` joins text"),
        _ => None,
    };
    let message = format!("`{}` has no meaning here", first.escape_debug());
    Err(BadToken { len: first.len_utf8(), message, help })
}

/// The length of a token whose opening quote is at `start`. Two quotes in a row stand for one.
fn quoted(rest: &str, start: usize) -> Result<usize, BadToken> {
    let mut at = start + 1;
    while let Some(len) =
        rest[at..].find(['"', '\n', '\r']).filter(|len| rest[at + len..].starts_with('"'))
    {
        at += len + 1;
        if !rest[at..].starts_with('"') {
            return Ok(at);
        }
        at += 1;
    }
    Err(BadToken {
        len: line(rest).len(),
        message: "this text has no closing quote".into(),
        help: None,
    })
}

fn reference(rest: &str) -> Result<usize, BadToken> {
    let mut depth = 0;
    for (at, character) in rest.char_indices().take_while(|(_, c)| !"\n\r\"".contains(*c)) {
        depth += i32::from(character == '{') - i32::from(character == '}');
        if depth == 0 {
            return Ok(at + 1);
        }
    }
    Err(BadToken { len: line(rest).len(), message: "this `{` has no `}`".into(), help: None })
}

fn digits(rest: &str) -> usize {
    rest.bytes().take_while(u8::is_ascii_digit).count()
}

fn date(rest: &str) -> Option<(TokenKind, usize)> {
    let mut parts = rest.splitn(3, '-');
    let is_date = digits(rest) == 4
        && rest[4..].starts_with('-')
        && parts.nth(1).is_some_and(|month| month.len() == 2 && digits(month) == 2)
        && parts.next().is_some_and(|day| digits(day) == 2);
    is_date.then_some((TokenKind::Date, 10))
}

fn number(rest: &str) -> Option<(TokenKind, usize)> {
    let whole = digits(rest);
    let decimals = rest[whole..].strip_prefix('.').map_or(0, digits);
    // As in COBOL, a name may start with digits.
    let starts_name = decimals == 0 && rest[whole..].starts_with(char::is_alphabetic);
    (whole + decimals > 0 && !starts_name)
        .then_some((TokenKind::Number, whole + decimals + usize::from(decimals > 0)))
}

fn word(rest: &str) -> Option<(TokenKind, usize)> {
    let end = rest.find(|c: char| !c.is_alphanumeric() && !"-_#@$".contains(c));
    let word = rest[..end.unwrap_or(rest.len())].trim_end_matches('-');
    (!word.is_empty()).then_some((TokenKind::Word, word.len()))
}
