//! The steps by which one record is made from another.

use std::sync::Arc;

use crate::convert::BranchRule;
use crate::copybook::ItemId;
use crate::view::field::{Bounded, Field};
use crate::view::shape::Shape;

#[derive(Debug, Clone)]
#[expect(clippy::large_enum_variant, reason = "most steps are moves, and are read for each record")]
pub enum Step {
    Move(Move),
    Branched(Arc<Branched>),
}

#[derive(Debug, Clone)]
pub struct Move {
    pub from: Field,
    pub to: Field,
    pub kind: MoveKind,
    /// The tables around the fields, outermost first. The move is made for each of their entries.
    pub tables: Vec<Table>,
    /// The source lies in a branch that no `when` picks, so its bytes may be something else.
    pub is_doubtful: bool,
}

#[derive(Debug, Clone)]
pub enum MoveKind {
    /// The bytes as they are.
    Bytes,
    /// The bytes of a redefined area, or of a whole record, with all the fields in it.
    Area,
    Text,
    /// A number. With a `blank`, a source of spaces or low-values gives those bytes, not an error.
    Number {
        blank: Option<Vec<u8>>,
    },
}

/// A table of the source.
#[derive(Debug, Clone)]
pub struct Table {
    /// The variable that holds the subscript of the current entry.
    pub variable: usize,
    pub size: Bounded,
}

/// Moves that depend on the record's type, or whose targets share bytes.
#[derive(Debug)]
pub struct Branched {
    pub source: Arc<Shape>,
    pub choices: Vec<Choice>,
    pub moves: Vec<BranchMove>,
    /// Whether two moves of one record can go to the same bytes.
    pub may_clash: bool,
}

/// The `when` rules of one area, of either layout. Their tests are of the source's fields.
#[derive(Debug, Clone)]
pub struct Choice {
    pub rules: Vec<BranchRule>,
}

/// One outcome of a choice.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pick {
    /// The choice's position among all.
    pub choice: usize,
    pub branch: ItemId,
}

#[derive(Debug)]
pub struct BranchMove {
    pub planned: Move,
    /// The picks that a record must have for the move to be made.
    pub needs: Vec<Pick>,
    /// The branches of the target that it goes into, innermost first.
    pub branches: Vec<ItemId>,
    /// The source lies in no branch, so every record has it.
    pub is_always_there: bool,
}
