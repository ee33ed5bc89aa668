//! Compressed copies of the files that rolls have read.

use std::io::Cursor;

use super::entry::OutputEntry;
use super::{KeptRecords, NewFiles, OutputWriter, Store, names};
use crate::error::{Error, IoContext, Result};
use crate::parallel::ordered;
use crate::record::{Checksum, ContentHash, InputFile, Sink};

/// Each thread compresses so much at a time, as one zstd frame.
const FRAME_BYTES: usize = 1 << 20;
/// A quick level, since the copy is made while the night waits.
const LEVEL: i32 = -5;

impl NewFiles<'_> {
    /// Copies a roll's file number `number`. Returns the copy, and the hash of the file's bytes.
    pub fn copy(
        &self,
        name: &str,
        number: usize,
        file: &mut InputFile,
        threads: usize,
    ) -> Result<(OutputEntry, ContentHash)> {
        let path = names::copy(name, number, self.generation);
        self.make_folder(names::FEEDS)?;
        let mut writer = OutputWriter::new(self.store, path.clone(), self.place(path))?;
        let checksum = file.keep_checksum();
        let frame_bytes =
            file.len().map_or(FRAME_BYTES, |len| (len as usize).clamp(1, FRAME_BYTES));
        ordered::run(
            threads,
            |plain: &mut Vec<u8>| {
                self.store.check_interruption()?;
                plain.resize(frame_bytes, 0);
                let len = file.fill(plain)?;
                plain.truncate(len);
                Ok(len > 0)
            },
            |plain, frame: &mut Vec<u8>, _| {
                *frame = zstd::bulk::compress(plain, LEVEL)
                    .map_err(|cause| Error::system("cannot compress a feed", cause))?;
                Ok(())
            },
            |frame| writer.write(&std::mem::take(frame)),
        )?;
        Ok((writer.finish()?, checksum.or(Checksum::default()).into()))
    }

    /// Keeps `records` as the generation's copy number `number`.
    pub fn keep(
        &self,
        name: &str,
        number: usize,
        records: impl AsRef<[u8]> + Send + 'static,
        threads: usize,
    ) -> Result<KeptRecords> {
        let len = records.as_ref().len() as u64;
        let mut file =
            InputFile::from_copy(name.to_owned(), Box::new(Cursor::new(records)), Some(len))?;
        self.copy(name, number, &mut file, threads).map(|(copy, hash)| KeptRecords { copy, hash })
    }

    /// Gives a copy that a plan has made its name in this generation. Any other stays as it is.
    pub fn adopt_copy(&self, copy: &mut OutputEntry) -> Result<()> {
        if copy.staged == copy.path {
            return Ok(());
        }
        self.store.open_output(copy)?;
        self.make_folder(names::FEEDS)?;
        let to = self.store.path(&copy.path);
        self.store.files.link(&self.store.path(&copy.staged), &to).or_cannot("link", &to)?;
        copy.staged.clone_from(&copy.path);
        Ok(())
    }
}

impl Store {
    pub fn kept_records(&self, KeptRecords { copy, hash }: &KeptRecords) -> Result<Vec<u8>> {
        let mut records = vec![0; hash.bytes().unwrap_or_default() as usize];
        self.open_copy(copy, hash, &copy.path)?.fill(&mut records).map(|_| records)
    }

    /// Opens the copy of a file that had this `hash`, and was called `shown`.
    pub fn open_copy(
        &self,
        copy: &OutputEntry,
        hash: &ContentHash,
        shown: &str,
    ) -> Result<InputFile> {
        if hash.is_of_nothing() {
            return InputFile::from_copy(shown.to_owned(), Box::new(std::io::empty()), Some(0));
        }
        let frames = Cursor::new(self.open_output(copy)?);
        let plain =
            zstd::Decoder::with_buffer(frames).or_cannot("read", &self.path(&copy.staged))?;
        InputFile::from_copy(shown.to_owned(), Box::new(plain), hash.bytes())
    }
}
