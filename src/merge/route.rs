//! Runs lanes through one pass: cuts ranges, merges them in parallel, writes them in order.

use std::sync::Mutex;

use super::buffer::Outcome;
use super::cutter::{Cutter, Scanner, Share};
use super::expiry::{Expiring, Expiry};
use super::order::Inspector;
use super::part::Part;
use super::partition::{Partition, Seeker};
use super::range::Merge;
use super::stream::Stream;
use super::{
    Destination, Feed, FeedInput, Input, Keep, Lane, Pass, Rules, Slot, Tally, Tier, Visitor, Walk,
    group_by_split,
};
use crate::error::Result;
use crate::parallel::lock;
use crate::parallel::ordered::{self, Flush, Unlocked};
use crate::record::{
    Deferred, Gather, Gathered, Origin, Receiver, Records, Rejection, StreamRecords,
    nothing_deferred,
};

/// Whose records one of a pass's streams carries.
#[derive(Debug, Clone, Copy)]
pub enum Outlet {
    /// One of the visitor's channels. Their streams come first.
    Channel(usize),
    /// One of the outputs of the lane at this position.
    Lane(usize, Slot),
}

impl Outlet {
    /// The outlet of `stream`, in a pass whose visitor has so many `channels`.
    pub fn of(stream: usize, channels: usize) -> Self {
        let slots = Slot::ALL.len();
        match stream.checked_sub(channels) {
            Some(own) => Self::Lane(own / slots, Slot::ALL[own % slots]),
            None => Self::Channel(stream),
        }
    }
}

/// Hands one lane's records to a function, in order.
struct Forward<Write>(Write);

impl<Write: FnMut(&[u8]) -> Result<()> + Send> Receiver for Forward<Write> {
    fn place(&mut self, _: usize, records: &[u8]) -> Result<Deferred> {
        (self.0)(records).map(|()| nothing_deferred())
    }

    fn reject(&mut self, _: usize, _: Rejection) -> Result<()> {
        unreachable!("only a visitor rejects records")
    }

    fn trace(&mut self, _: &str) {
        unreachable!("only a visitor traces")
    }
}

/// What ranges need to know of a lane, once the cutter has its scanners.
struct Route<'a> {
    rules: &'a Rules,
    keep: Keep,
    feed: Option<(Feed, Slot)>,
    looked_into: bool,
    destination: Destination,
    expiry: Option<Expiry>,
    inputs: Vec<Routed<'a>>,
}

struct Routed<'a> {
    outcome: Outcome,
    confirms: bool,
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

impl Pass {
    /// Merges one lane without a feed, handing `write` the next records.
    pub fn run(&self, lane: Lane, write: impl FnMut(&[u8]) -> Result<()> + Send) -> Result<Tally> {
        Ok(self.visit(vec![lane], &(), &mut Forward(write))?[0])
    }

    /// Hands `write` what `visitor` emits to its one channel. The lanes must go [`Destination::Nowhere`].
    pub fn emit(
        &self,
        lanes: Vec<Lane>,
        visitor: &dyn Visitor,
        write: impl FnMut(&[u8]) -> Result<()> + Send,
    ) -> Result<()> {
        self.visit(lanes, visitor, &mut Forward(write)).map(drop)
    }

    /// Merges `lanes`, with `visitor` at each stop. `receiver` gets a stream for each [`Outlet`].
    pub fn visit(
        &self,
        lanes: Vec<Lane>,
        visitor: &dyn Visitor,
        receiver: &mut dyn Receiver,
    ) -> Result<Vec<Tally>> {
        let mut cutter = Cutter::new(self);
        let all_stops = lanes.iter().map(expected_stops).sum();
        let routes: Vec<_> = (lanes.into_iter())
            .map(|lane| {
                let stops = if lane.looked_into { all_stops } else { expected_stops(&lane) };
                self.route(lane, stops, &mut cutter)
            })
            .collect();
        let tallies = Mutex::new(vec![Tally::default(); routes.len()]);
        let widest = routes.iter().map(|route| route.rules.record_len * route.inputs.len()).sum();
        let threads = self.threads_for(widest);
        cutter.pace(threads);
        let streams = cutter.streams();
        let channels = visitor.channels();
        let first_stream = |lane: usize| channels + Slot::ALL.len() * lane;
        let mut numbers = self.first_range..;
        let take = |range: &mut Range| {
            range.number = numbers.next().unwrap_or_default();
            cutter.next(&mut range.shares)
        };
        let work = |range: &mut Range, out: &mut Gathered, flush: Flush<Gathered>| {
            range.shares.iter_mut().for_each(|share| share.slice.join());
            let merges = (routes.iter().enumerate())
                .map(|(lane, route)| route.open(&range.shares, first_stream(lane)))
                .collect::<Result<_>>()?;
            let expiring =
                routes.iter().map(|route| Some(Expiring::new(route.expiry.as_ref()?, route.rules)));
            let mut expiring: Vec<_> = expiring.collect();
            let mut arrange = |out: &mut Gathered, ends_range| {
                for (lane, (route, expiring)) in routes.iter().zip(&mut expiring).enumerate() {
                    route.arrange(
                        out.streams_from(first_stream(lane)),
                        expiring.as_mut(),
                        ends_range,
                    );
                }
            };
            let mut flush = |out: &mut Gathered| {
                arrange(out, false);
                flush(out)
            };
            let gather =
                Gather::new(out, &mut flush, first_stream(routes.len()), 2 * self.range_bytes);
            let mut walk = Walk::new(range.number, merges, gather, self.max_buffer_records);
            visitor.visit(&mut walk)?;
            let mut counted = walk.finish()?;
            range.shares.iter_mut().for_each(|share| share.slice.clear());
            arrange(out, true);
            for (tally, expiring) in counted.iter_mut().zip(expiring) {
                tally.expired = expiring.map_or(0, |expiring| expiring.count);
            }
            lock(&tallies).iter_mut().zip(counted).for_each(|(total, tally)| *total += tally);
            Ok(())
        };
        let read_ahead = || streams.iter().for_each(|stream| stream.read_ahead());
        let unlocked = Unlocked { read_ahead: &read_ahead, write: &Gathered::write };
        ordered::run_with(threads, take, work, |out| out.place(receiver), unlocked)?;
        Ok(std::mem::take(&mut lock(&tallies)))
    }

    /// Gives the cutter the inputs of `lane`. `stops` is about how often its buffer will be filled.
    fn route<'a: 'c, 'c>(&self, lane: Lane<'a>, stops: u64, cutter: &mut Cutter<'c>) -> Route<'a> {
        let always_stops = lane.always_stops();
        let Lane {
            rules,
            inputs,
            feed,
            keep,
            stops: stopping_tiers,
            looked_into,
            destination,
            expiry,
        } = lane;
        let stored = |cutter: &mut Cutter<'c>, outcome, tier, partition: &'a Partition<'a>| {
            let is_stop = always_stops || stopping_tiers.contains(tier);
            // Once the stops touch about every block of a partition, scanning it is cheaper.
            let is_sparse =
                !is_stop && stops <= (partition.blocks() * partition.chain_len()) as u64;
            let access = if is_sparse && matches!(outcome, Outcome::Consulted(_)) {
                partition.expect_searches();
                Access::Searched(partition)
            } else {
                let scanner = Scanner::Stored {
                    seeker: Seeker::new(partition),
                    records: partition.window().len(),
                    chain_len: partition.chain_len(),
                };
                Access::Scanned {
                    partition,
                    share: cutter.add(scanner, rules.record_len, usize::MAX),
                }
            };
            let confirms = partition.confirms();
            Routed {
                outcome,
                confirms,
                stops: is_stop && !confirms,
                origin: partition.origin(),
                access,
            }
        };
        let stream = |cutter: &mut Cutter<'c>, outcome, records: &'a dyn Records, unique| {
            let origin = records.origin();
            let stops = outcome == Outcome::New;
            let max_key_records = if stops { self.max_buffer_records } else { usize::MAX };
            let scanner = Scanner::Stream(Stream::new(records, rules));
            let share = cutter.add(scanner, rules.record_len, max_key_records);
            Routed {
                outcome,
                confirms: false,
                stops,
                origin,
                access: Access::Streamed { unique, share },
            }
        };
        let route = |input| match input {
            Input::Carried(tier, partition) => {
                stored(cutter, Outcome::Carried(tier), tier, partition)
            }
            Input::Consulted(tier, partition) => {
                stored(cutter, Outcome::Consulted(tier), tier, partition)
            }
            Input::Stream { records, unique } => {
                stream(cutter, Outcome::Carried(Tier::Weekly), records, unique)
            }
        };
        let mut inputs: Vec<_> = inputs.into_iter().map(route).collect();
        let feed = feed.map(|FeedInput { rules: feed, files, slot }| {
            let unique = feed.is_unique(rules);
            inputs.extend(files.into_iter().map(|file| stream(cutter, Outcome::New, file, unique)));
            (feed, slot)
        });
        Route { rules, keep, feed, looked_into, destination, expiry, inputs }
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
    /// Makes the records of each [`Slot`] ready for the lane's destination.
    fn arrange(
        &self,
        slots: &mut [StreamRecords; Slot::ALL.len()],
        expiring: Option<&mut Expiring>,
        ends_range: bool,
    ) {
        let [merged, feed_only, confirmations, feed_only_confirmations, expired] = slots;
        if let Some(expiring) = expiring {
            expiring.sift(&mut merged.bytes, ends_range, &mut expired.bytes);
            expiring.sift_confirmations(&mut confirmations.bytes);
        }
        match self.destination {
            Destination::Tiers => [merged, feed_only]
                .into_iter()
                .for_each(|records| group_by_split(self.rules, records)),
            Destination::Stream => [confirmations, feed_only_confirmations]
                .into_iter()
                .for_each(|records| records.bytes.clear()),
            Destination::Nowhere => slots.iter_mut().for_each(|records| records.bytes.clear()),
        }
    }

    /// Checks the lane's share of a range, and sets its merge up.
    fn open<'r>(&'r self, shares: &'r [Share], stream: usize) -> Result<Merge<'r>> {
        let part = |&Routed { outcome, confirms, stops, ref origin, ref access }: &'r Routed| {
            let mut part = Part {
                outcome,
                stops,
                origin,
                records: &[],
                searched: None,
                ties: confirms,
                confirms,
                first: 0,
            };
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
                    let slice = &shares[share].slice;
                    let is_feed = outcome == Outcome::New;
                    part.records = slice.bytes();
                    part.first = slice.first;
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
