//! Cuts a file into records.

use super::descriptor::{Segment, WORD_BYTES};
use super::framing::CARRIAGE_RETURN;
use super::{Batch, Frame, Framing, InputFile, Part, Recfm};
use crate::codec::Family;
use crate::copybook::MAX_RECORD_BYTES;
use crate::error::{DataError, Error, Hex, Result};

const READ_BYTES: usize = 256 << 10;
const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
const END_OF_FILE_MARK: &[u8] = b"\x1A";

/// Works a record's length out from its first bytes, in a file with no length words.
pub type Measure<'a> = Box<dyn FnMut(&[u8]) -> Result<usize, String> + Send + 'a>;

/// The file, with a look ahead that stops short of its trailer bytes.
struct Window<'a> {
    file: &'a mut InputFile,
    buffer: Vec<u8>,
    unread: std::ops::Range<usize>,
    /// The position of the first unread byte in the file.
    offset: u64,
    trailer_bytes: usize,
    ended: bool,
}

impl Window<'_> {
    /// At least `len` bytes, unless the file ends first.
    #[inline]
    fn peek(&mut self, len: usize) -> Result<&[u8]> {
        if self.unread.len() < len + self.trailer_bytes && !self.ended {
            self.refill(len + self.trailer_bytes)?;
        }
        Ok(&self.buffer[self.unread.start..]
            [..self.unread.len().saturating_sub(self.trailer_bytes)])
    }

    fn refill(&mut self, len: usize) -> Result<()> {
        self.buffer.copy_within(self.unread.clone(), 0);
        self.buffer.resize(self.buffer.len().max(len + READ_BYTES), 0);
        self.unread =
            0..self.unread.len() + self.file.fill(&mut self.buffer[self.unread.len()..])?;
        self.ended = self.unread.end < self.buffer.len();
        Ok(())
    }

    /// Takes `len` bytes that were peeked at.
    #[inline]
    fn take(&mut self, len: usize) -> &[u8] {
        self.unread.start += len;
        self.offset += len as u64;
        &self.buffer[self.unread.start - len..self.unread.start]
    }
}

/// A batch is full when it reaches either of these.
#[derive(Clone, Copy)]
struct Limit {
    weight: usize,
    records: usize,
    /// Length words may stay between the records' bytes.
    leaves_words: bool,
}

pub struct Deframer<'a> {
    window: Window<'a>,
    framing: &'a Framing,
    measure: Option<Measure<'a>>,
    /// Frames get the notes that are needed to write the same file again.
    with_notes: bool,
    records: u64,
    /// What is left of the block being read.
    block_left: usize,
    /// The latest records, any of which may turn out to be a trailer.
    held: Batch,
    /// An error that is due after the records before it.
    failure: Option<Error>,
    /// The error was that the file ended too soon.
    pub cut_off: bool,
    started: bool,
    finished: bool,
}

impl<'a> Deframer<'a> {
    pub fn new(
        file: &'a mut InputFile,
        framing: &'a Framing,
        measure: Option<Measure<'a>>,
        with_notes: bool,
    ) -> Self {
        Self {
            window: Window {
                file,
                buffer: Vec::new(),
                unread: 0..0,
                offset: 0,
                trailer_bytes: framing.trailer_bytes,
                ended: false,
            },
            framing,
            measure,
            with_notes,
            records: 0,
            block_left: 0,
            held: Batch::default(),
            failure: None,
            cut_off: false,
            started: false,
            finished: false,
        }
    }

    /// The bytes read so far, and in all if that is known.
    pub fn progress(&self) -> (u64, Option<u64>) {
        (
            self.window.offset,
            if self.finished { Some(self.window.offset) } else { self.window.file.len() },
        )
    }

    /// Replaces `batch` with about `weight` bytes of records. False at the end of the file.
    pub fn next_batch(&mut self, batch: &mut Batch, weight: usize) -> Result<bool> {
        self.next_up_to(batch, Limit { weight, records: usize::MAX, leaves_words: false })
    }

    /// Fills the batch with about `records` records, or fewer if they are longer than the framing's. To be
    /// quick, it leaves gaps between them, which [`Batch::close_gaps`] removes.
    pub fn next_records(&mut self, batch: &mut Batch, records: usize) -> Result<bool> {
        let weight = records * (self.framing.record_len + size_of::<Frame>());
        self.next_up_to(batch, Limit { weight, records, leaves_words: true })
    }

    fn next_up_to(&mut self, batch: &mut Batch, limit: Limit) -> Result<bool> {
        batch.clear();
        self.held.iter().for_each(|(frame, record)| batch.push(record, frame.clone()));
        self.held.clear();
        if !self.finished {
            self.failure = self.fill(batch, limit).err();
            self.finished |= self.failure.is_some();
        }
        if batch.frames.is_empty() { self.failure.take().map_or(Ok(false), Err) } else { Ok(true) }
    }

    fn fill(&mut self, batch: &mut Batch, limit: Limit) -> Result<()> {
        let Limit { weight, records, leaves_words } = limit;
        if !std::mem::replace(&mut self.started, true) {
            self.read_start(batch)?;
        }
        let trailers = self.framing.skip_trailer;
        let enough = batch.frames.len() + trailers + 1;
        while batch.weight() < weight && batch.frames.len() < records || batch.frames.len() < enough
        {
            if self.framing.is_plain() && self.measure.is_none() && self.read_run(batch, weight)? {
                continue;
            }
            if leaves_words && self.read_worded_run(batch, limit)? {
                continue;
            }
            let start = batch.bytes.len();
            let Some(mut frame) = self.read_record(&mut batch.bytes)? else {
                return self.read_end(batch);
            };
            frame.bytes = start..batch.bytes.len();
            frame.index = self.records;
            if self.records < self.framing.skip_header as u64 {
                frame.part = Part::Skipped;
            }
            batch.frames.push(frame);
            self.records += 1;
        }
        for frame in batch.frames.drain(batch.frames.len() - trailers..) {
            self.held.push(&batch.bytes[frame.bytes.clone()], frame);
        }
        Ok(())
    }

    /// Takes at once the whole records that are at hand, up to `weight`. False if there is none.
    fn read_run(&mut self, batch: &mut Batch, weight: usize) -> Result<bool> {
        let len = self.framing.record_len;
        let start = batch.bytes.len();
        let offset = self.window.offset;
        let wanted = weight.saturating_sub(batch.weight()).div_ceil(len + size_of::<Frame>());
        let count = wanted.min(self.window.peek(len)?.len() / len);
        batch.bytes.extend_from_slice(self.window.take(count * len));
        batch.frames.extend((0..count).map(|at| Frame {
            bytes: start + at * len..start + (at + 1) * len,
            index: self.records + at as u64,
            offset: offset + (at * len) as u64,
            ..Frame::default()
        }));
        self.records += count as u64;
        Ok(count > 0)
    }

    /// Takes at once the whole records with length words that are at hand, words and all. False if
    /// there is none, or the next needs a closer look.
    fn read_worded_run(&mut self, batch: &mut Batch, limit: Limit) -> Result<bool> {
        let most = match self.framing.recfm {
            _ if self.records < self.framing.skip_header as u64 => return Ok(false),
            Recfm::F | Recfm::Text => return Ok(false),
            Recfm::V => limit.weight,
            Recfm::Vb | Recfm::Vbs => self.block_left,
        };
        let offset = self.window.offset;
        let ahead = self.window.peek(WORD_BYTES)?;
        let ahead = &ahead[..ahead.len().min(most)];
        let start = batch.bytes.len();
        let mut end = 0;
        while batch.frames.len() < limit.records
            && let Some(word) = ahead[end..].first_chunk()
            && let Some((len, Segment::Whole)) = self.framing.length_word.read(*word)
            && end + WORD_BYTES + len <= ahead.len()
        {
            let data = end + WORD_BYTES;
            end = data + len;
            batch.frames.push(Frame {
                bytes: start + data..start + end,
                index: self.records,
                offset: offset + data as u64,
                ..Frame::default()
            });
            self.records += 1;
        }
        batch.bytes.extend_from_slice(self.window.take(end));
        self.block_left = self.block_left.saturating_sub(end);
        Ok(end > 0)
    }

    fn read_start(&mut self, batch: &mut Batch) -> Result<()> {
        let len = self.framing.header_bytes;
        self.require(len, "the header")?;
        let is_text = self.framing.recfm == Recfm::Text && self.framing.family == Family::Ascii;
        let marked = is_text
            && self.window.peek(len + BYTE_ORDER_MARK.len())?[len..].starts_with(BYTE_ORDER_MARK);
        self.take_loose(len + if marked { BYTE_ORDER_MARK.len() } else { 0 }, batch);
        Ok(())
    }

    fn read_end(&mut self, batch: &mut Batch) -> Result<()> {
        self.finished = true;
        let Framing { skip_header, skip_trailer, trailer_bytes, .. } = *self.framing;
        if self.records < (skip_header + skip_trailer) as u64
            || self.window.unread.len() < trailer_bytes
        {
            return Err(DataError::new(
                self.window.file.name(),
                "the file is too short for its header and trailer",
            )
            .help("check that it is the right file, and that all of it came".to_owned())
            .into());
        }
        batch
            .frames
            .iter_mut()
            .rev()
            .take(skip_trailer)
            .for_each(|frame| frame.part = Part::Skipped);
        self.take_loose(self.window.unread.len(), batch);
        Ok(())
    }

    fn take_loose(&mut self, len: usize, batch: &mut Batch) {
        if len > 0 {
            let frame = Frame {
                part: Part::Loose,
                index: self.records,
                offset: self.window.offset,
                ..Frame::default()
            };
            batch.push(self.window.take(len), frame);
        }
    }

    fn error(&self, problem: impl Into<String>) -> DataError {
        DataError::new(self.window.file.name(), problem).at(self.records, self.window.offset)
    }

    #[inline]
    fn require(&mut self, len: usize, what: &str) -> Result<()> {
        let there = self.window.peek(len)?.len();
        if there < len {
            self.cut_off = true;
            return Err(self
                .error(format!("{what} is cut off after {there} of its {len} bytes"))
                .into());
        }
        Ok(())
    }

    /// Appends the next record to `out`.
    #[inline]
    fn read_record(&mut self, out: &mut Vec<u8>) -> Result<Option<Frame>> {
        if self.block_left == 0 && self.window.peek(1)?.is_empty() {
            return Ok(None);
        }
        match self.framing.recfm {
            Recfm::F => self.read_bare(out).map(Some),
            Recfm::Text => self.read_line(out),
            Recfm::V | Recfm::Vb | Recfm::Vbs => self.read_segments(out).map(Some),
        }
    }

    #[inline]
    fn read_bare(&mut self, out: &mut Vec<u8>) -> Result<Frame> {
        let mut len = self.framing.record_len;
        if let Some(measure) = &mut self.measure {
            let start = self.window.peek(len)?;
            let measured = measure(&start[..len.min(start.len())]);
            let near_end = start.len() < len;
            self.cut_off = near_end && measured.is_err();
            len = measured.map_err(|problem| self.error(problem))?;
        }
        self.require(len, "the last record")?;
        let offset = self.window.offset;
        out.extend_from_slice(self.window.take(len));
        Ok(Frame { offset, ..Frame::default() })
    }

    fn read_line(&mut self, out: &mut Vec<u8>) -> Result<Option<Frame>> {
        let mut wanted = END_OF_FILE_MARK.len() + 1;
        let (len, ended_len) = loop {
            let ahead = self.window.peek(wanted)?;
            match self.framing.find_line_end(ahead) {
                Some(end) => {
                    break (end - usize::from(ahead[..end].ends_with(&[CARRIAGE_RETURN])), end + 1);
                }
                None if ahead == END_OF_FILE_MARK => return Ok(None),
                None if ahead.len() < wanted || ahead.len() > MAX_RECORD_BYTES => {
                    break (ahead.len(), ahead.len());
                }
                None => wanted = ahead.len() + 1,
            }
        };
        if len > MAX_RECORD_BYTES {
            return Err(self
                .error(format!("no line end comes within {MAX_RECORD_BYTES} bytes"))
                .into());
        }
        let mut frame = Frame { offset: self.window.offset, ..Frame::default() };
        let (line, line_end) = self.window.take(ended_len).split_at(len);
        out.extend_from_slice(line);
        out.resize(out.len() + self.framing.record_len.saturating_sub(len), self.framing.space());
        if self.with_notes {
            let cut = (len < self.framing.record_len).then(|| format!("cut:{len}"));
            let odd_end = (line_end != self.framing.line_end_bytes())
                .then(|| format!("line-end:{}", Hex(line_end)));
            frame.note = cut.into_iter().chain(odd_end).collect::<Vec<_>>().join(" ");
        }
        Ok(Some(frame))
    }

    fn peek_word(&mut self, what: &str) -> Result<[u8; WORD_BYTES]> {
        self.require(WORD_BYTES, what)?;
        Ok(*self.window.peek(WORD_BYTES)?.first_chunk().expect("it was required"))
    }

    /// Reads a block's word if one is due, and returns its letter for the note.
    fn enter_block(&mut self) -> Result<&'static str> {
        if self.framing.recfm == Recfm::V || self.block_left > 0 {
            return Ok("");
        }
        let word = self.peek_word("a block's length word")?;
        let Some((len, extended)) =
            self.framing.length_word.read_block(word).filter(|(len, _)| *len >= WORD_BYTES)
        else {
            let error =
                self.error("this is not a block's length word (BDW)").detail("found", Hex(&word));
            return Err(error
                .detail("expected", "a length of 8 or more, then two zero bytes")
                .into());
        };
        self.window.take(WORD_BYTES);
        self.block_left = len;
        Ok(if extended { "B" } else { "b" })
    }

    fn read_segments(&mut self, out: &mut Vec<u8>) -> Result<Frame> {
        let start = out.len();
        let recfm = self.framing.recfm;
        let mut first_offset = None;
        let mut pieces = Vec::new();
        loop {
            let block = self.enter_block()?;
            let word = self.peek_word("a record's length word")?;
            let bad = |problem: &str| self.error(problem).detail("found", Hex(&word));
            let Some((len, segment)) = self.framing.length_word.read(word) else {
                let expected = "a length of 4 or more, then two zero bytes";
                return Err(bad("this is not a record's length word (RDW)")
                    .detail("expected", expected)
                    .into());
            };
            let problem = match segment {
                _ if recfm != Recfm::V && WORD_BYTES + len > self.block_left => {
                    "the record runs past the end of its block"
                }
                Segment::First | Segment::Middle | Segment::Last if recfm != Recfm::Vbs => {
                    "this word starts a segment of a spanned record"
                }
                Segment::Whole | Segment::First if first_offset.is_some() => {
                    "a record starts before the last one has ended"
                }
                Segment::Middle | Segment::Last if first_offset.is_none() => {
                    "this segment goes on with a record that did not start"
                }
                _ if out.len() - start + len > MAX_RECORD_BYTES
                    || pieces.len() > MAX_RECORD_BYTES =>
                {
                    "the record is longer than 1 MiB, the limit"
                }
                _ => "",
            };
            if !problem.is_empty() {
                return Err(bad(problem).into());
            }
            self.window.take(WORD_BYTES);
            self.require(len, "the last record")?;
            let offset = *first_offset.get_or_insert(self.window.offset);
            out.extend_from_slice(self.window.take(len));
            self.block_left = self.block_left.saturating_sub(WORD_BYTES + len);
            if self.with_notes && (segment != Segment::Whole || !block.is_empty()) {
                pieces.push(format!("{block}{len}"));
            }
            if matches!(segment, Segment::Whole | Segment::Last) {
                let note = if pieces.is_empty() {
                    String::new()
                } else {
                    format!("segments:{}", pieces.join(","))
                };
                return Ok(Frame { offset, note, ..Frame::default() });
            }
        }
    }
}
