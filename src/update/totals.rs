//! All that a roll has counted so far. The parts of a sharded roll add theirs up.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use typed_index_collections::{TiVec, ti_vec};

use super::rejects::Rejects;
use crate::definition::Definition;
use crate::error::Result;
use crate::ids::EntityId;
use crate::merge::Tally;
use crate::update::WorkerReport;
use crate::view::Counters;

#[derive(Serialize, Deserialize)]
pub struct Totals {
    pub tallies: TiVec<EntityId, Tally>,
    pub views: Counters,
    pub rejects: Rejects,
    pub exits: BTreeMap<String, u64>,
    pub workers: Vec<WorkerReport>,
}

impl Totals {
    pub fn new(definition: &Definition) -> Self {
        Self {
            tallies: ti_vec![Tally::default(); definition.entities.len()],
            views: Counters::new(&definition.views),
            rejects: Rejects::default(),
            exits: BTreeMap::new(),
            workers: Vec::new(),
        }
    }

    pub fn add(&mut self, definition: &Definition, later: Self) -> Result<()> {
        self.tallies.iter_mut().zip(later.tallies).for_each(|(total, tally)| *total += tally);
        self.views.add(later.views);
        for (name, calls) in later.exits {
            *self.exits.entry(name).or_default() += calls;
        }
        self.workers.extend(later.workers);
        self.rejects.append(definition, later.rejects)
    }
}
