//! A file for a caller's own results, written as keyroll writes its outputs.

use std::path::Path;

use crate::error::Result;
use crate::record::Output;

/// A file that appears whole, when it is finished, or else not at all.
///
/// As with every output, `-` is standard output, a name that ends in `.gz` or `.zst` is compressed, and a
/// device or a named pipe is written as it goes.
pub struct OutputFile(Output);

impl OutputFile {
    /// Starts the file at `path`, unless it would replace one of `inputs`.
    pub fn create(path: impl AsRef<Path>, inputs: &[&Path]) -> Result<Self> {
        Output::create(Some(path.as_ref()), inputs).map(Self)
    }

    pub(crate) fn of(output: Output) -> Self {
        Self(output)
    }

    /// Adds `bytes` to it.
    pub fn write(&mut self, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.0.write(bytes.as_ref())
    }

    /// Syncs it, and gives it its name.
    pub fn finish(self) -> Result<()> {
        self.0.finish()
    }

    /// Adds `bytes`, and finishes it.
    pub fn finish_with(mut self, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.write(bytes)?;
        self.finish()
    }
}
