//! What the views did, for the control report.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::shared::Run;
use crate::ids::ViewId;
use crate::parallel::lock;
use crate::view::program::View;
use crate::view::{Dataset, Medium, Plan, Program};

/// One view's counts, in records.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ViewCounts {
    /// The records of its input.
    pub read: u64,
    /// The records that no SELECTIF or SKIPIF turned away.
    pub selected: u64,
    /// The records written to all destinations. A summary counts its finished rows.
    pub written: u64,
    /// Each LOOKUP and FOR EACH, by the name that it gives its record.
    pub lookups: BTreeMap<String, LookupCounts>,
    /// Why it stopped before its input did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disabled: Option<String>,
}

/// The counts of one LOOKUP, or of one FOR EACH over records.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct LookupCounts {
    /// The name of what it searches.
    pub source: String,
    /// The records that it found.
    pub found: u64,
    /// The searches that found none.
    pub missed: u64,
}

/// The counts of one pipe or token, in records.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct CarrierCounts {
    /// The records that all its writers wrote.
    pub written: u64,
    /// The records that all its readers and lookups took.
    pub read: u64,
}

/// What one or more runs of a program have counted.
#[derive(Serialize, Deserialize)]
pub struct Counters {
    values: Vec<u64>,
    /// The views that exits have disabled, each with the reason.
    disabled: BTreeMap<ViewId, String>,
}

impl Counters {
    pub fn new(program: &Program) -> Self {
        Self { values: vec![0; program.counters], disabled: BTreeMap::new() }
    }

    pub fn add(&mut self, other: Self) {
        self.values.iter_mut().zip(other.values).for_each(|(total, count)| *total += count);
        self.disabled.extend(other.disabled);
    }

    pub fn of<'a>(&'a self, program: &'a Program, plan: &'a Plan) -> Counted<'a> {
        Counted { counters: self, program, plan }
    }
}

impl Run<'_> {
    pub fn into_counters(self) -> Counters {
        Counters { values: lock(&self.counters).clone(), disabled: lock(&self.disabled).clone() }
    }
}

pub struct Counted<'a> {
    counters: &'a Counters,
    program: &'a Program,
    plan: &'a Plan,
}

impl Counted<'_> {
    fn running(&self) -> impl Iterator<Item = (ViewId, &View)> {
        self.program.views.iter_enumerated().filter(|(id, _)| self.plan.runs[*id])
    }

    pub fn views(&self) -> BTreeMap<String, ViewCounts> {
        let counters = &self.counters.values;
        let views = self.running().map(|(id, view)| {
            let read = counters[view.counters.start];
            let skipped = counters[view.counters.start + 1];
            let written = view.writes.iter().map(|&(_, counter)| counters[counter]).sum();
            let mut lookups = BTreeMap::new();
            for lookup in &view.lookups {
                let alias = &lookup.alias;
                let source = self.program.catalog.name(lookup.source).to_owned();
                let name = if lookups.contains_key(alias) {
                    format!("{alias} in {source}")
                } else {
                    alias.clone()
                };
                let found = counters[lookup.found];
                let missed = counters[lookup.found + 1];
                lookups.insert(name, LookupCounts { source, found, missed });
            }
            let disabled = self.counters.disabled.get(&id).cloned();
            (
                view.name.clone(),
                ViewCounts { read, selected: read - skipped, written, lookups, disabled },
            )
        });
        views.collect()
    }

    /// The counts of each pipe, or each token, that has a writer in this run.
    pub fn carriers(&self, medium: Medium) -> BTreeMap<String, CarrierCounts> {
        let counters = &self.counters.values;
        let catalog = &self.program.catalog;
        let mut all = BTreeMap::<_, CarrierCounts>::new();
        let mut count = |dataset: Dataset, written, read| {
            if catalog.medium(dataset) == Some(medium) {
                let counts = all.entry(catalog.name(dataset).to_owned()).or_default();
                counts.written += written;
                counts.read += read;
            }
        };
        for (_, view) in self.running() {
            count(view.uses.reads, 0, counters[view.counters.start]);
            for &(to, counter) in &view.writes {
                count(to, counters[counter], 0);
            }
            for lookup in &view.lookups {
                count(lookup.source, 0, counters[lookup.found]);
            }
        }
        all
    }
}
