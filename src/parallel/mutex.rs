//! Taking a lock.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic ends the run anyway, so a poisoned lock needs no answer of its own.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
