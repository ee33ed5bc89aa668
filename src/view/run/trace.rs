//! `--trace`: each statement as it runs, with its values.

use super::frame::Frame;
use super::machine::{Flow, Machine};
use super::outside::Outside;

use crate::ids::ViewId;
use crate::view::access::show_text;
use crate::view::fault::FaultResult;
use crate::view::program::{Outcome, Site, Statement, Value};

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
    pub fn trace_line(&self, line: &str, outside: &mut dyn Outside<'a>) -> FaultResult<()> {
        Ok(outside.trace(line)?)
    }

    #[cold]
    pub fn trace_view(&mut self, id: ViewId, outside: &mut dyn Outside<'a>) -> FaultResult<()> {
        let run = self.stage.run;
        let view = &self.stage.run.program.views[id];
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
            Outcome::Condition(test) => {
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
    pub fn trace_site(&self, site: usize, outside: &mut dyn Outside<'a>) -> FaultResult<()> {
        let site = &self.stage.run.program.sites[site];
        self.trace_line(&(self.opening(site) + &self.outcome(site)), outside)
    }

    #[cold]
    pub fn execute_traced(
        &mut self,
        statement: &'a Statement,
        outside: &mut dyn Outside<'a>,
    ) -> FaultResult<Flow> {
        let site = &self.stage.run.program.sites[statement.site];
        // A statement that has others in it, or sets them off, is shown before them.
        if matches!(site.outcome, Outcome::None | Outcome::Condition(_)) {
            self.trace_site(statement.site, outside)?;
            return self.execute(&statement.action, outside);
        }
        let opening = self.opening(site);
        let ran = self.execute(&statement.action, outside);
        let outcome = if ran.is_ok() { self.outcome(site) } else { "  -> failed".into() };
        self.trace_line(&(opening + &outcome), outside).and(ran)
    }
}
