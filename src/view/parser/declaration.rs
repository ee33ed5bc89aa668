//! What belongs to a view as a whole: its columns, KEEPs, AT blocks and order.

use super::{Parsed, Parser};
use crate::copybook::Usage;
use crate::source::Span;
use crate::view::lexer::TokenKind;
use crate::view::syntax::{AtBlock, Column, Keep, Occasion, Role, StatementKind};

#[rustfmt::skip]
const COLUMN_CLAUSE_WORDS: [&str; 15] = [
    "USAGE", "IS", "SIGN", "LEADING", "TRAILING", "SEPARATE", "CHARACTER", "JUST", "JUSTIFIED",
    "RIGHT", "BLANK", "WHEN", "ZERO", "ZEROS", "ZEROES",
];

const ROLES: [(&str, Role); 7] = [
    ("GROUP", Role::Group),
    ("SUM", Role::Sum),
    ("MIN", Role::Min),
    ("MAX", Role::Max),
    ("FIRST", Role::First),
    ("LAST", Role::Last),
    ("CALC", Role::Calc),
];

impl Parser<'_> {
    /// A picture and the clauses after it, a word at a time.
    fn clauses(&mut self) -> Parsed<(Vec<String>, Span)> {
        let first = self.at;
        if !self.eat("PICTURE") {
            self.require("PIC")?;
        }
        self.eat("IS");
        self.take(TokenKind::Picture).ok_or_else(|| self.expected("a picture, such as X(8)"))?;
        while self.next_is(&COLUMN_CLAUSE_WORDS)
            || self.peek().is_some_and(|token| Usage::named(token.text()).is_some())
        {
            self.at += 1;
        }
        let words = self.tokens[first..self.at].iter().map(|word| word.text().to_owned());
        Ok((words.collect(), self.since(first)))
    }

    pub(super) fn column(&mut self, start: usize) -> Parsed<StatementKind> {
        let name = self.name("the column's name")?;
        let (clauses, clauses_span) = self.clauses()?;
        let role = self.choose(&ROLES);
        let value = self.eat("=").then(|| self.value(Self::expression));
        if value.is_none() && self.peek().is_some() && !self.at_statement() {
            let words: Vec<_> = Usage::names().chain(ROLES.map(|(word, _)| word)).collect();
            return Err(self.expected_among("a usage, GROUP, SUM or the like, or `=`", &words));
        }
        let span = self.since(start);
        self.view.columns.push(Column { name, clauses, clauses_span, role, value, span });
        Ok(StatementKind::Column(self.view.columns.len() - 1))
    }

    pub(super) fn keep(&mut self, start: usize) -> Parsed<()> {
        let name = self.name("a variable's name")?;
        let (clauses, clauses_span) = self.clauses()?;
        let is_per_key = self.eat("PER");
        if is_per_key {
            self.require("KEY")?;
        }
        if self.eat("VALUE") {
            return Err(Some(
                self.last()
                    .error("a KEEP has no VALUE clause")
                    .help("write `=` before its first value".to_owned()),
            ));
        }
        let first = self.eat("=").then(|| self.value(Self::expression));
        let span = self.since(start);
        self.view.keeps.push(Keep { name, clauses, clauses_span, is_per_key, first, span });
        Ok(())
    }

    pub(super) fn at_block(&mut self, start: usize) -> Parsed<()> {
        let occasion =
            match self.require_one(&["START", "BREAK", "END"].map(|word| (word, word)))? {
                "START" => Occasion::Start,
                "END" => Occasion::End,
                _ => {
                    let mut values = vec![self.value(Self::expression)];
                    while self.eat(",") {
                        values.push(self.value(Self::expression));
                    }
                    Occasion::Break(values)
                }
            };
        let span = self.since(start);
        let body = self.block(&["ENDAT"]);
        self.close("ENDAT", &span)?;
        self.view.at_blocks.push(AtBlock { span, occasion, body });
        Ok(())
    }

    pub(super) fn order_by(&mut self) -> Parsed<()> {
        if !self.view.order.is_empty() {
            let error = self.last().error("this view has an ORDER BY already");
            return Err(Some(error.help("list all the columns in one, with commas".to_owned())));
        }
        self.require("BY")?;
        loop {
            let name = self.name("a column's name")?;
            let descends = self.choose(&[("ASC", false), ("DESC", true)]);
            self.view.order.push((name, descends == Some(true)));
            if !self.eat(",") {
                return Ok(());
            }
        }
    }
}
