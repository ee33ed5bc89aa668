//! What a pass read, ran and wrote, as a graph.

use super::Pass;
use crate::error::{counted, grouped};
use crate::update::{FeedReport, Report};
use crate::view::{Dataset, Medium, Program};

pub struct Node {
    /// Such as "file" or "view".
    pub kind: &'static str,
    pub name: String,
    pub counts: String,
}

pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub is_lookup: bool,
}

#[derive(Default)]
pub struct Flow {
    pub nodes: Vec<Node>,
    /// Lookups come last.
    pub edges: Vec<Edge>,
}

impl Flow {
    pub fn of(program: &Program, report: &Report, pass: Pass) -> Self {
        let (mut flow, catalog) = (Self::default(), &program.catalog);
        let add = |flow: &mut Self, dataset| flow.add(node(program, report, pass, dataset));
        for dataset in catalog.datasets().filter(|set| !matches!(set, Dataset::Destination(_))) {
            let name = catalog.name(dataset);
            // A feed that views made has their arrows already.
            let is_given =
                |feed: &&FeedReport| !feed.file.ends_with(&format!(" wrote to `{name}`"));
            for FeedReport { file, records, .. } in
                report.feeds.get(name).into_iter().flatten().filter(is_given)
            {
                let (name, counts) = (file.clone(), counted(*records, "record"));
                let ends = [flow.add(Node { kind: "feed", name, counts }), add(&mut flow, dataset)];
                flow.join(ends, false);
            }
            if let Some(rejects) = report.rejects.get(name) {
                let (name, counts) = (name.to_owned(), counted(rejects.records, "record"));
                let ends =
                    [add(&mut flow, dataset), flow.add(Node { kind: "rejects", name, counts })];
                flow.join(ends, false);
            }
        }
        for view in &program.views {
            let Some(counts) = report.views.get(&view.name) else { continue };
            let counts = format!("{} in, {} out", grouped(counts.read), grouped(counts.written));
            let at = flow.add(Node { kind: "view", name: view.name.clone(), counts });
            let sources = view.uses.searches.iter().map(|&searched| (searched, true));
            for (dataset, is_lookup) in [(view.uses.reads, false)].into_iter().chain(sources) {
                let from = add(&mut flow, dataset);
                flow.join([from, at], is_lookup);
            }
            for &dataset in &view.uses.writes {
                let to = add(&mut flow, dataset);
                flow.join([at, to], false);
            }
        }
        flow.edges.sort_by_key(|edge| edge.is_lookup);
        flow
    }

    /// Its number, whether or not it is new.
    fn add(&mut self, node: Node) -> usize {
        let is_it = |known: &Node| (known.kind, &known.name) == (node.kind, &node.name);
        self.nodes.iter().position(is_it).unwrap_or_else(|| {
            self.nodes.push(node);
            self.nodes.len() - 1
        })
    }

    fn join(&mut self, [from, to]: [usize; 2], is_lookup: bool) {
        if !self.edges.iter().any(|edge| (edge.from, edge.to) == (from, to)) {
            self.edges.push(Edge { from, to, is_lookup });
        }
    }
}

fn node(program: &Program, report: &Report, pass: Pass, dataset: Dataset) -> Node {
    let catalog = &program.catalog;
    let (name, medium) = (catalog.name(dataset), catalog.medium(dataset));
    let is_exit = catalog.exit_of(dataset).is_some();
    let records = |count: Option<u64>| count.map(|count| counted(count, "record"));
    let counts = match medium {
        Some(Medium::Entity) => report.entities.get(name).map(|counts| {
            let accepted = grouped(counts.accepted() + counts.implied_deletes);
            match pass == Pass::Roll && catalog.is_stored(dataset) {
                true => format!("{accepted} in, {} stored", grouped(counts.closing)),
                false => format!("{accepted} in"),
            }
        }),
        Some(Medium::Output) => records(report.outputs.get(name).map(|output| output.records)),
        Some(Medium::Pipe) => records(report.pipes.get(name).map(|pipe| pipe.written)),
        Some(Medium::Token) => records(report.tokens.get(name).map(|token| token.written)),
        None if is_exit => report.exits.get(name).map(|&calls| counted(calls, "call")),
        None => records(report.files.get(name).map(|file| file.records)),
    };
    Node { kind: catalog.kind(dataset), name: name.to_owned(), counts: counts.unwrap_or_default() }
}
