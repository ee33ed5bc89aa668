//! A user's file with what describes it, and what can be said of it when it does not read as described.

use std::path::Path;

use crate::codec::Family;
use crate::convert::diagnose::{self, OtherFamily, Scope};
use crate::convert::{Description, Format, encode};
use crate::copybook::ItemId;
use crate::error::{DataError, Error, Result};
use crate::merge::OUT_OF_ORDER;
use crate::record::{Framing, InputFile, Recfm};

pub struct Source {
    pub file: InputFile,
    pub description: Description,
    scope: Scope,
    /// Whether it is for a repository.
    pub(super) is_feed: bool,
    /// Whether a header, and a trailer, are taken out of it by an intake and not by its framing.
    pub controls: [bool; 2],
    /// How to read it, if it is CSV or JSON Lines.
    pub(super) text: Option<encode::EncodeOptions>,
    /// A field that CSV or JSON Lines need not have.
    pub optional: Option<ItemId>,
    /// What the user should know about how it was read.
    pub notes: Vec<String>,
}

impl Source {
    /// Opens a mainframe file. One that plainly has another framing is refused.
    pub fn open(path: &Path, description: Description) -> Result<Self> {
        Self::open_among(1, path, description)
    }

    /// Opens one of `count` mainframe files that share a description.
    pub fn open_among(count: usize, path: &Path, description: Description) -> Result<Self> {
        let file = InputFile::open(path)?;
        let mut source = Self {
            file,
            description,
            scope: if count > 1 { Scope::SharedFlags } else { Scope::Flags },
            is_feed: false,
            controls: [false; 2],
            text: None,
            optional: None,
            notes: Vec::new(),
        };
        source.check().map(|()| source)
    }

    /// A file for a repository. It is CSV or JSON Lines if `text` or the ending of `path` says so.
    pub fn of_feed(
        file: InputFile,
        path: &Path,
        mut description: Description,
        text: &encode::EncodeOptions,
        scope: Scope,
    ) -> Self {
        let format = text.format.or(Format::of(path)).filter(|format| *format != Format::Raw);
        if format.is_some() {
            description.framing.recfm = Recfm::F;
        }
        let text = format.map(|format| encode::EncodeOptions {
            format: Some(format),
            is_feed: true,
            ..text.clone()
        });
        Self {
            file,
            description,
            scope,
            is_feed: true,
            controls: [false; 2],
            text,
            optional: None,
            notes: Vec::new(),
        }
    }

    /// Refuses a file that plainly has another framing.
    pub fn check(&mut self) -> Result<()> {
        if self.is_text() {
            return Ok(());
        }
        let name = self.file.name();
        if let Some(error) = diagnose::foreign(name, &self.file.sample().bytes) {
            return Err(error.into());
        }
        if diagnose::has_csv_header(&self.description, self.file.sample()) {
            let help = if self.is_feed {
                "give its name the ending .csv"
            } else {
                "`keyroll encode` makes records of it"
            };
            return Err(DataError::new(name, "this is a CSV file").help(help.to_owned()).into());
        }
        if let Some((problem, cause)) = diagnose::misframed(&self.description, self.file.sample()) {
            return Err(DataError::new(name, problem).help(self.scope.advise(cause)).into());
        }
        if let Some(warning) = self.other_family() {
            let mut note = format!("{name}: {}", self.scope.advise(warning.into()));
            if matches!(self.scope, Scope::Section(_)) {
                note += "\nif a roll has stored it, undo that with `keyroll rollback` before you roll it again";
            }
            self.notes.push(note);
        }
        Ok(())
    }

    /// A warning, if the file is plainly not in its code page's family.
    pub fn other_family(&self) -> Option<OtherFamily> {
        let codepage = &self.description.schema.dialect.codepage;
        diagnose::other_family(codepage, &self.file.sample().bytes).filter(|_| !self.is_text())
    }

    /// Refuses a file that is in the other family of code pages, and is invalid in its own.
    pub fn check_code_page(&self) -> Result<()> {
        match self.other_family() {
            Some(warning) if diagnose::is_mostly_invalid(&self.description, self.file.sample()) => {
                let error = DataError::new(self.file.name(), "most of its records are invalid");
                Err(error.help(self.scope.advise(warning.into())).into())
            }
            _ => Ok(()),
        }
    }

    /// The flags that would have it read in the same way under any name.
    pub fn flags(&self) -> Vec<String> {
        let raw = encode::EncodeOptions { format: Some(Format::Raw), ..Default::default() };
        self.text.as_ref().unwrap_or(&raw).flags()
    }

    /// Whether it is CSV or JSON Lines.
    pub fn is_text(&self) -> bool {
        self.text.is_some()
    }

    /// The advice for a file whose first or last record is out of order, as a header or a trailer may be.
    fn stray_end(&self, error: &DataError) -> Option<String> {
        /// In a shorter file, any fault is likely to be at an end.
        const LEAST_RECORDS: u64 = 10;
        let records = self.file.len()? / self.description.framing.record_len as u64;
        let header = error.record? == 2 && !self.controls[0];
        let trailer = error.record? == records && !self.controls[1];
        let finding =
            format!("the {} record is out of place", if header { "first" } else { "last" });
        let is_telling = error.problem.starts_with(OUT_OF_ORDER)
            && self.description.is_plain()
            && records >= LEAST_RECORDS;
        (is_telling && (header || trailer))
            .then(|| self.scope.advise_controls(&finding, header, trailer))
    }

    /// Adds the likely cause to an error in this file.
    pub fn explain(&self, mut error: Error) -> Error {
        let Error::Data(data) = &mut error else { return error };
        let is_views_own = data.is_in_view && (data.field.is_none() || data.help.is_none());
        if data.file != self.file.name() || is_views_own || self.is_text() {
            return error;
        }
        let sample = self.file.sample();
        let mut description = self.description.clone();
        let Framing { recfm, family, skip_header, skip_trailer, .. } = &mut description.framing;
        for (skipped, is_control) in [skip_header, skip_trailer].into_iter().zip(self.controls) {
            *skipped = (*skipped).max(is_control.into());
        }
        // In the wrong code page lines do not end, and no other advice helps.
        let is_misread =
            *recfm == Recfm::Text && Family::of(&sample.bytes).is_some_and(|own| own != *family);
        data.help = match data.help.take() {
            Some(help) if !is_misread => {
                let better = diagnose::better_description(&description, sample, &self.scope);
                Some(match better.or_else(|| self.stray_end(data)) {
                    Some(better) if !help.contains(&better) => format!("{better}\n{help}"),
                    _ => help,
                })
            }
            help => diagnose::cause(&description, sample, &self.scope).or(help),
        };
        error
    }
}
