//! Sorts planned moves into copies and steps.

use std::ops::Range;
use std::sync::Arc;

use super::copies::{ByteSource, Copies};
use super::decimal::DecimalMove;
use super::step::{MoveStep, Shortcut, Translation};
use crate::copybook::Class;
use crate::view::field::{Coding, Count, Field};
use crate::view::moves::{Move, MoveKind, Moves, Step};
use crate::view::shape::Shape;

/// The most entries of tables, in all moves together, that become moves of their own.
const MAX_UNROLLED: usize = 1 << 15;

const PLAIN_TEXT: Coding = Coding::Text { justified: false };

/// The copies, and the steps that run after them.
pub fn prepare(moves: Moves, from: &Shape, to: &Shape) -> (Copies, Vec<MoveStep>) {
    let source_of = |at| if moves.is_whole { ByteSource::Record(at) } else { ByteSource::Constant };
    let mut preparer = Preparer {
        sources: (0..to.len()).map(source_of).collect(),
        constants: to.initial.clone(),
        is_touched: vec![false; to.len()],
        has_varying: false,
        steps: Vec::new(),
        translation: Arc::new(Translation::new(from.codepage(), to.codepage())),
        space: to.codepage().space(),
    };
    let mut unrolled = 0;
    for step in moves.steps {
        let Step::Move(planned) = step else {
            preparer.add_varying(step);
            continue;
        };
        match fixed_entries(&planned) {
            Some(entries) if entries == 1 || unrolled + entries <= MAX_UNROLLED => {
                unrolled += entries - 1;
                let shortcut = preparer.shortcut(&planned);
                for entry in 0..entries {
                    preparer.add_fixed(entry_of(&planned, entry), &shortcut);
                }
            }
            _ => preparer.add_varying(Step::Move(planned)),
        }
    }
    (Copies::new(&preparer.sources, preparer.constants, from.len()), preparer.steps)
}

/// The number of times that a move is made, if that and its places are the same in every record.
fn fixed_entries(planned: &Move) -> Option<usize> {
    let is_fixed = |field: &Field| {
        field.shifts.iter().all(|shift| {
            matches!(
                (&shift.steps.value, &shift.steps.most),
                (Count::Variable(_), Count::Constant(_))
            )
        })
    };
    let sizes = planned.tables.iter().map(|table| match table.size.value {
        Count::Constant(size @ 1..) => Some(size),
        _ => None,
    });
    sizes.product::<Option<usize>>().filter(|_| is_fixed(&planned.from) && is_fixed(&planned.to))
}

/// The move of one entry, counted from 0 through all the tables of a fixed move. Its fields have
/// one shift for each table.
fn entry_of(planned: &Move, mut entry: usize) -> Move {
    let mut from = Field { shifts: Vec::new(), ..planned.from.clone() };
    let mut to = Field { shifts: Vec::new(), ..planned.to.clone() };
    for (depth, table) in planned.tables.iter().enumerate().rev() {
        let Count::Constant(size) = table.size.value else { unreachable!("the move is fixed") };
        from.offset += entry % size * planned.from.shifts[depth].stride;
        to.offset += entry % size * planned.to.shifts[depth].stride;
        entry /= size;
    }
    Move { from, to, kind: planned.kind.clone(), tables: Vec::new(), ..*planned }
}

fn bytes_of(field: &Field) -> Range<usize> {
    field.offset..field.offset + field.len
}

struct Preparer {
    /// The source of each byte of the target.
    sources: Vec<ByteSource>,
    constants: Vec<u8>,
    /// Whether an earlier move may read or write each byte of the target. A move to such a byte
    /// must wait for its turn, so it cannot be among the copies.
    is_touched: Vec<bool>,
    /// Whether an earlier step has places that are worked out for each record.
    has_varying: bool,
    steps: Vec<MoveStep>,
    translation: Arc<Translation>,
    /// The target's space.
    space: u8,
}

impl Preparer {
    fn shortcut(&self, Move { from, to, kind, .. }: &Move) -> Shortcut {
        let is_narrow_text = matches!(from.about.class, Class::Text { .. } | Class::Group);
        match (kind, from.coding, to.coding) {
            (MoveKind::Text, Coding::Text { .. }, PLAIN_TEXT) if from.len > to.len => {
                Shortcut::CutText { space: self.space }
            }
            (MoveKind::Text, Coding::Rare, PLAIN_TEXT) if is_narrow_text => {
                Shortcut::Translate(Arc::clone(&self.translation))
            }
            (
                MoveKind::Number { .. },
                Coding::Number(from, from_digits),
                Coding::Number(to, to_digits),
            ) => DecimalMove::new(from, from_digits, to, to_digits)
                .map_or(Shortcut::Word, |decimal| Shortcut::Decimal(decimal.into())),
            _ => Shortcut::None,
        }
    }

    fn add_fixed(&mut self, planned: Move, shortcut: &Shortcut) {
        let from = bytes_of(&planned.from);
        let to = bytes_of(&planned.to);
        let is_plain_copy = matches!(planned.kind, MoveKind::Bytes | MoveKind::Area);
        let is_copied_alike = |at: usize| {
            is_plain_copy
                && !self.has_varying
                && self.sources[at] == ByteSource::Record(from.start + at - to.start)
        };
        let must_wait = to.clone().any(|at| self.is_touched[at] && !is_copied_alike(at));
        self.is_touched[to.clone()].fill(true);
        let is_copy = match (&planned.kind, planned.from.coding, planned.to.coding) {
            (MoveKind::Bytes | MoveKind::Area, ..) => true,
            (MoveKind::Text, Coding::Text { .. }, PLAIN_TEXT) => from.len() <= to.len(),
            _ => false,
        };
        let mut shortcut = shortcut.clone();
        match shortcut {
            Shortcut::Decimal(_) | Shortcut::Word if must_wait => {}
            _ if must_wait => shortcut = Shortcut::None,
            Shortcut::None if is_copy => return self.copy_padded(from, to),
            Shortcut::None => {}
            Shortcut::CutText { .. } => self.copy_padded(from.clone(), to.clone()),
            Shortcut::Translate(_) => self.copy_padded(0..0, to.clone()),
            Shortcut::Decimal(_) | Shortcut::Word => {
                self.sources[to.clone()].fill(ByteSource::Step)
            }
        }
        self.steps.push(MoveStep { from, to, shortcut, planned: Step::Move(planned).into() });
    }

    /// Has the copies fill `to` with as much of `from` as fits, and then spaces.
    fn copy_padded(&mut self, mut from: Range<usize>, to: Range<usize>) {
        self.constants[to.clone()].fill(self.space);
        self.sources[to].fill_with(|| from.next().map_or(ByteSource::Constant, ByteSource::Record));
    }

    /// Adds a move whose places are worked out for each record, and so may be anywhere.
    fn add_varying(&mut self, planned: Step) {
        self.is_touched.fill(true);
        self.has_varying = true;
        let planned = planned.into();
        self.steps.push(MoveStep { from: 0..0, to: 0..0, shortcut: Shortcut::None, planned });
    }
}
