//! One `[entity.NAME]` table, resolved against its copybook.

use std::ops::Range;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use super::Checker;
use super::appended::FROM_FIELD;
use super::appended::HistoryFields;
use super::calendar::Moves;
use super::checker::texts;
use super::fields::Fields;
use super::likeness::ByFields;
use super::retention::Retention;
use super::syntax::{Contents, EntityTable, Stamp, Text};
use crate::codec::{CodePage, DateField, Decimal};
use crate::copybook::Place;
use crate::copybook::Sources;
use crate::ids::FamilyId;
use crate::merge::{Duplicates, Form, Key, KeyField, Kind, Mark, Rules, Tier};
use crate::source::Span;
use crate::view::{EntityFacts, Shape};

#[derive(Debug)]
pub struct Entity {
    pub name: String,
    pub sources: Sources,
    pub shape: Arc<Shape>,
    pub rules: Rules,
    pub family: FamilyId,
    /// Its table in the definition, as the store keeps it.
    pub table: serde_json::Value,
    /// The place in the definition that names its copybook.
    pub span: Span,
    pub feed: FeedOptions,
    pub retention: Option<Retention>,
    /// Its `when` rules, as they are written.
    pub when: Vec<String>,
}

impl Entity {
    pub fn facts(&self) -> EntityFacts {
        EntityFacts {
            name: self.name.clone(),
            shape: Arc::clone(&self.shape),
            rules: self.rules.clone(),
            family: self.family,
            has_full_feed: self.feed.full,
            whole_key: Key::alone(self.rules.key.fields.clone(), self.shape.codepage().clone()),
        }
    }

    /// Whether keyroll appends its effective date, and records of `shape` do not bring one.
    pub fn lacks_own_date(&self, shape: &Shape) -> bool {
        self.appends_date() && shape.schema.layout.matching(&[FROM_FIELD]).is_empty()
    }

    /// The shape of its records as they stand on one day, which has no use for keyroll's own fields.
    /// A `current` entity's date is part of that state.
    pub fn state_shape(&self) -> &Arc<Shape> {
        if self.rules.kind == Kind::Current && self.appends_date() {
            &self.shape
        } else {
            self.shape.bare()
        }
    }

    /// The shape of its records in an export of them all.
    pub fn exported_shape(&self) -> &Arc<Shape> {
        if self.rules.kind == Kind::Current { self.state_shape() } else { &self.shape }
    }

    /// Whether a roll that makes `moves` lets its records expire.
    pub fn expires_in(&self, moves: Moves) -> bool {
        self.retention.is_some() && moves.target == Tier::History
    }

    /// Whether its effective date lies after the user's record.
    pub fn appends_date(&self) -> bool {
        self.rules
            .effective
            .as_ref()
            .is_some_and(|date| date.bytes.start >= self.shape.bare().len())
    }
}

#[derive(Debug, Clone)]
pub struct FeedOptions {
    /// A key that the feed lacks is deleted.
    pub full: bool,
    /// A full feed is full only for the values of this field that it has.
    pub covers: Option<KeyField>,
    pub max_deletes: DeleteLimit,
    pub duplicates: Duplicates,
    /// The roll's date is written into the effective field.
    pub stamped: bool,
    pub required: bool,
    pub sort: bool,
}

#[derive(Debug, Clone, Copy)]
pub enum DeleteLimit {
    Keys(u64),
    /// A share of the live keys.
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
    span: Span,
    sources: Sources,
    shape: Arc<Shape>,
    effective: Option<DateField>,
    history: HistoryFields,
    ignored: Vec<Range<usize>>,
    ignored_in_branches: Vec<Place>,
    ignores_filler: bool,
    deleted: Option<Mark>,
    split: Option<KeyField>,
    feed: FeedOptions,
    retention: Option<Retention>,
}

impl<'a> Draft<'a> {
    /// Resolves an entity's table. If that has a mistake, it tells `checker` and returns `None`.
    pub fn new(
        root: &Path,
        name: &Text,
        table: &'a EntityTable,
        codepage: &CodePage,
        checker: &mut Checker,
    ) -> Option<Self> {
        let mistakes = checker.errors.len();
        check_kind(table, checker);
        let history = HistoryFields::of(table);
        let mut feed = feed_options(table, &history, checker);
        let copied = checker.sources.len();
        let shape = checker.shape(root, &table.copybook, &table.reading(), codepage)?;
        let shape = checker.with_when(shape, &table.when)?;
        let shape = checker.keep(&table.copybook, history.append_to(shape))?;
        let sources = checker.sources[copied..].to_vec();
        let mut fields = Fields::new(&shape.schema.layout, codepage, checker);
        let key = table.key.get_ref().iter().filter_map(|name| fields.directed_key(name)).collect();
        let effective = history.effective.as_ref().and_then(|name| {
            fields.date(name, table.effective_format.as_ref(), "the effective date")
        });
        let is_filler = |name: &&Text| name.get_ref().eq_ignore_ascii_case("FILLER");
        let (filler, named): (Vec<_>, Vec<_>) = table.ignore.iter().partition(is_filler);
        let ignores_filler = !filler.is_empty();
        let layout = &shape.schema.layout;
        let is_picked = |place: &Place| {
            !table.when.is_empty() && layout.lineage(place.item).any(|id| layout.is_branch(id))
        };
        let (ignored_in_branches, always): (_, Vec<_>) =
            named.into_iter().flat_map(|name| fields.ignored(name)).partition(is_picked);
        let mut ignored: Vec<_> = always.into_iter().map(|place| place.bytes).collect();
        if ignores_filler {
            ignored.extend(shape.schema.filler_bytes(shape.len()).unwrap_or_default());
        }
        let deleted = history.deleted.as_ref().and_then(|mark| fields.mark(mark));
        let split = table
            .split_by
            .as_ref()
            .and_then(|name| Fields::new(&shape.schema.layout, codepage, checker).split(name));
        feed.covers = table
            .feed
            .covers
            .as_ref()
            .and_then(|name| Fields::new(&shape.schema.layout, codepage, checker).key(name));
        let retention = checker.retention(root, table, &shape, effective.as_ref());
        let name = name.get_ref().clone();
        let draft = Self {
            name,
            table,
            span: checker.span(&table.copybook),
            key,
            sources,
            shape,
            effective,
            history,
            ignored,
            ignored_in_branches,
            ignores_filler,
            deleted,
            split,
            feed,
            retention,
        };
        (checker.errors.len() == mistakes).then_some(draft)
    }

    pub fn finish(self, family: FamilyId, common: &[Form], mut table: serde_json::Value) -> Entity {
        self.history.name_in(&mut table);
        if let Some(year) = self.effective.as_ref().and_then(|date| date.format.century_starts()) {
            table["century_starts"] = year.into();
        }
        let kind = *self.table.kind.get_ref();
        let order_date = self.effective.clone().filter(|_| kind == Kind::Snapshot);
        let mut rules = Rules::new(
            kind,
            self.shape.len(),
            Key::new(self.key, common, order_date, self.shape.codepage().clone()),
        );
        rules.ignore(
            self.ignored.into_iter().chain(self.effective.iter().map(|date| date.bytes.clone())),
        );
        rules.likeness = Some(Arc::new(ByFields::new(
            &self.shape,
            self.ignores_filler,
            self.ignored_in_branches,
        )));
        rules.is_dated_by_feed = self.effective.is_some() && !self.feed.stamped;
        rules.effective = self.effective;
        rules.deleted = self.deleted;
        rules.split = self.split;

        Entity {
            name: self.name,
            sources: self.sources,
            shape: self.shape,
            rules,
            family,
            table,
            span: self.span,
            feed: self.feed,
            retention: self.retention,
            when: texts(&self.table.when),
        }
    }
}

/// The checks that need no copybook.
fn check_kind(table: &EntityTable, checker: &mut Checker) {
    if table.key.get_ref().is_empty() {
        checker.reject(&table.key, "a key needs at least one field");
    }
    if let (None, Some(format)) = (&table.effective, &table.effective_format) {
        checker.reject(format, "there is no `effective` field to have this format");
    }
    if !table.kind.get_ref().has_versions() {
        let versioned = table
            .effective
            .iter()
            .chain(&table.ignore)
            .chain(table.deleted.iter().map(|mark| &mark.field));
        for setting in versioned {
            checker.reject(
                setting,
                format!(
                    "an entity of kind {} takes every record as it comes, so this does not apply",
                    table.kind.get_ref()
                ),
            );
        }
    }
}

fn feed_options(
    table: &EntityTable,
    history: &HistoryFields,
    checker: &mut Checker,
) -> FeedOptions {
    let feed = &table.feed;
    let full = feed.contents.as_ref().filter(|contents| *contents.get_ref() == Contents::Full);
    if let Some(contents) = full
        && history.deleted.is_none()
    {
        let message =
            "a full feed deletes the keys that it lacks, so it needs a snapshot or current entity";
        checker.reject(contents, message);
    }
    if let Some(covers) = feed.covers.as_ref().filter(|_| full.is_none()) {
        checker.reject(
            covers,
            "this limits the deletions of a full feed, so it needs contents = \"full\"",
        );
    }
    FeedOptions {
        full: full.is_some(),
        covers: None,
        max_deletes: checker
            .parse(feed.max_deletes.as_ref())
            .unwrap_or(DeleteLimit::Millionths(100_000)),
        duplicates: feed.duplicates,
        stamped: feed.stamp == Stamp::Roll && history.effective.is_some(),
        required: feed.required,
        sort: feed.sort,
    }
}
