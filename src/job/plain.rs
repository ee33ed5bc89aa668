//! `merge`: the engine on plain files, with no repository.

use std::path::PathBuf;

use super::Settings;
use crate::codec::CodePage;
use crate::copybook::{Layout, NameError};
use crate::error::{Error, Result};
use crate::merge::{Input, Keep, Key, KeyField, Kind, Lane, Role, Rules};
use crate::record::{FixedRecords, InputFile, Output, Scratch, check_one_standard_input};

pub struct Merge<'a> {
    /// Oldest first.
    pub files: &'a [PathBuf],
    pub layout: &'a Layout,
    pub key: &'a [String],
    pub kind: Kind,
    pub codepage: CodePage,
    pub lrecl: Option<usize>,
}

impl Merge<'_> {
    /// Writes the merged records. Returns how many gave way to a later one with their key.
    pub fn run(self, settings: &Settings, output: &mut Output) -> Result<u64> {
        let refused = |problem| Error::refused(problem, None);
        let field = |name: &String| {
            let place = self
                .layout
                .find(name)
                .map_err(|NameError { problem, help }| Error::refused(problem, help))?;
            KeyField::new(self.layout, place).map_err(refused)
        };
        let key = Key::alone(self.key.iter().map(field).collect::<Result<_>>()?, self.codepage);
        let rules =
            Rules::new(self.kind, self.layout.record_len(self.lrecl).map_err(refused)?, key);

        check_one_standard_input(self.files)?;
        let files = self
            .files
            .iter()
            .map(|path| FixedRecords::new(InputFile::open(path)?, rules.record_len));
        let mut files = files.collect::<Result<Vec<_>>>()?;
        let total_len = files.iter().map(|records| records.file.len()).sum::<Option<u64>>();
        if let (Kind::Event, Some(len)) = (self.kind, total_len) {
            output.expect_len(len);
        }
        let inputs = files
            .iter_mut()
            .map(|records| (Role::Carried, Input::Stream { records, unique: false }))
            .collect();
        let lane = Lane { rules: &rules, inputs, feed: None, keep: Keep::All };
        let tallies = settings
            .pass(Scratch::system(), usize::MAX)
            .run(vec![lane], |_, _, records| output.write(records))?;
        Ok(tallies[0].superseded)
    }
}
