//! Works a record's table sizes and branches out from its values.

use super::values::{Flaw, Values};
use crate::codec::Notation;
use crate::convert::Schema;
use crate::convert::place::{Guide, Pick};
use crate::convert::schema::Cell;
use crate::copybook::ItemId;

pub struct ByValues<'a> {
    pub schema: &'a Schema,
    pub values: &'a Values,
    pub notation: Notation,
    /// Place all branches, not only the one to write.
    pub every_branch: bool,
    pub derived: &'a mut Vec<(Cell, usize)>,
    pub flaws: &'a mut Vec<Flaw>,
}

impl Guide for ByValues<'_> {
    fn count(&mut self, table: Cell, counter: Cell, _: Option<usize>) -> Option<usize> {
        let (schema, values) = (self.schema, self.values);
        let (stride, max) =
            (schema.nodes[table.item].entry_slots, schema.layout[table.item].entries());
        let is_given = |entry: &usize| {
            let slot = table.slot + entry * stride;
            values.lists_entries && values.column(slot).is_some()
                || values.first_value(slot..slot + stride).is_some()
        };
        let given = (0..max).rfind(is_given).map_or(0, |last| last + 1);
        let derived =
            self.derived.iter().find(|(cell, _)| *cell == counter).map(|(_, count)| *count);
        let stated = match (values.text(counter.slot), derived) {
            ("", Some(count)) => Some(count as i128),
            ("", None) => {
                self.derived.push((counter, given));
                return Some(given);
            }
            (text, _) => self.notation.decimal(text, 0).ok().and_then(|count| count.units_at(0)),
        };
        let name = schema.layout[table.item].label();
        let lists = values.lists_entries && schema.has_named(table.item);
        let problem = match stated
            .and_then(|count| usize::try_from(count).ok())
            .filter(|count| *count <= max)
        {
            Some(count) if count == given || count > given && !lists => return Some(count),
            Some(count) => format!("it says {count}, but `{name}` has {given}"),
            None => format!("it must be the number of entries in `{name}`, from 0 to {max}"),
        };
        self.flaws.push((Some(counter), problem));
        Some(given)
    }

    fn pick(&mut self, branches: &[ItemId], shift: usize) -> Pick {
        let (schema, values) = (self.schema, self.values);
        if self.every_branch {
            return Pick::All;
        }
        let has_values = |&&branch: &&ItemId| {
            let node = &schema.nodes[branch];
            values
                .first_value(
                    node.slot + shift
                        ..node.slot + shift + node.entry_slots * schema.layout[branch].entries(),
                )
                .is_some()
        };
        let by_rule = schema.pick(branches[0], |test| {
            let (item, bytes) = (&schema.layout[test.field.item], &test.field.bytes);
            let mut record = vec![schema.dialect.codepage.space(); bytes.end];
            let text = values.text(schema.nodes[test.field.item].slot);
            let written = schema.dialect.write(
                &item.class,
                text,
                self.notation,
                &mut record[bytes.clone()],
                &mut Vec::new(),
            );
            item.children.is_empty()
                && schema.layout.tables(test.field.item).is_empty()
                && written.is_ok()
                && test.holds(schema, &record)
        });
        // A rule settles only what the values leave open: it never makes one be dropped.
        let first = branches.iter().find(has_values).copied();
        by_rule
            .filter(|branch| first.is_none() || has_values(&branch))
            .or(first)
            .map_or(Pick::None, Pick::One)
    }
}
