//! One stream of records that an update reads.

use super::intake::CheckedFile;
use super::intake::Checks;
use crate::error::Result;
use crate::files::padded::Padded;
use crate::files::source::Source;
use crate::merge::Partition;
use crate::record::{
    Checksum, Origin, Reader, Records, Rejection, Section, Spool, Supply, each_block,
};
use crate::record::{Scratch, Stamp};

pub enum Input<'a> {
    /// A user's file, whose records go in as they are.
    Plain(Reader<Padded<'a>>),
    /// A user's file, whose records go through an intake.
    Checked(Box<Reader<CheckedFile<'a>>>),
    /// Records that views or an exit have made.
    Made(Reader<Section>),
    /// Any of those once it has been read whole: to be sorted, to be read again, or because the pass
    /// cannot begin without knowing all of it.
    Spooled(Spool, Account),
    /// A plan's copy of a feed, narrowed to one shard. An empty feed has no partition.
    Planned(Origin, Option<Partition<'a>>),
}

/// What an input has turned out to be so far.
#[derive(Clone, Default)]
pub struct Account {
    /// Its name in the report.
    pub name: String,
    /// The checksum of the records that it gave the pass.
    pub checksum: Checksum,
    pub records: u64,
    /// The checksum of the records that its file has, which tells one roll from another.
    pub file_checksum: Checksum,
    /// The records that its intake has set aside.
    pub rejects: Vec<Rejection>,
    pub notes: Vec<String>,
}

impl Account {
    fn of<S: Supply>(reader: &Reader<S>) -> Self {
        let checksum = reader.checksum();
        Self {
            name: reader.origin().name,
            checksum,
            records: checksum.len / reader.record_len() as u64,
            file_checksum: checksum,
            ..Self::default()
        }
    }
}

impl<'a> Input<'a> {
    /// A user's file, which goes through `checks` if there are any.
    pub fn of_file(
        source: &'a mut Source,
        checks: Option<Checks<'a>>,
        stamp: Option<Stamp>,
        scratch: &Scratch,
    ) -> Self {
        match checks {
            Some(checks) => Self::Checked(Box::new(Reader::for_feed(
                CheckedFile::new(source, checks, scratch),
                stamp,
            ))),
            None => Self::Plain(Reader::for_feed(Padded::new(source, false), stamp)),
        }
    }

    /// The records that have not been read. A spooled input gives them all again.
    pub fn records(&self) -> Option<Box<dyn Records + '_>> {
        Some(match self {
            Self::Plain(reader) => Box::new(reader),
            Self::Checked(reader) => Box::new(&**reader),
            Self::Made(reader) => Box::new(reader),
            Self::Spooled(spool, _) => Box::new(spool.records()),
            Self::Planned(origin, partition) => {
                Box::new(partition.as_ref()?.stream(origin.clone()))
            }
        })
    }

    /// Whether it is known to have no records. A shard goes by the whole of its feed.
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Planned(_, partition) => partition.is_none(),
            _ => self.records().is_some_and(|records| records.expected_len() == Some(0)),
        }
    }

    /// How many of `threads` may read it.
    pub fn threads(&self, threads: usize) -> usize {
        if self.is_identified_first() { 1 } else { threads }
    }

    pub fn is_identified_first(&self) -> bool {
        matches!(self, Self::Checked(reader) if reader.supply.is_identified_first())
    }

    /// Reads whatever no step has read, so that its checks are made and its account is complete.
    pub fn finish(&self, threads: usize) -> Result<()> {
        let reader: &dyn Records = match self {
            Self::Plain(reader) => reader,
            Self::Checked(reader) => &**reader,
            Self::Made(reader) => reader,
            Self::Spooled(..) | Self::Planned(..) => return Ok(()),
        };
        // Most have ended, and need no threads to say so.
        match reader.next_block()? {
            Some(_) => each_block(reader, self.threads(threads), |_| Ok(())),
            None => Ok(()),
        }
    }

    pub fn account(&self) -> Account {
        match self {
            Self::Plain(reader) => {
                Account { notes: reader.supply.source.notes(), ..Account::of(reader) }
            }
            Self::Checked(reader) => Account {
                file_checksum: reader.supply.checksum(),
                rejects: reader.supply.rejects(),
                notes: reader.supply.notes(),
                ..Account::of(reader)
            },
            Self::Made(reader) => Account::of(reader),
            Self::Spooled(_, account) => account.clone(),
            Self::Planned(..) => Account::default(),
        }
    }
}
