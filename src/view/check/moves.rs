//! Copies one record into another: whole if the layouts are the same, else field by field, by name.

use std::ops::Range;

use super::field::{Binding, Subscript};
use super::{Checker, next};
use crate::copybook::{Class, ItemId, Layout, Number, Storage};
use crate::source::Span;
use crate::view::program::{Action, Field, Test, Text, Value};

#[derive(Default)]
pub struct Moves {
    pub actions: Vec<Action>,
    /// The bytes that get a value.
    pub filled: Vec<Range<usize>>,
}

struct Copying<'a> {
    from: &'a Binding,
    to: &'a Binding,
    span: &'a Span,
}

impl Checker<'_> {
    pub(super) fn copy(&mut self, from: &Binding, to: &Binding, span: &Span) -> Option<Moves> {
        let is_whole = from.entry.is_none() && from.shape.is_same(&to.shape);
        let mut moves = Moves::default();
        moves.actions.push(Action::Start { slot: to.slot, from: is_whole.then_some(from.slot) });
        if is_whole {
            moves.filled.push(0..to.shape.len());
            return Some(moves);
        }
        self.move_items(&Copying { from, to, span }, &to.layout().top, &mut moves)?;
        if moves.filled.is_empty() {
            let message = format!("{} and {} have no field name in common", from.label, to.label);
            let help = "between layouts, fields move by name; start a RECORD, and SET its fields";
            return self.fail_with(span, message, help);
        }
        Some(moves)
    }

    fn move_items(&mut self, copying: &Copying, items: &[ItemId], moves: &mut Moves) -> Option<()> {
        let layout = copying.to.layout();
        for branches in items.chunk_by(|_, &next| layout[next].redefines.is_some()) {
            // Of items that share their bytes, the first that gets anything is filled.
            let before = moves.filled.len();
            for &item in branches {
                self.move_items(copying, &layout[item].children, moves)?;
                if moves.filled.len() == before && !layout[item].is_record()
                    || layout[item].children.is_empty()
                {
                    self.move_item(copying, item, moves)?;
                }
                if moves.filled.len() > before {
                    break;
                }
            }
        }
        Some(())
    }

    fn move_item(&mut self, copying: &Copying, item: ItemId, moves: &mut Moves) -> Option<()> {
        let Copying { from, to, span } = *copying;
        let Some(source) = self.namesake(copying, item)? else { return Some(()) };
        let name = to.layout()[item].label();
        let has_coded_parts = |layout: &Layout, group| {
            let mut parts = layout
                .stored()
                .filter(|&(id, _)| layout.lineage(id).skip(1).any(|above| above == group));
            parts.any(|(_, part)| {
                !matches!(
                    part.class,
                    Class::Group
                        | Class::Text { .. }
                        | Class::Edited(_)
                        | Class::Number(Number { storage: Storage::Zoned(_), signed: false, .. })
                )
            })
        };
        if from.shape.codepage() != to.shape.codepage()
            && (has_coded_parts(from.layout(), source) || has_coded_parts(to.layout(), item))
        {
            return self.fail(span, format!("`{name}` cannot move as text into another code page: it has parts that are not text"));
        }
        let (tables, sources) = (
            to.layout().tables(item),
            from.layout().tables(source).split_off(from.subscripts().len()),
        );
        let fits = |(&table, &source): (&ItemId, &ItemId)| {
            to.layout()[table].entries() >= from.layout()[source].entries()
        };
        if tables.len() != sources.len() || !tables.iter().zip(&sources).all(fits) {
            return self.fail(
                span,
                format!(
                    "`{name}` cannot move by name: its tables in {} do not fit those in {}",
                    from.label, to.label
                ),
            );
        }
        let variables: Vec<_> = tables.iter().map(|_| next(&mut self.program.numbers)).collect();
        let own: Vec<_> = variables.iter().copied().map(Subscript::Variable).collect();
        let subscripts = [from.subscripts(), &own].concat();
        let (target, field) =
            (self.locate(to, item, &own, span)?, self.locate(from, source, &subscripts, span)?);
        let mut action = self.move_field(target, field, span)?;
        for (&variable, &table) in variables.iter().zip(&sources).rev() {
            let count = self.size(from, table, &subscripts, span)?;
            action = Action::Entries { variable, count, body: self.steps([action]) };
        }
        moves.actions.push(action);
        moves
            .filled
            .push(to.layout()[item].offset..to.layout()[item].offset + to.layout()[item].len());
        Some(())
    }

    /// The item that has the name of `item`. Of several, it is the one that shares most groups.
    fn namesake(
        &mut self,
        &Copying { from, to, span }: &Copying,
        item: ItemId,
    ) -> Option<Option<ItemId>> {
        let Some(name) = &to.layout()[item].name else { return Some(None) };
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
            return Some(None);
        }
        let message = format!("`{name}` cannot move by name: {} has more than one", from.label);
        from.only(&found)
            .map(Some)
            .or_else(|| self.fail_with(span, message, "start a RECORD, and SET its fields"))
    }

    fn move_field(&mut self, to: Field, from: Field, span: &Span) -> Option<Action> {
        let (class, dialect) = (&to.about.class, &to.about.dialect);
        let is_pageless = matches!(
            class,
            Class::National(_)
                | Class::Number(Number { storage: Storage::Packed | Storage::Binary, .. })
        );
        if (class, to.len) == (&from.about.class, from.len)
            && (is_pageless || *dialect == from.about.dialect)
        {
            return Some(Action::Copy { to, from });
        }
        match (from.clone().value(), class.is_text()) {
            (Value::Text(text), true) => Some(Action::set_text(to, text)),
            (Value::Number(number), false)
                if class.has_no_blank() || from.about.class.has_no_blank() =>
            {
                Some(Action::SetNumber(to, number))
            }
            // A field that was left blank stays blank.
            (Value::Number(number), false) => {
                let mut blank = vec![0; to.len];
                dialect.blank(class, &mut blank);
                let space = from.about.dialect.codepage.space();
                let blanked = Action::SetText(to.as_bytes(), Text::Constant(blank));
                let is_blank = Test::Any(vec![
                    Test::Filled(from.raw(), space, space),
                    Test::Filled(from.raw(), 0, 0),
                ]);
                Some(self.either(is_blank, vec![blanked], vec![Action::SetNumber(to, number)]))
            }
            _ => {
                let (text, number) = if class.is_text() { (&to, &from) } else { (&from, &to) };
                let message = format!(
                    "`{}` cannot move by name: it is text in {} and a number in {}",
                    to.about.name, text.about.owner, number.about.owner
                );
                self.fail_with(
                    span,
                    message,
                    "start a RECORD, and SET it with NUMBER(…) or TEXT(…)",
                )
            }
        }
    }
}
