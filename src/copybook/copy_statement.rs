//! Reads COPY statements, and applies the rules of their REPLACING phrases.

use super::lexer::{Token, TokenKind};
use crate::source::{Diagnostic, Diagnostics, Span};

/// `COPY member OF library REPLACING rules`.
pub struct CopyStatement {
    pub member: String,
    pub library: Option<String>,
    pub span: Span,
    pub rules: Vec<Replacement>,
}

/// One `from BY to` of a REPLACING phrase.
pub struct Replacement {
    pub part: WordPart,
    pub from: Vec<Token>,
    pub to: Vec<Token>,
}

/// The part of a word that a replacement matches.
#[derive(PartialEq)]
pub enum WordPart {
    WholeWords,
    Leading,
    Trailing,
}

/// A token of ordinary text, or a whole COPY statement.
pub enum TokenOrCopy<'a> {
    Text(&'a Token),
    Copy(CopyStatement),
}

/// `tokens` without their COPY statements, for judging a source format.
pub fn without_statements(tokens: &[Token], errors: &mut Diagnostics) -> Vec<Token> {
    let text =
        |piece| if let TokenOrCopy::Text(token) = piece { Some(Token::clone(token)) } else { None };
    pieces(tokens, errors).into_iter().filter_map(text).collect()
}

/// Finds the COPY statements among the tokens.
pub fn pieces<'a>(mut rest: &'a [Token], errors: &mut Diagnostics) -> Vec<TokenOrCopy<'a>> {
    let mut pieces = Vec::new();
    while let Some(token) = rest.split_off_first() {
        if !token.is("COPY")
            || token.glued
            || rest.first().is_some_and(|next| next.glued && next.kind == TokenKind::Word)
        {
            pieces.push(TokenOrCopy::Text(token));
        } else if let Some(statement) = errors.keep(statement(token, &mut rest)) {
            pieces.push(TokenOrCopy::Copy(statement));
        } else {
            rest = &rest[rest
                .iter()
                .position(|token| token.kind == TokenKind::Period)
                .unwrap_or(rest.len())..];
        }
    }
    pieces
}

fn eat(rest: &mut &[Token], keyword: &str) -> bool {
    rest.first().is_some_and(|token| token.is(keyword)) && rest.split_off_first().is_some()
}

/// Pseudo-text, or one word or literal with whatever is glued to it.
fn operand(rest: &mut &[Token]) -> Option<Vec<Token>> {
    let (first, after) = rest.split_first().filter(|(first, _)| first.kind != TokenKind::Period)?;
    if first.kind == TokenKind::Quote {
        let len = after.iter().position(|token| token.kind == TokenKind::Quote)?;
        *rest = &after[len + 1..];
        return Some(after[..len].to_vec());
    }
    let len =
        1 + after.iter().take_while(|token| token.glued && token.kind == TokenKind::Word).count();
    rest.split_off(..len).map(<[Token]>::to_vec)
}

fn spelling(tokens: &[Token]) -> String {
    tokens.iter().map(|token| &*token.text).collect()
}

fn statement(keyword: &Token, rest: &mut &[Token]) -> Result<CopyStatement, Diagnostic> {
    let expected = |rest: &[Token], what| {
        rest.first().unwrap_or(keyword).span.error(format!("this COPY statement needs {what}"))
    };
    let name =
        operand(rest).filter(|name| !name.is_empty()).ok_or_else(|| expected(rest, "a name"))?;
    let library = (eat(rest, "OF") || eat(rest, "IN")).then(|| operand(rest)).flatten();
    eat(rest, "SUPPRESS");
    let mut rules = Vec::new();
    let replacing = eat(rest, "REPLACING");
    while replacing && rest.first().is_some_and(|token| token.kind != TokenKind::Period) {
        let part = if eat(rest, "LEADING") {
            WordPart::Leading
        } else if eat(rest, "TRAILING") {
            WordPart::Trailing
        } else {
            WordPart::WholeWords
        };
        let from = operand(rest)
            .filter(|from| !from.is_empty())
            .ok_or_else(|| expected(rest, "text to replace"))?;
        let to = eat(rest, "BY").then(|| operand(rest)).flatten();
        rules.push(Replacement {
            part,
            from,
            to: to.ok_or_else(|| expected(rest, "BY and the new text"))?,
        });
    }
    if rest.first().is_some_and(|token| token.kind != TokenKind::Period) {
        return Err(expected(rest, "REPLACING or a period"));
    }
    rest.split_off_first();
    Ok(CopyStatement {
        member: spelling(&name),
        library: library.as_deref().map(spelling),
        span: name[0].span.clone(),
        rules,
    })
}

impl Replacement {
    /// What the start of `text` becomes, and how many of its tokens that uses up.
    pub fn apply(&self, text: &[Token]) -> Option<(Vec<Token>, usize)> {
        let first = &text[0];
        if self.part == WordPart::WholeWords {
            let same =
                |(a, b): (&Token, &Token)| a.kind == b.kind && (a.text == b.text || a.is(&b.text));
            text.get(..self.from.len())?.iter().zip(&self.from).all(same).then_some(())?;
            let placed = |(at, token): (usize, &Token)| Token {
                glued: if at == 0 { first.glued } else { token.glued },
                span: first.span.clone(),
                ..token.clone()
            };
            // Replaced by nothing, it still keeps its neighbours apart or together.
            let nothing = [Token { kind: TokenKind::Word, text: String::new(), ..first.clone() }];
            let to = if self.to.is_empty() { &nothing } else { &self.to[..] };
            return Some((to.iter().enumerate().map(placed).collect(), self.from.len()));
        }
        let from = spelling(&self.from);
        let to = spelling(&self.to);
        let cut = if self.part == WordPart::Leading {
            from.len()
        } else {
            first.text.len().checked_sub(from.len())?
        };
        let (head, tail) =
            first.text.split_at_checked(cut).filter(|_| first.kind == TokenKind::Word)?;
        let (old, text) = if self.part == WordPart::Leading {
            (head, to + tail)
        } else {
            (tail, format!("{head}{to}"))
        };
        old.eq_ignore_ascii_case(&from).then(|| (vec![Token { text, ..first.clone() }], 1))
    }
}
