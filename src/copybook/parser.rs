//! Reads each sentence as one data description entry: a level, a name and clauses.

use super::class::{Sign, Usage};
use super::condition::{Literal, ValueRange};
use super::keywords::{CLAUSE_WORDS, is_clause_word, is_name};
use super::lexer::{Token, TokenKind};
use super::{constants, sql_types};
use crate::error::shortened;
use crate::source::{Diagnostic, Diagnostics, Span, suggest};

const MAX_ENTRIES: usize = 100_000;

/// A name with its qualifiers, innermost first: `A OF B`.
#[derive(Debug, Clone)]
pub struct QualifiedName {
    pub names: Vec<String>,
    pub span: Span,
}

#[derive(Debug)]
pub struct OccursClause {
    pub min: usize,
    pub max: usize,
    pub depending_on: Option<QualifiedName>,
}

#[derive(Debug, Default)]
pub struct Clauses {
    pub picture: Option<Token>,
    pub usage: Option<Usage>,
    pub sign: Option<Sign>,
    pub occurs: Option<OccursClause>,
    pub redefines: Option<Token>,
    pub renames: Option<(QualifiedName, Option<QualifiedName>)>,
    pub byte_length: Option<usize>,
    pub synchronized: bool,
    pub justified: bool,
    pub blank_when_zero: bool,
    pub values: Vec<ValueRange>,
    /// The clauses as they were written, without VALUE.
    pub words: Vec<String>,
}

/// One data description entry, as it was written.
#[derive(Debug)]
pub struct Entry {
    pub level: u8,
    /// The entry's name; `None` for FILLER.
    pub name: Option<String>,
    pub span: Span,
    pub clauses: Clauses,
    /// A mistake in the entry has been reported, so later passes report no more of them.
    pub broken: bool,
}

pub fn parse(tokens: &[Token], errors: &mut Diagnostics) -> Vec<Entry> {
    let tokens = constants::substitute(tokens);
    let sentences = tokens.split_inclusive(|token| token.kind == TokenKind::Period);
    let spelled_out =
        |sentence: &[Token]| sql_types::expand(sentence).unwrap_or_else(|| sentence.to_vec());
    let tokens: Vec<_> = sentences.flat_map(spelled_out).collect();
    let mut parser = Parser { tokens: &tokens, at: 0 };
    let mut entries = Vec::new();
    while let Some(first) = parser.peek() {
        if entries.len() + errors.len() >= MAX_ENTRIES {
            errors.push(
                first.span.error(format!("a copybook may have at most {MAX_ENTRIES} entries")),
            );
            break;
        }
        if parser.skip_non_entry() {
            continue;
        }
        match parser.head() {
            Ok(mut entry) => {
                if let Err(error) = parser.clauses(&mut entry.clauses) {
                    errors.push(error);
                    entry.broken = true;
                    parser.recover();
                }
                entries.push(entry);
            }
            Err(error) => {
                errors.push(error);
                parser.skip_sentence();
            }
        }
    }
    entries
}

type Parsed<T> = Result<T, Diagnostic>;

struct Parser<'a> {
    tokens: &'a [Token],
    at: usize,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Option<&'a Token> {
        self.tokens.get(self.at)
    }

    fn take_if(&mut self, wanted: impl FnOnce(&Token) -> bool) -> Option<&'a Token> {
        let token = self.peek().filter(|token| wanted(token))?;
        self.at += 1;
        Some(token)
    }

    fn eat(&mut self, keywords: &[&str]) -> bool {
        self.take_if(|token| keywords.iter().any(|keyword| token.is(keyword))).is_some()
    }

    fn expected(&self, what: &str) -> Diagnostic {
        match self.peek() {
            Some(token) => token.span.error(format!(
                "expected {what}, found `{}`",
                shortened(&token.text).escape_debug()
            )),
            None => self.tokens[self.at - 1].span.error(format!("expected {what} after this")),
        }
    }

    fn skip_sentence(&mut self) {
        while self.take_if(|token| token.kind != TokenKind::Period).is_some() {}
    }

    /// Goes on at the next entry, even if the broken one lacks its period.
    fn recover(&mut self) {
        if !self.at_entry() {
            self.skip_sentence();
        }
    }

    fn at_entry(&self) -> bool {
        let starts_line = |token: &Token| {
            let before = token.span.file.text[..token.span.range.start].chars().rev();
            !before.take(80).take_while(|c| *c != '\n').any(char::is_alphabetic)
        };
        self.peek().is_some_and(|token| level_of(token).is_some() && starts_line(token))
    }

    /// Skips what real copybooks hold between entries: listing controls, headings, embedded SQL.
    fn skip_non_entry(&mut self) -> bool {
        let heading = self
            .tokens
            .get(self.at + 1)
            .is_some_and(|next| next.is("SECTION") || next.is("DIVISION"));
        if self.eat(&["EXEC"]) {
            let rest = &self.tokens[self.at..];
            let Some(end) = rest.iter().position(|token| token.is("END-EXEC")) else {
                self.at -= 1;
                return false;
            };
            // An INCLUDE may bring fields with it, and so may a statement that has lost its END-EXEC.
            if rest[..end].iter().any(|token| token.is("INCLUDE") || token.is("EXEC")) {
                self.at -= 1;
                return false;
            }
            self.at += end + 1;
        } else if self.eat(&["TITLE"]) {
            self.take_if(|token| token.kind == TokenKind::Literal);
        } else if self.eat(&["FD", "SD"]) {
            // Its clauses have numbers too, but none that starts a line with 01.
            let in_clauses = |parser: &Self| {
                !(parser.at_entry() && parser.peek().is_some_and(|token| token.is("01")))
            };
            while in_clauses(self)
                && self.take_if(|token| token.kind != TokenKind::Period).is_some()
            {}
        } else if heading && self.peek().and_then(level_of).is_none() {
            self.skip_sentence();
        } else {
            return self.listing_control()
                || self.take_if(|token| token.kind == TokenKind::Period).is_some();
        }
        true
    }

    fn listing_control(&mut self) -> bool {
        self.eat(&["EJECT", "SKIP1", "SKIP2", "SKIP3"])
    }

    fn head(&mut self) -> Parsed<Entry> {
        let Some((token, level)) = self.peek().and_then(|token| Some((token, level_of(token)?)))
        else {
            return Err(self.expected("a level number (01 to 49, 66, 77, 78 or 88)"));
        };
        self.at += 1;
        let mut entry = Entry {
            level,
            name: None,
            span: token.span.clone(),
            clauses: Clauses::default(),
            broken: false,
        };
        // It is reported with the clauses, so that the entry still counts for its source format.
        if self.placeholder().is_some() {
            return Ok(entry);
        }
        if let Some(name) =
            self.take_if(|token| token.kind == TokenKind::Word && !is_clause_word(&token.text))
        {
            if !is_name(&name.text) {
                return Err(name.span.error(format!(
                    "`{}` is not a valid name",
                    shortened(&name.text).escape_debug()
                )));
            }
            entry.span = name.span.clone();
            entry.name = (!name.is("FILLER")).then(|| name.text.clone());
        }
        Ok(entry)
    }

    /// The error for a name with a part that the including program replaces, such as `'X'-NAME` or `(TAG)-NAME`.
    fn placeholder(&self) -> Option<Diagnostic> {
        self.peek()
            .filter(|first| first.kind != TokenKind::Period && !is_clause_word(&first.text))?;
        let mut name = self.tokens[self.at..]
            .iter()
            .enumerate()
            .take_while(|(at, token)| *at == 0 || token.glued && token.kind != TokenKind::Period);
        let (token, tag) = name.find_map(|(_, token)| match token.kind {
            TokenKind::Literal => Some((token, format!("'{}'", token.text))),
            _ => Some((token, format!("({})", token.text.split_once('(')?.1.split_once(')')?.0))),
        })?;
        let help = format!(
            "say what it stands for with --replace \"{}=WS\", or under `replace` in keyroll.toml",
            shortened(&tag).escape_debug().to_string().replace("\\'", "'")
        );
        Some(
            token
                .span
                .error("this name has a placeholder, which a program's COPY would replace")
                .help(help),
        )
    }

    fn clauses(&mut self, clauses: &mut Clauses) -> Parsed<()> {
        self.placeholder().map_or(Ok(()), Err)?;
        while let Some(token) = self.peek().filter(|token| token.kind != TokenKind::Period) {
            let start = self.at;
            let repeated = if self.eat(&["PIC", "PICTURE"]) {
                clauses.picture.replace(self.picture()?).is_some()
            } else if self.eat(&["USAGE", "GROUP-USAGE"]) || Usage::named(&token.text).is_some() {
                clauses.usage.replace(self.usage()?).is_some()
            } else if self.eat(&["OCCURS"]) {
                clauses.occurs.replace(self.occurs()?).is_some()
            } else if self.eat(&["REDEFINES"]) {
                clauses.redefines.replace(self.name()?.clone()).is_some()
            } else if self.eat(&["RENAMES"]) {
                let first = self.reference()?;
                let last = self.eat(&["THRU", "THROUGH"]).then(|| self.reference()).transpose()?;
                clauses.renames.replace((first, last)).is_some()
            } else if self.eat(&["SIGN"]) || token.is("LEADING") || token.is("TRAILING") {
                clauses.sign.replace(self.sign()?).is_some()
            } else if self.eat(&["VALUE", "VALUES"]) {
                !std::mem::replace(&mut clauses.values, self.values()?).is_empty()
            } else {
                self.flag(clauses, token)?;
                false
            };
            if repeated {
                return Err(token.span.error("the entry already has this clause"));
            } else if !token.is("VALUE") && !token.is("VALUES") {
                clauses
                    .words
                    .extend(self.tokens[start..self.at].iter().map(|word| word.text.clone()));
            }
        }
        Ok(())
    }

    /// Reads a clause that has no operands.
    fn flag(&mut self, clauses: &mut Clauses, token: &Token) -> Parsed<()> {
        if self.eat(&["SYNC", "SYNCHRONIZED", "SYNCHRONISED"]) {
            self.eat(&["LEFT", "RIGHT"]);
            clauses.synchronized = true;
        } else if self.eat(&["JUST", "JUSTIFIED"]) {
            self.eat(&["RIGHT"]);
            clauses.justified = true;
        } else if self.eat(&["BLANK"]) {
            self.eat(&["WHEN"]);
            if !self.eat(&["ZERO", "ZEROS", "ZEROES"]) {
                return Err(self.expected("ZERO"));
            }
            clauses.blank_when_zero = true;
        } else if token.is("DATE")
            && self.tokens.get(self.at + 1).is_some_and(|next| next.is("FORMAT"))
        {
            self.at += 2;
            self.eat(&["IS"]);
            self.name()?;
        } else if self.eat(&["BYTE-LENGTH"]) {
            self.eat(&["IS"]);
            clauses.byte_length = Some(self.count()?);
        } else if token.is("DYNAMIC") {
            return Err(token.span.error(format!("{} is not supported", token.text)));
        } else if self.at_entry() {
            return Err(self.tokens[self.at - 1].span.error("a period is missing after this"));
        } else if !self.eat(&["IS", "EXTERNAL", "GLOBAL", "VOLATILE", "NATIVE"])
            && !self.listing_control()
        {
            let known = CLAUSE_WORDS.iter().copied().chain(Usage::names());
            return Err(self.expected("a clause or a period").help(suggest(&token.text, known)));
        }
        Ok(())
    }

    fn picture(&mut self) -> Parsed<Token> {
        self.eat(&["IS"]);
        let word =
            self.take_if(|token| token.kind == TokenKind::Word && !is_clause_word(&token.text));
        let mut picture = word.ok_or_else(|| self.expected("a picture string"))?.clone();
        // `X (10)` is not standard, but people write it and it can mean only one thing.
        while let Some(count) =
            self.take_if(|token| token.kind == TokenKind::Word && token.text.starts_with('('))
        {
            picture.text.push_str(&count.text);
            picture.span.extend_to(&count.span);
        }
        Ok(picture)
    }

    fn usage(&mut self) -> Parsed<Usage> {
        self.eat(&["IS"]);
        if self.eat(&["OBJECT"]) && self.eat(&["REFERENCE"]) {
            // The class's name is optional.
            let _ = self.name();
            return Ok(Usage::Pointer(4));
        }
        let word = self.peek().map_or("", |token| &token.text);
        let usage = Usage::named(word)
            .ok_or_else(|| self.expected("a usage").help(suggest(word, Usage::names())))?;
        self.at += 1;
        Ok(usage)
    }

    fn sign(&mut self) -> Parsed<Sign> {
        self.eat(&["IS"]);
        let leading = self.eat(&["LEADING"]);
        if !leading && !self.eat(&["TRAILING"]) {
            return Err(self.expected("LEADING or TRAILING"));
        }
        let separate = self.eat(&["SEPARATE"]);
        if separate {
            self.eat(&["CHARACTER"]);
        }
        Ok(Sign { leading, separate })
    }

    fn occurs(&mut self) -> Parsed<OccursClause> {
        let first = self.count()?;
        let second = self.eat(&["TO"]).then(|| self.count()).transpose()?;
        let bound = &self.tokens[self.at - 1].span;
        let max = second.unwrap_or(first);
        if max == 0 || first > max {
            return Err(bound
                .error("a table's largest size must be at least 1, and not below its smallest"));
        }
        self.eat(&["TIMES"]);
        let mut depending_on = None;
        loop {
            if self.eat(&["DEPENDING"]) {
                self.eat(&["ON"]);
                depending_on = Some(self.reference()?);
            } else if self.eat(&["ASCENDING", "DESCENDING", "INDEXED"]) {
                while self.eat(&["KEY", "IS", "BY"]) {}
                self.name()?;
                while self.name().is_ok() {}
            } else {
                break;
            }
        }
        if second.is_some() && depending_on.is_none() {
            return Err(bound.error("a table with a range of sizes needs DEPENDING ON"));
        }
        let min = if second.is_some() || depending_on.is_none() { first } else { 0 };
        Ok(OccursClause { min, max, depending_on })
    }

    fn count(&mut self) -> Parsed<usize> {
        let digits = self.take_if(|token| {
            token.kind == TokenKind::Word && token.text.bytes().all(|b| b.is_ascii_digit())
        });
        // A count too large to hold is also too large for a record, which `place` reports.
        Ok(digits
            .ok_or_else(|| {
                let help = self.peek().and_then(|token| constants::advice(&token.text));
                self.expected("a number of entries").help(help)
            })?
            .text
            .parse()
            .unwrap_or(usize::MAX))
    }

    fn name(&mut self) -> Parsed<&'a Token> {
        self.take_if(|token| {
            token.kind == TokenKind::Word && is_name(&token.text) && !is_clause_word(&token.text)
        })
        .ok_or_else(|| self.expected("a name"))
    }

    fn reference(&mut self) -> Parsed<QualifiedName> {
        let first = self.name()?;
        let mut reference =
            QualifiedName { names: vec![first.text.clone()], span: first.span.clone() };
        while self.eat(&["OF", "IN"]) {
            reference.names.push(self.name()?.text.clone());
        }
        Ok(reference)
    }

    fn values(&mut self) -> Parsed<Vec<ValueRange>> {
        self.eat(&["IS", "ARE"]);
        let start = self.at;
        let mut values = Vec::<ValueRange>::new();
        loop {
            let through = self.eat(&["THRU", "THROUGH"]);
            let all = self.eat(&["ALL"]);
            let when_false = self.eat(&["WHEN", "FALSE"]);
            while when_false && self.eat(&["SET", "TO", "FALSE", "IS"]) {}
            // Without this, an entry after a missing period would pass for more values.
            let named_next = self.tokens.get(self.at + 1).is_some_and(|next| {
                next.kind == TokenKind::Word && Literal::of(next, false).is_none()
            });
            let next_entry = self.at > start
                && !(through || all)
                && named_next
                && self.at_entry()
                && !self.range_follows();
            let literal = self.peek().and_then(|token| Literal::of(token, all));
            let Some(literal) = literal.filter(|_| !next_entry) else {
                let is_lacking = through || all || values.is_empty();
                return if is_lacking { Err(self.expected("a value")) } else { Ok(values) };
            };
            self.at += 1;
            match values.last_mut() {
                _ if when_false => {}
                Some(range) if through => range.last = Some(literal),
                _ => values.push(ValueRange { first: literal, last: None }),
            }
        }
    }

    fn range_follows(&self) -> bool {
        self.tokens.get(self.at + 1).is_some_and(|next| next.is("THRU") || next.is("THROUGH"))
    }
}

fn level_of(token: &Token) -> Option<u8> {
    let digits =
        token.kind == TokenKind::Word && token.text.len() <= 2 && !token.text.starts_with('+');
    token.text.parse().ok().filter(|level| digits && matches!(level, 1..=49 | 66 | 77 | 88))
}
