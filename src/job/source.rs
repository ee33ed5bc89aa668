//! A user's file as the fixed-length records that a pass takes, whatever form it is in.

use std::path::Path;

use crc_fast::{CrcAlgorithm, Digest};

use crate::convert::diagnose::{self, Scope};
use crate::convert::encode::{self, Encoder};
use crate::convert::{Description, Format};
use crate::copybook::ItemId;
use crate::error::{DataError, Error, Result};
use crate::record::{
    Batch, BatchedRecords, FixedRecords, InputFile, Origin, Recfm, Records, Spool, each_block,
};
use crate::store::ContentHash;

const BATCH_BYTES: usize = 256 << 10;

pub struct Source {
    pub file: InputFile,
    pub description: Description,
    scope: Scope,
    /// How to read it, if it is CSV or JSON Lines.
    text: Option<encode::Options>,
    /// A field that CSV or JSON Lines need not have.
    pub optional: Option<ItemId>,
    /// Of the records delivered so far, if it is a feed and has been started.
    digest: Option<Digest>,
    /// What the user should know about how it was read.
    pub notes: Vec<String>,
}

impl Source {
    /// A mainframe file. One that plainly has another framing is refused.
    pub fn open(path: &Path, description: Description) -> Result<Self> {
        Self::new(InputFile::open(path)?, description, Scope::File, None)
    }

    /// A file for a repository: CSV or JSON Lines if `text` or its ending says so.
    pub fn open_feed(
        path: &Path,
        mut description: Description,
        text: &encode::Options,
    ) -> Result<Self> {
        let format = text.format.or(Format::of(path)).filter(|format| *format != Format::Raw);
        if format.is_some() {
            description.framing.recfm = Recfm::F;
        }
        let text = format.map(|format| encode::Options {
            format: Some(format),
            is_feed: true,
            ..text.clone()
        });
        Self::new(InputFile::open(path)?, description, Scope::Feed, text)
    }

    /// Records that keyroll has put aside itself.
    pub fn of_spool(spool: Spool, description: Description) -> Result<Self> {
        let (file, scope, text) = (InputFile::of_spool(spool)?, Scope::Feed, None);
        Ok(Self { file, description, scope, text, optional: None, digest: None, notes: Vec::new() })
    }

    fn new(
        file: InputFile,
        description: Description,
        scope: Scope,
        text: Option<encode::Options>,
    ) -> Result<Self> {
        let mut source = Self {
            file,
            description,
            scope,
            text,
            optional: None,
            digest: None,
            notes: Vec::new(),
        };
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

    /// With `with_lengths`, each record is followed by its length before padding.
    pub fn records(&mut self, with_lengths: bool) -> Result<impl Records + '_> {
        let Self { file, description, scope, text, optional, digest, notes } = self;
        let (name, framing, is_feed) =
            (file.name().to_owned(), &description.framing, *scope == Scope::Feed);
        let records: Box<dyn Records> = if let Some(options) = text {
            let mut encoder = Encoder::open(file, description, options, *optional)?;
            let next_batch = move |batch: &mut Batch| {
                let more = encoder.next_batch(batch)?;
                if !more {
                    notes.extend(encoder.take_notes());
                }
                Ok(more)
            };
            Box::new(BatchedRecords::new(name, framing, with_lengths, next_batch))
        } else if description.is_plain() && !with_lengths {
            Box::new(FixedRecords::new(file, framing.record_len)?)
        } else {
            let (mut deframer, description, file_name) =
                (description.deframer(file, false), &*description, name.clone());
            let next_batch = move |batch: &mut Batch| {
                let more = deframer.next_batch(batch, BATCH_BYTES)?;
                if is_feed {
                    description.check_paddable(batch, &file_name)?;
                }
                Ok(more)
            };
            Box::new(BatchedRecords::new(name, framing, with_lengths, next_batch))
        };
        Ok(Hashed {
            records,
            digest: is_feed.then(|| digest.insert(Digest::new(CrcAlgorithm::Crc64Nvme))),
        })
    }

    /// Of a feed's records as they were delivered, so that the form they came in does not matter.
    /// A feed that nothing has read is read now.
    pub fn hash(&mut self) -> Result<ContentHash> {
        if self.digest.is_none() {
            let record_len = self.description.framing.record_len;
            let drain =
                |source: &mut Self| each_block(&mut source.records(false)?, record_len, |_| Ok(()));
            drain(self).map_err(|error| self.explain(error))?;
        }
        let digest = self.digest.as_ref().expect("a feed is hashed");
        Ok(ContentHash(format!("crc64nvme:{:016x}:{}", digest.finalize(), digest.get_amount())))
    }

    /// How many records a feed has delivered.
    pub fn count(&self) -> u64 {
        self.digest.as_ref().map_or(0, Digest::get_amount)
            / self.description.framing.record_len as u64
    }

    /// Adds the likely cause to an error in this file that has no help yet.
    pub fn explain(&self, mut error: Error) -> Error {
        if let Error::Data(data) = &mut error
            && data.file == self.file.name()
            && data.help.is_none()
            && data.details.iter().all(|(label, _)| *label != "view")
            && self.text.is_none()
        {
            data.help = diagnose::cause(&self.description, self.file.sample(), self.scope);
        }
        error
    }
}

struct Hashed<'a> {
    records: Box<dyn Records + 'a>,
    digest: Option<&'a mut Digest>,
}

impl Records for Hashed<'_> {
    fn origin(&self) -> Origin {
        self.records.origin()
    }

    fn expected_len(&self) -> Option<u64> {
        self.records.expected_len()
    }

    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let len = self.records.read(buffer)?;
        self.digest.iter_mut().for_each(|digest| digest.update(&buffer[..len]));
        Ok(len)
    }
}
