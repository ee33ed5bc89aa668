//! Which views *post*: write a record to an entity, or to something that is read on the way to one.

use std::collections::BTreeSet;

use crate::ids::ViewId;
use crate::view::catalog::Dataset;
use crate::view::program::Program;

/// The entities, and all that the `running` views read on the way to one.
pub fn books(program: &Program, running: &[ViewId]) -> BTreeSet<Dataset> {
    let mut books: BTreeSet<_> = program.catalog.entities.keys().map(Dataset::Entity).collect();
    // A reader runs after its writers, so one pass backwards finds every chain.
    for &view in running.iter().rev() {
        if posts(program, view, &books) {
            books.insert(program.views[view].uses.reads);
        }
    }
    books
}

pub fn posts(program: &Program, view: ViewId, books: &BTreeSet<Dataset>) -> bool {
    let view = &program.views[view];
    view.writes.iter().any(|(to, _)| books.contains(to))
        || view.exits.iter().any(|&exit| !program.catalog.exits[exit].entities.is_empty())
}
