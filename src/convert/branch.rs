//! Applies the `--when` rules to a record, to pick its branches.

use super::rule::{BranchRule, FieldTest, hex_literal};
use super::schema::Schema;
use crate::codec::Decimal;
use crate::copybook::{ItemId, Place};

impl FieldTest {
    /// Whether `record` passes. Text is compared without trailing spaces, and numbers by value.
    pub fn holds(&self, schema: &Schema, record: &[u8]) -> bool {
        let Place { item, bytes, .. } = &self.field;
        if let Some(wanted) = hex_literal(&self.value) {
            return record.get(bytes.clone()) == Some(&wanted);
        }
        schema.read_text(*item, record, bytes.start).is_some_and(|found| {
            let same_number = || {
                let found = found.parse::<Decimal>().ok()?;
                let wanted = self.value.parse::<Decimal>().ok()?;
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

impl Schema {
    /// The rules that pick among `original` and the items that redefine it.
    pub fn rules_for(&self, original: ItemId) -> impl Iterator<Item = &BranchRule> + Clone {
        self.rules.iter().filter(move |rule| rule.original == original)
    }

    /// The branch that the rules pick among those of `original`, if any does.
    pub(super) fn pick(
        &self,
        original: ItemId,
        holds: impl FnMut(&FieldTest) -> bool,
    ) -> Option<ItemId> {
        BranchRule::pick(self.rules_for(original), holds)
    }

    /// A field that the rules of `original` test, and the values that they name.
    pub(super) fn tested(&self, original: ItemId) -> (&Place, String) {
        let tested: Vec<_> =
            self.rules_for(original).filter_map(|rule| rule.tests.split_first()).collect();
        let spelled = |(first, others): &(&FieldTest, &[FieldTest])| {
            others.iter().fold(format!("{:?}", first.value), |text, test| {
                format!("{text} with {}={}", test.field.name, test.value)
            })
        };
        (&tested[0].0.field, tested.iter().map(spelled).collect::<Vec<_>>().join(", "))
    }
}
