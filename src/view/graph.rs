//! Which views need which, and so the order in which they run.
//!
//! Whatever writes something goes before what only reads it or looks it up. Views that a token
//! joins form a *group*, which runs record by record and takes one place in the order.

use std::collections::BTreeMap;

use typed_index_collections::{TiSlice, TiVec};

use super::catalog::{Catalog, Dataset, Destination, check_name};
use super::syntax::{self, Medium, Name};
use crate::exit;
use crate::ids::{DestinationId, FamilyId, GroupId, NodeId, ViewId};
use crate::source::{Diagnostics, suggest};

const MAX_VIEWS: usize = 5000;

/// The datasets that one view names.
#[derive(Debug, Clone)]
pub struct Uses {
    pub reads: Dataset,
    pub searches: Vec<Dataset>,
    /// The entities that it searches as they stood before the roll.
    pub looks_back_into: Vec<Dataset>,
    pub writes: Vec<Dataset>,
    /// The dataset whose records set it off: the one that it reads, or for a token's reader the
    /// input of the token's writers.
    pub input: Dataset,
    pub group: GroupId,
}

impl Uses {
    pub fn needs(&self) -> impl Iterator<Item = Dataset> + '_ {
        std::iter::once(self.reads).chain(self.searches.iter().copied())
    }

    /// Whether it runs inside the merge, and so can see the entities' buffers.
    pub fn has_buffer(&self) -> bool {
        matches!(self.input, Dataset::Entity(_))
    }

    /// Whether `dataset` is an entity whose buffer it has.
    pub fn sees(&self, dataset: Dataset, catalog: &Catalog) -> bool {
        self.has_buffer() && catalog.family_of(dataset) == catalog.family_of(self.input)
    }

    /// The entities that it searches once their families are merged, each with its family.
    pub fn searches_merged(&self, catalog: &Catalog) -> impl Iterator<Item = (Dataset, FamilyId)> {
        let unseen = self.searches.iter().filter(|&&source| !self.sees(source, catalog));
        unseen.filter_map(|&source| Some((source, catalog.family_of(source)?)))
    }

    /// The datasets that make this view wait for `writer`.
    pub fn waits_for(&self, writer: &Self, catalog: &Catalog) -> impl Iterator<Item = Dataset> {
        let has_part_in = |family| {
            writer
                .writes
                .iter()
                .chain([&writer.input])
                .any(|&own| catalog.family_of(own) == Some(family))
        };
        let merged = self.searches_merged(catalog).filter(move |&(_, family)| has_part_in(family));
        let written = writer.writes.iter().copied().filter(move |&written| {
            let needs = self.needs().any(|need| need == written);
            let writes = self.writes.contains(&written);
            match catalog.medium(written) {
                // Among an entity's writers the written order holds, once its feed is built.
                Some(Medium::Entity) if writes => {
                    self.sees(written, catalog) && !writer.sees(written, catalog)
                }
                Some(Medium::Token) if writes => self.reads == written,
                _ => needs,
            }
        });
        merged.map(|(source, _)| source).chain(written)
    }
}

struct Node {
    view: syntax::View,
    uses: Uses,
}

/// The views in running order. It adds their destinations to `catalog`. Views with a mistake in
/// what they read are left out.
pub fn order(
    mut views: Vec<syntax::View>,
    catalog: &mut Catalog,
    errors: &mut Diagnostics,
) -> TiVec<ViewId, (syntax::View, Uses)> {
    let first_undeclared = catalog.destinations.next_key();
    if let Some(extra) = views.get(MAX_VIEWS) {
        errors.push(extra.name.span.error(format!("there may be at most {MAX_VIEWS} views")));
        views.clear();
    }
    for (at, view) in views.iter().enumerate() {
        if let Err(problem) = check_name(&view.name.text) {
            errors.push(view.name.span.error(problem));
        }
        if views[..at].iter().any(|earlier| earlier.name.is(&view.name.text)) {
            let help = "rename one of them; a view that keyroll.toml lists needs no query, because `keyroll run --view NAME` runs it";
            errors.push(view.name.span.error("another view has this name").help(help.to_owned()));
        }
        for write in view.writes() {
            declare(write.to, &write.name, catalog, errors);
        }
    }
    // A name that nothing declares may stand in a WRITE that could not be read.
    let broken: Vec<_> = views
        .iter()
        .filter(|view| view.broken)
        .map(|view| view.span.text().to_ascii_lowercase())
        .collect();
    let is_excused =
        |name: &Name| broken.iter().any(|text| text.contains(&name.text.to_ascii_lowercase()));
    let mut nodes: TiVec<NodeId, _> = (views.into_iter().enumerate())
        .filter_map(|(group, view)| {
            let uses = resolve(&view, GroupId::from(group), catalog, is_excused, errors)?;
            Some(Node { view, uses })
        })
        .collect();
    if errors.len() == 0 {
        check_written(&nodes, first_undeclared, catalog, errors);
    }
    join_groups(&mut nodes, catalog, errors);
    let group_of = |node: NodeId| nodes[node].uses.group;
    let mut sorted = sort(&nodes, catalog, |node| node, errors);
    if sorted.len() == nodes.len() {
        let groups = sort(&nodes, catalog, group_of, errors);
        sorted.sort_by_key(|&node| groups.iter().position(|&group| group == group_of(node)));
    }
    let mut nodes: TiVec<NodeId, _> = nodes.into_iter().map(Some).collect();
    sorted
        .into_iter()
        .filter_map(|node| nodes[node].take())
        .map(|node| (node.view, node.uses))
        .collect()
}

fn declare(medium: Medium, name: &Name, catalog: &mut Catalog, errors: &mut Diagnostics) {
    if catalog.find_in(medium, name).is_some() {
        return;
    }
    let clashes = |&other: &Dataset| {
        name.is(catalog.name(other))
            && (medium != Medium::Output || matches!(other, Dataset::Destination(_)))
    };
    if medium == Medium::Entity {
        let names = catalog.entities.iter().map(|entity| &entity.name);
        let message = format!("keyroll.toml has no entity `{}`", name.text);
        errors.push(name.span.error(message).help(suggest(&name.text, names)));
    } else if let Some(other) = catalog.datasets().find(clashes) {
        let message =
            format!("this {} has the same name as {}", medium.name(), catalog.describe(other));
        errors.push(name.span.error(message));
    } else {
        if let Err(problem) = check_name(&name.text) {
            errors.push(name.span.error(problem));
        }
        catalog.destinations.push(Destination::new(name.clone(), medium));
    }
}

fn resolve(
    view: &syntax::View,
    group: GroupId,
    catalog: &Catalog,
    is_excused: impl Fn(&Name) -> bool,
    errors: &mut Diagnostics,
) -> Option<Uses> {
    let mut find = |name: &Name| {
        let found = catalog.find(name);
        if found.is_none() && !is_excused(name) {
            errors.push(catalog.unknown(name));
        }
        found
    };
    let (earlier, present): (Vec<_>, Vec<_>) =
        view.searches().into_iter().partition(|search| search.before.is_some());
    let [mut searches, looks_back_into] = [present, earlier]
        .map(|own| own.iter().filter_map(|search| find(&search.source)).collect::<Vec<_>>());
    let mut writes: Vec<_> = view
        .writes()
        .into_iter()
        .filter_map(|write| catalog.find_in(write.to, &write.name))
        .collect();
    let reads = find(&view.source)?;
    if catalog.exit_of(reads).is_some() {
        errors.push(view.source.span.error("an exit answers only a LOOKUP"));
        return None;
    }
    // What its exits do, the view does. And to reject an entity's record is to change the entity.
    let called = view
        .writes()
        .into_iter()
        .filter_map(|write| catalog.exit(exit::Kind::Write, &write.exit.as_ref()?.0));
    let exits: Vec<_> = called
        .chain(searches.iter().filter_map(|&source| catalog.exit_of(source)))
        .map(|exit| &catalog.exits[exit])
        .collect();
    searches.extend(
        exits
            .iter()
            .flat_map(|exit| exit.reads.iter().chain(&exit.entities))
            .copied()
            .map(Dataset::Entity),
    );
    writes.extend(exits.iter().flat_map(|exit| &exit.entities).copied().map(Dataset::Entity));
    if view.rejects() && matches!(reads, Dataset::Entity(_)) {
        writes.push(reads);
    }
    Some(Uses { reads, searches, looks_back_into, writes, input: reads, group })
}

/// Checks that every output has a writer. The destinations before `first_undeclared` have tables
/// in keyroll.toml.
fn check_written(
    nodes: &TiSlice<NodeId, Node>,
    first_undeclared: DestinationId,
    catalog: &Catalog,
    errors: &mut Diagnostics,
) {
    let written: Vec<_> = nodes.iter().flat_map(|node| &node.uses.writes).collect();
    let is_undeclared = |other| matches!(other, Dataset::Destination(id) if id >= first_undeclared);
    for (id, output) in catalog.destinations.iter_enumerated() {
        if !written.contains(&&Dataset::Destination(id)) {
            let help = suggest(
                &output.name.text,
                written
                    .iter()
                    .filter(|&&&other| is_undeclared(other))
                    .map(|&&other| catalog.name(other)),
            );
            errors.push(output.name.span.error("no view writes this output").help(help));
        }
    }
}

/// Gives the views of each token one group and one input.
fn join_groups(nodes: &mut TiSlice<NodeId, Node>, catalog: &Catalog, errors: &mut Diagnostics) {
    let is_token = |dataset| catalog.medium(dataset) == Some(Medium::Token);
    for token in catalog.datasets().filter(|&dataset| is_token(dataset)) {
        let touches =
            |uses: &&Uses| uses.writes.contains(&token) || uses.needs().any(|need| need == token);
        let groups: Vec<_> =
            nodes.iter().map(|node| &node.uses).filter(touches).map(|uses| uses.group).collect();
        let Some(&first) = groups.iter().min() else { continue };
        for node in nodes.iter_mut().filter(|node| groups.contains(&node.uses.group)) {
            node.uses.group = first;
        }
    }
    for id in nodes.keys() {
        let Node { view, uses } = &nodes[id];
        let leads = |node: &&Node| node.uses.group == uses.group && !is_token(node.uses.reads);
        let Some(leader) = nodes.iter().find(leads) else { continue };
        let is_same = uses.reads == leader.uses.reads && same_scope(view, &leader.view);
        if !is_token(uses.reads) && !is_same {
            let message = format!(
                "a token joins this view to `{}`, which reads something else",
                leader.view.name.text
            );
            let help = "a token is seen only by views of the same input and scope; a pipe carries records further";
            errors.push(view.source.span.error(message).help(help.to_owned()));
        } else {
            nodes[id].uses.input = leader.uses.reads;
        }
    }
}

fn same_scope(a: &syntax::View, b: &syntax::View) -> bool {
    use syntax::Scope::{All, AsOf, From};
    let spelled = |text: &str| text.split_whitespace().collect::<String>().to_ascii_uppercase();
    match [a, b].map(|view| view.scope.as_ref().map(|(scope, _)| scope)) {
        [None | Some(All), None | Some(All)] => true,
        [Some(From { tiers, feed }), Some(From { tiers: others, feed: other })] => {
            (tiers, feed) == (others, other)
        }
        [Some(AsOf(a)), Some(AsOf(b))] => spelled(a.span.text()) == spelled(b.span.text()),
        _ => false,
    }
}

struct Edge {
    writer: NodeId,
    reader: NodeId,
    through: Dataset,
}

/// Orders the units that `unit_of` puts the nodes in: each time the first that waits for no other.
/// A cycle is reported, and what waits for it is left out.
fn sort<Unit: Ord + Copy>(
    nodes: &TiSlice<NodeId, Node>,
    catalog: &Catalog,
    unit_of: impl Fn(NodeId) -> Unit,
    errors: &mut Diagnostics,
) -> Vec<Unit> {
    let mut waiting = BTreeMap::<Unit, Vec<Edge>>::new();
    for (reader, node) in nodes.iter_enumerated() {
        let edges = nodes.iter_enumerated().filter_map(|(writer, other)| {
            // A group shares its tokens and buffers as it goes, but not an output, which must be
            // finished.
            let is_apart = writer == reader || unit_of(writer) != unit_of(reader);
            let mut needs = node.uses.waits_for(&other.uses, catalog);
            let through =
                needs.find(|&need| is_apart || catalog.medium(need) == Some(Medium::Output))?;
            Some(Edge { writer, reader, through })
        });
        waiting.entry(unit_of(reader)).or_default().extend(edges);
    }
    let mut sorted = Vec::new();
    while let Some((&unit, _)) = waiting.iter().find(|(_, edges)| edges.is_empty()) {
        waiting.remove(&unit);
        for edges in waiting.values_mut() {
            edges.retain(|edge| unit_of(edge.writer) != unit);
        }
        sorted.push(unit);
    }
    let Some(mut edge) = waiting.values().next().map(|edges| &edges[0]) else { return sorted };
    let mut path = Vec::<&Edge>::new();
    while !path.iter().any(|seen| std::ptr::eq(*seen, edge)) {
        path.push(edge);
        edge = &waiting[&unit_of(edge.writer)][0];
    }
    let cycle: Vec<_> = path.into_iter().skip_while(|seen| !std::ptr::eq(*seen, edge)).collect();
    let name = |node: NodeId| &nodes[node].view.name.text;
    let is_merged_first = |edge: &Edge| {
        nodes[edge.reader].uses.searches_merged(catalog).any(|(source, _)| source == edge.through)
    };
    let mut lines = Vec::new();
    for (at, edge) in cycle.iter().enumerate() {
        let through = catalog.describe(edge.through);
        let [reader, writer] = [edge.reader, edge.writer].map(name);
        lines.push(if is_merged_first(edge) {
            format!("`{reader}` needs {through} as it stands after its merge, which waits for `{writer}`")
        } else {
            format!("`{reader}` needs {through}, which `{writer}` writes")
        });
        let next = cycle[(at + 1) % cycle.len()].reader;
        if next != edge.writer {
            lines.push(format!("a token joins `{}` to `{}`", name(edge.writer), name(next)));
        }
    }
    if cycle.iter().any(|edge| is_merged_first(edge)) {
        lines.push(
            "BEFORE after a LOOKUP's KEY asks for the record as it stood before the roll".into(),
        );
    }
    let message = if edge.reader == edge.writer {
        "this view waits for itself"
    } else {
        "views wait for each other in a cycle"
    };
    errors.push(nodes[edge.reader].view.name.span.error(message).help(lines.join(";\n")));
    sorted
}
