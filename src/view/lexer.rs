//! Cuts a view file into tokens.

use std::sync::Arc;

use crate::source::{Diagnostics, SourceFile, Span};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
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
    /// What follows the word PIC.
    Picture,
    Symbol,
    /// A mistake that has been reported.
    Broken,
}

#[derive(Debug, Clone)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
}

impl Token {
    pub fn text(&self) -> &str {
        self.span.text()
    }

    /// Whether it is this keyword or symbol.
    pub fn is(&self, word: &str) -> bool {
        matches!(self.kind, Kind::Word | Kind::Symbol) && self.text().eq_ignore_ascii_case(word)
    }

    /// What stands between its quotes or braces.
    pub fn inside(&self) -> &str {
        let text = self.text();
        &text[if self.kind == Kind::Hex { 2 } else { 1 }..text.len() - 1]
    }
}

const SYMBOLS: [&str; 14] =
    ["<>", "<=", ">=", "=", "<", ">", "+", "-", "*", "/", "&", "(", ")", ","];

/// A token's kind and length, or a mistake's length, message and help.
type Cut = Result<(Kind, usize), (usize, String, Option<&'static str>)>;

pub fn lex(file: &Arc<SourceFile>, errors: &mut Diagnostics) -> Vec<Token> {
    let (mut tokens, mut at) = (Vec::<Token>::new(), 0);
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
            Some(len) => (Kind::Picture, len),
            None => cut(rest, first).unwrap_or_else(|(len, message, help)| {
                errors.push(file.span(at..at + len).error(message).help(help.map(String::from)));
                (Kind::Broken, len)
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

fn cut(rest: &str, first: char) -> Cut {
    if first == '"' {
        return quoted(rest, 0).map(|(_, len)| (Kind::Text, len));
    } else if rest.starts_with("X\"") || rest.starts_with("x\"") {
        return quoted(rest, 1).map(|(_, len)| (Kind::Hex, len));
    } else if first == '{' {
        return reference(rest);
    } else if let Some(symbol) = SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)) {
        return Ok((Kind::Symbol, symbol.len()));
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
    Err((first.len_utf8(), format!("`{}` has no meaning here", first.escape_debug()), help))
}

/// Text whose opening quote is at `start`. Two quotes in a row stand for one.
fn quoted(rest: &str, start: usize) -> Cut {
    let mut at = start + 1;
    while let Some(len) =
        rest[at..].find(['"', '\n', '\r']).filter(|len| rest[at + len..].starts_with('"'))
    {
        at += len + 1;
        if !rest[at..].starts_with('"') {
            return Ok((Kind::Text, at));
        }
        at += 1;
    }
    Err((line(rest).len(), "this text has no closing quote".into(), None))
}

fn reference(rest: &str) -> Cut {
    let mut depth = 0;
    for (at, character) in rest.char_indices().take_while(|(_, c)| !"\n\r\"".contains(*c)) {
        depth += i32::from(character == '{') - i32::from(character == '}');
        if depth == 0 {
            return Ok((Kind::Reference, at + 1));
        }
    }
    Err((line(rest).len(), "this `{` has no `}`".into(), None))
}

fn digits(rest: &str) -> usize {
    rest.bytes().take_while(u8::is_ascii_digit).count()
}

fn date(rest: &str) -> Option<(Kind, usize)> {
    let mut parts = rest.splitn(3, '-');
    let is_date = digits(rest) == 4
        && rest[4..].starts_with('-')
        && parts.nth(1).is_some_and(|month| month.len() == 2 && digits(month) == 2)
        && parts.next().is_some_and(|day| digits(day) == 2);
    is_date.then_some((Kind::Date, 10))
}

fn number(rest: &str) -> Option<(Kind, usize)> {
    let whole = digits(rest);
    let decimals = rest[whole..].strip_prefix('.').map_or(0, digits);
    // As in COBOL, a name may start with digits.
    let starts_name = decimals == 0 && rest[whole..].starts_with(char::is_alphabetic);
    (whole + decimals > 0 && !starts_name)
        .then_some((Kind::Number, whole + decimals + usize::from(decimals > 0)))
}

fn word(rest: &str) -> Option<(Kind, usize)> {
    let end = rest.find(|c: char| !c.is_alphanumeric() && !"-_#@$".contains(c));
    let word = rest[..end.unwrap_or(rest.len())].trim_end_matches('-');
    (!word.is_empty()).then_some((Kind::Word, word.len()))
}
