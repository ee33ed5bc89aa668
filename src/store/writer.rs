//! Writes one new partition and its checksum file.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::filesystem::NewFile;
use super::manifest::Checksum;
use super::{PartitionEntry, Store};
use crate::error::{Hex, IoContext, Result};
use crate::merge::{IndexBuilder, Rules};
use crate::parallel::ordered::lock;

const INDEX_WRITE_BYTES: usize = 64 << 10;

pub struct PartitionWriter<'a> {
    store: &'a Store,
    rules: &'a Rules,
    /// The partition's name, then its checksum file's.
    names: [String; 2],
    /// Created at the first record: an empty partition has no files.
    files: Option<[OpenFile; 2]>,
    index: IndexBuilder<'a>,
    index_bytes: Vec<u8>,
    records: u64,
    first_key: Vec<u8>,
    last_key: Vec<u8>,
}

pub(super) struct OpenFile {
    path: PathBuf,
    file: Box<dyn NewFile>,
}

impl OpenFile {
    pub fn create(store: &Store, name: &str) -> Result<Self> {
        let (path, _not_called_off) = (store.path(name), lock(&store.gate.phase));
        Ok(Self { file: store.files.create(&path).or_cannot("create", &path)?, path })
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.append(bytes).or_cannot("write", &self.path)
    }

    pub fn sync(mut self) -> Result<()> {
        self.file.sync().or_cannot("sync", &self.path)
    }
}

/// Writes and syncs a small file.
pub(super) fn write_file(store: &Store, name: &str, text: &str) -> Result<()> {
    let mut file = OpenFile::create(store, name)?;
    file.append(text.as_bytes())?;
    file.sync()
}

impl<'a> PartitionWriter<'a> {
    pub(super) fn new(store: &'a Store, names: [String; 2], rules: &'a Rules) -> Self {
        Self {
            store,
            rules,
            names,
            files: None,
            index: IndexBuilder::new(rules),
            index_bytes: Vec::new(),
            records: 0,
            first_key: Vec::new(),
            last_key: Vec::new(),
        }
    }

    /// Appends one or more whole records.
    pub fn write(&mut self, records: &[u8]) -> Result<()> {
        let Rules { key, record_len, .. } = self.rules;
        let [data, index] = match &mut self.files {
            Some(files) => files,
            none => {
                self.first_key = key.label(records);
                let [data, index] = &self.names;
                none.insert([
                    OpenFile::create(self.store, data)?,
                    OpenFile::create(self.store, index)?,
                ])
            }
        };
        self.index.add(records, &mut self.index_bytes);
        data.append(records)?;
        if self.index_bytes.len() >= INDEX_WRITE_BYTES {
            index.append(&self.index_bytes)?;
            self.index_bytes.clear();
        }
        self.last_key = key.label(&records[records.len() - record_len..]);
        self.records += (records.len() / record_len) as u64;
        Ok(())
    }

    /// Syncs both files, and returns their manifest entry, unless no record was written.
    pub fn finish(mut self) -> Result<Option<PartitionEntry>> {
        let Some([data, mut index]) = self.files else { return Ok(None) };
        let block_records =
            NonZeroUsize::new(self.index.block_records()).expect("a block holds a record");
        let seal = Checksum(self.index.finish(&mut self.index_bytes));
        index.append(&self.index_bytes)?;
        data.sync()?;
        index.sync()?;
        let [path, checksums] = self.names;
        Ok(Some(PartitionEntry {
            path,
            records: self.records,
            first_key: Hex(&self.first_key).to_string(),
            last_key: Hex(&self.last_key).to_string(),
            split: String::new(),
            checksums,
            block_records,
            seal,
        }))
    }
}
