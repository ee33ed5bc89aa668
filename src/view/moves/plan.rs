//! Goes through the target's items, and finds what moves into each.

use std::ops::Range;

use super::choice::{Choices, Side, exclude_each_other};
use super::kind::{has_coded_parts, kind_of_move};
use super::namesake::{area_len, namesakes, same_area};
use super::overlap::arrange;
use super::step::{BranchMove, Move, MoveKind, Pick, Step, Table};
use crate::copybook::{ItemId, Layout};
use crate::merge::Key;
use crate::view::binding::{Binding, LayoutMistake, Subscript};
use crate::view::field::Field;

const SET_THE_FIELDS: &str =
    "between layouts, fields move by name; start a RECORD, and SET its fields";

/// The way in which one record is made from another.
#[derive(Debug, Default)]
pub struct Moves {
    /// Whether the target starts as a copy of the source, and not as spaces and zeros.
    pub is_whole: bool,
    /// The steps in the order in which they run, which decides what a bad record is blamed for.
    pub steps: Vec<Step>,
    /// The first of the variables that the subscripts take, and their number.
    pub first_variable: usize,
    pub variables: usize,
    /// The target's bytes that get a value.
    filled: Vec<Range<usize>>,
}

impl Moves {
    /// The subscripts of tables take the variables from `first_variable` on, by their depth.
    pub fn plan(
        from: &Binding,
        to: &Binding,
        first_variable: usize,
    ) -> Result<Self, LayoutMistake> {
        let is_record = from.entry.is_none();
        if is_record && from.shape.is_same(&to.shape) {
            let filled = std::iter::once(0..to.shape.len()).collect();
            return Ok(Self { is_whole: true, filled, ..Self::default() });
        }
        let choices = Choices::new(from, to);
        let mut planner =
            Planner { from, to, first_variable, choices, moves: Vec::new(), filled: Vec::new() };
        let (described, appended) = to.layout().split_top();
        if is_record && from.shape.bare().is_same(to.shape.bare()) {
            planner.add_bare_record();
        } else {
            planner.items(described)?;
        }
        planner.items(appended)?;
        let Planner { choices, moves, filled, .. } = planner;
        if filled.is_empty() {
            let message = format!("{} and {} have no field name in common", from.label, to.label);
            return Err(LayoutMistake { message, help: Some(SET_THE_FIELDS) });
        }
        let variables = moves.iter().map(|each| each.planned.tables.len()).max().unwrap_or(0);
        Ok(Self {
            is_whole: false,
            steps: arrange(moves, &choices.all, from, to),
            first_variable,
            variables,
            filled,
        })
    }

    /// Checks that every field of the target's `key` gets a value.
    pub fn check_key(&self, key: &Key, from: &Binding, to: &Binding) -> Result<(), LayoutMistake> {
        let is_filled = |field: &Range<usize>| {
            self.filled.iter().any(|bytes| bytes.start < field.end && field.start < bytes.end)
        };
        let Some(lacking) = key.fields.iter().find(|field| !is_filled(&field.bytes)) else {
            return Ok(());
        };
        let message = format!(
            "{} has no `{}`, which is part of the key of {}",
            from.label, lacking.name, to.label
        );
        Err(LayoutMistake { message, help: Some(SET_THE_FIELDS) })
    }
}

struct Planner<'a> {
    from: &'a Binding,
    to: &'a Binding,
    first_variable: usize,
    choices: Choices<'a>,
    moves: Vec<BranchMove>,
    filled: Vec<Range<usize>>,
}

/// The items among `item` and the groups around it that share their bytes with others.
fn branches_around(layout: &Layout, item: ItemId) -> Vec<ItemId> {
    layout.lineage(item).filter(|&id| layout.is_branch(id)).collect()
}

/// The source of one move, and the branches without which a record lacks it.
struct Source {
    item: ItemId,
    branches: Vec<ItemId>,
    picks: Vec<Pick>,
}

impl Planner<'_> {
    /// Plans the copy of the user's record, where only the fields that keyroll appends differ.
    fn add_bare_record(&mut self) {
        let len = self.to.shape.bare().len();
        let whole = |record: &Binding| Field { offset: 0, len, ..record.plain_field(0).as_bytes() };
        let planned = Move {
            from: whole(self.from),
            to: whole(self.to),
            kind: MoveKind::Area,
            tables: Vec::new(),
            is_doubtful: false,
        };
        self.moves.push(BranchMove {
            planned,
            needs: Vec::new(),
            branches: Vec::new(),
            is_always_there: true,
        });
        self.filled.push(0..len);
    }

    /// Plans the target's `items`, which are siblings.
    fn items(&mut self, items: &[ItemId]) -> Result<(), LayoutMistake> {
        let layout = self.to.layout();
        items
            .chunk_by(|_, &next| layout[next].redefines.is_some())
            .try_for_each(|branches| self.area(branches))
    }

    /// Plans an item and those that redefine it. They move whole if the source has the very same.
    fn area(&mut self, branches: &[ItemId]) -> Result<(), LayoutMistake> {
        if branches.len() > 1
            && let Some(first) = same_area(self.from, self.to, branches)
            && self.add_area(first, branches).is_ok()
        {
            return Ok(());
        }
        branches.iter().try_for_each(|&branch| self.item(branch))
    }

    /// Plans an item. A group moves as one field only if none of its parts does.
    fn item(&mut self, id: ItemId) -> Result<(), LayoutMistake> {
        let item = &self.to.layout()[id];
        let before = self.moves.len();
        self.items(&item.children)?;
        if item.children.is_empty() || self.moves.len() == before && !item.is_record() {
            for source in self.sources(id)? {
                self.add_field(source, id)?;
            }
        }
        Ok(())
    }

    fn source(&mut self, item: ItemId, branches: Vec<ItemId>) -> Source {
        Source { item, picks: self.choices.picks(Side::Source, &branches), branches }
    }

    /// What moves into `target`. There are several only if `when` gives no record more than one.
    fn sources(&mut self, target: ItemId) -> Result<Vec<Source>, LayoutMistake> {
        let Self { from, to, .. } = *self;
        let found = namesakes(from, to, target);
        if let Some(only) = from.only(&found) {
            let mut branches = branches_around(from.layout(), only);
            branches.retain(|&branch| {
                found.iter().all(|&item| from.layout().lineage(item).any(|id| id == branch))
            });
            return Ok(vec![self.source(only, branches)]);
        }
        let sources =
            found.into_iter().map(|item| self.source(item, branches_around(from.layout(), item)));
        let sources: Vec<_> = sources.collect();
        let is_alone = |(at, source): (usize, &Source)| {
            sources[..at].iter().all(|earlier| exclude_each_other(&earlier.picks, &source.picks))
        };
        if sources.iter().enumerate().all(is_alone) {
            return Ok(sources);
        }
        let name = to.layout()[target].label();
        Err(LayoutMistake {
            message: format!("`{name}` cannot move by name: {} has more than one", from.label),
            help: Some("start a RECORD, and SET its fields"),
        })
    }

    fn add_area(&mut self, first: ItemId, branches: &[ItemId]) -> Result<(), LayoutMistake> {
        let Self { from, to, .. } = *self;
        let len = area_len(to.layout(), branches);
        let around = |record: &Binding, item| branches_around(record.layout(), item).split_off(1);
        let source = self.source(first, around(from, first));
        let mut planned = self.locate(first, branches[0], false)?;
        planned.from = Field { len, ..planned.from.as_bytes() };
        planned.to = Field { len, ..planned.to.as_bytes() };
        self.add(planned, source, branches[0], around(to, branches[0]));
        let offset = to.layout()[branches[0]].offset;
        self.filled.push(offset..offset + len);
        Ok(())
    }

    fn add_field(&mut self, source: Source, target: ItemId) -> Result<(), LayoutMistake> {
        let Self { from, to, .. } = *self;
        let item = &to.layout()[target];
        if from.shape.codepage() != to.shape.codepage()
            && (has_coded_parts(from.layout(), source.item) || has_coded_parts(to.layout(), target))
        {
            let name = item.label();
            let why = "it has parts that are not text";
            return Err(
                format!("`{name}` cannot move as text into another code page: {why}").into()
            );
        }
        let mut planned = self.locate(source.item, target, true)?;
        planned.kind = kind_of_move(&planned.from, &planned.to)?;
        self.add(planned, source, target, branches_around(to.layout(), target));
        self.filled.push(item.offset..item.offset + item.len());
        Ok(())
    }

    fn add(&mut self, mut planned: Move, source: Source, target: ItemId, branches: Vec<ItemId>) {
        let target_picks = self.choices.picks(Side::Target, &branches);
        planned.is_doubtful = source.picks.len().max(target_picks.len()) < source.branches.len();
        let target_ways = self.choices.with_sharers(Side::Target, target, target_picks);
        for source_picks in self.choices.with_sharers(Side::Source, source.item, source.picks) {
            self.moves.extend(target_ways.iter().map(|target_picks| BranchMove {
                planned: planned.clone(),
                needs: [&*source_picks, target_picks].concat(),
                branches: branches.clone(),
                is_always_there: source.branches.is_empty(),
            }));
        }
    }

    /// The move of an item's bytes. With `by_entry`, an item that is a table moves entry by entry.
    fn locate(
        &self,
        source: ItemId,
        target: ItemId,
        by_entry: bool,
    ) -> Result<Move, LayoutMistake> {
        let Self { from, to, first_variable, .. } = *self;
        let tables_of = |record: &Binding, item: ItemId| {
            let mut tables = record.layout().tables(item);
            tables.retain(|&table| by_entry || table != item);
            tables
        };
        let target_tables = tables_of(to, target);
        let source_tables = tables_of(from, source);
        let fits = |(&target, &source): (&ItemId, &ItemId)| {
            to.layout()[target].entries() >= from.layout()[source].entries()
        };
        let Some(source_tables) = source_tables.get(from.subscripts().len()..).filter(|own| {
            own.len() == target_tables.len() && target_tables.iter().zip(*own).all(fits)
        }) else {
            let message = format!(
                "`{}` cannot move by name: its tables in {} do not fit those in {}",
                to.layout()[target].label(),
                from.label,
                to.label
            );
            return Err(message.into());
        };
        let variables = first_variable..first_variable + source_tables.len();
        let target_subscripts: Vec<_> = variables.clone().map(Subscript::Variable).collect();
        let source_subscripts = [from.subscripts(), &target_subscripts].concat();
        let to_field = to.locate(target, &target_subscripts)?;
        let from_field = from.locate(source, &source_subscripts)?;
        let mut tables = Vec::new();
        for (variable, &table) in variables.zip(source_tables).rev() {
            tables.insert(0, Table { variable, size: from.size(table, &source_subscripts)? });
        }
        Ok(Move {
            from: from_field,
            to: to_field,
            kind: MoveKind::Area,
            tables,
            is_doubtful: false,
        })
    }
}
