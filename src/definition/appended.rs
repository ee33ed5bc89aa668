//! The fields that keyroll stores after a record whose copybook has no date or no deletion mark.

use std::sync::Arc;

use serde_json::{Value, json};
use toml::Spanned;

use super::syntax::{Contents, EntityTable, MarkTable, Scalar, Text};
use crate::error::Result;
use crate::merge::Kind;
use crate::view::Shape;

pub const FROM_FIELD: &str = "KEYROLL-FROM";
const DELETED_FIELD: &str = "KEYROLL-DELETED";
const DELETED_VALUE: &str = "Y";

/// An entity's effective date and deletion mark: those that its table names, or else keyroll's own.
pub struct HistoryFields {
    pub effective: Option<Text>,
    pub deleted: Option<MarkTable>,
}

impl HistoryFields {
    pub fn of(table: &EntityTable) -> Self {
        let kind = *table.kind.get_ref();
        let span = || table.kind.span();
        let is_full =
            table.feed.contents.as_ref().is_some_and(|own| *own.get_ref() == Contents::Full);
        let own_date = (kind == Kind::Snapshot).then(|| Spanned::new(span(), FROM_FIELD.into()));
        let own_mark = (is_full && kind.has_versions()).then(|| MarkTable {
            field: Spanned::new(span(), DELETED_FIELD.into()),
            value: Spanned::new(span(), Scalar::Text(DELETED_VALUE.into())),
        });
        Self {
            effective: table.effective.clone().or(own_date),
            deleted: table.deleted.clone().or(own_mark),
        }
    }

    /// `shape` with those of keyroll's fields that are in use, unless the copybook has them.
    pub fn append_to(&self, mut shape: Arc<Shape>) -> Result<Arc<Shape>> {
        let marked = self.deleted.as_ref().map(|mark| &mark.field);
        let fields = [(self.effective.as_ref(), FROM_FIELD, "9(8)"), (marked, DELETED_FIELD, "X")];
        for (named, name, picture) in fields {
            let is_used = named.is_some_and(|named| named.get_ref().eq_ignore_ascii_case(name));
            if is_used && shape.schema.layout.matching(&[name]).is_empty() {
                shape = shape.with_appended(name, picture)?;
            }
        }
        Ok(shape)
    }

    /// Names keyroll's fields in a stored table, which has no `feed` to imply them.
    pub fn name_in(&self, table: &mut Value) {
        if self.effective.is_some() && table.get("effective").is_none() {
            table["effective"] = FROM_FIELD.into();
        }
        if self.deleted.is_some() && table.get("deleted").is_none() {
            table["deleted"] = json!({ "field": DELETED_FIELD, "value": DELETED_VALUE });
        }
    }
}
