//! An entity as the store remembers it, which needs none of the user's files.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value};
use toml::Spanned;

use super::entity::Draft;
use super::syntax::{Document, EntityTable, FeedTable, MarkTable, Scalar};
use super::{Checker, Entity};
use crate::codec::{Floats, USUAL_CENTURY_START};
use crate::copybook::{SourceFormat, Tables};
use crate::error::{Error, Result};
use crate::ids::FamilyId;
use crate::merge::Kind;
use crate::source::SourceFile;
use crate::store::StoredDefinition;

/// The settings that a layout's listing has taken into account, or that no stored record depends on.
const UNSTORED_SETTINGS: [&str; 11] = [
    "family",
    "copybook",
    "record",
    "include",
    "replace",
    "source_format",
    "feed",
    "retain",
    "retain_by",
    "retain_by_format",
    "hold",
];

/// The table of the entity `name` as a manifest keeps it: as written, without those settings.
pub(super) fn table(document: &Document, name: &str) -> Value {
    let mut table: Map<_, _> = document.value("entity", name).expect("the table has been checked");
    table.retain(|setting, _| !UNSTORED_SETTINGS.contains(&&**setting));
    table.into()
}

/// What [`table`] made, read back.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredTable {
    kind: Kind,
    key: Vec<String>,
    effective: Option<String>,
    effective_format: Option<String>,
    #[serde(default)]
    ignore: Vec<String>,
    deleted: Option<StoredMark>,
    split_by: Option<String>,
    #[serde(default)]
    when: Vec<String>,
    lrecl: Option<usize>,
    century_starts: Option<i16>,
    #[serde(default)]
    decimal_point_is_comma: bool,
    #[serde(default)]
    tables: Tables,
    #[serde(default)]
    floats: Floats,
}

#[derive(Deserialize)]
struct StoredMark {
    field: String,
    value: Scalar,
}

/// A value that has no place in any text.
fn unplaced<T>(value: T) -> Spanned<T> {
    Spanned::new(0..0, value)
}

impl From<StoredTable> for EntityTable {
    fn from(stored: StoredTable) -> Self {
        let mark = |StoredMark { field, value }| MarkTable {
            field: unplaced(field),
            value: unplaced(value),
        };
        Self {
            kind: unplaced(stored.kind),
            key: unplaced(stored.key.into_iter().map(unplaced).collect()),
            effective: stored.effective.map(unplaced),
            effective_format: stored.effective_format.map(unplaced),
            ignore: stored.ignore.into_iter().map(unplaced).collect(),
            deleted: stored.deleted.map(mark),
            split_by: stored.split_by.map(unplaced),
            when: stored.when.into_iter().map(unplaced).collect(),
            lrecl: stored.lrecl.map(unplaced),
            decimal_point_is_comma: stored.decimal_point_is_comma,
            tables: stored.tables,
            floats: stored.floats,
            copybook: unplaced(String::new()),
            record: None,
            family: None,
            retain: None,
            retain_by: None,
            retain_by_format: None,
            hold: None,
            include: Vec::new(),
            replace: Default::default(),
            source_format: Some(SourceFormat::Wide),
            feed: FeedTable::default(),
        }
    }
}

impl Entity {
    pub fn stored(name: &str, stored: &StoredDefinition) -> Result<Self> {
        let title = format!("the stored definition of `{name}`");
        let unreadable =
            |problem: String| Error::refused(format!("{title} cannot be read: {problem}"), None);
        let table = StoredTable::deserialize(&stored.table);
        let table = table.map_err(|error| unreadable(error.to_string()))?;
        let century_starts = table.century_starts.unwrap_or(USUAL_CENTURY_START);
        let table = EntityTable::from(table);
        let codepage = stored.codepage.parse().map_err(unreadable)?;
        let listing = SourceFile::new(&title, stored.layout.join("\n"));
        let mut checker =
            Checker { listing: Some(listing.clone()), century_starts, ..Checker::new(listing) };
        let name = unplaced(name.to_owned());
        let draft = Draft::new(Path::new(""), &name, &table, &codepage, &mut checker);
        let draft = checker.errors.or(draft)?.expect("it has no mistakes");
        let common = [draft.key[0].form()];
        Ok(draft.finish(FamilyId::from(0), &common, stored.table.clone()))
    }
}
