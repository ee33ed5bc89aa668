//! What lies around the views: their channels, and in a merge the buffers.

use crate::error::Result;
use crate::ids::EntityId;
use crate::merge::{Buffer, Walk};
use crate::record::{Gather, Rejection};

pub trait Outside<'a> {
    fn emit(&mut self, channel: usize, record: &[u8]) -> Result<()>;

    /// Sets aside a record of the entity or file that has `channel`.
    fn report_rejection(&mut self, channel: usize, rejection: Rejection) -> Result<()>;

    fn trace(&mut self, line: &str) -> Result<()>;

    /// Writes out what has been emitted.
    fn flush(&mut self) -> Result<()>;

    fn buffer(&mut self, _entity: EntityId) -> Result<&mut Buffer<'a>> {
        unreachable!("only the merge's views look into entities")
    }

    fn insert(&mut self, _entity: EntityId, _record: &[u8]) -> Result<()> {
        unreachable!("only the merge's views insert")
    }

    #[cfg(feature = "jit")]
    fn live(&mut self, _entity: EntityId) -> Option<crate::merge::Live<'_>> {
        None
    }
}

impl<'a> Outside<'a> for Walk<'a, '_> {
    #[inline]
    fn emit(&mut self, channel: usize, record: &[u8]) -> Result<()> {
        self.emit(channel, record)
    }

    fn report_rejection(&mut self, channel: usize, rejection: Rejection) -> Result<()> {
        self.report_rejection(channel, rejection)
    }

    fn trace(&mut self, line: &str) -> Result<()> {
        self.trace(line)
    }

    fn flush(&mut self) -> Result<()> {
        self.flush()
    }

    #[inline]
    fn buffer(&mut self, entity: EntityId) -> Result<&mut Buffer<'a>> {
        self.buffer(entity.into())
    }

    fn insert(&mut self, entity: EntityId, record: &[u8]) -> Result<()> {
        self.insert(entity.into(), record)
    }

    #[cfg(feature = "jit")]
    fn live(&mut self, entity: EntityId) -> Option<crate::merge::Live<'_>> {
        self.live(entity.into())
    }
}

impl Outside<'_> for Gather<'_> {
    #[inline]
    fn emit(&mut self, channel: usize, record: &[u8]) -> Result<()> {
        self.write(channel, record, record.len())
    }

    fn report_rejection(&mut self, channel: usize, rejection: Rejection) -> Result<()> {
        self.reject(channel, rejection)
    }

    fn trace(&mut self, line: &str) -> Result<()> {
        self.trace(line)
    }

    fn flush(&mut self) -> Result<()> {
        self.flush()
    }
}
