//! An entity as the store remembers it, which needs none of the user's files.

use std::path::Path;

use serde_json::Value;

use super::entity::Draft;
use super::syntax::{EntityTable, Text};
use super::{Checker, Entity};
use crate::error::{Error, Result};
use crate::source::{Diagnostics, SourceFile};
use crate::store::StoredDefinition;

/// What a layout's listing has already taken into account, or no stored record depends on.
const SPENT_KEYS: [&str; 6] = ["copybook", "record", "include", "replace", "source_format", "feed"];

/// The table of the entity `name` in the definition `whole`, without those keys.
pub(super) fn table(whole: &toml::Table, name: &str) -> Value {
    let mut table = whole["entity"][name].as_table().cloned().unwrap_or_default();
    table.retain(|key, _| !SPENT_KEYS.contains(&key));
    serde_json::to_value(table).expect("TOML has only text keys")
}

impl Entity {
    pub fn stored(name: &str, stored: &StoredDefinition) -> Result<Self> {
        let title = format!("the stored definition of `{name}`");
        let unreadable =
            |problem: String| Error::refused(format!("{title} cannot be read: {problem}"), None);
        let keys = toml::to_string(&stored.table).map_err(|error| unreadable(error.to_string()))?;
        let file =
            SourceFile::new(&title, format!("copybook = 'stored'\nsource_format = 'wide'\n{keys}"));
        let table: EntityTable =
            toml::from_str(&file.text).map_err(|error| unreadable(error.to_string()))?;
        let listing = Some(SourceFile::new(&title, stored.layout.join("\n")));
        let mut checker =
            Checker { file, listing, errors: Diagnostics::default(), sources: Vec::new() };
        let (name, codepage) =
            (Text::new(0..0, name.to_owned()), stored.codepage.parse().map_err(unreadable)?);
        let draft = Draft::new(Path::new(""), &name, &table, &codepage, &mut checker);
        let draft = checker.errors.or(draft)?.expect("it has no mistakes");
        let common = [draft.key[0].form()];
        Ok(draft.finish(&common, stored.table.clone()))
    }
}
