//! Exits: users' code that the engine calls.
//!
//! `keyroll.toml` declares each as `[exit.NAME]`. One with a `library` is reached through the C
//! ABI of `include/keyroll_exit.h`. One without is a Rust type that implements the trait of its
//! kind, and is registered in [`Exits`]. Either is opened, called with a [`Call`], and closed.
//!
//! ```
//! use keyroll::Settings;
//! use keyroll::exit::{Call, Code, Exit, WriteExit};
//!
//! /// Drops the records that start with a space.
//! struct Filter;
//!
//! impl Exit for Filter {}
//!
//! impl WriteExit for Filter {
//!     fn write(&mut self, call: &mut Call) -> Code {
//!         if call.record[0] == 0x40 { Code::Skip } else { Code::GoOn }
//!     }
//! }
//!
//! let mut settings = Settings::default();
//! settings.exits.write("filter", || Filter);
//! ```

mod call;
pub(crate) mod crash;
mod foreign;
mod pool;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

pub(crate) use call::Buffers;
pub use call::{Action, Call, Code};
pub(crate) use pool::{Declaration, Instance, Kind, Pool};

/// What exits of every kind have. Each instance has its own state, and is never called by two
/// threads at once. An error or a panic ends the job with nothing committed.
pub trait Exit: Send {
    /// Comes before the first call, with the `parameter` of the exit's table.
    fn open(&mut self, _parameter: &str) -> Result<(), String> {
        Ok(())
    }

    /// Comes after the last call and before the commit, and also when the job has failed.
    fn close(&mut self) -> Result<(), String> {
        Ok(())
    }
}

/// Brings records from elsewhere than a file.
pub trait SourceExit: Exit {
    /// For an exit that `delivers` an entity: fills in the next [`Call::record`], in key order.
    /// [`Code::Skip`] says that there are no more.
    fn read(&mut self, _call: &mut Call) -> Code {
        Code::Skip
    }

    /// For any other: reads a fed key's buffer with [`Call::get`], and adds to it with
    /// [`Call::insert`], before the views run.
    fn add(&mut self, _call: &mut Call) -> Code {
        Code::GoOn
    }
}

/// Sees each record of a feed first.
pub trait IdentifyExit: Exit {
    /// May change [`Call::record`], [`Call::entity`] and [`Call::action`]. [`Code::Again`] takes the
    /// result and calls again with the same input; [`Code::Skip`] takes nothing.
    fn identify(&mut self, call: &mut Call) -> Code;
}

/// Answers a view's `LOOKUP`.
pub trait LookupExit: Exit {
    /// [`Call::record`] has the key, and takes the answer. [`Code::NOT_FOUND`] is a miss, and
    /// [`Code::Skip`] ends the view's work on its input record.
    fn lookup(&mut self, call: &mut Call) -> Code;
}

/// Stands between a view's `WRITE` and its destination.
pub trait WriteExit: Exit {
    /// May change [`Call::record`]. [`Code::Again`] writes it and calls again with the same input;
    /// [`Code::Skip`] writes nothing.
    fn write(&mut self, call: &mut Call) -> Code;
}

enum Callee {
    Source(Box<dyn SourceExit>),
    Identify(Box<dyn IdentifyExit>),
    Lookup(Box<dyn LookupExit>),
    Write(Box<dyn WriteExit>),
    Foreign(Box<foreign::Foreign>),
}

type Factory = Arc<dyn Fn() -> Callee + Send + Sync>;

/// The Rust exits that a job can call, each by the name of its table. The function that is given
/// makes an instance; an exit with `threads = "many"` gets one for each worker.
#[derive(Clone, Default)]
pub struct Exits(BTreeMap<String, (Kind, Factory)>);

impl Exits {
    fn add(&mut self, name: &str, kind: Kind, make: impl Fn() -> Callee + Send + Sync + 'static) {
        self.0.insert(name.to_ascii_lowercase(), (kind, Arc::new(make)));
    }

    /// Registers a source exit.
    pub fn source<E: SourceExit + 'static>(
        &mut self,
        name: &str,
        make: impl Fn() -> E + Send + Sync + 'static,
    ) {
        self.add(name, Kind::Source, move || Callee::Source(Box::new(make())));
    }

    /// Registers an identify exit.
    pub fn identify<E: IdentifyExit + 'static>(
        &mut self,
        name: &str,
        make: impl Fn() -> E + Send + Sync + 'static,
    ) {
        self.add(name, Kind::Identify, move || Callee::Identify(Box::new(make())));
    }

    /// Registers a lookup exit.
    pub fn lookup<E: LookupExit + 'static>(
        &mut self,
        name: &str,
        make: impl Fn() -> E + Send + Sync + 'static,
    ) {
        self.add(name, Kind::Lookup, move || Callee::Lookup(Box::new(make())));
    }

    /// Registers a write exit.
    pub fn write<E: WriteExit + 'static>(
        &mut self,
        name: &str,
        make: impl Fn() -> E + Send + Sync + 'static,
    ) {
        self.add(name, Kind::Write, move || Callee::Write(Box::new(make())));
    }
}

impl fmt::Debug for Exits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
