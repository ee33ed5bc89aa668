//! Reads COPY, INCLUDE and REPLACE statements, and applies their rules.

use super::keywords::LIBRARIAN_WORDS;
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
#[derive(Clone)]
pub struct Replacement {
    pub part: WordPart,
    pub from: Vec<Token>,
    pub to: Vec<Token>,
}

/// The part of a word that a replacement matches.
#[derive(Clone, PartialEq)]
pub enum WordPart {
    WholeWords,
    /// A literal that is part of a name, as in `'X'-NAME`, and not one that is a value.
    Placeholder,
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
    let tokens: Vec<_> = pieces(tokens, errors).into_iter().filter_map(text).collect();
    stretches(&tokens, errors).into_iter().flat_map(|(_, tokens)| tokens.to_vec()).collect()
}

/// What a REPLACE statement does to the rules that are in force.
pub enum RuleChange {
    Set(Vec<Replacement>),
    Also(Vec<Replacement>),
    LastOff,
}

/// The text between REPLACE statements, each stretch with the statement before it.
pub fn stretches<'a>(
    mut rest: &'a [Token],
    errors: &mut Diagnostics,
) -> Vec<(RuleChange, &'a [Token])> {
    let is_statement = |pair: &[Token]| {
        pair[0].is("REPLACE")
            && (pair[1].kind == TokenKind::Quote
                || ["OFF", "LAST", "ALSO", "LEADING", "TRAILING"]
                    .iter()
                    .any(|word| pair[1].is(word)))
    };
    let mut stretches = Vec::new();
    let mut change = RuleChange::Set(Vec::new());
    loop {
        let text;
        (text, rest) = rest.split_at(rest.windows(2).position(is_statement).unwrap_or(rest.len()));
        stretches.push((change, text));
        let Some(keyword) = rest.split_off_first() else { return stretches };
        let is_also = eat(&mut rest, "ALSO");
        let is_last = eat(&mut rest, "LAST");
        eat(&mut rest, "OFF");
        let rules = errors.keep(rules(keyword, &mut rest)).unwrap_or_default();
        change = match (is_also, is_last) {
            (true, _) => RuleChange::Also(rules),
            (_, true) => RuleChange::LastOff,
            _ => RuleChange::Set(rules),
        };
    }
}

/// Takes `++INCLUDE member`, `-INC member` or `EXEC SQL INCLUDE member END-EXEC`, whose `first` token has been taken.
fn include(first: &Token, rest: &mut &[Token]) -> Option<CopyStatement> {
    let mut after = *rest;
    let is_sql = first.is("EXEC") && eat(&mut after, "SQL") && eat(&mut after, "INCLUDE");
    let name = (is_sql || LIBRARIAN_WORDS.iter().any(|word| first.is(word)))
        .then(|| operand(&mut after))??;
    let span = name.first().filter(|_| !is_sql || eat(&mut after, "END-EXEC"))?.span.clone();
    *rest = after;
    Some(CopyStatement { member: spelling(&name), library: None, span, rules: Vec::new() })
}

/// Finds the COPY statements among the tokens.
pub fn pieces<'a>(mut rest: &'a [Token], errors: &mut Diagnostics) -> Vec<TokenOrCopy<'a>> {
    let mut pieces = Vec::new();
    while let Some(token) = rest.split_off_first() {
        if let Some(statement) = include(token, &mut rest) {
            // These two are Db2's own areas, which are no part of a record.
            if !["SQLCA", "SQLDA"].contains(&&*statement.member.to_uppercase()) {
                pieces.push(TokenOrCopy::Copy(statement));
            }
        } else if !token.is("COPY")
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

fn needs(keyword: &Token, rest: &[Token], what: &str) -> Diagnostic {
    rest.first()
        .unwrap_or(keyword)
        .span
        .error(format!("this {} statement needs {what}", keyword.text.to_uppercase()))
}

fn is_open(rest: &[Token]) -> bool {
    rest.first().is_some_and(|token| token.kind != TokenKind::Period)
}

fn statement(keyword: &Token, rest: &mut &[Token]) -> Result<CopyStatement, Diagnostic> {
    let name = operand(rest)
        .filter(|name| !name.is_empty())
        .ok_or_else(|| needs(keyword, rest, "a name"))?;
    let library = (eat(rest, "OF") || eat(rest, "IN")).then(|| operand(rest)).flatten();
    eat(rest, "SUPPRESS");
    if !eat(rest, "REPLACING") && is_open(rest) {
        return Err(needs(keyword, rest, "REPLACING or a period"));
    }
    Ok(CopyStatement {
        member: spelling(&name),
        library: library.as_deref().map(spelling),
        span: name[0].span.clone(),
        rules: rules(keyword, rest)?,
    })
}

/// Takes each `from BY to` of a statement, and its period.
fn rules(keyword: &Token, rest: &mut &[Token]) -> Result<Vec<Replacement>, Diagnostic> {
    let mut rules = Vec::new();
    while is_open(rest) {
        let part = if eat(rest, "LEADING") {
            WordPart::Leading
        } else if eat(rest, "TRAILING") {
            WordPart::Trailing
        } else {
            WordPart::WholeWords
        };
        let from = operand(rest)
            .filter(|from| !from.is_empty())
            .ok_or_else(|| needs(keyword, rest, "text to replace"))?;
        let to = eat(rest, "BY").then(|| operand(rest)).flatten();
        rules.push(Replacement {
            part,
            from,
            to: to.ok_or_else(|| needs(keyword, rest, "BY and the new text"))?,
        });
    }
    rest.split_off_first();
    Ok(rules)
}

impl Replacement {
    /// What the start of `text` becomes, and how many of its tokens that uses up.
    pub fn apply(&self, text: &[Token]) -> Option<(Vec<Token>, usize)> {
        let first = &text[0];
        let is_in_name = first.glued
            || text.get(1).is_some_and(|next| next.glued && next.kind == TokenKind::Word);
        if self.part == WordPart::Placeholder && !is_in_name {
            return None;
        } else if matches!(self.part, WordPart::WholeWords | WordPart::Placeholder) {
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
