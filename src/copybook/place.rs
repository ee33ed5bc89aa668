//! Gives every item its offset and every group its length, with IBM's slack bytes.

use super::layout::{ItemId, Layout, MAX_RECORD_BYTES};
use crate::source::{Diagnostic, Diagnostics};

pub fn place(layout: &mut Layout, errors: &mut Diagnostics) {
    let top = layout.top.clone();
    layout.len = errors.keep(place_all(layout, &top, 0)).unwrap_or(0);
}

/// Places `siblings` from `start`, and returns where the last of them ends.
fn place_all(layout: &mut Layout, siblings: &[ItemId], start: usize) -> Result<usize, Diagnostic> {
    let mut end = start;
    for &id in siblings {
        let offset = match layout[id].redefines {
            Some(original) => layout[original].offset,
            None => end.next_multiple_of(leading_alignment(layout, id)),
        };
        layout.items[id].offset = offset;
        if !layout[id].children.is_empty() {
            place_group(layout, id)?;
        }
        // A redefinition may be longer than the item that it redefines.
        end = end.max(offset.saturating_add(layout[id].len()));
        if end > MAX_RECORD_BYTES {
            let message =
                format!("this item takes the record past the limit of {MAX_RECORD_BYTES} bytes");
            return Err(layout[id].span.error(message));
        }
    }
    Ok(end)
}

fn place_group(layout: &mut Layout, id: ItemId) -> Result<(), Diagnostic> {
    let children = layout[id].children.clone();
    let offset = layout[id].offset;
    let len = place_all(layout, &children, offset)? - offset;
    let alignment = children.iter().map(|&child| layout[child].alignment).max().unwrap_or(1);
    let group = &mut layout.items[id];
    group.alignment = alignment;
    // Padding a table's entry keeps the later entries aligned like the first.
    group.entry_len = if group.occurs.is_some() { len.next_multiple_of(alignment) } else { len };
    Ok(())
}

/// The alignment of the first elementary item in `id`. Slack bytes follow the previous elementary
/// item, so they stand before any group that starts with an aligned item.
fn leading_alignment(layout: &Layout, id: ItemId) -> usize {
    layout[id]
        .children
        .first()
        .map_or(layout[id].alignment, |&first| leading_alignment(layout, first))
}
