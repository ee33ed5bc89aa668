//! Expressions, loosest operator first: OR, AND, NOT, comparisons, `&`, sums, products, signs.

use jiff::civil::Date;

use super::{Parsed, Parser};
use crate::codec::{DayNumber, Decimal};
use crate::error::unhex;
use crate::source::{Diagnostic, Span};
use crate::view::lexer::{Token, TokenKind};
use crate::view::syntax::{Comparison, Expression, ExpressionKind, Name, Operator, Order, Pattern};

const COMPARISONS: [(&str, Comparison); 10] = [
    ("=", Comparison::Order(Order::Equal)),
    ("<>", Comparison::Order(Order::Unequal)),
    ("<", Comparison::Order(Order::Below)),
    ("<=", Comparison::Order(Order::AtMost)),
    (">", Comparison::Order(Order::Above)),
    (">=", Comparison::Order(Order::AtLeast)),
    ("BEGINS_WITH", Comparison::Pattern(Pattern::BeginsWith)),
    ("ENDS_WITH", Comparison::Pattern(Pattern::EndsWith)),
    ("CONTAINS", Comparison::Pattern(Pattern::Contains)),
    ("LIKE", Comparison::Pattern(Pattern::Like)),
];

type Level<'a> = fn(&mut Parser<'a>) -> Parsed<Expression>;

impl<'a> Parser<'a> {
    pub(super) fn expression(&mut self) -> Parsed<Expression> {
        self.run_of("OR", Self::conjunction, ExpressionKind::Any)
    }

    fn conjunction(&mut self) -> Parsed<Expression> {
        self.run_of("AND", Self::negation, ExpressionKind::All)
    }

    fn made(&self, start: usize, kind: ExpressionKind) -> Expression {
        Expression { span: self.since(start), kind }
    }

    fn run_of(
        &mut self,
        word: &str,
        part: Level<'a>,
        make: fn(Vec<Expression>) -> ExpressionKind,
    ) -> Parsed<Expression> {
        let start = self.at;
        let first = part(self)?;
        if !self.next_is(&[word]) {
            return Ok(first);
        }
        let mut parts = vec![first];
        while self.eat(word) {
            parts.push(part(self)?);
        }
        Ok(self.made(start, make(parts)))
    }

    fn negation(&mut self) -> Parsed<Expression> {
        let start = self.at;
        if !self.eat("NOT") {
            return self.comparison();
        }
        let negated = self.nested(Self::negation)?;
        Ok(self.made(start, ExpressionKind::Not(negated.into())))
    }

    fn comparison(&mut self) -> Parsed<Expression> {
        let start = self.at;
        let left = self.joined()?;
        let negated = self.eat("NOT");
        let (comparison, right) = match self.choose(&COMPARISONS) {
            Some(comparison) => (comparison, vec![self.joined()?]),
            None if self.eat("IN") => (Comparison::Order(Order::Equal), self.list()?),
            None if negated => return Err(self.expected("a comparison")),
            None => return Ok(left),
        };
        if right.is_empty() {
            return Err(Some(self.last().error("IN needs at least one value")));
        }
        let compared = self.made(start, ExpressionKind::Compare(left.into(), comparison, right));
        Ok(if negated { self.made(start, ExpressionKind::Not(compared.into())) } else { compared })
    }

    fn joined(&mut self) -> Parsed<Expression> {
        self.run_of("&", Self::sum, ExpressionKind::Join)
    }

    fn sum(&mut self) -> Parsed<Expression> {
        self.arithmetic(&[("+", Operator::Add), ("-", Operator::Subtract)], Self::product)
    }

    fn product(&mut self) -> Parsed<Expression> {
        self.arithmetic(&[("*", Operator::Multiply), ("/", Operator::Divide)], Self::signed)
    }

    fn arithmetic(
        &mut self,
        operators: &[(&str, Operator)],
        part: Level<'a>,
    ) -> Parsed<Expression> {
        let start = self.at;
        let first = part(self)?;
        let mut rest = Vec::new();
        while let Some(operator) = self.choose(operators) {
            rest.push((operator, part(self)?));
        }
        Ok(if rest.is_empty() {
            first
        } else {
            self.made(start, ExpressionKind::Arithmetic(first.into(), rest))
        })
    }

    fn signed(&mut self) -> Parsed<Expression> {
        let start = self.at;
        if !self.eat("-") {
            self.eat("+");
            return self.primary();
        }
        let operand = self.nested(Self::signed)?;
        Ok(self.made(start, ExpressionKind::Negative(operand.into())))
    }

    /// Expressions in parentheses, with commas between.
    pub(super) fn list(&mut self) -> Parsed<Vec<Expression>> {
        self.require("(")?;
        let mut items = Vec::new();
        while !self.eat(")") {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.expected("`,` or `)`"));
            }
            items.push(self.nested(Self::expression)?);
        }
        Ok(items)
    }

    fn primary(&mut self) -> Parsed<Expression> {
        let start = self.at;
        if self.eat("(") {
            let inner = self.nested(Self::expression)?;
            return self.require(")").map(|()| inner);
        }
        let is_value = |token: &&Token| {
            !matches!(token.kind, TokenKind::Symbol | TokenKind::Picture | TokenKind::Broken)
        };
        let Some(token) = self
            .peek()
            .filter(is_value)
            .filter(|_| !self.at_statement() && !self.next_is(&["THEN"]))
        else {
            return Err(self.single_quotes().or_else(|| self.expected("a value")));
        };
        self.at += 1;
        let kind = match token.kind {
            TokenKind::Word => {
                let name = Name { text: token.text().to_owned(), span: token.span.clone() };
                ExpressionKind::Call(
                    name,
                    if self.next_is(&["("]) { self.list()? } else { Vec::new() },
                )
            }
            _ => literal(token).map_err(|problem| Some(token.span.error(problem)))?,
        };
        Ok(self.made(start, kind))
    }

    /// COBOL's `'A'` is a comment here, which leaves a value missing.
    fn single_quotes(&self) -> Option<Diagnostic> {
        let Span { file, range } = self.last();
        let at = file.text.len() - file.text[range.end..].trim_start_matches([' ', '\t']).len();
        let error = || file.span(at..at + 1).error("expected a value, and this starts a comment");
        file.text[at..]
            .starts_with('\'')
            .then(|| error().help("write text in double quotes".to_owned()))
    }
}

fn literal(token: &Token) -> Result<ExpressionKind, &'static str> {
    Ok(match token.kind {
        TokenKind::Number => {
            let number = token.text().parse::<Decimal>().ok().filter(|number| number.scale <= 38);
            ExpressionKind::Number(number.ok_or("a number may have at most 38 digits")?)
        }
        TokenKind::Date => {
            let date = token.text().parse::<Date>().map_err(|_| "there is no such date")?;
            ExpressionKind::Number(Decimal { units: DayNumber::from(date).0.into(), scale: 0 })
        }
        TokenKind::Hex => {
            ExpressionKind::Hex(unhex(token.inside()).ok_or("expected pairs of hex digits")?)
        }
        TokenKind::Text => ExpressionKind::Text(token.inside().replace("\"\"", "\"")),
        _ => ExpressionKind::Reference(token.inside().trim().to_owned()),
    })
}
