//! Run-wide state, which the ranges of a step hand on in order.
//!
//! A range has its *turn* once all the earlier ones are done. Where it can, a machine does all else
//! first, and keeps the remainders of the views that need the state until then.

use super::machine::{Flow, Machine, Postponed};
use super::origin::RecordOrigin;
use super::outside::Outside;
use super::snapshot::Snapshots;
use super::stage::Turns;
use crate::error::Result;
use crate::ids::ViewId;
use crate::parallel::lock;
use crate::view::fault::FaultResult;
use crate::view::program::{Remainder, Routine, View};

/// With more than this waiting, as under a crowded key, a machine takes its turn early.
const MAX_POSTPONED: usize = 1 << 16;
const MAX_POSTPONED_BYTES: usize = 4 << 20;

impl<'a> Machine<'a> {
    #[inline]
    pub fn run_in_order(
        &mut self,
        rest: &'a Remainder,
        outside: &mut dyn Outside<'a>,
    ) -> FaultResult<Flow> {
        if self.has_turn {
            return self.run_loop_body(rest.routine.counter, &rest.routine.body, outside);
        }
        self.snapshots.take(&self.frame, &rest.locals, |lent| lent);
        self.postponed.push(Postponed { rest, source: self.source });
        Ok(Flow::Continue)
    }

    #[inline(always)]
    pub fn has_postponed_much(&self) -> bool {
        self.postponed.len() > MAX_POSTPONED || self.snapshots.copied_bytes() > MAX_POSTPONED_BYTES
    }

    /// Waits for the earlier ranges, takes over the state, and runs what was postponed. `origin`
    /// names the record of a fault.
    pub fn take_turn<O: Outside<'a>>(
        &mut self,
        outside: &mut O,
        origin: impl Fn(&Postponed<'a>, &[u8], &O) -> RecordOrigin<'a>,
    ) -> Result<()> {
        let stage = self.stage;
        if self.has_turn || stage.turns == Turns::None {
            return Ok(());
        }
        outside.flush()?;
        self.take_state(outside)?;
        let mut snapshots = std::mem::take(&mut self.snapshots);
        self.is_replay = false;
        for postponed @ Postponed { rest, .. } in std::mem::take(&mut self.postponed) {
            snapshots.restore(&mut self.frame, &rest.locals);
            match self.run_in_order(rest, outside) {
                Ok(flow) => self.counters[rest.skipped] += u64::from(flow == Flow::Stop),
                Err(fault) => {
                    let record = self.frame.slots[rest.locals.slots[0]].bytes();
                    return Err(stage.failed(*fault, origin(&postponed, record, outside), outside));
                }
            }
        }
        Ok(())
    }

    /// Takes the state from the last range, or else starts it.
    pub fn take_state(&mut self, outside: &mut dyn Outside<'a>) -> Result<()> {
        let stage = self.stage;
        self.has_turn = true;
        let Some(mut state) = lock(&stage.state).take() else {
            return stage.views_in_order().try_for_each(|view| {
                let started = self.block(&view.lifecycle.start, outside).map(drop);
                started.map_err(|fault| {
                    stage.failed(
                        *fault,
                        RecordOrigin::named(format!("the start of `{}`", view.name)),
                        outside,
                    )
                })
            });
        };
        stage
            .views_in_order()
            .for_each(|view| state.restore(&mut self.frame, &view.lifecycle.state));
        Ok(())
    }

    /// Leaves the state for the next range.
    pub fn hand_on_state(&self) {
        let mut state = Snapshots::default();
        self.stage
            .views_in_order()
            .for_each(|view| state.take(&self.frame, &view.lifecycle.state, |_| None));
        *lock(&self.stage.state) = Some(state);
    }

    /// Runs what `view` does after its last record.
    pub fn end_view(&mut self, view: &'a View, outside: &mut dyn Outside<'a>) -> Result<()> {
        let ended =
            self.block(&view.lifecycle.end, outside).and_then(|_| self.accept_record(outside));
        let origin = || RecordOrigin::named(format!("the end of `{}`", view.name));
        ended.map(drop).map_err(|fault| self.stage.failed(*fault, origin(), outside))
    }

    /// Runs what a fusion's views do before the records of a key, or after them.
    #[inline(never)]
    pub fn run_routines(
        &mut self,
        routines: &[(ViewId, &'a Routine)],
        outside: &mut dyn Outside<'a>,
    ) -> FaultResult<()> {
        let run = self.stage.run;
        for &(_, routine) in routines.iter().filter(|(view, _)| !run.is_disabled(*view)) {
            self.run_loop_body(routine.counter, &routine.body, outside)?;
            self.accept_record(outside)?;
        }
        Ok(())
    }
}
