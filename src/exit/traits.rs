//! The traits that a Rust exit implements.

use super::call::{Call, Code};

/// What exits of every kind have. Each instance has its own state, and is never called by two
/// threads at once. An error or a panic ends the job with nothing committed.
pub trait Exit: Send {
    /// Comes before the first call, with the `parameter` of the exit's table.
    fn open(&mut self, _parameter: &str) -> Result<(), String> {
        Ok(())
    }

    /// Comes after the last call and before the commit, and also when the job has failed.
    fn close(&mut self) -> Result<(), String> {
        Ok(())
    }
}

/// Brings records from elsewhere than a file.
pub trait SourceExit: Exit {
    /// For an exit that `delivers` an entity: fills in the next [`Call::record`], in key order.
    /// [`Code::Skip`] says that there are no more.
    fn read(&mut self, _call: &mut Call) -> Code {
        Code::Skip
    }

    /// For any other: reads a fed key's buffer with [`Call::get`], and adds to it with
    /// [`Call::insert`], before the views run.
    fn add(&mut self, _call: &mut Call) -> Code {
        Code::GoOn
    }
}

/// Sees each record of a feed first.
pub trait IdentifyExit: Exit {
    /// May change [`Call::record`], [`Call::entity`] and [`Call::action`]. [`Code::Again`] takes the
    /// result and calls again with the same input; [`Code::Skip`] takes nothing.
    fn identify(&mut self, call: &mut Call) -> Code;
}

/// Answers a view's `LOOKUP`.
pub trait LookupExit: Exit {
    /// [`Call::record`] has the key, and takes the answer. [`Code::NOT_FOUND`] is a miss, and
    /// [`Code::Skip`] ends the view's work on its input record.
    fn lookup(&mut self, call: &mut Call) -> Code;
}

/// Stands between a view's `WRITE` and its destination.
pub trait WriteExit: Exit {
    /// May change [`Call::record`]. [`Code::Again`] writes it and calls again with the same input;
    /// [`Code::Skip`] writes nothing.
    fn write(&mut self, call: &mut Call) -> Code;
}
