//! A record that a view can see, and where each of its items lies.

use std::sync::Arc;

use super::field::{Bounded, Coding, Count, Field, FieldDetails, Shift};
use super::shape::Shape;
use crate::codec::CodePage;
use crate::copybook::{Class, ItemId, Layout};

/// A reason why an item cannot be reached or moved. The caller knows where in the source to say it.
#[derive(Debug)]
pub struct LayoutMistake {
    pub message: String,
    pub help: Option<&'static str>,
}

impl From<String> for LayoutMistake {
    fn from(message: String) -> Self {
        Self { message, help: None }
    }
}

/// A record, or one entry of a table in it.
#[derive(Clone)]
pub struct Binding {
    pub slot: usize,
    pub shape: Arc<Shape>,
    /// The name that messages give to it.
    pub label: String,
    /// Whether it is in the code page in which text is handled.
    is_in_working_page: bool,
    /// The table, and the subscripts of the entry: those of the tables around it, then its own.
    pub entry: Option<(ItemId, Vec<Subscript>)>,
}

#[derive(Clone, Copy)]
pub enum Subscript {
    /// An entry's number, from 1.
    Fixed(usize),
    Variable(usize),
}

impl Binding {
    /// `codepage` is the one in which text is handled, which the record need not be in.
    pub fn new(slot: usize, shape: &Arc<Shape>, label: String, codepage: &CodePage) -> Self {
        let is_in_working_page = shape.codepage() == codepage;
        Self { slot, shape: Arc::clone(shape), label, is_in_working_page, entry: None }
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

    /// The field of `item`. `subscripts` has one for each table around it.
    pub fn locate(&self, item: ItemId, subscripts: &[Subscript]) -> Result<Field, LayoutMistake> {
        let layout = self.layout();
        let mut field = self.plain_field(item);
        // Where later fields take a short table's bytes, an entry past its end would misread them.
        let shares_bytes = layout.shares_bytes_by(item).is_some();
        for (&table, &subscript) in layout.tables(item).iter().zip(subscripts) {
            let stride = layout[table].entry_len;
            let entries = layout[table].entries();
            let label = layout[table].label();
            let is_guarded = shares_bytes && layout[table].is_variable_table();
            let value = match subscript {
                Subscript::Fixed(entry) if !(1..=entries).contains(&entry) => {
                    return Err(format!("`{label}` has entries 1 to {entries}").into());
                }
                Subscript::Fixed(entry) if !is_guarded => {
                    field.offset += (entry - 1) * stride;
                    continue;
                }
                Subscript::Fixed(entry) => Count::Constant(entry),
                Subscript::Variable(variable) => Count::Variable(variable),
            };
            let most = if is_guarded {
                self.size(table, subscripts)?.value
            } else {
                Count::Constant(entries)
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
                return Err(message.into());
            }
            field.offset -= layout[table].len();
            let steps = self.size(table, &[])?;
            field.shifts.push(Shift { steps, stride: layout[table].entry_len });
        }
        Ok(field)
    }

    /// The first `len` bytes of the record, whatever they mean.
    pub fn bytes(&self, len: usize) -> Field {
        let about = FieldDetails {
            name: "the record".into(),
            owner: self.label.clone(),
            class: Class::Text { justified: false },
            dialect: self.shape.schema.dialect.clone(),
        };
        let coding = Coding::Text { justified: false };
        Field {
            slot: self.slot,
            offset: 0,
            len,
            coding,
            limit: u128::MAX,
            shifts: Vec::new(),
            about: about.into(),
        }
    }

    /// The field of an item at its offset in the layout, whatever tables lie around or before it.
    pub fn plain_field(&self, id: ItemId) -> Field {
        let item = &self.layout()[id];
        let dialect = self.shape.schema.dialect.clone();
        let coding = match item.class {
            Class::Group if self.is_in_working_page => Coding::Text { justified: false },
            Class::Text { justified } if self.is_in_working_page => Coding::Text { justified },
            Class::Number(number) => Coding::Number(number, dialect.codepage.digits()),
            _ => Coding::Rare,
        };
        let limit = match item.class {
            Class::Number(number) if !self.layout().is_native(id) => {
                10_u128.pow(number.digits.into())
            }
            _ => u128::MAX,
        };
        let about = Arc::new(FieldDetails {
            name: item.label().to_owned(),
            owner: self.label.clone(),
            class: item.class.clone(),
            dialect,
        });
        Field {
            slot: self.slot,
            offset: item.offset,
            len: item.entry_len,
            coding,
            limit,
            shifts: Vec::new(),
            about,
        }
    }

    /// The number of entries in `table`. `subscripts` start with those of the tables around it.
    pub fn size(&self, table: ItemId, subscripts: &[Subscript]) -> Result<Bounded, LayoutMistake> {
        let item = &self.layout()[table];
        let most = Count::Constant(item.entries());
        let value = match item.occurs.as_ref().and_then(|occurs| occurs.depending_on) {
            Some(counter) => Count::Field(self.locate(counter, subscripts)?.into()),
            None => most.clone(),
        };
        Ok(Bounded { value, least: 0, most, what: format!("the size of {}", item.label()) })
    }
}
