//! One lane's merge within one range: it carries records up to a key, fills its buffer there, and
//! flushes it.

use super::buffer::Standing;
use super::buffer::{Buffer, Conflict, Entry, Held, Outcome, Selection};
use super::cursors::{Cursors, is_below};
use super::order::Inspector;
use super::part::Part;
use super::unchanged::Skipper;
use super::{Feed, Keep, Kind, Rules, Slot, Tally};

use crate::error::{DataError, Result};
use crate::record::{Gather, Origin};

/// After this many records in a row from one input, it pays to search for the end of the run.
const RUN_THRESHOLD: usize = 8;

pub struct Merge<'a> {
    pub rules: &'a Rules,
    keep: Keep,
    feed: Option<(&'a Feed, Slot)>,
    parts: Vec<Part<'a>>,
    /// The parts that the pass stops for.
    stopping: Vec<usize>,
    /// Whether the lane is only consulted, and so writes and counts nothing.
    only_consults: bool,
    /// Whether it may have confirmations to write.
    has_confirmations: bool,
    /// The number of its first output stream.
    stream: usize,
    cursors: Cursors<'a>,
    skipper: Option<Skipper<'a>>,
    /// Whether other lanes' stops may need its records.
    pub looked_into: bool,
    pub buffer: Buffer<'a>,
    /// The current key's events, while they lie together in one input and the buffer is not needed.
    run: Option<Run<'a>>,
}

#[derive(Clone, Copy)]
struct Run<'a> {
    records: &'a [u8],
    count: usize,
    outcome: Outcome,
}

impl<'a> Merge<'a> {
    pub fn new(
        rules: &'a Rules,
        keep: Keep,
        feed: Option<(&'a Feed, Slot)>,
        parts: Vec<Part<'a>>,
        stream: usize,
        looked_into: bool,
    ) -> Self {
        let mut cursors = Cursors::new(rules, parts.len());
        for (input, part) in parts.iter().enumerate().filter(|(_, part)| part.searched.is_none()) {
            cursors.refill(input, part.records);
        }
        let stopping = (0..parts.len()).filter(|&input| parts[input].stops).collect();
        let only_consults = feed.is_none()
            && parts.iter().all(|part| matches!(part.outcome, Outcome::Consulted(_)));
        let compares = |feed: &Feed| match rules.kind {
            Kind::Snapshot => feed.stamped,
            kind => kind == Kind::Current,
        };
        // A lookup needs all records of a common key, or none, to have been skipped.
        let may_skip = !looked_into || rules.key.is_all_common();
        let skips = may_skip
            && feed.is_some_and(|(feed, _)| feed.skips_unchanged && compares(feed))
            && parts.iter().all(|part| part.searched.is_none())
            && parts.iter().filter(|part| part.outcome == Outcome::New).count() == 1;
        Self {
            has_confirmations: rules.is_dated_by_feed || parts.iter().any(|part| part.confirms),
            skipper: skips.then(|| Skipper::new(rules, parts.len())),
            looked_into,
            rules,
            keep,
            feed,
            parts,
            stopping,
            only_consults,
            stream,
            cursors,
            buffer: Buffer::new(rules),
            run: None,
        }
    }

    pub fn tally(&self) -> Tally {
        self.buffer.tally
    }

    /// The next common key at which this lane needs its buffer.
    #[inline]
    pub fn next_stop(&self) -> Option<&[u64]> {
        let key = if self.stopping.len() == self.parts.len() {
            self.cursors.peek()?.1
        } else {
            self.stopping.iter().filter_map(|&input| self.cursors.key_of(input)).min()?
        };
        Some(&key[..self.rules.key.common_words])
    }

    pub fn skips(&self) -> bool {
        self.skipper.is_some()
    }

    /// Counts the next feed records as unchanged, as far as they plainly are, below `bound`.
    pub fn skip_unchanged(&mut self, bound: Option<&[u64]>) {
        let Self { skipper: Some(skipper), cursors, parts, buffer, .. } = self else { return };
        skipper
            .rests
            .iter_mut()
            .enumerate()
            .for_each(|(input, rest)| *rest = cursors.rest_of(input));
        let before = buffer.tally.unchanged;
        skipper.skip(parts, bound, &mut buffer.tally);
        if buffer.tally.unchanged > before {
            cursors.restart(&skipper.rests);
        }
    }

    /// Whether the lane's feed must not bring the common key `stop`.
    #[inline]
    pub fn is_erased(&self, stop: &[u64]) -> Option<bool> {
        Some(self.feed?.0.erased.as_ref()?.has(&self.rules.key, stop))
    }

    /// Passes over the feed's next records if they have the common key `stop`, and says whether they did.
    #[cold]
    pub fn drop_erased(&mut self, stop: &[u64]) -> bool {
        let Rules { key, record_len, .. } = self.rules;
        let mut words = key.blank_words();
        let before = self.buffer.tally.erased;
        let mut rests: Vec<_> =
            (0..self.parts.len()).map(|input| self.cursors.rest_of(input)).collect();
        for (rest, _) in
            rests.iter_mut().zip(&self.parts).filter(|(_, part)| part.outcome == Outcome::New)
        {
            let count = rest
                .chunks(*record_len)
                .take_while(|record| key.common_of(record, &mut words) == stop)
                .count();
            self.buffer.tally.erased += count as u64;
            *rest = &rest[count * record_len..];
        }
        self.cursors.restart(&rests);
        self.buffer.tally.erased > before
    }

    fn purges(&self) -> bool {
        self.keep == Keep::Live && self.rules.kind == Kind::Current && self.rules.deleted.is_some()
    }

    /// Whether the next record has a common key below `bound`.
    #[inline(always)]
    pub fn is_behind(&self, bound: &[u64]) -> bool {
        self.cursors.peek().is_some_and(|(_, key)| is_below(key, bound))
    }

    /// Moves the records whose common keys are below `bound` to the output, without the buffer.
    pub fn carry(&mut self, bound: Option<&[u64]>, out: &mut Gather) -> Result<()> {
        let supersedes = self.rules.kind.has_versions();
        let purges = self.purges();
        let mut streak = 0;
        let mut last_input = usize::MAX;
        while let Some((input, key)) = self.cursors.peek() {
            if bound.is_some_and(|bound| !is_below(key, bound)) {
                break;
            }
            let Part { outcome, ties, confirms, .. } = self.parts[input];
            let stays = matches!(outcome, Outcome::Consulted(_));
            streak = if input == last_input { streak + 1 } else { 0 };
            last_input = input;
            if streak == RUN_THRESHOLD && (stays || !(purges || supersedes && ties)) {
                streak = 0;
                let run = self.cursors.take_run(input, bound);
                if !stays {
                    out.write(self.stream, run, self.rules.record_len)?;
                }
                continue;
            }
            let record = self.cursors.take(input);
            if stays {
                continue;
            } else if confirms {
                self.carry_confirmation(record, out)?;
            } else if supersedes && self.cursors.next_matches(usize::MAX) {
                self.buffer.tally.superseded += 1;
            } else if purges && self.rules.is_deletion(record) {
                self.buffer.tally.purged += 1;
                if self.rules.is_dated_by_feed {
                    self.carry_confirmation(record, out)?;
                }
            } else {
                out.write(self.stream, record, record.len())?;
            }
        }
        Ok(())
    }

    /// Writes the confirmation that was taken last, unless the next record makes it needless.
    #[inline(never)]
    fn carry_confirmation(&self, record: &[u8], out: &mut Gather) -> Result<()> {
        let next = self.cursors.peek().filter(|_| self.cursors.next_matches(usize::MAX));
        if next.is_some_and(|(input, _)| self.outdates(self.cursors.rest_of(input), record)) {
            return Ok(());
        }
        out.write(self.stream + Slot::MergedConfirmations as usize, record, record.len())
    }

    /// Whether `later` is dated no earlier than `confirmation`.
    fn outdates(&self, later: &[u8], confirmation: &[u8]) -> bool {
        self.rules.date_of(later) >= self.rules.date_of(confirmation)
    }

    /// Fills the buffer for common key `stop`, and applies the feed to it. `room` is how many more
    /// records the key may have; false if it has too many.
    pub fn fill(&mut self, stop: &[u64], room: &mut usize) -> Result<bool> {
        for (input, part) in self.parts.iter_mut().enumerate() {
            if let Some(seeker) = &mut part.searched {
                self.cursors.refill(input, seeker.find(stop)?);
            }
        }
        let key = &self.rules.key;
        let has_versions = self.rules.kind.has_versions();
        self.buffer.has_mixed_values = !has_versions && self.rules.split.is_some();
        let mut start = 0;
        while let Some(input) = self.cursors.next_within(stop) {
            let Part { outcome, confirms, .. } = self.parts[input];
            // The events of one input need no comparing, and nor do the versions of one key.
            if (!has_versions || key.is_all_common() && !confirms)
                && let Some((records, count)) = self.cursors.take_common_key(input)
            {
                return self.fill_from(Run { records, count, outcome }, room);
            }
            let held = Held::Lent(self.cursors.take(input));
            let Some(left) = room.checked_sub(1) else { return Ok(false) };
            *room = left;
            let date = key.date_of(self.cursors.taken_key());
            let mut entry = Entry::new(held, date, outcome, self.buffer.entries.len() == start);
            if confirms {
                entry.standing =
                    Standing::Recalled { is_carried: matches!(outcome, Outcome::Carried(_)) };
                entry.outcome = Outcome::Unchanged;
            }
            self.buffer.entries.push(entry);
            if has_versions && !self.cursors.next_matches(key.field_words) {
                self.settle(start)?;
                start = self.buffer.entries.len();
            }
        }
        Ok(true)
    }

    /// Ends the filling with the last records of the common key.
    #[inline(always)]
    fn fill_from(&mut self, run: Run<'a>, room: &mut usize) -> Result<bool> {
        let Some(left) = room.checked_sub(run.count) else {
            self.run = Some(run);
            return Ok(false);
        };
        *room = left;
        let Rules { kind, split, .. } = self.rules;
        if *kind == Kind::Event && split.is_none() && self.buffer.entries.is_empty() {
            self.run = Some(run);
            return Ok(true);
        }
        self.enter(run);
        if kind.has_versions() {
            self.settle(0)?;
        }
        Ok(true)
    }

    /// Gives each record of `run` an entry in the buffer.
    #[inline(always)]
    fn enter(&mut self, Run { mut records, outcome, .. }: Run<'a>) {
        let Rules { key, record_len, .. } = self.rules;
        let entries = &mut self.buffer.entries;
        while let Some((record, rest)) = records.split_at_checked(*record_len) {
            let date = key.date.as_ref().and_then(|date| date.read(record)).unwrap_or_default();
            entries.push(Entry::new(Held::Lent(record), date, outcome, entries.is_empty()));
            records = rest;
        }
    }

    /// Applies the feed to the key whose entries begin at `start`.
    #[inline(always)]
    fn settle(&mut self, start: usize) -> Result<()> {
        let Some((feed, _)) = self.feed else { return Ok(()) };
        Ok(self.buffer.settle(start, feed).map_err(|conflict| self.explain(conflict))?)
    }

    /// The buffer, with all the records of the current key.
    #[inline]
    pub fn whole_buffer(&mut self) -> &mut Buffer<'a> {
        if let Some(run) = self.run.take() {
            self.enter(run);
        }
        &mut self.buffer
    }

    /// The selected records of the current key, if they are known to lie together.
    #[inline]
    pub fn together(&self, selection: Selection) -> Option<&'a [u8]> {
        self.run.map(|run| if selection.takes(run.outcome) { run.records } else { &[] })
    }

    /// The record that a view has last inserted, if further inserts may be copied over it.
    #[cfg(feature = "jit")]
    #[inline]
    pub fn live(&mut self) -> Option<super::Live<'_>> {
        self.buffer.live(self.feed?.0)
    }

    /// Any record of the current key.
    pub fn first_record(&self) -> Option<&[u8]> {
        let buffered = self.buffer.entries.first().map(|entry| self.buffer.record(entry.held));
        buffered.or(self.run.map(|run| &run.records[..self.rules.record_len]))
    }

    /// Adds a record to the filled buffer of `stop`. An error does not say where it came from.
    /// Says whether the buffer has grown.
    pub fn insert(&mut self, record: &[u8], stop: &[u64]) -> Result<bool> {
        let (feed, _) = self.feed.expect("a lane that takes inserts has a feed's rules");
        Ok(self.buffer.insert(record, stop, feed).map_err(|conflict| self.explain(conflict))?)
    }

    /// Takes a record of the feed out of the buffer again, and returns all that went with it.
    pub fn reject(&mut self, held: Held<'a>) -> Result<Vec<Held<'a>>> {
        let Some((feed, _)) = self.feed else { return Ok(Vec::new()) };
        self.whole_buffer();
        Ok(self.buffer.reject(held, feed).map_err(|conflict| self.explain(conflict))?)
    }

    /// A record that the feed has in the buffer.
    pub fn fed(&self) -> Option<Held<'a>> {
        if let Some(Run { records, outcome: Outcome::New, .. }) = self.run {
            return Some(Held::Lent(&records[..self.rules.record_len]));
        }
        let is_fed = |entry: &&Entry| entry.is_fed() && entry.outcome != Outcome::Implied;
        self.buffer.entries.iter().find(is_fed).map(|entry| entry.held)
    }

    /// Writes the buffer out, and empties it.
    #[inline(always)]
    pub fn flush(&mut self, out: &mut Gather) -> Result<()> {
        if let Some(Run { records, count, outcome }) = self.run.take() {
            self.buffer.tally.new += if outcome == Outcome::New { count as u64 } else { 0 };
            let Some(slot) = self.slot_of(outcome) else { return Ok(()) };
            return out.write(self.stream + slot as usize, records, self.rules.record_len);
        }
        self.buffer.rejoin();
        if !self.only_consults {
            self.write_entries(out)?;
        }
        self.buffer.clear();
        Ok(())
    }

    /// Where a record with this outcome is written.
    #[inline(always)]
    fn slot_of(&self, outcome: Outcome) -> Option<Slot> {
        match outcome {
            Outcome::Consulted(_) | Outcome::Unchanged => None,
            Outcome::Carried(_) => Some(Slot::Merged),
            _ => self.feed.map(|(_, slot)| slot),
        }
    }

    fn write_entries(&mut self, out: &mut Gather) -> Result<()> {
        self.buffer.order();
        let rules = self.rules;
        let purges = self.purges();
        let buffer = &self.buffer;
        let mut write = |slot: Slot, entry: &Entry<'a>| {
            out.write(self.stream + slot as usize, buffer.record(entry.held), rules.record_len)
        };
        if let Keep::AsOf(date) = self.keep {
            for version in buffer.keys().filter_map(|versions| buffer.in_force(versions, date)) {
                write(Slot::Merged, version)?;
            }
            return Ok(());
        }
        let slot_of = |entry: &Entry| self.slot_of(entry.outcome);
        let mut tally = Tally::default();
        for (at, entry) in buffer.entries.iter().enumerate() {
            tally.count(entry.outcome, entry.standing);
            let Some(slot) = slot_of(entry) else { continue };
            let replaces = |next: &Entry| {
                !next.starts_key && next.date == entry.date && slot_of(next) == Some(slot)
            };
            if rules.kind.has_versions() && buffer.entries.get(at + 1).is_some_and(replaces) {
                tally.superseded += 1;
            } else if rules.kind == Kind::Virtual
                || purges && slot == Slot::Merged && rules.is_deletion(buffer.record(entry.held))
            {
                tally.purged += 1;
            } else {
                write(slot, entry)?;
            }
        }
        self.buffer.tally += tally;
        if self.has_confirmations {
            self.flush_confirmations(out)?;
        }
        Ok(())
    }

    /// Writes the buffer's confirmations: those that move, the new ones, and purged deletions.
    #[inline(never)]
    fn flush_confirmations(&self, out: &mut Gather) -> Result<()> {
        let fed_slot = self.feed.map(|(_, slot)| slot);
        let is_purged = |entry: &Entry<'a>| {
            let is_merged = self.slot_of(entry.outcome) == Some(Slot::Merged);
            is_merged && self.purges() && self.rules.is_deletion(self.buffer.record(entry.held))
        };
        let with_slot = |&entry: &Entry<'a>| match (entry.standing, entry.outcome) {
            (Standing::Recalled { is_carried: true }, Outcome::Unchanged) => {
                Some((Slot::Merged, entry))
            }
            (Standing::Confirms, _) => Some((fed_slot?, entry)),
            _ => is_purged(&entry).then_some((Slot::Merged, entry)),
        };
        for versions in self.buffer.keys() {
            let mut kept = versions.iter().filter_map(with_slot).peekable();
            while let Some((slot, entry)) = kept.next() {
                let record = self.buffer.record(entry.held);
                let is_needless = kept.peek().is_some_and(|&(next_slot, next)| {
                    next_slot == slot
                        && next.date == entry.date
                        && self.outdates(self.buffer.record(next.held), record)
                });
                if !is_needless {
                    out.write(self.stream + slot.confirmations() as usize, record, record.len())?;
                }
            }
        }
        Ok(())
    }

    /// The input that a lent record lies in, and how many records come before it there.
    pub fn locate(&self, held: Held) -> Option<(&'a Origin, u64)> {
        let Held::Lent(record) = held else { return None };
        let part = self
            .parts
            .iter()
            .find(|part| part.records.as_ptr_range().contains(&record.as_ptr()))?;
        let offset = record.as_ptr().addr() - part.records.as_ptr().addr();
        Some((part.origin, part.first + (offset / self.rules.record_len) as u64))
    }

    #[cold]
    fn explain(&self, conflict: Conflict<'a>) -> DataError {
        let key = &self.rules.key;
        let at = |held: Option<Held<'a>>, problem: String| match held
            .and_then(|held| self.locate(held))
        {
            Some((origin, index)) => origin.error(index, 0, problem),
            None => DataError::new("", problem),
        };
        let shown = |held| key.show(self.buffer.record(held), false);
        match conflict {
            Conflict::Duplicate([earlier, later]) => {
                let (origin, index) = self.locate(earlier).expect("a feed's record is lent");
                let problem = format!(
                    "duplicate key: record {} of {} has it too",
                    origin.number(index),
                    origin.name
                );
                at(Some(later), problem)
                    .detail("key", shown(later))
                    .help(Inspector::DUPLICATES_HELP.to_owned())
            }
            Conflict::LaterVersion { change, version } => {
                let (feed, _) = self.feed.expect("only a feed changes keys");
                let reason = format!(
                    "it has a version dated {}, after the roll's date {}",
                    version.date, feed.date
                );
                let error = match change {
                    Some(_) => at(change, format!("this key cannot be changed: {reason}")),
                    None => DataError::new(
                        &self.parts[self.parts.len() - 1].origin.name,
                        format!("a key missing from this full feed cannot be deleted: {reason}"),
                    ),
                };
                let help = "roll with a later date, or set `stamp = \"feed\"` to use the records' own dates";
                error.detail("key", shown(version.held)).help(help.to_owned())
            }
            Conflict::InvalidKey(held) => {
                let origin = &Origin::new(String::new(), None);
                let inspector =
                    Inspector { rules: self.rules, origin, unique: false, is_feed: true };
                let error = inspector.invalid(self.buffer.record(held), 0);
                let problem = format!("in the inserted record, {}", error.problem);
                DataError { record: None, problem, ..error }
            }
            Conflict::OtherKey(held) => {
                let help = "set its key fields from the input record; only a file's reader can write other keys";
                DataError::new("", "an inserted record must carry the current common key")
                    .detail("inserted", shown(held))
                    .help(help.to_owned())
            }
        }
    }
}
