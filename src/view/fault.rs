//! Bad data met by a view. Each layer that it passes on its way up adds what it knows.

use std::sync::Arc;

use super::field::{Field, FieldDetails};
use crate::error::{DataError, Error, Hex, shortened};

/// A result whose fault is boxed, so that one that went well is small.
pub type FaultResult<T> = Result<T, Box<Fault>>;

pub struct Fault {
    /// The error. A data error that names no file yet arose in the view itself.
    pub error: Error,
    pub field: Option<InvalidField>,
    /// The statement that was running.
    pub site: Option<usize>,
}

/// A field whose bytes are bad.
pub struct InvalidField {
    slot: usize,
    offset: usize,
    about: Arc<FieldDetails>,
}

impl InvalidField {
    /// Names the field in `error`. If it is part of the record in slot `input`, which the error is
    /// about, this returns its offset there.
    pub fn name_in(self, error: &mut DataError, input: Option<usize>) -> Option<usize> {
        let FieldDetails { name, owner, .. } = &*self.about;
        if input != Some(self.slot) {
            error.problem = format!("{name} of {owner} is {}", error.problem);
            return None;
        }
        error.field = Some(name.clone());
        Some(self.offset)
    }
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
pub fn bad_data(problem: impl Into<String>) -> Box<Fault> {
    DataError::new("", problem).into()
}

#[cold]
pub fn too_many_digits() -> Box<Fault> {
    let help = "ROUNDED(…, n) keeps decimals from piling up".to_owned();
    DataError::new("", "a result has more than 76 digits").help(help).into()
}

#[cold]
pub fn invalid(field: &Field, offset: usize, bytes: &[u8]) -> Box<Fault> {
    let class = &field.about.class;
    let dialect = &field.about.dialect;
    let help = "ISNUMERIC tests a field before it is used; in an entity's feed, `check_numerics` and `max_rejects` set such records aside";
    let help = (!class.is_text()).then(|| help.to_owned());
    let error =
        DataError::new("", if class.is_text() { "not valid text" } else { "not a valid number" })
            .detail("found", shortened(&Hex(bytes).to_string()))
            .detail("expected", dialect.expectation(class))
            .help(help);
    let field = Some(InvalidField { slot: field.slot, offset, about: Arc::clone(&field.about) });
    Box::new(Fault { error: error.into(), field, site: None })
}

impl Fault {
    /// Blames the statement at `site`, unless one inside it is blamed already.
    #[cold]
    pub fn at(mut self: Box<Self>, site: usize) -> Box<Self> {
        self.site.get_or_insert(site);
        self
    }
}
