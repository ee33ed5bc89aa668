//! A source file's text, and places in it.

use std::ops::Range;
use std::sync::Arc;

/// A file's text, and the name that messages give it.
#[derive(Debug)]
pub struct SourceFile {
    pub name: String,
    pub text: String,
}

impl SourceFile {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { name: name.into(), text: text.into() })
    }

    pub fn span(self: &Arc<Self>, range: Range<usize>) -> Span {
        Span { file: Arc::clone(self), range }
    }
}

/// A range of bytes in a source file.
#[derive(Debug, Clone)]
pub struct Span {
    pub file: Arc<SourceFile>,
    pub range: Range<usize>,
}

impl Span {
    /// Grows to the end of `last`, if that lies further on in the same file.
    pub fn extend_to(&mut self, last: &Span) {
        if Arc::ptr_eq(&self.file, &last.file) {
            self.range.end = self.range.end.max(last.range.end);
        }
    }

    pub fn text(&self) -> &str {
        &self.file.text[self.range.clone()]
    }

    /// The number of the span's first line, from 1.
    pub fn line(&self) -> usize {
        self.file.text[..self.range.start].matches('\n').count() + 1
    }
}
