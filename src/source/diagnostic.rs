//! Mistakes in source text, shown with their lines.

use std::fmt;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use super::span::Span;

const MAX_SHOWN: usize = 25;
const CONTEXT_BYTES: usize = 1000;

/// One mistake, and its place.
#[derive(Debug, Clone)]
pub struct Diagnostic {
    span: Span,
    message: String,
    help: Option<String>,
}

impl Span {
    /// A mistake at this place.
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic { span: self.clone(), message: message.into(), help: None }
    }
}

impl Diagnostic {
    pub fn help(self, help: impl Into<Option<String>>) -> Self {
        Self { help: help.into(), ..self }
    }

    /// On one line, for something that is no mistake for certain.
    pub fn as_warning(&self) -> String {
        let help = self.help.as_ref().map(|help| format!("; {help}")).unwrap_or_default();
        format!("{}, line {}: {}{help}", self.span.file.name, self.span.line(), self.message)
    }

    fn place(&self) -> (&str, usize) {
        (&self.span.file.name, self.span.range.start)
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Span { file, range } = &self.span;
        // Only the text near the place is given, because a huge line takes very long to render.
        let boundary = |at: usize| (at..).find(|&at| file.text.is_char_boundary(at)).unwrap_or(at);
        let near = |at: usize| boundary((at + CONTEXT_BYTES).min(file.text.len()));
        let start = boundary(range.start.saturating_sub(CONTEXT_BYTES));
        let marked_end = range.end.min(near(range.start));
        let snippet = Snippet::source(&file.text[start..near(marked_end)])
            .line_start(file.span(start..start).line())
            .path(&file.name)
            .annotation(AnnotationKind::Primary.span(range.start - start..marked_end - start));
        let group = Level::ERROR
            .primary_title(&self.message)
            .element(snippet)
            .elements(self.help.iter().map(|help| Level::HELP.message(help)));
        f.write_str(&Renderer::plain().render(&[group]))
    }
}

/// Mistakes in source text. Each is displayed with its line, and the place marked.
#[derive(Debug, Clone, Default, thiserror::Error)]
pub struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    pub(crate) fn push(&mut self, diagnostic: Diagnostic) {
        self.0.push(diagnostic);
    }

    pub(crate) fn extend(&mut self, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        self.0.extend(diagnostics);
    }

    pub(crate) fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// The first mistake, as if it had been made at `span`.
    pub(crate) fn first_at(&self, span: &Span) -> Option<Diagnostic> {
        let first = self.0.first()?;
        // The flags that describe a copybook do not apply to the text at `span`.
        let help = first.help.clone().filter(|help| !help.contains(" --"));
        Some(Diagnostic { span: span.clone(), help, ..first.clone() })
    }

    /// Keeps the error, if `result` is one.
    pub(crate) fn keep<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|diagnostic| self.push(diagnostic)).ok()
    }

    /// `value` if there were no mistakes, else the mistakes in reading order.
    pub(crate) fn or<T>(mut self, value: T) -> Result<T, Self> {
        if self.0.is_empty() {
            return Ok(value);
        }
        self.0.sort_by(|a, b| a.place().cmp(&b.place()));
        self.0.dedup_by(|a, b| a.place() == b.place() && a.message == b.message);
        Err(self)
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown: Vec<_> = self.0.iter().take(MAX_SHOWN).map(Diagnostic::to_string).collect();
        f.write_str(&shown.join("\n\n"))?;
        match self.0.len() - shown.len() {
            0 => Ok(()),
            more => write!(f, "\n\n... and {more} more"),
        }
    }
}
