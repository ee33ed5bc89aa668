//! Makes an output's header and trailer, as a feed's are checked.

use jiff::civil::Date;

use super::intake::Total;
use crate::codec::{Exact, Notation};
use crate::definition::{Control, OutputOptions};
use crate::error::{DataError, Result};
use crate::record::{Spool, each_block};
use crate::view::Shape;

/// The header and the trailer of the records in `spool`, if the output has them.
pub fn control_records(
    options: &OutputOptions,
    shape: &Shape,
    spool: &Spool,
    date: Date,
) -> Result<[Option<Vec<u8>>; 2]> {
    let controls = [("header", &options.header), ("trailer", &options.trailer)];
    let count = controls.iter().filter(|(_, control)| control.is_some()).count();
    let [header, trailer] = controls.map(|(name, control)| {
        let unfit = |problem| -> crate::error::Error {
            DataError::new(&spool.origin.name, format!("its {name} cannot be written: {problem}"))
                .into()
        };
        let make =
            |control| fill(control, &totals(control, shape, spool)?, count, date).map_err(unfit);
        control.as_ref().map(make).transpose()
    });
    Ok([header?, trailer?])
}

/// The value of each of the control record's figures.
fn totals(control: &Control, shape: &Shape, spool: &Spool) -> Result<Vec<Exact>> {
    let mut totals: Vec<_> =
        control.figures.iter().map(|figure| Total::new(figure, shape)).collect();
    if !totals.is_empty() {
        each_block(&spool.records(), 1, |block| {
            totals
                .iter_mut()
                .for_each(|total| block.chunks(shape.len()).for_each(|record| total.add(record)));
            Ok(())
        })?;
    }
    Ok(totals.iter().map(Total::value).collect())
}

fn fill(
    control: &Control,
    totals: &[Exact],
    controls: usize,
    date: Date,
) -> Result<Vec<u8>, String> {
    let schema = &control.shape.schema;
    let mut record = control.shape.with_values(None)?;
    if let Some(mark) = &control.mark {
        mark.put_in(&mut record);
    }
    if let Some(field) = &control.date {
        let bytes = field
            .encode(date)
            .ok_or_else(|| format!("{date} cannot be written as {}", field.format.pattern()))?;
        record[field.bytes.clone()].copy_from_slice(&bytes);
    }
    for (figure, total) in control.figures.iter().zip(totals) {
        let more = if figure.summed.is_none() && control.counts_controls { controls } else { 0 };
        let value =
            total.add(Exact::new(more as i128, 0)).expect("a count is small").trimmed().to_string();
        let place = &figure.place;
        let class = &schema.layout[place.item].class;
        let written = schema.dialect.write(
            class,
            &value,
            Notation::Plain,
            &mut record[place.bytes.clone()],
            &mut Vec::new(),
        );
        written.map_err(|problem| format!("{}: {problem}", place.name))?;
    }
    Ok(record)
}
