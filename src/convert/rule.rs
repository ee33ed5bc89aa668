//! Parses `--when FIELD=VALUE:GROUP`, which picks among descriptions of the same bytes.

use crate::codec::Decimal;
use crate::copybook::{ItemId, Layout, Place};
use crate::error::{Error, Result, unhex};

/// A test of the form `FIELD=VALUE`.
#[derive(Debug, Clone)]
pub struct FieldTest {
    pub field: Place,
    pub value: String,
}

/// One `--when`: a test, and the branch that it picks.
#[derive(Debug, Clone)]
pub struct BranchRule {
    /// The tests that must all hold. `*` has none, and takes whatever no other rule matches.
    pub tests: Vec<FieldTest>,
    pub branch: ItemId,
    /// The first of the items among which the rule picks.
    pub original: ItemId,
}

impl FieldTest {
    /// Parses `text`, unless it has no `=`. Of several fields with the name, it takes `record`'s.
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
}

/// The bytes of a value of the form `X'C1F0'`.
pub fn hex_literal(value: &str) -> Option<Vec<u8>> {
    unhex(value.strip_prefix(['X', 'x'])?.strip_prefix('\'')?.strip_suffix('\'')?)
}

/// The parts of a condition. A value may have an AND of its own, so one counts only before the test of a field.
fn conjuncts(condition: &str, layout: &Layout, record: Option<&str>) -> Vec<String> {
    let mut parts: Vec<String> = Vec::new();
    let mut rest = condition;
    for len in condition.to_ascii_uppercase().split(" AND ").map(str::len) {
        let (joint, part);
        (joint, rest) = rest.split_at(if parts.is_empty() { 0 } else { " AND ".len() });
        (part, rest) = rest.split_at(len);
        let names_field = |(name, _): (&str, &str)| {
            layout.lookup(name).is_ok()
                || record
                    .is_some_and(|record| layout.lookup(&format!("{name} OF {record}")).is_ok())
        };
        match parts.last_mut() {
            Some(last) if !part.split_once('=').is_some_and(names_field) => {
                *last += &format!("{joint}{part}")
            }
            _ => parts.push(part.to_owned()),
        }
    }
    parts
}

impl BranchRule {
    /// The branch that the first of `rules` picks whose tests all hold, or else that of `*`.
    pub fn pick<'r>(
        mut rules: impl Iterator<Item = &'r Self> + Clone,
        mut holds: impl FnMut(&FieldTest) -> bool,
    ) -> Option<ItemId> {
        let matched =
            rules.clone().find(|rule| !rule.tests.is_empty() && rule.tests.iter().all(&mut holds));
        matched.or_else(|| rules.find(|rule| rule.tests.is_empty())).map(|rule| rule.branch)
    }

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
        let mut tests = Vec::new();
        for test in conjuncts(condition, layout, record).into_iter().filter(|_| condition != "*") {
            tests.push(FieldTest::parse(&test, layout, record)?.ok_or_else(malformed)?);
        }
        Ok(Self { tests, branch, original: layout[branch].redefines.unwrap_or(branch) })
    }
}
