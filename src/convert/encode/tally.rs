//! Counts of the oddities that a conversion accepts, and the notes that report them.

use crate::error::counted;

/// The oddities met in some rows.
#[derive(Debug, Default)]
pub struct Tally {
    /// Fields that JSON objects lacked.
    pub(super) missing: u64,
    /// Nulls in fields that have no way to be blank.
    pub(super) blank_binaries: u64,
    /// Values that gave way to those of another REDEFINES branch.
    pub(super) overruled: u64,
    /// The line and the field of the first overruled value.
    pub(super) first_overruled: Option<(u64, String)>,
    pub(super) repeated_headers: u64,
    /// The line of the first row that is labelled as a total.
    pub(super) first_total: Option<u64>,
}

impl Tally {
    /// Adds the tally of the rows that follow.
    pub fn add(&mut self, later: Self) {
        self.missing += later.missing;
        self.blank_binaries += later.blank_binaries;
        self.overruled += later.overruled;
        self.first_overruled = self.first_overruled.take().or(later.first_overruled);
        self.first_total = self.first_total.or(later.first_total);
        self.repeated_headers += later.repeated_headers;
    }

    pub(super) fn note_on_total(&self) -> Option<String> {
        let line = self.first_total?;
        Some(format!("line {line} looks like a total, and became a record like any other"))
    }

    /// A note for each count that is not zero.
    pub(super) fn notes_on_counts(self) -> Vec<String> {
        let (line, field) = self.first_overruled.unwrap_or_default();
        let left_out = format!(
            "differed from the REDEFINES branch that was written, and gave way to it; the first is {field} on line {line}"
        );
        let counts = [
            (self.missing, "field", "missing from the objects, and left blank"),
            (
                self.blank_binaries,
                "null",
                "in binary or floating-point fields became spaces, which read back as a number",
            ),
            (self.overruled, "value", &left_out),
            (self.repeated_headers, "row", "repeated the header, and so held no record"),
        ];
        counts
            .into_iter()
            .filter(|(count, ..)| *count > 0)
            .map(|(count, noun, what)| format!("{} {what}", counted(count, noun)))
            .collect()
    }
}
