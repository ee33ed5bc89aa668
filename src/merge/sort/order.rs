//! Sorts records that are in memory.

use crate::merge::Key;

/// Makes words that compare as records are to be ordered.
pub trait SortKey: Sync {
    fn words(&self) -> usize;

    /// False if the record's key is invalid.
    fn extract(&self, record: &[u8], words: &mut [u64]) -> bool;
}

impl SortKey for Key {
    fn words(&self) -> usize {
        self.field_words + usize::from(self.date.is_some())
    }

    fn extract(&self, record: &[u8], words: &mut [u64]) -> bool {
        self.extract(record, words)
    }
}

#[derive(Clone, Copy)]
pub struct Order<'k> {
    pub key: &'k dyn SortKey,
    pub record_len: usize,
}

/// Memory that is used again for each chunk.
#[derive(Default)]
pub struct Room {
    keys: Vec<u64>,
    /// One word of a record's key in the high half, and the record's position in the low one.
    entries: Vec<u128>,
}

impl Order<'_> {
    /// The memory that sorting one record takes, besides its copy.
    pub(super) fn bytes_for_each(&self) -> usize {
        self.record_len + size_of::<u64>() * self.key.words() + size_of::<u128>()
    }

    /// Replaces `out` with `records` in order, or gives the position of one whose key is invalid.
    pub(super) fn sort(
        &self,
        records: &[u8],
        room: &mut Room,
        out: &mut Vec<u8>,
    ) -> Result<(), usize> {
        let Room { keys, entries } = room;
        let words = self.key.words();
        let len = self.record_len;
        let count = records.len() / len;
        keys.resize(count * words, 0);
        for (at, record) in records.chunks(len).enumerate() {
            if !self.key.extract(record, &mut keys[at * words..][..words]) {
                return Err(at);
            }
        }
        entries.clear();
        entries.extend(0..count as u128);
        // Each stretch of records that tie so far is sorted by the next word.
        let mut tied = vec![(0..count, 0)];
        while let Some((stretch, word)) = tied.pop().filter(|_| words > 0) {
            let own = &mut entries[stretch.clone()];
            for entry in &mut *own {
                let at = *entry as u64;
                *entry = u128::from(keys[at as usize * words + word]) << 64 | u128::from(at);
            }
            own.sort_unstable();
            let mut start = stretch.start;
            for equal in own.chunk_by(|a, b| a >> 64 == b >> 64).take_while(|_| word + 1 < words) {
                tied.extend((equal.len() > 1).then_some((start..start + equal.len(), word + 1)));
                start += equal.len();
            }
        }
        out.clear();
        out.reserve_exact(records.len());
        for &entry in &*entries {
            out.extend_from_slice(&records[entry as u64 as usize * len..][..len]);
        }
        Ok(())
    }
}
