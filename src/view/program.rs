//! Views as they run: typed operations on fixed offsets, with every name resolved.
//!
//! Each record that a view can see is in a numbered *slot*: its input, each lookup, its columns.
//! Variables, counters and places in the source are numbered likewise, across all views.
//! The enums have a tag byte of their own, which is quicker to match on than a hidden one.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use typed_index_collections::TiVec;

use super::Shape;
use super::catalog::{Catalog, Dataset, Keying};
use super::field::{Bounded, Count, Field};
use super::graph::Uses;
use super::moves::Branched;
use super::syntax::{Operator, Order, Pattern, Role};

use crate::codec::{DateFormat, Exact, Rounding};
use crate::ids::{EntityId, ExitId, ViewId};

use crate::merge::{Key, Tiers};
use crate::source::Span;

#[derive(Debug, Default)]
pub struct Program {
    pub catalog: Catalog,
    /// The views, in running order.
    pub views: TiVec<ViewId, View>,
    /// The shape of each slot. The first slots hold the datasets' current records, by dataset
    /// number, and as many again hold their prior records.
    pub(super) slots: Vec<Arc<Shape>>,
    /// The slots of searches, by the views' input and what is searched. Views of one input run one
    /// after another, so they share them.
    pub(super) search_slots: BTreeMap<(Dataset, Dataset), Vec<usize>>,
    pub(super) numbers: usize,
    pub(super) texts: usize,
    pub(super) counters: usize,
    pub(super) sites: Vec<Site>,
    pub(super) parameters: Vec<Parameter>,
    pub(super) indexes: Vec<Index>,
    pub(super) summaries: Vec<Summary>,
    /// Each WRITE, by its counter.
    pub(super) write_sites: BTreeMap<usize, WriteSite>,
    /// What compiles, but is almost surely not what was meant.
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Copy)]
pub struct WriteSite {
    pub site: usize,
    pub to: Dataset,
}

#[derive(Debug)]
pub struct View {
    pub name: String,
    pub on_demand: bool,
    pub uses: Uses,
    pub scope: Scope,
    pub(super) body: Vec<Statement>,
    pub(super) lifecycle: Lifecycle,
    pub(super) uses_prior: bool,
    /// The view's counters. The first two count the records that it read and skipped.
    pub(super) counters: Range<usize>,
    pub(super) lookups: Vec<LookupCounters>,
    /// Each WRITE's destination and counter.
    pub(super) writes: Vec<(Dataset, usize)>,
    pub(super) parameters: Vec<usize>,
    pub(super) indexes: Vec<usize>,
    pub exits: Vec<ExitId>,
    /// If it has a REJECT: the site before which a statement may be followed by one.
    pub(super) last_reject: Option<usize>,
}

/// What a view does apart from its records.
#[derive(Debug, Default)]
pub struct Lifecycle {
    /// Runs before the first record of the step, and after the last.
    pub start: Vec<Statement>,
    pub end: Vec<Statement>,
    /// Runs before the records of each common key, and after them.
    pub key_start: Option<Routine>,
    pub key_end: Option<Routine>,
    /// Its run-wide state. If it has any, it must see all records in order.
    pub state: Locals,
    /// Whether all that needs the state is in an [`Action::InOrder`].
    pub is_split: bool,
}

/// Statements that are compiled by themselves, under a counter of their own.
#[derive(Debug)]
pub struct Routine {
    pub counter: usize,
    pub body: Vec<Statement>,
}

/// Some slots and variables.
#[derive(Debug, Default, Clone)]
pub struct Locals {
    pub slots: Vec<usize>,
    pub numbers: Vec<usize>,
    pub texts: Vec<usize>,
}

/// The end of a view's body. It needs no buffer, so it can wait until the earlier ranges are done.
#[derive(Debug)]
pub struct Remainder {
    pub routine: Routine,
    /// What it needs of the work before it.
    pub locals: Locals,
    /// The view's counter of skipped records.
    pub skipped: usize,
}

#[derive(Debug)]
pub enum Scope {
    All,
    From { tiers: Tiers, feed: bool },
    AsOf(Number, usize),
}

#[derive(Debug)]
pub struct LookupCounters {
    pub alias: String,
    pub source: Dataset,
    /// The counter of records found. The next counter has the misses.
    pub found: usize,
}

/// A statement in the source, and what a trace shows of it.
#[derive(Debug)]
pub struct Site {
    pub view: String,
    pub span: Span,
    /// The text and value of each `{…}` in it.
    pub reads: Vec<(String, Value)>,
    pub outcome: Outcome,
}

#[derive(Debug)]
pub enum Outcome {
    None,
    /// A condition, whose result is shown before the statement runs.
    Condition(Test),
    Stored(Value),
    Found(usize),
}

#[derive(Debug)]
pub struct Parameter {
    pub name: String,
    pub default: Option<Vec<u8>>,
}

#[derive(Debug)]
pub struct Statement {
    pub site: usize,
    /// Whether a trace shows it. The steps that the compiler breaks a statement into are not shown.
    pub is_traced: bool,
    pub action: Action,
}

#[derive(Debug)]
#[repr(u8)]
pub enum Action {
    /// Ends the view's work on this record, unless the test holds.
    Select(Test),
    /// Runs the first branch whose test holds.
    If(Vec<Branch>),
    Block(Vec<Statement>),
    SetNumber(Field, Number),
    SetText(Field, Text),
    /// Copies the bytes as they are.
    Copy {
        to: Field,
        from: Field,
    },
    /// Makes the moves between two slots that depend on the record's branches.
    MoveBranches {
        moves: Arc<Branched>,
        from: usize,
        to: usize,
        /// The first variable that is not the view's own, but a subscript of the moves.
        first_variable: usize,
    },
    LetNumber(usize, Number),
    LetText(usize, Text),
    /// Fills a slot with a copy of another's record, or else with spaces and zeros.
    Start {
        slot: usize,
        from: Option<usize>,
    },
    /// Moves the fields after a table whose counter has changed. `first` is the table's first
    /// entry, and the variable `old` has its earlier size.
    Resize {
        first: Field,
        old: usize,
        new: Bounded,
    },
    /// Marks a slot as holding no record, as after a lookup that missed.
    SetMissed(usize),
    Lookup(Box<Lookup>),
    /// A lookup that an exit answers. The call's slot has a record with the key.
    LookupByExit(Box<ExitCall>, Box<Lookup>),
    /// Sets the input record aside, for this reason.
    Reject(Text),
    /// Ends the job as bad data, for this reason.
    Fail(Text),
    InOrder(Box<Remainder>),
    ForEach(Box<Search>, Vec<Statement>),
    /// Runs the body with `variable` at 1, 2 and so on.
    Entries {
        variable: usize,
        count: Bounded,
        body: Vec<Statement>,
    },
    Write {
        slot: usize,
        to: Route,
        counter: usize,
        /// The write exit. Its slot takes what it makes of the record.
        exit: Option<Box<ExitCall>>,
    },
}

#[derive(Debug)]
pub struct ExitCall {
    pub exit: ExitId,
    pub view: ViewId,
    pub parameter: String,
    pub slot: usize,
}

#[derive(Debug)]
pub struct Branch {
    pub site: usize,
    pub is_traced: bool,
    /// The condition, or `None` for ELSE.
    pub test: Option<Test>,
    pub body: Vec<Statement>,
}

#[derive(Debug)]
pub struct Lookup {
    pub search: Search,
    /// The message for a miss, if the lookup is REQUIRED.
    pub required: Option<String>,
}

#[derive(Debug)]
pub struct Search {
    /// The slot that takes each record that is found.
    pub slot: usize,
    pub within: Within,
    pub key: Vec<Probe>,
    pub as_of: Option<Number>,
    /// The counter of records found. The next counter has the searches that found none.
    pub counter: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Within {
    /// The buffer of this entity.
    Buffer(EntityId),
    /// The stored files of this entity, and unless `is_before` what its merge has accepted.
    Stored {
        entity: EntityId,
        is_before: bool,
    },
    /// One of the program's indexes.
    Index(usize),
    /// A token's slot.
    Token(usize),
    Exit,
}

/// One field of a key that is searched for.
#[derive(Debug)]
pub struct Probe {
    /// The field's position in the key.
    pub at: usize,
    pub field: Field,
    pub value: Value,
}

/// An index of the rows of a file or an output, on their first key fields.
#[derive(Debug)]
pub struct Index {
    pub dataset: Dataset,
    pub keying: Keying,
    pub fields: usize,
    /// Whether it serves a LOOKUP, so that no two rows may have one key and date.
    pub is_unique: bool,
}

#[derive(Debug, Clone, Copy)]
pub enum Route {
    /// An output, or the feed of an entity.
    Channel(usize),
    /// An output that an earlier view of the group writes too. The record waits for the key's end.
    Deferred {
        channel: usize,
        view: ViewId,
    },
    Buffer(EntityId),
    Pipe(Dataset),
    Token(usize),
    Summary(usize),
}

/// A summary's row is cells, each a multiple of eight bytes: the GROUP columns, then the others.
#[derive(Debug)]
pub struct Summary {
    pub view: ViewId,
    pub slot: usize,
    pub row_len: usize,
    pub key_len: usize,
    pub cells: Vec<(Role, Range<usize>)>,
    /// The offset at which a row keeps the input positions of its first and last record, if it has
    /// FIRST or LAST columns.
    pub places: Option<usize>,
    /// The GROUP columns, for errors.
    pub groups: Vec<(String, Value)>,
    /// The statements that turn a finished row into a record, and write it.
    pub finish: Vec<Statement>,
}

#[derive(Debug, Clone, PartialEq)]
#[repr(u8)]
pub enum Value {
    Number(Number),
    Text(Text),
    Test(Test),
}

#[derive(Debug, Clone, PartialEq)]
#[repr(u8)]
pub enum Number {
    Constant(Exact),
    Field(Box<Field>),
    Variable(usize),
    Arithmetic(Box<Number>, Vec<(Operator, Number)>),
    Negative(Box<Number>),
    Abs(Box<Number>),
    Mod(Box<[Number; 2]>),
    /// A value, and how many decimals it keeps.
    Rounded(Rounding, Box<[Number; 2]>),
    /// The least or the greatest, with as many decimals as any of them has.
    Extreme(Ordering, Vec<Number>),
    Power(Box<[Number; 2]>),
    Length(Box<Text>),
    /// Where a part first stands in a whole.
    Position(Box<[Text; 2]>),
    /// A date, moved by so many periods.
    Moved(Period, Box<[Number; 2]>),
    MonthEnd(Box<Number>),
    Weekday(Box<Number>),
    FiscalYear(Box<Number>),
    FiscalMonth(Box<Number>),
    Parsed(Box<Text>),
    /// The run's date, moved by so many periods.
    RunDate(Period, Box<Number>),
    Date(Box<Value>, Option<DateFormat>),
    DateOfParts(Box<[Number; 3]>),
    Between(Period, Box<[Number; 2]>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Period {
    Day,
    Month,
    Year,
}

#[derive(Debug, Clone, PartialEq)]
#[repr(u8)]
pub enum Text {
    Constant(Vec<u8>),
    Field(Box<Field>),
    Variable(usize),
    Parameter(usize),
    Join(Vec<Text>),
    /// The part from a position, for a length or to the end.
    Part(Box<Text>, Box<Number>, Option<Box<Number>>),
    Right(Box<Text>, Box<Number>),
    Trim(Box<Text>),
    Repeat(Box<Text>, Box<Number>),
    /// A number, and the least digits before its point.
    Spelled(Box<[Number; 2]>),
    /// A number as a field with an edited picture holds it, or else that field filled with a text.
    Formatted(Box<Number>, Box<Field>, Option<Box<Text>>),
    /// A text without its spaces, in the middle of so many.
    Centered(Box<Text>, Box<Number>),
    Dated(Box<Number>, DateFormat),
    Upper(Box<Text>),
    Lower(Box<Text>),
    /// A whole, with each old part replaced by a new one.
    Replaced(Box<[Text; 3]>),
}

#[derive(Debug, Clone, PartialEq)]
#[repr(u8)]
pub enum Test {
    /// A comparison, which holds if it does for any value on the right.
    Numbers(Number, Order, Vec<Number>),
    Texts(Text, Order, Vec<Text>),
    Matches(Text, Pattern, Text),
    Found(usize),
    /// Every byte lies in this range.
    Filled(Text, u8, u8),
    /// The field holds a number.
    Valid(Box<Field>),
    Not(Box<Test>),
    All(Vec<Test>),
    Any(Vec<Test>),
}

impl Statement {
    /// Visits each statement of `block`, and those inside it.
    pub fn each<'a>(block: &'a [Self], visit: &mut impl FnMut(&'a Self)) {
        for statement in block {
            visit(statement);
            match &statement.action {
                Action::If(branches) => {
                    branches.iter().for_each(|branch| Self::each(&branch.body, visit))
                }
                Action::Block(body) | Action::ForEach(_, body) | Action::Entries { body, .. } => {
                    Self::each(body, visit)
                }
                Action::InOrder(rest) => Self::each(&rest.routine.body, visit),
                _ => {}
            }
        }
    }
}

impl Action {
    pub fn set_text(to: Field, text: Text) -> Self {
        match text {
            Text::Field(from) if to.takes_text_unchanged(&from) => Self::Copy { to, from: *from },
            text => Self::SetText(to, text),
        }
    }
}

impl From<Count> for Number {
    fn from(count: Count) -> Self {
        match count {
            Count::Constant(constant) => Self::whole(constant),
            Count::Variable(variable) => Self::Variable(variable),
            Count::Field(field) => Self::Field(field),
        }
    }
}

impl Number {
    pub fn whole(value: usize) -> Self {
        Self::Constant(Exact::new(value as i128, 0))
    }

    #[cfg(feature = "jit")]
    pub fn whole_constant(&self) -> Option<i128> {
        if let Self::Constant(constant) = self { constant.units_at(0) } else { None }
    }
}

impl Field {
    pub fn raw(&self) -> Text {
        Text::Field(self.as_bytes().into())
    }

    pub fn value(self) -> Value {
        if self.about.class.is_text() {
            Value::Text(Text::Field(self.into()))
        } else {
            Value::Number(Number::Field(self.into()))
        }
    }
}

impl Locals {
    pub fn add(&mut self, value: &Value) {
        match value {
            Value::Number(Number::Variable(at)) => self.numbers.push(*at),
            Value::Text(Text::Variable(at)) => self.texts.push(*at),
            _ => {}
        }
    }
}

impl View {
    pub fn rejects(&self) -> bool {
        self.last_reject.is_some()
    }

    /// Whether it has run-wide state.
    pub fn runs_in_order(&self) -> bool {
        let Locals { slots, numbers, .. } = &self.lifecycle.state;
        !slots.is_empty() || !numbers.is_empty()
    }

    #[cfg(feature = "jit")]
    pub(super) fn blocks(&self) -> impl Iterator<Item = &[Statement]> {
        let Lifecycle { start, end, key_start, key_end, .. } = &self.lifecycle;
        let routines = key_start.iter().chain(key_end).map(|routine| &routine.body);
        [&self.body, start, end].into_iter().chain(routines).map(Vec::as_slice)
    }
}

impl Program {
    /// The channel that carries what is written to `dataset`.
    pub fn channel(&self, dataset: Dataset) -> usize {
        self.catalog.number(dataset)
    }

    pub fn channels(&self) -> usize {
        self.catalog.datasets().count()
    }

    /// The key in which `search` probes for its own.
    #[inline]
    pub(super) fn searched_key(&self, search: &Search) -> &Key {
        match search.within {
            Within::Buffer(entity) => &self.catalog.entities[entity].rules.key,
            Within::Stored { entity, .. } => &self.catalog.entities[entity].whole_key,
            Within::Index(index) => &self.indexes[index].keying.key,
            Within::Token(_) | Within::Exit => unreachable!("it has no key to probe for"),
        }
    }

    pub(super) fn prior_slot(&self, dataset: Dataset) -> usize {
        self.channels() + self.catalog.number(dataset)
    }
}
