//! Finds the cause of an error by reading a sample again in the likely other ways.

mod lengths;

use crate::codec::{CodePage, Family, Value};
use crate::convert::diagnose::scope::{Cause, Scope};
use crate::convert::diagnose::signs::{hidden_blocks, other_family, other_framing};
use crate::convert::diagnose::trial::Trial;
use crate::convert::place::RecordFault;
use crate::convert::schema::Cell;
use crate::convert::{Description, LengthRule};
use crate::copybook::{Class, MAX_RECORD_BYTES, Number, Storage};
use crate::error::counted;
use crate::record::{Framing, Recfm, Sample};

/// How many bytes a field may lie from where the copybook has it, for that to be looked for.
const MAX_SHIFT: isize = 16;

/// The likely cause of an error in reading the file that `sample` starts, if there is a sign of one.
pub fn cause(description: &Description, sample: &Sample, scope: &Scope) -> Option<String> {
    let description = &description.untreated();
    let doctor = Doctor::new(description, sample);
    doctor
        .code_page()
        .or_else(|| doctor.framing())
        .or_else(|| doctor.tables().filter(|_| scope.has_flags()))
        .or_else(|| doctor.padding())
        .or_else(|| doctor.longer_records())
        .or_else(|| doctor.header_or_trailer(scope))
        .or_else(|| doctor.other_copybook())
        .or_else(|| doctor.lost_bytes())
        .or_else(|| doctor.fields())
        .map(|cause| scope.advise(cause))
}

/// Another description that fits the file better. Under the wrong one, records seem to be out of
/// order or to have bad keys, and the advice for those faults would do harm.
pub fn better_description(
    description: &Description,
    sample: &Sample,
    scope: &Scope,
) -> Option<String> {
    let description = &description.untreated();
    let doctor = Doctor::new(description, sample);
    let is_faulty = doctor.trial.invalid() > 0 || doctor.has_only_text();
    doctor
        .code_page()
        .or_else(|| doctor.padding())
        .or_else(|| doctor.longer_records().filter(|_| is_faulty))
        .or_else(|| doctor.header_or_trailer(scope))
        .map(|cause| scope.advise(cause))
}

/// Whether more than half of the sample's records have an invalid field.
pub fn is_mostly_invalid(description: &Description, sample: &Sample) -> bool {
    let trial = Trial::new(description, sample);
    2 * trial.invalid() > trial.records()
}

/// A reason to think that a file with nothing invalid in it is misread all the same. Text is
/// always valid, so a copybook of text alone fits anything.
pub fn doubt(description: &Description, sample: &Sample) -> Option<String> {
    let description = &description.untreated();
    let doctor = Doctor::new(description, sample);
    doctor
        .code_page()
        .or_else(|| doctor.framing())
        .or_else(|| doctor.tables())
        .or_else(|| doctor.padding())
        .or_else(|| {
            doctor
                .has_only_text()
                .then(|| doctor.longer_records().or_else(|| doctor.other_copybook()))?
        })
        .map(|cause| Scope::Flags.advise(cause))
}

/// The checks. Each that returns a [`Cause`] looks for one, and gives the advice for it.
struct Doctor<'a> {
    description: &'a Description,
    sample: &'a Sample,
    trial: Trial,
}

impl<'a> Doctor<'a> {
    fn new(description: &'a Description, sample: &'a Sample) -> Self {
        Self { description, sample, trial: Trial::new(description, sample) }
    }

    fn trial_with(&self, change: impl FnOnce(&mut Description)) -> Trial {
        let mut description = self.description.clone();
        change(&mut description);
        Trial::new(&description, self.sample)
    }

    fn cured_by(&self, change: impl FnOnce(&mut Description)) -> bool {
        !self.trial.is_clean() && self.trial_with(change).is_clean()
    }

    fn has_only_text(&self) -> bool {
        let schema = &self.description.schema;
        schema.columns().iter().all(|cell| schema.class(cell.item).is_text())
    }

    fn is_fixed(&self) -> bool {
        self.description.framing.recfm == Recfm::F && self.description.length_rule.is_none()
    }

    fn code_page(&self) -> Option<Cause> {
        let Description { schema, framing, .. } = self.description;
        if Family::of(&self.sample.bytes) == Some(Family::Ascii) && self.was_translated() {
            return Some(Cause::WithoutFlags("the text is ASCII and the packed fields are spoilt, as after a transfer in text mode; transfer the file again, in binary".into()));
        }
        let is_text = framing.recfm != Recfm::Text && self.sample.is_text(Family::Ascii);
        let warning = other_family(&schema.dialect.codepage, &self.sample.bytes)?;
        let framing_flag = if is_text { " --recfm text" } else { "" };
        Some(Cause::WithFlags(format!("{warning}{framing_flag}")))
    }

    /// Whether, read as ASCII, many records are invalid, and first in a packed field.
    fn was_translated(&self) -> bool {
        let trial = self.trial_with(|Description { schema, framing, .. }| {
            schema.dialect.codepage = CodePage::usual(Family::Ascii);
            framing.family = Family::Ascii;
            framing.record_len += self.sample.line_end_after(framing.record_len, 1).unwrap_or(0);
        });
        let is_packed = |cell: &Cell| {
            matches!(
                self.description.schema.class(cell.item),
                Class::Number(Number { storage: Storage::Packed, .. })
            )
        };
        let first = trial.faults.iter().flatten().next();
        4 * trial.invalid() >= trial.records()
            && matches!(first, Some(RecordFault::Invalid { cell, .. }) if is_packed(cell))
    }

    fn framing(&self) -> Option<Cause> {
        let framing = &self.description.framing;
        if self.is_fixed() {
            let is_text = self.sample.is_text(framing.family);
            return other_framing(self.description, self.sample).or(is_text
                .then(|| Cause::WithFlags("the file is lines of text; try --recfm text".into())));
        }
        if let Some(cause) = hidden_blocks(framing, self.sample) {
            return Some(cause);
        }
        let is_word = |at: usize| {
            let word =
                self.sample.bytes.get(framing.header_bytes + at..).and_then(<[u8]>::first_chunk);
            word.is_some_and(|&word| {
                framing.length_word.read(word).is_some()
                    || framing
                        .length_word
                        .read_block(word)
                        .is_some_and(|(len, _)| len < MAX_RECORD_BYTES)
            })
        };
        // Any blocked file also reads as unblocked, with its blocks for records.
        let loses_blocks = |words: &Framing| {
            words.recfm == Recfm::V && matches!(framing.recfm, Recfm::Vb | Recfm::Vbs) && is_word(4)
        };
        match self.sample.length_words().filter(|words| !loses_blocks(words)) {
            Some(words) if words.flags() != framing.flags() && !self.trial.is_clean() => {
                Some(Cause::WithFlags(format!("the length words fit {}", words.flags())))
            }
            None if matches!(framing.recfm, Recfm::V | Recfm::Vb | Recfm::Vbs)
                && !self.trial.framed
                && !is_word(0) =>
            {
                let instead = if self.description.schema.has_variable_tables() {
                    "--recfm f --length-layout"
                } else {
                    "--recfm f"
                };
                Some(Cause::WithFlags(format!(
                    "the file has no length words; a transfer drops them unless it is told to keep RDWs. Transfer it again, or try {instead}"
                )))
            }
            _ => None,
        }
    }

    fn tables(&self) -> Option<Cause> {
        let schema = &self.description.schema;
        if !schema.has_variable_tables() && schema.rules.is_empty() {
            return None;
        }
        if self.is_fixed()
            && self.cured_by(|description| description.length_rule = Some(LengthRule::Layout))
        {
            return Some(Cause::WithFlags(
                "the records vary in length, but have lost their length words; try --length-layout"
                    .into(),
            ));
        }
        let other = if schema.layout.fixed_tables { "moving" } else { "fixed" };
        let flipped = self.trial_with(|description| description.schema.layout.fixed_tables ^= true);
        // Looked for among a table's unused entries, a number is often just blank.
        let has_symptom = !self.trial.is_clean() || self.trial.blanks > 0 && flipped.blanks == 0;
        let least_records = self.trial.records() + usize::from(!self.trial.framed);
        let is_cured = flipped.is_clean() && flipped.records() >= least_records;
        let problem = "the fields after a DEPENDING ON table are not where they were looked for";
        (has_symptom && is_cured)
            .then(|| Cause::WithFlags(format!("{problem}; try --tables {other}")))
    }

    fn header_or_trailer(&self, scope: &Scope) -> Option<Cause> {
        let framing = &self.description.framing;
        let over = self
            .sample
            .file_len
            .filter(|_| self.is_fixed())
            .map_or(0, |len| (len % framing.record_len as u64) as usize);
        if self.trial.invalid() > 1
            && over > 0
            && self.cured_by(|description| description.framing.header_bytes += over)
        {
            return Some(Cause::WithFlags(format!(
                "the records start {} into the file; try --header-bytes {over}",
                counted(over as u64, "byte")
            )));
        }
        let [first, middle @ .., last] = &self.trial.faults[..] else { return None };
        let header = first.is_some();
        let trailer = last.is_some() && self.sample.is_whole();
        let finding = match (header, trailer) {
            _ if middle.is_empty() || middle.iter().any(Option::is_some) => return None,
            (true, true) => "only the first and last records are invalid",
            (true, false) => "only the first record is invalid",
            (false, true) => "only the last record is invalid",
            (false, false) => return None,
        };
        Some(Cause::WithoutFlags(scope.advise_controls(finding, header, trailer)))
    }

    /// Looks for records that are right up to some point, and wrong from there on.
    fn lost_bytes(&self) -> Option<Cause> {
        let first_bad = self.trial.faults.iter().position(Option::is_some)?;
        let after = &self.trial.faults[first_bad..];
        // Records of a type that no rule names look the same, but they leave no bytes over.
        let is_other_type =
            matches!(after[0], Some(RecordFault::Unmatched(_))) && !self.is_cut_off();
        (!is_other_type
            && first_bad > 1
            && after.len() > 2
            && 10 * self.trial.invalid() > 9 * after.len())
        .then(|| {
            Cause::WithoutFlags(format!(
                "from record {} on nearly all are invalid, so bytes were lost or added there",
                first_bad + 1
            ))
        })
    }

    fn fields(&self) -> Option<Cause> {
        if self.trial.invalid() == 0 && self.is_cut_off() {
            return Some(Cause::WithoutFlags("the records before it are sound, so the file was probably cut short; transfer it again".into()));
        }
        self.disagreement(&self.trial).map(|fields| {
            Cause::WithoutFlags(format!("the copybook may be the wrong one. {fields}"))
        })
    }

    fn is_cut_off(&self) -> bool {
        let len = self.description.framing.record_len as u64;
        if self.description.is_plain() {
            return self.sample.file_len.is_some_and(|file_len| !file_len.is_multiple_of(len));
        }
        // All is well if the file may go on.
        let unbounded = Sample { file_len: None, ..self.sample.clone() };
        !self.trial.framed
            && self.description.length_rule.is_none()
            && self.trial.records() > 0
            && Trial::new(self.description, &unbounded).framed
    }

    fn fields_at(&self, record_len: usize) -> Option<String> {
        self.disagreement(
            &self.trial_with(|description| description.framing.record_len = record_len),
        )
    }

    /// Where the copybook and the file stop agreeing, if most records first go wrong in one field.
    fn disagreement(&self, trial: &Trial) -> Option<String> {
        let schema = &self.description.schema;
        let invalid = || {
            trial.faults.iter().filter_map(|fault| {
                if let Some(RecordFault::Invalid { cell, offset }) = fault {
                    Some((*offset, *cell))
                } else {
                    None
                }
            })
        };
        let (offset, cell) = invalid().min_by_key(|(offset, _)| *offset)?;
        if trial.records() < 2 || 2 * trial.invalid() <= trial.records() {
            return None;
        }
        let valid_at = |shift: &isize| {
            let is_number = |(_, record)| {
                offset.checked_add_signed(*shift).is_some_and(|at| {
                    matches!(
                        schema.read(cell.item, record, at, &mut Vec::new()),
                        Some(Value::Number(_))
                    )
                })
            };
            trial.batch.iter().all(is_number)
        };
        let moved = (1..=MAX_SHIFT).flat_map(|shift| [shift, -shift]).find(valid_at).map(|shift| {
            format!(
                "; it would be valid {} {}",
                counted(shift.unsigned_abs() as u64, "byte"),
                if shift > 0 { "later" } else { "earlier" }
            )
        });
        Some(format!(
            "They stop agreeing at `{}`, offset {offset}, with {} of {} invalid{}",
            schema.name(cell),
            trial.invalid(),
            counted(trial.records() as u64, "record"),
            moved.unwrap_or_default()
        ))
    }
}
