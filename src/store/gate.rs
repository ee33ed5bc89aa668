//! How far the writer has come, and whether it may still commit.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

#[derive(Clone, Copy, Default)]
pub(super) enum Phase {
    #[default]
    Idle,
    /// The writer is making the generation after this one.
    Writing(u64),
    Committing,
}

pub(super) struct Gate {
    /// The writer's phase. Its lock is held while a file is created.
    pub phase: Mutex<Phase>,
    /// Once this is set, nothing is committed.
    pub interrupted: Arc<AtomicBool>,
}
