//! Finds the fields that a table of `keyroll.toml` names.

use std::ops::Range;

use toml::Spanned;

use super::Checker;
use super::syntax::{MarkTable, Text};
use crate::codec::{CodePage, DateField, DateFormat, Decimal, number};
use crate::copybook::{Class, Layout, NameError, Number, Place, Storage};
use crate::merge::{KeyField, Mark, split_direction};

/// The part that `retain_by` plays.
pub const RETENTION_DATE: &str = "the retention date";

pub struct Fields<'a> {
    layout: &'a Layout,
    codepage: &'a CodePage,
    checker: &'a mut Checker,
    /// Bytes that already have a part to play, and which. keyroll must not write in them.
    taken: Vec<(Range<usize>, &'static str)>,
}

impl<'a> Fields<'a> {
    pub(super) fn new(
        layout: &'a Layout,
        codepage: &'a CodePage,
        checker: &'a mut Checker,
    ) -> Self {
        Self { layout, codepage, checker, taken: Vec::new() }
    }

    fn found<T>(&mut self, name: &Text, result: Result<T, NameError>) -> Option<T> {
        let result = result
            .map_err(|NameError { problem, help }| self.checker.error(name, problem).help(help));
        self.checker.errors.keep(result)
    }

    /// Finds a field for `part`, which must not overlap the bytes of another.
    fn claim(&mut self, name: &Text, part: &'static str) -> Option<Place> {
        let place = self.found(name, self.layout.find(name.get_ref()))?;
        let overlaps =
            |bytes: &Range<usize>| bytes.start < place.bytes.end && place.bytes.start < bytes.end;
        if let Some((_, other)) =
            self.taken.iter().find(|(bytes, other)| *other != part && overlaps(bytes))
        {
            self.checker.reject(name, format!("{part} cannot share bytes with {other}"));
            return None;
        }
        self.taken.push((place.bytes.clone(), part));
        Some(place)
    }

    pub fn key(&mut self, name: &Text) -> Option<KeyField> {
        let place = self.claim(name, "the key")?;
        KeyField::new(self.layout, place).map_err(|problem| self.checker.reject(name, problem)).ok()
    }

    /// A key field, from a name that `asc` or `desc` may follow.
    pub fn directed_key(&mut self, text: &Text) -> Option<KeyField> {
        let (name, is_descending) = split_direction(text.get_ref());
        let mut field = self.key(&Spanned::new(text.span(), name.to_owned()))?;
        field.is_descending = is_descending;
        Some(field)
    }

    pub fn date(
        &mut self,
        name: &Text,
        format: Option<&Text>,
        part: &'static str,
    ) -> Option<DateField> {
        let century_starts = self.checker.century_starts;
        let parsed =
            self.checker.parse(format).map(|own: DateFormat| own.with_century(century_starts));
        let place = self.claim(name, part).filter(|_| parsed.is_some() == format.is_some())?;
        let is_characters = |class: &Class| {
            matches!(
                class,
                Class::Group
                    | Class::Text { .. }
                    | Class::Number(Number { storage: Storage::Zoned(_), .. })
            )
        };
        let mut parts = self
            .layout
            .stored()
            .filter(|&(id, _)| self.layout.lineage(id).skip(1).any(|group| group == place.item));
        if let Some((_, part)) = parts.find(|(_, part)| !is_characters(&part.class)) {
            self.checker.reject(
                name,
                format!(
                    "a group holds its date as characters, and `{}` is {}",
                    part.label(),
                    part.class.name()
                ),
            );
            return None;
        }
        let field = DateField::new(
            place.name,
            place.bytes,
            &self.layout[place.item].class,
            parsed,
            self.codepage,
        );
        let setting = if part == RETENTION_DATE { "retain_by_format" } else { "effective_format" };
        field
            .map_err(|problem| {
                self.checker.reject(name, problem.replace("effective_format", setting))
            })
            .ok()
    }

    /// Every occurrence of a field that holds exact numbers.
    pub fn numbers(&mut self, name: &Text) -> Vec<Place> {
        let mut places = self.found(name, self.layout.find_all(name.get_ref())).unwrap_or_default();
        if places.first().is_some_and(|place| self.layout[place.item].class.precision().is_none()) {
            self.checker.reject(name, format!("`{}` is not a numeric field", name.get_ref()));
            places.clear();
        }
        places
    }

    pub fn number(&mut self, name: &Text) -> Option<Place> {
        self.found(name, self.layout.find(name.get_ref()))?;
        self.numbers(name).pop()
    }

    pub fn split(&mut self, name: &Text) -> Option<KeyField> {
        const MAX_BYTES: usize = 32;
        let field = self.key(name)?;
        if field.bytes.len() > MAX_BYTES {
            self.checker.reject(
                name,
                format!("its values go into file names, so it may have at most {MAX_BYTES} bytes"),
            );
        }
        Some(field)
    }

    pub fn ignored(&mut self, name: &Text) -> Vec<Place> {
        let places = self.found(name, self.layout.find_all(name.get_ref())).unwrap_or_default();
        self.taken.extend(places.iter().map(|place| (place.bytes.clone(), "an ignored field")));
        places
    }

    pub fn mark(&mut self, table: &MarkTable) -> Option<Mark> {
        let Place { item, name, bytes } = self.claim(&table.field, "the deletion mark")?;
        let text = table.value.get_ref().to_string();
        let digits = self.codepage.digits();
        let (value, number) = match self.layout[item].class {
            Class::Number(kind) => {
                let encode = |decimal: Decimal| {
                    let units = decimal
                        .units_at(kind.scale.into())
                        .filter(|&units| number::fits(&kind, units));
                    let mut value = vec![0; bytes.len()];
                    number::write(
                        &kind,
                        units.ok_or(format!("{text} does not fit `{name}`"))?,
                        digits,
                        &mut value,
                    );
                    Ok(value)
                };
                (text.parse().and_then(encode), Some((kind, digits)))
            }
            _ => (self.codepage.encode_padded(&text, bytes.len()), None),
        };
        let value = value.map_err(|problem| self.checker.reject(&table.value, problem)).ok()?;
        Some(Mark { name, bytes, value, number })
    }
}
