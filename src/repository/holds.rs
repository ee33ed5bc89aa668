//! Finds the keys in `hold` files that hold nothing. Such a key is likely a mistyped one.

use std::collections::BTreeMap;

use super::{Partitions, Repository};
use crate::error::{Result, counted};

/// A message names at most so many keys.
const MAX_NAMED: usize = 10;

/// The first few of `keys`, with commas between them.
pub fn some_of(keys: &[String]) -> String {
    let more = if keys.len() > MAX_NAMED { ", ..." } else { "" };
    let quoted: Vec<_> = keys.iter().take(MAX_NAMED).map(|key| format!("`{key}`")).collect();
    quoted.join(", ") + more
}

impl Repository {
    /// A warning for each entity whose `hold` file has keys that no entity of its family stores.
    pub(super) fn stray_holds(
        &self,
        partitions: &BTreeMap<&str, Partitions>,
    ) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        for entity in &self.definition.entities {
            let mut stray = self.definition.held_keys(entity)?;
            stray.sort_by(|a, b| a.words.cmp(&b.words));
            stray.dedup_by(|a, b| a.words == b.words);
            for (_, partition) in
                self.definition.members(entity.family).flat_map(|own| &partitions[&*own.name])
            {
                let mut found =
                    partition.positions_of(stray.iter().map(|key| &key.words))?.into_iter();
                stray.retain(|_| found.next().is_some_and(|positions| positions.is_empty()));
            }
            let shown: Vec<_> = stray.iter().map(|key| key.shown()).collect();
            warnings.extend((!shown.is_empty()).then(|| {
                format!(
                    "the `hold` file of `{}` has {} that no stored record has: {}",
                    entity.name,
                    counted(shown.len() as u64, "key"),
                    some_of(&shown)
                )
            }));
        }
        Ok(warnings)
    }
}
