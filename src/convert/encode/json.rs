//! Reads JSON Lines into their slots. Numbers stay text, so that no digit is lost.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::header::folded;
use super::options::EncodeOptions;
use super::row::{AddRow, RowError};
use super::tally::Tally;
use super::values::Values;
use crate::convert::schema::{Cell, snake_case};
use crate::convert::tree::{Member, TreeValue, flat_members};
use crate::convert::{Schema, extra};
use crate::copybook::ItemId;
use crate::error::shortened;
use crate::source::suggest;

pub struct JsonReader {
    members: Vec<Member>,
    /// The members of each of several records. An object may be one, without that record's name.
    records: Vec<Vec<Member>>,
    required: Vec<Cell>,
    is_flat: bool,
    is_feed: bool,
    ignore_unknown: bool,
}

/// An object's entries in order, with any that repeat a key.
struct Entries<'a>(Vec<(JsonString<'a>, &'a RawValue)>);

/// A JSON string, borrowed if it has no escapes.
#[derive(serde::Deserialize)]
struct JsonString<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Deserialize<'a> for Entries<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Entries(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Entries<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

/// The member that `key` names. It is usually the one at the key's own position.
fn member<'m>(members: &'m [Member], key: &str, position: usize) -> Option<(usize, &'m Member)> {
    let at = members.get(position).filter(|member| member.name == key).map(|_| position);
    let at = at.or_else(|| members.iter().position(|member| member.name == key));
    at.or_else(|| members.iter().position(|member| folded(&member.name) == folded(key)))
        .or_else(|| members.iter().position(|member| snake_case(&member.name) == key))
        .map(|at| (at, &members[at]))
}

impl JsonReader {
    /// If the objects are `flat`, their keys are the names of CSV's columns.
    pub fn new(
        schema: &Schema,
        options: &EncodeOptions,
        optional: Option<ItemId>,
        is_flat: bool,
    ) -> Self {
        let required = schema
            .cells
            .iter()
            .filter(|cell| !options.allow_missing && schema.is_required(cell.item, optional));
        Self {
            is_flat,
            members: if is_flat { flat_members(schema.headed_columns()) } else { schema.members() },
            records: schema.records().into_iter().map(|(_, members)| members).collect(),
            required: required.copied().collect(),
            is_feed: options.is_feed,
            ignore_unknown: options.ignore_unknown,
        }
    }

    /// Hands `add` each line of `text`, and returns how much of it was used.
    pub fn read(
        &self,
        text: &str,
        schema: &Schema,
        tally: &mut Tally,
        add: AddRow,
    ) -> Result<usize, RowError> {
        let mut values = Values::default();
        values.lists_entries = !self.is_flat;
        let mut end = 0;
        for line in text.split_inclusive(['\n', '\r']) {
            let at = end;
            end += line.len();
            if line.trim().is_empty() {
                continue;
            }
            values.clear(schema);
            let mut reader = LineReader {
                schema,
                line,
                at,
                values: &mut values,
                ignore_unknown: self.ignore_unknown,
            };
            let Entries(mut entries) = reader.parse(line).map_err(|error| match line.trim() {
                "[" | "{" => RowError {
                    problem:
                        "this is JSON, not JSON Lines, which has one whole object on each line"
                            .into(),
                    ..error
                },
                _ => error,
            })?;
            let extra = entries
                .iter()
                .position(|(key, _)| key.0 == extra::NAME)
                .map(|at| entries.remove(at).1.get());
            let extra = extra
                .filter(|raw| *raw != "null")
                .map(|raw| Ok((reader.parse::<JsonString>(raw)?.0, reader.column(raw))))
                .transpose()?;
            self.fill(&entries, &mut reader)?;
            if !entries.is_empty() || extra.is_none() {
                let mut missing =
                    self.required.iter().filter(|cell| values.column(cell.slot).is_none());
                if self.is_feed
                    && let Some(&cell) = missing.next()
                {
                    let problem =
                        "the object lacks this field; --allow-missing leaves such fields blank"
                            .into();
                    return Err(RowError {
                        at,
                        column: None,
                        field: Some(schema.name(cell)),
                        problem,
                    });
                }
                tally.missing += missing.count() as u64;
            }
            if !add(at, &values, extra.as_ref().map(|(text, column)| (&**text, *column)))? {
                break;
            }
        }
        Ok(end)
    }

    /// Sets the object's values. Of several records, those with exactly these keys are filled, or
    /// else all that have them.
    fn fill(
        &self,
        entries: &[(JsonString, &RawValue)],
        reader: &mut LineReader,
    ) -> Result<(), RowError> {
        let known = |members: &[Member]| {
            entries
                .iter()
                .enumerate()
                .filter(|(at, (key, _))| member(members, &key.0, *at).is_some())
                .count()
        };
        let fit = |members: &[Member]| (known(members), members.len() == entries.len());
        let best = self.records.iter().map(|members| fit(members)).max();
        match best.filter(|(count, _)| *count > known(&self.members)) {
            None => reader.object(&self.members, entries, 0),
            Some(best) => {
                let mut fitting = self.records.iter().filter(|members| fit(members) == best);
                let ruled = !reader.schema.rules.is_empty();
                fitting
                    .by_ref()
                    .take(if ruled { usize::MAX } else { 1 })
                    .try_for_each(|members| reader.object(members, entries, 0))
            }
        }
    }
}

/// Reads one line's values into their slots.
struct LineReader<'a> {
    schema: &'a Schema,
    line: &'a str,
    at: usize,
    values: &'a mut Values,
    ignore_unknown: bool,
}

impl LineReader<'_> {
    /// Where `part` of the line starts, in bytes from 1.
    fn column(&self, part: &str) -> usize {
        part.as_ptr().addr() - self.line.as_ptr().addr() + 1
    }

    fn error(&self, part: &str, problem: String) -> RowError {
        RowError { at: self.at, column: Some(self.column(part)), field: None, problem }
    }

    fn parse<'t, T: Deserialize<'t>>(&self, part: &'t str) -> Result<T, RowError> {
        serde_json::from_str(part.trim_end()).map_err(|error| {
            let message = error.to_string();
            let problem = message
                .split(" at line ")
                .next()
                .unwrap_or_default()
                .replace("a sequence", "an array");
            let problem = if error.is_data() {
                problem
            } else {
                format!("this is not valid JSON: {problem}")
            };
            RowError {
                column: Some(self.column(part) + error.column().saturating_sub(1)),
                ..self.error(part, problem)
            }
        })
    }

    fn object(
        &mut self,
        members: &[Member],
        entries: &[(JsonString, &RawValue)],
        shift: usize,
    ) -> Result<(), RowError> {
        let mut seen = vec![false; members.len()];
        for (position, (JsonString(key), raw)) in entries.iter().enumerate() {
            match member(members, key, position) {
                Some((at, _)) if std::mem::replace(&mut seen[at], true) => {
                    return Err(self.error(raw.get(), format!("`{key}` is given twice")));
                }
                Some((_, member)) => {
                    self.value(&member.shape, raw.get(), shift).map_err(|error| RowError {
                        field: error.field.or_else(|| Some(member.name.clone())),
                        ..error
                    })?
                }
                None if self.ignore_unknown => {}
                None => {
                    let nearest = suggest(key, members.iter().map(|member| &member.name));
                    let help =
                        nearest.unwrap_or_else(|| "--ignore-unknown passes over such keys".into());
                    return Err(self.error(
                        raw.get(),
                        format!(
                            "the copybook has no field `{}` here; {help}",
                            shortened(key).escape_debug()
                        ),
                    ));
                }
            }
        }
        Ok(())
    }

    fn value(&mut self, shape: &TreeValue, raw: &str, shift: usize) -> Result<(), RowError> {
        let column = self.column(raw);
        match (shape, raw.as_bytes()[0]) {
            (TreeValue::Field(cell), b'n') => self.values.set(cell.slot + shift, "", column),
            (TreeValue::Field(cell), b'"') => {
                self.values.set(cell.slot + shift, &self.parse::<JsonString>(raw)?.0, column)
            }
            (TreeValue::Field(cell), b'-' | b'0'..=b'9') => {
                self.values.set(cell.slot + shift, raw, column)
            }
            (TreeValue::Field(_), _) => {
                return Err(self.error(raw, "expected a string, a number or null".into()));
            }
            (_, b'n') => {}
            (TreeValue::Object { members, .. }, _) => {
                self.object(members, &self.parse::<Entries>(raw)?.0, shift)?
            }
            (TreeValue::Array { table, element }, _) => {
                let entries: Vec<&RawValue> = self.parse(raw)?;
                let max = self.schema.layout[table.item].entries();
                if entries.len() > max {
                    return Err(self.error(
                        raw,
                        format!("the array has {} entries, and the table {max}", entries.len()),
                    ));
                }
                for (entry, shift) in
                    entries.iter().zip((shift..).step_by(self.schema.facts[table.item].entry_slots))
                {
                    self.values.set(table.slot + shift, "", column);
                    self.value(element, entry.get(), shift)?;
                }
            }
        }
        Ok(())
    }
}
