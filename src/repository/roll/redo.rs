//! Works out the rolls that a date would have had if its late feeds had come in time.

use std::collections::BTreeSet;
use std::path::Path;

use jiff::civil::Date;

use super::Roll;
use super::repeat::values_of;
use crate::convert::encode::EncodeOptions;
use crate::error::{Error, Result};
use crate::repository::Repository;
use crate::store::{AmendmentEntry, FileEntry, NewFiles, Recipe, RollEntry};
use crate::update::{Hashes, NamedFile};
use crate::view::Dataset;

/// A roll that is to be done again, or for the first time.
pub struct Redo {
    /// Its request, without the feeds.
    pub roll: Roll,
    pub recipe: Recipe,
    /// The hashes of its feeds' records, for a roll of format 1, whose files have no others.
    pub expected: Hashes,
    /// The amendments that were made after it, and before the next roll.
    pub amendments: Vec<AmendmentEntry>,
}

impl Redo {
    pub fn new(date: Date) -> Self {
        Self {
            roll: Roll::new(date),
            recipe: Recipe::default(),
            expected: Hashes::new(),
            amendments: Vec::new(),
        }
    }

    /// Its whole request.
    pub fn request(&self, is_supplement: bool) -> Roll {
        let Recipe { files, views, sort_feeds, allow_deletes, .. } = self.recipe.clone();
        // The flags of a command line hold for all its files, and each file's ending tells its format.
        let flags = files
            .iter()
            .find(|file| file.is_given && file.layout.is_none())
            .map(|file| &*file.flags);
        let encode =
            EncodeOptions { format: None, ..EncodeOptions::of_flags(flags.unwrap_or_default()) };
        let feeds = files
            .into_iter()
            .filter(|file| file.is_given)
            .map(|file| (file.name, file.shown.into()))
            .collect();
        Roll {
            feeds,
            encode,
            views,
            sort_feeds,
            allow_deletes,
            supplement: is_supplement,
            ..self.roll.clone()
        }
    }

    fn files_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a FileEntry> {
        self.recipe.files.iter().filter(move |file| file.name == name)
    }

    fn asks_nothing(&self) -> bool {
        self.recipe.files.iter().all(|file| !file.is_given)
            && self.recipe.views.is_empty()
            && self.roll.into.is_none()
            && self.amendments.is_empty()
    }
}

impl Repository {
    /// The roll of `date` that `entry` records.
    pub(super) fn redo_of(&self, date: Date, entry: &RollEntry) -> Result<Redo> {
        let roll = Roll {
            parameters: entry.parameters.clone().into_iter().collect(),
            into: entry.into,
            again: entry.again,
            ..Roll::new(date)
        };
        Ok(match &entry.recipe {
            Some(recipe) => Redo { roll, recipe: recipe.clone(), ..Redo::new(date) },
            None => Redo {
                roll,
                recipe: self.recipe_of_format_1(entry)?,
                expected: entry.feeds.clone(),
                ..Redo::new(date)
            },
        })
    }

    /// Format 1 keeps only a roll's arguments, whose paths start from a folder that it does not name.
    fn recipe_of_format_1(&self, entry: &RollEntry) -> Result<Recipe> {
        let file = |(name, shown): (&str, &str)| {
            let path = Path::new(shown);
            Ok(FileEntry {
                name: self.definition.views.catalog.name(self.definition.fed(name)?).to_owned(),
                shown: shown.to_owned(),
                is_given: true,
                identifies_roll: true,
                path: self.lasting_path(path).or((shown != "-").then(|| shown.to_owned())),
                hash: None,
                flags: Vec::new(),
                layout: None,
                copy: None,
                sifted: None,
            })
        };
        let has = |switch: &str| entry.arguments.iter().any(|argument| argument == switch);
        Ok(Recipe {
            files: values_of(entry, "--feed")
                .filter_map(|feed| feed.split_once('='))
                .map(file)
                .collect::<Result<_>>()?,
            views: values_of(entry, "--view").cloned().collect(),
            sort_feeds: has("--sort-feeds"),
            allow_deletes: has("--allow-deletes"),
            delivered: Vec::new(),
        })
    }

    /// The request's files with their hashes. A pipe is copied into `keeper`, to be read again.
    pub(super) fn late_files(&self, request: &Roll, keeper: &NewFiles) -> Result<Vec<FileEntry>> {
        let options = request.options();
        let hashed = |(number, (dataset, path))| {
            let named = NamedFile::given(dataset, path, &request.encode);
            let (mut file, mut entry) = self.open_new(&named, number, Some(keeper))?;
            if entry.hash.is_none() {
                entry.hash = Some(file.source.file.read_for_checksum()?.into());
            }
            Ok(entry)
        };
        options.given(&self.definition)?.into_iter().enumerate().map(hashed).collect()
    }

    /// Changes the `rolls` of the request's date as it asks. The result is false if they have all
    /// that it asks for already.
    pub(super) fn add_late(
        &self,
        rolls: &mut Vec<Redo>,
        request: &Roll,
        late: Vec<FileEntry>,
    ) -> Result<bool> {
        let is_new_date = rolls.is_empty();
        if is_new_date {
            rolls.push(Redo::new(request.date));
        }
        let has_other_files = if request.instead {
            replace(rolls, &late)
        } else {
            self.add(rolls, late, request.again)?
        };
        let has_view = |view: &&String| {
            rolls
                .iter()
                .flat_map(|redo| &redo.recipe.views)
                .any(|own| own.eq_ignore_ascii_case(view))
        };
        let new_views: Vec<_> =
            request.views.iter().filter(|view| !has_view(view)).cloned().collect();
        let first = &mut rolls[0];
        let mut parameters = first.roll.parameters_by_name();
        parameters.extend(request.parameters_by_name());
        let into = request.into.or(first.roll.into);
        let has_other_options = !new_views.is_empty()
            || parameters != first.roll.parameters_by_name()
            || into != first.roll.into;
        first.recipe.views.extend(new_views);
        first.roll.parameters = parameters.into_iter().collect();
        first.roll.into = into;
        for redo in rolls {
            redo.recipe.sort_feeds |= request.sort_feeds;
            redo.roll.trace.clone_from(&request.trace);
        }
        Ok(is_new_date || has_other_files || has_other_options)
    }

    /// Adds to the date's first roll each file that the date lacks, and notes where the others now
    /// are. A roll reads only one file of each `[file]`, so a second is a supplement.
    fn add(&self, rolls: &mut Vec<Redo>, mut late: Vec<FileEntry>, again: bool) -> Result<bool> {
        let mut has_moved = false;
        late.retain(|file| {
            let known = rolls.iter_mut().flat_map(|redo| &mut redo.recipe.files);
            let mut is_new = true;
            for own in known.filter(|own| !again && own.is_same(file)) {
                has_moved |= own.follow(file);
                is_new = false;
            }
            is_new
        });
        let is_changed = has_moved || !late.is_empty();
        let mut supplement = Redo {
            roll: Roll { into: None, ..rolls[0].roll.clone() },
            ..Redo::new(rolls[0].roll.date)
        };
        for file in late {
            let dataset = self.definition.fed(&file.name)?;
            if matches!(dataset, Dataset::Entity(_))
                || rolls[0].files_of(&file.name).next().is_none()
            {
                rolls[0].recipe.files.push(file);
            } else if self.definition.views.views.iter().any(|view| view.uses.reads == dataset) {
                supplement.recipe.files.push(file);
            } else {
                let reason = format!(
                    "{} has been rolled with another file for `{}`",
                    rolls[0].roll.date, file.name
                );
                return Err(Error::refused(reason, "to replace it, pass --instead".to_owned()));
            }
        }
        rolls.extend(Some(supplement).filter(|supplement| !supplement.asks_nothing()));
        Ok(is_changed)
    }
}

/// Puts the `late` files of each name in the place of all that the date has of that name.
fn replace(rolls: &mut Vec<Redo>, late: &[FileEntry]) -> bool {
    let mut is_changed = false;
    for name in late.iter().map(|file| &*file.name).collect::<BTreeSet<_>>() {
        let new: Vec<_> = late.iter().filter(|file| file.name == name).cloned().collect();
        let old: Vec<_> = rolls.iter().flat_map(|redo| redo.files_of(name)).collect();
        // The same file in a new place counts as a change, so that later replays find it there.
        let is_alike =
            |old: &FileEntry, new: &FileEntry| old.is_read_like(new) && !old.clone().follow(new);
        let in_one_roll =
            rolls.iter().filter(|redo| redo.files_of(name).next().is_some()).count() == 1;
        let is_same = match &new[..] {
            // Each of the date's rolls may have searched the same file.
            [only] if old.iter().all(|old| !old.identifies_roll) => {
                !old.is_empty() && old.iter().all(|old| is_alike(old, only))
            }
            _ => {
                in_one_roll
                    && old.len() == new.len()
                    && old.iter().zip(&new).all(|(old, new)| is_alike(old, new))
            }
        };
        is_changed |= !is_same;
        let first = rolls.iter().position(|redo| redo.files_of(name).next().is_some()).unwrap_or(0);
        for (number, Redo { recipe, expected, .. }) in rolls.iter_mut().enumerate() {
            let at = recipe.files.iter().position(|file| file.name == name);
            let searched =
                at.map(|at| recipe.files[at].clone()).filter(|file| !file.identifies_roll);
            recipe.files.retain(|file| file.name != name);
            expected.remove(name);
            let at = at.unwrap_or(recipe.files.len());
            if let Some(FileEntry { is_given, identifies_roll, .. }) = searched {
                recipe.files.splice(
                    at..at,
                    new.iter().map(|file| FileEntry { is_given, identifies_roll, ..file.clone() }),
                );
            } else if number == first {
                recipe.files.splice(at..at, new.clone());
            }
        }
    }
    let supplements = rolls.split_off(1);
    rolls.extend(supplements.into_iter().filter(|redo| !redo.asks_nothing()));
    is_changed
}
