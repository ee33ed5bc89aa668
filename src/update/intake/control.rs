//! Holds a file's header and trailer against its records and the roll's date.

use jiff::civil::Date;

use super::numbers::NumberField;
use super::totals::Total;
use crate::codec::{DayNumber, Exact};
use crate::copybook::Place;
use crate::definition::{Control, Figure};
use crate::error::{DataError, Hex, Result, counted, shortened};
use crate::merge::Mark;
use crate::view::Shape;

/// Where a record is in its file.
#[derive(Clone, Copy)]
pub struct Position {
    /// How many records come before it.
    pub index: u64,
    pub offset: u64,
}

impl Position {
    /// Puts `error` in this record of `file`. An offset that it has is within the record.
    pub fn locate(self, error: DataError, file: &str) -> DataError {
        let offset = self.offset + error.offset.unwrap_or(0);
        DataError { file: file.to_owned(), ..error }.at(self.index, offset)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Header,
    Trailer,
}

impl End {
    fn name(self) -> &'static str {
        match self {
            Self::Header => "header",
            Self::Trailer => "trailer",
        }
    }
}

/// Whether a file to load has the header and trailer that the entity's feed has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Controls {
    /// It has each one whose `mark` is found. A header is then followed by its trailer.
    #[default]
    Marked,
    /// It has them.
    Required,
    /// All its records are data.
    None,
}

/// A header or a trailer, and what some records of the file say about it.
pub struct ControlCheck<'a> {
    pub end: End,
    control: &'a Control,
    /// The file has it only if its mark is found.
    pub is_optional: bool,
    /// The shape of the data records.
    shape: &'a Shape,
    /// The control record itself, if it was among those records.
    found: Option<(Position, Vec<u8>)>,
    /// The total for each of the control record's figures.
    totals: Vec<Total<'a>>,
}

impl<'a> ControlCheck<'a> {
    pub fn new(end: End, control: &'a Control, shape: &'a Shape, is_optional: bool) -> Self {
        let totals = control.figures.iter().map(|figure| Total::new(figure, shape)).collect();
        Self { end, control, is_optional, shape, found: None, totals }
    }

    /// Whether `record`, which stands where the control record would, is to be taken for it.
    pub fn claims(&self, record: &[u8]) -> bool {
        let is_marked = |mark: &Mark| record.len() >= mark.bytes.end && mark.is_in(record);
        !self.is_optional || self.control.mark.as_ref().is_some_and(is_marked)
    }

    pub fn is_found(&self) -> bool {
        self.found.is_some()
    }

    /// What to tell the user about a control record that the file need not have.
    pub fn note(&self, file: &str) -> Option<String> {
        let name = self.end.name();
        self.is_optional.then(|| match (&self.found, &self.control.mark) {
(Some(_), _) => format!("{file}: its {name} was checked, and is not stored"),
(None, Some(_)) => format!("{file} has no {name}"),
(None, None) => format!("the feed's {name} has no `mark`, so {file} is taken to have none; if it has, pass --controls required"),
})
    }

    /// Keeps the record that stands where the control record must, and checks its mark and date.
    pub fn take(
        &mut self,
        position: Position,
        record: &[u8],
        file: &str,
        date: Option<Date>,
        job: &str,
    ) -> Result<()> {
        let Control { shape, mark, date: date_field, .. } = self.control;
        let name = self.end.name();
        let mut record = record.to_vec();
        record.resize(record.len().max(shape.len()), shape.codepage().space());
        let error = |problem: String, within: usize| {
            DataError::new(file, problem).at(position.index, position.offset + within as u64)
        };
        if let Some(mark) = mark.as_ref().filter(|mark| !mark.is_in(&record)) {
            let help = (self.end == End::Trailer).then(|| "the file may be cut off".to_owned());
            return Err(error(format!("this is not the {name}"), mark.bytes.start)
                .field(&mark.name)
                .detail("found", shortened(&Hex(&record[mark.bytes.clone()]).to_string()))
                .detail("expected", Hex(&mark.value))
                .help(help)
                .into());
        }
        if let Some((field, date)) = date_field.as_ref().zip(date)
            && let found = field.read(&record)
            && found != Some(DayNumber::from(date))
        {
            let problem = match found {
                Some(found) => format!("the {name} is dated {found}, and the {job} {date}"),
                None => format!("the {name} has no valid date as {}", field.format.pattern()),
            };
            let earlier = found.filter(|found| *found < DayNumber::from(date) && job == "roll");
            let help =
                earlier.map(|day| format!("if the file is late, roll it with --date {day} --late"));
            return Err(error(problem, field.bytes.start)
                .field(&field.name)
                .detail("found", Hex(&record[field.bytes.clone()]))
                .help(help)
                .into());
        }
        self.found = Some((position, record));
        Ok(())
    }

    #[inline]
    pub fn add_record(&mut self, record: &[u8]) {
        self.totals.iter_mut().for_each(|total| total.add(record));
    }

    /// Takes what the next records of the file say.
    pub fn add(&mut self, later: Self) {
        self.found = self.found.take().or(later.found);
        self.totals.iter_mut().zip(&later.totals).for_each(|(total, later)| total.add_total(later));
    }

    /// Holds the figures against the whole file, which has `controls` control records.
    pub fn finish(&self, file: &str, controls: u64) -> Result<()> {
        let name = self.end.name();
        let Some((position, record)) = &self.found else {
            let error = DataError::new(file, format!("the file ends without its {name}"));
            return Err(error.help("the file may be cut off".to_owned()).into());
        };
        for (figure, total) in self.control.figures.iter().zip(&self.totals) {
            let (actual, fact) = self.describe(figure, total.value(), controls);
            let field = NumberField::new(&self.control.shape, &figure.place);
            let error = match field.read(record) {
                Some(stated) if stated.compare(actual).is_eq() => continue,
                Some(stated) => DataError {
                    offset: Some(figure.place.bytes.start as u64),
                    ..DataError::new("", format!("the {name} says {stated}, and {fact}"))
                        .field(&figure.place.name)
                },
                None => field.invalid(record),
            };
            return Err(position.locate(error, file).help(self.advice(figure).to_owned()).into());
        }
        Ok(())
    }

    /// The value that `figure` must have, as a number and in words.
    fn describe(&self, figure: &Figure, total: Exact, controls: u64) -> (Exact, String) {
        if let Some(summed) = &figure.summed {
            return (total, format!("{} adds up to {total}", summed.name));
        }
        let records = total.units_at(0).unwrap_or(0) as u64;
        let count = records + if self.control.counts_controls { controls } else { 0 };
        let noun = if figure.when.is_empty() { "record" } else { "such record" };
        (Exact::new(count.into(), 0), format!("the file has {}", counted(count, noun)))
    }

    fn advice(&self, figure: &Figure) -> &'static str {
        let layout = &self.shape.schema.layout;
        let is_shared = |place: &Place| layout.lineage(place.item).any(|id| layout.is_branch(id));
        if figure.when.is_empty() && figure.summed.as_ref().is_some_and(is_shared) {
            "every record was added; if only some types have this field, name them in `when`"
        } else {
            "the file is not as its sender made it; have it sent again"
        }
    }
}
