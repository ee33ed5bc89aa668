//! Parses logic text.

use super::super::format::Storage;
use super::super::tables::Outcome;
use super::lexer::{Token, lex};
use super::syntax::{Condition, Destination, Expression, Logic, Reference, Statement, Written};
use crate::common::shortened;

/// It is far beyond what a view may have, and keeps the stack small.
const MAX_DEPTH: usize = 300;
const COMPARISONS: [&str; 9] =
    ["=", "<>", "<", "<=", ">", ">=", "BEGINS_WITH", "ENDS_WITH", "CONTAINS"];

struct Parser {
    tokens: Vec<Token>,
    at: usize,
    depth: usize,
    logic: Logic,
}

pub fn parse(text: &str) -> Outcome<Logic> {
    let mut parser = Parser { tokens: Vec::new(), at: 0, depth: 0, logic: Logic::default() };
    for token in lex(text)? {
        match token {
            Token::Comment(text) => parser.logic.comments.push(text),
            other => parser.tokens.push(other),
        }
    }
    let statements = parser.statements()?;
    if parser.at < parser.tokens.len() {
        return Err(parser.expected("a statement"));
    }
    Ok(Logic { statements, ..parser.logic })
}

impl Parser {
    fn word_at(&self, at: usize) -> &str {
        if let Some(Token::Word(word)) = self.tokens.get(at) { word } else { "" }
    }

    fn eat(&mut self, words: &[&str]) -> Option<String> {
        let word = Some(self.word_at(self.at)).filter(|word| words.contains(word))?.to_owned();
        self.at += 1;
        Some(word)
    }

    fn require(&mut self, words: &[&str]) -> Outcome<String> {
        self.eat(words).ok_or_else(|| self.expected(&format!("`{}`", words.join("` or `"))))
    }

    fn expected(&self, what: &str) -> String {
        match self.tokens.get(self.at) {
            Some(
                Token::Word(text)
                | Token::Number(text)
                | Token::Text(text)
                | Token::Name(text)
                | Token::Comment(text),
            ) => {
                format!("expected {what} in its logic, and found `{}`", shortened(text))
            }
            None => format!("its logic ends where {what} is expected"),
        }
    }

    fn next(&mut self) -> Option<Token> {
        self.at += 1;
        self.tokens.get(self.at - 1).cloned()
    }

    /// Steps back, and says what was expected there.
    fn unexpected<T>(&mut self, what: &str) -> Outcome<T> {
        self.at -= 1;
        Err(self.expected(what))
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        if self.depth == MAX_DEPTH {
            return Err(format!("its logic is nested more than {MAX_DEPTH} deep"));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn whole_number(&mut self) -> Outcome<usize> {
        match self.next() {
            Some(Token::Number(digits)) if digits.len() < 9 && !digits.contains('.') => {
                Ok(digits.parse().unwrap_or_default())
            }
            _ => self.unexpected("a whole number"),
        }
    }

    fn statements(&mut self) -> Outcome<Vec<Statement>> {
        let mut statements = Vec::new();
        while self.at < self.tokens.len() && !matches!(self.word_at(self.at), "ELSE" | "ENDIF") {
            statements.push(self.nested(Self::statement)?);
        }
        Ok(statements)
    }

    fn statement(&mut self) -> Outcome<Statement> {
        if self.word_at(self.at) == "<" {
            return Err("a cast on the column is not translated; give the column that type".into());
        }
        let first =
            self.eat(&["COLUMN", "COL", "IF", "SELECTIF", "SKIPIF", "SELECT", "SKIP", "WRITE"]);
        Ok(match &*first.ok_or_else(|| self.expected("a statement"))? {
            "IF" => {
                let condition = self.condition()?;
                self.require(&["THEN"])?;
                let then = self.statements()?;
                let otherwise =
                    if self.eat(&["ELSE"]).is_some() { self.statements()? } else { Vec::new() };
                self.require(&["ENDIF"])?;
                Statement::If(condition, then, otherwise)
            }
            "WRITE" => self.write()?,
            word @ ("COLUMN" | "COL") => {
                let column = (word == "COL").then(|| self.column_number()).transpose()?;
                self.require(&["="])?;
                Statement::Assign(column, self.expression()?)
            }
            word => {
                let condition = word.ends_with("IF").then(|| self.condition()).transpose()?;
                let condition = condition.map(|own| {
                    if let Condition::Parenthesised(inner) = own { *inner } else { own }
                });
                Statement::Filter { selects: word.starts_with("SELECT"), condition }
            }
        })
    }

    fn column_number(&mut self) -> Outcome<usize> {
        self.require(&["."]).and_then(|_| self.whole_number())
    }

    fn write(&mut self) -> Outcome<Statement> {
        let mut written = None;
        let mut destination = Destination::Default;
        self.require(&["("])?;
        while self.eat(&[")"]).is_none() {
            if self.eat(&["USEREXIT", "PROCEDURE", "PROC"]).is_some() {
                return Err("it calls a write exit, which must be written anew for keyroll".into());
            }
            let option = self.require(&["SOURCE", "DEST", "DESTINATION"])?;
            self.require(&["="])?;
            if option == "SOURCE" {
                written = Some(match &*self.require(&["INPUT", "DATA", "VIEW"])? {
                    "INPUT" => Written::Input,
                    "DATA" => Written::Data,
                    _ => Written::Extract,
                });
            } else {
                destination = match &*self.require(&["DEFAULT", "EXT", "EXTRACT", "FILE"])? {
                    "DEFAULT" => Destination::Default,
                    "FILE" => {
                        Destination::File(self.require(&["="]).and_then(|_| self.reference())?.name)
                    }
                    _ => Destination::Extract(
                        self.require(&["="]).and_then(|_| self.whole_number())?,
                    ),
                };
            }
            self.eat(&[","]);
        }
        Ok(Statement::Write(written, destination))
    }

    fn condition(&mut self) -> Outcome<Condition> {
        self.joined("OR", |parser| parser.joined("AND", |parser| parser.nested(Self::test)))
    }

    fn joined(
        &mut self,
        word: &'static str,
        part: fn(&mut Self) -> Outcome<Condition>,
    ) -> Outcome<Condition> {
        let mut parts = vec![part(self)?];
        while self.eat(&[word]).is_some() {
            parts.push(part(self)?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { Condition::Joined(word, parts) })
    }

    /// Whether the parentheses that open here hold a value, as what follows them tells.
    fn opens_value(&self) -> bool {
        let mut depth = 0;
        let close = (self.at..self.tokens.len()).find(|&at| {
            depth += i32::from(self.word_at(at) == "(") - i32::from(self.word_at(at) == ")");
            depth == 0
        });
        close.map(|at| self.word_at(at + 1)).is_some_and(|next| {
            COMPARISONS.contains(&next) || ["+", "-", "*", "/", "&"].contains(&next)
        })
    }

    fn test(&mut self) -> Outcome<Condition> {
        let word = self.word_at(self.at).to_owned();
        if self.eat(&["NOT"]).is_some() {
            return Ok(Condition::Not(self.nested(Self::test)?.into()));
        } else if word == "(" && !self.opens_value() {
            self.at += 1;
            let inner = self.condition()?;
            return self.require(&[")"]).map(|_| Condition::Parenthesised(inner.into()));
        } else if word.starts_with("IS") {
            self.at += 1;
            let argument = self.require(&["("]).and_then(|_| self.expression())?;
            return self.require(&[")"]).map(|_| Condition::Is(word, argument));
        }
        let left = self.expression()?;
        let operator = self.eat(&COMPARISONS).ok_or_else(|| self.expected("a comparison"))?;
        Ok(Condition::Compare(left, operator, self.expression()?))
    }

    /// The operators have the same precedence in views, so a flat chain keeps it.
    fn expression(&mut self) -> Outcome<Expression> {
        let first = self.nested(Self::operand)?;
        let mut rest = Vec::new();
        while let Some(operator) = self.eat(&["+", "-", "*", "/", "&"]) {
            rest.push((operator, self.nested(Self::operand)?));
        }
        Ok(if rest.is_empty() { first } else { Expression::Chain(first.into(), rest) })
    }

    fn operand(&mut self) -> Outcome<Expression> {
        if let Some(Token::Name(_)) = self.tokens.get(self.at) {
            return self.reference().map(Expression::Field);
        }
        Ok(match self.next() {
            Some(Token::Number(digits)) => Expression::Number(digits),
            Some(Token::Text(text)) => Expression::Text(text),
            Some(Token::Word(word)) => self.after_word(word)?,
            _ => return self.unexpected("a value"),
        })
    }

    fn after_word(&mut self, word: String) -> Outcome<Expression> {
        Ok(match &*word {
            "+" => self.nested(Self::operand)?,
            "-" => match self.nested(Self::operand)? {
                Expression::Number(digits) if !digits.starts_with('-') => {
                    Expression::Number(format!("-{digits}"))
                }
                other => Expression::Negated(other.into()),
            },
            "(" => {
                let inner = self.expression()?;
                self.require(&[")"]).map(|_| Expression::Parenthesised(inner.into()))?
            }
            "<" => {
                let storage = Storage::of_cast(self.word_at(self.at));
                if storage.is_none() && self.word_at(self.at) != "NODTF" {
                    return Err(self.expected("a cast"));
                }
                self.at += 1;
                self.require(&[">"])?;
                Expression::Cast(storage, self.nested(Self::operand)?.into())
            }
            "COL" => {
                let number = self.column_number()?;
                self.logic.columns_read.push(number);
                Expression::Column(number)
            }
            "THEN" | "ELSE" | "ENDIF" => return self.unexpected("a value"),
            _ if !word.starts_with(char::is_alphabetic) => return self.unexpected("a value"),
            _ if self.eat(&["("]).is_none() => Expression::Word(word),
            _ => {
                self.logic.has_prior |= word == "PRIOR";
                let mut arguments = Vec::new();
                while self.eat(&[")"]).is_none() {
                    if !arguments.is_empty() {
                        self.require(&[",", ")"])?;
                    }
                    arguments.push(self.expression()?);
                }
                Expression::Call(word, arguments)
            }
        })
    }

    fn reference(&mut self) -> Outcome<Reference> {
        let Some(Token::Name(name)) = self.next() else {
            return self.unexpected("a name in braces");
        };
        let date =
            self.eat(&[","]).map(|_| self.nested(Self::operand).map(Box::new)).transpose()?;
        let mut symbols = Vec::new();
        while self.eat(&[";", ","]).is_some() {
            self.require(&["$"])?;
            let Some(Token::Word(symbol)) = self.next() else {
                return self.unexpected("a symbol's name");
            };
            self.require(&["="])?;
            symbols.push((symbol, self.nested(Self::operand)?));
        }
        self.require(&["}"]).map(|_| Reference { name, date, symbols })
    }
}
