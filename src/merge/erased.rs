//! The common keys that have been erased, known only by their salted hashes.

use std::collections::HashSet;

use sha2::{Digest, Sha256};

use super::Key;

pub type KeyHash = [u8; 32];

#[derive(Debug, Clone)]
pub struct ErasedKeys {
    salted: Sha256,
    pub hashes: HashSet<KeyHash, foldhash::fast::RandomState>,
}

impl ErasedKeys {
    pub fn new(salt: &str) -> Self {
        Self { salted: Sha256::new_with_prefix(salt), hashes: HashSet::default() }
    }

    /// The hash of the common key `words`. It is the same in every layout and code page.
    pub fn hash(&self, key: &Key, words: &[u64]) -> KeyHash {
        let mut hasher = self.salted.clone();
        key.identify(words, |bytes| hasher.update(bytes));
        hasher.finalize().into()
    }

    pub fn has(&self, key: &Key, words: &[u64]) -> bool {
        self.hashes.contains(&self.hash(key, words))
    }

    /// A test of whether a record has one of the keys. It is quickest for records in key order.
    pub fn test<'a>(&'a self, key: &'a Key) -> impl FnMut(&[u8]) -> bool + Send + use<'a> {
        let mut words = key.blank_words();
        let mut last = Vec::new();
        let mut is_erased = false;
        move |record| {
            let common = key.common_of(record, &mut words);
            if last != common {
                is_erased = self.has(key, common);
                common.clone_into(&mut last);
            }
            is_erased
        }
    }
}
