//! Statements, and the blocks that they form.

use super::{MAX_MISTAKES, Parsed, Parser};

use crate::source::{Diagnostic, Span, suggest};
use crate::view::lexer::{Token, TokenKind};
use crate::view::syntax::{
    Branch, Expression, ExpressionKind, Medium, Name, Search, Statement, StatementKind, Write,
    WriteSource,
};

/// The word that starts a statement.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Keyword {
    SelectIf,
    SkipIf,
    If,
    Lookup,
    For,
    Column,
    Record,
    Set,
    Let,
    Write,
    Reject,
    Having,
    Keep,
    At,
    Order,
    Paragraph,
    Perform,
    Fail,
}

const KEYWORDS: [(&str, Keyword); 18] = [
    ("SELECTIF", Keyword::SelectIf),
    ("SKIPIF", Keyword::SkipIf),
    ("IF", Keyword::If),
    ("LOOKUP", Keyword::Lookup),
    ("FOR", Keyword::For),
    ("COLUMN", Keyword::Column),
    ("RECORD", Keyword::Record),
    ("SET", Keyword::Set),
    ("LET", Keyword::Let),
    ("WRITE", Keyword::Write),
    ("REJECT", Keyword::Reject),
    ("HAVING", Keyword::Having),
    ("KEEP", Keyword::Keep),
    ("AT", Keyword::At),
    ("ORDER", Keyword::Order),
    ("PARAGRAPH", Keyword::Paragraph),
    ("PERFORM", Keyword::Perform),
    ("FAIL", Keyword::Fail),
];
const ENDS: [&str; 7] = ["ELSEIF", "ELSE", "ENDIF", "ENDFOR", "ENDAT", "ENDPARAGRAPH", "ENDVIEW"];

fn keywords() -> [&'static str; KEYWORDS.len()] {
    KEYWORDS.map(|(word, _)| word)
}

impl Parser<'_> {
    pub(super) fn at_statement(&self) -> bool {
        self.next_is(&keywords()) || self.next_is(&ENDS) || self.starts_view()
    }

    fn at_misspelt_statement(&self) -> bool {
        self.peek().is_some_and(|Token { kind, span }| {
            let starts_line =
                span.file.text[..span.range.start].trim_end_matches([' ', '\t']).ends_with('\n');
            *kind == TokenKind::Word && starts_line && suggest(span.text(), keywords()).is_some()
        })
    }

    /// Reports a mistake that loses a statement, and goes on at the next.
    pub(super) fn recover<T>(&mut self, error: Option<Diagnostic>) -> Option<T> {
        self.errors.extend(error);
        self.view.broken = true;
        self.skip_until(|parser| parser.at_statement() || parser.at_misspelt_statement());
        None
    }

    /// An expression that ends its statement. A mistake in it spoils nothing else.
    pub(super) fn value(&mut self, parse: fn(&mut Self) -> Parsed<Expression>) -> Expression {
        let start = self.at;
        parse(self).unwrap_or_else(|error| {
            self.errors.extend(error);
            self.skip_until(|parser| parser.at_statement() || parser.next_is(&["THEN"]));
            Expression { span: self.since(start), kind: ExpressionKind::Broken }
        })
    }

    /// Statements up to one of `ends`, or the view's end.
    pub(super) fn block(&mut self, ends: &[&str]) -> Vec<Statement> {
        let mut body = Vec::new();
        while self.peek().is_some() && !self.next_is(ends) && !self.next_is(&["ENDVIEW"]) {
            if self.starts_view() || self.errors.len() >= MAX_MISTAKES {
                break;
            }
            match self.statement() {
                Ok(statement) => body.extend(statement),
                Err(error) => body.extend(self.recover(error)),
            }
        }
        body
    }

    /// The next statement, or `None` for one that belongs to the view and not to a block.
    fn statement(&mut self) -> Parsed<Option<Statement>> {
        let start = self.at;
        let Some(keyword) = self.choose(&KEYWORDS) else {
            let error = self.expected_among("a statement", &[&keywords()[..], &ENDS].concat());
            self.at += 1;
            return Err(error);
        };
        let belongs_to_view = matches!(
            keyword,
            Keyword::Having | Keyword::Keep | Keyword::At | Keyword::Order | Keyword::Paragraph
        );
        if self.depth > 0 && (belongs_to_view || keyword == Keyword::Column) {
            let word = self.last().text().to_ascii_uppercase();
            let help = (keyword == Keyword::Column)
                .then(|| "declare it before, and SET it here".to_owned());
            let message = format!("{word} must stand outside any IF, FOR EACH, AT or PARAGRAPH");
            return Err(Some(self.last().error(message).help(help)));
        }
        let kind = match keyword {
            Keyword::If => return self.nested(|parser| parser.conditional(start)).map(Some),
            Keyword::For => return self.nested(|parser| parser.for_each(start)).map(Some),
            Keyword::SelectIf | Keyword::SkipIf | Keyword::Having => StatementKind::Select {
                keeps: keyword != Keyword::SkipIf,
                condition: self.value(Self::expression),
            },
            Keyword::Lookup => {
                StatementKind::Lookup { search: self.search()?, required: self.eat("REQUIRED") }
            }
            Keyword::Reject => StatementKind::Reject(self.value(Self::expression)),
            Keyword::Fail => StatementKind::Fail(self.value(Self::expression)),
            Keyword::Keep => return self.keep(start).map(|()| None),
            Keyword::At => return self.nested(|parser| parser.at_block(start)).map(|()| None),
            Keyword::Order => return self.order_by().map(|()| None),
            Keyword::Paragraph => {
                return self.nested(|parser| parser.paragraph(start)).map(|()| None);
            }
            Keyword::Perform => StatementKind::Perform {
                paragraph: self.name("a paragraph's name")?,
                body: Vec::new(),
            },
            Keyword::Column => self.column(start)?,
            Keyword::Record => StatementKind::Record {
                layout: self.name("the name of an entity or an output")?,
                group: self
                    .eat("AS")
                    .then(|| self.name("the name of an 01 of its copybook"))
                    .transpose()?,
                from: self
                    .eat("FROM")
                    .then(|| self.name("INPUT, or a lookup's name"))
                    .transpose()?,
            },
            Keyword::Set => StatementKind::Set { field: self.field()?, value: self.assigned()? },
            Keyword::Let => StatementKind::Let {
                variable: self.name("a variable's name")?,
                value: self.assigned()?,
            },
            Keyword::Write => StatementKind::Write(self.write()?),
        };
        let statement = Statement { span: self.since(start), kind };
        if keyword == Keyword::Having {
            self.view.having.push(statement);
            return Ok(None);
        }
        Ok(Some(statement))
    }

    fn assigned(&mut self) -> Parsed<Expression> {
        self.require("=").map(|()| self.value(Self::expression))
    }

    /// What SET names: `A`, `A OF B` or `A(2)`, in braces or not.
    fn field(&mut self) -> Parsed<Name> {
        let start = self.at;
        let name = self.name("a field's name")?;
        if !self.next_is(&["(", "OF", "IN"]) {
            return Ok(name);
        }
        // A word after one of these is a name, even if it is a keyword too.
        let is_name = |parser: &Self| {
            ["OF", "IN", "(", ","].iter().any(|word| parser.tokens[parser.at - 1].is(word))
        };
        self.skip_until(|parser| {
            parser.next_is(&["="]) || parser.at_statement() && !is_name(parser)
        });
        let span = self.since(start);
        Ok(Name { text: span.text().to_owned(), span })
    }

    fn conditional(&mut self, mut start: usize) -> Parsed<Statement> {
        let mut branches = Vec::new();
        loop {
            let condition = self.value(Self::expression);
            let span = self.since(start);
            if let Err(error) = self.require("THEN") {
                self.errors
                    .extend(error.filter(|_| !matches!(condition.kind, ExpressionKind::Broken)));
                self.skip_until(Self::at_statement);
            }
            branches.push(Branch {
                span,
                condition,
                body: self.block(&["ELSEIF", "ELSE", "ENDIF"]),
            });
            start = self.at;
            if !self.eat("ELSEIF") {
                break;
            }
        }
        let otherwise = if self.eat("ELSE") { self.block(&["ENDIF"]) } else { Vec::new() };
        let span = branches[0].span.clone();
        self.close("ENDIF", &span)?;
        Ok(Statement { span, kind: StatementKind::If { branches, otherwise } })
    }

    fn for_each(&mut self, start: usize) -> Parsed<Statement> {
        let search = self.require("EACH").and_then(|()| self.search());
        let search = search.map_or_else(|error| self.recover(error), Some);
        let span = self.since(start);
        let body = self.block(&["ENDFOR"]);
        match search {
            Some(search) => self
                .close("ENDFOR", &span)
                .map(|()| Statement { span, kind: StatementKind::ForEach { search, body } }),
            None => {
                self.eat("ENDFOR");
                Err(None)
            }
        }
    }

    pub(super) fn close(&mut self, end: &str, opening: &Span) -> Parsed<()> {
        if !self.eat(end) && !self.view.broken {
            return Err(Some(opening.error(format!("this has no {end}"))));
        }
        Ok(())
    }

    fn search(&mut self) -> Parsed<Search> {
        let alias = self.name("a name for the record that is found")?;
        self.require("IN")?;
        let braced = self.peek().is_some_and(|token| token.kind == TokenKind::Reference);
        let source = self.name("the name of what is searched")?;
        let mut search = Search { alias, source, braced, key: None, as_of: None, before: None };
        loop {
            let start = self.at;
            if search.key.is_none() && self.eat("KEY") {
                search.key = Some((self.list()?, self.since(start)));
            } else if search.as_of.is_none() && self.eat("ASOF") {
                search.as_of = Some(self.expression()?);
            } else if search.before.is_none() && self.eat("BEFORE") {
                search.before = Some(self.last().clone());
            } else {
                return Ok(search);
            }
        }
    }

    fn write(&mut self) -> Parsed<Write> {
        #[derive(Clone, Copy, PartialEq)]
        enum Part {
            Source,
            Destination,
            Exit,
            Move,
        }
        let name = Name { text: self.view.name.clone(), span: self.last().clone() };
        let mut write = Write {
            source: WriteSource::Data,
            moves_bytes: false,
            to: Medium::Output,
            name,
            exit: None,
        };
        self.require("(")?;
        let mut given = Vec::new();
        while !self.eat(")") {
            if !given.is_empty() && !self.eat(",") {
                return Err(self.expected("`,` or `)`"));
            }
            let part = self.require_one(&[
                ("SOURCE", Part::Source),
                ("DEST", Part::Destination),
                ("DESTINATION", Part::Destination),
                ("USEREXIT", Part::Exit),
                ("MOVE", Part::Move),
            ])?;
            if given.contains(&part) {
                return Err(Some(self.last().error("this WRITE has that already")));
            }
            given.push(part);
            self.require("=")?;
            match part {
                Part::Source => {
                    write.source = self.require_one(&[
                        ("INPUT", WriteSource::Input),
                        ("DATA", WriteSource::Data),
                        ("VIEW", WriteSource::Data),
                    ])?;
                }
                Part::Move => {
                    write.moves_bytes = self.require_one(&[("BYTES", true), ("NAMES", false)])?
                }
                Part::Exit => write.exit = Some(self.exit()?),
                Part::Destination => self.destination(&mut write)?,
            }
        }
        Ok(write)
    }

    /// `{name}`, `({name})` or `({name}, "parameter")`.
    fn exit(&mut self) -> Parsed<(Name, Option<String>)> {
        let is_list = self.eat("(");
        let name = self.name("an exit's name")?;
        let mut parameter = None;
        if is_list && self.eat(",") {
            let text =
                self.take(TokenKind::Text).ok_or_else(|| self.expected("text in double quotes"))?;
            parameter = Some(text.inside().replace("\"\"", "\""));
        }
        if is_list {
            self.require(")")?;
        }
        Ok((name, parameter))
    }

    fn destination(&mut self, write: &mut Write) -> Parsed<()> {
        write.to = self.require_one(&[
            ("DEFAULT", Medium::Output),
            ("FILE", Medium::Output),
            ("EXTRACT", Medium::Output),
            ("ENTITY", Medium::Entity),
            ("PIPE", Medium::Pipe),
            ("TOKEN", Medium::Token),
        ])?;
        let word = &self.tokens[self.at - 1];
        write.name.span = word.span.clone();
        if word.is("DEFAULT") {
            return Ok(());
        }
        self.require("=")?;
        if word.is("EXTRACT") {
            let number = self.peek().and_then(|token| token.text().parse::<u16>().ok());
            let number = number.ok_or_else(|| self.expected("the extract file's number"))?;
            self.at += 1;
            write.name = Name { text: format!("extract{number:02}"), span: self.last().clone() };
        } else {
            write.name = self.name("a name in braces")?;
        }
        Ok(())
    }
}
