//! Cuts code into tokens, each with its place in the source.
//!
//! A picture string is a word like any other, so the lexer needs no context. Colons and
//! parentheses are tokens of their own, because `REPLACING ==:TAG:==` works inside a name;
//! [`join`] then puts the pieces of each word together again.

use std::sync::Arc;

use super::lines::CodeLine;
use crate::source::{Diagnostics, SourceFile, Span};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TokenKind {
    Word,
    Literal,
    HexLiteral,
    Period,
    /// `==`, around pseudo-text.
    Quote,
}

#[derive(Debug, Clone)]
pub struct Token {
    pub kind: TokenKind,
    /// A word as written; a literal without its quotes.
    pub text: String,
    /// No space stands between this token and the one before.
    pub glued: bool,
    pub span: Span,
}

impl Token {
    pub fn is(&self, keyword: &str) -> bool {
        self.kind == TokenKind::Word && self.text.eq_ignore_ascii_case(keyword)
    }
}

pub fn lex(file: &Arc<SourceFile>, lines: &[CodeLine], errors: &mut Diagnostics) -> Vec<Token> {
    let mut lexer = Lexer {
        file,
        tokens: Vec::new(),
        open_quote: None,
        at: 0,
        end: 0,
        glued: false,
        is_in_sql: false,
    };
    for line in lines {
        if !line.continues {
            lexer.close_literal(errors);
        }
        lexer.line(line);
    }
    lexer.close_literal(errors);
    lexer.tokens
}

/// Joins the pieces of each word.
pub fn join(tokens: Vec<Token>) -> Vec<Token> {
    let mut joined: Vec<Token> = Vec::with_capacity(tokens.len());
    for token in tokens {
        match joined.last_mut() {
            Some(last)
                if token.glued && token.kind == TokenKind::Word && last.kind == TokenKind::Word =>
            {
                last.text.push_str(&token.text);
                last.span.extend_to(&token.span);
            }
            _ => joined.push(token),
        }
    }
    joined.retain(|token| token.kind != TokenKind::Word || !token.text.is_empty());
    joined
}

struct Lexer<'a> {
    file: &'a Arc<SourceFile>,
    tokens: Vec<Token>,
    /// The quote of the last token, if that is a literal which its line did not close.
    open_quote: Option<char>,
    /// The start and the end of the current line's unread code, as offsets in the file.
    at: usize,
    end: usize,
    glued: bool,
    /// Whether an EXEC SQL is open, in which `--` starts a comment.
    is_in_sql: bool,
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.file.text[self.at..self.end]
    }

    fn line(&mut self, line: &CodeLine) {
        self.at = line.code.start;
        self.end = line.code.end;
        self.at = self.end - self.rest().trim_start().len();
        self.glued = line.continues;
        if let Some(quote) = self.open_quote {
            self.at += usize::from(self.rest().starts_with(quote));
            self.literal_body(quote, line);
        }
        while let Some(first) = self.rest().chars().next() {
            let rest = self.rest();
            if rest.starts_with("*>") || self.is_in_sql && rest.starts_with("--") {
                break;
            } else if first.is_whitespace() || is_separator(rest, self.after_literal()) {
                self.at += first.len_utf8();
                self.glued = false;
            } else if is_period(rest) {
                self.push(TokenKind::Period, ".", 1);
            } else if rest.starts_with("==") {
                self.push(TokenKind::Quote, "==", 2);
            } else if let Some((kind, quote, opening_len)) = literal_opening(rest) {
                self.push(kind, "", opening_len);
                self.literal_body(quote, line);
            } else {
                let word = &rest[..word_len(rest)];
                self.push(TokenKind::Word, word, word.len());
                self.is_in_sql = match &self.tokens[..] {
                    [.., before, last] if before.is("EXEC") => last.is("SQL"),
                    _ => self.is_in_sql && !word.eq_ignore_ascii_case("END-EXEC"),
                };
            }
        }
    }

    fn after_literal(&self) -> bool {
        self.tokens
            .last()
            .is_some_and(|last| matches!(last.kind, TokenKind::Literal | TokenKind::HexLiteral))
    }

    fn push(&mut self, kind: TokenKind, text: &str, source_len: usize) {
        let span = self.file.span(self.at..self.at + source_len);
        self.tokens.push(Token { kind, text: text.to_owned(), glued: self.glued, span });
        self.at += source_len;
        self.glued = true;
    }

    /// Adds to the last token up to the closing quote, or to column 72 if there is none.
    fn literal_body(&mut self, quote: char, line: &CodeLine) {
        let mut characters = self.rest().chars().peekable();
        let token = self.tokens.last_mut().expect("a literal's opening is a token");
        self.open_quote = Some(quote);
        while let Some(character) = characters.next() {
            self.at += character.len_utf8();
            if character == quote {
                if characters.next_if_eq(&quote).is_none() {
                    self.open_quote = None;
                    break;
                }
                self.at += 1;
            }
            token.text.push(character);
        }
        if self.open_quote.is_some() && token.kind == TokenKind::Literal {
            token.text.extend(std::iter::repeat_n(' ', line.unused_columns));
        }
        token.span.range.end = self.at;
    }

    fn close_literal(&mut self, errors: &mut Diagnostics) {
        if let (Some(_), Some(literal)) = (self.open_quote.take(), self.tokens.last()) {
            let span = literal.span.clone();
            errors.push(span.error("this literal has no closing quote"));
            // The period was probably swallowed; supplying one keeps the next entry readable.
            self.tokens.push(Token {
                kind: TokenKind::Period,
                text: ".".into(),
                glued: false,
                span,
            });
        }
    }
}

fn ends_token(rest: &str) -> bool {
    rest.chars().next().is_none_or(char::is_whitespace)
        || rest.starts_with("==")
        || rest.starts_with("*>")
}

fn is_period(rest: &str) -> bool {
    rest.strip_prefix('.').is_some_and(ends_token)
}

/// A comma inside a word belongs to it, as in `ZZ,ZZ9`.
fn is_separator(rest: &str, after_literal: bool) -> bool {
    let comma = |after: &str| after_literal || ends_token(after) || after.starts_with(['\'', '"']);
    rest.starts_with(';') || rest.strip_prefix(',').is_some_and(comma)
}

/// The kind, the quote and the length of a literal's opening, such as `'` or `X"`.
fn literal_opening(rest: &str) -> Option<(TokenKind, char, usize)> {
    let (at, quote) = rest.char_indices().take(3).find(|(_, c)| matches!(c, '\'' | '"'))?;
    let kind = match rest[..at].to_ascii_uppercase().as_str() {
        "" | "N" | "G" | "U" | "Z" => TokenKind::Literal,
        "X" | "NX" | "UX" => TokenKind::HexLiteral,
        _ => return None,
    };
    Some((kind, quote, at + 1))
}

fn word_len(rest: &str) -> usize {
    const PIECES: [char; 3] = [':', '(', ')'];
    if rest.starts_with(PIECES) {
        return 1;
    }
    let ends = |&(at, character): &(usize, char)| {
        let tail = &rest[at..];
        PIECES.contains(&character)
            || matches!(character, '\'' | '"')
            || ends_token(tail)
            || is_period(tail)
            || is_separator(tail, false)
    };
    rest.char_indices().skip(1).find(ends).map_or(rest.len(), |(at, _)| at)
}
