//! How long an entity keeps its records: `retain`, `retain_by` and `hold`.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use jiff::Span;
use jiff::civil::Date;

use super::Checker;
use super::fields::{Fields, RETENTION_DATE};
use super::syntax::EntityTable;
use crate::codec::{DateField, DayNumber};
use crate::merge::Kind;
use crate::view::Shape;

#[derive(Debug)]
pub struct Retention {
    period: Span,
    /// The date by which a record is judged.
    pub field: DateField,
    /// The file of common keys that keep all their records.
    pub hold: Option<PathBuf>,
}

impl Retention {
    /// What ended before this day leaves the store in a roll of `date`.
    pub fn cut_off(&self, date: Date) -> DayNumber {
        date.saturating_sub(self.period).into()
    }
}

struct Period(Span);

impl FromStr for Period {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_of_days = |span: &Span| {
            let days = Span::new()
                .years(span.get_years())
                .months(span.get_months())
                .weeks(span.get_weeks())
                .days(span.get_days());
            span.is_positive() && days.fieldwise() == *span
        };
        let span = text.trim().to_lowercase().parse().ok().filter(is_of_days);
        span.map(Self).ok_or_else(|| {
            "expected a period such as \"7 years\", \"18 months\" or \"90 days\"".into()
        })
    }
}

impl Checker {
    /// The entity's retention, if it has one. `effective` is its effective date.
    pub(super) fn retention(
        &mut self,
        root: &Path,
        table: &EntityTable,
        shape: &Shape,
        effective: Option<&DateField>,
    ) -> Option<Retention> {
        if let (None, Some(format)) = (&table.retain_by, &table.retain_by_format) {
            self.reject(format, "there is no `retain_by` field to have this format");
        }
        let Some(retain) = &table.retain else {
            for setting in table.retain_by.iter().chain(&table.hold) {
                self.reject(setting, "this needs a period, such as retain = \"7 years\"");
            }
            return None;
        };
        let period = self.parse(Some(retain)).map(|Period(span)| span);
        let (setting, problem) = match (*table.kind.get_ref(), &table.retain_by) {
            (Kind::Virtual, _) => (retain, "a virtual entity stores nothing"),
            (Kind::Snapshot, Some(name)) => {
                (name, "a snapshot's version ends when the next one begins, so this does not apply")
            }
            (Kind::Event | Kind::Current, None) => {
                (retain, "name the date from which this period counts, as in retain_by = \"FIELD\"")
            }
            (_, name) => {
                let mut fields = Fields::new(&shape.schema.layout, shape.codepage(), self);
                let field = match name {
                    Some(name) => {
                        fields.date(name, table.retain_by_format.as_ref(), RETENTION_DATE)
                    }
                    None => effective.cloned(),
                };
                let hold = table.hold.as_ref().map(|path| root.join(path.get_ref()));
                return Some(Retention { period: period?, field: field?, hold });
            }
        };
        self.reject(setting, problem);
        None
    }
}
