//! Reads the files that a definition names, and collects its mistakes.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use toml::Spanned;

use super::syntax::{Reading, Text};
use crate::codec::USUAL_CENTURY_START;
use crate::codec::{CodePage, Dialect};
use crate::convert::Schema;
use crate::copybook::{Copybook, Sources};
use crate::error::{Error, Result};
use crate::source::{self, Diagnostic, Diagnostics, SourceFile, Span};
use crate::view::{self, Shape};

/// The definition's text, and the mistakes found in it so far.
pub struct Checker {
    pub file: Arc<SourceFile>,
    /// The layout of a stored definition, which takes the place of any copybook.
    pub listing: Option<Arc<SourceFile>>,
    pub errors: Diagnostics,
    pub sources: Sources,
    pub warnings: Vec<String>,
    pub copybook_warnings: BTreeSet<String>,
    /// The first of the hundred years that a date without its century may be in.
    pub century_starts: i16,
}

pub fn texts(values: &[Text]) -> Vec<String> {
    values.iter().map(|value| value.get_ref().clone()).collect()
}

impl Checker {
    pub fn new(file: Arc<SourceFile>) -> Self {
        Self {
            file,
            listing: None,
            errors: Diagnostics::default(),
            sources: Vec::new(),
            warnings: Vec::new(),
            copybook_warnings: BTreeSet::new(),
            century_starts: USUAL_CENTURY_START,
        }
    }

    pub fn span<T>(&self, value: &Spanned<T>) -> Span {
        self.file.span(value.span())
    }

    pub fn error<T>(&self, value: &Spanned<T>, message: impl Into<String>) -> Diagnostic {
        self.span(value).error(message)
    }

    pub fn reject<T>(&mut self, value: &Spanned<T>, message: impl Into<String>) {
        self.errors.push(self.error(value, message));
    }

    /// Reads a copybook, for records in `codepage`.
    pub fn shape(
        &mut self,
        root: &Path,
        name: &Text,
        reading: &Reading,
        codepage: &CodePage,
    ) -> Option<Arc<Shape>> {
        let mut options = reading.options.clone();
        options.include.iter_mut().for_each(|folder| *folder = root.join(&folder));
        options.ebcdic = codepage.for_source_text();
        options.only_warns = true;
        let copybook = match &self.listing {
            Some(listing) => Copybook::parse(root, Arc::clone(listing), &options),
            None => Copybook::read(&root.join(name.get_ref()), name.get_ref(), &options),
        };
        let read = copybook.and_then(|copybook| {
            self.sources.extend(copybook.files);
            self.copybook_warnings.extend(copybook.layout.warnings.iter().cloned());
            Schema::new(
                copybook.layout,
                Dialect { codepage: codepage.clone(), floats: reading.floats },
                &[],
            )
        });
        let schema = self.keep(name, read)?;
        self.sized(schema, reading.lrecl)
    }

    /// The shape of `schema`'s records, which have `lrecl` bytes if that is set.
    pub fn sized(&mut self, schema: Schema, lrecl: Option<&Spanned<usize>>) -> Option<Arc<Shape>> {
        match schema.layout.record_len(lrecl.map(|lrecl| *lrecl.get_ref())) {
            Ok(len) => return Some(Shape::new(schema, len)),
            Err(problem) => {
                if let Some(lrecl) = lrecl {
                    self.reject(lrecl, problem);
                }
            }
        }
        None
    }

    /// `shape` with the rules of a table's `when`, if that has any.
    pub fn with_when(&mut self, shape: Arc<Shape>, when: &[Text]) -> Option<Arc<Shape>> {
        let Some(first) = when.first() else { return Some(shape) };
        let rules = texts(when);
        for (rule, text) in when.iter().zip(rules.chunks(1)) {
            self.keep(rule, shape.schema.with_when(text))?;
        }
        self.keep(first, shape.with_when(&rules))
    }

    /// The result of reading the file `name`, or `None` after noting its mistakes.
    pub fn keep<T>(&mut self, name: &Text, read: Result<T>) -> Option<T> {
        let kept = read.map_err(|error| match error {
            Error::Source(errors) => self.errors.append(errors),
            other => self.reject(name, other.to_string()),
        });
        kept.ok()
    }

    /// Some file systems would give two names that differ only in case the same files.
    pub fn check_names<'n>(&mut self, names: impl Iterator<Item = &'n Text>, kind: &str) {
        let mut seen = HashSet::new();
        for name in names {
            view::check_name(name.get_ref()).unwrap_or_else(|problem| self.reject(name, problem));
            if !seen.insert(name.get_ref().to_ascii_lowercase()) {
                self.reject(
                    name,
                    format!("another {kind} has this name, perhaps in another letter case"),
                );
            }
        }
    }

    /// Reads a file of views or of dates.
    pub fn text_file(&mut self, root: &Path, name: &Text) -> Option<Arc<SourceFile>> {
        let path = root.join(name.get_ref());
        let text = source::decode(&self.keep(name, source::read_bytes(&path))?);
        let file = SourceFile::new(name.get_ref(), text.replace("\r\n", "\n").replace('\r', "\n"));
        self.sources.push((path, Arc::clone(&file)));
        Some(file)
    }

    /// Parses an optional setting.
    pub fn parse<T: FromStr<Err = String>>(
        &mut self,
        text: Option<&Spanned<impl ToString>>,
    ) -> Option<T> {
        let text = text?;
        text.get_ref()
            .to_string()
            .parse()
            .map_err(|problem: String| self.reject(text, problem))
            .ok()
    }
}
