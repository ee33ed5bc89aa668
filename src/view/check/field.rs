//! Where an item's bytes are, in a record that a view can see.

use std::sync::Arc;

use super::{Checker, next};
use crate::copybook::{Class, Item, ItemId, Layout};
use crate::source::Span;
use crate::view::Shape;
use crate::view::program::{About, Action, Bounded, Coding, Field, Number, Shift};

/// A record, or one entry of a table in it.
#[derive(Clone)]
pub struct Binding {
    pub slot: usize,
    pub shape: Arc<Shape>,
    /// What messages call it.
    pub label: String,
    /// The table, and the subscripts of the entry: those of the tables around it, then its own.
    pub entry: Option<(ItemId, Vec<Subscript>)>,
}

#[derive(Clone, Copy)]
pub enum Subscript {
    /// From 1.
    Fixed(usize),
    Variable(usize),
}

impl Binding {
    pub fn new(slot: usize, shape: &Arc<Shape>, label: String) -> Self {
        Self { slot, shape: Arc::clone(shape), label, entry: None }
    }

    pub fn layout(&self) -> &Layout {
        &self.shape.schema.layout
    }

    pub fn subscripts(&self) -> &[Subscript] {
        self.entry.as_ref().map_or(&[], |(_, subscripts)| subscripts)
    }

    pub fn holds(&self, item: ItemId) -> bool {
        self.entry
            .as_ref()
            .is_none_or(|(table, _)| self.layout().lineage(item).any(|id| id == *table))
    }

    /// The one of `items` that a name means. Several record types often each have the key, in the
    /// same place, and then it does not matter which.
    pub fn only(&self, items: &[ItemId]) -> Option<ItemId> {
        let layout = self.layout();
        let place = |id: ItemId| {
            (layout[id].offset, layout[id].entry_len, &layout[id].class, layout.tables(id))
        };
        items
            .first()
            .copied()
            .filter(|&first| items.iter().all(|&other| place(other) == place(first)))
    }
}

impl Checker<'_> {
    /// `subscripts` has one for each table around `item`.
    pub(super) fn locate(
        &mut self,
        binding: &Binding,
        item: ItemId,
        subscripts: &[Subscript],
        span: &Span,
    ) -> Option<Field> {
        let layout = binding.layout();
        let mut field = self.plain_field(binding, item);
        // Where later fields take a short table's bytes, an entry past its end would misread them.
        let is_guarded = layout.shares_bytes_by(item).is_some();
        for (&table, &subscript) in layout.tables(item).iter().zip(subscripts) {
            let (stride, entries, label) =
                (layout[table].entry_len, layout[table].entries(), layout[table].label());
            let is_guarded = is_guarded && layout[table].is_variable_table();
            let value = match subscript {
                Subscript::Fixed(entry) if !(1..=entries).contains(&entry) => {
                    return self.fail(span, format!("`{label}` has entries 1 to {entries}"));
                }
                Subscript::Fixed(entry) if !is_guarded => {
                    field.offset += (entry - 1) * stride;
                    continue;
                }
                Subscript::Fixed(entry) => Number::whole(entry),
                Subscript::Variable(variable) => Number::Variable(variable),
            };
            let most = match is_guarded {
                true => self.size(binding, table, subscripts, span)?.value,
                false => Number::whole(entries),
            };
            let steps =
                Bounded { value, least: 1, most, what: format!("the subscript of {label}") };
            field.shifts.push(Shift { steps, stride });
        }
        for table in layout.moved_by(item) {
            let mut apart = layout
                .lineage(table)
                .take_while(|&id| layout.lineage(item).all(|group| group != id));
            if layout.tables(table).len() > 1 || apart.any(|id| layout.is_branch(id)) {
                let message = format!(
                    "`{}` moves with the size of `{}`, which lies in a table or a REDEFINES; views cannot follow that",
                    layout[item].label(),
                    layout[table].label()
                );
                return self.fail(span, message);
            }
            field.offset -= layout[table].len();
            let steps = self.size(binding, table, &[], span)?;
            field.shifts.push(Shift { steps, stride: layout[table].entry_len });
        }
        Some(field)
    }

    /// The item at its place in the layout.
    pub(super) fn plain_field(&self, binding: &Binding, id: ItemId) -> Field {
        let (item, dialect) = (&binding.layout()[id], binding.shape.schema.dialect.clone());
        let is_own_page = dialect.codepage == self.program.catalog.codepage;
        let coding = match item.class {
            Class::Group if is_own_page => Coding::Text { justified: false },
            Class::Text { justified } if is_own_page => Coding::Text { justified },
            Class::Number(number) => Coding::Number(number, dialect.codepage.digits()),
            _ => Coding::Rare,
        };
        let limit = match item.class {
            Class::Number(number) if !binding.layout().is_native(id) => {
                10_u128.pow(number.digits.into())
            }
            _ => u128::MAX,
        };
        let (name, owner) = (item.label().to_owned(), binding.label.clone());
        let about = Arc::new(About { name, owner, class: item.class.clone(), dialect });
        Field {
            slot: binding.slot,
            offset: item.offset,
            len: item.entry_len,
            coding,
            limit,
            shifts: Vec::new(),
            about,
        }
    }

    /// What must come before and after a change to `counter`, so that the fields after its tables
    /// keep their values.
    pub(super) fn resizing(
        &mut self,
        binding: &Binding,
        counter: ItemId,
        span: &Span,
    ) -> Option<(Vec<Action>, Vec<Action>)> {
        let layout = binding.layout();
        let is_sized = |item: &Item| {
            item.occurs.as_ref().is_some_and(|occurs| occurs.depending_on == Some(counter))
        };
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for (table, _) in layout
            .stored()
            .filter(|&(id, item)| is_sized(item) && layout.shares_bytes_by(id).is_some())
        {
            if layout.tables(table).len() > 1 {
                return self.fail(
                    span,
                    "this is the size of a table inside another, which views cannot resize",
                );
            }
            let (old, new) =
                (next(&mut self.program.numbers), self.size(binding, table, &[], span)?);
            before.push(Action::LetNumber(old, new.value.clone()));
            after.push(Action::Resize { first: self.locate(binding, table, &[], span)?, old, new });
        }
        Some((before, after))
    }

    /// How many entries `table` has. `subscripts` start with those of the tables around it.
    pub(super) fn size(
        &mut self,
        binding: &Binding,
        table: ItemId,
        subscripts: &[Subscript],
        span: &Span,
    ) -> Option<Bounded> {
        let item = &binding.layout()[table];
        let most = Number::whole(item.entries());
        let value = match item.occurs.as_ref().and_then(|occurs| occurs.depending_on) {
            Some(counter) => Number::Field(self.locate(binding, counter, subscripts, span)?.into()),
            None => most.clone(),
        };
        Some(Bounded { value, least: 0, most, what: format!("the size of {}", item.label()) })
    }
}
