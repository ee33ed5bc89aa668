//! Turns views as written into a [`Program`], reporting every mistake on the way.
//!
//! A [`Checker`] works on one view, in running order, so that the layout of each pipe, token and
//! output is known before its readers are checked. A method that returns `None` has reported why,
//! or rests on something that has; its callers go on with what else they can check.

mod at_block;
mod column;
mod column_layout;
mod condition;
mod exit;
mod expression;

mod function;
mod keep;
mod lint;
mod moves;
mod name;
mod order;
mod record;
mod search;
mod statement;
mod whole_body;
mod write;

use std::collections::BTreeSet;
use std::sync::Arc;

use typed_index_collections::TiSlice;

use super::binding::{Binding, LayoutMistake};
use super::catalog::{Catalog, Dataset};
use super::graph::{self, Uses};
use super::program::{
    Action, LookupCounters, Outcome, Program, Scope, Site, Statement, Value, View,
};
use super::{Shape, parser, syntax};
use crate::ids::{ExitId, ViewId};
use crate::merge::Kind;
use crate::source::{Diagnostics, SourceFile, Span};
use column_layout::ColumnLayout;

/// Compiles the views in `files`. The program is sound only if no error was added.
pub fn compile(files: &[Arc<SourceFile>], catalog: Catalog, errors: &mut Diagnostics) -> Program {
    let views = files.iter().flat_map(|file| parser::parse(file, errors)).collect();
    check(views, catalog, errors)
}

pub(super) fn check(
    views: Vec<syntax::View>,
    mut catalog: Catalog,
    errors: &mut Diagnostics,
) -> Program {
    let views = graph::order(views, &mut catalog, errors);
    let mut program = Program { catalog, ..Program::default() };
    let unknown = Shape::without_fields(&program.catalog.codepage);
    program.slots = vec![unknown; 2 * program.channels()];
    for (syntax, uses) in views.iter().filter(|(syntax, _)| !syntax.broken) {
        let checked = Checker::new(syntax, uses, &views, &mut program, errors).view();
        program.views.extend(checked);
    }
    assert!(errors.len() > 0 || program.views.len() == views.len(), "a view was dropped unsaid");
    for dataset in program.catalog.datasets() {
        let Some(shape) = program.catalog.shape(dataset) else { continue };
        for slot in [program.catalog.number(dataset), program.prior_slot(dataset)] {
            program.slots[slot] = Arc::clone(shape);
        }
    }
    program
}

struct Checker<'a> {
    program: &'a mut Program,
    errors: &'a mut Diagnostics,
    syntax: &'a syntax::View,
    uses: &'a Uses,
    all: &'a TiSlice<ViewId, (syntax::View, Uses)>,

    /// The records and values that `{…}` can name. A name whose declaration failed has `None`.
    input: Option<Binding>,
    aliases: Vec<(String, Option<Binding>)>,
    variables: Vec<(String, Option<Value>)>,
    columns: Option<ColumnLayout>,
    /// Whether the statements work on a summary's finished row, and not on an input record.
    is_finishing: bool,

    /// The records that RECORD statements have started, by layout. `records[0]` stands for the
    /// columns.
    records: Vec<(String, Option<Binding>)>,
    /// The positions in `records` that SET and SOURCE=DATA may mean at this point.
    data: BTreeSet<usize>,
    /// The variable that holds, at run time, the position of the record that was started last.
    latest: usize,
    /// The slots of the records whose fields are read while they are built.
    read_records: BTreeSet<usize>,

    /// The records of its KEEPs.
    kept: Kept,
    /// The slot and the group of the latest RECORD in the text, if that has AS.
    started_as: Option<(usize, crate::copybook::ItemId)>,
    /// Whether the statements are those of an AT block, and whether they run while the buffers have
    /// the key of the record that they see.
    is_in_at_block: bool,
    has_key: bool,
    /// Whether a statement so far has used a KEEP, written or failed, and whether one has used a buffer.
    has_effect: bool,
    uses_buffer: bool,
    /// The variables that nothing has read so far.
    unread: Vec<syntax::Name>,

    /// The number of blocks around the current statement.
    depth: usize,
    /// The current statement's site.
    site: usize,
    /// The scale of the field that the current statement stores in.
    receiving_scale: Option<i32>,
    /// The actions that clear variables, lookups and columns before each input record.
    resets: Vec<Action>,
    uses_prior: bool,
    writes_columns: bool,
    /// The site before which a statement may be followed by a REJECT.
    last_reject: Option<usize>,
    /// The number of the summary for each place that the view writes its rows to.
    summaries: Vec<(SummaryTarget, usize)>,
    lookups: Vec<LookupCounters>,
    /// The source of each search that has taken a slot.
    searched: Vec<Dataset>,
    writes: Vec<(Dataset, usize)>,
    parameters: Vec<usize>,
    indexes: Vec<usize>,
    exits: Vec<ExitId>,
}

#[derive(Default)]
struct Kept {
    /// The slot of the KEEPs that are PER KEY.
    per_key: Option<usize>,
    /// The positions among the view's KEEPs of those that a LET changes.
    changed: Vec<usize>,
}

#[derive(PartialEq)]
struct SummaryTarget {
    output: Dataset,
    /// The write exit's name and parameter.
    exit: Option<(String, Option<String>)>,
}

/// The warnings after so many are left out.
const MAX_WARNINGS: usize = 100;

/// Hands out the next of a program's numbered things.
fn next(count: &mut usize) -> usize {
    *count += 1;
    *count - 1
}

impl<'a> Checker<'a> {
    fn new(
        syntax: &'a syntax::View,
        uses: &'a Uses,
        all: &'a TiSlice<ViewId, (syntax::View, Uses)>,
        program: &'a mut Program,
        errors: &'a mut Diagnostics,
    ) -> Self {
        Self {
            latest: next(&mut program.numbers),
            program,
            errors,
            syntax,
            uses,
            all,
            input: None,
            aliases: Vec::new(),
            variables: Vec::new(),
            columns: None,
            is_finishing: false,
            records: vec![(String::new(), None)],
            data: BTreeSet::from([0]),
            read_records: BTreeSet::new(),
            kept: Kept::default(),
            started_as: None,
            is_in_at_block: false,
            has_key: uses.has_buffer(),
            has_effect: false,
            uses_buffer: false,
            unread: Vec::new(),
            depth: 0,
            site: 0,
            receiving_scale: None,
            resets: Vec::new(),
            uses_prior: false,
            writes_columns: false,
            last_reject: None,
            summaries: Vec::new(),
            lookups: Vec::new(),
            searched: Vec::new(),
            writes: Vec::new(),
            parameters: Vec::new(),
            indexes: Vec::new(),
            exits: Vec::new(),
        }
    }

    fn view(mut self) -> Option<View> {
        let syntax = self.syntax;
        let reads = self.uses.reads;
        let first_counter = self.program.counters;
        self.program.counters += 2;
        let head = self.enter(&syntax.source.span);
        let scope = self.scope();
        let mut lifecycle = self.declare_keeps();
        let catalog = &self.program.catalog;
        self.input = Some(Binding::new(
            catalog.number(reads),
            catalog.shape(reads)?,
            catalog.describe(reads),
            &catalog.codepage,
        ));
        self.declare_columns();
        self.check_keep_names();
        let body = self.whole_body(head, first_counter, &mut lifecycle);
        self.check_columns_are_written();
        self.order_output();
        self.warn_of_unused();
        self.warn_of_posting_again();
        Some(View {
            name: syntax.name.text.clone(),
            on_demand: syntax.on_demand,
            uses: self.uses.clone(),
            scope: scope?,
            body,
            lifecycle,
            uses_prior: self.uses_prior,
            counters: first_counter..self.program.counters,
            lookups: self.lookups,
            writes: self.writes,
            parameters: self.parameters,
            indexes: self.indexes,
            exits: self.exits,
            last_reject: self.last_reject,
        })
    }

    fn scope(&mut self) -> Option<Scope> {
        let source = &self.syntax.source;
        let scope = &self.syntax.scope;
        let described = self.program.catalog.describe(self.uses.reads);
        match (self.kind(self.uses.reads), scope) {
            (None | Some(Kind::Virtual), None) | (Some(_), Some((syntax::Scope::All, _))) => {
                Some(Scope::All)
            }
            (None, Some((_, span))) => {
                self.fail(span, format!("only an entity is read in part, and this is {described}"))
            }
            (Some(_), None) => self.fail_with(
                &source.span,
                format!("say which records of {described} to read"),
                "add FROM FEED for what this pass accepts, FROM ALL, FROM and a list of tiers, \
                 or ASOF and a date",
            ),
            (Some(_), Some((syntax::Scope::From { tiers, feed }, _))) => {
                Some(Scope::From { tiers: *tiers, feed: *feed })
            }
            (Some(Kind::Snapshot), Some((syntax::Scope::AsOf(date), _))) => {
                Some(Scope::AsOf(self.date(date)?, self.site))
            }
            (Some(_), Some((_, span))) => self
                .fail(span, format!("{described} is not a snapshot, so it has no dated versions")),
        }
    }

    fn kind(&self, dataset: Dataset) -> Option<Kind> {
        let Dataset::Entity(entity) = dataset else { return None };
        Some(self.program.catalog.entities[entity].rules.kind)
    }

    fn warn(&mut self, span: &Span, message: impl Into<String>, help: impl Help) {
        let warning = span.error(message).help(help.text()).as_warning();
        if self.program.warnings.len() < MAX_WARNINGS && !self.program.warnings.contains(&warning) {
            self.program.warnings.push(warning);
        }
    }

    fn fail<T>(&mut self, span: &Span, message: impl Into<String>) -> Option<T> {
        self.errors.push(span.error(message));
        None
    }

    fn fail_with<T>(
        &mut self,
        span: &Span,
        message: impl Into<String>,
        help: impl Help,
    ) -> Option<T> {
        self.errors.push(span.error(message).help(help.text()));
        None
    }

    fn report<T>(&mut self, span: &Span, result: Result<T, LayoutMistake>) -> Option<T> {
        result.map_or_else(
            |LayoutMistake { message, help }| self.fail_with(span, message, help.map(String::from)),
            Some,
        )
    }

    /// Makes the statement at `span` the current one, and returns its site.
    fn enter(&mut self, span: &Span) -> usize {
        let view = self.syntax.name.text.clone();
        let span = span.clone();
        self.program.sites.push(Site { view, span, reads: Vec::new(), outcome: Outcome::None });
        self.site = self.program.sites.len() - 1;
        self.site
    }

    fn show(&mut self, outcome: Outcome) {
        self.program.sites[self.site].outcome = outcome;
    }

    /// An untraced part of the current statement.
    fn step(&self, action: Action) -> Statement {
        Statement { site: self.site, is_traced: false, action }
    }

    fn steps(&self, actions: impl IntoIterator<Item = Action>) -> Vec<Statement> {
        actions.into_iter().map(|action| self.step(action)).collect()
    }

    fn new_slot(&mut self, shape: &Arc<Shape>, label: String) -> Binding {
        self.program.slots.push(Arc::clone(shape));
        Binding::new(self.program.slots.len() - 1, shape, label, &self.program.catalog.codepage)
    }
}

/// A way out that may be fixed, worked out, or absent.
trait Help {
    fn text(self) -> Option<String>;
}

impl Help for &str {
    fn text(self) -> Option<String> {
        Some(self.to_owned())
    }
}

impl Help for Option<String> {
    fn text(self) -> Option<String> {
        self
    }
}

/// Like collecting into an `Option`, but it goes on after a `None`, so that every item is checked.
fn check_all<T>(items: impl Iterator<Item = Option<T>>) -> Option<Vec<T>> {
    items.collect::<Vec<_>>().into_iter().collect()
}
