//! Which differences between two records of an entity are no change.

use std::sync::Arc;

use crate::convert::Tolerance;
use crate::merge::Likeness;
use crate::view::Shape;

#[derive(Debug)]
pub struct ByFields {
    shape: Arc<Shape>,
    ignores_filler: bool,
    /// Whether bytes can differ without a change even if the feed is binary.
    has_idle_bytes: bool,
}

impl ByFields {
    pub fn new(shape: &Arc<Shape>, ignores_filler: bool) -> Self {
        let has_idle_bytes = ignores_filler || shape.schema.has_variable_tables();
        Self { shape: Arc::clone(shape), ignores_filler, has_idle_bytes }
    }
}

impl Likeness for ByFields {
    fn applies(&self, is_from_text: bool) -> bool {
        is_from_text || self.has_idle_bytes
    }

    fn are_alike(&self, a: &[u8], b: &[u8], is_from_text: bool) -> bool {
        let tolerance =
            Tolerance { filler: self.ignores_filler || is_from_text, spelling: is_from_text };
        self.shape.schema.says_the_same(a, b, tolerance)
    }
}
