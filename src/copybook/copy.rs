//! Expands COPY statements: finds each member, reads it, and replaces text in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::condition::Literal;
use super::copy_statement::{
    CopyStatement, Replacement, RuleChange, TokenOrCopy, WordPart, pieces, stretches,
};
use super::doubts::Doubts;
use super::lexer::{Token, TokenKind};
use super::options::{CopybookOptions, SourceFormat};
use super::{conditional, format};
use crate::source::{Diagnostic, Diagnostics, SourceFile, Span};

const MAX_DEPTH: usize = 32;
const MAX_STATEMENTS: usize = 2000;
/// Bounds the work and memory of all copying and replacing: bytes of text, and steps of matching.
const MAX_EFFORT: usize = 64 << 20;
const TOKEN_EFFORT: usize = 64;
const ENDINGS: [&str; 7] = ["", ".cpy", ".copy", ".cbl", ".cob", ".inc", ".txt"];

/// A copybook's file, then each one that it copies.
pub type Sources = Vec<(PathBuf, Arc<SourceFile>)>;

pub struct Expander<'a> {
    options: &'a CopybookOptions,
    files: Sources,
    /// The files being expanded, outermost first.
    open: Vec<PathBuf>,
    /// The work done so far, which [`MAX_EFFORT`] bounds.
    effort: usize,
    errors: Diagnostics,
    doubts: &'a mut Doubts,
}

/// The error for a limit that was passed, which ends all expansion.
type LimitError = Diagnostic;

impl<'a> Expander<'a> {
    /// The tokens of `source` with every COPY expanded, and the files that were read.
    pub fn run(
        path: &Path,
        source: &Arc<SourceFile>,
        options: &'a CopybookOptions,
        doubts: &'a mut Doubts,
    ) -> (Vec<Token>, Sources, Diagnostics) {
        let mut expander = Self {
            options,
            files: Vec::new(),
            open: Vec::new(),
            effort: 0,
            errors: Diagnostics::default(),
            doubts,
        };
        let mut words = |text: &str| {
            let file = SourceFile::new(
                "the replacement",
                text.trim().trim_start_matches("==").trim_end_matches("=="),
            );
            format::tokenize(&file, Some(SourceFormat::Free), &mut expander.errors)
        };
        let rule = |(from, to): &(String, String)| {
            let from = words(from);
            let to = words(to);
            let is_value =
                |tokens: &[Token]| matches!(tokens, [only] if Literal::of(only, false).is_some());
            let is_quoted = from.first().is_some_and(|first| first.kind == TokenKind::Literal);
            let part = if is_quoted && is_value(&from) && !is_value(&to) {
                WordPart::Placeholder
            } else {
                WordPart::WholeWords
            };
            Replacement { part, from, to }
        };
        let rules: Vec<_> =
            options.replace.iter().map(rule).filter(|rule| !rule.from.is_empty()).collect();
        let tokens = expander
            .expand(path, source)
            .and_then(|tokens| expander.follow_replace(&tokens))
            .and_then(|tokens| expander.replace(tokens, &rules));
        (expander.errors.keep(tokens).unwrap_or_default(), expander.files, expander.errors)
    }

    fn spend(&mut self, effort: usize, place: &Span) -> Result<(), LimitError> {
        self.effort += effort;
        if self.effort > MAX_EFFORT {
            return Err(place.error("copying and replacing make this copybook too large"));
        }
        Ok(())
    }

    fn expand(&mut self, path: &Path, source: &Arc<SourceFile>) -> Result<Vec<Token>, LimitError> {
        self.files.push((path.to_owned(), Arc::clone(source)));
        self.open.push(fs::canonicalize(path).unwrap_or_else(|_| path.to_owned()));
        let tokens = format::tokenize(source, self.options.source_format, &mut self.errors);
        conditional::check(source, &tokens, self.doubts);
        let mut expanded = Vec::new();
        for piece in pieces(&tokens, &mut self.errors) {
            match piece {
                TokenOrCopy::Text(token) => expanded.push(token.clone()),
                TokenOrCopy::Copy(statement) => expanded.extend(self.copy(path, &statement)?),
            }
        }
        self.open.pop();
        Ok(expanded)
    }

    fn copy(&mut self, from: &Path, statement: &CopyStatement) -> Result<Vec<Token>, LimitError> {
        let CopyStatement { member, span, .. } = statement;
        if self.open.len() > MAX_DEPTH || self.files.len() + self.errors.len() > MAX_STATEMENTS {
            return Err(span.error(format!(
                "COPY may nest {MAX_DEPTH} deep, and be used {MAX_STATEMENTS} times"
            )));
        }
        let Some(path) = self.locate(from, statement) else {
            let help = "name its folder with -I, or under `include` in keyroll.toml".to_owned();
            self.errors.push(span.error(format!("cannot find the copybook `{member}`")).help(help));
            return Ok(Vec::new());
        };
        if fs::canonicalize(&path).is_ok_and(|path| self.open.contains(&path)) {
            return Err(span.error(format!("`{member}` copies itself, directly or through others")));
        }
        let source = format::read(&path, &path.display().to_string(), self.options);
        let source = source.map_err(|error| span.error(error.to_string()))?;
        self.spend(source.text.len() * (TOKEN_EFFORT / 8), span)?;
        let tokens = self.expand(&path, &source)?;
        self.replace(tokens, &statement.rules)
    }

    /// The member's file, whose name may be in any letter case and have any of the usual endings.
    fn locate(&self, from: &Path, statement: &CopyStatement) -> Option<PathBuf> {
        let folders =
            from.parent().into_iter().chain(self.options.include.iter().map(PathBuf::as_path));
        let libraries = || statement.library.as_deref().into_iter().chain([""]);
        folders
            .flat_map(|folder| {
                libraries().map(move |library| folder.join(library).join(&statement.member))
            })
            .find_map(|wanted| {
                let folder = wanted.parent()?;
                let stem = wanted.file_name()?.to_str()?;
                let entries = fs::read_dir(Path::new(".").join(folder)).ok()?.flatten();
                let mut names: Vec<_> =
                    entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
                names.sort_by_key(|name| (!name.starts_with(stem), name.clone()));
                let named = |ending| {
                    names
                        .iter()
                        .filter(move |name| name.eq_ignore_ascii_case(&format!("{stem}{ending}")))
                };
                ENDINGS
                    .iter()
                    .flat_map(named)
                    .map(|name| folder.join(name))
                    .find(|path| path.is_file())
            })
    }

    /// Applies the REPLACE statements among `tokens`.
    fn follow_replace(&mut self, tokens: &[Token]) -> Result<Vec<Token>, LimitError> {
        let mut replaced = Vec::new();
        let mut in_force = Vec::new();
        for (change, text) in stretches(tokens, &mut self.errors) {
            match change {
                RuleChange::Set(rules) => in_force = vec![rules],
                RuleChange::Also(rules) => in_force.push(rules),
                RuleChange::LastOff => _ = in_force.pop(),
            }
            let Some(first) = text.first() else { continue };
            let rules: Vec<_> = in_force.iter().rev().flatten().cloned().collect();
            self.spend(
                rules.iter().map(|rule| TOKEN_EFFORT * (rule.from.len() + rule.to.len())).sum(),
                &first.span,
            )?;
            replaced.extend(self.replace(text.to_vec(), &rules)?);
        }
        Ok(replaced)
    }

    fn replace(
        &mut self,
        tokens: Vec<Token>,
        rules: &[Replacement],
    ) -> Result<Vec<Token>, LimitError> {
        if rules.is_empty() {
            return Ok(tokens);
        }
        let matching_effort: usize = rules.iter().map(|rule| rule.from.len()).sum();
        let mut rest = &tokens[..];
        let mut replaced = Vec::new();
        while let Some(first) = rest.first() {
            let found = rules.iter().find_map(|rule| rule.apply(rest));
            let new_text =
                found.iter().flat_map(|(new, _)| new).map(|token| TOKEN_EFFORT + token.text.len());
            self.spend(matching_effort + new_text.sum::<usize>(), &first.span)?;
            let (new, used) = found.unwrap_or_else(|| (vec![first.clone()], 1));
            replaced.extend(new);
            rest = &rest[used..];
        }
        Ok(replaced)
    }
}
