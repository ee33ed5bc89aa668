//! What `keyroll.toml` says about an exit.

use std::fmt;
use std::path::PathBuf;

use serde::Deserialize;

use crate::error::{Error, Result};
use crate::ids::EntityId;

/// The kinds of exit, with their numbers in the C ABI.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ExitKind {
    Source = 1,
    Identify,
    Lookup,
    Write,
}

impl fmt::Display for ExitKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// An `[exit.NAME]` table.
#[derive(Debug, Clone)]
pub struct Declaration {
    pub name: String,
    pub kind: ExitKind,
    /// The exit's library and entry point. A Rust exit has none.
    pub library: Option<(PathBuf, String)>,
    pub parameter: String,
    /// The exit is called from one thread, in key order.
    pub is_serial: bool,
    /// The exit gets and gives DISPLAY fields in ASCII, whatever the records' code page.
    pub is_ascii: bool,
    pub max_repeats: u32,
    /// The entities that the exit browses.
    pub reads: Vec<EntityId>,
    /// The entities that the exit gives records to.
    pub entities: Vec<EntityId>,
    /// The entity whose feed the exit delivers.
    pub delivers: Option<EntityId>,
}

impl Declaration {
    /// Whether this is a source exit that works on each fed key's buffer.
    pub fn adds_to_buffers(&self) -> bool {
        self.kind == ExitKind::Source && self.delivers.is_none()
    }

    /// The error for an exit that did what it must not, or gave up.
    #[cold]
    pub fn failed(&self, problem: impl Into<String>) -> Error {
        Error::system(
            format!("the exit `{}` failed", self.name),
            std::io::Error::other(problem.into()),
        )
    }

    #[inline]
    pub fn check_len(&self, record: &[u8], len: usize, of: &str) -> Result<()> {
        if record.len() == len {
            return Ok(());
        }
        Err(self
            .failed(format!("it gave a record of {} bytes, and {of} takes {len}", record.len())))
    }
}
