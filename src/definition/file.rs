//! The `[file.NAME]` tables: plain files that views read.

use std::path::{Path, PathBuf};

use super::fields::Fields;
use super::syntax::{FileTable, Text};
use super::{Checker, Intake};
use crate::codec::CodePage;
use crate::convert::Description;
use crate::merge::Key;
use crate::record::{Framing, Recfm};
use crate::view::{FileFacts, Keying, Shape};

#[derive(Debug)]
pub struct PlainFile {
    pub name: String,
    pub path: Option<PathBuf>,
    pub intake: Intake,
}

pub fn describe(shape: &Shape, recfm: Recfm) -> Description {
    let framing = Framing::new(recfm, shape.len(), shape.codepage());
    Description { schema: shape.schema.clone(), framing, length_rule: None }
}

impl Checker {
    pub(super) fn plain_file(
        &mut self,
        root: &Path,
        name: &Text,
        table: &FileTable,
        codepage: &CodePage,
    ) -> Option<(PlainFile, FileFacts)> {
        let codepage = self.parse(table.codepage.as_ref()).unwrap_or_else(|| codepage.clone());
        let shape = self.shape(root, &table.copybook, &table.reading(), &codepage)?;
        let shape = self.with_when(shape, &table.when)?;
        let mut fields = Fields::new(&shape.schema.layout, &codepage, self);
        let key = table.key.iter().filter_map(|name| fields.key(name)).collect();
        let format = table.effective_format.as_ref();
        let effective = table
            .effective
            .as_ref()
            .and_then(|name| fields.date(name, format, "the effective date"));
        let until = table.until.as_ref().and_then(|name| fields.date(name, format, "the end date"));
        let keying = Keying { key: Key::alone(key, codepage), effective, until };
        let name = name.get_ref().clone();
        let path = table.path.as_ref().map(|path| root.join(path));
        let file =
            PlainFile { name: name.clone(), path, intake: self.file_intake(root, table, &shape) };
        Some((file, FileFacts { name, shape, keying, exit: None }))
    }
}
