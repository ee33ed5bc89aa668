//! One keyroll view while it is written: its lines, and what its logic can name.

use std::collections::HashMap;

use super::catalog::{Catalog, Dataset};
use super::column::{Column, Stored};
use super::names::{Names, one_line};
use super::operand::Operand;
use super::tables::{Outcome, Row};

/// The pictures of columns begin here, unless a name is longer.
const NAME_WIDTH: usize = 16;

/// A logical record that a view reads, or has looked up.
#[derive(Clone)]
pub struct Found<'t> {
    pub record: &'t Row,
    pub dataset: Dataset,
    /// The lookups that lead to it, its own last. The source record has none.
    pub lookups: Vec<String>,
}

pub struct Body<'c, 't> {
    pub catalog: &'c mut Catalog<'t>,
    /// The source record. The format phase has none.
    pub source: Option<Found<'t>>,
    /// What `COL.n` gives, for the columns so far.
    pub columns: Vec<Operand>,
    /// The names of its lookups and variables.
    pub names: Names,
    /// What each lookup path has found, by its name, date and symbols.
    pub found: HashMap<String, Found<'t>>,
    /// The variable that has each field of the prior record.
    pub priors: Vec<Prior>,
    /// Whether the variable for the fiscal date is set.
    pub has_fiscal_date: bool,
    text: String,
    /// The statements that the unit in hand needs before it.
    before: Vec<String>,
    unit: Vec<String>,
    depth: usize,
}

pub struct Prior {
    pub field: String,
    pub picture: String,
}

impl<'c, 't> Body<'c, 't> {
    pub fn new(catalog: &'c mut Catalog<'t>, source: Option<Found<'t>>, names: Names) -> Self {
        Self {
            catalog,
            source,
            columns: Vec::new(),
            names,
            found: HashMap::new(),
            priors: Vec::new(),
            has_fiscal_date: false,
            text: String::new(),
            before: Vec::new(),
            unit: Vec::new(),
            depth: 0,
        }
    }

    pub fn line(&mut self, line: impl AsRef<str>) {
        self.unit.push("  ".repeat(self.depth) + line.as_ref());
    }

    /// Adds a statement before the column, the filter or the record logic that is in hand.
    pub fn line_before(&mut self, line: String) {
        self.before.push(line);
    }

    pub fn comments(&mut self, comments: &[String]) {
        let lines =
            comments.iter().map(|text| one_line(text)).filter(|text| !text.trim().is_empty());
        self.before.extend(lines.map(|text| format!("' {}", text.trim())));
    }

    pub fn indented<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        let written = write(self);
        self.depth -= 1;
        written
    }

    /// Ends a column, a filter or the record logic.
    pub fn end_unit(&mut self) {
        for line in self.before.drain(..).chain(self.unit.drain(..)) {
            self.text.extend(["  ", &line, "\n"]);
        }
    }

    pub fn declare(&mut self, name: &str, clauses: &str, value: Option<&str>) {
        let value = value.map(|value| format!(" = {value}")).unwrap_or_default();
        self.line(format!("COLUMN {name:NAME_WIDTH$} {clauses}{value}"));
    }

    /// Declares a column that always gets `stored`.
    pub fn declare_with(&mut self, column: &Column, stored: Stored) -> Outcome<()> {
        let value = if let Stored::Value(value) = &stored { Some(&**value) } else { None };
        let is_blank = |value: &&str| value.len() > 1 && value.trim_matches(['"', ' ']).is_empty();
        self.declare(&column.name, &column.picture()?, value.filter(|value| !is_blank(value)));
        if value.is_none() {
            self.set(&column.name, stored);
        }
        Ok(())
    }

    pub fn set(&mut self, name: &str, stored: Stored) {
        match stored {
            Stored::Value(value) => self.line(format!("SET {name} = {value}")),
            Stored::Either(test, then, otherwise) => {
                self.choose(&test, name, Stored::Value(then), Some(Stored::Value(otherwise)))
            }
        }
    }

    /// Sets a column in one way if `test` holds, and perhaps in another if it does not.
    pub fn choose(&mut self, test: &str, name: &str, then: Stored, otherwise: Option<Stored>) {
        self.line(format!("IF {test} THEN"));
        self.indented(|body| body.set(name, then));
        if let Some(otherwise) = otherwise {
            self.line("ELSE");
            self.indented(|body| body.set(name, otherwise));
        }
        self.line("ENDIF");
    }

    /// Passes over all records after the first `limit` that come this far.
    pub fn limit(&mut self, limit: u64) {
        let count = self.names.claim("record-count");
        self.line(format!("KEEP {count} PIC 9(18)"));
        self.line(format!("LET {count} = {{{count}}} + 1"));
        self.line(format!("SKIPIF({{{count}}} > {limit})"));
    }

    pub fn finish(mut self, name: &str, reads: &str) -> String {
        self.end_unit();
        let mut text = format!("VIEW {name} READS {reads}\n");
        if !self.priors.is_empty() {
            let lines =
                |line: &dyn Fn(&Prior) -> String| self.priors.iter().map(line).collect::<String>();
            text += "  ' SAFR's PRIOR of the first record is that record itself.\n  KEEP has-prior PIC X = \"N\"\n";
            text += &lines(&|Prior { field, picture }| format!("  KEEP last-{field} {picture}\n"));
            text += "  IF {has-prior} = \"N\" THEN\n    LET has-prior = \"Y\"\n";
            text += &lines(&|Prior { field, .. }| format!("    LET last-{field} = {{{field}}}\n"));
            text += "  ENDIF\n";
            text += &lines(&|Prior { field, .. }| {
                format!(
                    "  LET prior-{field} = {{last-{field}}}\n  LET last-{field} = {{{field}}}\n"
                )
            });
            text.push('\n');
        }
        text + &self.text + "ENDVIEW\n"
    }
}

/// The test that all of `lookups` have found their records.
pub fn all_found(lookups: &[String]) -> String {
    let mut tests = Vec::new();
    for test in lookups.iter().map(|name| format!("ISFOUND({{{name}}})")) {
        if !tests.contains(&test) {
            tests.push(test);
        }
    }
    tests.join(" AND ")
}
