//! Random views, as trees and as text. Every record has the layout of [`COPYBOOK`].

use std::fmt;

use fastrand::Rng;

pub const COPYBOOK: &str = "01 R. 05 K PIC 99. 05 S PIC 9. 05 D PIC 9(8). 05 F PIC X. 05 T PIC XX. 05 N PIC S9(5)V99 COMP-3.";
pub const ENTITIES: [&str; 4] = ["snapshot", "current", "event", "virtual"];
pub const TEXTS: [&str; 5] = ["", "a", "B", "1", "aB"];
pub const DATES: [i64; 4] = [20_260_101, 20_260_201, 20_260_303, 20_270_101];

/// The KEEP that lives through the run, and the one that is PER KEY.
pub const KEEPS: [&str; 2] = ["carried", "own"];

pub enum Number {
    Cents(i64),
    /// Of the input (""), of the prior record, or of a lookup.
    Field(String, char),
    Variable,
    /// One of [`KEEPS`].
    Kept(usize),
    Binary(Box<Number>, char, Box<Number>),
    Rounded(Box<Number>, u32),
}

pub enum Test {
    Below(Number, Number),
    TextBelow(String, &'static str),
    Found(String),
}

pub struct Search {
    pub alias: String,
    pub source: String,
    pub key: Option<i64>,
    pub as_of: Option<i64>,
}

pub enum Statement {
    SkipIf(Test),
    If(Test, Vec<Statement>, Vec<Statement>),
    Let(Number),
    Keep(usize, Number),
    Lookup(Search),
    ForEach(Search, Vec<Statement>),
    /// A copy of a record with the input's K, and this S, F and N.
    Write {
        to: String,
        from: String,
        sub_key: i64,
        deletes: bool,
        amount: Number,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    Start,
    /// The fields K, S or both.
    Break(&'static str),
    End,
}

pub struct View {
    pub name: String,
    pub source: String,
    pub scope: &'static str,
    /// It turns a record away before any AT block sees it.
    pub skip: Option<Test>,
    pub body: Vec<Statement>,
    pub keeps: Vec<usize>,
    pub at_blocks: Vec<(Occasion, Vec<Statement>)>,

    /// It ends by adding this to a summary, grouped by S.
    pub summed: Option<Number>,
    /// It only selects, looks up and adds up.
    pub is_report: bool,
    pub needs: Vec<String>,
    pub writes: Vec<String>,
}

pub struct Maker<'a> {
    pub random: &'a mut Rng,
    pub view: View,
    pub searchable: Vec<String>,
    pub writable: Vec<String>,
    pub aliases: Vec<String>,
}

impl Maker<'_> {
    fn record(&mut self) -> String {
        let has_prior = !self.view.is_report && !self.view.source.starts_with(['p', 't']);
        let own = ["", "prior"].into_iter().take(1 + usize::from(has_prior)).map(String::from);
        self.random.choice(own.chain(self.aliases.clone()).collect::<Vec<_>>()).unwrap()
    }

    pub fn number(&mut self, depth: u8) -> Number {
        match self.random.u8(..if depth == 0 { 4 } else { 8 }) {
            0 if !self.view.keeps.is_empty() && self.random.bool() => self.kept(),
            0 => Number::Cents(self.random.i64(-999..999)),
            1 if !self.view.is_report => Number::Variable,
            1..=3 => Number::Field(self.record(), self.random.choice(['S', 'N', 'N']).unwrap()),
            4 => Number::Rounded(self.number(depth - 1).into(), self.random.u32(..3)),
            _ => Number::Binary(
                self.number(depth - 1).into(),
                self.random.choice(['+', '-', '*', '/']).unwrap(),
                self.number(0).into(),
            ),
        }
    }

    fn kept(&mut self) -> Number {
        Number::Kept(*self.random.choice(&self.view.keeps).unwrap())
    }

    /// Gives the view KEEPs and AT blocks, which a sharded roll can run unless `is_in_order`.
    pub fn add_state(&mut self, is_in_order: bool) {
        use Occasion::{Break, End, Start};
        let has_key = ENTITIES.contains(&&*self.view.source);
        self.view.skip = self.random.bool().then(|| self.test());
        self.view.keeps =
            [is_in_order.then_some(0), has_key.then_some(1)].into_iter().flatten().collect();
        if self.view.keeps.is_empty() {
            return;
        }
        let choices = [
            &[][..],
            &[Break("K")],
            &[Break("KS"), Break("K")],
            &[Start, Break("S"), End],
            &[Break("K"), End],
        ];
        for &occasion in choices[self.random.usize(..if is_in_order { 5 } else { 3 })] {
            let seen = if matches!(occasion, Break(_)) { self.kept() } else { Number::Kept(0) };
            let to = self.writable[0].clone();
            self.view.writes.push(to.clone());
            let amount = Number::Binary(seen.into(), '+', Number::Field(String::new(), 'N').into());
            let mut body = vec![Statement::Write {
                to,
                from: String::new(),
                sub_key: 9,
                deletes: false,
                amount,
            }];
            body.extend(
                (is_in_order && self.random.bool()).then_some(Statement::Keep(0, Number::Cents(7))),
            );
            self.view.at_blocks.push((occasion, body));
        }
    }

    fn test(&mut self) -> Test {
        match (self.random.u8(..3), self.random.choice(self.aliases.clone())) {
            (0, Some(alias)) => Test::Found(alias),
            (1, _) => Test::TextBelow(self.record(), self.random.choice(TEXTS).unwrap()),
            _ => {
                let depth = u8::from(!self.view.is_report);
                Test::Below(self.number(depth), self.number(depth))
            }
        }
    }

    fn search(&mut self, is_lookup: bool) -> Search {
        let sources = self.searchable.iter().filter(|source| is_lookup || !source.starts_with('t'));
        let source = self.random.choice(sources.collect::<Vec<_>>()).unwrap().clone();
        let needs_key = is_lookup && !ENTITIES.contains(&&*source);
        let key = (!source.starts_with('t') && (needs_key || self.random.bool()))
            .then(|| self.random.i64(0..3));
        let as_of = self
            .random
            .choice(DATES)
            .filter(|_| ["snapshot", "rows"].contains(&&*source) && self.random.bool());
        self.view.needs.push(source.clone());
        Search { alias: format!("a{}", self.view.needs.len()), source, key, as_of }
    }

    pub fn block(&mut self, depth: u8) -> Vec<Statement> {
        (0..self.random.u8(1..3 + depth)).map(|_| self.statement(depth)).collect()
    }

    fn statement(&mut self, depth: u8) -> Statement {
        let kinds = if self.view.is_report {
            4
        } else if depth == 0 {
            8
        } else {
            11
        };
        match self.random.u8(..kinds) {
            kind @ (0 | 1)
                if !self.view.keeps.is_empty()
                    && (kind == 1 || !self.view.at_blocks.is_empty()) =>
            {
                let keep = *self.random.choice(&self.view.keeps).unwrap();
                Statement::Keep(
                    keep,
                    Number::Binary(Number::Kept(keep).into(), '+', self.number(1).into()),
                )
            }
            kind @ (0 | 1) if kind == 0 || self.view.is_report => Statement::SkipIf(self.test()),
            1 => Statement::Let(self.number(2)),
            2 | 3 => {
                let search = self.search(true);
                self.aliases.push(search.alias.clone());
                Statement::Lookup(search)
            }
            8 => Statement::If(self.test(), self.block(depth - 1), self.block(depth - 1)),
            9 | 10 => {
                let search = self.search(false);
                self.aliases.push(search.alias.clone());
                let body = self.block(depth - 1);
                self.aliases.retain(|alias| *alias != search.alias);
                Statement::ForEach(search, body)
            }
            _ => self.write(),
        }
    }

    /// Small enough that any sum of it fits.
    pub fn addend(&mut self) -> Number {
        let operator = self.random.choice(['+', '-', '*']).unwrap();
        Number::Binary(self.number(0).into(), operator, Number::Field(self.record(), 'S').into())
    }

    fn write(&mut self) -> Statement {
        let to = self.random.choice(&self.writable).unwrap().clone();
        self.view.writes.push(to.clone());
        let from = Some(self.record()).filter(|from| from != "prior").unwrap_or_default();
        Statement::Write {
            to,
            from,
            sub_key: self.random.i64(0..3),
            deletes: self.random.u8(..6) == 0,
            amount: self.number(2),
        }
    }
}

fn field(record: &str, name: char) -> String {
    match record {
        "" => format!("{{{name}}}"),
        "prior" => format!("PRIOR({{{name}}})"),
        alias => format!("{{{alias}.{name}}}"),
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cents(cents) => write!(f, "{:.2}", *cents as f64 / 100.0),
            Self::Field(record, name) => f.write_str(&field(record, *name)),
            Self::Variable => f.write_str("{x}"),
            Self::Kept(keep) => write!(f, "{{{}}}", KEEPS[*keep]),
            Self::Binary(a, '/', b) => write!(f, "({a} / (ABS({b}) + 1))"),
            Self::Binary(a, operator, b) => write!(f, "({a} {operator} {b})"),
            Self::Rounded(number, decimals) => write!(f, "ROUNDED({number}, {decimals})"),
        }
    }
}

impl fmt::Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Below(a, b) => write!(f, "{a} < {b}"),
            Self::TextBelow(record, text) => write!(f, "{} < {text:?}", field(record, 'T')),
            Self::Found(alias) => write!(f, "ISFOUND({{{alias}}})"),
        }
    }
}

impl fmt::Display for Search {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} IN {}", self.alias, self.source)?;
        if let Some(key) = &self.key {
            write!(f, " KEY({key})")?;
        }
        if let Some(date) = &self.as_of {
            write!(f, " ASOF {date}")?;
        }
        Ok(())
    }
}

fn block(body: &[Statement]) -> String {
    let line = |statement: &Statement| match statement {
        Statement::SkipIf(test) => format!("SKIPIF({test})\n"),
        Statement::If(test, then, otherwise) => {
            format!("IF {test} THEN\n{}ELSE\n{}ENDIF\n", block(then), block(otherwise))
        }
        Statement::Let(number) => format!("LET x = ROUNDED(MOD({number}, 100), 3)\n"),
        Statement::Keep(keep, number) => format!("LET {} = MOD({number}, 100)\n", KEEPS[*keep]),
        Statement::Lookup(search) => format!("LOOKUP {search}\n"),
        Statement::ForEach(search, body) => format!("FOR EACH {search}\n{}ENDFOR\n", block(body)),
        Statement::Write { to, from, sub_key, deletes, amount } => {
            let medium = match &**to {
                entity if ENTITIES.contains(&entity) => "ENTITY",
                pipe if pipe.starts_with('p') => "PIPE",
                token if token.starts_with('t') => "TOKEN",
                _ => "FILE",
            };
            let from = if from.is_empty() { "INPUT" } else { from };
            let flag = if *deletes { "D" } else { "A" };
            format!(
                "RECORD event FROM {from} SET K = {{K}} SET S = {sub_key} SET F = {flag:?} SET N = MOD({amount}, 1000) - 500 WRITE(DEST={medium}={{{to}}})\n"
            )
        }
    };
    body.iter().map(line).collect()
}

impl fmt::Display for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let start = if self.is_report { "" } else { "LET x = 0" };
        writeln!(f, "VIEW {} READS {} {}\n{start}", self.name, self.source, self.scope)?;
        for &keep in &self.keeps {
            writeln!(f, "KEEP {} PIC S99V99 {}", KEEPS[keep], ["", "COMP-3 PER KEY"][keep])?;
        }
        self.skip.iter().try_for_each(|test| writeln!(f, "SKIPIF({test})"))?;
        writeln!(f, "{}", block(&self.body))?;
        for (at, (occasion, body)) in self.at_blocks.iter().enumerate() {
            let occasion = match occasion {
                Occasion::Start => "START".into(),
                Occasion::Break("KS") => "BREAK {K}, {S}".into(),
                Occasion::Break(field) => format!("BREAK {{{field}}}"),
                Occasion::End => "END".into(),
            };
            writeln!(
                f,
                "AT {occasion} PERFORM p{at} ENDAT PARAGRAPH p{at}\n{}ENDPARAGRAPH",
                block(body)
            )?;
        }
        if self.is_report
            && let Some(number) = &self.summed
        {
            writeln!(
                f,
                "COLUMN K PIC 99 MAX = {{K}} COLUMN S PIC 9 GROUP = {{S}} COLUMN D PIC 9(8) MIN = {{D}}"
            )?;
            writeln!(f, "COLUMN F PIC X CALC = \"R\" COLUMN T PIC XX GROUP = {{T}}")?;
            writeln!(f, "COLUMN N PIC S9(5)V99 COMP-3 SUM = {number}")?;
        } else if let Some(number) = &self.summed {
            writeln!(
                f,
                "COLUMN K PIC 99 LAST = {{K}} COLUMN S PIC 9 GROUP = {{S}} COLUMN D PIC 9(8) MIN = {{D}}"
            )?;
            writeln!(f, "COLUMN F PIC X FIRST = {{F}} COLUMN T PIC XX MAX = {{T}}")?;
            writeln!(f, "COLUMN N PIC S9(5)V99 COMP-3 SUM = MOD({number}, 2) - 1")?;
        }
        writeln!(f, "ENDVIEW")
    }
}
