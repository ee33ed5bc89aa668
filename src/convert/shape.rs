//! The tree that JSON Lines and Parquet give a record.

use std::collections::HashMap;

use super::Schema;
use super::schema::{Cell, numbered};
use crate::copybook::ItemId;

/// Slots are those of the first occurrence. Walking into a table's entry adds a shift to them.
#[derive(Debug)]
pub enum Shape {
    Field(Cell),
    Object {
        slot: usize,
        members: Vec<Member>,
    },
    /// `table` is the first entry. The element may lie deeper, if the table is a FILLER.
    Array {
        table: Cell,
        element: Box<Shape>,
    },
}

#[derive(Debug)]
pub struct Member {
    pub name: String,
    /// The item that is absent exactly when this member is.
    pub slot: Option<usize>,
    pub shape: Shape,
    rank: usize,
}

impl Schema {
    /// The members of a record's object. A single 01 is that object itself; several are members.
    pub(super) fn members(&self) -> Vec<Member> {
        match self.layout.top[..] {
            [only] => self.members_of_record(only),
            _ => self.members_in(&self.layout.top, None),
        }
    }

    /// The members of each record that can be present, if the copybook has several.
    pub(super) fn records(&self) -> Vec<(usize, Vec<Member>)> {
        let top = &self.layout.top;
        let records = top.iter().filter(|&&id| {
            top.len() > 1 && self.layout[id].is_record() && self.nodes[id].rank.is_some()
        });
        records.map(|&id| (self.nodes[id].slot, self.members_of_record(id))).collect()
    }

    fn members_of_record(&self, id: ItemId) -> Vec<Member> {
        let item = &self.layout[id];
        let is_object = item.is_record() && !item.children.is_empty() && item.occurs.is_none();
        if is_object { self.members_in(&item.children, None) } else { self.members_in(&[id], None) }
    }

    /// `outer` is the slot of the FILLER group that holds `items`, if one does.
    fn members_in(&self, items: &[ItemId], outer: Option<usize>) -> Vec<Member> {
        let mut members: Vec<_> =
            items.iter().flat_map(|&id| self.members_for(id, outer)).collect();
        if outer.is_none() {
            let mut taken = HashMap::new();
            members.iter_mut().for_each(|member| member.name = numbered(&member.name, &mut taken));
        }
        members.sort_by_key(|member| member.rank);
        members
    }

    /// One member, or for a FILLER those of the named items in it.
    fn members_for(&self, id: ItemId, outer: Option<usize>) -> Vec<Member> {
        let (item, node) = (&self.layout[id], &self.nodes[id]);
        let (Some(rank), slot) = (node.rank, node.slot) else { return Vec::new() };
        let mut members = match &item.name {
            None => self.members_in(&item.children, Some(slot)),
            Some(name) => {
                let shape = match self.members_in(&item.children, None) {
                    _ if item.children.is_empty() => Shape::Field(Cell { item: id, slot }),
                    members if members.is_empty() => return Vec::new(),
                    members => Shape::Object { slot, members },
                };
                vec![Member { name: name.clone(), slot: Some(slot), shape, rank }]
            }
        };
        if item.occurs.is_some() {
            // An empty table has no first entry, and is still a member.
            let present_with = if node.is_branch { Some(slot) } else { outer };
            let in_array = |member: Member| {
                let shape = Shape::Array {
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
