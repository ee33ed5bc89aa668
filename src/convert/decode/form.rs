//! What the rows of an open format hold: records alone, or records with what is said about them.

use crate::codec::DayNumber;
use crate::convert::extra;
use crate::convert::row::Row;
use crate::copybook::ItemId;
use crate::record::{Batch, Frame};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Form {
    #[default]
    Records,
    /// Each row is a [`Dated`] with a version, its first day, and the first day of the next.
    Spans,
    /// Each row is a [`Dated`] with the record before a change, the record after it, and its date.
    Changes {
        /// The items that are never named among the changed fields.
        unlisted: Vec<ItemId>,
    },
}

/// One part of every row. A record without a name has its fields among the row's own.
#[derive(Clone, Copy)]
pub(super) struct Column {
    pub name: &'static str,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Record,
    Text,
    Number,
    Date,
    Flag,
    Names,
}

/// What one row has in a [`Column`].
pub(super) enum Entry<'a, 'r> {
    Record(Option<&'a mut Row<'r>>),
    Text(&'a str),
    Number(u64),
    Date(Option<DayNumber>),
    Flag(bool),
    Names(&'a [String]),
}

impl Form {
    /// `keys` are numbers that come first.
    pub(super) fn columns(&self, keys: &[&'static str], lossless: bool) -> Vec<Column> {
        use Kind::{Date, Flag, Names, Record, Text};
        let columns: &[_] = match self {
            Self::Records if lossless => &[("", Record), (extra::NAME, Text)],
            Self::Records => &[("", Record)],
            Self::Spans => {
                &[("", Record), ("valid_from", Date), ("valid_to", Date), ("is_current", Flag)]
            }
            Self::Changes { .. } => &[
                ("op", Text),
                ("date", Date),
                ("before", Record),
                ("after", Record),
                ("changed", Names),
            ],
        };
        let keys = keys.iter().map(|&name| (name, Kind::Number));
        keys.chain(columns.iter().copied()).map(|(name, kind)| Column { name, kind }).collect()
    }
}

/// Up to two records and two dates, which travel to a decoder as if they were one record.
pub struct Dated<'a> {
    pub dates: [Option<DayNumber>; 2],
    pub records: [Option<&'a [u8]>; 2],
}

impl<'a> Dated<'a> {
    /// Stands for a date, or for the length of a record, that is not there.
    const ABSENT: u32 = u32::MAX;

    pub fn append_to(&self, bytes: &mut Vec<u8>) {
        let dates = self.dates.map(|date| date.map(|date| date.0));
        let lens = self.records.map(|record| record.map(|record| record.len() as u32));
        bytes.extend(
            dates.iter().chain(&lens).flat_map(|word| word.unwrap_or(Self::ABSENT).to_ne_bytes()),
        );
        self.records.iter().flatten().for_each(|record| bytes.extend_from_slice(record));
    }

    /// Takes the first off `bytes`.
    pub(super) fn take(bytes: &mut &'a [u8]) -> Self {
        let mut take = |len| bytes.split_off(..len).expect("it was appended whole");
        let [first, second, lens @ ..] = [(); 4].map(|()| {
            Some(u32::from_ne_bytes(take(4).as_chunks().0[0])).filter(|&word| word != Self::ABSENT)
        });
        Self {
            dates: [first, second].map(|date| date.map(DayNumber)),
            records: lens.map(|len| len.map(|len| take(len as usize))),
        }
    }

    /// Frames the rows that are the bytes of `batch`. `first` others precede them.
    pub fn frame_all(batch: &mut Batch, first: u64) {
        let mut rest = &batch.bytes[..];
        while !rest.is_empty() {
            let start = batch.bytes.len() - rest.len();
            Dated::take(&mut rest);
            let index = first + batch.frames.len() as u64;
            batch.frames.push(Frame {
                bytes: start..batch.bytes.len() - rest.len(),
                index,
                ..Frame::default()
            });
        }
    }
}
