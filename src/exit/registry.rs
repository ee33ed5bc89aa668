//! The Rust exits that a program has registered.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::declaration::ExitKind;
use super::foreign::Foreign;
use super::traits::{Exit, IdentifyExit, LookupExit, SourceExit, WriteExit};

/// One instance of an exit, of any kind.
pub(super) enum Callee {
    Source(Box<dyn SourceExit>),
    Identify(Box<dyn IdentifyExit>),
    Lookup(Box<dyn LookupExit>),
    Write(Box<dyn WriteExit>),
    Foreign(Box<Foreign>),
}

impl Callee {
    pub(super) fn exit(&mut self) -> &mut dyn Exit {
        match self {
            Self::Source(exit) => &mut **exit,
            Self::Identify(exit) => &mut **exit,
            Self::Lookup(exit) => &mut **exit,
            Self::Write(exit) => &mut **exit,
            Self::Foreign(exit) => &mut **exit,
        }
    }
}

/// A function that makes instances of one exit.
pub(super) type Factory = Arc<dyn Fn() -> Callee + Send + Sync>;

/// The Rust exits that a job can call, each by the name of its table. The function that is given
/// makes an instance; an exit with `threads = "many"` gets one for each worker.
#[derive(Clone, Default)]
pub struct Exits(BTreeMap<String, (ExitKind, Factory)>);

impl Exits {
    fn add(
        &mut self,
        name: &str,
        kind: ExitKind,
        make: impl Fn() -> Callee + Send + Sync + 'static,
    ) {
        self.0.insert(name.to_ascii_lowercase(), (kind, Arc::new(make)));
    }

    /// The factory of the exit with this name, if it is of this kind.
    pub(super) fn factory(&self, name: &str, kind: ExitKind) -> Option<Factory> {
        let (registered_kind, factory) = self.0.get(&name.to_ascii_lowercase())?;
        (*registered_kind == kind).then(|| Arc::clone(factory))
    }

    /// Registers a source exit.
    pub fn source<E: SourceExit + 'static>(
        &mut self,
        name: &str,
        make: impl Fn() -> E + Send + Sync + 'static,
    ) {
        self.add(name, ExitKind::Source, move || Callee::Source(Box::new(make())));
    }

    /// Registers an identify exit.
    pub fn identify<E: IdentifyExit + 'static>(
        &mut self,
        name: &str,
        make: impl Fn() -> E + Send + Sync + 'static,
    ) {
        self.add(name, ExitKind::Identify, move || Callee::Identify(Box::new(make())));
    }

    /// Registers a lookup exit.
    pub fn lookup<E: LookupExit + 'static>(
        &mut self,
        name: &str,
        make: impl Fn() -> E + Send + Sync + 'static,
    ) {
        self.add(name, ExitKind::Lookup, move || Callee::Lookup(Box::new(make())));
    }

    /// Registers a write exit.
    pub fn write<E: WriteExit + 'static>(
        &mut self,
        name: &str,
        make: impl Fn() -> E + Send + Sync + 'static,
    ) {
        self.add(name, ExitKind::Write, move || Callee::Write(Box::new(make())));
    }
}

impl fmt::Debug for Exits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
