//! What an exit is given, and what it answers.

use crate::error::{Error, Result};

/// An exit's answer, with the numbers that SAFR uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Code {
    /// Take the record, and go on.
    GoOn = 0,
    /// Take the record, and call again. From a lookup: not found.
    Again = 4,
    /// Take nothing. From a source: the end.
    Skip = 8,
    /// Run the calling view no more. The roll commits, and exits with 4.
    DisableView = 12,
    /// End the job, with nothing committed.
    Abort = 16,
}

impl Code {
    /// A lookup exit's miss.
    pub const NOT_FOUND: Self = Self::Again;

    pub(super) fn of(number: i32) -> Option<Self> {
        [Self::GoOn, Self::Again, Self::Skip, Self::DisableView, Self::Abort]
            .into_iter()
            .find(|&code| code as i32 == number)
    }
}

/// What an identify exit makes of a record's deletion mark.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// Leave it as it is.
    #[default]
    AsItIs = 0,
    /// Write it, so that the record is a deletion.
    Delete = 1,
    /// Put spaces or zero in its place, so that the record is an insert or an update.
    Update = 2,
}

/// The current key's buffers, as far as an exit has declared them.
pub(crate) trait Buffers {
    fn get(&mut self, entity: &str, index: usize) -> Result<Option<&mut [u8]>>;
    fn insert(&mut self, entity: &str, record: &[u8]) -> Result<()>;
}

/// One call of an exit.
#[non_exhaustive]
pub struct Call<'a> {
    /// The record, in the repository's code page; for an identify exit, as the feed has it. With
    /// `charset = "ascii"` in the exit's table, its DISPLAY fields are in ASCII.
    pub record: &'a mut Vec<u8>,
    /// The text in `USEREXIT=({name}, "text")`, or else the `parameter` of the exit's table.
    pub parameter: &'a str,
    /// The run's date, or a lookup's ASOF date, as CCYYMMDD.
    pub date: u32,
    /// How often the exit has been called for this input already.
    pub repeat: u32,
    /// An identify exit may name the entity that the record belongs to.
    pub entity: String,
    /// An identify exit may turn the record into a deletion, or back.
    pub action: Action,
    /// Why it answers [`Code::Abort`] or [`Code::DisableView`].
    pub message: String,
    buffers: Option<&'a mut dyn Buffers>,
    /// What went wrong in `get` or `insert`. It ends the job, whatever the exit answers.
    pub(super) error: Option<Error>,
}

impl<'a> Call<'a> {
    #[inline]
    pub(crate) fn new(
        record: &'a mut Vec<u8>,
        parameter: &'a str,
        date: u32,
        repeat: u32,
        buffers: Option<&'a mut dyn Buffers>,
    ) -> Self {
        let entity = String::new();
        let message = String::new();
        Self {
            record,
            parameter,
            date,
            repeat,
            entity,
            action: Action::AsItIs,
            message,
            buffers,
            error: None,
        }
    }

    /// Record number `index`, from 0, of those that `entity` has for the current common key, as
    /// `FOR EACH` would give them. The exit's table must list the entity.
    pub fn get(&mut self, entity: &str, index: usize) -> Option<&[u8]> {
        self.get_copy(entity, index).map(|record| &*record)
    }

    /// A copy that lasts until the call returns, and that nothing else reads.
    pub(super) fn get_copy(&mut self, entity: &str, index: usize) -> Option<&mut [u8]> {
        let found = self
            .buffers
            .as_mut()
            .ok_or_else(no_buffer)
            .and_then(|buffers| buffers.get(entity, index));
        found.unwrap_or_else(|error| {
            self.error.get_or_insert(error);
            None
        })
    }

    /// Adds a record of the current common key to one of the exit's `entities`. False if that
    /// failed, which ends the job when the call returns.
    pub fn insert(&mut self, entity: &str, record: &[u8]) -> bool {
        let inserted = self
            .buffers
            .as_mut()
            .ok_or_else(no_buffer)
            .and_then(|buffers| buffers.insert(entity, record));
        inserted.map_err(|error| self.error.get_or_insert(error)).is_ok()
    }
}

fn no_buffer() -> Error {
    Error::refused("it used a buffer, and has none here", None)
}
