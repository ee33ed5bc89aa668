//! What `keyroll.toml` says about an exit.

use std::fmt;
use std::path::PathBuf;

use serde::Deserialize;

use crate::error::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Source = 1,
    Identify,
    Lookup,
    Write,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// An `[exit.NAME]` table.
#[derive(Debug, Clone)]
pub struct Declaration {
    pub name: String,
    pub kind: Kind,
    /// Its library and its entry point. A Rust exit has none.
    pub library: Option<(PathBuf, String)>,
    pub parameter: String,
    /// It is called from one thread, in key order.
    pub is_serial: bool,
    pub max_repeats: u32,
    /// Entities, by position: those that it browses, those that it gives records to, and the one
    /// whose feed it delivers.
    pub reads: Vec<usize>,
    pub entities: Vec<usize>,
    pub delivers: Option<usize>,
}

impl Declaration {
    /// A source exit that works on each fed key's buffer.
    pub fn adds_to_buffers(&self) -> bool {
        self.kind == Kind::Source && self.delivers.is_none()
    }

    /// The exit did what it must not, or gave up.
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
