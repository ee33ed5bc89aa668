//! The views and keys that `--trace` shows.

use crate::error::{Error, Result};
use crate::ids::ViewId;
use crate::view::{EntityFacts, Program};

/// The views and keys to trace. An empty list allows all.
#[derive(Debug, Default)]
pub struct Trace {
    views: Vec<ViewId>,
    keys: Vec<Vec<u64>>,
}

impl Trace {
    /// Each of `subjects` is `view=NAME`, `key=A,B`, or either without its word. An empty one is all.
    pub fn new(program: &Program, subjects: &[String]) -> Result<Self> {
        let mut trace = Self::default();
        for subject in subjects.iter().filter(|subject| !subject.is_empty()) {
            let (word, rest) = subject
                .split_once('=')
                .filter(|(word, _)| ["view", "key"].contains(word))
                .unwrap_or(("", subject));
            let common_key = |entity: &EntityFacts| {
                let key = &entity.rules.key;
                key.parse_common(
                    &rest.splitn(key.common_fields, ',').map(String::from).collect::<Vec<_>>(),
                )
            };
            let entities = &program.catalog.entities;
            match (word, program.view_named(rest), entities.first()) {
                ("" | "view", Ok(view), _) => trace.views.push(view),
                // It may be a key of any family.
                ("" | "key", ..) if entities.iter().any(|entity| common_key(entity).is_ok()) => {
                    trace.keys.extend(entities.iter().flat_map(common_key));
                }
                ("" | "key", _, Some(entity)) => {
                    trace.keys.push(common_key(entity).map_err(|problem| {
                        Error::refused(
                            format!("--trace {subject} is no view, and no common key: {problem}"),
                            None,
                        )
                    })?);
                }
                (_, unknown, _) => {
                    return Err(unknown.err().unwrap_or_else(|| {
                        Error::refused("there is no common key to trace", None)
                    }));
                }
            }
        }
        Ok(trace)
    }

    /// Whether records of this common key are traced. A file's record has none.
    pub(super) fn shows(&self, key: Option<&[u64]>) -> bool {
        self.keys.is_empty() || self.keys.iter().any(|wanted| Some(&**wanted) == key)
    }

    pub(super) fn shows_view(&self, view: ViewId) -> bool {
        self.views.is_empty() || self.views.contains(&view)
    }
}
