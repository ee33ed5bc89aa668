//! `init`: a definition to start from, and an empty store.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use toml::Value;

use super::Repository;
use super::conform::conform;
use crate::codec::CodePage;
use crate::copybook::{CopybookOptions, Tables};
use crate::definition::{Definition, FILE_NAME, TEMPLATE};
use crate::error::{Error, IoContext, Result};
use crate::files::{parse_codepage, read_copybook};
use crate::merge::Kind;
use crate::record::{Output, Recfm};
use crate::source;
use crate::store::Manifest;
use crate::view::check_name;

/// An entity for [`add_to`](Self::add_to) to write into a `keyroll.toml`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct NewEntity {
    /// Its name. The default is the copybook's, in lower case.
    pub name: String,
    /// Its copybook, relative to the current folder.
    pub copybook: PathBuf,
    /// How the copybook is read. Folders are relative to the current one.
    pub copybook_options: CopybookOptions,
    /// Which records of a key it keeps. The default is the newest.
    pub kind: Kind,
    /// The fields of its key, in order.
    pub key: Vec<String>,
    /// The field that gets the roll's date when a record changes. A snapshot without one gets
    /// `KEYROLL-FROM` after each record.
    pub effective: Option<String>,
    /// The fields that are not compared when looking for a change.
    pub ignore: Vec<String>,
    /// The field and value that mark a deletion. A full feed without one gets `KEYROLL-DELETED`.
    pub deleted: Option<(String, String)>,
    /// Each feed has every live key, so one that it lacks is deleted.
    pub full: bool,
    /// The records' code page. The default is the repository's, or `037` in a new one.
    pub codepage: Option<String>,
    /// How its feeds' records are told apart.
    pub recfm: Recfm,
    /// The record length, if it is not the copybook's.
    pub lrecl: Option<usize>,
}

impl NewEntity {
    /// An entity that keeps the newest record of each `key`.
    pub fn new(copybook: impl Into<PathBuf>, key: &[impl AsRef<str>]) -> Self {
        let copybook = copybook.into();
        Self {
            name: Self::name_for(&copybook),
            copybook,
            copybook_options: CopybookOptions::default(),
            kind: Kind::Current,
            key: key.iter().map(|field| field.as_ref().to_owned()).collect(),
            effective: None,
            ignore: Vec::new(),
            deleted: None,
            full: false,
            codepage: None,
            recfm: Recfm::F,
            lrecl: None,
        }
    }

    fn codepage(&self) -> Result<CodePage> {
        self.codepage.as_deref().map_or(Ok(CodePage::default()), parse_codepage)
    }

    /// The copybook's own name, or its member's in `LIBRARY(MEMBER)`, made fit to name an entity.
    fn name_for(copybook: &Path) -> String {
        let [file, stem] = [copybook.file_name(), copybook.file_stem()]
            .map(|part| part.unwrap_or_default().to_string_lossy().to_lowercase());
        let stem =
            file.split_once('(').and_then(|(_, member)| member.strip_suffix(')')).unwrap_or(&stem);
        let words = stem.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
        if check_name(&name).is_ok() { name } else { "master".into() }
    }

    /// Finds the usual mistakes while messages can still speak of the user's own words.
    fn check(&self) -> Result<()> {
        check_name(&self.name).map_err(|problem| Error::refused(problem, None))?;
        let layout =
            read_copybook(&self.copybook, &self.copybook_options, &self.codepage()?)?.layout;
        layout.record_len(self.lrecl).map_err(|problem| Error::refused(problem, None))?;
        let marked = self.deleted.iter().map(|(field, _)| field);
        Ok(self
            .key
            .iter()
            .chain(&self.effective)
            .chain(marked)
            .try_for_each(|name| layout.find(name).map(drop))?)
    }

    /// The entity's tables, as text for the `keyroll.toml` in `folder`.
    fn tables(&self, folder: &Path) -> Result<String> {
        fn word(choice: impl Serialize) -> Option<Value> {
            Value::try_from(choice).ok()
        }
        let Self { name, copybook_options: reading, .. } = self;
        let include = reading.include.iter().map(|path| seen_from(folder, path));
        let include = include.collect::<Result<Vec<_>>>()?;
        let replace = reading.replace.iter().map(|(from, to)| (from.clone(), to.clone().into()));
        let mark = |(field, value): (String, String)| {
            Value::from(BTreeMap::from([("field", field), ("value", value)]))
        };
        let keys = [
            ("copybook", Some(seen_from(folder, &self.copybook)?.into())),
            ("kind", Some(self.kind.to_string().into())),
            ("key", Some(self.key.clone().into())),
            ("effective", self.effective.clone().map(Value::from)),
            ("ignore", (!self.ignore.is_empty()).then(|| self.ignore.clone().into())),
            ("deleted", self.deleted.clone().map(mark)),
            ("lrecl", self.lrecl.map(|len| Value::Integer(len as i64))),
            ("record", reading.record.clone().map(Value::from)),
            ("include", (!include.is_empty()).then(|| include.into())),
            ("replace", (replace.len() > 0).then(|| Value::Table(replace.collect()))),
            ("source_format", reading.source_format.and_then(word)),
            ("decimal_point_is_comma", reading.decimal_point_is_comma.then_some(true.into())),
            ("tables", word(reading.tables).filter(|_| reading.tables != Tables::default())),
        ];
        let line = |(key, value): (&str, Option<Value>)| Some(format!("{key} = {}\n", value?));
        let mut text = format!("\n[entity.{name}]\n");
        text.extend(keys.into_iter().filter_map(line));
        text += &format!("\n[entity.{name}.feed]\n");
        text.extend(line(("recfm", word(self.recfm))));
        text.extend(line(("contents", self.full.then_some("full".into()))));
        Ok(text)
    }

    /// Writes a `keyroll.toml` with this entity in `folder`, or adds it to the one that is there.
    /// The result is false if that has this very entity already.
    pub fn add_to(&self, folder: impl AsRef<Path>) -> Result<bool> {
        let folder = folder.as_ref();
        self.check()?;
        fs::create_dir_all(folder).or_cannot("create", folder)?;
        let path = folder.join(FILE_NAME);
        let tables = self.tables(folder)?;
        let before = path.exists().then(|| source::read_bytes(&path)).transpose()?;
        let text = match before.map(|bytes| source::decode(&bytes)) {
            Some(text) if text != TEMPLATE => {
                let is_there = text.contains(&tables);
                self.check_against(&Definition::parse(folder, &text)?, is_there)?;
                if is_there {
                    return Ok(false);
                }
                text
            }
            _ => {
                let codepage = Value::from(self.codepage()?.to_string());
                let (heading, _) = TEMPLATE.split_once("[repository]").expect("it has that table");
                format!("{heading}[repository]\ncodepage = {codepage}\n")
            }
        } + &tables;
        Definition::parse(folder, &text)?;
        Output::save(&path, &text).map(|()| true)
    }

    fn check_against(&self, definition: &Definition, is_there: bool) -> Result<()> {
        let own = definition.views.catalog.codepage.to_string();
        let mut names = definition.entities.iter().map(|entity| &entity.name);
        if !is_there && names.any(|name| name.eq_ignore_ascii_case(&self.name)) {
            let reason = format!("{FILE_NAME} has an entity `{}` already", self.name);
            Err(Error::refused(
                reason,
                "change it there, or delete its sections and try again; --entity names another"
                    .to_owned(),
            ))
        } else if self.codepage.is_some() && self.codepage()?.to_string() != own {
            let way_out = "change `codepage` there, for the repository or for this feed alone";
            let reason = format!("{FILE_NAME} stores every entity in code page {own}");
            Err(Error::refused(reason, way_out.to_owned()))
        } else {
            Ok(())
        }
    }
}

/// `path` relative to `folder`, unless they share only the root.
fn seen_from(folder: &Path, path: &Path) -> Result<String> {
    let real = |path: &Path| fs::canonicalize(path).or_cannot("read", path);
    // The last part may be a link, which the user means to go on following.
    let (folder, path) = match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => {
            (real(folder)?, real(&Path::new(".").join(parent))?.join(name))
        }
        _ => (real(folder)?, real(path)?),
    };
    let mut shared = folder.ancestors().filter(|shared| shared.parent().is_some()).enumerate();
    let relative = shared.find_map(|(ups, shared)| {
        Some(Path::new(&format!("./{}", "../".repeat(ups))).join(path.strip_prefix(shared).ok()?))
    });
    let seen = relative.unwrap_or(path);
    let text = seen.to_str().map(|text| text.strip_prefix("./").unwrap_or(text).to_owned());
    text.ok_or_else(|| Error::refused(format!("the path {} is not UTF-8", seen.display()), None))
}

impl Repository {
    /// Writes a commented `keyroll.toml` in `folder`, unless it has one. The result is true if it
    /// wrote one.
    pub fn write_template(folder: impl AsRef<Path>) -> Result<bool> {
        let folder = folder.as_ref();
        let path = folder.join(FILE_NAME);
        if path.exists() {
            return Ok(false);
        }
        fs::create_dir_all(folder).or_cannot("create", folder)?;
        Output::save(&path, TEMPLATE).map(|()| true)
    }

    /// Creates the store. If there is one already, it is left alone and the result is false.
    pub fn init(&self) -> Result<bool> {
        self.store.create(conform(&self.definition, &Manifest::default())?)
    }
}
