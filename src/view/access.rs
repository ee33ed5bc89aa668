//! Reads and stores fields. Storing cuts extra decimals, and never loses anything else.

use std::ops::Range;

use super::buffers::BufferPool;
use super::fault::{Fault, FaultResult, bad_data, invalid};
use super::field::{Bounded, Coding, Count, Field};
use super::summary_cell;
use crate::codec::{CodePage, Exact, Notation, Value, number};
use crate::copybook::{Class, MAX_RECORD_BYTES};
use crate::error::{Hex, counted, grouped, shortened};

/// Records in numbered slots, whose fields can be read.
pub trait Slots {
    fn record(&self, slot: usize) -> &[u8];

    /// Whether the slot holds a record, and not the spaces and zeros of a miss.
    fn is_found(&self, slot: usize) -> bool;

    fn variable(&self, variable: usize) -> Exact;

    /// The code page in which text is handled.
    fn codepage(&self) -> &CodePage;

    fn buffers(&self) -> &BufferPool;

    #[inline(always)]
    fn place(&self, field: &Field) -> FaultResult<Range<usize>> {
        let start = if field.shifts.is_empty() { field.offset } else { self.shifted(field)? };
        Ok(start..start + field.len)
    }

    #[inline(never)]
    fn shifted(&self, field: &Field) -> FaultResult<usize> {
        field.shifts.iter().try_fold(field.offset, |offset, shift| {
            Ok(offset + (self.bounded(&shift.steps)? - shift.steps.least) * shift.stride)
        })
    }

    #[inline]
    fn count(&self, count: &Count) -> FaultResult<Exact> {
        match count {
            Count::Constant(constant) => Ok(Exact::new(*constant as i128, 0)),
            Count::Variable(variable) => Ok(self.variable(*variable)),
            Count::Field(field) => self.read_number(field),
        }
    }

    fn bounded(&self, Bounded { value, least, most, what }: &Bounded) -> FaultResult<usize> {
        let value = self.count(value)?;
        let most = self.count(most)?;
        let whole = value.units_at(0).and_then(|whole| usize::try_from(whole).ok());
        whole.filter(|whole| whole >= least && value.compare(most).is_le()).ok_or_else(|| {
            bad_data(format!("{what} is {value}, and must be from {least} to {most}"))
        })
    }

    #[inline(always)]
    fn bytes(&self, field: &Field) -> FaultResult<&[u8]> {
        Ok(&self.record(field.slot)[self.place(field)?])
    }

    #[inline(always)]
    fn read_number(&self, field: &Field) -> FaultResult<Exact> {
        let bytes = self.bytes(field)?;
        if let Coding::Number(kind, digits) = &field.coding
            && let Some(units) = number::read(kind, bytes, *digits)
        {
            return Ok(Exact::new(units, kind.scale.into()));
        }
        self.read_rare_number(field, bytes).ok_or_else(|| self.invalid(field))
    }

    #[inline(never)]
    fn read_rare_number(&self, field: &Field, bytes: &[u8]) -> Option<Exact> {
        let mut text = self.buffers().borrow();
        let value = match field.coding {
            Coding::Ordered(scale) => {
                return Some(Exact::new(summary_cell::read_ordered(bytes), scale));
            }
            Coding::Total(scale) => {
                return Some(Exact { units: summary_cell::read_total(bytes), scale });
            }
            _ => field.about.dialect.read(&field.about.class, bytes, &mut text.bytes),
        };
        match value {
            Some(Value::Number(decimal)) => Some(decimal.into()),
            // A float counts as the shortest decimal that stands for it.
            Some(float @ (Value::Single(_) | Value::Double(_))) => {
                float.append_number(&mut text.bytes);
                Notation::Plain.decimal(str::from_utf8(&text.bytes).ok()?, 0).ok().map(Exact::from)
            }
            // Spaces and zeros cannot suit every REDEFINES of a record that was not found.
            _ => (!self.is_found(field.slot)).then(Exact::default),
        }
    }

    #[cold]
    fn invalid(&self, field: &Field) -> Box<Fault> {
        match self.place(field) {
            Ok(place) => invalid(field, place.start, &self.record(field.slot)[place]),
            Err(fault) => fault,
        }
    }

    /// Appends text of another code page, or of two bytes a character, in the repository's.
    fn append_rare_text(&self, field: &Field, out: &mut Vec<u8>) -> FaultResult<()> {
        let about = &field.about;
        let start = out.len();
        let mut text = self.buffers().borrow();
        if about.dialect.read(&about.class, self.bytes(field)?, &mut text.bytes).is_none() {
            return Err(self.invalid(field));
        }
        let encoded = self.codepage().encode(&String::from_utf8_lossy(&text.bytes), out);
        encoded.map_err(|problem| {
            bad_data(format!("{} of {} cannot be read: {problem}", about.name, about.owner))
        })?;

        out.resize(
            out.len().max(start + about.class.characters(field.len)),
            self.codepage().space(),
        );
        Ok(())
    }
}

#[inline]
pub fn check_text_len(text: &[u8]) -> FaultResult<()> {
    if text.len() > MAX_RECORD_BYTES {
        return Err(bad_data(format!(
            "a text has more than {} bytes",
            grouped(MAX_RECORD_BYTES as u64)
        )));
    }
    Ok(())
}

#[inline(always)]
pub fn write_number(field: &Field, value: Exact, out: &mut [u8]) -> FaultResult<()> {
    let fitting = |scale: i32| {
        let fits = |&units: &i128| match &field.about.class {
            Class::Number(kind) => field.holds(kind, units),
            _ => true,
        };
        value.cut_to(scale).filter(fits)
    };
    let written = match field.coding {
        Coding::Number(ref kind, digits) => value
            .cut_to(kind.scale.into())
            .filter(|&units| field.holds(kind, units))
            .map(|units| number::write(kind, units, digits, out)),
        // Only the finished total must fit the picture.
        Coding::Total(scale) => {
            value.cut_to(scale).map(|units| summary_cell::write_total(units.into(), out))
        }
        Coding::Ordered(scale) => {
            fitting(scale).map(|units| out.copy_from_slice(&summary_cell::ordered(units)))
        }
        _ => write_rare_number(field, value, out),
    };
    written.ok_or_else(|| unfit(field, value))
}

#[inline(never)]
fn write_rare_number(field: &Field, value: Exact, out: &mut [u8]) -> Option<()> {
    let class = &field.about.class;
    let dialect = &field.about.dialect;
    let value = match class.precision() {
        Some((_, scale)) => Exact::new(value.cut_to(scale.into())?, scale.into()),
        None => value,
    };
    dialect.write(class, &value.to_string(), Notation::Plain, out, &mut Vec::new()).ok()
}

#[cold]
fn unfit(field: &Field, value: Exact) -> Box<Fault> {
    let why = match &field.about.class {
        Class::Number(kind) | Class::Pointed(kind, _) if value.units < 0 && !kind.signed => {
            "which has no sign"
        }
        Class::Number(_) | Class::Pointed(..) => "which has too few digits",
        _ => "whose picture cannot show it",
    };
    bad_data(format!(
        "{} does not fit {}, {why}",
        shortened(&value.trimmed().to_string()),
        field.about.name
    ))
}

/// Stores `text`, which is in `codepage`, in the bytes of `field`.
#[inline]
pub fn write_text(
    field: &Field,
    text: &[u8],
    codepage: &CodePage,
    out: &mut [u8],
) -> FaultResult<()> {
    let Coding::Text { justified } = field.coding else {
        return write_rare_text(field, text, codepage, out);
    };
    let space = codepage.space();
    let text = if justified || text.len() > out.len() { trim_end(text, space) } else { text };
    let text = if justified && text.len() > out.len() { trim_start(text, space) } else { text };
    let Some(spare) = out.len().checked_sub(text.len()) else {
        let shown = shortened(&show_text(text, codepage));
        let len = counted(text.len() as u64, "byte");
        return Err(bad_data(format!(
            "{shown} takes {len}, and {} has {}",
            field.about.name,
            out.len()
        )));
    };
    let (first, second) = out.split_at_mut(if justified { spare } else { text.len() });
    let (filled, blank) = if justified { (second, first) } else { (first, second) };
    filled.copy_from_slice(text);
    blank.fill(space);
    Ok(())
}

#[inline(never)]
fn write_rare_text(
    field: &Field,
    text: &[u8],
    codepage: &CodePage,
    out: &mut [u8],
) -> FaultResult<()> {
    let about = &field.about;
    let mut characters = Vec::new();
    let written = match codepage.decode(text, &mut characters) {
        Some(_) => about.dialect.write(
            &about.class,
            &String::from_utf8_lossy(&characters),
            Notation::Plain,
            out,
            &mut Vec::new(),
        ),
        None => Err(format!("{} is not text in code page {codepage}", show_text(text, codepage))),
    };
    written.map_err(|problem| bad_data(format!("{} cannot be set: {problem}", about.name)))
}

#[inline]
pub fn trim_end(text: &[u8], space: u8) -> &[u8] {
    &text[..text.iter().rposition(|&byte| byte != space).map_or(0, |last| last + 1)]
}

#[inline]
pub fn trim_start(text: &[u8], space: u8) -> &[u8] {
    &text[text.iter().position(|&byte| byte != space).unwrap_or(text.len())..]
}

/// The text in quotes, or in hex if it would not print.
pub fn show_text(text: &[u8], codepage: &CodePage) -> String {
    match codepage.printable(trim_end(text, codepage.space())) {
        Some(characters) => format!("{characters:?}"),
        None => format!("X'{}'", Hex(text)),
    }
}
