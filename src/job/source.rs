//! A user's file as the fixed-length records that a pass takes, whatever form it is in.

use std::path::Path;

use crate::convert::diagnose::{self, Scope};
use crate::convert::encode::{self, Encoder};
use crate::convert::{Description, Format};
use crate::copybook::ItemId;
use crate::error::{DataError, Error, Result};
use crate::record::{
    BatchedRecords, FixedRecords, InputFile, LENGTH_BYTES, Origin, Recfm, Records,
};

const BATCH_BYTES: usize = 256 << 10;

pub struct Source {
    pub file: InputFile,
    pub description: Description,
    scope: Scope,
    /// How to read it, if it is CSV or JSON Lines.
    text: Option<encode::Options>,
    /// The records delivered so far.
    pub count: u64,
    /// What the user should know about how it was read.
    pub notes: Vec<String>,
}

impl Source {
    /// A mainframe file. One that plainly has another framing is refused.
    pub fn open(path: &Path, description: Description) -> Result<Self> {
        Self::new(InputFile::open(path)?, description, Scope::File, None)
    }

    /// A file for a repository: hashed, and CSV or JSON Lines if `text` or its ending says so.
    pub fn open_feed(
        path: &Path,
        mut description: Description,
        text: &encode::Options,
    ) -> Result<Self> {
        let format = text.format.or(Format::of(path)).filter(|format| *format != Format::Raw);
        if format.is_some() {
            description.framing.recfm = Recfm::F;
        }
        let text = format.map(|format| encode::Options { format: Some(format), ..text.clone() });
        Self::new(InputFile::open(path)?.hashed(), description, Scope::Feed, text)
    }

    fn new(
        file: InputFile,
        description: Description,
        scope: Scope,
        text: Option<encode::Options>,
    ) -> Result<Self> {
        let mut source = Self { file, description, scope, text, count: 0, notes: Vec::new() };
        let misframed = || diagnose::misframed(&source.description, source.file.sample());
        if let Some((problem, cause)) = source.text.is_none().then(misframed).flatten() {
            return Err(DataError::new(source.file.name(), problem)
                .help(scope.advise(cause))
                .into());
        }
        source.notes.extend(
            source.other_family().map(|warning| format!("{}: {warning}", source.file.name())),
        );
        Ok(source)
    }

    /// A warning, if the file is plainly not in its code page's family.
    pub fn other_family(&self) -> Option<String> {
        let warning = diagnose::other_family(
            &self.description.schema.dialect.codepage,
            &self.file.sample().bytes,
        );
        warning.filter(|_| self.text.is_none()).map(|warning| self.scope.advise(warning))
    }

    /// With `with_lengths`, each record is followed by its length before padding. `optional` is a
    /// field that CSV need not have.
    pub fn records(
        &mut self,
        with_lengths: bool,
        optional: Option<ItemId>,
    ) -> Result<impl Records + '_> {
        let Self { file, description, text, notes, count, .. } = self;
        let (name, framing) = (file.name().to_owned(), &description.framing);
        let records: Box<dyn Records> = if let Some(options) = text {
            let mut encoder = Encoder::open(file, description, options, optional)?;
            Box::new(BatchedRecords::new(name, framing, with_lengths, move |batch: &mut _| {
                encoder.next_batch(batch).inspect(|more| {
                    notes.extend(if *more { Vec::new() } else { encoder.take_notes() })
                })
            }))
        } else if description.is_plain() && !with_lengths {
            Box::new(FixedRecords::new(file, framing.record_len)?)
        } else {
            let mut deframer = description.deframer(file, false);
            Box::new(BatchedRecords::new(name, framing, with_lengths, move |batch: &mut _| {
                deframer.next_batch(batch, BATCH_BYTES)
            }))
        };
        Ok(Counted {
            records,
            stride: framing.record_len + if with_lengths { LENGTH_BYTES } else { 0 },
            count,
        })
    }

    /// Adds the likely cause to an error in this file that has no help yet.
    pub fn explain(&self, mut error: Error) -> Error {
        if let Error::Data(data) = &mut error
            && data.file == self.file.name()
            && data.help.is_none()
            && self.text.is_none()
        {
            data.help = diagnose::cause(&self.description, self.file.sample(), self.scope);
        }
        error
    }
}

struct Counted<'a> {
    records: Box<dyn Records + 'a>,
    stride: usize,
    count: &'a mut u64,
}

impl Records for Counted<'_> {
    fn origin(&self) -> Origin {
        self.records.origin()
    }

    fn expected_len(&self) -> Option<u64> {
        self.records.expected_len()
    }

    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        self.records.read(buffer).inspect(|len| *self.count += (len / self.stride) as u64)
    }
}
