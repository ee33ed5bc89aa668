//! How far the writer has come, and whether it may still commit.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

#[derive(Clone, Copy, Default)]
pub(super) enum Phase {
    #[default]
    Idle,
    /// It is writing the generation after this one.
    Writing(u64),
    Committing,
}

pub(super) struct Gate {
    /// Held while a file is created.
    pub phase: Mutex<Phase>,
    /// Once this is set, nothing is committed.
    pub interrupted: Arc<AtomicBool>,
}
