//! The tree that JSON Lines and Parquet give a record.

use super::Schema;
use super::schema::Cell;
use crate::copybook::ItemId;

/// A value in the tree. Its slots are those of the first occurrence; walking into a table's entry
/// adds a shift to them.
#[derive(Debug)]
pub enum TreeValue {
    Field(Cell),
    Object {
        slot: usize,
        members: Vec<Member>,
    },
    /// An OCCURS table, whose first entry is `table`. The element may lie deeper, if the table is a FILLER.
    Array {
        table: Cell,
        element: Box<TreeValue>,
    },
}

/// A named value in an object.
#[derive(Debug)]
pub struct Member {
    pub name: String,
    /// The slot that is absent exactly when this member is.
    pub slot: Option<usize>,
    pub shape: TreeValue,
    rank: usize,
}

/// A member for each of these columns, with no groups and no arrays.
pub(super) fn flat_members(columns: Vec<(String, Cell)>) -> Vec<Member> {
    columns
        .into_iter()
        .map(|(name, cell)| Member { name, slot: None, shape: TreeValue::Field(cell), rank: 0 })
        .collect()
}

impl Schema {
    /// The members of a record's object. A single 01 is that object itself; several are members.
    pub(super) fn members(&self) -> Vec<Member> {
        if let Some(columns) = &self.flat {
            return flat_members(columns.clone());
        }
        match *self.layout.split_top().0 {
            [only] => self.members_of_record(only),
            _ => self.members_in(&self.layout.top, None),
        }
    }

    /// The members of each record that can be present, if the copybook has several.
    pub(super) fn records(&self) -> Vec<(usize, Vec<Member>)> {
        let (top, _) = self.layout.split_top();
        let records = top.iter().filter(|&&id| {
            top.len() > 1 && self.layout[id].is_record() && self.facts[id].rank.is_some()
        });
        records.map(|&id| (self.facts[id].slot, self.members_of_record(id))).collect()
    }

    fn members_of_record(&self, id: ItemId) -> Vec<Member> {
        let item = &self.layout[id];
        let is_object = item.is_record() && !item.children.is_empty() && item.occurs.is_none();
        let own = if is_object { &item.children[..] } else { &[id] };
        self.members_in(&[own, self.layout.split_top().1].concat(), None)
    }

    /// The members for `items`. `outer` is the slot of the FILLER group that holds them, if one does.
    fn members_in(&self, items: &[ItemId], outer: Option<usize>) -> Vec<Member> {
        let mut members: Vec<_> =
            items.iter().flat_map(|&id| self.members_for(id, outer)).collect();
        if outer.is_none() {
            let names = self.spelled_apart(members.iter().map(|member| member.name.clone()));
            members.iter_mut().zip(names).for_each(|(member, name)| member.name = name);
        }
        members.sort_by_key(|member| member.rank);
        members
    }

    /// One member, or for a FILLER those of the named items in it.
    fn members_for(&self, id: ItemId, outer: Option<usize>) -> Vec<Member> {
        let item = &self.layout[id];
        let facts = &self.facts[id];
        let Some(rank) = facts.rank else { return Vec::new() };
        let slot = facts.slot;
        let mut members = match &item.name {
            None => self.members_in(&item.children, Some(slot)),
            Some(name) => {
                let shape = match self.members_in(&item.children, None) {
                    _ if item.children.is_empty() => TreeValue::Field(Cell { item: id, slot }),
                    members if members.is_empty() => return Vec::new(),
                    members => TreeValue::Object { slot, members },
                };
                vec![Member { name: name.clone(), slot: Some(slot), shape, rank }]
            }
        };
        if item.occurs.is_some() {
            // An empty table has no first entry, and is still a member.
            let present_with = if facts.is_branch { Some(slot) } else { outer };
            let in_array = |member: Member| {
                let shape = TreeValue::Array {
                    table: Cell { item: id, slot },
                    element: Box::new(member.shape),
                };
                Member { slot: present_with, shape, ..member }
            };
            members = members.into_iter().map(in_array).collect();
        }
        members
    }
}
