//! What a feed or a file goes through before it is used: its control records, its own layout,
//! and the checks that may reject a record.

use std::path::Path;
use std::sync::Arc;

use toml::Spanned;
use typed_index_collections::TiSlice;

use super::Checker;
use super::Entity;
use super::appended::FROM_FIELD;
use super::fields::Fields;
use super::syntax::{ControlTable, FeedTable, FileTable, Numerics, Text};
use crate::codec::DateField;
use crate::convert::encode::EncodeOptions;
use crate::copybook::{Class, Place};
use crate::exit::{self, Declaration};
use crate::ids::ExitId;
use crate::merge::Mark;
use crate::record::Recfm;
use crate::source::suggest;
use crate::view::{Mover, Shape};

/// The most that `max_rejects` may be, since rejects wait in memory.
const MAX_REJECTS: u64 = 100_000;

#[derive(Debug)]
pub struct Intake {
    /// The shape of the records as they come.
    pub shape: Arc<Shape>,
    pub recfm: Recfm,
    /// The mover that puts the records into the entity's layout, if they have another.
    pub mover: Option<Mover>,
    pub header: Option<Control>,
    pub trailer: Option<Control>,
    pub max_rejects: u64,
    pub numerics: Vec<Place>,
    pub identify: Option<ExitId>,
    /// What its table says about CSV, where no flag does.
    pub pinned: EncodeOptions,
}

impl Intake {
    /// Whether the records must be gone through before the pass.
    pub fn is_needed(&self) -> bool {
        let has_controls = self.header.is_some() || self.trailer.is_some();
        has_controls
            || self.mover.is_some()
            || self.identify.is_some()
            || self.max_rejects > 0
            || !self.numerics.is_empty()
    }
}

/// A header or a trailer.
#[derive(Debug)]
pub struct Control {
    pub shape: Arc<Shape>,
    pub mark: Option<Mark>,
    pub date: Option<DateField>,
    pub counts_controls: bool,
    /// The count that it holds, then its totals.
    pub figures: Vec<Figure>,
}

/// A field of a control record that the other records must bear out.
#[derive(Debug)]
pub struct Figure {
    pub place: Place,
    /// The records' field that adds up to it. Without one, it is their number.
    pub summed: Option<Place>,
    /// The marks of the records that count. If there are none, all records do.
    pub when: Vec<Mark>,
    /// Whether it counts all records, and so names none of their fields.
    pub is_plain_count: bool,
}

impl Checker {
    pub(super) fn feed_intake(
        &mut self,
        root: &Path,
        name: &Text,
        table: &FeedTable,
        entity: &Entity,
        exits: &TiSlice<ExitId, Declaration>,
    ) -> Option<Intake> {
        let codepage =
            self.parse(table.codepage.as_ref()).unwrap_or_else(|| entity.shape.codepage().clone());
        let shape = match &table.copybook {
            Some(copybook) => {
                let shape = self.shape(root, copybook, &table.reading(), &codepage)?;
                // The entity's rules serve for another layout too, if that has their names.
                shape.with_when(&entity.when).unwrap_or(shape)
            }
            None if table.reading().is_usual() => {
                let shape = entity.shape.bare().in_page(&codepage);
                match &table.lrecl {
                    Some(lrecl) => self.sized(shape.schema.clone(), Some(lrecl))?,
                    None => shape,
                }
            }
            None => {
                let message = "its feed's section says how to read a copybook, and names none";
                let help = format!("add `copybook` under [entity.{name}.feed]");
                self.errors.push(self.error(name, message).help(help));
                return None;
            }
        };
        let shape = self.with_when(shape, &table.when)?;
        if entity.rules.is_dated_by_feed && entity.lacks_own_date(&shape) {
            let message = format!("its feed has stamp = \"feed\", and no `{FROM_FIELD}`");
            let help = "name the field that holds each record's date as `effective`".to_owned();
            self.errors.push(self.error(name, message).help(help));
        }
        let span = self.span(table.copybook.as_ref().unwrap_or(name));
        let mover = (!shape.is_same(&entity.shape))
            .then(|| Mover::new("its feed", &shape, &entity.facts(), &span));
        let mover = self.errors.keep(mover.transpose())?;
        let identify = table.identify.as_ref().and_then(|name| {
            let known = || {
                exits.iter().filter(|exit| exit.kind == exit::Kind::Identify).map(|exit| &exit.name)
            };
            let is_it = |exit: &Declaration| {
                exit.kind == exit::Kind::Identify && exit.name.eq_ignore_ascii_case(name.get_ref())
            };
            let unknown = || {
                self.error(name, "there is no identify exit of this name")
                    .help(suggest(name.get_ref(), known()))
            };
            let found = exits.position(is_it).ok_or_else(unknown);
            self.errors.keep(found)
        });
        let numerics = self.numerics(&shape, table.check_numerics.as_ref());
        let intake = self.intake(
            root,
            shape,
            table.recfm,
            [&table.header, &table.trailer],
            table.max_rejects.as_ref(),
        );
        let pinned = self.pinned([&table.encoding, &table.delimiter, &table.decimal]);
        Some(Intake { mover, identify, numerics, pinned, ..intake })
    }

    pub(super) fn file_intake(
        &mut self,
        root: &Path,
        table: &FileTable,
        shape: &Arc<Shape>,
    ) -> Intake {
        let intake = self.intake(
            root,
            Arc::clone(shape),
            table.recfm,
            [&table.header, &table.trailer],
            table.max_rejects.as_ref(),
        );
        Intake {
            pinned: self.pinned([&table.encoding, &table.delimiter, &table.decimal]),
            ..intake
        }
    }

    fn pinned(&mut self, [encoding, delimiter, decimal]: [&Option<Text>; 3]) -> EncodeOptions {
        EncodeOptions {
            encoding: self.parse(encoding.as_ref()),
            delimiter: self.parse(delimiter.as_ref()),
            decimal: self.parse(decimal.as_ref()),
            ..EncodeOptions::default()
        }
    }

    fn intake(
        &mut self,
        root: &Path,
        shape: Arc<Shape>,
        recfm: Recfm,
        controls: [&Option<ControlTable>; 2],
        max_rejects: Option<&Spanned<u64>>,
    ) -> Intake {
        let [header, trailer] =
            controls.map(|table| self.control(root, table.as_ref()?, &shape, recfm));
        if let Some(most) = max_rejects.filter(|most| *most.get_ref() > MAX_REJECTS) {
            self.reject(most, format!("at most {MAX_REJECTS} rejects can be allowed"));
        }
        let max_rejects = max_rejects.map_or(0, |most| *most.get_ref());
        Intake {
            shape,
            recfm,
            mover: None,
            header,
            trailer,
            max_rejects,
            numerics: Vec::new(),
            identify: None,
            pinned: EncodeOptions::default(),
        }
    }

    pub(super) fn control(
        &mut self,
        root: &Path,
        table: &ControlTable,
        records: &Shape,
        recfm: Recfm,
    ) -> Option<Control> {
        let shape = self.shape(root, &table.copybook, &table.reading(), records.codepage())?;
        if recfm == Recfm::F && shape.len() > records.len() {
            let message = format!(
                "this has {} bytes, and every record of the file {}",
                shape.len(),
                records.len()
            );
            self.reject(&table.copybook, message);
        }
        let mut fields = Fields::new(&shape.schema.layout, records.codepage(), self);
        let mark = table.mark.as_ref().and_then(|mark| fields.mark(mark));
        let date = table
            .date
            .as_ref()
            .and_then(|name| fields.date(name, table.date_format.as_ref(), "the date"));
        let totals = table.totals.iter().map(|(own, summed)| (own, Some(summed)));
        let names: Vec<_> = table.count.iter().map(|own| (own, None)).chain(totals).collect();
        let places: Vec<_> = names.iter().map(|(own, _)| fields.number(own)).collect();
        let is_same = |a: &Text, b: &Text| a.get_ref().eq_ignore_ascii_case(b.get_ref());
        for stray in
            table.when.keys().filter(|name| !names.iter().any(|(own, _)| is_same(own, name)))
        {
            self.reject(stray, "this is neither the `count` nor one of the `totals`");
        }
        let layout = &records.schema.layout;
        let codepage = records.codepage();
        let figure = |((own, summed), place): ((&Text, Option<&Text>), Option<Place>)| {
            let is_plain_count =
                summed.is_none() && !table.when.keys().any(|name| is_same(own, name));
            let summed = summed.and_then(|name| Fields::new(layout, codepage, self).number(name));
            let marks = table.when.iter().filter(|(name, _)| is_same(own, name));
            let marks = marks.flat_map(|(_, marks)| marks);
            let when =
                marks.filter_map(|mark| Fields::new(layout, codepage, self).mark(mark)).collect();
            Some(Figure { place: place?, summed, when, is_plain_count })
        };
        let figures = names.into_iter().zip(places).filter_map(figure).collect();
        Some(Control { shape, mark, date, counts_controls: table.count_includes_controls, figures })
    }

    fn numerics(&mut self, shape: &Shape, wanted: Option<&Spanned<Numerics>>) -> Vec<Place> {
        let layout = &shape.schema.layout;
        let Some(wanted) = wanted else { return Vec::new() };
        match wanted.get_ref() {
            Numerics::All(false) => Vec::new(),
            Numerics::Named(names) => {
                let mut fields = Fields::new(layout, shape.codepage(), self);
                names
                    .iter()
                    .flat_map(|name| fields.numbers(&Spanned::new(wanted.span(), name.clone())))
                    .collect()
            }
            // A field that only some records have may hold anything in the others.
            Numerics::All(true) => {
                let is_certain = |id| {
                    layout
                        .lineage(id)
                        .all(|id| !layout.is_branch(id) && !layout[id].is_variable_table())
                };
                let is_number = |class: &Class| class.precision().is_some();
                let numbers = layout.stored().filter(|&(id, item)| {
                    item.name.is_some() && is_number(&item.class) && is_certain(id)
                });
                numbers.flat_map(|(id, _)| layout.places(id, &[], "").unwrap_or_default()).collect()
            }
        }
    }
}
