//! Finds where a view can be spared work. None of it changes a result.

use super::Checker;
use crate::codec::number;
use crate::copybook::Class;
use crate::view::program::{
    Action, Coding, Field, KeyWord, Number, Route, Search, Shortcut, ShortcutValue, Statement,
    Test, Text, Value, Within,
};
use crate::view::syntax::{Order, Role, StatementKind, each_statement};

const WORD_BYTES: usize = 8;

impl Checker<'_> {
    /// Gives a lookup the slot of the same lookup in an earlier view, so that a record which both
    /// read is looked up once. That takes a lookup which rests only on the input and its like.
    pub(super) fn share(&mut self, alias: &str, search: &mut Search) -> bool {
        let mut uses = 0;
        each_statement(&self.syntax.body, &mut |statement| {
            uses += usize::from(
                matches!(&statement.kind, StatementKind::Lookup { search, .. } if search.alias.is(alias)),
            );
        });
        let input = self.program.catalog.number(self.uses.reads);
        let is_settled = |(_, value): &(String, Value)| match value {
            Value::Number(Number::Field(field)) | Value::Text(Text::Field(field)) => {
                field.shifts.is_empty()
                    && (field.slot == input
                        || self.program.shared.values().any(|&slot| slot == field.slot))
            }
            _ => false,
        };
        let is_token = matches!(search.within, Within::Token(_));
        if self.depth > 0
            || uses > 1
            || is_token
            || !self.program.sites[self.site].reads.iter().all(is_settled)
        {
            return false;
        }
        let key: Vec<_> = search.key.iter().map(|probe| &probe.value).collect();
        let question = format!("{input} {:?} {key:?} {:?}", search.within, search.as_of);
        search.slot = *self.program.shared.entry(question).or_insert(search.slot);
        true
    }

    /// If `body` ends with nothing but a summary's columns and their WRITE, puts a shortcut before them.
    pub(super) fn add_shortcut(&self, body: &mut Vec<Statement>) -> Option<()> {
        let Action::Write { slot, to: Route::Summary(number), .. } = body.last()?.action else {
            return None;
        };
        let summary = &self.program.summaries[number];
        let start = body.len().checked_sub(1 + summary.groups.len() + summary.cells.len())?;
        let (mut key, mut values) = (Vec::new(), Vec::new());
        for statement in &body[start..body.len() - 1] {
            let reads_row = |(_, value): &(String, Value)| match value {
                Value::Number(Number::Field(field)) | Value::Text(Text::Field(field)) => {
                    field.slot == slot
                }
                _ => false,
            };
            let is_column =
                self.syntax.columns.iter().any(|column| {
                    column.span.range == self.program.sites[statement.site].span.range
                });
            if !is_column || self.program.sites[statement.site].reads.iter().any(reads_row) {
                return None;
            }
            match &statement.action {
                Action::Copy { to, from } if to.offset < summary.key_len => {
                    key.extend(self.key_words(to, from)?)
                }
                Action::SetText(to, Text::Field(from)) if to.offset < summary.key_len => {
                    key.extend(self.key_words(to, from)?)
                }
                Action::SetNumber(to, number) => {
                    let (role, _) =
                        summary.cells.iter().find(|(_, cell)| cell.start == to.offset)?;
                    values.push(shortcut_value(*role, to, number)?);
                }
                _ => return None,
            }
        }
        if key.len().max(values.len()) > Shortcut::MAX_PARTS {
            return None;
        }
        let shortcut = Shortcut { summary: number, key, values, general: body.split_off(start) };
        body.push(self.step(Action::Shortcut(shortcut.into())));
        Some(())
    }

    /// The words of a GROUP cell that takes a field of its own length, or a shorter one that ends
    /// in the same word.
    fn key_words(&self, to: &Field, from: &Field) -> Option<Vec<KeyWord>> {
        let is_plain = |field: &Field| {
            field.coding == Coding::Text { justified: false } && field.shifts.is_empty()
        };
        let fits =
            from.len <= to.len && from.len.div_ceil(WORD_BYTES) == to.len.div_ceil(WORD_BYTES);
        let word = |start: usize| {
            let is_padding = |at: usize| (from.len..to.len).contains(&(start + at));
            let padding = std::array::from_fn(|at| {
                if is_padding(at) { self.program.catalog.codepage.space() } else { 0 }
            });
            KeyWord {
                slot: from.slot,
                offset: from.offset + start,
                len: WORD_BYTES.min(from.len - start),
                padding: u64::from_be_bytes(padding),
            }
        };
        (is_plain(to) && is_plain(from) && fits)
            .then(|| (0..from.len).step_by(WORD_BYTES).map(word).collect())
    }
}

fn shortcut_value(role: Role, cell: &Field, number: &Number) -> Option<ShortcutValue> {
    let (scale, range) = match (role, cell.coding, &cell.about.class) {
        (Role::Sum, Coding::Total(scale), _) => (scale, i64::MIN..=i64::MAX),
        (Role::Min | Role::Max, Coding::Ordered(scale), Class::Number(kind)) => {
            let most = 10_i64.saturating_pow(kind.digits.into()) - 1;
            (scale, if number::fits(kind, -1) { -most } else { 0 }..=most)
        }
        _ => return None,
    };
    Some(ShortcutValue { number: number.clone(), scale, range })
}

/// A short field against one constant is a comparison of two words.
pub fn quick_test(test: Test, space: u8) -> Test {
    if let Test::Texts(Text::Field(field), order @ (Order::Equal | Order::Unequal), right) = &test
        && let [Text::Constant(constant)] = &right[..]
        && matches!(field.coding, Coding::Text { .. })
        && field.shifts.is_empty()
        && (constant.len()..=WORD_BYTES).contains(&field.len)
    {
        let byte =
            |at: usize| if at < field.len { constant.get(at).copied().unwrap_or(space) } else { 0 };
        let (word, equal) = (u64::from_be_bytes(std::array::from_fn(byte)), *order == Order::Equal);
        return Test::Word { slot: field.slot, offset: field.offset, len: field.len, word, equal };
    }
    test
}
