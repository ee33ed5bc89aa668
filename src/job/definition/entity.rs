//! One `[entity.NAME]` table, resolved against its copybook.

use std::ops::Range;
use std::path::Path;
use std::str::FromStr;

use super::Checker;
use super::syntax::{Contents, EntityTable, MarkTable, Stamp, Text};
use crate::codec::{CodePage, DateField, Decimal, Dialect, number};
use crate::convert::{Description, Schema};
use crate::copybook::{self, Class, Copybook, Layout, NameError, Number, Place, Sources, Storage};
use crate::error::Error;
use crate::merge::{Duplicates, Form, Key, KeyField, Kind, Mark, Rules};
use crate::record::{Framing, Recfm};

const MAX_NAME_BYTES: usize = 64;

#[derive(Debug)]
pub struct Entity {
    pub name: String,
    pub sources: Sources,
    pub schema: Schema,
    pub rules: Rules,
    pub ignore: Vec<String>,
    pub feed: FeedOptions,
}

impl Entity {
    /// A file of its records, framed as `recfm`.
    pub fn description(&self, recfm: Recfm) -> Description {
        let framing = Framing::new(recfm, self.rules.record_len, &self.schema.dialect.codepage);
        Description { schema: self.schema.clone(), framing, length_rule: None }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct FeedOptions {
    /// A key that the feed lacks is deleted.
    pub full: bool,
    pub max_deletes: DeleteLimit,
    pub duplicates: Duplicates,
    /// The roll's date is written into the effective field.
    pub stamped: bool,
    pub required: bool,
    pub sort: bool,
    pub recfm: Recfm,
}

#[derive(Debug, Clone, Copy)]
pub enum DeleteLimit {
    Keys(u64),
    /// Of the live keys.
    Millionths(u64),
}

impl DeleteLimit {
    pub fn of(self, live_keys: u64) -> u64 {
        match self {
            Self::Keys(keys) => keys,
            Self::Millionths(share) => {
                (u128::from(live_keys) * u128::from(share) / 1_000_000) as u64
            }
        }
    }
}

impl FromStr for DeleteLimit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let limit = match text.strip_suffix('%') {
            Some(percent) => {
                let millionths =
                    percent.trim().parse::<Decimal>().ok().and_then(|percent| percent.units_at(4));
                millionths
                    .filter(|share| (0..=1_000_000).contains(share))
                    .map(|share| Self::Millionths(share as u64))
            }
            None => text.parse().ok().map(Self::Keys),
        };
        limit.ok_or_else(|| "expected a share from \"0%\" to \"100%\", or a number of keys".into())
    }
}

/// An entity that lacks only the form of the common key, which depends on the others.
pub struct Draft<'a> {
    pub name: String,
    pub table: &'a EntityTable,
    pub key: Vec<KeyField>,
    sources: Sources,
    schema: Schema,
    record_len: usize,
    effective: Option<DateField>,
    ignored: Vec<Range<usize>>,
    deleted: Option<Mark>,
    feed: FeedOptions,
}

impl<'a> Draft<'a> {
    /// `None` if it has a mistake, which `checker` is told.
    pub fn new(
        root: &Path,
        name: &Text,
        table: &'a EntityTable,
        codepage: &CodePage,
        checker: &mut Checker,
    ) -> Option<Self> {
        let mistakes = checker.errors.len();
        check_shape(name, table, checker);
        let feed = feed_options(table, checker);
        let (sources, schema) = read_copybook(root, table, codepage)
            .map_err(|error| match error {
                Error::Source(errors) => checker.errors.append(errors),
                other => checker.reject(&table.copybook, other.to_string()),
            })
            .ok()?;
        let mut fields = Fields { layout: &schema.layout, codepage, checker, taken: Vec::new() };
        let key = table.key.get_ref().iter().filter_map(|name| fields.key(name)).collect();
        let effective = table
            .effective
            .as_ref()
            .and_then(|name| fields.effective(name, table.effective_format.as_ref()));
        let ignored = table.ignore.iter().flat_map(|name| fields.ignored(name)).collect();
        let deleted = table.deleted.as_ref().and_then(|mark| fields.mark(mark));
        let lrecl = table.lrecl.as_ref();
        let record_len = schema.layout.record_len(lrecl.map(|lrecl| *lrecl.get_ref()));
        let record_len =
            record_len.map_err(|problem| lrecl.map(|lrecl| checker.reject(lrecl, problem))).ok()?;
        let name = name.get_ref().clone();
        let draft = Self {
            name,
            table,
            key,
            sources,
            schema,
            record_len,
            effective,
            ignored,
            deleted,
            feed,
        };
        (checker.errors.len() == mistakes).then_some(draft)
    }

    pub fn finish(self, common: &[Form]) -> Entity {
        let kind = *self.table.kind.get_ref();
        let order_date = self.effective.clone().filter(|_| kind == Kind::Snapshot);
        let mut rules = Rules::new(
            kind,
            self.record_len,
            Key::new(self.key, common, order_date, self.schema.dialect.codepage.clone()),
        );
        rules.ignore(
            self.ignored.into_iter().chain(self.effective.iter().map(|date| date.bytes.clone())),
        );
        (rules.effective, rules.deleted) = (self.effective, self.deleted);
        let ignore = self.table.ignore.iter().map(|name| name.get_ref().clone()).collect();
        Entity {
            name: self.name,
            sources: self.sources,
            schema: self.schema,
            rules,
            ignore,
            feed: self.feed,
        }
    }
}

fn read_copybook(
    root: &Path,
    table: &EntityTable,
    codepage: &CodePage,
) -> Result<(Sources, Schema), Error> {
    let options = copybook::Options {
        include: table.include.iter().map(|folder| root.join(folder)).collect(),
        replace: table.replace.clone().into_iter().collect(),
        record: table.record.clone(),
        format: table.source_format,
        decimal_point_is_comma: table.decimal_point_is_comma,
        tables: table.tables,
        ebcdic: codepage.for_source_text(),
    };
    let name = table.copybook.get_ref();
    let Copybook { files, layout } = Copybook::read(&root.join(name), name, &options)?;
    Ok((
        files,
        Schema::new(layout, Dialect { codepage: codepage.clone(), floats: table.floats }, &[])?,
    ))
}

/// The checks that need no copybook.
fn check_shape(name: &Text, table: &EntityTable, checker: &mut Checker) {
    let text = name.get_ref();
    let plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if !plain
        || text.len() > MAX_NAME_BYTES
        || !text.starts_with(|c: char| c.is_ascii_alphanumeric())
    {
        let rule = "a letter or digit, then letters, digits, `-` and `_`";
        checker.reject(name, format!("an entity's name goes into file names, so it must be {rule}, {MAX_NAME_BYTES} at most"));
    }
    if table.key.get_ref().is_empty() {
        checker.reject(&table.key, "a key needs at least one field");
    }
    match (table.kind.get_ref(), &table.effective, &table.effective_format) {
        (Kind::Snapshot, None, _) => {
            let help = "add `effective = \"FIELD\"`, or use kind = \"current\" to keep only the newest version";
            let error = checker
                .error(&table.kind, "a snapshot entity needs a field for its effective date");
            checker.errors.push(error.help(help.to_owned()));
        }
        (_, None, Some(format)) => {
            checker.reject(format, "there is no `effective` field to have this format")
        }
        _ => {}
    }
    if *table.kind.get_ref() == Kind::Event {
        let versioned = table
            .effective
            .iter()
            .chain(&table.ignore)
            .chain(table.deleted.iter().map(|mark| &mark.field));
        for setting in versioned {
            checker.reject(
                setting,
                "an event entity keeps every record as it came, so this does not apply",
            );
        }
    }
}

fn feed_options(table: &EntityTable, checker: &mut Checker) -> FeedOptions {
    let feed = &table.feed;
    let full = feed.contents.as_ref().filter(|contents| *contents.get_ref() == Contents::Full);
    if let (Some(contents), None) = (full, &table.deleted) {
        let message = "a full feed deletes the keys that it lacks, so it needs a snapshot or current entity with a `deleted` mark";
        checker.reject(contents, message);
    }
    FeedOptions {
        full: full.is_some(),
        max_deletes: checker
            .parse(feed.max_deletes.as_ref())
            .unwrap_or(DeleteLimit::Millionths(100_000)),
        duplicates: feed.duplicates,
        stamped: feed.stamp == Stamp::Roll && table.effective.is_some(),
        required: feed.required,
        sort: feed.sort,
        recfm: feed.recfm,
    }
}

/// Finds the fields that a table names.
struct Fields<'a> {
    layout: &'a Layout,
    codepage: &'a CodePage,
    checker: &'a mut Checker,
    /// Bytes that already have a part to play, and which. keyroll must not write in them.
    taken: Vec<(Range<usize>, &'static str)>,
}

impl Fields<'_> {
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

    fn key(&mut self, name: &Text) -> Option<KeyField> {
        let place = self.claim(name, "the key")?;
        KeyField::new(self.layout, place).map_err(|problem| self.checker.reject(name, problem)).ok()
    }

    fn effective(&mut self, name: &Text, format: Option<&Text>) -> Option<DateField> {
        let parsed = self.checker.parse(format);
        let place = self
            .claim(name, "the effective date")
            .filter(|_| parsed.is_some() == format.is_some())?;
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
        field.map_err(|problem| self.checker.reject(name, problem)).ok()
    }

    fn ignored(&mut self, name: &Text) -> Vec<Range<usize>> {
        let places = self.found(name, self.layout.find_all(name.get_ref())).unwrap_or_default();
        self.taken.extend(places.iter().map(|place| (place.bytes.clone(), "an ignored field")));
        places.into_iter().map(|place| place.bytes).collect()
    }

    fn mark(&mut self, table: &MarkTable) -> Option<Mark> {
        let Place { item, name, bytes } = self.claim(&table.field, "the deletion mark")?;
        let (text, digits) = (table.value.get_ref().to_string(), self.codepage.digits());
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
