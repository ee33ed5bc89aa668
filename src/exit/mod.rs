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
mod declaration;
mod foreign;
mod pool;
mod registry;
mod traits;

pub(crate) use call::Buffers;
pub use call::{Action, Call, Code};
pub(crate) use declaration::{Declaration, ExitKind as Kind};
pub(crate) use foreign::EntryPoint;
pub(crate) use pool::{Instance, Pool, Pools};
pub use registry::Exits;
pub use traits::{Exit, IdentifyExit, LookupExit, SourceExit, WriteExit};
