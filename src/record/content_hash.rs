//! What a file's records are known by.

use serde::{Deserialize, Serialize};

/// Tells one file's records from another's: `crc64nvme:CHECKSUM:LENGTH`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ContentHash(pub String);

impl ContentHash {
    pub fn is_of_nothing(&self) -> bool {
        self.0.ends_with(":0")
    }
}
