//! Moves records from one layout into an entity's, by field name.
//!
//! A [`Mover`] takes the list of moves that a view would, and prepares it for speed. All bytes that
//! are only copied, or are the same in every record, become `copies`. Each field that is converted
//! becomes a `step`, which has a quick way for the usual values. `general` makes any move, and finds
//! the errors, and `branched` those that depend on a record's type. Records go through all this a `tile` at a time.

mod branched;
mod copies;
mod decimal;
mod general;
mod prepare;
mod step;
mod tile;

use std::sync::Arc;

use super::binding::Binding;
use super::catalog::EntityFacts;
use super::moves::{Moves, Step};
use super::shape::Shape;
use crate::codec::CodePage;
use crate::error::{Error, Result};
use crate::source::{Diagnostic, Span};
use copies::Copies;
pub(super) use general::RecordPair;
use general::{SOURCE_SLOT, TARGET_SLOT};
use step::MoveStep;
use tile::{RecordSet, Tile, records_per_tile};

#[derive(Debug)]
pub struct Mover {
    source_len: usize,
    target_len: usize,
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
        Ok(Self { source_len: shape.len(), target_len: to.shape.len(), copies, steps, codepage })
    }

    /// Fills `out` from `records`, for which it must have exactly the room. Returns the bad records
    /// in order, each by its index and with a data error that names no file, record or offset.
    /// The target of a bad record may hold any bytes.
    pub fn apply(&self, records: &[u8], out: &mut [u8]) -> Vec<(usize, Error)> {
        let Self { source_len, target_len, .. } = *self;
        assert_eq!(records.len() * target_len, out.len() * source_len, "each record has a target");
        let capacity = records_per_tile(source_len, target_len);
        let tiles =
            records.chunks(capacity * source_len).zip(out.chunks_mut(capacity * target_len));
        let mut errors = Vec::new();
        for (number, (sources, targets)) in tiles.enumerate() {
            let tile = Tile { sources, source_len, targets, target_len };
            self.move_tile(tile, |index, error| errors.push((number * capacity + index, error)));
        }
        errors.sort_by_key(|&(index, _)| index);
        errors
    }

    /// Hands `fail` the first error of each bad record.
    fn move_tile(&self, mut tile: Tile, mut fail: impl FnMut(usize, Error)) {
        self.copies.apply(&mut tile);
        let mut failed: RecordSet = 0;
        for step in &self.steps {
            let mut left = step.try_shortcut(&mut tile) & !failed;
            while left != 0 {
                let index = left.trailing_zeros() as usize;
                left &= !(1 << index);
                let (source, target) = tile.pair(index);
                let mut pair = RecordPair::new(source, target, &self.codepage);
                let made = match &*step.planned {
                    Step::Move(planned) => pair.make(planned),
                    Step::Branched(branched) => pair.make_branched(branched),
                };
                if let Err(fault) = made {
                    failed |= 1 << index;
                    fail(index, general::explain(*fault));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::merge::{Key, Kind, Rules};
    use crate::source::SourceFile;

    fn ascii_mover(from: &str, to: &str) -> Mover {
        let page: CodePage = "ascii".parse().unwrap();
        let [from, shape] = [from, to].map(|copybook| Shape::parse(copybook, &page).unwrap());
        let rules = Rules::new(Kind::Event, shape.len(), Key::alone(Vec::new(), page));
        let whole_key = rules.key.clone();
        let entity = EntityFacts {
            name: "a".into(),
            shape,
            rules,
            family: 0.into(),
            whole_key,
            has_full_feed: false,
        };
        Mover::new("f", &from, &entity, &SourceFile::new("", "").span(0..0)).unwrap()
    }

    #[test]
    fn a_bad_record_among_many_gets_its_first_error_and_spoils_no_other() {
        let mover = ascii_mover(
            "01 F. 05 A PIC 9(4). 05 B PIC 9(3). 05 T PIC X(10).",
            "01 E. 05 T PIC X(12). 05 A PIC 9(5). 05 B PIC 9(4)V9.",
        );
        let record = |number: usize| match number {
            3 => "00031?3some words".to_owned(),
            70 | 149 => "1?341?3some words".to_owned(),
            _ => format!("{number:04}{number:03}some words"),
        };
        let records: String = (0..150).map(record).collect();
        let mut out = vec![b'#'; 150 * 22];
        let errors = mover.apply(records.as_bytes(), &mut out);
        let blamed = errors.iter().map(|(index, error)| match error {
            Error::Data(error) => (*index, error.field.as_deref().unwrap()),
            other => panic!("{other}"),
        });
        assert_eq!(blamed.collect::<Vec<_>>(), [(3, "B"), (70, "A"), (149, "A")]);
        for (number, moved) in
            out.chunks(22).enumerate().filter(|(at, _)| ![3, 70, 149].contains(at))
        {
            assert_eq!(moved, format!("some words  {number:05}{number:04}0").as_bytes());
        }
    }
}
