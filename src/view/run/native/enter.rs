//! Decides whether a fusion, or the body of a loop, is interpreted or compiled.

use std::sync::atomic::Ordering;

use super::code::{Body, Code, Obstacle, host};
use super::lower::{Unit, lower};
use super::scales::Scales;
use crate::error::Error;
use crate::view::Compilation;
use crate::view::fault::FaultResult;
use crate::view::program::Statement;
use crate::view::run::fusion::Fusion;
use crate::view::run::machine::{Flow, Machine};
use crate::view::run::outside::Outside;

/// Compiling a statement costs about as much as interpreting it this many times.
const RUNS_BEFORE_COMPILING: u32 = 5000;
/// The time to compile grows faster than the code's length, so anything longer is interpreted.
const MAX_INSTRUCTIONS: usize = 100_000;

impl<'a> Machine<'a> {
    /// Runs each view of `fusion` on the record in its input's slot.
    #[inline(always)]
    pub fn run_fusion(
        &mut self,
        fusion: &'a Fusion<'a>,
        outside: &mut dyn Outside<'a>,
    ) -> FaultResult<()> {
        self.run_unit(fusion.members[0].counter, Unit::Fusion(fusion), outside).map(drop)
    }

    /// Runs the body of the loop whose turns are counted by `counter`.
    #[inline(always)]
    pub fn run_loop_body(
        &mut self,
        counter: usize,
        block: &'a [Statement],
        outside: &mut dyn Outside<'a>,
    ) -> FaultResult<Flow> {
        self.run_unit(counter, Unit::LoopBody(block), outside)
    }

    #[inline(always)]
    fn run_unit(
        &mut self,
        counter: usize,
        unit: Unit<'a>,
        outside: &mut dyn Outside<'a>,
    ) -> FaultResult<Flow> {
        let body = &self.stage.bodies.by_counter[counter];
        match body.code.get() {
            Some(Ok(code)) => self.call_compiled(code, outside),
            _ => self.run_uncompiled(body, unit, outside),
        }
    }

    #[inline(never)]
    fn run_uncompiled(
        &mut self,
        body: &'a Body,
        unit: Unit<'a>,
        outside: &mut dyn Outside<'a>,
    ) -> FaultResult<Flow> {
        let options = &self.stage.run.options;
        let is_due = match options.compilation {
            _ if options.trace.is_some() => false,
            Compilation::Never => false,
            Compilation::Always => true,
            Compilation::WhenWorthwhile => {
                body.code.get().is_none()
                    && body.interpreted_runs.fetch_add(1, Ordering::Relaxed)
                        == RUNS_BEFORE_COMPILING
            }
        };
        match (is_due.then(|| body.code.get_or_init(|| self.compile(unit))), unit) {
            (Some(Ok(code)), _) => self.call_compiled(code, outside),
            (Some(Err(Obstacle::Host(why))), _) if options.compilation == Compilation::Always => {
                let reason = format!("views cannot be compiled to machine code here: {why}");
                let way_out = "unset KEYROLL_JIT, and they are interpreted";
                Err(Error::refused(reason, way_out.to_owned()).into())
            }
            (_, Unit::Fusion(fusion)) => {
                self.interpret_fusion(fusion, outside).map(|()| Flow::Continue)
            }
            (_, Unit::LoopBody(block)) => self.block(block, outside),
        }
    }

    fn compile(&self, unit: Unit<'a>) -> Result<Box<Code>, Obstacle> {
        let stage = self.stage;
        let scales = stage.bodies.scales.get_or_init(|| Scales::of(stage.run.program));
        let host = host().map_err(Obstacle::Host)?;
        let (function, references) =
            lower(unit, self.is_replay, stage, scales, host.default_call_conv());
        if function.dfg.num_insts() > MAX_INSTRUCTIONS {
            return Err(Obstacle::TooLong);
        }
        Code::new(host, function, references).map(Box::new).map_err(Obstacle::Host)
    }
}
