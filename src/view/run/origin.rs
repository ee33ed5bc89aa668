//! Where an input record came from, and the error that a fault on it becomes.

use std::fmt;

use crate::error::{DataError, Error};
use crate::record::Origin;
use crate::view::fault::Fault;
use crate::view::program::Program;

/// The input record that a fault or a trace line is about.
pub struct RecordOrigin<'a> {
    pub position: Position<'a>,
    /// The slot that holds the record, if it is a step's input.
    pub slot: Option<usize>,
    /// The record's key, as messages show it.
    pub key: Option<String>,
}

pub enum Position<'a> {
    /// In a file, after `index` other records.
    InFile { file: &'a Origin, index: u64 },
    /// In no file. This is what messages call it.
    Named(String),
}

impl RecordOrigin<'_> {
    pub fn named(name: String) -> Self {
        Self { position: Position::Named(name), slot: None, key: None }
    }

    /// An error at `offset` bytes into the record.
    pub fn error(&self, offset: usize, problem: &str) -> DataError {
        match &self.position {
            Position::InFile { file, index } => file.error(*index, offset, problem),
            Position::Named(name) => DataError::new(name, problem),
        }
    }
}

impl fmt::Display for RecordOrigin<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.position {
            Position::InFile { file, index } => {
                write!(f, "record {} of {}", file.number(*index), file.name)?
            }
            Position::Named(name) => f.write_str(name)?,
        }
        if let Some(key) = &self.key {
            write!(f, ": {key}")?;
        }
        Ok(())
    }
}

impl Fault {
    #[cold]
    pub fn explain(self, program: &Program, origin: RecordOrigin) -> Error {
        let mut error = match self.error {
            Error::Data(error) if error.file.is_empty() => *error,
            Error::System { action, cause } => {
                let site = self.site.map(|site| &program.sites[site]);
                let view = site.map(|site| {
                    format!(
                        "in the view `{}` ({}, line {}), ",
                        site.view,
                        site.span.file.name,
                        site.span.line()
                    )
                });
                return Error::system(action, cause)
                    .within(&format!("{}on {origin}", view.unwrap_or_default()));
            }
            other => return other,
        };
        let within =
            self.field.and_then(|field| field.name_in(&mut error, origin.slot)).unwrap_or(0);
        let DataError { file, record, offset, .. } = origin.error(within, "");
        error = DataError { file, record, offset, ..error };
        if let Some(site) = self.site.map(|site| &program.sites[site]) {
            let file = &site.span.file.name;
            let line = site.span.line();
            error.is_in_view = true;
            error = error
                .detail("view", format!("{}, in {file}, line {line}: {}", site.view, site.text()));
        }
        error.details.retain(|(label, _)| *label != "key" || origin.key.is_none());
        error.details.extend(origin.key.map(|key| ("key", key)));
        error.into()
    }
}
