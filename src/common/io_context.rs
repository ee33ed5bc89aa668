//! Turns an I/O failure into an error that says what was being done.

use std::io;
use std::path::Path;

use crate::error::{Error, Result};

/// Names the action and the path behind an I/O failure.
pub trait IoContext<T> {
    /// Reads as "cannot `verb` `path`".
    fn or_cannot(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn or_cannot(self, verb: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::system(format!("cannot {verb} {}", path.display()), cause))
    }
}
