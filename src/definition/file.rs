//! The `[file.NAME]` and `[output.NAME]` tables: plain files that views read and write.

use std::path::{Path, PathBuf};

use super::fields::Fields;
use super::syntax::{FileTable, OutputTable, Text};
use super::{Checker, Intake};
use crate::codec::CodePage;
use crate::convert::{Description, Format};
use crate::merge::Key;
use crate::record::{Framing, Recfm};
use crate::view::{Destination, FileFacts, Keying, Medium, Name, Shape};

#[derive(Debug)]
pub struct PlainFile {
    pub name: String,
    pub path: Option<PathBuf>,
    pub intake: Intake,
}

#[derive(Debug, Clone, Copy)]
pub struct OutputOptions {
    pub format: Format,
    pub recfm: Recfm,
    pub exact: bool,
}

impl Default for OutputOptions {
    fn default() -> Self {
        Self { format: Format::Raw, recfm: Recfm::F, exact: false }
    }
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

    pub(super) fn output(
        &mut self,
        root: &Path,
        name: &Text,
        table: &OutputTable,
        codepage: &CodePage,
    ) -> (OutputOptions, Destination) {
        let named = |text: &Text| Name { text: text.get_ref().clone(), span: self.span(text) };
        let mut destination = Destination {
            key: table.key.iter().map(named).collect(),
            ..Destination::new(named(name), Medium::Output)
        };
        destination.codepage = self.parse(table.codepage.as_ref());
        if let Some(copybook) = &table.copybook {
            let codepage = destination.codepage.as_ref().unwrap_or(codepage);
            let shape = self.shape(root, copybook, &table.reading(), codepage);
            destination.shape = shape.and_then(|shape| self.with_when(shape, &table.when));
            destination.has_copybook = true;
        } else if let Some(rule) = table.when.first() {
            self.reject(rule, "there is no `copybook` to have this branch; an output without one takes the rules of what is written to it");
        }
        let format = table.format.as_ref().map_or(Format::Raw, |format| *format.get_ref());
        if let Some(format) = table.format.as_ref().filter(|_| format != Format::Raw) {
            if table.recfm != Recfm::F || table.codepage.is_some() {
                self.reject(
                    format,
                    "`recfm` and `codepage` are for raw outputs; this format is always UTF-8",
                );
            } else if *format.get_ref() == Format::Parquet && cfg!(not(feature = "parquet")) {
                self.reject(format, "this keyroll was built without its `parquet` feature");
            }
        }
        (OutputOptions { format, recfm: table.recfm, exact: table.exact }, destination)
    }
}
