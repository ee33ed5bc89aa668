//! The checks for fixed-length records of another length than the one that was given.

use super::Doctor;
use crate::convert::Description;
use crate::convert::diagnose::scope::Cause;

impl Doctor<'_> {
    /// Looks for records whose padding fills one or more further records of the given length.
    pub(super) fn padding(&self) -> Option<Cause> {
        let codepage = &self.description.schema.dialect.codepage;
        let is_blank = |(_, record)| codepage.trim(record).is_empty();
        let blanks: Vec<_> = self.trial.batch.iter().map(is_blank).collect();
        let step = 1 + blanks.iter().skip(1).position(|is_blank| !is_blank)?;
        let repeats = blanks.iter().enumerate().all(|(at, &is_blank)| is_blank == (at % step > 0));
        let len = step * self.description.framing.record_len;
        let divides = self.sample.file_len.is_none_or(|total| total.is_multiple_of(len as u64));
        (self.is_fixed() && step > 1 && repeats && divides).then(|| {
            Cause::WithFlags(format!(
                "the records seem to have {len} bytes, with blanks at their ends; try --lrecl {len}"
            ))
        })
    }

    /// Whether the file's length is known, and is a multiple of `len`.
    fn is_divided_by(&self, len: usize) -> bool {
        self.sample.file_len.is_some_and(|file_len| file_len.is_multiple_of(len as u64))
    }

    /// The length after which a fixed-length file's bytes repeat, if that speaks against the given one.
    fn repeating_len(&self) -> Option<usize> {
        let given = self.description.framing.record_len;
        let is_other = |len: &usize| {
            *len != given && (self.trial.invalid() > 0 || !given.is_multiple_of(*len))
        };
        self.is_fixed().then(|| self.sample.record_len().filter(is_other))?
    }

    pub(super) fn longer_records(&self) -> Option<Cause> {
        let Description { schema, framing, .. } = self.description;
        let layout_len = schema.layout.len;
        let validates = schema.cells.iter().any(|cell| !schema.class(cell.item).is_text());
        let divisors = (layout_len..layout_len + 512)
            .filter(|&len| validates && self.is_fixed() && self.is_divided_by(len));
        let fits = |len: &usize| {
            let trial = self.trial_with(|description| description.framing.record_len = *len);
            trial.is_clean() && trial.records() > 1 && !len.is_multiple_of(framing.record_len)
        };
        let lens = self.repeating_len().into_iter().chain(divisors.take(8));
        let len = lens.filter(|len| *len >= layout_len).find(fits)?;
        let comparison = if len == layout_len {
            "as in the copybook".into()
        } else {
            format!("more than the copybook's {layout_len}")
        };
        Some(Cause::WithFlags(format!(
            "the records seem to have {len} bytes, {comparison}; try --lrecl {len}"
        )))
    }

    pub(super) fn other_copybook(&self) -> Option<Cause> {
        let Description { schema, framing, .. } = self.description;
        let len = self.repeating_len()?;
        if !self.is_divided_by(len) || len.is_multiple_of(framing.record_len) {
            return None;
        }
        let fields = self.fields_at(len).map(|fields| format!(". {fields}")).unwrap_or_default();
        Some(Cause::WithoutFlags(format!(
            "the records seem to have {len} bytes, and the copybook describes {}, so it is the wrong copybook or another version{fields}",
            schema.layout.len
        )))
    }
}
