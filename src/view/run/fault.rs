//! Bad data met by a view. Each layer that it passes on its way up adds what it knows.

use std::fmt;

use crate::error::{DataError, Error, Hex, shortened};
use crate::record::Origin;
use crate::view::program::{Field, Program};

/// The error is boxed, so that a result that went well is small.
pub type Ran<T> = Result<T, Box<Fault>>;

pub struct Fault {
    /// A data error that names no file yet is the view's own.
    error: Error,
    /// The field whose bytes are bad: its slot, its offset, its name and its record's.
    field: Option<(usize, usize, String, String)>,
    site: Option<usize>,
}

impl From<Error> for Box<Fault> {
    #[cold]
    fn from(error: Error) -> Self {
        Box::new(Fault { error, field: None, site: None })
    }
}

impl From<DataError> for Box<Fault> {
    fn from(error: DataError) -> Self {
        Error::from(error).into()
    }
}

#[cold]
pub fn bad(problem: impl Into<String>) -> Box<Fault> {
    DataError::new("", problem).into()
}

#[cold]
pub fn too_many_digits() -> Box<Fault> {
    let help = "ROUNDED(…, n) keeps decimals from piling up".to_owned();
    DataError::new("", "a result has more than 76 digits").help(help).into()
}

#[cold]
pub fn invalid(field: &Field, offset: usize, bytes: &[u8]) -> Box<Fault> {
    let (class, dialect) = (&field.about.class, &field.about.dialect);
    let help = (!class.is_text()).then(|| "ISNUMERIC tests a field before it is used".to_owned());
    let error =
        DataError::new("", if class.is_text() { "not valid text" } else { "not a valid number" })
            .detail("found", shortened(&Hex(bytes).to_string()))
            .detail("expected", dialect.expectation(class))
            .help(help);
    let field = Some((field.slot, offset, field.about.name.clone(), field.about.owner.clone()));
    Box::new(Fault { error: error.into(), field, site: None })
}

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
    /// The innermost statement is the one to blame.
    #[cold]
    pub fn at(mut self: Box<Self>, site: usize) -> Box<Self> {
        self.site.get_or_insert(site);
        self
    }

    /// For a view that the user did not write.
    pub fn without_site(mut self) -> Self {
        if let Error::Data(error) = &mut self.error {
            error.help = None;
        }
        Self { site: None, ..self }
    }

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
        let mut within = 0;
        match self.field {
            Some((slot, offset, name, _)) if slot == whence.slot => {
                (within, error.field) = (offset, Some(name))
            }
            Some((_, _, name, owner)) => {
                error.problem = format!("{name} of {owner} is {}", error.problem)
            }
            None => {}
        }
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
