//! Sorts the moves into those that are simply made, and those that need a look at each record.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::choice::exclude_each_other;
use super::step::{BranchMove, Branched, Choice, Move, MoveKind, Step};
use crate::copybook::{ItemId, Layout};
use crate::view::binding::Binding;
use crate::view::field::{Count, Field};

/// `moves` are in the order of their targets.
pub fn arrange(
    moves: Vec<BranchMove>,
    choices: &[Choice],
    from: &Binding,
    to: &Binding,
) -> Vec<Step> {
    let layout = to.layout();
    let area = |each: &BranchMove| each.branches.last().map(|&branch| original(layout, branch));
    let mut groups: Vec<Vec<BranchMove>> = Vec::new();
    for each in moves {
        let belongs = |first: &BranchMove| match area(&each) {
            None => area(first).is_none() && first.needs.is_empty() == each.needs.is_empty(),
            own => area(first) == own,
        };
        match groups.last_mut().filter(|group| belongs(&group[0])) {
            Some(group) => group.push(each),
            None => groups.push(vec![each]),
        }
    }
    let steps = |moves: Vec<BranchMove>| {
        let may_clash = may_clash(&moves, layout);
        let is_unconditional = moves.iter().all(|each| each.needs.is_empty());
        // Only branched moves can tell a number that is invalid from one of another type of record.
        let may_be_no_number = |each: &BranchMove| {
            each.planned.is_doubtful && matches!(each.planned.kind, MoveKind::Number { .. })
        };
        if is_unconditional
            && !moves.iter().any(may_be_no_number)
            && (!may_clash || copy_in_step(&moves))
        {
            return moves.into_iter().map(|each| Step::Move(each.planned)).collect();
        }
        let source = Arc::clone(&from.shape);
        vec![Step::Branched(Arc::new(Branched {
            source,
            choices: choices.to_vec(),
            moves,
            may_clash,
        }))]
    };
    groups.into_iter().flat_map(steps).collect()
}

fn original(layout: &Layout, branch: ItemId) -> ItemId {
    layout[branch].redefines.unwrap_or(branch)
}

/// Whether one record can have moves into two branches of one area.
fn may_clash(moves: &[BranchMove], layout: &Layout) -> bool {
    let kinds: BTreeSet<_> = moves.iter().map(|each| (&each.branches, &each.needs)).collect();
    let are_rivals = |a: ItemId, b: ItemId| a != b && original(layout, a) == original(layout, b);
    kinds.iter().any(|(branches, needs)| {
        kinds.iter().any(|(others, their_needs)| {
            branches.iter().any(|&a| others.iter().any(|&b| are_rivals(a, b)))
                && !exclude_each_other(needs, their_needs)
        })
    })
}

/// Whether all the moves copy bytes over one distance, so that none can undo another.
fn copy_in_step(moves: &[BranchMove]) -> bool {
    let distance = |Move { from, to, kind, tables, .. }: &Move| {
        let strides =
            |field: &Field| field.shifts.iter().map(|shift| shift.stride).collect::<Vec<_>>();
        let is_plain = matches!(kind, MoveKind::Bytes | MoveKind::Area)
            && tables.iter().all(|table| matches!(table.size.value, Count::Constant(_)))
            && from.shifts.len() == tables.len()
            && strides(from) == strides(to);
        is_plain.then(|| to.offset.wrapping_sub(from.offset))
    };
    let first = distance(&moves[0].planned);
    first.is_some() && moves.iter().all(|each| distance(&each.planned) == first)
}
