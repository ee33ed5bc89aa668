//! The start of a file, from which its form is guessed.

#[derive(Clone)]
pub struct Sample {
    pub bytes: Vec<u8>,
    /// The whole file's length, if that is known.
    pub file_len: Option<u64>,
}

impl Sample {
    pub fn is_whole(&self) -> bool {
        self.file_len == Some(self.bytes.len() as u64)
    }
}
