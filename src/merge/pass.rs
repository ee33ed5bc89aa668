//! Runs lanes through one pass: cuts ranges, merges them in parallel, writes them in order.

use std::sync::Mutex;

use super::buffer::Fate;
use super::cutter::{Cutter, Reader, Share};
use super::order::Inspector;
use super::partition::{Partition, Seeker};
use super::range::{Merge, Part};
use super::stream::Stream;
use super::{Feed, FeedInput, Input, Keep, Lane, Rules, Slot, Tally, Tier, Visitor, Walk};
use crate::error::Result;
use crate::parallel::ordered::{self, Flush, lock};
use crate::record::{Gather, Origin, Records, Scratch, Streams};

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
    /// The number of its first range.
    pub first_range: u64,
    pub progress: Option<&'a Progress>,
}

/// Whose records a pass writes.
#[derive(Debug, Clone, Copy)]
pub enum Outlet {
    /// By its position.
    Lane(usize, Slot),
    /// One of the visitor's streams.
    Channel(usize),
}

/// What ranges need to know of a lane, once the cutter has its readers.
struct Route<'a> {
    rules: &'a Rules,
    keep: Keep,
    feed: Option<(Feed, Slot)>,
    looked_into: bool,
    inputs: Vec<Routed<'a>>,
}

struct Routed<'a> {
    fate: Fate,
    stops: bool,
    origin: Origin,
    access: Access<'a>,
}

enum Access<'a> {
    Searched(&'a Partition<'a>),
    Scanned { partition: &'a Partition<'a>, share: usize },
    Streamed { unique: bool, share: usize },
}

#[derive(Default)]
struct Range {
    number: u64,
    shares: Vec<Share>,
}

impl Pass<'_> {
    /// Merges one lane without a feed, handing `write` the next records.
    pub fn run(
        &self,
        lane: Lane,
        mut write: impl FnMut(&[u8]) -> Result<()> + Send,
    ) -> Result<Tally> {
        Ok(self.visit(vec![lane], &(), |_, records| write(records))?[0])
    }

    /// Merges `lanes`, with `visitor` at each stop, handing `write` the next records of each outlet.
    pub fn visit(
        &self,
        lanes: Vec<Lane>,
        visitor: &impl Visitor,
        mut write: impl FnMut(Outlet, &[u8]) -> Result<()> + Send,
    ) -> Result<Vec<Tally>> {
        let mut cutter = Cutter::new(self);
        let all_stops = lanes.iter().map(expected_stops).sum();
        let routes: Vec<_> = (lanes.into_iter())
            .map(|lane| {
                let stops = if lane.looked_into { all_stops } else { expected_stops(&lane) };
                self.route(lane, stops, &mut cutter)
            })
            .collect();
        cutter.pace(self.range_bytes);
        let tallies = Mutex::new(vec![Tally::default(); routes.len()]);
        let widest = routes.iter().map(|route| route.rules.record_len * route.inputs.len()).sum();
        let slots = Slot::ALL.len();
        let lane_streams = slots * routes.len();
        let mut numbers = self.first_range..;
        let take = |range: &mut Range| {
            range.number = numbers.next().unwrap_or_default();
            cutter.next(&mut range.shares)
        };
        let work = |range: &mut Range, out: &mut Streams, flush: Flush<Streams>| {
            let merges = (routes.iter().enumerate())
                .map(|(lane, route)| route.open(&range.shares, slots * lane))
                .collect::<Result<_>>()?;
            let out =
                Gather::new(out, flush, lane_streams + visitor.channels(), 2 * self.range_bytes);
            let mut walk = Walk::new(range.number, merges, out, self.max_buffer_records);
            visitor.visit(&mut walk)?;
            let counted = walk.finish()?;
            lock(&tallies).iter_mut().zip(counted).for_each(|(total, tally)| *total += tally);
            Ok(())
        };
        ordered::run(self.threads_for(widest), take, work, |out| {
            out.drain(|stream, records| match stream.checked_sub(lane_streams) {
                Some(channel) => write(Outlet::Channel(channel), records),
                None => write(Outlet::Lane(stream / slots, Slot::ALL[stream % slots]), records),
            })
        })?;
        Ok(std::mem::take(&mut lock(&tallies)))
    }

    /// How many threads may work on ranges that hold at least `least_bytes`.
    pub fn threads_for(&self, least_bytes: usize) -> usize {
        let range_bytes = self.range_bytes.max(least_bytes).max(1);
        self.threads.min(RANGE_MEMORY_BYTES / RANGES_PER_THREAD / range_bytes)
    }

    /// `stops` is about how often the lane's buffer will be filled.
    fn route<'a: 'c, 'c>(&self, lane: Lane<'a>, stops: u64, cutter: &mut Cutter<'c>) -> Route<'a> {
        let Lane { rules, inputs, feed, keep, stops: stopping_tiers, looked_into } = lane;
        let always_stops =
            matches!(keep, Keep::AsOf(_)) || feed.as_ref().is_some_and(|feed| feed.rules.full);
        let stored = |cutter: &mut Cutter<'c>, fate, tier, partition: &'a Partition<'a>| {
            let is_stop = always_stops || stopping_tiers.contains(tier);
            // Once the stops touch about every block of a partition, scanning it is cheaper.
            let is_sparse =
                !is_stop && stops <= (partition.blocks() * partition.chain_len()) as u64;
            let access = if is_sparse && matches!(fate, Fate::Consulted(_)) {
                partition.expect_searches();
                Access::Searched(partition)
            } else {
                let reader = Reader::Stored {
                    seeker: Seeker::new(partition),
                    records: partition.window().len(),
                    chain_len: partition.chain_len(),
                };
                Access::Scanned {
                    partition,
                    share: cutter.add(reader, rules.record_len, usize::MAX),
                }
            };
            Routed { fate, stops: is_stop, origin: partition.origin(), access }
        };
        let stream = |cutter: &mut Cutter<'c>, fate, records: &'a mut dyn Records, unique| {
            let (origin, stops) = (records.origin(), fate == Fate::New);
            let max_key_records = if stops { self.max_buffer_records } else { usize::MAX };
            let reader = Reader::Stream(Stream::new(records, rules));
            let share = cutter.add(reader, rules.record_len, max_key_records);
            Routed { fate, stops, origin, access: Access::Streamed { unique, share } }
        };
        let route = |input| match input {
            Input::Carried(tier, partition) => stored(cutter, Fate::Carried(tier), tier, partition),
            Input::Consulted(tier, partition) => {
                stored(cutter, Fate::Consulted(tier), tier, partition)
            }
            Input::Stream { records, unique } => {
                stream(cutter, Fate::Carried(Tier::Weekly), records, unique)
            }
        };
        let mut inputs: Vec<_> = inputs.into_iter().map(route).collect();
        let feed = feed.map(|FeedInput { rules: feed, files, slot }| {
            let unique = feed.is_unique(rules);
            inputs.extend(files.into_iter().map(|file| stream(cutter, Fate::New, file, unique)));
            (feed, slot)
        });
        Route { rules, keep, feed, looked_into, inputs }
    }
}

/// At most how many keys a lane stops the pass at, not counting feeds of unknown length.
fn expected_stops(lane: &Lane) -> u64 {
    let stored = lane.inputs.iter().map(|input| match input {
        Input::Carried(tier, partition) | Input::Consulted(tier, partition)
            if lane.stops.contains(*tier) =>
        {
            partition.window().len() as u64
        }
        _ => 0,
    });
    let files = lane.feed.iter().flat_map(|feed| &feed.files);
    let fed: u64 = files.filter_map(|file| file.expected_len()).sum();
    stored.sum::<u64>() + fed / lane.rules.record_len as u64
}

impl Route<'_> {
    /// Checks the lane's share of a range, and sets its merge up.
    fn open<'r>(&'r self, shares: &'r [Share], stream: usize) -> Result<Merge<'r>> {
        let part = |&Routed { fate, stops, ref origin, ref access }: &'r Routed| {
            let mut part =
                Part { fate, stops, origin, records: &[], searched: None, ties: false, first: 0 };
            match *access {
                Access::Searched(partition) => {
                    part.records = partition.unchecked(0..partition.records());
                    part.searched = Some(Seeker::new(partition));
                }
                Access::Scanned { partition, share } => {
                    part.first = shares[share].records.start as u64;
                    part.records = partition.read(shares[share].records.clone())?;
                }
                Access::Streamed { unique, share } => {
                    let (slice, is_feed) = (&shares[share].slice, fate == Fate::New);
                    (part.records, part.first) = (slice.bytes(), slice.first);
                    part.ties = Inspector { rules: self.rules, origin, unique, is_feed }
                        .check(part.records, slice.first)?;
                }
            }
            Ok(part)
        };
        let parts = self.inputs.iter().map(part).collect::<Result<_>>()?;
        let feed = self.feed.as_ref().map(|(feed, slot)| (feed, *slot));
        Ok(Merge::new(self.rules, self.keep, feed, parts, stream, self.looked_into))
    }
}
