//! `load`: adopts a copy of an existing sorted file as one tier.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::civil::Date;

use super::Repository;
use super::conform::conform;
use super::erase::brings_erased_key;
use crate::convert::diagnose::Scope;
use crate::convert::encode;
use crate::copybook::CopybookOptions;
use crate::definition::calendar::check_year;
use crate::definition::{Entity, Intake, describe};
use crate::error::{Error, Result, counted};
use crate::files::FileFormat;
use crate::files::source::Source;
use crate::merge::{ErasedKeys, Input, Lane, Pass, Rules, Tier};
use crate::record::{ContentHash, Recfm};
use crate::record::{Framing, InputFile, Stamp};
use crate::store::{Action, LoadEntry, TierWriter};
use crate::update::{self, Checks, Controls};
use crate::view::Shape;

const START_AGAIN: &str = "delete data/ and start again from `keyroll init`";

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
    /// Records that have no effective date of their own get this one.
    pub date: Option<Date>,
    /// How the file's records are told apart.
    pub recfm: Recfm,
    /// All that describes the file, in place of `recfm`, if it is not simply the entity's records.
    /// [`Repository::file_format`] gives one to start from. Fields move by name.
    pub format: Option<FileFormat>,
    /// Whether the file has the header and trailer of the entity's feed.
    pub controls: Controls,
    /// Each record is followed by keyroll's own fields, as in the export of a whole history.
    pub as_stored: bool,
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
            format: None,
            controls: Controls::Marked,
            as_stored: false,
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
    /// The format of a file of the entity's records, in the user's own layout.
    pub fn file_format(&self, entity: &str) -> Result<FileFormat> {
        let entity = self.definition.stored_entity(entity)?;
        let (copybook, copybook_options) = self.definition.copybook_of(entity)?;
        let shape = entity.shape.bare();
        Ok(FileFormat {
            copybook_options: CopybookOptions { only_warns: true, ..copybook_options },
            codepage: shape.codepage().to_string(),
            lrecl: Some(shape.len()),
            when: entity.when.clone(),
            floats: shape.schema.dialect.floats,
            ..FileFormat::new(copybook)
        })
    }

    /// Opens the file, and works out what it goes through.
    fn open_master(&self, entity: &Entity, request: &Load) -> Result<(Source, Intake)> {
        let own = if request.as_stored { &entity.shape } else { entity.shape.bare() };
        let (description, shape) = match &request.format {
            None => (describe(own, request.recfm), Arc::clone(own)),
            Some(_) if request.as_stored => {
                return Err(Error::refused(
                    "a file as it is stored needs no description but its --recfm",
                    None,
                ));
            }
            Some(format) => {
                let (description, _) = format.describe()?;
                description
                    .schema
                    .layout
                    .record_len(Some(description.framing.record_len))
                    .map_err(|problem| Error::refused(problem, None))?;
                let shape = Shape::new(description.schema.clone(), description.framing.record_len);
                (description, shape)
            }
        };
        let mut intake = self.definition.load_intake(entity, shape, description.framing.recfm)?;
        let pinned = &self.definition.intake(self.definition.fed(&entity.name)?).pinned;
        let file = InputFile::open(&request.file)?;
        let mut source = Source::of_feed(
            file,
            &request.file,
            description,
            &request.encode.or(pinned),
            Scope::Flags,
        );
        source.check()?;
        source.check_code_page()?;
        let Framing { skip_header, skip_trailer, .. } = source.description.framing;
        let has_controls = request.controls != Controls::None && !source.is_text();
        intake.header = intake.header.filter(|_| has_controls && skip_header == 0);
        intake.trailer = intake.trailer.filter(|_| has_controls && skip_trailer == 0);
        source.controls = [intake.header.is_some(), intake.trailer.is_some()];
        Ok((source, intake))
    }

    /// Copies a sorted file into an empty tier, checking its keys and their order.
    pub fn load(&self, request: &Load) -> Result<Loaded> {
        let entity = self.definition.stored_entity(&request.entity)?;
        let tier = request.tier;
        request.date.map_or(Ok(()), check_year)?;
        let transaction = self.store.begin()?;
        let mut next = conform(&self.definition, &transaction.base)?;
        if !next.rolls.is_empty() {
            let way_out = format!(
                "to store old records without running any view, use `keyroll amend {0} --add FILE --reason TEXT`\n\
                 to take them as a feed, which views then post, use `keyroll roll --date DATE --feed {0}=FILE --into {tier}`",
                entity.name
            );
            return Err(Error::refused("tiers can be loaded only before the first roll", way_out));
        }
        let erased = self.erased_keys(&next)?.swap_remove(entity.family);
        let stored = next.entities.get_mut(&entity.name).expect("the manifest conforms");
        let (mut source, intake) = self.open_master(entity, request)?;
        let was_empty = stored.records_in(tier) == 0;
        if was_empty {
            self.store.check_room(source.file.len().filter(|_| !source.is_text()).unwrap_or(0))?;
        }
        let stamp = stamp(entity, &intake.shape, request.date)?;
        let stamped_on = stamp.as_ref().and(request.date);
        let id = self
            .definition
            .entities
            .position(|own| own.name == entity.name)
            .expect("it was found there");
        let checks = intake.is_needed().then(|| {
            Checks::for_load(&self.definition, id, &intake, request.date, request.controls)
        });
        let pass = self.pass(self.store.scratch());
        let read_checksum = source.file.keep_checksum();
        let input = update::Input::of_file(&mut source, checks, stamp, &pass.scratch);
        let mut writer = TierWriter::new(
            Some(&transaction.files),
            &entity.name,
            tier,
            &entity.rules,
            stored.labels(),
        );
        let copied = if was_empty {
            copy(&input, &entity.rules, erased.as_deref(), &pass, &mut writer)
        } else {
            Ok(())
        };
        // A fault in the control records is the likely cause of any other.
        let is_checked = intake.is_needed() || copied.is_ok();
        let finished = if is_checked { input.finish(pass.threads_for(0)) } else { Ok(()) };
        let account = input.account();
        drop(input);
        finished.and(copied).map_err(|error| source.explain(error))?;
        if was_empty {
            stored.set_tier(tier, writer.finish()?);
            assert_eq!(stored.records_in(tier), account.records, "a load copies every record");
        }
        let hash = ContentHash::from(account.checksum);
        let file_hash = Some(read_checksum.or(account.file_checksum).into());
        let mut notes = account.notes;
        let records = stored.records_in(tier);
        let earlier = stored.loaded.remove(&tier).filter(|earlier| {
            (earlier.hash == hash || earlier.file_hash == file_hash)
                && (stamped_on.is_none() || earlier.date == stamped_on)
        });
        if !was_empty && earlier.is_none() {
            let reason = format!(
                "the {tier} tier of `{}` already holds {}",
                entity.name,
                counted(records, "record")
            );
            return Err(Error::refused(reason, format!("load another tier, or {START_AGAIN}")));
        }
        // The same file may be loaded again to correct its date.
        let entry = LoadEntry {
            hash,
            file_hash,
            date: request.date.or(earlier.as_ref().and_then(|earlier| earlier.date)),
        };
        if earlier.is_some_and(|earlier| earlier.date == entry.date) {
            if request.format.is_some() {
                notes.push(format!("to read the file with other flags than before, {START_AGAIN}"));
            }
            return Ok(Loaded { records, repeated: true, notes, aftermath: transaction.tidy() });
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
        Ok(Loaded { records, repeated: false, notes, aftermath: transaction.commit(action, next)? })
    }
}

/// The date for records of `shape`, if they have none of their own.
fn stamp(entity: &Entity, shape: &Shape, date: Option<Date>) -> Result<Option<Stamp>> {
    let Some(field) = entity.rules.effective.as_ref().filter(|_| entity.lacks_own_date(shape))
    else {
        return Ok(None);
    };
    let value = date.and_then(|date| field.encode(date)).ok_or_else(|| {
        let reason = format!("the records of `{}` have no date of their own", entity.name);
        let way_out = "pass --date with the day on which they were in force, or --as-stored if the file has KEYROLL-FROM";
        Error::refused(reason, way_out.to_owned())
    })?;
    Ok(Some(Stamp { field: field.bytes.clone(), value }))
}

/// Copies `file` into a tier, checking its keys and their order.
fn copy(
    file: &update::Input,
    rules: &Rules,
    erased: Option<&ErasedKeys>,
    pass: &Pass,
    tier: &mut TierWriter,
) -> Result<()> {
    let records = file.records().expect("a file has records");
    let input = Input::Stream { records: &*records, unique: rules.kind.has_versions() };
    let mut is_erased = erased.map(|erased| erased.test(&rules.key));
    let write = |block: &[u8]| {
        let mut each = block.chunks(rules.record_len);
        match is_erased.as_mut().and_then(|is_erased| each.position(is_erased)) {
            Some(at) => Err(brings_erased_key(&records.origin(), tier.records + at as u64)),
            None => tier.write(block),
        }
    };
    pass.run(Lane::new(rules, vec![input]), write).map(drop)
}
