//! Nests entries by their level numbers, and resolves the names that they refer to.

use super::class::{Class, Number};
use super::classify::{Inherited, check_point, classify};
use super::condition::Condition;
use super::doubts::Doubts;
use super::layout::{Item, ItemId, Layout, Occurs};
use super::options::{CopybookOptions, Tables};
use super::parser::{Entry, QualifiedName};
use super::place::place;
use crate::source::{Diagnostic, Diagnostics, suggest};

const MAX_TABLE_DEPTH: usize = 16;

/// The layout that `entries` describe. It is only sound if no error was added.
pub fn build(
    mut entries: Vec<Entry>,
    options: &CopybookOptions,
    doubts: &mut Doubts,
    errors: &mut Diagnostics,
) -> Layout {
    check_conditions(&entries, errors);
    let conditions = take_conditions(&mut entries);
    let mut layout =
        Layout { fixed_tables: options.tables == Tables::Fixed, ..nest(&entries, errors) };
    for (id, condition) in conditions {
        layout.items[id].conditions.push(condition);
    }
    let point = if options.decimal_point_is_comma { ',' } else { '.' };
    let mut in_force: Vec<Inherited> = Vec::with_capacity(entries.len());
    for (id, entry) in entries.iter().enumerate() {
        in_force.push(
            layout[id]
                .parent
                .map_or_else(Inherited::default, |parent| in_force[parent])
                .with(entry),
        );
        if !entry.broken && entry.level != 66 {
            errors.keep(describe(&mut layout.items[id], entry, in_force[id], point));
            check_point(entry, &layout[id].class, point, doubts);
            errors.keep(link(&mut layout, id, entry, doubts));
        }
    }
    place(&mut layout, errors);
    for (id, entry) in
        entries.iter().enumerate().filter(|(_, entry)| entry.level == 66 && !entry.broken)
    {
        errors.keep(rename(&mut layout, id, entry));
    }
    layout
}

fn check_conditions(entries: &[Entry], errors: &mut Diagnostics) {
    for (index, entry) in
        entries.iter().enumerate().filter(|(_, entry)| entry.level == 88 && !entry.broken)
    {
        if index == 0 {
            errors
                .push(entry.span.error("a level-88 condition must follow the item that it tests"));
        } else if entry.clauses.values.is_empty() || entry.clauses.picture.is_some() {
            errors.push(entry.span.error("a level-88 condition takes a VALUE clause and no other"));
        }
    }
}

/// Takes the level 88s out, each with the position of the entry that it tests.
fn take_conditions(entries: &mut Vec<Entry>) -> Vec<(ItemId, Condition)> {
    let mut conditions = Vec::new();
    let mut kept = 0_usize;
    entries.retain_mut(|entry| {
        if let (88, Some(item), Some(name)) = (entry.level, kept.checked_sub(1), &entry.name) {
            let values = std::mem::take(&mut entry.clauses.values);
            conditions.push((item, Condition { name: name.clone(), values }));
        }
        kept += usize::from(entry.level != 88);
        entry.level != 88
    });
    conditions
}

/// A layout with an item for each entry, in its group, and still without classes or offsets.
fn nest(entries: &[Entry], errors: &mut Diagnostics) -> Layout {
    let mut layout = Layout::default();
    let mut open: Vec<ItemId> = Vec::new();
    for (id, entry) in entries.iter().enumerate() {
        let rank = |level| match level {
            77 => 1,
            66 => 2,
            level => level,
        };
        while open.pop_if(|&mut group| rank(layout[group].level) >= rank(entry.level)).is_some() {}
        let parent = open.last().copied();
        if entry.level != 66 {
            open.push(id);
            parent.map_or(&mut layout.top, |parent| &mut layout.items[parent].children).push(id);
        }
        if rank(entry.level) == 1
            && layout.top.first().is_some_and(|&first| rank(entries[first].level) != 1)
        {
            errors.push(entry.span.error("this record follows fields that belong to no record"));
        }
        layout.items.push(Item {
            level: entry.level,
            name: entry.name.clone(),
            parent,
            children: Vec::new(),
            class: Class::Group,
            picture: entry.clauses.picture.as_ref().map(|token| token.text.clone()),
            offset: 0,
            entry_len: 0,
            occurs: None,
            redefines: None,
            conditions: Vec::new(),
            value: entry.clauses.values.first().map(|range| range.first.clone()),
            clauses: entry.clauses.words.clone(),
            alignment: 1,
            span: entry.span.clone(),
        });
    }
    layout
}

/// Gives an elementary item its class and length.
fn describe(
    item: &mut Item,
    entry: &Entry,
    in_force: Inherited,
    point: char,
) -> Result<(), Diagnostic> {
    if entry.clauses.renames.is_some() {
        return Err(entry.span.error("RENAMES needs level 66"));
    }
    if item.children.is_empty() {
        (item.class, item.entry_len) = classify(entry, in_force, point)?;
        if in_force.synchronized {
            item.alignment = item.class.alignment(item.entry_len);
        }
    } else if let Some(picture) = &entry.clauses.picture {
        let help = "the next entry has a higher level number, which puts it inside this one";
        return Err(picture.span.error("a group cannot have a PICTURE").help(help.to_owned()));
    }
    Ok(())
}

/// Resolves the item's REDEFINES and OCCURS clauses.
fn link(
    layout: &mut Layout,
    id: ItemId,
    entry: &Entry,
    doubts: &mut Doubts,
) -> Result<(), Diagnostic> {
    layout.items[id].redefines = redefined(layout, id, entry)?;
    if let Some(clause) = &entry.clauses.occurs {
        if layout.tables(id).len() >= MAX_TABLE_DEPTH {
            return Err(entry
                .span
                .error(format!("tables may nest at most {MAX_TABLE_DEPTH} deep")));
        }
        let name = clause.depending_on.as_ref().map(|name| within_copybook(layout, name));
        let own_counter = name.as_ref().filter(|name| !layout.matching(&name.names).is_empty());
        let depending_on = own_counter.map(|name| counter(layout, id, name)).transpose()?;
        let min = if depending_on.is_some() { clause.min } else { clause.max };
        layout.items[id].occurs = Some(Occurs { min, max: clause.max, depending_on });
        if let Some(name) = clause.depending_on.as_ref().filter(|_| own_counter.is_none()) {
            check_outside_counter(layout, id, name, doubts)?;
        }
    }
    Ok(())
}

/// `reference` without the groups that the program puts around a copybook which has no named 01.
fn within_copybook(layout: &Layout, reference: &QualifiedName) -> QualifiedName {
    let is_inside_program = !layout[0].is_record() || layout[0].name.is_none();
    let mut within = reference.clone();
    while is_inside_program
        && let [_, .., outermost] = &within.names[..]
        && layout.matching(&[outermost]).is_empty()
    {
        within.names.pop();
    }
    within
}

fn redefined(layout: &Layout, id: ItemId, entry: &Entry) -> Result<Option<ItemId>, Diagnostic> {
    let siblings = layout.siblings(id);
    let earlier = &siblings[..siblings.partition_point(|&sibling| sibling < id)];
    if matches!(entry.level, 1 | 77) {
        return Ok(earlier.first().copied());
    }
    let Some(target) = &entry.clauses.redefines else { return Ok(None) };
    let Some(&previous) = earlier.last() else {
        // A copybook's first entry may redefine an item of the program that includes it.
        if layout.top.first() == Some(&id) {
            return Ok(None);
        }
        return Err(target
            .span
            .error("there is no item before this one, at its level, to redefine"));
    };
    let original = layout[previous].redefines.unwrap_or(previous);
    let mut same_bytes = earlier.iter().rev().take_while(|&&sibling| sibling >= original);
    if same_bytes.any(|&sibling| target.is(layout[sibling].label())) {
        return Ok(Some(original));
    }
    let message = format!("`{}` is not the item just before this one, at its level", target.text);
    Err(target.span.error(message).help(format!("that item is `{}`", layout[original].label())))
}

/// The earlier item that `reference` means. Of several, it is the one in the nearest group.
fn resolve(layout: &Layout, from: ItemId, reference: &QualifiedName) -> Result<ItemId, Diagnostic> {
    let mut found = layout.matching(&reference.names);
    found.retain(|&id| id < from);
    let scopes = layout.lineage(from).skip(1).map(Some).chain([None]);
    for scope in scopes {
        let within = |&&id: &&ItemId| {
            scope.is_none_or(|scope| layout.lineage(id).any(|group| group == scope))
        };
        match found.iter().filter(within).collect::<Vec<_>>()[..] {
            [] => {}
            [&only] => return Ok(only),
            _ => {
                let help = "qualify it, as in `NAME OF GROUP`".to_owned();
                return Err(reference.span.error("several items have this name").help(help));
            }
        }
    }
    let names = layout.items[..from].iter().filter_map(|item| item.name.as_deref());
    let message = format!("no item before this one is named `{}`", reference.names.join(" OF "));
    Err(reference.span.error(message).help(suggest(&reference.names[0], names)))
}

/// A table whose counter is a variable of the program is read at its largest, which is right only if nothing moves with it.
fn check_outside_counter(
    layout: &Layout,
    table: ItemId,
    name: &QualifiedName,
    doubts: &mut Doubts,
) -> Result<(), Diagnostic> {
    if layout.fixed_tables {
        return Ok(());
    }
    let names = layout.items[..table].iter().filter_map(|item| item.name.as_deref());
    let flag = "if the table always takes its largest size, pass --tables fixed";
    let help = suggest(&name.names[0], names)
        .map_or(flag.to_owned(), |guess| format!("{guess} Or, {flag}"));
    let lacks = |result| {
        let message = format!("the record has no `{}`, so {result}", name.names.join(" OF "));
        name.span.error(message).help(help.clone())
    };
    let is_last = |id: ItemId| layout[id].is_record() || layout.siblings(id).last() == Some(&id);
    if !layout.lineage(table).all(is_last) || layout.tables(table).len() > 1 {
        return Err(lacks("what follows this table cannot be found"));
    }
    doubts.add(lacks("all of this table's entries are read, used or not"));
    Ok(())
}

/// The field that holds the size of a DEPENDING ON table.
fn counter(
    layout: &Layout,
    table: ItemId,
    reference: &QualifiedName,
) -> Result<ItemId, Diagnostic> {
    let id = resolve(layout, table, reference)?;
    if !matches!(layout[id].class, Class::Number(Number { scale: 0, .. })) {
        return Err(reference.span.error("a table's size must depend on a whole number"));
    }
    if !layout.tables(table).starts_with(&layout.tables(id)) {
        return Err(reference
            .span
            .error("a table's size cannot depend on an entry of another table"));
    }
    Ok(id)
}

/// Gives a level 66 the bytes of the items that it renames.
fn rename(layout: &mut Layout, id: ItemId, entry: &Entry) -> Result<(), Diagnostic> {
    let Some((first, last)) = &entry.clauses.renames else {
        return Err(entry.span.error("level 66 needs a RENAMES clause"));
    };
    let end = |reference: &QualifiedName| {
        let found = resolve(layout, id, reference)?;
        if layout.tables(found).is_empty() {
            Ok(&layout[found])
        } else {
            Err(reference.span.error("a table, or an item in one, cannot be renamed"))
        }
    };
    let from = end(first)?;
    let to = end(last.as_ref().unwrap_or(first))?;
    if to.offset < from.offset {
        return Err(entry.span.error("the last item renamed lies before the first"));
    }
    let class = if last.is_some() { Class::Group } else { from.class.clone() };
    let offset = from.offset;
    let entry_len = to.offset + to.entry_len - from.offset;
    let alias = &mut layout.items[id];
    alias.class = class;
    alias.offset = offset;
    alias.entry_len = entry_len;
    Ok(())
}
