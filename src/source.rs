//! Text that users write (copybooks, views, `keyroll.toml`), and errors that mark a place in it.
//!
//! A [`Span`] is a place in a [`SourceFile`]. Parsers collect [`Diagnostics`] instead of stopping,
//! so that one run reports every mistake.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use encoding_rs::{Encoding, SHIFT_JIS, UTF_8, WINDOWS_1252};

use crate::error::{Error, Result};

pub const MAX_SOURCE_BYTES: u64 = 4 << 20;
const MAX_SHOWN: usize = 25;
const CONTEXT_BYTES: usize = 1000;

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

/// Reads a source file whole, refusing one past the size limit.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_SOURCE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| {
            Error::refused(format!("cannot read {}: {cause}", path.display()), None)
        })?;
    if bytes.len() as u64 > MAX_SOURCE_BYTES {
        let limit = MAX_SOURCE_BYTES >> 20;
        let reason =
            format!("{} is larger than {limit} MiB, the limit for source text", path.display());
        return Err(Error::refused(reason, "check that this is not a data file".to_owned()));
    }
    Ok(bytes)
}

/// Decodes text as editors save it: by its byte-order mark, else as UTF-8, else by a guess.
pub fn decode(bytes: &[u8]) -> String {
    let (encoding, mark_len) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let body = &bytes[mark_len..];
    let text = encoding.decode_without_bom_handling_and_without_replacement(body);
    text.unwrap_or_else(|| legacy_encoding(body).decode_without_bom_handling(body).0).into_owned()
}

/// Shift_JIS if `bytes` are valid in it and read as Japanese, else Windows-1252.
pub fn legacy_encoding(bytes: &[u8]) -> &'static Encoding {
    let whole_lines =
        &bytes[..bytes.iter().rposition(|&byte| byte == b'\n').unwrap_or(bytes.len())];
    let text = SHIFT_JIS
        .decode_without_bom_handling_and_without_replacement(whole_lines)
        .unwrap_or_default();
    let doubled =
        text.chars().zip(text.chars().skip(1)).any(|(a, b)| is_double_byte(a) && is_double_byte(b));
    if doubled { SHIFT_JIS } else { WINDOWS_1252 }
}

/// A Japanese character that takes two bytes, and two columns.
pub fn is_double_byte(character: char) -> bool {
    matches!(character, '\u{3000}'..='\u{9FFF}' | '\u{FF01}'..='\u{FF60}')
}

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

    /// The line that it starts on, from 1.
    pub fn line(&self) -> usize {
        self.file.text[..self.range.start].matches('\n').count() + 1
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic { span: self.clone(), message: message.into(), help: None }
    }
}

#[derive(Debug, Clone)]
pub struct Diagnostic {
    span: Span,
    message: String,
    help: Option<String>,
}

impl Diagnostic {
    pub fn help(self, help: impl Into<Option<String>>) -> Self {
        Self { help: help.into(), ..self }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Span { file, range } = &self.span;
        // Only the text near the place is given, because a huge line takes very long to render.
        let boundary = |at: usize| (at..).find(|&at| file.text.is_char_boundary(at)).unwrap_or(at);
        let near = |at: usize| boundary((at + CONTEXT_BYTES).min(file.text.len()));
        let (start, marked_end) =
            (boundary(range.start.saturating_sub(CONTEXT_BYTES)), range.end.min(near(range.start)));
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
        self.0.first().map(|first| Diagnostic { span: span.clone(), ..first.clone() })
    }

    /// Keeps the error, if `result` is one.
    pub(crate) fn keep<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|diagnostic| self.push(diagnostic)).ok()
    }

    /// `value` if there were no mistakes, else the mistakes in reading order.
    pub(crate) fn or<T>(mut self, value: T) -> Result<T> {
        if self.0.is_empty() {
            return Ok(value);
        }
        self.0.sort_by(|a, b| a.place().cmp(&b.place()));
        self.0.dedup_by(|a, b| a.place() == b.place() && a.message == b.message);
        Err(self.into())
    }
}

impl Diagnostic {
    fn place(&self) -> (&str, usize) {
        (&self.span.file.name, self.span.range.start)
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Diagnostics(vec![diagnostic]).into()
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

/// "did you mean `X`?", for the candidate nearest to `word`, if one is near.
pub fn suggest<S: AsRef<str>>(
    word: &str,
    candidates: impl IntoIterator<Item = S>,
) -> Option<String> {
    const MAX_WORD_BYTES: usize = 128;
    if word.len() > MAX_WORD_BYTES {
        return None;
    }
    let fold = |text: &str| text.to_ascii_lowercase().replace('_', "-");
    let word = fold(word);
    let (distance, nearest) = candidates
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&word, &fold(candidate.as_ref())), candidate))
        .min_by_key(|(distance, _)| *distance)?;
    (distance <= word.len().div_ceil(3)).then(|| format!("did you mean `{}`?", nearest.as_ref()))
}
