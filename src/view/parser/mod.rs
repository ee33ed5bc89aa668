//! Reads tokens as views. After a mistake it goes on at the next statement, to report them all.

mod declaration;
mod expression;
mod paragraph;
mod statement;

use std::sync::Arc;

use super::lexer::{Token, TokenKind, lex};
use super::syntax::{
    AtBlock, Column, Keep, Medium, Name, Scope, Statement, StatementKind, View, Write, WriteSource,
};
use crate::error::shortened;
use crate::merge::{Tier, Tiers};
use crate::source::{Diagnostic, Diagnostics, SourceFile, Span, suggest};

/// The deepest nesting of blocks, parentheses and calls.
const MAX_NESTING: usize = 32;
/// The number of mistakes after which the parser gives up on a file.
const MAX_MISTAKES: usize = 200;

/// A result whose error is `None` if the mistake has been reported already.
type Parsed<T> = Result<T, Option<Diagnostic>>;

pub fn parse(file: &Arc<SourceFile>, errors: &mut Diagnostics) -> Vec<View> {
    let tokens = lex(file, errors);
    let mut parser = Parser { tokens: &tokens, at: 0, depth: 0, errors, view: Draft::default() };
    let mut views = Vec::new();
    while parser.peek().is_some() && parser.errors.len() < MAX_MISTAKES {
        match parser.view() {
            Ok(view) => views.push(view),
            Err(error) => {
                parser.errors.extend(error);
                parser.skip_until(|parser| parser.starts_view());
            }
        }
    }
    views
}

/// A view of `source` that writes the records for which the condition in `file` holds.
pub fn parse_condition(
    file: &Arc<SourceFile>,
    source: &str,
    errors: &mut Diagnostics,
) -> Option<View> {
    let tokens = lex(file, errors);
    let span = file.span(0..file.text.len());
    if tokens.is_empty() {
        errors.push(span.error("expected a condition"));
        return None;
    }
    let mut parser = Parser { tokens: &tokens, at: 0, depth: 0, errors, view: Draft::default() };
    let parsed = parser.expression().and_then(|condition| match parser.peek() {
        Some(_) => Err(parser.expected("the end of the condition")),
        None => Ok(condition),
    });
    let condition = parsed.map_err(|error| parser.errors.extend(error)).ok()?;
    let name = |text: &str| Name { text: text.to_owned(), span: span.clone() };
    Some(View {
        name: name("where"),
        source: name(source),
        scope: None,
        on_demand: false,
        columns: Vec::new(),
        body: vec![Statement {
            span: span.clone(),
            kind: StatementKind::Select { keeps: true, condition },
        }],
        having: Vec::new(),
        keeps: Vec::new(),
        at_blocks: Vec::new(),
        order: Vec::new(),
        idle_paragraphs: Vec::new(),
        broken: false,
        span,
    })
}

struct Parser<'a> {
    tokens: &'a [Token],
    at: usize,
    depth: usize,
    errors: &'a mut Diagnostics,
    view: Draft,
}

/// The parts of the current view that its statements add to.
#[derive(Default)]
struct Draft {
    name: String,
    columns: Vec<Column>,
    having: Vec<Statement>,
    keeps: Vec<Keep>,
    at_blocks: Vec<AtBlock>,
    order: Vec<(Name, bool)>,
    paragraphs: Vec<(Name, Vec<Statement>)>,
    broken: bool,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Option<&'a Token> {
        self.tokens.get(self.at)
    }

    fn next_is(&self, words: &[&str]) -> bool {
        self.peek().is_some_and(|token| words.iter().any(|word| token.is(word)))
    }

    fn take(&mut self, kind: TokenKind) -> Option<&'a Token> {
        let token = self.peek().filter(|token| token.kind == kind)?;
        self.at += 1;
        Some(token)
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.next_is(&[word]);
        self.at += usize::from(found);
        found
    }

    /// Takes the next token if it is one of `choices`, and returns what goes with it.
    fn choose<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|(word, _)| self.eat(word)).map(|(_, meaning)| *meaning)
    }

    fn require_one<T: Copy>(&mut self, choices: &[(&str, T)]) -> Parsed<T> {
        self.choose(choices).ok_or_else(|| {
            let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
            let quoted: Vec<_> = words.iter().map(|word| format!("`{word}`")).collect();
            let listed = match &quoted[..] {
                [most @ .., last] if !most.is_empty() => format!("{} or {last}", most.join(", ")),
                _ => quoted.concat(),
            };
            self.expected_among(&listed, &words)
        })
    }

    fn require(&mut self, word: &str) -> Parsed<()> {
        self.require_one(&[(word, ())])
    }

    fn expected(&self, what: &str) -> Option<Diagnostic> {
        self.expected_among(what, &[])
    }

    fn expected_among(&self, what: &str, words: &[&str]) -> Option<Diagnostic> {
        let Some(token) = self.peek() else {
            return Some(self.last().error(format!("expected {what} after this")));
        };
        let message = format!("expected {what}, found `{}`", shortened(token.text()));
        let help = suggest(token.text(), words).filter(|_| token.kind == TokenKind::Word);
        (token.kind != TokenKind::Broken).then(|| token.span.error(message).help(help))
    }

    fn last(&self) -> &'a Span {
        &self.tokens[self.at.saturating_sub(1)].span
    }

    /// The span from token number `start` to the last one taken.
    fn since(&self, start: usize) -> Span {
        let mut span = self.tokens[start.min(self.tokens.len() - 1)].span.clone();
        span.extend_to(self.last());
        span
    }

    fn skip_until(&mut self, stop: impl Fn(&Self) -> bool) {
        while self.peek().is_some() && !stop(self) {
            self.at += 1;
        }
    }

    /// Parses something that may hold more of its kind.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_NESTING {
            let error =
                self.last().error(format!("this nests deeper than {MAX_NESTING}, the limit"));
            self.skip_until(|parser| parser.next_is(&["ENDVIEW"]));
            self.view.broken = true;
            return Err(Some(error));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// A name, with or without braces.
    fn name(&mut self, what: &str) -> Parsed<Name> {
        if let Some(token) = self.take(TokenKind::Reference) {
            return Ok(Name { text: token.inside().trim().to_owned(), span: token.span.clone() });
        }
        let token = self.take(TokenKind::Word).ok_or_else(|| self.expected(what))?;
        Ok(Name { text: token.text().to_owned(), span: token.span.clone() })
    }

    fn starts_view(&self) -> bool {
        self.next_is(&["VIEW"]) && !self.tokens[self.at.saturating_sub(1)].is("=")
    }

    fn view(&mut self) -> Parsed<View> {
        if !self.starts_view() {
            let error = self.expected_among("`VIEW`", &["VIEW"]);
            self.at += 1;
            return Err(error);
        }
        self.at += 1;
        let name = self.name("the view's name")?;
        self.view = Draft { name: name.text.clone(), ..Draft::default() };
        let mut on_demand = self.eat("ONDEMAND");
        self.require("READS")?;
        let source = self.name("the name of what it reads")?;
        on_demand |= self.eat("ONDEMAND");
        let start = self.at;
        let scope = self.scope().unwrap_or_else(|error| self.recover(error));
        let scope = scope.map(|scope| (scope, self.since(start)));
        on_demand |= self.eat("ONDEMAND");
        let mut body = self.block(&["ENDVIEW"]);
        if !self.eat("ENDVIEW") && !self.view.broken {
            self.errors.push(name.span.error("this view has no ENDVIEW"));
        }
        let idle_paragraphs = self.perform_paragraphs(&mut body);
        let Draft { columns, having, keeps, at_blocks, order, broken, .. } =
            std::mem::take(&mut self.view);
        let span = self.since(start);
        let mut view = View {
            name,
            span,
            source,
            scope,
            on_demand,
            columns,
            body,
            having,
            keeps,
            at_blocks,
            order,
            idle_paragraphs,
            broken,
        };
        if view.writes().is_empty() {
            let source =
                if view.columns.is_empty() { WriteSource::Input } else { WriteSource::Columns };
            let write = Write {
                source,
                moves_bytes: false,
                to: Medium::Output,
                name: view.name.clone(),
                exit: None,
            };
            view.body
                .push(Statement { span: self.last().clone(), kind: StatementKind::Write(write) });
        }
        Ok(view)
    }

    fn scope(&mut self) -> Parsed<Option<Scope>> {
        let from = self.eat("FROM");
        let all = from && self.eat("ALL");
        if self.eat("ASOF") {
            return Ok(Some(Scope::AsOf(self.expression()?)));
        } else if all || !from {
            return Ok(all.then_some(Scope::All));
        }
        let mut tiers = Tiers::NONE;
        let mut feed = false;
        let names = Tier::ALL.map(|tier| tier.to_string());
        let mut choices: Vec<_> =
            names.iter().map(String::as_str).zip(Tier::ALL.map(Some)).collect();
        choices.push(("FEED", None));
        loop {
            match self.require_one(&choices)? {
                Some(tier) => tiers = tiers.with(tier),
                None => feed = true,
            }
            if !self.eat(",") {
                return Ok(Some(Scope::From { tiers, feed }));
            }
        }
    }
}
