//! Where an input record came from, and the error that a fault on it becomes.

use std::fmt;

use crate::error::{DataError, Error};
use crate::record::Origin;
use crate::view::fault::Fault;
use crate::view::program::Program;

/// The input record that a fault came with.
pub struct Whence<'a> {
    /// Its file, and how many records come before it there; else what to call it.
    pub place: Result<(&'a Origin, u64), String>,
    pub slot: usize,
    pub key: Option<String>,
}

impl fmt::Display for Whence<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Ok((origin, index)) => {
                write!(f, "record {} of {}", origin.number(*index), origin.name)?
            }
            Err(name) => f.write_str(name)?,
        }
        self.key.iter().try_for_each(|key| write!(f, ": {key}"))
    }
}

impl Fault {
    #[cold]
    pub fn explain(self, program: &Program, whence: Whence) -> Error {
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
                    .within(&format!("{}on {whence}", view.unwrap_or_default()));
            }
            other => return other,
        };
        let within =
            self.field.and_then(|field| field.name_in(&mut error, Some(whence.slot))).unwrap_or(0);
        match whence.place {
            Ok((origin, index)) => {
                let DataError { file, record, offset, .. } = origin.error(index, within, "");
                error = DataError { file, record, offset, ..error };
            }
            Err(name) => error.file = name,
        }
        if let Some(site) = self.site.map(|site| &program.sites[site]) {
            let (file, line) = (&site.span.file.name, site.span.line());
            error = error
                .detail("view", format!("{}, in {file}, line {line}: {}", site.view, site.text()));
        }
        error.details.retain(|(label, _)| *label != "key" || whence.key.is_none());
        error.details.extend(whence.key.map(|key| ("key", key)));
        error.into()
    }
}
