//! `check --explain`: the steps of a pass, the views in each, and what is read for them.

use typed_index_collections::ti_vec;

use super::Repository;
use crate::error::Result;
use crate::merge::{Kind, Tier};
use crate::view::{Dataset, Demand, Plan, Program, Root, Step, Wanted};

impl Repository {
    /// The phases of a roll that is given every file and also runs the ONDEMAND `views`: the views
    /// in each, and which tiers are scanned or only searched. The text is for people to read.
    pub fn explain(&self, views: &[String]) -> Result<String> {
        let program = &self.definition.views;
        let all = ti_vec![true; program.catalog.files.len()];
        let wanted = Wanted {
            usual: true,
            named: views,
            is_supplement: false,
            readable: all.clone(),
            searchable: all,
        };
        Ok(phases(program, &Plan::new(program, &wanted)?))
    }
}

fn phases(program: &Program, plan: &Plan) -> String {
    let mut text = String::new();
    for (number, step) in plan.steps.iter().enumerate() {
        let stores = plan.stores(number);
        let entities = |family: crate::ids::FamilyId| match &*program.catalog.families[family] {
            "" => "the entities".to_owned(),
            name => format!("the family `{name}`"),
        };
        let heading = match step.root {
            Root::Merge(family) if stores => {
                format!("merge {}, key by key, and store them", entities(family))
            }
            Root::Merge(family) => {
                format!("merge {}, key by key, for these views alone", entities(family))
            }
            Root::Scan(dataset) => format!("read {}", program.catalog.describe(dataset)),
        };
        text += &format!("Phase {}: {heading}\n", number + 1);
        if step.root.is_merge() {
            for (id, entity) in program.catalog.entities.iter_enumerated() {
                let demand = step.demand(program, id);
                if step.merges(program, id) && (stores || demand.is_used) {
                    text += &format!(
                        "  entity {}: {}\n",
                        entity.name,
                        reading(entity.rules.kind, demand)
                    );
                }
            }
        }
        text += &views(program, step);
        text.push('\n');
    }
    let idle = program.views.iter().zip(&plan.runs).filter(|(_, runs)| !**runs);
    let idle: Vec<_> = idle.map(|(view, _)| &*view.name).collect();
    if !idle.is_empty() {
        text += &format!("Only with --view: {}.\n", idle.join(", "));
    }
    text + "A tier that moves or receives records is always scanned. So is one whose searches would\n\
            touch most of its blocks.\n"
}

/// How the views and a feed read an entity's tiers.
fn reading(kind: Kind, demand: Demand) -> String {
    if kind == Kind::Virtual {
        return "in the buffer only".into();
    }
    let how = |tier| {
        if demand.scanned.contains(tier) {
            "scanned"
        } else if demand.is_searched {
            "searched"
        } else if !kind.has_versions() {
            "not read"
        } else if demand.takes_inserts {
            "searched for the keys that are fed or inserted"
        } else {
            "searched for the keys that are fed"
        }
    };
    let runs = Tier::ALL.chunk_by(|&a, &b| how(a) == how(b)).map(|tiers| {
        let names: Vec<_> = tiers.iter().map(Tier::to_string).collect();
        let names =
            if tiers.len() == Tier::ALL.len() { "all tiers".to_owned() } else { names.join(", ") };
        format!("{names} {}", how(tiers[0]))
    });
    runs.collect::<Vec<_>>().join("; ")
}

fn views(program: &Program, step: &Step) -> String {
    let listed = |verb: &str, datasets: &[Dataset]| {
        let mut names = Vec::new();
        for name in datasets.iter().map(|&dataset| program.catalog.describe(dataset)) {
            names.extend((!names.contains(&name)).then_some(name));
        }
        if names.is_empty() { String::new() } else { format!("    {verb} {}\n", names.join(", ")) }
    };
    let mut text = String::new();
    for group in &step.groups {
        for (at, view) in group.views.iter().map(|&view| &program.views[view]).enumerate() {
            let manner = match at {
                _ if group.is_replay => ", again, only for what it inserts".to_owned(),
                0 => String::new(),
                _ => format!(", record by record with {}", program.views[group.views[0]].name),
            };
            text += &format!("  view {}{manner}\n", view.name);
            text += if view.runs_in_order() {
                "    runs in order, for its KEEPs or AT blocks\n"
            } else {
                ""
            };
            text += &listed("reads", &[view.uses.reads]);
            text += &listed("looks back into", &view.uses.looks_back_into);
            text +=
                &(listed("looks into", &view.uses.searches) + &listed("writes", &view.uses.writes));
        }
    }
    text
}
