//! What a store remembers of erased keys: salted hashes, by which later feeds are kept from
//! bringing them back.

use serde::{Deserialize, Serialize};

use super::entry::OutputEntry;
use crate::error::{Error, Hex, Result};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Erasures {
    pub salt: String,
    /// The generation of the last erasure. It has rewritten the manifests of earlier restore points.
    pub edition: u64,
    pub lists: Vec<ErasedList>,
    /// The hashes of the keys that were lifted last, by which a repeat is known.
    pub lifted: Option<OutputEntry>,
}

/// The erased keys of one family.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ErasedList {
    /// The entities that the family had.
    pub entities: Vec<String>,
    /// For each field of its common key, whether that is a number.
    pub are_numbers: Vec<bool>,
    pub hashes: OutputEntry,
}

impl Erasures {
    /// No keys yet, and a new salt.
    pub fn new() -> Result<Self> {
        let mut salt = [0; 16];
        getrandom::fill(&mut salt).map_err(|cause| {
            Error::system("cannot make a salt", std::io::Error::other(cause.to_string()))
        })?;
        Ok(Self { salt: Hex(&salt).to_string(), edition: 0, lists: Vec::new(), lifted: None })
    }

    pub fn files(&self) -> impl Iterator<Item = &OutputEntry> {
        self.lists.iter().map(|list| &list.hashes).chain(&self.lifted)
    }
}
