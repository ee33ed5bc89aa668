//! How the value of one field gets into another.

use super::step::MoveKind;
use crate::copybook::{Class, ItemId, Layout, Number, Storage};
use crate::view::binding::LayoutMistake;
use crate::view::field::Field;

/// Whether `group` has parts that a change of code page would spoil, if it moved as text.
pub fn has_coded_parts(layout: &Layout, group: ItemId) -> bool {
    let mut parts =
        layout.stored().filter(|&(id, _)| layout.lineage(id).skip(1).any(|above| above == group));
    parts.any(|(_, part)| {
        !matches!(
            part.class,
            Class::Group
                | Class::Text { .. }
                | Class::Edited(_)
                | Class::Number(Number { storage: Storage::Zoned(_), signed: false, .. })
        )
    })
}

pub fn kind_of_move(from: &Field, to: &Field) -> Result<MoveKind, LayoutMistake> {
    let source = &from.about;
    let target = &to.about;
    let is_same_in_any_page = matches!(
        target.class,
        Class::National(_)
            | Class::Utf8 { .. }
            | Class::Number(Number {
                storage: Storage::Packed | Storage::Binary | Storage::Coded(_),
                ..
            })
    );
    if target.class == source.class
        && to.len == from.len
        && (is_same_in_any_page || target.dialect == source.dialect)
    {
        return Ok(MoveKind::Bytes);
    }
    if source.class.is_text() != target.class.is_text() {
        let (text, number) =
            if target.class.is_text() { (target, source) } else { (source, target) };
        let message = format!(
            "`{}` cannot move by name: it is text in {} and a number in {}",
            target.name, text.owner, number.owner
        );
        let help = Some("start a RECORD, and SET it with NUMBER(…) or TEXT(…)");
        return Err(LayoutMistake { message, help });
    }
    if target.class.is_text() {
        return Ok(if to.takes_text_unchanged(from) { MoveKind::Bytes } else { MoveKind::Text });
    }
    if source.class.has_no_blank() || target.class.has_no_blank() {
        return Ok(MoveKind::Number { blank: None });
    }
    let mut blank = vec![0; to.len];
    target.dialect.blank(&target.class, &mut blank);
    Ok(MoveKind::Number { blank: Some(blank) })
}
