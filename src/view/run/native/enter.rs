//! Decides whether a body is interpreted or compiled.

use std::sync::atomic::Ordering;

use super::code::{Body, Code, Obstacle, host};
use super::lower::lower;
use super::scales::Scales;
use crate::error::Error;
use crate::view::Compilation;
use crate::view::fault::FaultResult;
use crate::view::program::Statement;
use crate::view::run::machine::{Flow, Machine};
use crate::view::run::outside::Outside;

/// Compiling a statement costs about as much as interpreting it this many times.
const RUNS_BEFORE_COMPILING: u32 = 5000;
/// The time to compile a body grows faster than its length, so a longer one is interpreted.
const MAX_INSTRUCTIONS: usize = 100_000;

impl<'a> Machine<'a> {
    /// Runs the body of a view or a loop, whose runs are counted by `counter`.
    #[inline(always)]
    pub fn run_body(
        &mut self,
        counter: usize,
        block: &'a [Statement],
        outside: &mut dyn Outside<'a>,
    ) -> FaultResult<Flow> {
        let body = &self.stage.bodies.by_counter[counter];
        match body.code.get() {
            Some(Ok(code)) => self.call_compiled(code, outside),
            _ => self.run_uncompiled(body, block, outside),
        }
    }

    #[inline(never)]
    fn run_uncompiled(
        &mut self,
        body: &'a Body,
        block: &'a [Statement],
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
        if !is_due {
            return self.block(block, outside);
        }
        match body.code.get_or_init(|| self.compile(block)) {
            Ok(code) => self.call_compiled(code, outside),
            Err(Obstacle::Host(why)) if options.compilation == Compilation::Always => {
                let reason = format!("views cannot be compiled to machine code here: {why}");
                Err(Error::refused(
                    reason,
                    "unset KEYROLL_JIT, and they are interpreted".to_owned(),
                )
                .into())
            }
            Err(_) => self.block(block, outside),
        }
    }

    fn compile(&self, block: &'a [Statement]) -> Result<Box<Code>, Obstacle> {
        let stage = self.stage;
        let scales = stage.bodies.scales.get_or_init(|| Scales::of(stage.run.program));
        let host = host().map_err(Obstacle::Host)?;
        let (function, references) = lower(block, stage, scales, host.default_call_conv());
        if function.dfg.num_insts() > MAX_INSTRUCTIONS {
            return Err(Obstacle::TooLong);
        }
        Code::new(host, function, references).map(Box::new).map_err(Obstacle::Host)
    }
}
