//! Writes a partition anew with a few of its records removed or added, and leaves all others alone.

use std::collections::HashMap;
use std::ops::Range;

use super::{NewFiles, PartitionEntry};
use crate::error::Result;
use crate::merge::{Partition, Rules, Tier};
use crate::parallel::ordered::{self, Flush, Unlocked};
use crate::record::{Deferred, Sink};

/// About how much each thread copies at a time.
const PIECE_BYTES: usize = 512 << 10;

/// Puts `records`, which may be none, in the place of the records at `positions`, which may be none.
pub struct Edit<'a> {
    pub positions: Range<usize>,
    pub records: &'a [u8],
}

/// The file that a splice makes: its entity, its tier and its value of the `split_by` field.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub entity: &'a str,
    pub tier: Tier,
    pub label: &'a str,
    pub rules: &'a Rules,
}

pub struct Splicer<'a> {
    files: &'a NewFiles<'a>,
    threads: usize,
    /// How many files have been made for each target. Shards and restore points have several.
    made: HashMap<(String, Tier, String), usize>,
}

enum Stretch<'a> {
    Kept(Range<usize>),
    Added(&'a [u8]),
}

#[derive(Default)]
struct Copied {
    bytes: Vec<u8>,
    write: Option<Deferred>,
}

impl<'a> Splicer<'a> {
    pub fn new(files: &'a NewFiles<'a>, threads: usize) -> Self {
        Self { files, threads, made: HashMap::new() }
    }

    /// Makes `edits`, which are in order, to `old` or to an empty file. An empty result has no entry.
    pub fn splice(
        &mut self,
        Target { entity, tier, label, rules }: Target,
        old: Option<&Partition>,
        edits: &[Edit],
    ) -> Result<Option<PartitionEntry>> {
        let made = self.made.entry((entity.into(), tier, label.into())).or_default();
        let unique_label = if *made == 0 { label.to_owned() } else { format!("{label}@{made}") };
        *made += 1;
        let mut writer = self.files.partition(entity, tier, &unique_label, rules);

        let piece_records = PIECE_BYTES.div_ceil(rules.record_len);
        let mut stretches = stretches(edits, old.map_or(0, Partition::records), piece_records);
        let take = |piece: &mut Vec<_>| {
            self.files.store.check_interruption()?;
            piece.clear();
            let mut records = 0;
            while records < piece_records
                && let Some(stretch) = stretches.next()
            {
                records +=
                    if let Stretch::Kept(positions) = &stretch { positions.len() } else { 1 };
                piece.push(stretch);
            }
            Ok(!piece.is_empty())
        };
        let work = |piece: &mut Vec<Stretch>, copied: &mut Copied, _: Flush<Copied>| {
            for stretch in piece.drain(..) {
                copied.bytes.extend_from_slice(match stretch {
                    Stretch::Kept(positions) => old.expect("it has records").read(positions)?,
                    Stretch::Added(records) => records,
                });
            }
            Ok(())
        };
        let place = |copied: &mut Copied| {
            writer.place(&copied.bytes).map(|write| copied.write = Some(write))
        };
        let write = |copied: &mut Copied| {
            let written = copied.write.take().map_or(Ok(()), |write| write(&copied.bytes));
            copied.bytes.clear();
            written
        };
        ordered::run_with(
            self.threads,
            take,
            work,
            place,
            Unlocked { read_ahead: &|| (), write: &write },
        )?;
        Ok(writer.finish()?.map(|entry| PartitionEntry { split: label.to_owned(), ..entry }))
    }
}

/// What the new file is made of, in stretches that are not empty and keep at most `most` records.
fn stretches<'e>(
    edits: &'e [Edit],
    old_records: usize,
    most: usize,
) -> impl Iterator<Item = Stretch<'e>> + Send {
    let starts = [0].into_iter().chain(edits.iter().map(|edit| edit.positions.end));
    let ends = edits
        .iter()
        .map(|edit| (edit.positions.start, edit.records))
        .chain([(old_records, &[][..])]);
    starts.zip(ends).flat_map(move |(start, (end, added))| {
        let kept = (start..end).step_by(most).map(move |at| Stretch::Kept(at..end.min(at + most)));
        kept.chain((!added.is_empty()).then_some(Stretch::Added(added)))
    })
}
