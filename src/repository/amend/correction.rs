//! The records that an amendment removes and adds, in the layout in which they are stored.

use std::path::Path;

use super::Amend;
use crate::convert::Tolerance;
use crate::convert::diagnose::Scope;
use crate::definition::{Entity, describe};
use crate::error::{Error, Result};
use crate::files::source::Source;
use crate::merge::{ErasedKeys, Inspector};
use crate::record::{
    Checksum, ContentHash, InputFile, Origin, Recfm, Records, check_one_standard_input, each_block,
};
use crate::repository::erase::brings_erased_key;

/// The most that each file may hold, since its records are kept in memory.
const MAX_BYTES: usize = 256 << 20;

pub(super) struct Correction {
    pub remove: Listed,
    pub add: Listed,
    /// Whether the records to remove were CSV or JSON Lines, which have no FILLER and no choice of signs.
    pub is_from_text: bool,
}

pub(super) struct Listed {
    pub records: Vec<u8>,
    /// Their file, which has no name in a replay.
    pub origin: Origin,
}

impl Listed {
    fn unnamed(records: Vec<u8>) -> Self {
        Self { records, origin: Origin::new(String::new(), None) }
    }
}

impl Correction {
    /// Reads the request's files, and returns notes for the user as well.
    pub fn read(request: &Amend, entity: &Entity) -> Result<(Self, Vec<String>)> {
        check_one_standard_input(request.remove.iter().chain(&request.add))?;
        let mut notes = Vec::new();
        let mut read = |path: Option<&Path>| {
            let Some(path) = path else {
                return Ok::<_, Error>((Listed::unnamed(Vec::new()), false));
            };
            let description = describe(entity.exported_shape(), Recfm::F);
            let mut source = Source::of_feed(
                InputFile::open(path)?,
                path,
                description,
                &request.encode,
                Scope::Entity,
            );
            let listed = read_records(&mut source, entity, &mut notes)
                .map_err(|error| source.explain(error))?;
            Ok((listed, source.is_text()))
        };
        let (remove, is_from_text) = read(request.remove.as_deref())?;
        let (add, _) = read(request.add.as_deref())?;
        if remove.records.is_empty() && add.records.is_empty() {
            return Err(Error::refused(
                "there is no record to remove or to add",
                "name a file of them with --remove or --add".to_owned(),
            ));
        }
        Ok((Self { remove, add, is_from_text }, notes))
    }

    pub fn of_kept(remove: Vec<u8>, add: Vec<u8>, is_from_text: bool) -> Self {
        Self { remove: Listed::unnamed(remove), add: Listed::unnamed(add), is_from_text }
    }

    /// What tells this amendment from any other.
    pub fn hash(&self, reason: &str) -> ContentHash {
        let mut checksum = Checksum::default();
        for part in [&self.remove.records, &self.add.records, reason.as_bytes()] {
            checksum.append(Checksum::of(&(part.len() as u64).to_be_bytes()));
            checksum.append(Checksum::of(part));
        }
        checksum.into()
    }

    /// Whether `stored` is the record that `listed` asks to remove.
    pub fn names(&self, entity: &Entity, listed: &[u8], stored: &[u8]) -> bool {
        let tolerance = Tolerance { filler: true, spelling: true };
        listed == stored
            || self.is_from_text && entity.shape.schema.says_the_same(listed, stored, tolerance)
    }

    pub fn refuse_erased(&self, entity: &Entity, erased: &ErasedKeys) -> Result<()> {
        let first = self
            .add
            .records
            .chunks(entity.rules.record_len)
            .position(erased.test(&entity.rules.key));
        first.map_or(Ok(()), |at| Err(brings_erased_key(&self.add.origin, at as u64)))
    }
}

fn read_records(source: &mut Source, entity: &Entity, notes: &mut Vec<String>) -> Result<Listed> {
    let rules = &entity.rules;
    source.check()?;
    let reader = source.records(false);
    let origin = reader.origin();
    let listed_len = reader.record_len();
    let mut records = Vec::new();
    let mut words = rules.key.blank_words();
    each_block(&reader, 1, |block| {
        for listed in block.chunks(listed_len) {
            let start = records.len();
            records.extend([listed, &entity.shape.initial[listed_len..]].into_iter().flatten());
            if !rules.key.extract(&records[start..], &mut words) {
                let inspector = Inspector { rules, origin: &origin, unique: false, is_feed: false };
                return Err(inspector
                    .invalid(&records[start..], (start / rules.record_len) as u64)
                    .into());
            }
        }
        if records.len() > MAX_BYTES {
            let reason = format!(
                "{} has more than {} MiB of records, the limit of an amendment",
                origin.name,
                MAX_BYTES >> 20
            );
            return Err(Error::refused(reason, "divide it among several amendments".to_owned()));
        }
        Ok(())
    })?;
    notes.extend(reader.supply.source.notes());
    Ok(Listed { records, origin })
}
