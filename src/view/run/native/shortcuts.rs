//! Where the current key's records lie, in a form that compiled code reads without a call.

use super::code::SCRATCH_BYTES;
use crate::ids::EntityId;
use crate::merge::{Held, Selection, Walk};
use crate::view::fault::FaultResult;
use crate::view::program::Program;
use crate::view::run::machine::Machine;
use crate::view::run::outside::Outside;

/// A key with more versions than this is searched by the buffer.
const MAX_VERSIONS: usize = 16;

/// What a machine keeps for its compiled code.
pub struct State {
    pub(super) scratch: Vec<u8>,
    pub(super) shortcuts: Vec<Shortcut>,
}

/// The addresses for one entity. Each is 0 until it is asked for, and again once its buffer changes.
#[derive(Default)]
pub struct Shortcut {
    /// The last of `versions`.
    pub newest: usize,
    /// The first of `list`.
    pub listed: usize,
    /// The two records of a [`Live`](crate::merge::Live).
    pub live: usize,
    pub stored: usize,
    /// How many inserts have been copied over live records.
    pub overwrites: u64,
    versions: Vec<Version>,
    /// The address of each record, and then 0.
    list: Vec<usize>,
}

/// From a date on, the address of what a lookup finds. For a miss, that is the blank record.
pub struct Version {
    pub from: u64,
    pub address: usize,
}

fn address<T>(start: *const T) -> usize {
    start.expose_provenance()
}

impl State {
    pub fn new(program: &Program) -> Self {
        let shortcuts = program.catalog.entities.iter().map(|_| Shortcut::default()).collect();
        Self { scratch: vec![0; SCRATCH_BYTES], shortcuts }
    }
}

impl Shortcut {
    #[inline(always)]
    fn forget(&mut self) {
        self.newest = 0;
        self.listed = 0;
        self.live = 0;
    }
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
