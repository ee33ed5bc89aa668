//! Makes a repository of a SAFR or GenevaERS Workbench export.
//!
//! The result is ordinary copybooks, views and a `keyroll.toml`. A view that cannot be kept exactly is left
//! out, and the result says why.

// `tables` reads the export, and `safr_view` gathers one view from it, with its `logic`. `extract` and
// `format_phase` write that as keyroll views, each in a `body`. They translate each `statement`, `expression`,
// `field` and `lookup` into an `operand`, which a `column` stores. The `catalog` declares what the views use.
mod body;
mod catalog;
mod column;
mod dates;
mod entities;
mod expression;
mod extract;
mod field;
mod format;
mod format_phase;
mod layout;
mod logic;
mod lookup;
mod mask;
mod merge_parm;
mod names;
mod operand;
mod safr_view;
mod statement;
mod tables;
mod translation;

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::common::{IoContext, decode_text};
use crate::{DataError, Error, Repository, Result, Settings};
use merge_parm::MergeParm;
use names::one_line;
use tables::Tables;
use translation::{Reasons, Translation, Translator};

/// The largest export. It is held in memory, several times over.
const MAX_BYTES: u64 = 256 << 20;

/// A request to import an export.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Import {
    /// The export's XML file.
    pub export: PathBuf,
    /// The repository's folder, which must be new or empty.
    pub out: PathBuf,
    /// The MERGPARM cards, if views use the common-key buffer.
    pub merge_parm: Option<PathBuf>,
}

impl Import {
    /// An import without MERGPARM.
    pub fn new(export: impl Into<PathBuf>, out: impl Into<PathBuf>) -> Self {
        Self { export: export.into(), out: out.into(), merge_parm: None }
    }
}

/// What an import did.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Imported {
    /// How many of the export's views were translated.
    pub views: usize,
    /// The others.
    pub left_out: Vec<LeftOut>,
    /// The files that the views read, which are still to be put in their places.
    pub inputs: Vec<PathBuf>,
    /// What `check` says about the result.
    pub warnings: Vec<String>,
}

/// A view that was not translated.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct LeftOut {
    /// Its id in the Workbench.
    pub id: String,
    /// Its name there.
    pub name: String,
    /// What cannot be kept, and in which column.
    pub reason: String,
}

/// Writes the repository, whole or not at all.
pub fn import(request: &Import, settings: &Settings) -> Result<Imported> {
    let out = &*request.out;
    if out.symlink_metadata().is_ok()
        && !fs::read_dir(out).is_ok_and(|mut entries| entries.next().is_none())
    {
        return Err(Error::refused(
            format!("{} is there already, and is not an empty folder", out.display()),
            "name a new one with --out".to_owned(),
        ));
    }
    let tables = read(&request.export, Tables::parse)?;
    let merge_parm =
        request.merge_parm.as_deref().map(|path| read(path, MergeParm::parse)).transpose()?;
    let translator = Translator::new(&tables, merge_parm.as_ref());
    if translator.views.is_empty() {
        return Err(bad_input(
            &request.export,
            None,
            "the export has no views".into(),
            "export a view or a view folder from the Workbench",
        ));
    }
    let absolute = std::path::absolute(out).or_cannot("find", out)?;
    let parent = absolute.ancestors().skip(1).find(|folder| folder.is_dir()).unwrap_or(&absolute);

    let mut reasons = Reasons::new();
    loop {
        let translation =
            translator.translate(&mut reasons).map_err(|problem| Error::refused(problem, None))?;
        let staging = tempfile::Builder::new()
            .prefix(".keyroll-import")
            .tempdir_in(parent)
            .or_cannot("create a folder in", parent)?;
        let draft = staging.path().join("repository");
        write(&translation, &draft)?;
        let repository = match Repository::open(&draft, settings.clone()) {
            Ok(repository) => repository,
            Err(error) if blame(&error, &translation, &mut reasons) => continue,
            Err(error) => return Err(error),
        };
        let imported = Imported {
            views: translator.views.len() - reasons.len(),
            left_out: reasons
                .iter()
                .map(|(&at, reason)| {
                    let [id, name] = ["VIEWID", "NAME"]
                        .map(|column| one_line(translator.views[at].text(column)));
                    LeftOut { id, name, reason: one_line(reason) }
                })
                .collect(),
            inputs: translation.inputs.iter().map(|path| out.join(path)).collect(),
            warnings: repository.view_warnings().to_vec(),
        };
        absolute.parent().map_or(Ok(()), fs::create_dir_all).or_cannot("create", out)?;
        return fs::rename(&draft, &absolute).or_cannot("create", out).map(|()| imported);
    }
}

#[allow(clippy::field_reassign_with_default, reason = "the public API allows no other way")]
fn bad_input(path: &Path, line: Option<u64>, problem: String, help: &str) -> Error {
    let mut error = DataError::default();
    error.file = path.display().to_string();
    (error.line, error.problem, error.help) =
        (line, problem, Some(help.to_owned()).filter(|help| !help.is_empty()));
    error.into()
}

fn read<T>(path: &Path, parse: impl FnOnce(&str) -> Result<T, (Option<u64>, String)>) -> Result<T> {
    let unreadable =
        |cause| Error::refused(format!("cannot read {}: {cause}", path.display()), None);
    let file = File::open(path).map_err(unreadable)?;
    let mut bytes = Vec::new();
    if file.metadata().is_ok_and(|about| about.len() > MAX_BYTES)
        || file.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable)? as u64 > MAX_BYTES
    {
        return Err(Error::refused(
            format!("{} is larger than {} MiB, the limit", path.display(), MAX_BYTES >> 20),
            "export fewer views at a time".to_owned(),
        ));
    }
    let count = |byte: u8| bytes.iter().take(4096).filter(|own| **own == byte).count();
    let is_ebcdic = bytes.starts_with(&[0x4C, 0x6F, 0xA7])
        || bytes.starts_with(&[0x4C, 0xA2, 0x81])
        || count(0x40) > count(b' ') && count(b'<') == 0;
    if is_ebcdic {
        return Err(bad_input(
            path,
            None,
            "this file is in EBCDIC".into(),
            "transfer it as text, or convert it with `iconv -f IBM1047 -t UTF-8`",
        ));
    }
    // z/OS ends lines with NEL.
    parse(&decode_text(&bytes).replace('\u{85}', "\n"))
        .map_err(|(line, problem)| bad_input(path, line, problem, ""))
}

fn write(translation: &Translation, folder: &Path) -> Result<()> {
    for inner in ["copybooks", "views", "input"] {
        fs::create_dir_all(folder.join(inner)).or_cannot("create", folder)?;
    }
    translation.files.iter().try_for_each(|(path, text)| {
        fs::write(folder.join(path), text).or_cannot("write", Path::new(path))
    })
}

/// Leaves out the views in whose files `error` marks a line. The result is false if there are none.
fn blame(error: &Error, translation: &Translation, reasons: &mut Reasons) -> bool {
    let count = reasons.len();
    let text = error.to_string();
    let lines: Vec<_> = text.lines().map(str::trim).collect();
    for (at, line) in lines.iter().enumerate().skip(1) {
        if let Some(&view) = line
            .strip_prefix("--> ")
            .and_then(|place| translation.views.get(place.split(':').next()?))
        {
            let statement = lines
                .get(at + 2)
                .and_then(|line| line.split_once('|'))
                .map_or("", |(_, text)| text.trim());
            reasons.entry(view).or_insert_with(|| {
                format!(
                    "keyroll refuses `{statement}`: {}",
                    lines[at - 1].trim_start_matches("error: ")
                )
            });
        }
    }
    reasons.len() > count
}
