//! The walk through one range: from stop to stop, with every lane's buffer at hand.

use super::Tally;
use super::buffer::{Buffer, Held, Selection};
use super::cursors::is_below;
use super::range::Merge;
use crate::error::{Error, Result, grouped};
use crate::record::{Gather, Origin, Rejection};

/// Works on the buffers at each stop of a pass.
pub trait Visitor: Sync {
    /// How many streams of its own it writes.
    fn channels(&self) -> usize;

    /// Calls [`Walk::next_key`] until that is false.
    fn visit<'a>(&'a self, walk: &mut Walk<'a, '_>) -> Result<()>;
}

/// A pass that only merges.
impl Visitor for () {
    fn channels(&self) -> usize {
        0
    }

    fn visit(&self, walk: &mut Walk) -> Result<()> {
        while walk.next_key()? {}
        Ok(())
    }
}

pub struct Walk<'a, 'g> {
    /// How many ranges come before this one.
    pub number: u64,
    merges: Vec<Merge<'a>>,
    out: Gather<'g>,
    stop: Vec<u64>,
    /// The lanes that the pass has stopped for.
    stopped: Vec<usize>,
    /// Whether each lane's buffer holds the current key. The others are filled when they are asked for.
    filled: Vec<bool>,
    max_records: usize,
    /// How many more records the current key may have.
    room: usize,
}

impl<'a, 'g> Walk<'a, 'g> {
    pub(super) fn new(
        number: u64,
        merges: Vec<Merge<'a>>,
        out: Gather<'g>,
        max_records: usize,
    ) -> Self {
        let filled = vec![false; merges.len()];
        Self {
            number,
            merges,
            out,
            stop: Vec::new(),
            stopped: Vec::new(),
            filled,
            max_records,
            room: 0,
        }
    }

    /// Writes the buffers out, and moves to the next common key at which some lane stops.
    pub fn next_key(&mut self) -> Result<bool> {
        for (merge, filled) in self.merges.iter_mut().zip(&mut self.filled) {
            if std::mem::take(filled) {
                merge.flush(&mut self.out)?;
            }
        }
        while self.find_stop() {
            if !self.drop_erased() {
                self.room = self.max_records;
                for at in 0..self.stopped.len() {
                    self.fill(self.stopped[at])?;
                }
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Drops what the feeds have for the current key if that is erased, and says whether they had anything.
    #[inline]
    fn drop_erased(&mut self) -> bool {
        let Self { merges, stopped, stop, .. } = self;
        stopped.iter().find_map(|&lane| merges[lane].is_erased(stop)) == Some(true)
            && stopped.iter().filter(|&&lane| merges[lane].drop_erased(stop)).count() > 0
    }

    /// Finds the next common key at which lanes stop, and which do.
    #[inline(always)]
    fn find_stop(&mut self) -> bool {
        for lane in 0..self.merges.len() {
            if self.merges[lane].skips() {
                self.skip_unchanged(lane);
            }
        }
        let mut lowest: Option<&[u64]> = None;
        self.stopped.clear();
        for (lane, merge) in self.merges.iter().enumerate() {
            let Some(next) = merge.next_stop() else { continue };
            match lowest {
                Some(lowest) if is_below(lowest, next) => continue,
                Some(lowest) if is_below(next, lowest) => self.stopped.clear(),
                _ => {}
            }
            lowest = Some(next);
            self.stopped.push(lane);
        }
        let Some(lowest) = lowest else { return false };
        self.stop.clear();
        lowest.iter().for_each(|&word| self.stop.push(word));
        true
    }

    fn skip_unchanged(&mut self, lane: usize) {
        let (before, rest) = self.merges.split_at_mut(lane);
        let (merge, after) = rest.split_first_mut().expect("it is one of them");
        let others = before.iter().chain(&*after).filter(|_| merge.looked_into);
        let bound = others.filter_map(Merge::next_stop).min();
        merge.skip_unchanged(bound);
    }

    fn fill(&mut self, lane: usize) -> Result<()> {
        self.filled[lane] = true;
        let merge = &mut self.merges[lane];
        if merge.is_behind(&self.stop) {
            merge.carry(Some(&self.stop), &mut self.out)?;
        }
        if merge.fill(&self.stop, &mut self.room)? { Ok(()) } else { Err(self.overflow()) }
    }

    /// Carries what lies after the last stop, and returns each lane's counts.
    pub(super) fn finish(mut self) -> Result<Vec<Tally>> {
        let finish = |merge: &mut Merge| merge.carry(None, &mut self.out).map(|()| merge.tally());
        self.merges.iter_mut().map(finish).collect()
    }

    /// The current common key.
    pub fn key(&self) -> &[u64] {
        &self.stop
    }

    /// False if the lane has nothing here that the pass stops for, and nothing inserted.
    #[inline]
    pub fn is_filled(&self, lane: usize) -> bool {
        self.filled[lane]
    }

    #[inline]
    pub fn buffer(&mut self, lane: usize) -> Result<&mut Buffer<'a>> {
        if !self.filled[lane] {
            self.fill(lane)?;
        }
        let buffer = self.merges[lane].whole_buffer();
        buffer.close_gap();
        Ok(buffer)
    }

    /// The selected records of a filled lane, if they lie together and so need no buffer.
    #[inline]
    pub fn together(&self, lane: usize, selection: Selection) -> Option<&'a [u8]> {
        self.merges[lane].together(selection)
    }

    /// The record last inserted into a lane, if further inserts may be copied over it.
    #[cfg(feature = "jit")]
    #[inline]
    pub fn live(&mut self, lane: usize) -> Option<super::Live<'_>> {
        self.merges[lane].live()
    }

    /// Counts the inserts that were copied over a lane's live records.
    #[cfg(feature = "jit")]
    pub fn count_overwrites(&mut self, lane: usize, count: u64) {
        let tally = &mut self.merges[lane].buffer.tally;
        tally.inserted += count;
        tally.duplicates += count;
    }

    /// Adds a record to a lane's buffer. An error in the record itself names no file.
    pub fn insert(&mut self, lane: usize, record: &[u8]) -> Result<()> {
        self.buffer(lane)?;
        let added = usize::from(self.merges[lane].insert(record, &self.stop)?);
        self.room = self.room.checked_sub(added).ok_or_else(|| self.overflow())?;
        Ok(())
    }

    /// Takes a record of the feed out of a lane's buffer again, and returns all that went with it.
    pub fn reject(&mut self, lane: usize, held: Held<'a>) -> Result<Vec<Held<'a>>> {
        self.merges[lane].reject(held)
    }

    /// A record that some feed has for the current key, with its lane.
    pub fn fed(&self) -> Option<(usize, &'a [u8])> {
        self.merges.iter().enumerate().find_map(|(lane, merge)| Some((lane, merge.fed()?.lent()?)))
    }

    /// The file that a record of a lane came from, and how many come before it there.
    pub fn locate(&self, lane: usize, held: Held) -> Option<(&'a Origin, u64)> {
        self.merges[lane].locate(held)
    }

    /// Writes to one of the visitor's own streams.
    #[inline]
    pub fn emit(&mut self, channel: usize, record: &[u8]) -> Result<()> {
        self.out.write(channel, record, record.len())
    }

    pub fn report_rejection(&mut self, channel: usize, rejection: Rejection) -> Result<()> {
        self.out.reject(channel, rejection)
    }

    pub fn trace(&mut self, line: &str) -> Result<()> {
        self.out.trace(line)
    }

    /// Writes out what has been emitted, once the earlier ranges have.
    pub fn flush(&mut self) -> Result<()> {
        self.out.flush()
    }

    #[cold]
    fn overflow(&self) -> Error {
        let shown = |merge: &Merge| Some(merge.rules.key.show_common(merge.first_record()?));
        let key = self.merges.iter().find_map(shown).unwrap_or_default();
        let limit = grouped(self.max_records as u64);
        let way_out = "check that the common key is right, or raise `max_buffer_records` under [repository] in keyroll.toml";
        Error::refused(
            format!(
                "the common key {key} has more than {limit} records, the limit of one key's buffer"
            ),
            way_out.to_owned(),
        )
    }
}
