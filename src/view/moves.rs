//! Plans which field of one layout moves to which of another: each to the field of its name.
//!
//! The rules are here alone. A view lowers the [`Moves`] to its actions, and a mover executes them.

use std::ops::Range;

use super::binding::{Binding, LayoutMistake, Subscript};
use super::field::{Bounded, Field};
use crate::copybook::{Class, ItemId, Layout, Number, Storage};
use crate::merge::Key;

const SET_THE_FIELDS: &str =
    "between layouts, fields move by name; start a RECORD, and SET its fields";

/// The way in which one record is made from another.
#[derive(Debug, Default)]
pub struct Moves {
    /// Whether the target starts as a copy of the source, and not as spaces and zeros.
    pub is_whole: bool,
    /// The moves in the order in which they run, which decides what a bad record is blamed for.
    pub list: Vec<Move>,
    /// The target's bytes that get a value.
    filled: Vec<Range<usize>>,
}

#[derive(Debug, Clone)]
pub struct Move {
    pub from: Field,
    pub to: Field,
    pub kind: MoveKind,
    /// The tables around the fields, outermost first. The move is made for each of their entries.
    pub tables: Vec<Table>,
}

#[derive(Debug, Clone)]
pub enum MoveKind {
    /// The bytes as they are.
    Bytes,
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

impl Moves {
    /// The subscripts of tables take the variables from `first_variable` on, by their depth.
    pub fn plan(
        from: &Binding,
        to: &Binding,
        first_variable: usize,
    ) -> Result<Self, LayoutMistake> {
        let mut planner = Planner { from, to, first_variable, moves: Self::default() };
        if from.entry.is_none() && from.shape.is_same(&to.shape) {
            planner.moves.is_whole = true;
            planner.moves.filled.push(0..to.shape.len());
        } else {
            planner.items(&to.layout().top)?;
        }
        if planner.moves.filled.is_empty() {
            let message = format!("{} and {} have no field name in common", from.label, to.label);
            return Err(LayoutMistake { message, help: Some(SET_THE_FIELDS) });
        }
        Ok(planner.moves)
    }

    /// The number of variables that the subscripts take.
    pub fn variables(&self) -> usize {
        self.list.iter().map(|each| each.tables.len()).max().unwrap_or(0)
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
    moves: Moves,
}

impl Planner<'_> {
    /// Plans the target's `items`, which are siblings.
    fn items(&mut self, items: &[ItemId]) -> Result<(), LayoutMistake> {
        let layout = self.to.layout();
        items
            .chunk_by(|_, &next| layout[next].redefines.is_some())
            .try_for_each(|branches| self.area(branches))
    }

    /// Plans an item and those that redefine it. Only the first that gets anything is filled.
    fn area(&mut self, branches: &[ItemId]) -> Result<(), LayoutMistake> {
        for &branch in branches {
            if self.item(branch)? {
                break;
            }
        }
        Ok(())
    }

    /// Plans an item, and says whether it gets anything. A group moves as one field only if none of
    /// its parts does.
    fn item(&mut self, id: ItemId) -> Result<bool, LayoutMistake> {
        let item = &self.to.layout()[id];
        let before = self.moves.list.len();
        self.items(&item.children)?;
        let is_field =
            item.children.is_empty() || self.moves.list.len() == before && !item.is_record();
        if is_field && let Some(source) = self.namesake(id)? {
            self.add_move(source, id)?;
        }
        Ok(self.moves.list.len() > before)
    }

    /// The source's item that has the name of `item`. Of several, it is the one that shares most
    /// groups with it.
    fn namesake(&self, item: ItemId) -> Result<Option<ItemId>, LayoutMistake> {
        let Self { from, to, .. } = self;
        let Some(name) = &to.layout()[item].name else { return Ok(None) };
        let shared_groups = |id: ItemId| {
            let shared = |&group: &ItemId| {
                let name = from.layout()[group].label();
                to.layout()
                    .lineage(item)
                    .any(|own| to.layout()[own].label().eq_ignore_ascii_case(name))
            };
            from.layout().lineage(id).filter(shared).count()
        };
        let mut found = from.layout().matching(&[name]);
        let is_group = |binding: &Binding, id: ItemId| !binding.layout()[id].children.is_empty();
        // Two groups that share no field have only their name in common.
        found.retain(|&id| from.holds(id) && !(is_group(from, id) && is_group(to, item)));
        let most = found.iter().map(|&id| shared_groups(id)).max();
        found.retain(|&id| Some(shared_groups(id)) == most);
        if found.is_empty() {
            return Ok(None);
        }
        from.only(&found).map(Some).ok_or_else(|| LayoutMistake {
            message: format!("`{name}` cannot move by name: {} has more than one", from.label),
            help: Some("start a RECORD, and SET its fields"),
        })
    }

    fn add_move(&mut self, source: ItemId, target: ItemId) -> Result<(), LayoutMistake> {
        let Self { from, to, first_variable, .. } = *self;
        let item = &to.layout()[target];
        let name = item.label();
        if from.shape.codepage() != to.shape.codepage()
            && (has_coded_parts(from.layout(), source) || has_coded_parts(to.layout(), target))
        {
            let why = "it has parts that are not text";
            return Err(
                format!("`{name}` cannot move as text into another code page: {why}").into()
            );
        }
        let target_tables = to.layout().tables(target);
        let source_tables = from.layout().tables(source).split_off(from.subscripts().len());
        let fits = |(&target, &source): (&ItemId, &ItemId)| {
            to.layout()[target].entries() >= from.layout()[source].entries()
        };
        if target_tables.len() != source_tables.len()
            || !target_tables.iter().zip(&source_tables).all(fits)
        {
            let message = format!(
                "`{name}` cannot move by name: its tables in {} do not fit those in {}",
                from.label, to.label
            );
            return Err(message.into());
        }
        let variables = first_variable..first_variable + source_tables.len();
        let target_subscripts: Vec<_> = variables.clone().map(Subscript::Variable).collect();
        let source_subscripts = [from.subscripts(), &target_subscripts].concat();
        let to_field = to.locate(target, &target_subscripts)?;
        let from_field = from.locate(source, &source_subscripts)?;
        let kind = kind_of_move(&from_field, &to_field)?;
        let mut tables = Vec::new();
        for (variable, table) in variables.zip(source_tables).rev() {
            tables.insert(0, Table { variable, size: from.size(table, &source_subscripts)? });
        }
        self.moves.list.push(Move { from: from_field, to: to_field, kind, tables });
        self.moves.filled.push(item.offset..item.offset + item.len());
        Ok(())
    }
}

/// Whether `group` has parts that a change of code page would spoil, if it moved as text.
fn has_coded_parts(layout: &Layout, group: ItemId) -> bool {
    let mut parts =
        layout.stored().filter(|&(id, _)| layout.lineage(id).skip(1).any(|above| above == group));
    parts.any(|(_, part)| {
        !matches!(
            part.class,
            Class::Group
                | Class::Text { .. }
                | Class::Edited(_)
                | Class::Number(Number { storage: Storage::Zoned(_), signed: false, .. })
        )
    })
}

fn kind_of_move(from: &Field, to: &Field) -> Result<MoveKind, LayoutMistake> {
    let source = &from.about;
    let target = &to.about;
    let is_same_in_any_page = matches!(
        target.class,
        Class::National(_)
            | Class::Number(Number { storage: Storage::Packed | Storage::Binary, .. })
    );
    if target.class == source.class
        && to.len == from.len
        && (is_same_in_any_page || target.dialect == source.dialect)
    {
        return Ok(MoveKind::Bytes);
    }
    if source.class.is_text() != target.class.is_text() {
        let (text, number) =
            if target.class.is_text() { (target, source) } else { (source, target) };
        let message = format!(
            "`{}` cannot move by name: it is text in {} and a number in {}",
            target.name, text.owner, number.owner
        );
        let help = Some("start a RECORD, and SET it with NUMBER(…) or TEXT(…)");
        return Err(LayoutMistake { message, help });
    }
    if target.class.is_text() {
        return Ok(if to.takes_text_unchanged(from) { MoveKind::Bytes } else { MoveKind::Text });
    }
    if source.class.has_no_blank() || target.class.has_no_blank() {
        return Ok(MoveKind::Number { blank: None });
    }
    let mut blank = vec![0; to.len];
    target.dialect.blank(&target.class, &mut blank);
    Ok(MoveKind::Number { blank: Some(blank) })
}
