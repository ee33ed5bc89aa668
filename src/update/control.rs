//! Holds a file's header and trailer against its records and the roll's date.

use jiff::civil::Date;

use crate::codec::{DayNumber, Exact, Value};
use crate::copybook::Place;
use crate::definition::{Control, Figure, Intake};
use crate::error::{DataError, Hex, Result, counted, shortened};
use crate::merge::Mark;
use crate::record::Frame;
use crate::view::Shape;

/// The number in a field, if it is valid and not blank.
pub fn number(shape: &Shape, place: &Place, record: &[u8]) -> Option<Exact> {
    let class = &shape.schema.layout[place.item].class;
    match shape.schema.dialect.read(class, record.get(place.bytes.clone())?, &mut Vec::new())? {
        Value::Number(decimal) => Some(decimal.into()),
        _ => None,
    }
}

pub fn not_a_number(shape: &Shape, place: &Place, record: &[u8]) -> DataError {
    let expected = shape.schema.dialect.expectation(&shape.schema.layout[place.item].class);
    let error = DataError::new("", "not a valid number").field(&place.name);
    error.detail("found", Hex(&record[place.bytes.clone()])).detail("expected", expected)
}

/// One of the two, with its record once that has come.
struct Awaited<'a> {
    name: &'static str,
    control: &'a Control,
    found: Option<(Frame, Vec<u8>)>,
    sums: Vec<Exact>,
}

pub struct Controls<'a> {
    shape: &'a Shape,
    file: &'a str,
    /// The header, and the trailer.
    awaited: [Option<Awaited<'a>>; 2],
}

impl<'a> Controls<'a> {
    /// CSV and JSON Lines have no control records, so for them they are not `expected`.
    pub fn new(intake: &'a Intake, file: &'a str, expected: bool) -> Self {
        let awaited =
            [("header", &intake.header), ("trailer", &intake.trailer)].map(|(name, control)| {
                let control = control.as_ref().filter(|_| expected)?;
                Some(Awaited {
                    name,
                    control,
                    found: None,
                    sums: vec![Exact::default(); control.figures.len()],
                })
            });
        Self { shape: &intake.shape, file, awaited }
    }

    /// Keeps `record` if it is the header or the trailer, and checks what it can at once.
    pub fn claim(
        &mut self,
        frame: &Frame,
        record: &[u8],
        is_last: bool,
        date: Date,
    ) -> Result<bool> {
        let due = self.awaited.iter_mut().zip([true, is_last]).filter(|(_, is_due)| *is_due);
        let Some(awaited) =
            due.filter_map(|(awaited, _)| awaited.as_mut()).find(|awaited| awaited.found.is_none())
        else {
            return Ok(false);
        };
        let (Control { shape, mark, date: field, .. }, name) = (awaited.control, awaited.name);
        let mut record = record.to_vec();
        record.resize(record.len().max(shape.len()), shape.codepage().space());
        let error = |problem: String, within: usize| {
            DataError::new(self.file, problem).at(frame.index, frame.offset + within as u64)
        };
        if let Some(mark) = mark.as_ref().filter(|mark| !mark.is_in(&record)) {
            let error =
                error(format!("this is not the {name}"), mark.bytes.start).field(&mark.name);
            let help = (name == "trailer").then(|| "the file may be cut off".to_owned());
            return Err(error
                .detail("found", shortened(&Hex(&record[mark.bytes.clone()]).to_string()))
                .detail("expected", Hex(&mark.value))
                .help(help)
                .into());
        }
        if let Some(field) =
            field.as_ref().filter(|field| field.read(&record) != Some(DayNumber::from(date)))
        {
            let problem = match field.read(&record) {
                Some(found) => format!("the {name} is dated {found}, and the roll {date}"),
                None => format!("the {name} has no valid date as {}", field.format.pattern()),
            };
            return Err(error(problem, field.bytes.start)
                .field(&field.name)
                .detail("found", Hex(&record[field.bytes.clone()]))
                .into());
        }
        awaited.found = Some((frame.clone(), record));
        Ok(true)
    }

    /// Counts a data record, even one that will be rejected. An invalid amount adds nothing.
    #[inline]
    pub fn add(&mut self, record: &[u8]) {
        for Awaited { control, sums, .. } in self.awaited.iter_mut().flatten() {
            for (Figure { summed, when, .. }, sum) in control.figures.iter().zip(sums) {
                let is_marked = |mark: &Mark| record.len() >= mark.bytes.end && mark.is_in(record);
                if when.is_empty() || when.iter().any(is_marked) {
                    let amount = match summed {
                        Some(place) => number(self.shape, place, record),
                        None => Some(Exact::new(1, 0)),
                    };
                    *sum = amount.and_then(|amount| sum.add(amount)).unwrap_or(*sum);
                }
            }
        }
    }

    pub fn finish(self) -> Result<()> {
        let controls = self.awaited.iter().flatten().count() as u64;
        for Awaited { name, control, found, sums } in self.awaited.into_iter().flatten() {
            let (frame, record) = found.ok_or_else(|| {
                DataError::new(self.file, format!("the file ends without its {name}"))
                    .help("the file may be cut off".to_owned())
            })?;
            for (Figure { place, summed, when }, sum) in control.figures.iter().zip(sums) {
                let (actual, fact) = match summed {
                    Some(summed) => (sum, format!("{} adds up to {sum}", summed.name)),
                    None => {
                        let records = sum.units_at(0).unwrap_or(0) as u64;
                        let count = records + if control.counts_controls { controls } else { 0 };
                        let noun = if when.is_empty() { "record" } else { "such record" };
                        (
                            Exact::new(count.into(), 0),
                            format!("the file has {}", counted(count, noun)),
                        )
                    }
                };
                let layout = &self.shape.schema.layout;
                let is_shared =
                    |place: &Place| layout.lineage(place.item).any(|id| layout.is_branch(id));
                let help = match when.is_empty() && summed.as_ref().is_some_and(is_shared) {
                    true => {
                        "every record was added; if only some types have this field, name them in `when`"
                    }
                    false => "the file is not as its sender made it; have it sent again",
                };
                let error = match number(&control.shape, place, &record) {
                    Some(stated) if stated.compare(actual).is_eq() => continue,
                    Some(stated) => {
                        DataError::new("", format!("the {name} says {stated}, and {fact}"))
                            .field(&place.name)
                    }
                    None => not_a_number(&control.shape, place, &record),
                };
                let error = DataError { file: self.file.to_owned(), ..error }
                    .at(frame.index, frame.offset + place.bytes.start as u64);
                return Err(error.help(help.to_owned()).into());
            }
        }
        Ok(())
    }
}
