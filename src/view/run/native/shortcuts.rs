//! Where the current key's records lie, in a form that compiled code reads without a call.

use super::code::SCRATCH_BYTES;

use crate::view::program::Program;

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
    pub versions: Vec<Version>,
    /// The address of each record, and then 0.
    pub list: Vec<usize>,
}

/// From a date on, the address of what a lookup finds. For a miss, that is the blank record.
pub struct Version {
    pub from: u64,
    pub address: usize,
}

impl State {
    pub fn new(program: &Program) -> Self {
        let shortcuts = program.catalog.entities.iter().map(|_| Shortcut::default()).collect();
        Self { scratch: vec![0; SCRATCH_BYTES], shortcuts }
    }
}

impl Shortcut {
    #[inline(always)]
    pub fn forget(&mut self) {
        self.newest = 0;
        self.listed = 0;
        self.live = 0;
    }
}
