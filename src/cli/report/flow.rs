//! What a pass read, ran and wrote, as a graph.

use super::Pass;
use crate::common::{counted, grouped};
use crate::{DatasetKind, DatasetOutline, EntityKind, FeedReport, Outline, Report};

pub struct Node {
    /// What it is, such as "file" or "view".
    pub kind: String,
    pub name: String,
    pub counts: String,
}

impl Node {
    fn new(kind: &str, name: &str, counts: String) -> Self {
        Self { kind: kind.to_owned(), name: name.to_owned(), counts }
    }
}

pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub is_lookup: bool,
}

#[derive(Default)]
pub struct Flow {
    pub nodes: Vec<Node>,
    /// The edges, with those of lookups last.
    pub edges: Vec<Edge>,
}

impl Flow {
    pub fn of(outline: &Outline, report: &Report, pass: Pass) -> Self {
        let mut flow = Self::default();
        let node = |kind, name: &str| dataset_node(outline, report, pass, kind, name);
        let is_entity = |name: &str| outline.entities.iter().any(|entity| entity.name == name);
        let entities = outline.entities.iter().map(|entity| (DatasetKind::Entity, &entity.name));
        let files = report.rejects.keys().filter(|name| !is_entity(name));
        for (kind, name) in entities.chain(files.map(|name| (DatasetKind::File, name))) {
            // A feed that views made has their arrows already.
            let given = report.feeds.get(name).into_iter().flatten().filter(|feed| !feed.by_views);
            for FeedReport { file, records, .. } in given {
                let from = flow.add(Node::new("feed", file, counted(*records, "record")));
                let to = flow.add(node(kind, name));
                flow.join([from, to], false);
            }
            if let Some(rejects) = report.rejects.get(name) {
                let from = flow.add(node(kind, name));
                let to = flow.add(Node::new("rejects", name, counted(rejects.records, "record")));
                flow.join([from, to], false);
            }
        }
        let node = |dataset: &DatasetOutline| node(dataset.kind, &dataset.name);
        for view in &outline.views {
            let Some(counts) = report.views.get(&view.name) else { continue };
            let counts = format!("{} in, {} out", grouped(counts.read), grouped(counts.written));
            let at = flow.add(Node::new("view", &view.name, counts));
            let lookups = view.searches.iter().map(|searched| (searched, true));
            for (dataset, is_lookup) in [(&view.reads, false)].into_iter().chain(lookups) {
                let from = flow.add(node(dataset));
                flow.join([from, at], is_lookup);
            }
            for dataset in &view.writes {
                let to = flow.add(node(dataset));
                flow.join([at, to], false);
            }
        }
        flow.edges.sort_by_key(|edge| edge.is_lookup);
        flow
    }

    /// Adds a node unless it is there already, and returns its number.
    fn add(&mut self, node: Node) -> usize {
        let is_it = |known: &Node| known.kind == node.kind && known.name == node.name;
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

fn dataset_node(
    outline: &Outline,
    report: &Report,
    pass: Pass,
    kind: DatasetKind,
    name: &str,
) -> Node {
    let records = |count: Option<u64>| count.map(|count| counted(count, "record"));
    let counts = match kind {
        DatasetKind::Entity => report.entities.get(name).map(|counts| {
            let accepted = grouped(counts.accepted() + counts.implied_deletes);
            let mut entities = outline.entities.iter();
            let is_stored = entities.any(|own| own.name == name && own.kind != EntityKind::Virtual);
            if pass == Pass::Roll && is_stored {
                format!("{accepted} in, {} stored", grouped(counts.closing))
            } else {
                format!("{accepted} in")
            }
        }),
        DatasetKind::Output => records(report.outputs.get(name).map(|output| output.records)),
        DatasetKind::Pipe => records(report.pipes.get(name).map(|pipe| pipe.written)),
        DatasetKind::Token => records(report.tokens.get(name).map(|token| token.written)),
        DatasetKind::Exit => report.exits.get(name).map(|&calls| counted(calls, "call")),
        _ => records(report.files.get(name).map(|file| file.records)),
    };
    Node::new(&kind.to_string(), name, counts.unwrap_or_default())
}
