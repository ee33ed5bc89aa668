//! Runs lanes through one pass: cuts ranges, merges them in parallel, writes them in order.

use super::Rules;
use super::buffer::Tally;
use super::cutter::{Cutter, Reader, Share};
use super::lane::{Feed, FeedInput, FeedPart, Input, Keep, Lane, Merge, Part, Role, Sink, Slot};
use super::order::Inspector;
use super::partition::{Partition, Seeker};
use super::stream::Stream;
use crate::error::{Error, Result, grouped};
use crate::record::ordered::{self, Flush};
use crate::record::{Origin, Records, Scratch};

/// Threads are limited so that their ranges together stay within this much memory.
const RANGE_MEMORY_BYTES: usize = 64 << 20;
/// A thread holds one range's input and its output, and either may grow to twice the usual size.
const RANGES_PER_THREAD: usize = 4;

/// Is told the bytes done, and the bytes in all if that is known. At the end they are equal.
pub type Progress = dyn Fn(u64, Option<u64>) + Send + Sync;

#[derive(Clone)]
pub struct Pass<'a> {
    pub threads: usize,
    /// About how much input one range covers.
    pub range_bytes: usize,
    /// The most records that one common key's buffer may hold.
    pub max_buffer_records: usize,
    pub scratch: Scratch,
    pub progress: Option<&'a Progress>,
}

/// What ranges need to know of a lane, once the cutter has its readers.
struct Route<'a> {
    rules: &'a Rules,
    keep: Keep,
    feed: Option<(Feed, Slot)>,
    inputs: Vec<(Role, Access<'a>)>,
}

enum Access<'a> {
    Searched(&'a Partition<'a>),
    Scanned { partition: &'a Partition<'a>, share: usize },
    Streamed { origin: Origin, unique: bool, share: usize },
}

/// What one range wrote and counted in one lane.
#[derive(Default)]
struct Written {
    slots: [Vec<u8>; 2],
    tally: Tally,
}

impl Pass<'_> {
    /// Merges `lanes`, handing `write` each lane's position, a slot and the next records for it.
    pub fn run(
        &self,
        lanes: Vec<Lane>,
        mut write: impl FnMut(usize, Slot, &[u8]) -> Result<()> + Send,
    ) -> Result<Vec<Tally>> {
        let mut cutter = Cutter::new(self);
        let routes: Vec<_> = lanes.into_iter().map(|lane| self.route(lane, &mut cutter)).collect();
        cutter.pace(self.range_bytes);
        let mut tallies = vec![Tally::default(); routes.len()];
        let widest = routes.iter().map(|route| route.rules.record_len * route.inputs.len()).sum();
        let threads = self
            .threads
            .min(RANGE_MEMORY_BYTES / RANGES_PER_THREAD / self.range_bytes.max(widest).max(1));
        ordered::run(
            threads,
            |shares: &mut Vec<Share>| cutter.next(shares),
            |shares, out: &mut Vec<Written>, flush| self.merge_range(&routes, shares, out, flush),
            |out| {
                for (lane, written) in out.iter_mut().enumerate() {
                    for slot in [Slot::Merged, Slot::FeedOnly] {
                        let records = &mut written.slots[slot as usize];
                        if !records.is_empty() {
                            write(lane, slot, records)?;
                        }
                        // Memory that a lane has stopped needing is not kept for it.
                        records.shrink_to(4 * records.len());
                        records.clear();
                    }
                    tallies[lane] += std::mem::take(&mut written.tally);
                }
                Ok(())
            },
        )?;
        Ok(tallies)
    }

    fn route<'a: 'c, 'c>(&self, lane: Lane<'a>, cutter: &mut Cutter<'c>) -> Route<'a> {
        let Lane { rules, inputs, feed, keep } = lane;
        let record_len = rules.record_len;
        // Once a feed touches about every block of a partition, scanning it is cheaper.
        let is_dense = |partition: &Partition| {
            feed.as_ref().is_some_and(|FeedInput { rules, records, .. }| {
                rules.full
                    || records
                        .expected_len()
                        .is_some_and(|len| len as usize / record_len > partition.blocks())
            })
        };
        let stream =
            |cutter: &mut Cutter<'c>, records: &'a mut dyn Records, unique, max_key_records| {
                let origin = records.origin();
                let share = cutter.add(
                    Reader::Stream(Stream::new(records, rules)),
                    record_len,
                    max_key_records,
                );
                Access::Streamed { origin, unique, share }
            };
        let mut accesses = Vec::new();
        for (role, input) in inputs {
            let access = match input {
                Input::Stream { records, unique } => stream(cutter, records, unique, usize::MAX),
                Input::Stored(partition) if role == Role::Consulted && !is_dense(partition) => {
                    partition.expect_searches();
                    Access::Searched(partition)
                }
                Input::Stored(partition) => {
                    let reader = Reader::Stored {
                        seeker: Seeker::new(partition),
                        records: partition.records(),
                    };
                    Access::Scanned { partition, share: cutter.add(reader, record_len, usize::MAX) }
                }
            };
            accesses.push((role, access));
        }
        let feed = feed.map(|FeedInput { rules: feed, records, slot }| {
            let unique = feed.is_unique(rules);
            accesses.push((Role::Feed, stream(cutter, records, unique, self.max_buffer_records)));
            (feed, slot)
        });
        Route { rules, keep, feed, inputs: accesses }
    }

    fn merge_range(
        &self,
        routes: &[Route],
        shares: &[Share],
        out: &mut Vec<Written>,
        flush: Flush<Vec<Written>>,
    ) -> Result<()> {
        let mut merges =
            routes.iter().map(|route| route.open(shares)).collect::<Result<Vec<_>>>()?;
        out.resize_with(routes.len(), Written::default);
        let mut sink = RangeSink {
            routes,
            out,
            flush,
            lane: 0,
            held_bytes: 0,
            limit_bytes: 2 * self.range_bytes,
        };
        let (mut stop, mut stopping) = (Vec::new(), Vec::new());
        while let Some(next) = merges.iter().filter_map(Merge::next_stop).min() {
            stop.clear();
            stop.extend_from_slice(next);
            stopping
                .extend((0..merges.len()).filter(|&lane| merges[lane].next_stop() == Some(&stop)));
            let mut room = self.max_buffer_records;
            for &lane in &stopping {
                sink.lane = lane;
                merges[lane].carry(Some(&stop), &mut sink)?;
                if let Some(record) = merges[lane].fill(&stop, &mut room)? {
                    return Err(self.overflow(routes[lane].rules, record));
                }
            }
            for lane in stopping.drain(..) {
                sink.lane = lane;
                merges[lane].flush(&mut sink)?;
            }
        }
        for (lane, merge) in merges.iter_mut().enumerate() {
            sink.lane = lane;
            merge.carry(None, &mut sink)?;
            sink.out[lane].tally = merge.tally;
        }
        Ok(())
    }

    fn overflow(&self, rules: &Rules, record: &[u8]) -> Error {
        let (key, limit) = (rules.key.show_common(record), grouped(self.max_buffer_records as u64));
        let way_out = "check that the common key is right, or raise `max_buffer_records` under [repository] in keyroll.toml";
        Error::refused(
            format!(
                "the common key {key} has more than {limit} records, the limit of one key's buffer"
            ),
            way_out.to_owned(),
        )
    }
}

impl Route<'_> {
    /// Checks the lane's share of a range, and sets its merge up.
    fn open<'r>(&'r self, shares: &'r [Share]) -> Result<Merge<'r>> {
        let mut feed = None;
        let mut parts = Vec::with_capacity(self.inputs.len());
        for &(role, ref access) in &self.inputs {
            let mut part = Part { role, records: &[], searched: None, ties: false };
            match access {
                Access::Searched(partition) => part.searched = Some(Seeker::new(partition)),
                Access::Scanned { partition, share } => {
                    part.records = partition.read(shares[*share].records.clone())?
                }
                Access::Streamed { origin, unique, share } => {
                    let (slice, is_feed) = (&shares[*share].slice, role == Role::Feed);
                    part.records = slice.bytes();
                    part.ties = Inspector { rules: self.rules, origin, unique: *unique, is_feed }
                        .check(part.records, slice.first)?;
                    feed = self.feed.as_ref().map(|(rules, slot)| FeedPart {
                        rules,
                        slot: *slot,
                        origin,
                        first: slice.first,
                    });
                }
            }
            parts.push(part);
        }
        Ok(Merge::new(self.rules, self.keep, feed, parts))
    }
}

/// Gathers a range's output, and writes it early if one key makes it outgrow its memory.
struct RangeSink<'a> {
    routes: &'a [Route<'a>],
    out: &'a mut Vec<Written>,
    flush: Flush<'a, Vec<Written>>,
    lane: usize,
    held_bytes: usize,
    limit_bytes: usize,
}

impl Sink for RangeSink<'_> {
    #[inline(always)]
    fn write(&mut self, slot: Slot, records: &[u8]) -> Result<()> {
        if self.held_bytes + records.len() > self.limit_bytes {
            return self.write_in_pieces(slot, records);
        }
        self.held_bytes += records.len();
        self.out[self.lane].slots[slot as usize].extend_from_slice(records);
        Ok(())
    }
}

impl RangeSink<'_> {
    #[cold]
    fn write_in_pieces(&mut self, slot: Slot, records: &[u8]) -> Result<()> {
        let record_len = self.routes[self.lane].rules.record_len;
        for piece in records.chunks(self.limit_bytes.max(1).next_multiple_of(record_len)) {
            (self.flush)(self.out)?;
            self.held_bytes = piece.len();
            self.out[self.lane].slots[slot as usize].extend_from_slice(piece);
        }
        Ok(())
    }
}
