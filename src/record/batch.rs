//! Records of any length, held together.

use std::ops::Range;
use std::sync::Arc;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Part {
    #[default]
    Data,
    /// A header or trailer record.
    Skipped,
    /// Bytes outside the records, such as a byte-order mark.
    Loose,
}

#[derive(Debug, Clone, Default)]
pub struct Frame {
    /// Where it is in its batch.
    pub bytes: Range<usize>,
    pub part: Part,
    /// How many records of its file come before it.
    pub index: u64,
    /// Where its data starts in its file.
    pub offset: u64,
    /// How it was framed, where a [`Framer`](super::Framer) would not do the same unasked: words
    /// such as `segments:b80,20`, `cut:36` and `line-end:0D0A`.
    pub note: String,
}

#[derive(Debug, Default)]
pub struct Batch {
    pub bytes: Vec<u8>,
    pub frames: Vec<Frame>,
    /// Where a job reads several files: the name of this one, and the number of records in those before it.
    pub file: Option<(Arc<str>, u64)>,
}

impl Batch {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.frames.clear();
    }

    /// Adds `record`, described by `frame` in all but its place in the batch.
    #[inline]
    pub fn push(&mut self, record: &[u8], frame: Frame) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(record);
        self.frames.push(Frame { bytes: start..self.bytes.len(), ..frame });
    }

    /// Takes the bytes to be records of one length, which `first` others precede in their file.
    pub fn frame_all(&mut self, record_len: usize, first: u64) {
        let starts = (0..self.bytes.len()).step_by(record_len);
        self.frames.extend(starts.zip(first..).map(|(start, index)| Frame {
            bytes: start..start + record_len,
            index,
            offset: index * record_len as u64,
            ..Frame::default()
        }));
    }

    /// Moves the records together, and drops whatever else is among the bytes.
    pub fn close_gaps(&mut self) {
        let mut end = 0;
        for Frame { bytes, .. } in &mut self.frames {
            if bytes.start != end {
                self.bytes.copy_within(bytes.clone(), end);
            }
            *bytes = end..end + bytes.len();
            end = bytes.end;
        }
        self.bytes.truncate(end);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Frame, &[u8])> {
        self.frames.iter().map(|frame| (frame, &self.bytes[frame.bytes.clone()]))
    }

    /// The memory that it fills.
    pub fn weight(&self) -> usize {
        self.bytes.len() + self.frames.len() * size_of::<Frame>()
    }
}
