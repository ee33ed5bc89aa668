//! `--trace`: each statement as it runs, with its values.

use super::frame::Frame;
use super::machine::{GoesOn, Machine};
use super::outside::Outside;
use crate::error::{Error, Result};
use crate::view::Program;
use crate::view::access::show_text;
use crate::view::fault::Ran;
use crate::view::program::{Outcome, Site, Statement, Value};

/// What to trace. An empty list allows all.
#[derive(Debug, Default)]
pub struct Trace {
    views: Vec<usize>,
    keys: Vec<Vec<u64>>,
}

impl Trace {
    /// Each of `subjects` is `view=NAME`, `key=A,B`, or either without its word. An empty one is all.
    pub fn new(program: &Program, subjects: &[String]) -> Result<Self> {
        let mut trace = Self::default();
        for subject in subjects.iter().filter(|subject| !subject.is_empty()) {
            let (word, rest) = subject
                .split_once('=')
                .filter(|(word, _)| ["view", "key"].contains(word))
                .unwrap_or(("", subject));
            match (word, program.view_named(rest), program.catalog.entities.first()) {
                ("" | "view", Ok(view), _) => trace.views.push(view),
                ("" | "key", _, Some(entity)) => {
                    let key = &entity.rules.key;
                    let values: Vec<_> =
                        rest.splitn(key.common_fields, ',').map(String::from).collect();
                    trace.keys.push(key.parse_common(&values).map_err(|problem| {
                        Error::refused(
                            format!("--trace {subject} is no view, and no common key: {problem}"),
                            None,
                        )
                    })?);
                }
                (_, unknown, _) => {
                    return Err(unknown.err().unwrap_or_else(|| {
                        Error::refused("there is no common key to trace", None)
                    }));
                }
            }
        }
        Ok(trace)
    }

    /// A file's record has no common key.
    pub(super) fn shows(&self, key: Option<&[u64]>) -> bool {
        self.keys.is_empty() || self.keys.iter().any(|wanted| Some(&**wanted) == key)
    }

    pub(super) fn shows_view(&self, view: usize) -> bool {
        self.views.is_empty() || self.views.contains(&view)
    }
}

impl Site {
    /// The statement on one line.
    pub fn text(&self) -> String {
        self.span.text().split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

impl Frame<'_> {
    pub fn show(&self, value: &Value) -> String {
        let shown = match value {
            Value::Number(number) => self.number(number).map(|value| value.to_string()),
            Value::Text(text) => {
                self.text(text).map(|text| show_text(&text, &self.run.program.catalog.codepage))
            }
            Value::Test(test) => self.test(test).map(|holds| holds.to_string()),
        };
        shown.unwrap_or_else(|_| "invalid".into())
    }
}

impl<'a> Machine<'a> {
    pub fn trace_line(&self, line: &str, outside: &mut impl Outside<'a>) -> Ran<()> {
        Ok(outside.trace(line)?)
    }

    #[cold]
    pub fn trace_view(&mut self, id: usize, outside: &mut impl Outside<'a>) -> Ran<()> {
        let (run, view) = (self.stage.run, &self.stage.run.program.views[id]);
        self.traces_view = run.options.trace.as_ref().is_some_and(|trace| trace.shows_view(id));
        if !self.traces_view {
            return Ok(());
        }
        let through = (view.uses.reads != self.reading.input)
            .then(|| format!("{}, from ", run.program.catalog.describe(view.uses.reads)));
        self.trace_line(
            &format!(
                "view {} reads {}{}",
                view.name,
                through.unwrap_or_default(),
                self.reading.name
            ),
            outside,
        )
    }

    /// The statement's text and the values that it reads, before it runs.
    fn opening(&self, site: &Site) -> String {
        let reads: Vec<_> = site
            .reads
            .iter()
            .map(|(name, value)| format!("{name} = {}", self.frame.show(value)))
            .collect();
        let reads =
            if reads.is_empty() { String::new() } else { format!("  [{}]", reads.join(", ")) };
        format!("{:5}  {}{reads}", site.span.line(), site.text())
    }

    fn outcome(&self, site: &Site) -> String {
        let outcome = match &site.outcome {
            Outcome::None => return String::new(),
            Outcome::Foreseen(test) => {
                self.frame.test(test).map_or("invalid".into(), |holds| holds.to_string())
            }
            Outcome::Stored(value) => self.frame.show(value),
            Outcome::Found(slot) => {
                if self.frame.slots[*slot].found { "found" } else { "not found" }.into()
            }
        };
        format!("  -> {outcome}")
    }

    #[cold]
    pub fn trace_site(&self, site: usize, outside: &mut impl Outside<'a>) -> Ran<()> {
        let site = &self.stage.run.program.sites[site];
        self.trace_line(&(self.opening(site) + &self.outcome(site)), outside)
    }

    #[cold]
    pub fn execute_traced(
        &mut self,
        statement: &'a Statement,
        outside: &mut impl Outside<'a>,
    ) -> GoesOn {
        let site = &self.stage.run.program.sites[statement.site];
        // A statement that has others in it, or sets them off, is shown before them.
        if matches!(site.outcome, Outcome::None | Outcome::Foreseen(_)) {
            self.trace_site(statement.site, outside)?;
            return self.execute(&statement.action, outside);
        }
        let opening = self.opening(site);
        let ran = self.execute(&statement.action, outside);
        let outcome = if ran.is_ok() { self.outcome(site) } else { "  -> failed".into() };
        self.trace_line(&(opening + &outcome), outside).and(ran)
    }
}
