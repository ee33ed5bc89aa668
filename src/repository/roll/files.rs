//! The files of a roll as its recipe has them: where each was, what it held, and its copy.

use std::fs;
use std::path::{Path, PathBuf};

use crate::convert::encode::EncodeOptions;
use crate::error::{DataError, Error, Result};
use crate::record::{InputFile, Scratch, is_standard_input};
use crate::repository::Repository;
use crate::repository::conform::fingerprint;
use crate::store::{FileEntry, Manifest, NewFiles, Recipe};
use crate::update::{GivenFile, NamedFile, Received};

/// The way out when a file that a replay needs cannot be had.
const KEEP_FEEDS: &str = "`keep_feeds = true` keeps a copy of each feed from now on";
pub const ROLL_ANEW: &str =
    "or undo the dates with `keyroll rollback --before DATE`, and roll them anew";

impl Repository {
    /// Whether each roll's files are copied into the store.
    pub(super) fn keeps_feeds(&self) -> bool {
        self.definition.keeps_feeds && self.definition.keep > 0
    }

    pub(in crate::repository) fn threads(&self) -> usize {
        self.pass(Scratch::system()).threads_for(0)
    }

    /// Opens a roll's file number `number`. A pipe is first copied into `keeper`, if there is one.
    pub(super) fn open_new(
        &self,
        named: &NamedFile,
        number: usize,
        keeper: Option<&NewFiles>,
    ) -> Result<(GivenFile, FileEntry)> {
        let name = self.definition.views.catalog.name(named.dataset);
        let mut file = named.open(&self.definition)?;
        let mut entry = FileEntry {
            name: name.to_owned(),
            shown: file.name().to_owned(),
            is_given: named.is_given,
            identifies_roll: named.identifies_roll,
            path: self.lasting_path(&named.path),
            hash: None,
            flags: Vec::new(),
            layout: None,
            copy: None,
            sifted: None,
        };
        if let Some(keeper) = keeper.filter(|_| entry.path.is_none()) {
            let (copy, hash) = keeper.copy(name, number, &mut file, self.threads())?;
            file = self.store.open_copy(&copy, &hash, &entry.shown)?;
            entry.copy = Some(copy);
            entry.hash = Some(hash);
        }
        let given = GivenFile::new(&self.definition, named, file);
        entry.flags = given.source.flags();
        entry.layout = self.layout_of(&given);
        Ok((given, entry))
    }

    /// Opens what a roll has read before, from its copy or else from where it was.
    pub(in crate::repository) fn open_known(
        &self,
        named: NamedFile,
        known: &FileEntry,
    ) -> Result<(GivenFile, FileEntry)> {
        let named = NamedFile { text: EncodeOptions::of_flags(&known.flags), ..named };
        let file = self.reopen(known)?;
        let (given, has_other_layout) = match &known.sifted {
            Some(sifted) => (
                GivenFile::of_sifted(&self.definition, &named, file, sifted.clone()),
                sifted.layout != fingerprint(self.definition.taken_shape(named.dataset)),
            ),
            None => {
                let given = GivenFile::new(&self.definition, &named, file);
                let has_other_layout =
                    known.layout.is_some() && known.layout != self.layout_of(&given);
                (given, has_other_layout)
            }
        };
        if has_other_layout {
            let reason = format!(
                "{} was read with another layout than `{}` has now",
                known.shown, known.name
            );
            return Err(Error::refused(
                reason,
                format!("change the definition back for now, {ROLL_ANEW}"),
            ));
        } else if known.sifted.is_some() {
            return Ok((given, known.clone()));
        }
        let entry = FileEntry {
            flags: given.source.flags(),
            layout: self.layout_of(&given),
            ..known.clone()
        };
        Ok((given, entry))
    }

    pub(in crate::repository) fn reopen(&self, known: &FileEntry) -> Result<InputFile> {
        if let Some((copy, hash)) = known.copy.as_ref().zip(known.hash_to_read()) {
            return self.store.open_copy(copy, hash, &known.shown);
        }
        let mut file = InputFile::open(&self.place_of(known)?)?;
        file.rename(known.shown.clone());
        match file.len().zip(known.hash.as_ref().and_then(|hash| hash.bytes())) {
            Some((now, then)) if now != then => Err(self.changed(known)),
            _ => Ok(file),
        }
    }

    /// Where a file that has no copy is, if it is still there.
    pub(super) fn place_of(&self, known: &FileEntry) -> Result<PathBuf> {
        let Some(path) = &known.path else {
            let reason = format!(
                "the feed of `{}` came from {}, and no copy was kept",
                known.name, known.shown
            );
            return Err(Error::refused(
                reason,
                format!("first give it to that date again with --late, {ROLL_ANEW}\n{KEEP_FEEDS}"),
            ));
        };
        let place = self.folder().join(path);
        if !place.is_file() {
            let reason = format!("the file of `{}` is no longer at {path}", known.name);
            return Err(Error::refused(
                reason,
                format!(
                    "put it back, or first give it to that date with --late and its new path, {ROLL_ANEW}\n{KEEP_FEEDS}"
                ),
            ));
        }
        Ok(place)
    }

    /// The refusal of a file that no longer holds what a roll read in it.
    pub(super) fn changed(&self, known: &FileEntry) -> Error {
        let path = known.path.as_deref().unwrap_or(&known.shown);
        let reason = format!("the file of `{}`, {path}, has changed since it was read", known.name);
        Error::refused(
            reason,
            format!(
                "put it back as it was, {ROLL_ANEW}\nif it was corrected, give it to its own date with --late --instead\n{KEEP_FEEDS}"
            ),
        )
    }

    /// The path by which a regular file is found from any folder, and after the repository has moved.
    pub(super) fn lasting_path(&self, path: &Path) -> Option<String> {
        let real = fs::canonicalize(path)
            .ok()
            .filter(|real| real.is_file() && !is_standard_input(path))?;
        let root = fs::canonicalize(self.folder()).ok()?;
        real.strip_prefix(root).unwrap_or(&real).to_str().map(String::from)
    }

    fn layout_of(&self, file: &GivenFile) -> Option<String> {
        let intake = self.definition.intake(file.dataset);
        (!file.source.is_text())
            .then(|| format!("{:?} {}", intake.recfm, fingerprint(&intake.shape)))
    }

    /// Completes `recipe` with what its pass has read. A file that was known must not have changed.
    pub(in crate::repository) fn note_hashes(
        &self,
        recipe: &mut Recipe,
        received: &Received,
    ) -> Result<()> {
        for (file, read) in recipe.files.iter_mut().zip(&received.given) {
            file.hash.get_or_insert_with(|| read.bytes.clone());
            if file.hash_to_read() != Some(&read.bytes) {
                return Err(self.changed(file));
            }
        }
        recipe.delivered.clone_from(&received.delivered);
        Ok(())
    }

    /// Gives each file a copy, if the definition asks for that. One that the last date read as well
    /// shares its copy.
    pub(in crate::repository) fn keep_copies(
        &self,
        recipe: &mut Recipe,
        last: &Manifest,
        keeper: &NewFiles,
    ) -> Result<()> {
        let lacks_copy =
            |(_, file): &(usize, &mut FileEntry)| self.keeps_feeds() && file.copy.is_none();
        for (number, file) in recipe.files.iter_mut().enumerate().filter(lacks_copy) {
            let mut same = last
                .replayable_files(last)
                .filter(|earlier| earlier.hash == file.hash && earlier.sifted.is_none());
            file.copy = same.find_map(|earlier| earlier.copy.clone());
            if file.copy.is_none() {
                let (copy, hash) =
                    keeper.copy(&file.name, number, &mut self.reopen(file)?, self.threads())?;
                if file.hash != Some(hash) {
                    let help =
                        "wait until whatever writes the file has finished, then run this again";
                    return Err(DataError::new(
                        &file.shown,
                        "the file changed while it was being read",
                    )
                    .help(help.to_owned())
                    .into());
                }
                file.copy = Some(copy);
            }
        }
        Ok(())
    }
}
