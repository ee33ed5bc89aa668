//! Moves records from one layout into an entity's, by field name.
//!
//! A [`Mover`] takes the list of moves that a view would, and prepares it for speed. All bytes that
//! are only copied, or are the same in every record, become `copies`. Each field that is converted
//! becomes a `step`, which has a quick way for the usual values. `general` makes any move, and finds
//! the errors.

mod copies;
mod decimal;
mod general;
mod prepare;
mod step;

use std::sync::Arc;

use super::binding::Binding;
use super::catalog::EntityFacts;
use super::moves::Moves;
use super::shape::Shape;
use crate::codec::CodePage;
use crate::error::Result;
use crate::source::{Diagnostic, Span};
use copies::Copies;
use general::{SOURCE_SLOT, TARGET_SLOT};
use step::MoveStep;

#[derive(Debug)]
pub struct Mover {
    copies: Copies,
    steps: Vec<MoveStep>,
    /// The entity's code page.
    codepage: CodePage,
}

impl Mover {
    /// `from` is what messages call `shape`, and `span` is where they point.
    pub fn new(
        from: &str,
        shape: &Arc<Shape>,
        to: &EntityFacts,
        span: &Span,
    ) -> Result<Self, Diagnostic> {
        let codepage = to.shape.codepage().clone();
        let source = Binding::new(SOURCE_SLOT, shape, format!("the file `{from}`"), &codepage);
        let target =
            Binding::new(TARGET_SLOT, &to.shape, format!("the entity `{}`", to.name), &codepage);
        let moves = Moves::plan(&source, &target, 0)
            .and_then(|moves| moves.check_key(&to.rules.key, &source, &target).map(|()| moves))
            .map_err(|mistake| {
                span.error(mistake.message).help("between layouts, fields move by name".to_owned())
            })?;
        let (copies, steps) = prepare::prepare(moves, shape, &to.shape);
        Ok(Self { copies, steps, codepage })
    }

    /// Fills all of `out` from `record`. Each must have the length of its layout's records. An error
    /// is a data error that names no file, record or offset, and leaves any bytes in `out`.
    #[inline]
    pub fn apply(&self, record: &[u8], out: &mut [u8]) -> Result<()> {
        self.copies.apply(record, out);
        for step in &self.steps {
            if step.try_quickly(record, out).is_none() {
                general::apply(&step.planned, &self.codepage, record, out)?;
            }
        }
        Ok(())
    }
}
