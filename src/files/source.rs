//! A user's file as the fixed-length records that a pass takes, whatever form it is in.

use std::path::Path;

use crc_fast::{CrcAlgorithm, Digest};

use crate::codec::Family;
use crate::convert::diagnose::{self, Scope};
use crate::convert::encode::{self, Encoder};
use crate::convert::{Description, Format};
use crate::copybook::ItemId;
use crate::error::{DataError, Error, Result};
use crate::record::ContentHash;
use crate::record::{
    Batch, BatchedRecords, FixedRecords, Frame, Framing, InputFile, Origin, Part, Recfm, Records,
    Spool, each_block,
};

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
    /// Where its records came from, if not from `file` as it stands.
    origin: Option<Origin>,
    /// Its records are of any length, and are not padded: they go through an intake.
    is_raw: bool,
    frames: u64,
    /// What the user should know about how it was read.
    pub notes: Vec<String>,
}

impl Source {
    /// A mainframe file. One that plainly has another framing is refused.
    pub fn open(path: &Path, description: Description) -> Result<Self> {
        Self::new(InputFile::open(path)?, description, Scope::File, None).checked()
    }

    /// A file for a repository: CSV or JSON Lines if `text` or its ending says so.
    pub fn open_feed(
        path: &Path,
        description: Description,
        text: &encode::Options,
    ) -> Result<Self> {
        Self::open_unchecked(path, description, text)?.checked()
    }

    /// The same, for [`each_frame`](Self::each_frame). What an exit will see may be in any form.
    pub fn open_raw(
        path: &Path,
        description: Description,
        text: &encode::Options,
        has_exit: bool,
    ) -> Result<Self> {
        let source = Self { is_raw: true, ..Self::open_unchecked(path, description, text)? };
        if has_exit { Ok(source) } else { source.checked() }
    }

    fn open_unchecked(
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
        Ok(Self::new(InputFile::open(path)?, description, Scope::Feed, text))
    }

    /// Records that keyroll has put aside itself.
    pub fn of_spool(spool: Spool, description: Description) -> Result<Self> {
        let origin = Some(spool.origin.clone());
        Ok(Self {
            origin,
            ..Self::new(InputFile::of_spool(spool)?, description, Scope::Feed, None)
        })
    }

    fn new(
        file: InputFile,
        description: Description,
        scope: Scope,
        text: Option<encode::Options>,
    ) -> Self {
        Self {
            file,
            description,
            scope,
            text,
            optional: None,
            digest: None,
            origin: None,
            is_raw: false,
            frames: 0,
            notes: Vec::new(),
        }
    }

    fn checked(self) -> Result<Self> {
        let (scope, mut source) = (self.scope, self);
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
        warning
            .filter(|_| self.text.is_none())
            .map(|warning| self.scope.advise(warning.to_string()))
    }

    /// With `with_lengths`, each record is followed by its length before padding.
    pub fn records(&mut self, with_lengths: bool) -> Result<impl Records + '_> {
        let Self { file, description, scope, text, optional, digest, origin, notes, .. } = self;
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
                    batch.iter().try_for_each(|(frame, record)| {
                        description.check_paddable(frame, record, &file_name)
                    })?;
                }
                Ok(more)
            };
            Box::new(BatchedRecords::new(name, framing, with_lengths, next_batch))
        };
        Ok(Hashed {
            origin: origin.clone().unwrap_or_else(|| records.origin()),
            records,
            digest: is_feed.then(|| digest.insert(Digest::new(CrcAlgorithm::Crc64Nvme))),
        })
    }

    pub fn is_text(&self) -> bool {
        self.text.is_some()
    }

    /// The distance between its records in its file, if they lie there as they are.
    pub fn stride(&self) -> Option<u64> {
        (!self.is_text() && self.description.is_plain())
            .then_some(self.description.framing.record_len as u64)
    }

    /// Hands `visit` each record as it is framed, and whether it is the last.
    pub fn each_frame(
        &mut self,
        mut visit: impl FnMut(&Frame, &[u8], bool) -> Result<()>,
    ) -> Result<()> {
        let Self { file, description, text, optional, digest, frames, notes, .. } = self;
        let digest = digest.insert(Digest::new(CrcAlgorithm::Crc64Nvme));
        let mut each = |next_batch: &mut dyn FnMut(&mut Batch) -> Result<bool>| {
            let (mut batch, mut held, mut held_bytes) = (Batch::default(), None, Vec::new());
            while next_batch(&mut batch)? {
                let mut records =
                    batch.iter().filter(|(frame, _)| frame.part == Part::Data).peekable();
                while let Some((frame, record)) = records.next() {
                    held.take().map_or(Ok(()), |frame| visit(&frame, &held_bytes, false))?;
                    digest.update(record);
                    *frames += 1;
                    if records.peek().is_some() {
                        visit(frame, record, false)?;
                    } else {
                        (held, held_bytes) = (Some(frame.clone()), record.to_vec());
                    }
                }
            }
            held.map_or(Ok(()), |frame| visit(&frame, &held_bytes, true))
        };
        let Some(options) = text else {
            let mut deframer = description.deframer(file, false);
            return each(&mut |batch| deframer.next_batch(batch, BATCH_BYTES));
        };
        let (mut encoder, mut indexes) =
            (Encoder::open(file, description, options, *optional)?, 0..);
        each(&mut |batch| {
            let more = encoder.next_batch(batch)?;
            batch
                .frames
                .iter_mut()
                .zip(&mut indexes)
                .for_each(|(frame, index)| frame.index = index);
            Ok(more)
        })?;
        notes.extend(encoder.take_notes());
        Ok(())
    }

    /// Of a feed's records as they were delivered, so that the form they came in does not matter.
    /// A feed that nothing has read is read now.
    pub fn hash(&mut self) -> Result<ContentHash> {
        if self.digest.is_none() && self.is_raw {
            self.each_frame(|_, _, _| Ok(()))?;
        } else if self.digest.is_none() {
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
        if self.is_raw {
            return self.frames;
        }
        self.digest.as_ref().map_or(0, Digest::get_amount)
            / self.description.framing.record_len as u64
    }

    /// Adds the likely cause to an error in this file that has no help yet.
    pub fn explain(&self, mut error: Error) -> Error {
        // In the wrong code page lines do not end, and no other advice helps.
        let Framing { recfm, family, .. } = self.description.framing;
        let is_misread = || {
            recfm == Recfm::Text
                && Family::of(&self.file.sample().bytes).is_some_and(|own| own != family)
        };
        if let Error::Data(data) = &mut error
            && data.file == self.file.name()
            && (data.help.is_none() || is_misread())
            && data.details.iter().all(|(label, _)| *label != "view")
            && self.text.is_none()
            && self.origin.is_none()
        {
            data.help = diagnose::cause(&self.description, self.file.sample(), self.scope)
                .or(data.help.take());
        }
        error
    }
}

struct Hashed<'a> {
    origin: Origin,
    records: Box<dyn Records + 'a>,
    digest: Option<&'a mut Digest>,
}

impl Records for Hashed<'_> {
    fn origin(&self) -> Origin {
        self.origin.clone()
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
