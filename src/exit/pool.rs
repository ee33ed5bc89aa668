//! The instances of one exit during a job, and the checks on each call.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use typed_index_collections::TiSlice;

use super::call::{Call, Code};
use super::declaration::{Declaration, ExitKind};
use super::foreign::EntryPoint;
use super::registry::{Callee, Exits, Factory};
use crate::error::{Error, Result, grouped};
use crate::ids::{ExitId, ViewId};
use crate::parallel::lock;
use crate::parallel::watch::{Doing, Pulse};

/// One opened copy of an exit, with its own state.
pub struct Instance {
    callee: Callee,
    calls: u64,
    /// The pulse of the thread that has taken the instance.
    pulse: Arc<Pulse>,
}

/// The pool of each exit that this process calls.
pub type Pools<'a> = TiSlice<ExitId, Option<Pool<'a>>>;

/// The instances of one exit. A thread takes one, and gives it back.
pub struct Pool<'a> {
    pub declaration: &'a Declaration,
    id: ExitId,
    factory: Factory,
    idle: Mutex<Vec<Instance>>,
}

impl<'a> Pool<'a> {
    /// Finds the code of the exit `id`, and opens its first instance.
    pub fn open(id: ExitId, declaration: &'a Declaration, registered: &Exits) -> Result<Self> {
        let Declaration { name, kind, .. } = declaration;
        let factory = match (&declaration.library, registered.factory(name, *kind)) {
            (Some((path, symbol)), _) => {
                let pulse = Pulse::current();
                let kind = *kind;
                pulse.set_exit(id.into(), None);
                let entry =
                    pulse.during(Doing::Exit, || EntryPoint::load(declaration, path, symbol))?;
                Arc::new(move || Callee::Foreign(entry.instance(kind).into()))
            }
            (None, Some(factory)) => factory,
            (None, None) => {
                let reason = format!(
                    "the {kind} exit `{name}` has no `library`, and no Rust exit of that name and kind is registered"
                );
                return Err(Error::refused(reason, format!("set `library` under [exit.{name}]")));
            }
        };
        let pool = Self { declaration, id, factory, idle: Mutex::default() };
        pool.give_back(pool.take()?);
        Ok(pool)
    }

    /// An idle instance, or else a newly opened one.
    pub fn take(&self) -> Result<Instance> {
        let pulse = Pulse::current();
        if let Some(instance) = lock(&self.idle).pop() {
            return Ok(Instance { pulse, ..instance });
        }
        let open = || {
            let mut callee = (self.factory)();
            callee.exit().open(&self.declaration.parameter).map(|()| callee)
        };
        let callee = self.guarded(&pulse, None, |_| {}, open)?;
        Ok(Instance {
            callee: callee
                .map_err(|problem| self.declaration.failed(format!("when opened: {problem}")))?,
            calls: 0,
            pulse,
        })
    }

    pub fn give_back(&self, instance: Instance) {
        lock(&self.idle).push(instance);
    }

    /// Runs `work` with an instance that no other thread has meanwhile.
    pub fn with_instance<T>(&self, work: impl FnOnce(&mut Instance) -> Result<T>) -> Result<T> {
        let mut instance = self.take()?;
        let result = work(&mut instance);
        self.give_back(instance);
        result
    }

    /// Runs the exit's code, in sight of the monitor, and turns a panic into an error.
    #[inline]
    fn guarded<T>(
        &self,
        pulse: &Pulse,
        view: Option<ViewId>,
        describe: impl FnOnce(&Pulse),
        work: impl FnOnce() -> T,
    ) -> Result<T> {
        pulse.set_exit(self.id.into(), view.map(usize::from));
        describe(pulse);
        pulse
            .during(Doing::Exit, || catch_unwind(AssertUnwindSafe(work)))
            .map_err(|_| self.declaration.failed("it panicked"))
    }

    /// Calls `instance` for `view`, or for no view. `describe` tells a monitor the key or record.
    /// An answer that ends the job is an error.
    #[inline]
    pub fn call(
        &self,
        instance: &mut Instance,
        call: &mut Call,
        view: Option<ViewId>,
        describe: impl FnOnce(&Pulse),
    ) -> Result<Code> {
        let declaration = self.declaration;
        instance.calls += 1;
        let code =
            self.guarded(&instance.pulse, view, describe, || match &mut instance.callee {
                Callee::Source(exit) if declaration.delivers.is_some() => exit.read(call),
                Callee::Source(exit) => exit.add(call),
                Callee::Identify(exit) => exit.identify(call),
                Callee::Lookup(exit) => exit.lookup(call),
                Callee::Write(exit) => exit.write(call),
                Callee::Foreign(exit) => exit.call(call),
            })?;
        match (call.error.take(), code) {
            (Some(Error::Refused { reason, way_out: None }), _) => Err(declaration.failed(reason)),
            (Some(error), _) => Err(error),
            (None, Code::GoOn | Code::Skip) => Ok(code),
            (None, _) => self.check(code, call, view.is_some()).map(|()| code),
        }
    }

    /// Refuses an answer that ends the job, or that this exit may not give.
    fn check(&self, code: Code, call: &Call, has_view: bool) -> Result<()> {
        let Declaration { kind, is_serial, max_repeats, delivers, .. } = self.declaration;
        let is_repeat = *kind != ExitKind::Lookup && delivers.is_none();
        let problem = match code {
            Code::Again if is_repeat && call.repeat >= *max_repeats => {
                format!("it asked to be called again more than {} times for one record, its `max_repeats`", grouped((*max_repeats).into()))
            }
            Code::DisableView if !has_view => "it answered 12, and has no view to disable".into(),
            Code::DisableView if !is_serial => "it answered 12, which needs `threads = \"one\"` to take effect at one certain record".into(),
            Code::Abort if call.message.is_empty() => "it answered 16".into(),
            Code::Abort => call.message.escape_debug().to_string().replace("\\\"", "\"").replace("\\'", "'"),
            _ => return Ok(()),
        };
        Err(self.declaration.failed(problem))
    }

    /// Closes every instance, and returns how many calls they had.
    pub fn close(&self) -> Result<u64> {
        let close = |mut instance: Instance| {
            let closed =
                self.guarded(&Pulse::current(), None, |_| {}, || instance.callee.exit().close())?;
            closed
                .map(|()| instance.calls)
                .map_err(|problem| self.declaration.failed(format!("when closed: {problem}")))
        };
        let instances = std::mem::take(&mut *lock(&self.idle));
        instances.into_iter().map(close).collect::<Vec<_>>().into_iter().sum()
    }
}

impl Drop for Pool<'_> {
    /// Closes what a failed job left open. The job's own error is the one to report.
    fn drop(&mut self) {
        let _ = self.close();
    }
}
