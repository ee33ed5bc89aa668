//! What stands for a sharded roll outside the store.

use std::path::{Path, PathBuf};

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::source;
use crate::store::plan_base;

/// A roll that has been cut into shards. It names files in the store, and is small enough to send
/// to every host. As JSON it is the PLAN file of the command line.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ShardPlan {
    /// The name of its files in the store.
    pub id: String,
    /// The repository's folder, as an absolute path.
    pub repository: PathBuf,
    /// The roll's date.
    pub date: Date,
    /// The number of shards.
    pub shards: usize,
    /// The supplement of its date, or 0 for the first roll, as which this roll was done before.
    /// Such a plan has nothing to do.
    pub repeats: Option<usize>,
    /// Where `keyroll commit` writes the report, unless it is given a file itself.
    pub report: Option<PathBuf>,
    /// Where `keyroll commit` logs its events, unless it is given a file itself.
    pub log: Option<PathBuf>,
}

/// What [`Repository::plan`] did.
#[derive(Debug)]
#[non_exhaustive]
pub struct Planned {
    /// The plan, for [`Repository::work`] and [`Repository::commit`].
    pub plan: ShardPlan,
    /// What the user should know about how files were read.
    pub notes: Vec<String>,
    /// What looks like a mistake in the request, although it was planned.
    pub warnings: Vec<String>,
}

impl ShardPlan {
    /// Reads a PLAN file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let read = serde_json::from_slice::<Self>(&source::read_bytes(path)?);
        read.ok().filter(|ticket| plan_base(&ticket.id).is_some()).ok_or_else(|| {
            Error::refused(
                format!("{} is not a plan", path.display()),
                "make one with `keyroll plan`".to_owned(),
            )
        })
    }
}
