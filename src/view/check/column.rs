//! A view's columns: their layout, and for a summary the row in which they add up.

use std::sync::Arc;

use super::column_layout::{ColumnLayout, SummaryRow};
use super::{Checker, check_all};
use crate::error::Error;
use crate::source::{Span, suggest};
use crate::view::Shape;

use crate::view::field::{Coding, Field};
use crate::view::program::{Action, Number, Statement, Summary};
use crate::view::summary_cell;
use crate::view::syntax::{Column, Name, Role, StatementKind, WriteSource, each_statement};

const MAX_COLUMNS: usize = 5000;

fn sentence(column: &Column) -> String {
    format!("05 {} {}.\n", column.name.text, column.clauses.join(" ").trim_end_matches('.'))
}

impl<'a> Checker<'a> {
    pub(super) fn declare_columns(&mut self) {
        let columns = &self.syntax.columns;
        if let Some(extra) = columns.get(MAX_COLUMNS) {
            self.fail::<()>(
                &extra.name.span,
                format!("a view may have at most {MAX_COLUMNS} columns"),
            );
        } else if !columns.is_empty() {
            self.columns = self.lay_out_columns();
        }
    }

    fn lay_out_columns(&mut self) -> Option<ColumnLayout> {
        let view = self.syntax;
        let columns = &self.syntax.columns;
        check_all(
            columns
                .iter()
                .enumerate()
                .map(|(at, column)| self.check_column(column, &columns[..at])),
        )?;
        let sentences: String = columns.iter().map(sentence).collect();
        let text =
            format!("01 {}-RECORD.\n{sentences}", view.name.text.to_uppercase().replace('_', "-"));
        let shape = self.parse_shape(&text, &view.name.span)?;
        let record = self.new_slot(&shape, format!("the view `{}`", view.name.text));
        let fields: Vec<_> = (1..=columns.len()).map(|item| record.plain_field(item)).collect();
        let mut laid_out = ColumnLayout {
            cells: fields.iter().cloned().map(Some).collect(),
            record,
            fields,
            declared: 0,
            row: None,
        };
        if view.is_summary() {
            self.lay_out_row(&mut laid_out);
        }
        let slot = laid_out.slot();
        self.resets.extend(self.columns_need_reset().then_some(Action::Start { slot, from: None }));
        Some(laid_out)
    }

    pub(super) fn parse_shape(&mut self, text: &str, span: &Span) -> Option<Arc<Shape>> {
        match Shape::parse(text, &self.program.catalog.codepage) {
            Ok(shape) => return Some(shape),
            Err(Error::Source(errors)) => self.errors.extend(errors.first_at(span)),
            Err(other) => self.errors.push(span.error(other.to_string())),
        }
        None
    }

    fn check_column(&mut self, column: &Column, earlier: &[Column]) -> Option<()> {
        let name = &column.name;
        let is_filler = name.is("FILLER");
        if !is_filler && earlier.iter().any(|other| other.name.is(&name.text)) {
            return self.fail(&name.span, "another column has this name");
        }
        let alone =
            Shape::parse(&format!("05 {} PIC X.", name.text), &self.program.catalog.codepage);
        if !is_filler
            && !alone.is_ok_and(|shape| shape.schema.layout[0].name.as_ref() == Some(&name.text))
        {
            return self.fail(
                &name.span,
                "a column becomes a field of a copybook, where this cannot be a name",
            );
        }
        let shape = self.parse_shape(&sentence(column), &column.clauses_span)?;
        let item = &shape.schema.layout[0];
        let class = &item.class;
        let picture = item.picture.as_deref().unwrap_or_default();
        if class.is_text()
            && picture
                .split(['(', ')'])
                .step_by(2)
                .any(|symbols| symbols.contains(['B', 'b', '0', '/']))
        {
            let help = "use X alone, and put the separators in with SUBSTR and `&`";
            return self.fail_with(
                &column.clauses_span,
                "text is stored as it is, so a picture cannot insert B, 0 or /",
                help,
            );
        }
        match column.role {
            None if self.syntax.is_summary() => {
                let help = "after its picture, add GROUP, SUM, MIN, MAX, FIRST, LAST or CALC";
                self.fail_with(
                    &name.span,
                    "in a summary, each column must say how it is summed up",
                    help,
                )
            }
            Some(Role::Sum) if class.is_text() => {
                self.fail(&column.clauses_span, "a SUM needs a numeric picture")
            }
            Some(Role::Calc) if column.value.is_none() => {
                self.fail(&column.span, "a CALC column needs `=` and a value")
            }
            Some(role) if role != Role::Calc && !class.is_text() && class.precision().is_none() => {
                self.fail(
                    &column.clauses_span,
                    "a summary cannot hold floating point, but for a CALC column",
                )
            }
            _ => Some(()),
        }
    }

    /// Whether the columns must be cleared for each record. They need not be if each gets a value
    /// before anything is written.
    fn columns_need_reset(&self) -> bool {
        let mut written = false;
        let mut needed = self.syntax.columns.iter().any(|column| column.value.is_none());
        each_statement(&self.syntax.body, &mut |statement| match statement.kind {
            StatementKind::Write(_) => written = true,
            StatementKind::Column(_) => needed |= written,
            _ => {}
        });
        needed
    }

    fn lay_out_row(&mut self, columns: &mut ColumnLayout) {
        let slot = self.program.slots.len();
        let roles = self.syntax.columns.iter().map(|column| column.role);
        let mut order: Vec<_> =
            roles.enumerate().filter(|(_, role)| *role != Some(Role::Calc)).collect();
        order.sort_by_key(|(_, role)| *role != Some(Role::Group));
        let mut initial = Vec::new();
        let mut key_len = 0;
        columns.cells.fill(None);
        for &(at, role) in &order {
            let field = &columns.fields[at];
            let offset = initial.len();
            let (coding, bytes) = match field.about.class.precision() {
                Some((_, scale)) if role == Some(Role::Sum) => {
                    (Coding::Total(scale.into()), vec![0; summary_cell::TOTAL_BYTES])
                }
                Some((_, scale)) => {
                    (Coding::Ordered(scale.into()), summary_cell::ordered(0).to_vec())
                }
                None => (
                    field.coding,
                    columns.record.shape.initial[field.offset..][..field.len].to_vec(),
                ),
            };
            initial.extend(&bytes);
            initial.resize(initial.len().next_multiple_of(summary_cell::WORD_BYTES), 0);
            key_len = if role == Some(Role::Group) { initial.len() } else { key_len };
            columns.cells[at] =
                Some(Field { slot, offset, len: bytes.len(), coding, ..field.clone() });
        }
        let places = order
            .iter()
            .any(|(_, role)| matches!(role, Some(Role::First | Role::Last)))
            .then_some(initial.len());
        // Even a summary of CALC columns alone has a row, and a row has bytes.
        initial.resize(
            (initial.len() + places.map_or(0, |_| summary_cell::PLACES_BYTES))
                .max(summary_cell::WORD_BYTES),
            0,
        );
        columns.row = Some(SummaryRow { slot, len: initial.len(), key_len, places });
        self.program.slots.push(columns.record.shape.with_initial(initial));
    }

    pub(super) fn column(&mut self, at: usize) -> Option<Action> {
        let column = &self.syntax.columns[at];
        let cell = self.columns.as_ref().and_then(|columns| columns.cells[at].clone());
        let value = column.value.as_ref().filter(|_| column.role != Some(Role::Calc));
        let action = value.and_then(|value| self.store(cell, value));
        self.columns.as_mut()?.declared = at + 1;
        action
    }

    fn column_named(&self, name: &str) -> Option<usize> {
        self.syntax.columns.iter().position(|column| column.name.is(name))
    }

    /// The column of this name, if it has been declared. The inner `None` is a column that failed.
    pub(super) fn column_so_far(&self, name: &str) -> Option<Option<Field>> {
        let at = self.column_named(name)?;
        let Some(columns) = &self.columns else { return Some(None) };
        columns.cells[..columns.declared].get(at)?.clone().map(Some)
    }

    fn unknown_column<T>(&mut self, name: &str, span: &Span, help: Option<&str>) -> Option<T> {
        let names = self.syntax.columns.iter().map(|column| &column.name.text);
        let help = suggest(name, names).or(help.map(String::from));
        self.fail_with(span, format!("the view has no column `{name}`"), help)
    }

    pub(super) fn settable_column(&mut self, name: &Name) -> Option<Field> {
        let Some(at) = self.column_named(&name.text) else {
            let copy = self
                .is_input_field(&name.text)
                .then_some("to change the input, start a copy with RECORD name FROM INPUT");
            let help = copy.or(self.variable(&name.text).map(|_| "LET changes a variable"));
            return self.unknown_column(&name.text, &name.span, help);
        };
        let columns = self.columns.as_ref()?;
        match columns.cells[..columns.declared].get(at) {
            Some(Some(cell)) => Some(cell.clone()),
            Some(None) => self.fail(
                &name.span,
                "a CALC column is computed from the finished row, so it cannot be SET",
            ),
            None => self.fail(&name.span, "declare this column before it is SET"),
        }
    }

    /// A column of a summary's finished row.
    pub(super) fn finished_column(&mut self, name: &str, span: &Span) -> Option<Field> {
        let Some(at) = self.column_named(name) else {
            return self.unknown_column(
                name,
                span,
                Some("CALC and HAVING see only the summary's columns"),
            );
        };
        let columns = self.columns.as_ref()?;
        if columns.cells[at].is_none() && at >= columns.declared {
            return self.fail(span, "a CALC column can use only the CALC columns before it");
        }
        Some(columns.fields[at].clone())
    }

    /// A summary whose finished rows go through CALC and HAVING, and then do `write`.
    pub(super) fn summary(&mut self, write: Option<Statement>) -> Option<Summary> {
        let columns = self.columns.clone()?;
        let view = self.syntax;
        let SummaryRow { slot, len: row_len, key_len, places } = columns.row?;
        let mut finish = Vec::new();
        let mut cells = Vec::new();
        let mut groups = Vec::new();
        let outer_site = self.site;
        for ((column, field), cell) in view.columns.iter().zip(&columns.fields).zip(&columns.cells)
        {
            let Some((cell, role)) = cell.clone().zip(column.role) else { continue };
            let to = field.clone();
            match role {
                Role::Group => groups.push((column.name.text.clone(), cell.clone().value())),
                _ => cells.push((role, cell.offset..cell.offset + cell.len)),
            }
            self.enter(&column.span);
            finish.push(self.step(if to.about.class.is_text() {
                Action::Copy { to, from: cell }
            } else {
                Action::SetNumber(to, Number::Field(cell.into()))
            }));
        }
        self.is_finishing = true;
        self.columns.as_mut()?.declared = view.columns.len();
        let mut having = self.block(&view.having);
        for (at, column) in view.columns.iter().enumerate() {
            // HAVING goes before the CALC columns that it does not need, so that it can guard them.
            let is_later = |name: &str| {
                view.columns[at..]
                    .iter()
                    .any(|later| later.role == Some(Role::Calc) && later.name.is(name))
            };
            let is_ready = |test: &mut Statement| {
                !self.program.sites[test.site].reads.iter().any(|(name, _)| is_later(name))
            };
            finish.extend(having.extract_if(.., is_ready));
            self.columns.as_mut()?.declared = at;
            if column.role == Some(Role::Calc)
                && let Some(value) = &column.value
            {
                let site = self.enter(&column.span);
                let action = self.store(Some(columns.fields[at].clone()), value);
                finish.extend(action.map(|action| Statement { site, is_traced: true, action }));
            }
        }
        finish.extend(having);
        self.is_finishing = false;
        self.site = outer_site;
        self.columns = Some(columns);
        finish.push(write?);
        Some(Summary {
            view: self.program.views.next_key(),
            slot,
            row_len,
            key_len,
            cells,
            places,
            groups,
            finish,
        })
    }

    fn unwritten_record(&self) -> Option<&'a Span> {
        let mut first = None;
        self.syntax.each_statement(|statement| {
            first = first
                .or(matches!(statement.kind, StatementKind::Record { .. })
                    .then_some(&statement.span));
        });
        first.filter(|_| self.syntax.writes().iter().all(|write| write.source != WriteSource::Data))
    }

    pub(super) fn check_columns_are_written(&mut self) {
        let view = self.syntax;
        if let Some(having) = view.having.first()
            && !view.is_summary()
        {
            self.fail_with::<()>(
                &having.span,
                "HAVING picks rows of a summary, and this view has no GROUP or SUM column",
                "SELECTIF picks input records",
            );
        } else if let Some(record) = self.unwritten_record() {
            self.fail_with::<()>(
                record,
                "no WRITE writes this record",
                "add WRITE(SOURCE=DATA, DEST=…) after it",
            );
        } else if let Some(column) = view.columns.first()
            && view.is_summary()
            && !self.writes_columns
        {
            let help = "a view that has a WRITE writes nothing else; add WRITE(SOURCE=DATA)";
            self.fail_with::<()>(&column.name.span, "no WRITE writes this summary", help);
        }
    }
}
