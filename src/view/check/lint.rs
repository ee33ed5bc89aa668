//! Warnings of what compiles, but is almost surely not what was meant.

use super::Checker;
use crate::codec::Exact;
use crate::copybook::ItemId;
use crate::error::counted;
use crate::ids::EntityId;
use crate::merge::Kind;
use crate::source::Span;
use crate::view::access::trim_end;
use crate::view::binding::Binding;
use crate::view::catalog::Dataset;
use crate::view::field::{Coding, Field};
use crate::view::program::{Number, Period, Text, View};
use crate::view::syntax::{
    Expression, ExpressionKind, Name, Occasion, Operator, Order, Pattern, Scope, StatementKind,
    each_statement,
};

/// Whether `number` is a date by its making, or a field of eight digits by its name.
fn is_date(number: &Number, expression: &Expression) -> bool {
    match number {
        Number::Field(field) => {
            let name = field.about.name.to_ascii_uppercase();
            let is_named = name.split(['-', '_']).any(|word| word == "DATE" || word == "DT");
            is_named && field.about.class.precision() == Some((8, 0))
        }
        Number::Constant(_) => {
            expression.span.text().parse::<jiff::civil::Date>().is_ok()
                && expression.span.text().contains('-')
        }
        Number::RunDate(period, _) => *period == Period::Day,
        other => matches!(
            other,
            Number::Date(..) | Number::DateOfParts(_) | Number::Moved(..) | Number::MonthEnd(_)
        ),
    }
}

impl Checker<'_> {
    pub(super) fn warn_of_arithmetic(&mut self, number: &Number, expression: &Expression) {
        let (Number::Arithmetic(first, rest), ExpressionKind::Arithmetic(first_written, written)) =
            (number, &expression.kind)
        else {
            return;
        };
        let span = &expression.span;
        let later = || {
            rest.iter().zip(written).map(|((operator, number), (_, own))| (*operator, number, own))
        };
        let dates = usize::from(is_date(first, first_written))
            + later().filter(|(_, number, own)| is_date(number, own)).count();
        match (rest[0].0, dates) {
            (Operator::Subtract, 2) => self.warn(
                span,
                "this subtracts two numbers CCYYMMDD, which does not count days",
                "DAYSBETWEEN(from, to) does",
            ),
            (Operator::Add | Operator::Subtract, 1..) => self.warn(
                span,
                "this adds to the number CCYYMMDD, which need not give a date",
                "use ADDDAYS(date, days) or ADDMONTHS(date, months)",
            ),
            _ => {}
        }
        if later().any(|(operator, number, _)| {
            operator == Operator::Divide && matches!(number, Number::Constant(own) if own.is_zero())
        }) {
            self.warn(span, "this divides by zero", None);
        }
    }

    pub(super) fn warn_of_text(&mut self, text: &str, span: &Span) {
        let digits = text.strip_prefix("\\X").or(text.strip_prefix("\\x")).unwrap_or_default();
        if !digits.is_empty()
            && digits.len().is_multiple_of(2)
            && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
        {
            let message = format!("this is text of {}", counted(text.len() as u64, "character"));
            self.warn(span, message, Some(format!("bytes in hex are written X\"{digits}\"")));
        }
    }

    /// Whether `text` is a constant with more than `field` can hold.
    fn overfills(&self, field: &Field, text: &Text) -> bool {
        let space = self.program.catalog.codepage.space();
        let is_too_long = |bytes| trim_end(bytes, space).len() > field.len;
        field.coding == Coding::Text { justified: false }
            && matches!(text, Text::Constant(bytes) if is_too_long(bytes))
    }

    pub(super) fn warn_of_unequal_texts(
        &mut self,
        left: &Text,
        order: Order,
        right: &[Text],
        written: &[Expression],
    ) {
        let (Text::Field(field), Order::Equal | Order::Unequal) = (left, order) else { return };
        if let Some((_, own)) =
            right.iter().zip(written).find(|(text, _)| self.overfills(field, text))
        {
            let message = format!(
                "{} has {}, so it never equals this",
                field.about.name,
                counted(field.len as u64, "byte")
            );
            self.warn(&own.span, message, None);
        }
    }

    pub(super) fn warn_of_pattern(&mut self, pattern: Pattern, wanted: &Expression) {
        if let (Pattern::Like, ExpressionKind::Text(text)) = (pattern, &wanted.kind)
            && text.contains(['*', '?'])
            && !text.contains(['%', '_'])
        {
            self.warn(
                &wanted.span,
                "LIKE takes `*` and `?` as they stand",
                "`%` stands for any characters, and `_` for one",
            );
        }
    }

    pub(super) fn warn_of_long_text(&mut self, field: &Field, text: &Text, span: &Span) {
        if self.overfills(field, text) {
            self.warn(
                span,
                format!("this does not fit {}, so storing it is bad data", field.about.name),
                None,
            );
        }
    }

    pub(super) fn warn_of_large_number(&mut self, field: &Field, number: &Number, span: &Span) {
        let (Coding::Number(kind, _), Number::Constant(constant)) = (&field.coding, number) else {
            return;
        };
        if !Exact::cut_to(*constant, kind.scale.into())
            .is_some_and(|units| field.holds(kind, units))
        {
            self.warn(
                span,
                format!("this does not fit {}, so storing it is bad data", field.about.name),
                None,
            );
        }
    }

    /// The input has a field with the name of the entity's common key, and the join goes by another.
    pub(super) fn warn_of_wrong_join(&mut self, entity: EntityId, source: &Name) {
        let (Dataset::Entity(input), Some(binding)) = (self.uses.reads, &self.input) else {
            return;
        };
        let entities = &self.program.catalog.entities;
        let own = &entities[input].rules.key.fields[0];
        let theirs = &entities[entity].rules.key.fields[0];
        if binding
            .layout()
            .find(&theirs.name)
            .is_ok_and(|place| place.bytes.start != own.bytes.start)
        {
            let message = format!(
                "this joins by the common key, and so matches {} of `{}` with the input's {}, not with its {0}",
                theirs.name, source.text, own.name
            );
            let help = format!(
                "give `{}` a `family` of its own in keyroll.toml, and write KEY({{{}}})",
                source.text, theirs.name
            );
            self.warn(&source.span, message, Some(help));
        }
    }

    /// `prelude` is the number of the body's statements that run before any break is found.
    pub(super) fn warn_of_late_selection(&mut self, prelude: usize) {
        let mut late = None;
        each_statement(&self.syntax.body[prelude..], &mut |statement| {
            late = late
                .or(matches!(statement.kind, StatementKind::Select { .. })
                    .then_some(&statement.span));
        });
        if let Some(span) = late {
            self.warn(
                span,
                "a record that this turns away may already have set off a break",
                "put it before the view's first WRITE or use of a KEEP",
            );
        }
    }

    /// A REJECT takes back writes, but not what a KEEP or an AT block has made of the record.
    pub(super) fn warn_of_late_rejection(&mut self, span: &Span) {
        let has_state = |view: &&View| {
            let lifecycle = &view.lifecycle;
            view.uses.input == self.uses.input
                && view.last_reject.is_some()
                && (view.runs_in_order()
                    || lifecycle.key_start.is_some()
                    || lifecycle.key_end.is_some())
        };
        let own = (!self.kept.changed.is_empty()).then_some(&self.syntax.name.text);
        if let Some(name) = own.or(self.program.views.iter().find(has_state).map(|view| &view.name))
        {
            let message = format!(
                "the KEEPs or AT blocks of `{name}` have counted the record by now, and this does not undo that"
            );
            self.warn(span, message, "put every REJECT into a view that has neither");
        }
    }

    /// `item` is being set in `record`.
    pub(super) fn warn_of_other_group(&mut self, record: &Binding, item: ItemId, span: &Span) {
        let layout = record.layout();
        if let Some((_, group)) = self.started_as.filter(|&(slot, _)| slot == record.slot)
            && layout.lineage(item).last() != layout.lineage(group).last()
        {
            let message = format!(
                "the record was started as {}, and this field is of another 01",
                layout[group].label()
            );
            self.warn(span, message, None);
        }
    }

    /// Every roll would add all the stored events to a stored field once more.
    pub(super) fn warn_of_posting_again(&mut self) {
        let syntax = self.syntax;
        let Some((Scope::All, span)) = &syntax.scope else { return };
        let catalog = &self.program.catalog;
        let updates = |to: &Dataset| catalog.is_stored(*to) && self.uses.searches.contains(to);
        let mut accumulates = false;
        each_statement(&syntax.body, &mut |statement| {
            if let StatementKind::Set { field, value } = &statement.kind
                && let ExpressionKind::Arithmetic(first, rest) = &value.kind
                && let ExpressionKind::Reference(name) = &first.kind
            {
                accumulates |= matches!(rest[0].0, Operator::Add | Operator::Subtract)
                    && name.split_once('.').is_some_and(|(_, own)| field.is(own));
            }
        });
        if accumulates
            && !syntax.on_demand
            && self.kind(self.uses.reads) == Some(Kind::Event)
            && self.uses.writes.iter().any(updates)
        {
            self.warn(
                span,
                "every roll will post all the stored events again",
                "FROM FEED reads only the new ones",
            );
        }
    }

    pub(super) fn warn_of_unused(&mut self) {
        for block in
            self.syntax.at_blocks.iter().filter(|own| matches!(own.occasion, Occasion::End))
        {
            let mut has_effect = false;
            each_statement(&block.body, &mut |statement| {
                has_effect |=
                    matches!(statement.kind, StatementKind::Write(_) | StatementKind::Fail(_));
            });
            if !has_effect {
                self.warn(
                    &block.span,
                    "nothing comes of this block",
                    "an AT block writes only where it has a WRITE",
                );
            }
        }
        for name in std::mem::take(&mut self.unread) {
            self.warn(&name.span, format!("nothing reads the variable `{}`", name.text), None);
        }
        for name in &self.syntax.idle_paragraphs {
            self.warn(&name.span, format!("nothing performs the paragraph `{}`", name.text), None);
        }
        for (at, keep) in self.syntax.keeps.iter().enumerate() {
            if keep.first.is_none() && !self.kept.changed.contains(&at) {
                self.warn(&keep.name.span, format!("no LET changes `{}`", keep.name.text), None);
            }
        }
    }
}
