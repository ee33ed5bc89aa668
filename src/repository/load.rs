//! `load`: adopts a copy of an existing sorted file as one tier.

use std::path::PathBuf;

use jiff::civil::Date;

use super::Repository;
use super::conform::conform;
use crate::convert::encode;
use crate::definition::calendar::check_year;
use crate::error::{Error, Result, counted};
use crate::files::padded::Padded;
use crate::files::source::Source;
use crate::merge::{Input, Lane, Pass, Rules, Tier};
use crate::record::{Checksum, ContentHash, Reader, Recfm};
use crate::store::{Action, LoadEntry, TierWriter};
use crate::update::checksum_of_feed;

/// A request to fill an empty tier, before the first roll.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Load {
    /// The entity's name.
    pub entity: String,
    /// A file in key order: records, or CSV or JSON Lines by its ending; `-` is standard input.
    pub file: PathBuf,
    /// The tier to fill.
    pub tier: Tier,
    /// The date that the file stands at, from which the first roll works out its moves.
    pub date: Option<Date>,
    /// How the file's records are told apart.
    pub recfm: Recfm,
    /// How a file in CSV or JSON Lines is read.
    pub encode: encode::EncodeOptions,
}

impl Load {
    /// A load with no date.
    pub fn new(entity: impl Into<String>, file: impl Into<PathBuf>, tier: Tier) -> Self {
        Self {
            entity: entity.into(),
            file: file.into(),
            tier,
            date: None,
            recfm: Recfm::F,
            encode: encode::EncodeOptions::default(),
        }
    }
}

/// What a load did.
#[derive(Debug)]
#[non_exhaustive]
pub struct Loaded {
    /// The records in the tier.
    pub records: u64,
    /// The tier held this file already, so nothing was done.
    pub repeated: bool,
    /// What the user should know about how the file was read.
    pub notes: Vec<String>,
    /// A failure after the commit.
    pub aftermath: Option<Error>,
}

impl Repository {
    /// Copies a sorted file into an empty tier, checking its keys and their order.
    pub fn load(&self, request: &Load) -> Result<Loaded> {
        let entity = self.definition.stored_entity(&request.entity)?;
        let tier = request.tier;
        request.date.map_or(Ok(()), check_year)?;
        let transaction = self.store.begin()?;
        let mut next = conform(&self.definition, &transaction.base)?;
        if !next.rolls.is_empty() {
            let way_out = format!(
                "add the records with `keyroll roll --feed {}=FILE --into {tier}`",
                entity.name
            );
            return Err(Error::refused("tiers can be loaded only before the first roll", way_out));
        }
        let stored = next.entities.get_mut(&entity.name).expect("the manifest conforms");
        let mut source =
            Source::open_feed(&request.file, entity.description(request.recfm), &request.encode)?;
        let was_empty = stored.records_in(tier) == 0;
        let pass = self.pass(self.store.scratch());
        let checksum = if was_empty {
            self.store.check_room(source.file.len().filter(|_| !source.is_text()).unwrap_or(0))?;
            let mut writer = TierWriter::new(
                Some(&transaction.files),
                &entity.name,
                tier,
                &entity.rules,
                stored.labels(),
            );
            let checksum = copy(&mut source, &entity.rules, &pass, &mut writer)
                .map_err(|error| source.explain(error))?;
            stored.set_tier(tier, writer.finish()?);
            let stored_bytes = stored.records_in(tier) * entity.rules.record_len as u64;
            assert_eq!(stored_bytes, checksum.len, "a load copies every record");
            checksum
        } else {
            checksum_of_feed(&mut source, pass.threads_for(0))?
        };
        let hash = ContentHash::from(checksum);
        let records = stored.records_in(tier);
        let earlier = stored.loaded.remove(&tier).filter(|earlier| earlier.hash == hash);
        if !was_empty && earlier.is_none() {
            let reason = format!(
                "the {tier} tier of `{}` already holds {}",
                entity.name,
                counted(records, "record")
            );
            let way_out = "load another tier, or delete data/ and start again from `keyroll init`";
            return Err(Error::refused(reason, way_out.to_owned()));
        }
        // The same file may be loaded again to correct its date.
        let entry = LoadEntry {
            hash,
            date: request.date.or(earlier.as_ref().and_then(|earlier| earlier.date)),
        };
        if earlier.as_ref() == Some(&entry) {
            return Ok(Loaded {
                records,
                repeated: true,
                notes: source.notes,
                aftermath: transaction.tidy(),
            });
        }
        stored.loaded.insert(tier, entry);
        let action = Action::Load {
            entity: entity.name.clone(),
            tier,
            file: source.file.name().to_owned(),
            records,
        };
        next.date = next
            .entities
            .values()
            .flat_map(|entity| entity.loaded.values())
            .filter_map(|load| load.date)
            .max();
        Ok(Loaded {
            records,
            repeated: false,
            notes: source.notes,
            aftermath: transaction.commit(action, next)?,
        })
    }
}

/// Copies `source` into a tier, checking its keys and their order. Returns its records' checksum.
fn copy(
    source: &mut Source,
    rules: &Rules,
    pass: &Pass,
    tier: &mut TierWriter,
) -> Result<Checksum> {
    let records = Reader::for_feed(Padded::new(source, false), None);
    let input = Input::Stream { records: &records, unique: rules.kind.has_versions() };
    pass.run(Lane::new(rules, vec![input]), |records| tier.write(records))?;
    Ok(records.checksum())
}
