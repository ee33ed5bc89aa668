//! The Rust API, where it does more than the command line shows: typed values, values that no flag
//! could take, interruption and the monitor.

mod files;
mod records;
mod repository;

use keyroll::{Error, Result};

/// The reason for which a request was refused.
#[track_caller]
fn refusal<T>(result: Result<T>) -> String {
    match result {
        Err(Error::Refused { reason, .. }) => reason,
        Err(other) => panic!("not a refusal: {other}"),
        Ok(_) => panic!("it was not refused"),
    }
}
