//! Pairs the items of two layouts by their names.

use crate::copybook::{Class, ItemId, Layout};
use crate::view::binding::Binding;

/// The source's items that have the name of the target's `item`. Of several, they are those that
/// share most groups with it.
pub fn namesakes(from: &Binding, to: &Binding, item: ItemId) -> Vec<ItemId> {
    let Some(name) = &to.layout()[item].name else { return Vec::new() };
    let shared_groups = |id: ItemId| {
        let shared = |&group: &ItemId| {
            let name = from.layout()[group].label();
            to.layout().lineage(item).any(|own| to.layout()[own].label().eq_ignore_ascii_case(name))
        };
        from.layout().lineage(id).filter(shared).count()
    };
    let mut found = from.layout().matching(&[name]);
    let is_group = |binding: &Binding, id: ItemId| !binding.layout()[id].children.is_empty();
    // Two groups that share no field have only their name in common.
    found.retain(|&id| from.holds(id) && !(is_group(from, id) && is_group(to, item)));
    let most = found.iter().map(|&id| shared_groups(id)).max();
    found.retain(|&id| Some(shared_groups(id)) == most);
    found
}

/// The first branch of the source's area that has the very layout of the target's `branches`.
pub fn same_area(from: &Binding, to: &Binding, branches: &[ItemId]) -> Option<ItemId> {
    if from.shape.schema.dialect != to.shape.schema.dialect {
        return None;
    }
    let layout = from.layout();
    let is_named_field =
        |&id: &ItemId| to.layout()[id].name.is_some() && to.layout()[id].children.is_empty();
    let named = fields_in(to.layout(), branches).into_iter().find(is_named_field)?;
    let wanted = outline(to.layout(), branches);
    let around = namesakes(from, to, named).into_iter().flat_map(|id| layout.lineage(id));
    let mut areas = around.filter(|&id| from.holds(id)).map(|id| layout.branches(id));
    let is_same = |own: &&[ItemId]| own.len() > 1 && outline(layout, own) == wanted;
    areas.find(is_same).map(|own| own[0])
}

/// The length of the longest of `branches`.
pub fn area_len(layout: &Layout, branches: &[ItemId]) -> usize {
    branches.iter().map(|&id| layout[id].len()).max().unwrap_or(0)
}

/// The elementary items and the tables in `items`, in order.
fn fields_in(layout: &Layout, items: &[ItemId]) -> Vec<ItemId> {
    let with_parts = |&id: &ItemId| {
        let item = &layout[id];
        let own = (item.children.is_empty() || item.occurs.is_some()).then_some(id);
        own.into_iter().chain(fields_in(layout, &item.children))
    };
    items.iter().flat_map(with_parts).collect()
}

/// All that decides what an item's bytes mean, wherever its area lies.
#[derive(PartialEq)]
struct Outline<'a> {
    name: String,
    offset_in_area: usize,
    entry_len: usize,
    entries: usize,
    class: &'a Class,
    /// The name of the field with a table's size, and whether the table keeps its largest size.
    counter: Option<(String, bool)>,
}

fn outline<'a>(layout: &'a Layout, branches: &[ItemId]) -> Vec<Outline<'a>> {
    let of = |id: ItemId| {
        let item = &layout[id];
        let counter = item.occurs.as_ref().and_then(|occurs| occurs.depending_on);
        Outline {
            name: item.label().to_uppercase(),
            offset_in_area: item.offset - layout[branches[0]].offset,
            entry_len: item.entry_len,
            entries: item.entries(),
            class: &item.class,
            counter: counter.map(|id| (layout[id].label().to_uppercase(), layout.fixed_tables)),
        }
    };
    fields_in(layout, branches).into_iter().map(of).collect()
}
