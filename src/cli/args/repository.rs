//! The flags of the commands that set up, read and look after a repository.

use std::path::PathBuf;

use clap::Args;

use super::choices::choice;
use super::file::{CopybookFlags, WriteFlags};
use super::file::{FileFlags, SkipFlags};
use super::open::{DecodeFlags, ReadFlags};
use super::plain::{OutputFlag, WhereFlag};
use super::values::{codepage, date, field_names, parameter};
use crate::{Controls, Repository, Result};
use crate::{Date, EntityKind, Format, NewEntity, Recfm, Tier};

#[derive(Args)]
pub struct Demo {
    /// A new or empty folder
    #[arg(value_name = "DIR")]
    pub folder: PathBuf,
}

#[derive(Args)]
#[command(mut_group("CopybookFlags", |group| group.requires("copybook")))]
pub struct Init {
    /// Define an entity with this copybook, in a new keyroll.toml or at the end of the one there
    #[arg(long, value_name = "FILE", requires = "key")]
    copybook: Option<PathBuf>,
    /// The key's fields, in order
    #[arg(long, value_name = "A,B", requires = "copybook")]
    key: Vec<String>,
    /// Its name [default: the copybook's, in lower case]
    #[arg(long, value_name = "NAME", requires = "copybook")]
    entity: Option<String>,
    /// Which records of a key to keep [default: current, or snapshot with --effective]
    #[arg(long, value_parser = choice::<EntityKind>(), requires = "copybook")]
    kind: Option<EntityKind>,
    /// The field that gets the roll's date when a record changes
    #[arg(long, value_name = "FIELD", requires = "copybook")]
    effective: Option<String>,
    /// Fields that are not compared when looking for a change
    #[arg(long, value_name = "A,B", requires = "copybook")]
    ignore: Vec<String>,
    /// How a deletion is written
    #[arg(long, value_name = "FIELD=VALUE", value_parser = parameter, requires = "copybook")]
    deleted: Option<(String, String)>,
    /// Each feed has every live key, so one that it lacks is deleted
    #[arg(long, requires = "copybook")]
    full: bool,
    /// The records' code page [default: 037]
    #[arg(long, value_name = "NAME", value_parser = codepage, requires = "copybook")]
    codepage: Option<String>,
    /// How the feeds' records are told apart
    #[arg(long, value_parser = choice::<Recfm>(), default_value = "f", ignore_case = true, requires = "copybook")]
    recfm: Recfm,
    /// The record length, if it is not the copybook's
    #[arg(long, value_name = "BYTES", requires = "copybook")]
    lrecl: Option<usize>,
    #[command(flatten)]
    flags: CopybookFlags,
}

impl Init {
    pub fn entity(self) -> Option<NewEntity> {
        let mut entity = NewEntity::new(self.copybook?, &field_names(&self.key));
        if let Some(name) = self.entity {
            entity.name = name;
        }
        let implied_kind = self.effective.as_ref().map_or(entity.kind, |_| EntityKind::Snapshot);
        entity.kind = self.kind.unwrap_or(implied_kind);
        entity.effective = self.effective;
        entity.ignore = field_names(&self.ignore);
        entity.deleted = self.deleted;
        entity.full = self.full;
        entity.codepage = self.codepage;
        entity.recfm = self.recfm;
        entity.lrecl = self.lrecl;
        entity.copybook_options = self.flags.options();
        Some(entity)
    }
}

#[derive(Args)]
#[command(mut_group("CopybookFlags", |group| group.requires("copybook")))]
#[command(mut_arg("codepage", |flag| flag.help("The file's code page [default: the repository's]")))]
pub struct Load {
    /// The entity's name in keyroll.toml
    pub entity: String,
    /// Its records in key order; - is standard input
    pub file: PathBuf,
    /// The empty tier to fill: history, annual, monthly or weekly
    #[arg(long)]
    pub tier: Tier,
    /// The date that the file stands at, so that the first roll knows which tiers to move.
    /// Records without an effective date get it
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = date)]
    pub date: Option<Date>,
    /// Whether the file has the header and trailer of the entity's feed
    #[arg(long, value_parser = choice::<Controls>(), default_value = "marked")]
    controls: Controls,
    /// Each record is followed by KEYROLL-FROM or KEYROLL-DELETED, as `export` writes a history
    #[arg(long, conflicts_with = "copybook")]
    as_stored: bool,
    /// The file's copybook, if it is not the entity's; fields move by name
    #[arg(long, value_name = "FILE")]
    copybook: Option<PathBuf>,
    #[command(flatten)]
    described: FileFlags,
    #[command(flatten)]
    skip: SkipFlags,
    #[command(flatten)]
    flags: CopybookFlags,
    #[command(flatten)]
    read: ReadFlags,
}

impl Load {
    pub fn request(&self, repository: &Repository) -> Result<crate::Load> {
        let mut load = crate::Load::new(&self.entity, &self.file, self.tier);
        load.date = self.date;
        load.controls = self.controls;
        load.as_stored = self.as_stored;
        load.recfm = self.described.recfm.unwrap_or(load.recfm);
        load.encode = self.read.options();
        if self.copybook.is_some() || self.described.say_more_than_recfm(&self.skip) {
            let mut format = repository.file_format(&self.entity)?;
            if let Some(copybook) = &self.copybook {
                format.copybook.clone_from(copybook);
                format.copybook_options = self.flags.options();
                format.lrecl = None;
                format.when.clear();
            }
            load.format = Some(self.described.applied_to(format, &self.skip));
        }
        Ok(load)
    }
}

#[derive(Args)]
pub struct Import {
    /// The export's XML file
    #[arg(value_name = "EXPORT")]
    pub export: PathBuf,
    /// A new or empty folder for the repository
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// The MERGPARM cards, if views use the common-key buffer
    #[arg(long, value_name = "FILE")]
    pub merge_parm: Option<PathBuf>,
}

#[derive(Args)]
pub struct Check {
    /// Show the phases of a roll, the views' order, and which tiers are scanned or only searched
    #[arg(long)]
    pub explain: bool,
    /// Explain a roll that also runs this view
    #[arg(long = "view", value_name = "NAME", requires = "explain")]
    pub views: Vec<String>,
}

#[derive(Args)]
pub struct Export {
    /// The entity's name in keyroll.toml
    pub entity: String,
    /// Only this tier, as it is stored
    #[arg(long)]
    pub tier: Option<Tier>,
    /// Only the snapshot versions in force on this date
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = date)]
    pub as_of: Option<Date>,
    /// Each version of a snapshot, with valid_from, valid_to and is_current; CSV unless a format is named
    #[arg(long, conflicts_with_all = ["tier", "as_of", "lossless", "rejects"])]
    pub spans: bool,
    /// Read the store as it was after this kept roll date
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = date)]
    pub known_on: Option<Date>,
    #[command(flatten)]
    pub condition: WhereFlag,
    /// The output's format [default: by its ending, else raw]
    #[arg(long, value_parser = choice::<Format>())]
    pub format: Option<Format>,
    #[command(flatten)]
    pub output: OutputFlag,
    /// How raw records are told apart
    #[arg(long, value_parser = choice::<Recfm>(), default_value = "f", ignore_case = true)]
    pub recfm: Recfm,
    /// Pick the REDEFINES branch or 01 for a type of record; *:GROUP takes all other types
    #[arg(long, value_name = "FIELD=VALUE:GROUP")]
    pub when: Vec<String>,
    #[command(flatten)]
    pub write: WriteFlags,
    #[command(flatten)]
    pub decode: DecodeFlags,
}

#[derive(Args)]
pub struct Get {
    /// One value for each field of the common key
    #[arg(value_name = "VALUE", required = true, allow_negative_numbers = true)]
    pub values: Vec<String>,
    /// The family to look in [default: the only one, or else the entities that name none]
    #[arg(long, value_name = "NAME")]
    pub family: Option<String>,
    /// Read the store as it was after this kept roll date
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = date)]
    pub known_on: Option<Date>,
}

#[derive(Args)]
pub struct Json {
    /// Print JSON, with more detail
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Log {
    /// Show every generation, and not only the kept ones
    #[arg(long)]
    pub all: bool,
    /// Print JSON, with more detail
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Rollback {
    /// Undo this date and all later ones [default: the last roll's date]
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = date)]
    pub before: Option<Date>,
    /// Show what would be done, and store nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct Migrate {
    /// A field that has a new name
    #[arg(long = "rename", value_name = "OLD=NEW", value_parser = parameter)]
    pub renames: Vec<(String, String)>,
    /// Go on although fields that hold data are dropped or cut, or an entity is dropped
    #[arg(long)]
    pub allow_loss: bool,
    /// Show what would be done, and store nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct Test {
    /// Folders under tests/ [default: all]
    #[arg(value_name = "SCENARIO")]
    pub scenarios: Vec<String>,
    /// Accept the results as the new snapshots
    #[arg(long)]
    pub update: bool,
}
