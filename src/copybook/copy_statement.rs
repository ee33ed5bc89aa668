//! Reads COPY statements, and applies the rules of their REPLACING phrases.

use super::lexer::{Kind, Token};
use crate::source::{Diagnostic, Diagnostics, Span};

pub struct Statement {
    pub member: String,
    pub library: Option<String>,
    pub span: Span,
    pub rules: Vec<Rule>,
}

pub struct Rule {
    pub part: Part,
    pub from: Vec<Token>,
    pub to: Vec<Token>,
}

#[derive(PartialEq)]
pub enum Part {
    WholeWords,
    Leading,
    Trailing,
}

pub enum Piece<'a> {
    Text(&'a Token),
    Copy(Statement),
}

/// `tokens` without their COPY statements, for judging a source format.
pub fn without_statements(tokens: &[Token], errors: &mut Diagnostics) -> Vec<Token> {
    let text =
        |piece| if let Piece::Text(token) = piece { Some(Token::clone(token)) } else { None };
    pieces(tokens, errors).into_iter().filter_map(text).collect()
}

pub fn pieces<'a>(mut rest: &'a [Token], errors: &mut Diagnostics) -> Vec<Piece<'a>> {
    let mut pieces = Vec::new();
    while let Some(token) = rest.split_off_first() {
        if !token.is("COPY")
            || token.glued
            || rest.first().is_some_and(|next| next.glued && next.kind == Kind::Word)
        {
            pieces.push(Piece::Text(token));
        } else if let Some(statement) = errors.keep(statement(token, &mut rest)) {
            pieces.push(Piece::Copy(statement));
        } else {
            rest = &rest
                [rest.iter().position(|token| token.kind == Kind::Period).unwrap_or(rest.len())..];
        }
    }
    pieces
}

fn eat(rest: &mut &[Token], keyword: &str) -> bool {
    rest.first().is_some_and(|token| token.is(keyword)) && rest.split_off_first().is_some()
}

/// Pseudo-text, or one word or literal with whatever is glued to it.
fn operand(rest: &mut &[Token]) -> Option<Vec<Token>> {
    let (first, after) = rest.split_first().filter(|(first, _)| first.kind != Kind::Period)?;
    if first.kind == Kind::Quote {
        let len = after.iter().position(|token| token.kind == Kind::Quote)?;
        *rest = &after[len + 1..];
        return Some(after[..len].to_vec());
    }
    let len = 1 + after.iter().take_while(|token| token.glued && token.kind == Kind::Word).count();
    rest.split_off(..len).map(<[Token]>::to_vec)
}

fn spelling(tokens: &[Token]) -> String {
    tokens.iter().map(|token| &*token.text).collect()
}

fn statement(keyword: &Token, rest: &mut &[Token]) -> Result<Statement, Diagnostic> {
    let expected = |rest: &[Token], what| {
        rest.first().unwrap_or(keyword).span.error(format!("this COPY statement needs {what}"))
    };
    let name =
        operand(rest).filter(|name| !name.is_empty()).ok_or_else(|| expected(rest, "a name"))?;
    let library = (eat(rest, "OF") || eat(rest, "IN")).then(|| operand(rest)).flatten();
    eat(rest, "SUPPRESS");
    let mut rules = Vec::new();
    let replacing = eat(rest, "REPLACING");
    while replacing && rest.first().is_some_and(|token| token.kind != Kind::Period) {
        let part = if eat(rest, "LEADING") {
            Part::Leading
        } else if eat(rest, "TRAILING") {
            Part::Trailing
        } else {
            Part::WholeWords
        };
        let from = operand(rest)
            .filter(|from| !from.is_empty())
            .ok_or_else(|| expected(rest, "text to replace"))?;
        let to = eat(rest, "BY").then(|| operand(rest)).flatten();
        rules.push(Rule {
            part,
            from,
            to: to.ok_or_else(|| expected(rest, "BY and the new text"))?,
        });
    }
    if rest.first().is_some_and(|token| token.kind != Kind::Period) {
        return Err(expected(rest, "REPLACING or a period"));
    }
    rest.split_off_first();
    Ok(Statement {
        member: spelling(&name),
        library: library.as_deref().map(spelling),
        span: name[0].span.clone(),
        rules,
    })
}

impl Rule {
    /// What the start of `text` becomes, and how many of its tokens that uses up.
    pub fn apply(&self, text: &[Token]) -> Option<(Vec<Token>, usize)> {
        let first = &text[0];
        if self.part == Part::WholeWords {
            let same =
                |(a, b): (&Token, &Token)| a.kind == b.kind && (a.text == b.text || a.is(&b.text));
            text.get(..self.from.len())?.iter().zip(&self.from).all(same).then_some(())?;
            let placed = |(at, token): (usize, &Token)| Token {
                glued: if at == 0 { first.glued } else { token.glued },
                span: first.span.clone(),
                ..token.clone()
            };
            // Replaced by nothing, it still keeps its neighbours apart or together.
            let nothing = [Token { kind: Kind::Word, text: String::new(), ..first.clone() }];
            let to = if self.to.is_empty() { &nothing } else { &self.to[..] };
            return Some((to.iter().enumerate().map(placed).collect(), self.from.len()));
        }
        let (from, to) = (spelling(&self.from), spelling(&self.to));
        let cut = if self.part == Part::Leading {
            from.len()
        } else {
            first.text.len().checked_sub(from.len())?
        };
        let (head, tail) = first.text.split_at_checked(cut).filter(|_| first.kind == Kind::Word)?;
        let (old, text) = if self.part == Part::Leading {
            (head, to + tail)
        } else {
            (tail, format!("{head}{to}"))
        };
        old.eq_ignore_ascii_case(&from).then(|| (vec![Token { text, ..first.clone() }], 1))
    }
}
