//! Paragraphs. Each PERFORM gets a copy of its paragraph's statements.

use super::{MAX_NESTING, Parsed, Parser};
use crate::source::{Diagnostic, suggest};
use crate::view::syntax::{Name, Statement, StatementKind};

/// The most statements that PERFORMs may add to one view.
const MAX_PERFORMED: usize = 100_000;

struct Performer<'p> {
    paragraphs: &'p [(Name, Vec<Statement>)],
    is_performed: Vec<bool>,
    /// The paragraphs that the current statement is in.
    open: Vec<usize>,
    performed: usize,
}

impl Parser<'_> {
    pub(super) fn paragraph(&mut self, start: usize) -> Parsed<()> {
        let name = self.name("the paragraph's name")?;
        let span = self.since(start);
        let body = self.block(&["ENDPARAGRAPH"]);
        self.close("ENDPARAGRAPH", &span)?;
        if self.view.paragraphs.iter().any(|(known, _)| known.is(&name.text)) {
            self.errors.push(name.span.error("another paragraph has this name"));
        }
        self.view.paragraphs.push((name, body));
        Ok(())
    }

    /// Fills in the PERFORMs of `body` and of the AT blocks. Returns the paragraphs that none names.
    pub(super) fn perform_paragraphs(&mut self, body: &mut [Statement]) -> Vec<Name> {
        let view = &mut self.view;
        let paragraphs = &view.paragraphs;
        let is_performed = vec![false; paragraphs.len()];
        let mut performer = Performer { paragraphs, is_performed, open: Vec::new(), performed: 0 };
        let mut blocks = view.at_blocks.iter_mut().map(|block| &mut block.body[..]).chain([body]);
        if !view.broken
            && let Err(error) = blocks.try_for_each(|block| performer.fill(block, 0))
        {
            self.errors.push(error);
            view.broken = true;
        }
        let idle =
            paragraphs.iter().zip(performer.is_performed).filter(|(_, is_performed)| !is_performed);
        idle.map(|((name, _), _)| name.clone()).collect()
    }
}

impl Performer<'_> {
    fn fill(&mut self, block: &mut [Statement], depth: usize) -> Result<(), Diagnostic> {
        for Statement { span, kind } in block {
            self.performed += usize::from(!self.open.is_empty());
            if self.performed > MAX_PERFORMED {
                return Err(span.error(format!(
                    "the PERFORMs of a view may come to at most {MAX_PERFORMED} statements"
                )));
            } else if depth > MAX_NESTING {
                return Err(span.error(format!(
                    "with its PERFORMs, this nests deeper than {MAX_NESTING}, the limit"
                )));
            }
            match kind {
                StatementKind::If { branches, otherwise } => {
                    let bodies = branches.iter_mut().map(|branch| &mut branch.body);
                    bodies.chain([otherwise]).try_for_each(|body| self.fill(body, depth + 1))?;
                }
                StatementKind::ForEach { body, .. } => self.fill(body, depth + 1)?,
                StatementKind::Perform { paragraph, body } => {
                    let at = self.find(paragraph)?;
                    self.is_performed[at] = true;
                    body.clone_from(&self.paragraphs[at].1);
                    self.open.push(at);
                    self.fill(body, depth + 1)?;
                    self.open.pop();
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn find(&self, name: &Name) -> Result<usize, Diagnostic> {
        match self.paragraphs.iter().position(|(known, _)| known.is(&name.text)) {
            Some(at) if self.open.contains(&at) => {
                let error =
                    name.span.error("a paragraph cannot perform itself, even through others");
                Err(error.help("FOR EACH repeats statements".to_owned()))
            }
            Some(at) => Ok(at),
            None => {
                let help =
                    suggest(&name.text, self.paragraphs.iter().map(|(known, _)| &known.text))
                        .unwrap_or_else(|| {
                            format!("add PARAGRAPH {} … ENDPARAGRAPH to this view", name.text)
                        });
                Err(name
                    .span
                    .error(format!("this view has no paragraph `{}`", name.text))
                    .help(help))
            }
        }
    }
}
