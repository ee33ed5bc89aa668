//! Where a stream's records came from, so that a message can name one by its place in the user's file.

use std::sync::{Arc, Mutex};

use crate::error::DataError;
use crate::parallel::lock;

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Origin {
    pub name: String,
    /// The distance between records in the user's file, if they lie there as they are delivered.
    pub stride: Option<u64>,
    /// For each record of the file that is not delivered, how many are delivered before it. All
    /// clones share the list, which grows while the file is read.
    gaps: Arc<Mutex<Vec<u64>>>,
    /// How many records were delivered elsewhere, before the first.
    skipped: u64,
}

impl Origin {
    pub fn new(name: String, stride: Option<u64>) -> Self {
        Self { name, stride, gaps: Arc::default(), skipped: 0 }
    }

    /// The origin of the records that follow the first `skipped`.
    #[must_use]
    pub fn after(self, skipped: u64) -> Self {
        Self { skipped, ..self }
    }

    /// Notes records of the file that are left out, each by how many are delivered before it.
    pub fn add_gaps(&self, gaps: impl Iterator<Item = u64>) {
        lock(&self.gaps).extend(gaps);
    }

    /// The number in the file, from 1, of the record that `index` delivered records precede.
    pub fn number(&self, index: u64) -> u64 {
        let index = index + self.skipped;
        index + 1 + lock(&self.gaps).partition_point(|&before| before <= index) as u64
    }

    /// How many delivered records precede the one that has `number` in the file.
    pub fn index_of(&self, number: u64) -> u64 {
        let mut candidates = 0..number;
        while !candidates.is_empty() {
            let middle = candidates.start.midpoint(candidates.end);
            if self.number(middle) < number {
                candidates.start = middle + 1;
            } else {
                candidates.end = middle;
            }
        }
        candidates.start
    }

    /// An error at byte `within` of the record that `index` records precede.
    pub fn error(&self, index: u64, within: usize, problem: impl Into<String>) -> DataError {
        let number = self.number(index);
        let offset = self.stride.map(|stride| (number - 1) * stride + within as u64);
        DataError { record: Some(number), offset, ..DataError::new(&self.name, problem) }
    }
}
