//! How the store's JSON files name a checksum, and a file that has one.

use serde::{Deserialize, Serialize};

/// An output, a kept copy of a feed, or a file of a plan.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OutputEntry {
    /// The path at which the output is published.
    pub path: String,
    /// The path at which it waits until then.
    pub staged: String,
    pub bytes: u64,
    pub checksum: Checksum,
}

/// A checksum is stored in hex, because JSON readers round large numbers.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Checksum(pub u64);

impl From<Checksum> for String {
    fn from(checksum: Checksum) -> Self {
        format!("{:016x}", checksum.0)
    }
}

impl TryFrom<String> for Checksum {
    type Error = std::num::ParseIntError;

    fn try_from(hex: String) -> Result<Self, Self::Error> {
        u64::from_str_radix(&hex, 16).map(Self)
    }
}
