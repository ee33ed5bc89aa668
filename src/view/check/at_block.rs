//! AT START, AT BREAK and AT END, as ordinary statements.
//!
//! A block sees an earlier record than the current one. So at the end of its body, a view copies its
//! input, lookups, variables and columns to their *shadows*, and the blocks are checked against those.
//! A break has come when its values differ between the shadows and the current record.

use std::collections::BTreeSet;
use std::mem::{replace, swap, take};

use super::column_layout::ColumnLayout;
use super::expression::Expected;
use super::whole_body::Known;
use super::{Checker, check_all, next};
use crate::view::binding::Binding;
use crate::view::catalog::Dataset;
use crate::view::field::Field;
use crate::view::program::{
    Action, Lifecycle, Locals, Number, Routine, Statement, Test, Text, Value,
};
use crate::view::syntax::{AtBlock, Expression, Occasion, Order};

/// What the words between braces can name.
#[derive(Clone)]
struct Names {
    input: Option<Binding>,
    aliases: Vec<(String, Option<Binding>)>,
    variables: Vec<(String, Option<Value>)>,
    columns: Option<ColumnLayout>,
}

/// Each record and variable with its shadow, in actions that can be made any number of times.
#[derive(Default)]
struct Shadows {
    slots: Vec<(usize, usize)>,
    variables: Vec<(Value, Value)>,
}

fn set(flag: usize, value: usize) -> Action {
    Action::LetNumber(flag, Number::whole(value))
}

fn is(flag: usize, value: usize) -> Test {
    Test::Numbers(Number::Variable(flag), Order::Equal, vec![Number::whole(value)])
}

impl Checker<'_> {
    /// Adds to `lifecycle`, and returns the statements that go before the body's remainder and after it.
    pub(super) fn at_blocks(
        &mut self,
        known: Known,
        lifecycle: &mut Lifecycle,
    ) -> [Vec<Statement>; 2] {
        let blocks = &self.syntax.at_blocks;
        if blocks.is_empty() {
            return Default::default();
        }
        let (names, shadows) = self.cast_shadows();
        let mut before = Vec::new();
        let mut after = Vec::new();
        let mut key_end = Vec::new();
        let mut end = Vec::new();
        let mut state = Locals::default();
        for block in blocks.iter().filter(|block| matches!(block.occasion, Occasion::Start)) {
            let has_begun = next(&mut self.program.numbers);
            state.numbers.push(has_begun);
            let mut first = self.copy_to(&shadows, Some(known));
            first.extend([set(has_begun, 1), self.at_body(block, &names, false)]);
            before.push(self.either(is(has_begun, 0), first, Vec::new()));
            let anyway = self.at_body(block, &names, false);
            end.push(self.either(is(has_begun, 0), vec![anyway], Vec::new()));
        }
        let mut breaks: Vec<_> = (blocks.iter())
            .filter_map(|block| {
                if let Occasion::Break(values) = &block.occasion {
                    Some((block, values))
                } else {
                    None
                }
            })
            .collect();
        breaks.sort_by_key(|(_, values)| std::cmp::Reverse(values.len()));
        for (block, values) in breaks {
            self.warn_of_late_selection(known.statements);
            self.enter(&block.span);
            let Some((is_same, is_within_key)) = self.compare_with_shadows(values, &names, known)
            else {
                self.at_body(block, &names, self.has_key);
                continue;
            };
            let is_open = next(&mut self.program.numbers);
            state.numbers.extend((!is_within_key).then_some(is_open));
            let mut close = |test| {
                let body = self.at_body(block, &names, is_within_key);
                self.either(test, vec![set(is_open, 0), body], Vec::new())
            };
            before.push(close(Test::All(vec![is(is_open, 1), Test::Not(is_same.into())])));
            if is_within_key { &mut key_end } else { &mut end }.push(close(is(is_open, 1)));
            after.push(set(is_open, 1));
        }
        for block in blocks.iter().filter(|block| matches!(block.occasion, Occasion::End)) {
            state.numbers.push(next(&mut self.program.numbers));
            end.push(self.at_body(block, &names, false));
        }
        self.enter(&blocks[0].span);
        after.extend(self.copy_to(&shadows, None));
        if !state.numbers.is_empty() {
            lifecycle.state.slots.extend(shadows.slots.iter().map(|&(_, shadow)| shadow));
            lifecycle.state.numbers.extend(state.numbers);
            shadows.variables.iter().for_each(|(_, shadow)| lifecycle.state.add(shadow));
        }
        lifecycle.end = self.steps(end);
        if !key_end.is_empty() {
            let counter = next(&mut self.program.counters);
            lifecycle.key_end = Some(Routine { counter, body: self.steps(key_end) });
        }
        [before, after].map(|actions| self.steps(actions))
    }

    fn names(&self) -> Names {
        let Self { input, aliases, variables, columns, .. } = self;
        Names {
            input: input.clone(),
            aliases: aliases.clone(),
            variables: variables.clone(),
            columns: columns.clone(),
        }
    }

    /// Has `check` see `names` in place of the view's own.
    fn with_names<T>(&mut self, mut names: Names, check: impl FnOnce(&mut Self) -> T) -> T {
        let mut exchange = |checker: &mut Self| {
            swap(&mut checker.input, &mut names.input);
            swap(&mut checker.aliases, &mut names.aliases);
            swap(&mut checker.variables, &mut names.variables);
            swap(&mut checker.columns, &mut names.columns);
        };
        exchange(self);
        let checked = check(self);
        exchange(self);
        checked
    }

    /// The names as AT blocks see them. A run-wide KEEP has no shadow, and nor has a summary's row.
    fn cast_shadows(&mut self) -> (Names, Shadows) {
        let mut names = self.names();
        let mut shadows = Shadows::default();
        let slots = &mut self.program.slots;
        let mut shade = |slot: usize| {
            slots.push(slots.get(slot).cloned().expect("the slot exists"));
            shadows.slots.push((slot, slots.len() - 1));
            slots.len() - 1
        };
        let aliases = names.aliases.iter_mut().filter_map(|(_, binding)| binding.as_mut());
        let mut shapes = Vec::new();
        for binding in names.input.iter_mut().chain(aliases) {
            binding.slot = shade(binding.slot);
            shapes.push((binding.slot, binding.shape.clone()));
        }
        names.columns.take_if(|columns| columns.row.is_some());
        if let Some(ColumnLayout { record, fields, cells, .. }) = &mut names.columns {
            record.slot = shade(record.slot);
            fields
                .iter_mut()
                .chain(cells.iter_mut().flatten())
                .for_each(|field| field.slot = record.slot);
        }
        let per_key = self.kept.per_key.map(|slot| (slot, shade(slot)));
        // An input's own slot gets its shape only when all views are checked.
        shapes.into_iter().for_each(|(slot, shape)| self.program.slots[slot] = shape);
        for value in names.variables.iter_mut().filter_map(|(_, value)| value.as_mut()) {
            let shadow = match (&mut *value, per_key) {
                (Value::Number(Number::Variable(_)), _) => {
                    Value::Number(Number::Variable(next(&mut self.program.numbers)))
                }
                (Value::Text(Text::Variable(_)), _) => {
                    Value::Text(Text::Variable(next(&mut self.program.texts)))
                }
                (
                    Value::Number(Number::Field(field)) | Value::Text(Text::Field(field)),
                    Some((slot, shadow)),
                ) if field.slot == slot => {
                    field.slot = shadow;
                    continue;
                }
                _ => continue,
            };
            shadows.variables.push((replace(value, shadow.clone()), shadow));
        }
        (names, shadows)
    }

    /// Copies to the shadows: all of them, or only what is `known` after the prelude.
    fn copy_to(&self, shadows: &Shadows, known: Option<Known>) -> Vec<Action> {
        let (aliases, variables) = known
            .map_or((self.aliases.len(), self.variables.len()), |own| (own.aliases, own.variables));
        let is_alias = |own: &[(String, Option<Binding>)], slot| {
            own.iter().any(|(_, binding)| binding.as_ref().is_some_and(|own| own.slot == slot))
        };
        let is_unfinished = |slot| {
            known.is_some() && self.columns.as_ref().is_some_and(|columns| columns.slot() == slot)
        };
        let mut actions = Vec::new();
        for &(from, slot) in &shadows.slots {
            let copy = Action::Start { slot, from: Some(from) };
            if is_alias(&self.aliases[..aliases], from) {
                actions.push(self.either(
                    Test::Found(from),
                    vec![copy],
                    vec![Action::SetMissed(slot)],
                ));
            } else if !is_alias(&self.aliases, from) && !is_unfinished(from) {
                actions.push(copy);
            }
        }
        let is_set = |value: &Value| {
            self.variables[..variables].iter().any(|(_, own)| own.as_ref() == Some(value))
        };
        for pair in shadows.variables.iter().filter(|(from, _)| is_set(from)) {
            actions.push(match pair.clone() {
                (Value::Number(from), Value::Number(Number::Variable(to))) => {
                    Action::LetNumber(to, from)
                }
                (Value::Text(from), Value::Text(Text::Variable(to))) => Action::LetText(to, from),
                _ => unreachable!("a shadow is of its variable's kind"),
            });
        }
        actions
    }

    /// The block's statements, which have records and variables of their own.
    fn at_body(&mut self, block: &AtBlock, names: &Names, has_key: bool) -> Action {
        let latest = next(&mut self.program.numbers);
        let outer = (
            replace(&mut self.records, vec![(String::new(), None)]),
            replace(&mut self.data, BTreeSet::from([0])),
            replace(&mut self.latest, latest),
            take(&mut self.resets),
            replace(&mut self.has_key, has_key),
        );
        self.is_in_at_block = true;
        let mut names = names.clone();
        if has_key {
            // The KEEPs come first, and those that are PER KEY are still the same key's.
            let keeps = self.syntax.keeps.len();
            names.variables[..keeps].clone_from_slice(&self.variables[..keeps]);
        }
        let body = self.with_names(names, |checker| checker.block(&block.body));
        self.is_in_at_block = false;
        self.enter(&block.span);
        let mut resets = take(&mut self.resets);
        resets.extend(self.record_resets(&self.records));
        (self.records, self.data, self.latest, self.resets, self.has_key) = outer;
        Action::Block(self.steps(resets).into_iter().chain(body).collect())
    }

    /// The test that a break's values are as they were, and whether they include the common key.
    fn compare_with_shadows(
        &mut self,
        values: &[Expression],
        names: &Names,
        known: Known,
    ) -> Option<(Test, bool)> {
        let check = |checker: &mut Self| check_all(values.iter().map(|value| checker.value(value)));
        self.has_effect = false;
        let earlier = self.with_names(names.clone(), check)?;
        if take(&mut self.has_effect) {
            return self.fail_with(
                &values[0].span,
                "a break cannot go by a KEEP",
                "name fields of the input or of a lookup",
            );
        }
        let mut early_names = self.names();
        early_names.aliases.truncate(known.aliases);
        early_names.variables.truncate(known.variables);
        early_names.columns.iter_mut().for_each(|columns| columns.declared = known.columns);
        let errors = take(self.errors);
        let present = self.with_names(early_names, check);
        *self.errors = errors;
        let Some(present) = present else {
            let message = "a break is found before the view's first WRITE or use of a KEEP, and this is not known by then";
            return self.fail_with(
                &values[0].span,
                message,
                "move its LOOKUP, LET or COLUMN further up",
            );
        };
        let is_within_key = self.includes_common_key(&present);
        let is_same =
            |((present, earlier), value): ((Value, Value), &Expression)| match (present, earlier) {
                (Value::Number(a), Value::Number(b)) => {
                    Some(Test::Numbers(a, Order::Equal, vec![b]))
                }
                (Value::Text(a), Value::Text(b)) => Some(Test::Texts(a, Order::Equal, vec![b])),
                (other, _) => self.mismatch(&value.span, Expected::NumberOrText, &other),
            };
        let tests = check_all(present.into_iter().zip(earlier).zip(values).map(is_same))?;
        Some((Test::All(tests), is_within_key))
    }

    fn includes_common_key(&self, values: &[Value]) -> bool {
        let Dataset::Entity(entity) = self.uses.reads else { return false };
        let key = &self.program.catalog.entities[entity].rules.key;
        let fields: Vec<&Field> = (values.iter())
            .filter_map(|value| match value {
                Value::Number(Number::Field(field)) | Value::Text(Text::Field(field)) => {
                    Some(&**field)
                }
                _ => None,
            })
            .filter(|field| field.slot == usize::from(entity) && field.shifts.is_empty())
            .collect();
        let is_covered = |bytes: &std::ops::Range<usize>| {
            fields.iter().any(|own| own.offset <= bytes.start && bytes.end <= own.offset + own.len)
        };
        key.fields[..key.common_fields].iter().all(|field| is_covered(&field.bytes))
    }
}
