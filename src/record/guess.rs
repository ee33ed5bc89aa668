//! Guesses a file's framing from its first bytes.

use super::Sample;
use super::descriptor::{MAX_LEN, Segment, WORD_BYTES};
use super::{Batch, Deframer, Framing, InputFile, LengthWord, Measure, Recfm};
use crate::codec::{CodePage, Family};

impl Sample {
    /// The records under `framing`, and whether it accounts for all the bytes. A record that the
    /// sample itself cuts off is no fault.
    pub fn records(&self, framing: &Framing, measure: Option<Measure>) -> (Batch, bool) {
        let mut framing = framing.clone();
        if !self.is_whole() {
            framing.skip_trailer = 0;
            framing.trailer_bytes = 0;
        }
        let mut file = InputFile::from_bytes(self.bytes.clone());
        let mut deframer =
            Deframer::new(&mut file, &framing, measure.map(|measure| measure as _), false);
        let mut batch = Batch::default();
        let read = deframer.next_batch(&mut batch, 16 * self.bytes.len() + (1 << 16));
        let sound = read.and_then(|_| deframer.next_batch(&mut Batch::default(), 0)).is_ok();
        if framing.recfm == Recfm::Text && !self.is_whole() {
            batch.frames.pop();
        }
        (batch, sound || deframer.cut_off && !self.is_whole())
    }

    /// A framing whose length words lead from one record to the next all through the sample, or
    /// through at least three records and up to a last one that is cut off.
    pub fn length_words(&self) -> Option<Framing> {
        let first = *self.bytes.first_chunk::<WORD_BYTES>()?;
        let starts_well = |word: &LengthWord| {
            word.read_block(first).is_some()
                || word.read(first).is_some_and(|(_, segment)| segment == Segment::Whole)
        };
        let usual = Framing::new(Recfm::V, 0, &CodePage::default());
        let mut candidates = LengthWord::all().filter(starts_well).flat_map(|length_word| {
            [Recfm::Vb, Recfm::Vbs, Recfm::V].map(|recfm| Framing {
                recfm,
                length_word,
                ..usual.clone()
            })
        });
        let unbounded = Self { file_len: None, ..self.clone() };
        candidates.find(|framing| {
            let (batch, sound) = unbounded.records(framing, None);
            let filled = batch.frames.iter().filter(|frame| !frame.bytes.is_empty()).count();
            sound
                && 2 * filled > batch.frames.len()
                && (filled >= 3 || self.is_whole() && self.records(framing, None).1)
        })
    }

    /// The length of the line end that follows each record of `record_len` bytes, if one does.
    pub fn line_end_after(&self, record_len: usize, least_lines: usize) -> Option<usize> {
        let every = |stride: usize, end: &[u8]| {
            let mut lines = self.bytes.chunks_exact(stride);
            lines.len() >= least_lines && lines.all(|line| line.ends_with(end))
        };
        let ends: [&[u8]; 5] = [b"\r\n", b"\x0D\x25", b"\n", b"\x15", b"\x25"];
        ends.into_iter()
            .find(|end| every(record_len + end.len(), end) && !every(record_len, end))
            .map(<[u8]>::len)
    }

    /// Whether it is lines of printable characters.
    pub fn is_text(&self, family: Family) -> bool {
        let (ends, lowest): (&[u8], u8) =
            if family == Family::Ebcdic { (b"\x15\x25", 0x40) } else { (b"\n", b' ') };
        let printable =
            |byte: &u8| *byte >= lowest || ends.contains(byte) || b"\r\t\x1A".contains(byte);
        self.bytes.iter().any(|byte| ends.contains(byte)) && self.bytes.iter().all(printable)
    }

    /// The shortest distance at which the bytes' pattern clearly repeats.
    pub fn record_len(&self) -> Option<usize> {
        const MOST_MARKS: usize = 1500;
        let bytes = &self.bytes;
        let kinds: Vec<u8> = bytes.iter().map(|&byte| kind_of(byte)).collect();
        // Runs of padding match at any distance, so only the places where something changes count.
        let changes = |of: &[u8]| {
            (1..of.len() / 2)
                .filter(|&at| of[at] != of[at - 1])
                .take(MOST_MARKS)
                .collect::<Vec<_>>()
        };
        let marked = [(changes(&kinds), &kinds), (changes(bytes), bytes)];
        let score = |distance: usize| {
            let share = |(marks, of): &(Vec<usize>, &Vec<u8>)| {
                let repeats = marks
                    .iter()
                    .filter(|&&at| of[at - 1..=at] == of[at + distance - 1..=at + distance]);
                repeats.count() as f64 / marks.len().max(1) as f64
            };
            marked.iter().map(share).sum::<f64>() / 2.0
        };
        let scores: Vec<_> = (2..=MAX_LEN.min(bytes.len() / 2))
            .map(|distance| (distance, score(distance)))
            .collect();
        let best = scores.iter().map(|(_, score)| *score).fold(0.0, f64::max);
        let usual = scores.iter().map(|(_, score)| score).sum::<f64>() / scores.len().max(1) as f64;
        let good = |&&(_, score): &&(usize, f64)| {
            best > 2.0 * usual && score > usual + 0.6 * (best - usual)
        };
        let divides = |&&(distance, _): &&(usize, f64)| {
            self.file_len.is_some_and(|len| len.is_multiple_of(distance as u64))
        };
        let shortest = scores.iter().find(good)?;
        // A table repeats too, but only the record's own length divides the file's.
        let dividing = scores
            .iter()
            .filter(good)
            .find(divides)
            .filter(|(distance, _)| !distance.is_multiple_of(shortest.0));
        let &(len, score) = dividing.unwrap_or(shortest);
        // Records of several types repeat less well from one to the next than over longer stretches.
        let is_part = |&&(part, part_score): &&(usize, f64)| {
            len.is_multiple_of(part) && part_score > usual + 0.5 * (score - usual)
        };
        Some(scores.iter().find(is_part)?.0)
    }
}

fn kind_of(byte: u8) -> u8 {
    match byte {
        0x00 | 0x20 | 0x40 => byte,
        0x30..=0x39 | 0xF0..=0xF9 => 1,
        0xC0..=0xE9 | 0x41..=0x5A => 2,
        0x81..=0xA9 | 0x61..=0x7A => 3,
        _ => 4,
    }
}

impl Framing {
    /// The flags that ask for this framing's format and length word.
    pub fn flags(&self) -> String {
        let names = self.length_word.names();
        let word = if names.is_empty() {
            String::new()
        } else {
            format!(" --length-word {}", names.join(","))
        };
        format!("--recfm {}{word}", format!("{:?}", self.recfm).to_lowercase())
    }
}
