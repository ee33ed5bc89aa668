//! Where the records go that views write to one output, pipe or entity.

use super::Request;
use crate::error::Result;
use crate::merge::{Pass, Sort, Ties};
use crate::record::{Deferred, Origin, Output, Scratch, Sink, Spool, nothing_deferred};
use crate::store::OutputWriter;
use crate::view::{Dataset, Program};

pub fn record_len(program: &Program, dataset: Dataset) -> usize {
    program.catalog.shape(dataset).expect("the views are sound").len()
}

pub enum OutputFile {
    /// The file waits in the store for a commit.
    Staged(OutputWriter),
    Plain(Output),
    /// A dry run writes nothing.
    Dropped,
}

impl Sink for OutputFile {
    fn place(&mut self, bytes: &[u8]) -> Result<Deferred> {
        match self {
            Self::Staged(file) => file.place(bytes),
            Self::Plain(file) => file.place(bytes),
            Self::Dropped => Ok(nothing_deferred()),
        }
    }
}

/// The default is a channel that nothing writes to.
#[derive(Default)]
pub struct Channel {
    /// Its records, if they must be read again or converted.
    pub spool: Option<Spool>,
    /// An output's path, as the report shows it, and its file.
    pub file: Option<(String, OutputFile)>,
    /// The file takes the records as they come, and not from the spool afterwards.
    pub is_direct: bool,
    pub written_bytes: u64,
    pub is_sorted: bool,
}

impl Channel {
    /// `name` is what messages call its records.
    pub fn spooled(name: String, record_len: usize, scratch: &Scratch) -> Result<Self> {
        Ok(Self {
            spool: Some(Spool::new(Origin::new(name, None), record_len, scratch)?),
            ..Self::default()
        })
    }

    /// Puts the records of an output that has an order into that, once they are all written.
    pub fn sort(&mut self, request: &Request, dataset: Dataset, pass: &Pass) -> Result<()> {
        let order = request.definition.output(dataset).order.as_ref().filter(|_| !self.is_sorted);
        if let Some((rules, spool)) = order.zip(self.spool.as_mut()) {
            let memory_bytes = request.settings.sort_memory_bytes;
            *spool = Sort { rules, ties: Ties::KeepAll, memory_bytes, pass }
                .to_spool(&spool.records())?;
            self.is_sorted = true;
        }
        Ok(())
    }
}

impl Sink for Channel {
    fn place(&mut self, records: &[u8]) -> Result<Deferred> {
        self.written_bytes += records.len() as u64;
        let mut writes = Vec::new();
        if let Some(spool) = &mut self.spool {
            writes.push(spool.file.place(records)?);
        }
        if let Some((_, file)) = self.file.as_mut().filter(|_| self.is_direct) {
            writes.push(file.place(records)?);
        }
        Ok(Box::new(|records| writes.into_iter().try_for_each(|write| write(records))))
    }
}
