//! Ends a step: its summaries' rows are written, or handed from a shard to the process that ends it.

use super::keyed_rows::KeyedRows;
use super::machine::Machine;
use super::origin::RecordOrigin;
use super::outside::Outside;
use super::stage::Stage;
use crate::error::Result;
use crate::parallel::lock;
use crate::record::Gather;
use crate::view::fault::FaultResult;
use crate::view::program::Summary;

impl Stage<'_> {
    /// Hands `visit` the rows of summary number `number` so far, in group order.
    fn drain(
        &self,
        pooled: &mut [Vec<KeyedRows>],
        number: usize,
        visit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        self.spills[number]
            .finish(pooled.iter_mut().map(|all| std::mem::take(&mut all[number])), visit)
    }

    /// Ends a shard's part of the step: `save` gets each summary's number and unfinished rows.
    pub fn hand_over(self, mut save: impl FnMut(usize, &[u8]) -> Result<()>) -> Result<()> {
        let mut pooled = std::mem::take(&mut *lock(&self.accumulators));
        self.summaries()
            .try_for_each(|(number, _)| self.drain(&mut pooled, number, |row| save(number, row)))
    }

    /// Takes all rows of one summary that a shard has handed over.
    pub fn take_over(&self, number: usize, rows: &[u8]) -> Result<()> {
        self.spills[number].add_run(rows)
    }

    /// Runs what the views do after their last records.
    fn end_views(&self, outside: &mut Gather) -> Result<()> {
        if self.views_in_order().next().is_none() {
            return Ok(());
        }
        let mut machine = Machine::new(self, u64::MAX);
        machine.take_state(outside)?;
        let views =
            self.step.groups.iter().filter(|group| !group.is_replay).flat_map(|group| &group.views);
        for &id in views.filter(|&&id| !self.run.is_disabled(id)) {
            let view = &self.run.program.views[id];
            let trace = self.run.options.trace.as_ref().filter(|_| !view.lifecycle.end.is_empty());
            machine.traces_view =
                trace.is_some_and(|trace| trace.shows(None) && trace.shows_view(id));
            if machine.traces_view {
                outside.trace(&format!("view {} ends", view.name))?;
            }
            machine.end_view(view, outside)?;
        }
        machine.finish();
        Ok(())
    }

    /// Ends the views and writes the summaries' rows, once the step's input has ended.
    pub fn finish(self, mut outside: Gather) -> Result<()> {
        self.end_views(&mut outside)?;
        let mut pooled = std::mem::take(&mut *lock(&self.accumulators));
        let mut machine = Machine::new(&self, 0);
        for (number, summary) in self.summaries() {
            let mut rows = 0;
            self.drain(&mut pooled, number, |row| {
                rows += 1;
                if self.run.is_disabled(summary.view) {
                    return Ok(());
                }
                machine.frame.slots[summary.slot].copy(row);
                self.finish_row(summary, &mut machine, &mut outside)
            })?;
            if rows == 0 && summary.groups.is_empty() {
                machine.frame.start(summary.slot);
                self.finish_row(summary, &mut machine, &mut outside)?;
            }
        }
        machine.finish();
        outside.flush()
    }

    fn finish_row<'b>(
        &'b self,
        summary: &'b Summary,
        machine: &mut Machine<'b>,
        outside: &mut dyn Outside<'b>,
    ) -> Result<()> {
        let origin = |machine: &Machine| {
            let groups: Vec<_> = summary
                .groups
                .iter()
                .map(|(name, value)| format!("{name} {}", machine.frame.show(value)))
                .collect();
            let view = &self.run.program.views[summary.view].name;
            RecordOrigin {
                key: (!groups.is_empty()).then(|| groups.join(", ")),
                ..RecordOrigin::named(format!("a row of the summary `{view}`"))
            }
        };
        machine.traces_view = self
            .run
            .options
            .trace
            .as_ref()
            .is_some_and(|trace| trace.shows(None) && trace.shows_view(summary.view));
        let mut run = || -> FaultResult<bool> {
            if machine.traces_view {
                machine.trace_line(&origin(machine).to_string(), outside)?;
            }
            machine.block(&summary.finish, outside)?;
            machine.accept_record(outside)
        };
        run().map(drop).map_err(|fault| self.failed(*fault, origin(machine), outside))
    }
}
