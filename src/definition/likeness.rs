//! Which differences between two records of an entity are no change.

use std::borrow::Cow;
use std::sync::Arc;

use crate::convert::Tolerance;
use crate::copybook::Place;
use crate::merge::Likeness;
use crate::view::Shape;

#[derive(Debug)]
pub struct ByFields {
    shape: Arc<Shape>,
    ignores_filler: bool,
    /// Fields that are ignored only in the records whose branch has them.
    ignored_in_branches: Vec<Place>,
    /// Whether bytes can differ without a change even if the feed is binary.
    has_idle_bytes: bool,
}

impl ByFields {
    pub fn new(shape: &Arc<Shape>, ignores_filler: bool, ignored_in_branches: Vec<Place>) -> Self {
        let has_idle_bytes =
            ignores_filler || !ignored_in_branches.is_empty() || shape.schema.has_variable_tables();
        Self { shape: Arc::clone(shape), ignores_filler, ignored_in_branches, has_idle_bytes }
    }
}

impl Likeness for ByFields {
    fn applies(&self, is_from_text: bool) -> bool {
        is_from_text || self.has_idle_bytes
    }

    fn are_alike(&self, a: &[u8], b: &[u8], is_from_text: bool) -> bool {
        let tolerance =
            Tolerance { filler: self.ignores_filler || is_from_text, spelling: is_from_text };
        let schema = &self.shape.schema;
        let mut b = Cow::from(b);
        for Place { bytes, .. } in
            self.ignored_in_branches.iter().filter(|place| schema.has_item(a, place.item))
        {
            b.to_mut()[bytes.clone()].copy_from_slice(&a[bytes.clone()]);
        }
        schema.says_the_same(a, &b, tolerance)
    }
}
