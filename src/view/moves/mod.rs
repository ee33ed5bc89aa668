//! Which field of one layout moves to which of another: each to the field of its name.
//!
//! One rule serves feeds, views and migrations: a field that has a namesake in the target reads the
//! same after the move as before, in every REDEFINES branch and every 01. `plan` lists the moves,
//! with `namesake` to pair the fields. `choice` applies `when`, and `overlap` finds the moves that
//! share bytes. A view lowers the result to its actions, and a mover executes it.

mod choice;
mod kind;
mod namesake;
mod overlap;
mod plan;
mod step;

pub use plan::Moves;
pub use step::{BranchMove, Branched, Choice, Move, MoveKind, Pick, Step, Table};
