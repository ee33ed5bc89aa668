//! Fills in the shortcuts from the buffers, and empties them when those change.

use super::shortcuts::{Shortcut, Version};
use crate::ids::EntityId;
use crate::merge::{Held, Selection, Walk};
use crate::view::fault::FaultResult;
use crate::view::run::machine::Machine;
use crate::view::run::outside::Outside;

/// A key with more versions than this is searched by the buffer.
const MAX_VERSIONS: usize = 16;

fn address<T>(start: *const T) -> usize {
    start.expose_provenance()
}

impl<'a> Machine<'a> {
    /// Must follow every change to the entity's buffer.
    #[inline]
    pub fn note_change(&mut self, entity: EntityId) {
        self.native.shortcuts[usize::from(entity)].forget();
    }

    #[inline]
    pub fn note_next_key(&mut self) {
        self.native.shortcuts.iter_mut().for_each(Shortcut::forget);
    }

    /// Hands the walk the counts of the inserts that it has not seen.
    pub fn count_overwrites(&mut self, walk: &mut Walk) {
        let counts = self.native.shortcuts.iter().map(|shortcut| shortcut.overwrites).enumerate();
        counts
            .filter(|&(_, count)| count > 0)
            .for_each(|(lane, count)| walk.count_overwrites(lane, count));
    }

    /// Sets `newest`, if it can. Unless the step `changes` the entity, the code will only borrow.
    #[inline(always)]
    pub(super) fn prepare_versions(
        &mut self,
        entity: EntityId,
        changes: bool,
        outside: &mut dyn Outside<'a>,
    ) -> FaultResult<()> {
        let blank = address(self.stage.run.program.slots[usize::from(entity)].initial.as_ptr());
        let shortcut = &mut self.native.shortcuts[usize::from(entity)];
        let buffer = outside.buffer(entity)?;
        let Some(versions) = buffer.versions(MAX_VERSIONS) else { return Ok(()) };
        shortcut.versions.clear();
        shortcut.versions.push(Version { from: 0, address: blank });
        for (date, held) in versions {
            assert!(changes || !matches!(held, Some(Held::Own(_))));
            let address = held.map_or(blank, |held| address(buffer.record(held).as_ptr()));
            shortcut.versions.push(Version { from: date.0.into(), address });
        }
        shortcut.newest = address(shortcut.versions.as_ptr_range().end) - size_of::<Version>();
        if changes && let Some(live) = outside.live(entity) {
            shortcut.live = live.record.as_mut_ptr().expose_provenance();
            shortcut.stored = live.stored.map_or(0, |stored| address(stored.as_ptr()));
        }
        Ok(())
    }

    /// Sets `listed`, if all of the entity's records can be borrowed.
    #[inline(always)]
    pub(super) fn prepare_list(
        &mut self,
        entity: EntityId,
        outside: &mut dyn Outside<'a>,
    ) -> FaultResult<()> {
        let mut list = self.lists.pop().unwrap_or_default();
        outside.buffer(entity)?.list(Selection::All, &[], &mut list);
        let shortcut = &mut self.native.shortcuts[usize::from(entity)];
        shortcut.list.clear();
        shortcut
            .list
            .extend(list.items.iter().map_while(|held| Some(address(held.lent()?.as_ptr()))));
        if shortcut.list.len() == list.items.len() {
            shortcut.list.push(0);
            shortcut.listed = address(shortcut.list.as_ptr());
        }
        self.lists.push(list);
        Ok(())
    }
}
