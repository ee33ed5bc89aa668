//! Lets another thread call a writer off, at any moment up to its commit.

use std::sync::atomic::Ordering;

use super::Store;
use super::gate::Phase;
use crate::error::{Error, Result};
use crate::parallel::lock;

impl Store {
    pub fn check_interruption(&self) -> Result<()> {
        if self.gate.interrupted.load(Ordering::SeqCst) {
            let cause = std::io::Error::other("nothing is committed");
            return Err(Error::system("interrupted by a signal", cause));
        }
        Ok(())
    }

    /// A signal may also have ended the program that wrote a feed, which then only seems whole.
    pub(super) fn enter_commit(&self) -> Result<()> {
        let mut phase = lock(&self.gate.phase);
        self.check_interruption().map(|()| *phase = Phase::Committing)
    }

    /// Removes what the writer has written, and blocks it for good: the process must now end.
    /// False if it is too late for that.
    pub fn call_off(&self) -> bool {
        let phase = lock(&self.gate.phase);
        match *phase {
            Phase::Committing => return false,
            // Whatever cannot be removed now, the next writer removes.
            Phase::Writing(base) => _ = self.remove_uncommitted(Some(base)),
            Phase::Idle => {}
        }
        std::mem::forget(phase);
        true
    }
}
