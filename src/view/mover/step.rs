//! One move that is more than a copy, and its quick way.

use std::ops::Range;
use std::sync::Arc;

use super::decimal::{DecimalMove, store_word};
use super::tile::{RecordSet, Tile};
use crate::codec::{CodePage, Short, number};
use crate::copybook::Storage;
use crate::view::field::Coding;
use crate::view::moves::{Move, Step};

#[derive(Debug)]
pub struct MoveStep {
    /// The bytes that the shortcut reads and writes.
    pub from: Range<usize>,
    pub to: Range<usize>,
    pub shortcut: Shortcut,
    /// The move, which is made the general way when the shortcut gives up.
    pub planned: Box<Step>,
}

#[derive(Debug, Clone)]
pub enum Shortcut {
    None,
    /// Text into a shorter field. What fits is among the copies, and the rest must be spaces.
    CutText {
        space: u8,
    },
    /// Text into another code page. The padding is among the copies.
    Translate(Arc<Translation>),
    Decimal(Arc<DecimalMove>),
    /// Any other pair of numbers, by way of a machine word.
    Word,
}

impl MoveStep {
    /// Takes the shortcut for each record of `tile`. Returns the records for which it gave up, at
    /// anything unusual: a blank number, bad bytes or a value that does not fit.
    pub fn try_shortcut(&self, tile: &mut Tile) -> RecordSet {
        let Self { from, to, .. } = self;
        match &self.shortcut {
            Shortcut::None => tile.try_each(from, to, |_, _| None),
            Shortcut::CutText { space } => tile.try_each(from, to, |from, to| {
                from[to.len()..].iter().all(|byte| byte == space).then_some(())
            }),
            Shortcut::Translate(translation) => {
                tile.try_each(from, to, |from, to| translation.apply(from, to))
            }
            Shortcut::Decimal(decimal) => decimal.apply(tile, from, to),
            Shortcut::Word => tile.try_each(from, to, |from, to| self.move_word(from, to)),
        }
    }

    #[inline(always)]
    fn move_word(&self, from: &[u8], to: &mut [u8]) -> Option<()> {
        let Step::Move(Move { from: source, to: target, .. }) = &*self.planned else { return None };
        let Coding::Number(kind, digits) = &source.coding else { return None };
        let value =
            Short { units: number::read_short(kind, from, *digits)?, scale: kind.scale.into() };
        let Coding::Number(kind, digits) = &target.coding else { return None };
        let units =
            value.cut_to(kind.scale.into()).filter(|&units| target.holds(kind, units.into()))?;
        if kind.storage == Storage::Binary && to.len() <= size_of::<u64>() {
            store_word(units as u64, to);
        } else {
            number::write(kind, units.into(), *digits, to);
        }
        Some(())
    }
}

/// A table from the characters of one byte in a code page to those in another.
#[derive(Debug)]
pub struct Translation {
    from: CodePage,
    table: [u16; 256],
}

/// The entry for a byte that is no character alone, or does not become one byte.
const UNTRANSLATED: u16 = 0x100;

impl Translation {
    pub fn new(from: &CodePage, to: &CodePage) -> Self {
        let translate = |byte: u8| {
            let character = from.character(byte)?;
            let translated = to.byte(character)?;
            // A byte may also be a shift, or the start of a longer character.
            let mut text = Vec::new();
            let mut bytes = Vec::new();
            from.decode(&[byte], &mut text)?;
            to.encode(str::from_utf8(&text).ok()?, &mut bytes).ok()?;
            (bytes == [translated]).then_some(translated)
        };
        let table =
            std::array::from_fn(|byte| translate(byte as u8).map_or(UNTRANSLATED, u16::from));
        Self { from: from.clone(), table }
    }

    /// Writes the text without its padding.
    #[inline(always)]
    fn apply(&self, from: &[u8], to: &mut [u8]) -> Option<()> {
        let text = self.from.trim(from);
        let mut seen = 0;
        for (out, &byte) in to.get_mut(..text.len())?.iter_mut().zip(text) {
            let entry = self.table[usize::from(byte)];
            seen |= entry;
            *out = entry as u8;
        }
        (seen & UNTRANSLATED == 0).then_some(())
    }
}
