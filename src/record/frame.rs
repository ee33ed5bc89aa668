//! Puts records into a file's framing.

use super::descriptor::{MAX_LEN, Segment, WORD_BYTES};
use super::framing::CARRIAGE_RETURN;
use super::{Batch, Framing, LengthWord, Part, Recfm};
use crate::error::unhex;

/// Half a track of a 3390 disk, which is what z/OS chooses.
const USUAL_BLOCK_BYTES: usize = 27_998;
/// Bounds the memory of one block, which is held until its length is known.
const MAX_EXTENDED_BLOCK_BYTES: usize = 16 << 20;

/// A [`Frame`](super::Frame)'s note, parsed.
#[derive(Default)]
struct Note {
    /// Each segment's length, and whether it starts a block: an extended one if true.
    segments: Vec<(usize, Option<bool>)>,
    /// Trailing spaces are cut, down to this length.
    cut: Option<usize>,
    line_end: Option<Vec<u8>>,
}

impl Note {
    fn parse(text: &str) -> Option<Self> {
        let mut note = Self::default();
        for word in text.split_whitespace() {
            match word.split_once(':')? {
                ("cut", len) => note.cut = Some(len.parse().ok()?),
                ("line-end", hex) => note.line_end = Some(unhex(hex)?),
                ("segments", list) => {
                    let segment = |piece: &str| {
                        let block = piece.starts_with(['b', 'B']).then(|| piece.starts_with('B'));
                        Some((
                            piece[usize::from(block.is_some())..].parse::<u16>().ok()?.into(),
                            block,
                        ))
                    };
                    note.segments = list.split(',').map(segment).collect::<Option<_>>()?;
                }
                _ => return None,
            }
        }
        Some(note)
    }
}

pub struct Framer<'a> {
    framing: &'a Framing,
    /// The data of the open block, its largest size, and whether its word is extended.
    block: Vec<u8>,
    capacity: usize,
    extended: bool,
    /// The last line had no end, as only a file's last line may.
    line_is_open: bool,
}

impl<'a> Framer<'a> {
    pub fn new(framing: &'a Framing) -> Self {
        Self { framing, block: Vec::new(), capacity: 0, extended: false, line_is_open: false }
    }

    /// Whether `record` can be written with `note`. It must be asked before it is.
    pub fn check(framing: &Framing, record: &[u8], note: &str) -> Result<(), String> {
        let parsed =
            Note::parse(note).ok_or_else(|| format!("`{note}` is not a note on framing"))?;
        let most = match framing.recfm {
            Recfm::Text => {
                let ends_ambiguously = record.ends_with(&[CARRIAGE_RETURN])
                    && parsed.line_end.is_none()
                    && framing.line_end_bytes().len() == 1;
                if framing.find_line_end(record).is_some() || ends_ambiguously {
                    return Err("the record holds a line-end byte, so it cannot be written as a line of text".into());
                }
                usize::MAX
            }
            Recfm::F | Recfm::Vbs => usize::MAX,
            Recfm::V => framing.length_word.max_data_len(),
            Recfm::Vb => (framing.length_word.max_data_len() - WORD_BYTES)
                .min(framing.block_bytes.map_or(usize::MAX, |len| len - 2 * WORD_BYTES)),
        };
        if record.len() > most {
            return Err(format!(
                "the record has {} bytes, and its length word or block has room for {most}; use --recfm vbs",
                record.len()
            ));
        }
        Ok(())
    }

    pub fn write_batch(&mut self, batch: &Batch, out: &mut Vec<u8>) {
        for (frame, record) in batch.iter() {
            if frame.part == Part::Loose {
                self.finish(out);
                out.extend_from_slice(record);
            } else {
                self.write(record, &frame.note, out);
            }
        }
    }

    #[inline]
    pub fn write(&mut self, record: &[u8], note: &str, out: &mut Vec<u8>) {
        let note = || Note::parse(note).unwrap_or_default();
        match self.framing.recfm {
            Recfm::F => out.extend_from_slice(record),
            Recfm::V => {
                out.extend(self.framing.length_word.write(record.len(), Segment::Whole));
                out.extend_from_slice(record);
            }
            Recfm::Vb | Recfm::Vbs => self.write_blocked(record, &note().segments, out),
            Recfm::Text => self.write_line(record, note(), out),
        }
    }

    fn write_line(&mut self, record: &[u8], note: Note, out: &mut Vec<u8>) {
        let usual_end = self.framing.line_end_bytes();
        if self.line_is_open {
            out.extend_from_slice(usual_end);
        }
        let filled = record
            .iter()
            .rposition(|&byte| byte != self.framing.space())
            .map_or(0, |last| last + 1);
        out.extend_from_slice(
            &record[..note.cut.map_or(record.len(), |cut| cut.clamp(filled, record.len()))],
        );
        let line_end = note.line_end.as_deref().unwrap_or(usual_end);
        out.extend_from_slice(line_end);
        self.line_is_open = line_end.is_empty();
    }

    /// `noted` is how the record was cut before. That holds unless its length has changed.
    fn write_blocked(&mut self, record: &[u8], noted: &[(usize, Option<bool>)], out: &mut Vec<u8>) {
        let spans = self.framing.recfm == Recfm::Vbs;
        let as_noted = spans && noted.iter().map(|(len, _)| len).sum::<usize>() == record.len();
        let mut noted = noted.iter().take(if as_noted { usize::MAX } else { 1 }).peekable();
        let mut rest = record;
        let mut is_first = true;
        loop {
            let (wanted, block) = noted.next().map_or((rest.len(), None), |&(len, block)| {
                (if as_noted { len } else { rest.len() }, block)
            });
            if let Some(extended) = block {
                self.open(
                    if extended { MAX_EXTENDED_BLOCK_BYTES } else { i16::MAX as usize },
                    extended,
                    out,
                );
            }
            let least = if spans { wanted.min(1) } else { wanted };
            if self.block.len() + WORD_BYTES + least > self.capacity {
                let len = self
                    .framing
                    .block_bytes
                    .unwrap_or(USUAL_BLOCK_BYTES)
                    .max(2 * WORD_BYTES + least);
                self.open(len, len > MAX_LEN, out);
            }
            let room = (self.capacity - self.block.len() - WORD_BYTES)
                .min(self.framing.length_word.max_data_len());
            let piece = rest
                .split_off(..wanted.min(room).min(rest.len()))
                .expect("it is within the record");
            let is_last = rest.is_empty() && noted.peek().is_none();
            let segment = match (is_first, is_last) {
                (true, true) => Segment::Whole,
                (true, false) => Segment::First,
                (false, false) => Segment::Middle,
                (false, true) => Segment::Last,
            };
            self.block.extend(self.framing.length_word.write(piece.len(), segment));
            self.block.extend_from_slice(piece);
            if is_last {
                return;
            }
            is_first = false;
        }
    }

    /// Starts a block of at most `len` bytes, its word included.
    fn open(&mut self, len: usize, extended: bool, out: &mut Vec<u8>) {
        self.finish(out);
        // Only IBM's word has an extended kind; the others use all their sixteen bits.
        let word = self.framing.length_word;
        self.extended = extended && word == LengthWord::default();
        self.capacity = if word == LengthWord::default() {
            len - WORD_BYTES
        } else {
            (len - WORD_BYTES).min(word.max_data_len())
        };
    }

    /// Writes the open block.
    pub fn finish(&mut self, out: &mut Vec<u8>) {
        if !self.block.is_empty() {
            out.extend(if self.extended {
                LengthWord::write_extended_block(self.block.len())
            } else {
                self.framing.length_word.write(self.block.len(), Segment::Whole)
            });
            out.append(&mut self.block);
        }
        self.capacity = 0;
    }
}
