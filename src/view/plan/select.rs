//! Which views run: those asked for, the writers that they need, and none without its input.

use typed_index_collections::{TiSlice, TiVec, ti_vec};

use crate::error::{Error, Result};
use crate::ids::{FileId, ViewId};
use crate::merge::Tiers;
use crate::source::suggest;
use crate::view::program::{Scope, View};
use crate::view::{Dataset, Program};

/// What a job asks for.
pub struct Wanted<'a> {
    /// Whether the views that are not ONDEMAND run.
    pub usual: bool,
    /// The views that are asked for by name. The writers that they need run too.
    pub named: &'a [String],
    /// Whether the date has been rolled already.
    pub is_supplement: bool,
    /// Whether each file is there to be read, and to be searched.
    pub readable: TiVec<FileId, bool>,
    pub searchable: TiVec<FileId, bool>,
}

/// Whether each view runs. A reader of something that is not there does not.
pub fn select(program: &Program, wanted: &Wanted) -> Result<TiVec<ViewId, bool>> {
    let views = &program.views;
    let catalog = &program.catalog;
    let named =
        wanted.named.iter().map(|name| program.view_named(name)).collect::<Result<Vec<_>>>()?;
    let mut runs: TiVec<ViewId, _> = views.keys().map(|view| named.contains(&view)).collect();
    for id in views.keys().rev() {
        if !runs[id] {
            continue;
        }
        for writer in views[..id].keys() {
            // Asking for a report must not set off an ONDEMAND view that changes the books.
            let needed = |need| {
                views[writer].uses.writes.contains(&need)
                    && !(views[writer].on_demand && catalog.is_stored(need))
            };
            runs[writer] |= views[id].uses.needs().any(needed);
        }
    }
    let once_a_date = once_a_date(program);
    for (id, view) in views.iter_enumerated() {
        let is_there = |dataset: Dataset, files: &TiSlice<FileId, bool>| match dataset {
            Dataset::Entity(_) => true,
            Dataset::File(file) => files[file],
            _ => {
                views[..id]
                    .keys()
                    .any(|writer| runs[writer] && views[writer].uses.writes.contains(&dataset))
                    || view.uses.writes.contains(&dataset)
            }
        };
        let is_wanted = runs[id]
            || wanted.usual && !view.on_demand && !(wanted.is_supplement && once_a_date[id]);
        let has_input = is_there(view.uses.reads, &wanted.readable);
        let lacking = if is_wanted && has_input {
            let mut searched = view.uses.searches.iter().copied();
            searched.find(|&source| !is_there(source, &wanted.searchable))
        } else {
            named.contains(&id).then_some(view.uses.reads)
        };
        if let Some(lacking) = lacking {
            return Err(refusal(program, id, lacking, &runs));
        }
        runs[id] = is_wanted && has_input;
    }
    Ok(runs)
}

/// Whether each view changes stored entities on account of stored records, as a daily fee does. A
/// late feed is no reason to do that again.
fn once_a_date(program: &Program) -> TiVec<ViewId, bool> {
    let views = &program.views;
    let mut changes_books: TiVec<ViewId, _> = ti_vec![false; views.len()];
    for (id, view) in views.iter_enumerated().rev() {
        let is_passed_on = |to| {
            views
                .keys()
                .filter(|&reader| reader > id)
                .any(|reader| changes_books[reader] && views[reader].uses.reads == to)
        };
        changes_books[id] =
            view.uses.writes.iter().any(|&to| program.catalog.is_stored(to) || is_passed_on(to));
    }
    let reads_store = |view: &View| {
        program.catalog.is_stored(view.uses.reads)
            && !matches!(view.scope, Scope::From { tiers: Tiers::NONE, .. })
    };
    views.iter().zip(changes_books).map(|(view, changes)| changes && reads_store(view)).collect()
}

fn refusal(
    program: &Program,
    view: ViewId,
    lacking: Dataset,
    runs: &TiSlice<ViewId, bool>,
) -> Error {
    let views = &program.views;
    let catalog = &program.catalog;
    let idle_writer = |dataset| {
        views[..view]
            .keys()
            .find(|&writer| !runs[writer] && views[writer].uses.writes.contains(&dataset))
    };
    let mut cause = lacking;
    let mut on_demand = None;
    while let Some(writer) = idle_writer(cause).filter(|_| !matches!(cause, Dataset::Entity(_))) {
        on_demand = on_demand.or(views[writer].on_demand.then_some(&views[writer].name));
        cause = views[writer].uses.reads;
    }
    let give = |name| format!("pass --feed {name}=FILE, or set `path` under [file.{name}]");
    let way_out = match cause {
        Dataset::File(_) if on_demand.is_none() => Some(give(catalog.name(cause))),
        _ => on_demand.map(|writer| format!("pass --view {writer} too")),
    };
    let why = if matches!(lacking, Dataset::File(_)) {
        "has no path"
    } else {
        "no view writes in this pass"
    };
    Error::refused(
        format!("the view `{}` needs {}, which {why}", views[view].name, catalog.describe(lacking)),
        way_out,
    )
}

impl Program {
    pub fn view_named(&self, name: &str) -> Result<ViewId> {
        self.views.position(|view| view.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let names: Vec<_> = self.views.iter().map(|view| &*view.name).collect();
            let mut listed =
                "list view files as `views` under [repository] in keyroll.toml".to_owned();
            if !names.is_empty() {
                listed = format!("the views are {}\n{listed}", names.join(", "));
            }
            Error::refused(
                format!("there is no view `{name}`"),
                suggest(name, &names).unwrap_or(listed),
            )
        })
    }
}
