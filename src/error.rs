//! The one error type. Its variant decides the exit code.

use std::fmt;
use std::io;

pub(crate) use crate::common::{Hex, IoContext, counted, grouped, shortened, unhex};
use crate::source::{Diagnostic, Diagnostics};

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job stopped. Nothing was committed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file holds something it must not: exit code 8.
    #[error(transparent)]
    Data(Box<DataError>),
    /// A definition, a copybook or a view is wrong: exit code 12.
    #[error(transparent)]
    Source(#[from] Diagnostics),
    /// The request cannot be carried out as it stands: exit code 12.
    #[error("{reason}{}", HelpLine(way_out))]
    #[non_exhaustive]
    Refused {
        /// What is in the way.
        reason: String,
        /// What to do instead.
        way_out: Option<String>,
    },
    /// The operating system or an exit failed: exit code 16.
    #[error("{action}: {cause}")]
    #[non_exhaustive]
    System {
        /// What could not be done.
        action: String,
        /// What the system answered.
        cause: io::Error,
    },
}

impl Error {
    /// The exit code that the `keyroll` command gives for this error.
    pub fn exit_code(&self) -> u8 {
        match self {
            Self::Data(_) => 8,
            Self::Source(_) | Self::Refused { .. } => 12,
            Self::System { .. } => 16,
        }
    }

    /// An [`Error::Refused`], for a caller's own part of a job.
    pub fn refused(reason: impl Into<String>, way_out: impl Into<Option<String>>) -> Self {
        Self::Refused { reason: reason.into(), way_out: way_out.into() }
    }

    /// Adds `place`, such as a key or a record, to a failure of the system or of an exit.
    pub(crate) fn within(self, place: &str) -> Self {
        match self {
            Self::System { action, cause } => {
                Self::System { action: format!("{action} {place}"), cause }
            }
            other => other,
        }
    }

    /// Says that the error arose while a late feed had `date` rolled again.
    pub(crate) fn in_replay_of(self, date: impl fmt::Display) -> Self {
        match self {
            Self::Data(error) => {
                error.detail("replay", format!("of {date}; nothing is changed")).into()
            }
            Self::Refused { reason, way_out } => {
                Self::Refused { reason: format!("{date} cannot be replayed: {reason}"), way_out }
            }
            other => other.within(&format!("in the replay of {date}")),
        }
    }

    /// An [`Error::System`], for a caller's own part of a job.
    pub fn system(action: impl Into<String>, cause: io::Error) -> Self {
        Self::System { action: action.into(), cause }
    }
}

/// The most that a message shows of the bytes that were found.
const MAX_FOUND_CHARACTERS: usize = 200;

/// Bad data, and where it is.
#[derive(Debug, Clone, Default, thiserror::Error)]
#[non_exhaustive]
pub struct DataError {
    /// The file, as the user named it.
    pub file: String,
    /// The record's number, from 1.
    pub record: Option<u64>,
    /// The byte offset in the file, from 0.
    pub offset: Option<u64>,
    /// The line in a CSV or JSON Lines file, from 1.
    pub line: Option<u64>,
    /// The CSV column, or the character in a JSON line, from 1.
    pub column: Option<u64>,
    /// The field that holds the bad bytes.
    pub field: Option<String>,
    /// What is wrong.
    pub problem: String,
    /// Labelled facts: the bytes found, what was expected, the keys involved.
    pub details: Vec<(&'static str, String)>,
    /// The likely cause, or the way out.
    pub help: Option<String>,
    /// A view met it, so the description of the file is not the likely cause.
    pub(crate) is_in_view: bool,
}

impl DataError {
    pub(crate) fn new(file: impl Into<String>, problem: impl Into<String>) -> Self {
        Self { file: file.into(), problem: problem.into(), ..Self::default() }
    }

    /// The error for one of keyroll's own files that is not as it was written.
    pub(crate) fn damaged(file: &str, how: &str) -> Self {
        Self::new(file, format!("the file is damaged: {how}"))
            .help("restore it from a backup".to_owned())
    }

    /// Places the error at byte `offset` of the file, in record number `index`, from 0.
    pub(crate) fn at(self, index: u64, offset: u64) -> Self {
        Self { record: Some(index + 1), offset: Some(offset), ..self }
    }

    pub(crate) fn field(self, name: &str) -> Self {
        Self { field: Some(name.to_owned()), ..self }
    }

    pub(crate) fn detail(mut self, label: &'static str, text: impl ToString) -> Self {
        let mut text = text.to_string();
        if let Some((end, _)) =
            text.char_indices().nth(MAX_FOUND_CHARACTERS).filter(|_| label == "found")
        {
            text.replace_range(end.., "...");
        }
        self.details.push((label, text));
        self
    }

    pub(crate) fn help(self, help: impl Into<Option<String>>) -> Self {
        Self { help: help.into(), ..self }
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Source(diagnostic.into())
    }
}

impl From<DataError> for Error {
    fn from(error: DataError) -> Self {
        Self::Data(Box::new(error))
    }
}

impl fmt::Display for DataError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file)?;
        let places = [
            ("record", self.record),
            ("byte offset", self.offset),
            ("line", self.line),
            ("column", self.column),
        ];
        for (label, number) in places {
            if let Some(number) = number {
                write!(f, ", {label} {number}")?;
            }
        }
        if let Some(field) = &self.field {
            write!(f, ", field {field}")?;
        }
        write!(f, ": {}", self.problem)?;
        for (label, text) in &self.details {
            write!(f, "\n  {label}: {text}")?;
        }
        write!(f, "{}", HelpLine(&self.help))
    }
}

/// The last lines of an error, if it has help to give.
struct HelpLine<'a>(&'a Option<String>);

impl fmt::Display for HelpLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .iter()
            .flat_map(|help| help.lines())
            .try_for_each(|line| write!(f, "\n  help: {line}"))
    }
}
