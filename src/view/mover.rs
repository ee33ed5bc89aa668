//! Moves records from one layout into an entity's, by field name. It is a view of one statement.

use std::sync::Arc;

use super::run::{Run, RunOptions, Stage};
use super::{Catalog, EntityFacts, FileFacts, Keying, Plan, Program, Shape, Wanted, compile};
use crate::error::Result;
use crate::merge::Key;
use crate::source::{Diagnostic, Diagnostics, SourceFile, Span};

/// Fills the vector with the moved record. A data error names no file.
pub type Move<'a> = dyn FnMut(&[u8], &mut Vec<u8>) -> Result<()> + 'a;

#[derive(Debug)]
pub struct Mover {
    program: Program,
    plan: Plan,
}

impl Mover {
    /// `from` is what messages call `shape`, and `span` is where they point.
    pub fn new(
        from: &str,
        shape: &Arc<Shape>,
        to: EntityFacts,
        span: &Span,
    ) -> Result<Self, Diagnostic> {
        let text = format!(
            "VIEW moves READS {{{from}}} WRITE(SOURCE=INPUT, DEST=ENTITY={{{}}}) ENDVIEW",
            to.name
        );
        let keying = Keying {
            key: Key::alone(Vec::new(), shape.codepage().clone()),
            effective: None,
            until: None,
        };
        let files =
            vec![FileFacts { name: from.to_owned(), shape: Arc::clone(shape), keying, exit: None }];
        let catalog = Catalog {
            codepage: to.shape.codepage().clone(),
            entities: vec![to],
            files,
            ..Catalog::default()
        };
        let mut errors = Diagnostics::default();
        let program = compile(&[SourceFile::new("", text)], catalog, &mut errors);
        if let Some(error) = errors.first_at(span) {
            return Err(error.help("between layouts, fields move by name".to_owned()));
        }
        let wanted = Wanted {
            usual: true,
            named: &[],
            is_supplement: false,
            readable: vec![true],
            searchable: vec![true],
        };
        let plan = Plan::new(&program, &wanted).expect("its one view needs nothing");
        Ok(Self { program, plan })
    }

    pub fn with<T>(&self, work: impl FnOnce(&mut Move) -> Result<T>) -> Result<T> {
        let run = Run::new(&self.program, &self.plan, RunOptions::bare())?;
        let stage = Stage::new(&run, &self.plan.steps[0])?;
        work(&mut stage.one_at_a_time())
    }
}
