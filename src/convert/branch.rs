//! `--when FIELD=VALUE:GROUP`: which of several descriptions of the same bytes applies.

use super::Schema;
use crate::codec::Decimal;
use crate::copybook::{ItemId, Layout, Place};
use crate::error::{Error, Result, unhex};

/// `FIELD=VALUE`.
#[derive(Debug, Clone)]
pub struct Test {
    pub field: Place,
    pub value: String,
}

#[derive(Debug, Clone)]
pub struct Rule {
    /// `None` for `*`: whatever no other rule matches.
    pub test: Option<Test>,
    pub branch: ItemId,
    /// The first of the items among which it picks.
    pub original: ItemId,
}

impl Test {
    /// If several records have a field of that name, it is the one in `record`.
    pub fn parse(text: &str, layout: &Layout, record: Option<&str>) -> Result<Option<Self>> {
        let Some((name, value)) = text.split_once('=') else { return Ok(None) };
        let in_record = record.and_then(|record| layout.find(&format!("{name} OF {record}")).ok());
        let field = in_record.map_or_else(|| layout.find(name), Ok)?;
        if !layout[field.item].class.is_text()
            && hex_literal(value).is_none()
            && value.parse::<Decimal>().is_err()
        {
            return Err(Error::refused(
                format!("`{name}` is a number, and {value:?} is not"),
                None,
            ));
        }
        Ok(Some(Self { field, value: value.trim_end_matches(' ').to_owned() }))
    }

    /// Text is compared without trailing spaces, and numbers by value.
    pub fn holds(&self, schema: &Schema, record: &[u8]) -> bool {
        let Place { item, bytes, .. } = &self.field;
        if let Some(wanted) = hex_literal(&self.value) {
            return record.get(bytes.clone()) == Some(&wanted);
        }
        schema.read_text(*item, record, bytes.start).is_some_and(|found| {
            let same_number = || {
                let (found, wanted) =
                    (found.parse::<Decimal>().ok()?, self.value.parse::<Decimal>().ok()?);
                Some(wanted.units_at(found.scale)? == found.units)
            };
            if schema.class(*item).is_text() {
                found == self.value
            } else {
                same_number() == Some(true)
            }
        })
    }
}

fn hex_literal(value: &str) -> Option<Vec<u8>> {
    unhex(value.strip_prefix(['X', 'x'])?.strip_prefix('\'')?.strip_suffix('\'')?)
}

impl Rule {
    pub fn parse(text: &str, layout: &Layout) -> Result<Self> {
        let malformed = || {
            Error::refused(
                format!("`{text}` is not of the form FIELD=VALUE:GROUP, or *:GROUP"),
                None,
            )
        };
        // A name may have colons of its own, as in `:TAG:-DETAIL`.
        let mut splits = text.match_indices(':').map(|(at, _)| (&text[..at], &text[at + 1..]));
        let (condition, group) = splits
            .find(|(_, group)| layout.lookup(group).is_ok())
            .or(text.rsplit_once(':'))
            .ok_or_else(malformed)?;
        let (group_id, _) = layout.lookup(group)?;
        let Some(branch) = layout.lineage(group_id).find(|&id| layout.is_branch(id)) else {
            return Err(Error::refused(
                format!("`{group}` is not one of several records, and no REDEFINES involves it"),
                None,
            ));
        };
        let record = layout.lineage(branch).last().and_then(|top| layout[top].name.as_deref());
        let test = if condition == "*" {
            None
        } else {
            Some(Test::parse(condition, layout, record)?.ok_or_else(malformed)?)
        };
        Ok(Self { test, branch, original: layout[branch].redefines.unwrap_or(branch) })
    }
}

impl Schema {
    pub(super) fn rules_for(&self, original: ItemId) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(move |rule| rule.original == original)
    }

    /// The branch that the rules pick among those of `original`, if any does.
    pub(super) fn pick(
        &self,
        original: ItemId,
        mut holds: impl FnMut(&Test) -> bool,
    ) -> Option<ItemId> {
        let matched =
            self.rules_for(original).find(|rule| rule.test.as_ref().is_some_and(&mut holds));
        matched
            .or_else(|| self.rules_for(original).find(|rule| rule.test.is_none()))
            .map(|rule| rule.branch)
    }

    /// A field that the rules of `original` test, and the values that they name.
    pub(super) fn tested(&self, original: ItemId) -> (&Place, String) {
        let tests: Vec<_> =
            self.rules_for(original).filter_map(|rule| rule.test.as_ref()).collect();
        let values: Vec<_> = tests.iter().map(|test| format!("{:?}", test.value)).collect();
        (&tests[0].field, values.join(", "))
    }
}
