//! `--where`: a condition of the view language, on records that no view reads.

use std::sync::Arc;

use jiff::civil::Date;
use typed_index_collections::{TiVec, ti_vec};

use super::frame::Frame;
use super::origin::{Position, RecordOrigin};
use super::shared::{Run, RunOptions};
use crate::codec::{FiscalCalendar, USUAL_CENTURY_START};
use crate::error::{Error, Result};
use crate::ids::FileId;
use crate::merge::Key;
use crate::record::{Origin, Scratch};
use crate::source::{Diagnostics, SourceFile};
use crate::view::program::{Action, Program};
use crate::view::{Catalog, Compilation, FileFacts, Keying, Plan, Shape, Wanted, check, parser};

pub struct Filter {
    program: Program,
    plan: Plan,
    date: Date,
}

impl Filter {
    /// Checks `condition` against records of `shape`. `date` is what RUNDAY gives.
    pub fn new(condition: &str, shape: &Arc<Shape>, date: Date) -> Result<Self> {
        let codepage = shape.codepage().clone();
        let keying =
            Keying { key: Key::alone(Vec::new(), codepage.clone()), effective: None, until: None };
        let file = FileFacts { name: "input".into(), shape: Arc::clone(shape), keying, exit: None };
        let catalog = Catalog {
            codepage,
            century_starts: USUAL_CENTURY_START,
            families: ti_vec![String::new()],
            files: ti_vec![file],
            ..Catalog::default()
        };
        let mut errors = Diagnostics::default();
        let view =
            parser::parse_condition(&SourceFile::new("--where", condition), "input", &mut errors);
        let program = check::check(view.into_iter().collect(), catalog, &mut errors);
        errors.or(())?;
        if program.views.iter().any(|view| view.uses_prior || !view.parameters.is_empty()) {
            return Err(Error::refused(
                "--where has no PRIOR and no PARAM",
                "write a view, and use `keyroll query`".to_owned(),
            ));
        }
        let files = TiVec::<FileId, _>::from(vec![true]);
        let wanted = Wanted {
            usual: true,
            named: &[],
            is_supplement: false,
            readable: files.clone(),
            searchable: files,
        };
        Ok(Self { plan: Plan::new(&program, &wanted)?, program, date })
    }

    /// The same condition in a repository that has this calendar.
    #[must_use]
    pub fn with_calendar(mut self, fiscal: &FiscalCalendar) -> Self {
        self.program.catalog.fiscal = fiscal.clone();
        self
    }

    /// What compiles, but is almost surely not what was meant.
    pub fn warnings(&self) -> &[String] {
        &self.program.warnings
    }

    /// Says of each record whether the condition holds. Each comes with its index in `file`, and may
    /// lack spaces at its end.
    pub fn judge<'r>(
        &self,
        records: impl Iterator<Item = (u64, &'r [u8])>,
        file: &Origin,
    ) -> Result<Vec<bool>> {
        let Self { program, plan, date } = self;
        let options = RunOptions {
            date: *date,
            parameters: &[],
            trace: None,
            compilation: Compilation::Never,
            scratch: Scratch::system(),
            summary_bytes: 0,
            lookup_bytes: 0,
            pools: TiVec::new().leak(),
        };
        let run = Run::new(program, plan, options)?;
        let mut frame = Frame::new(&run);
        let Some(Action::Select(test)) = program.views.first().map(|view| &view.body[0].action)
        else {
            unreachable!("its one view only selects")
        };
        let mut padded = Vec::new();
        let judge = |(index, record): (u64, &[u8])| {
            record.clone_into(&mut padded);
            padded.resize(record.len().max(program.slots[0].len()), frame.space);
            frame.slots[0].exchange(&mut padded);
            frame.test(test).map_err(|fault| {
                fault.explain(
                    program,
                    RecordOrigin {
                        position: Position::InFile { file, index },
                        slot: Some(0),
                        key: None,
                    },
                )
            })
        };
        records.map(judge).collect()
    }

    /// Appends to `kept` those of `records` for which the condition holds. `first` is the index of the first.
    pub fn sift(
        &self,
        records: &[u8],
        record_len: usize,
        first: u64,
        file: &Origin,
        kept: &mut Vec<u8>,
    ) -> Result<()> {
        let verdicts = self.judge((first..).zip(records.chunks(record_len)), file)?;
        let holding = records.chunks(record_len).zip(verdicts).filter(|&(_, holds)| holds);
        holding.for_each(|(record, _)| kept.extend_from_slice(record));
        Ok(())
    }
}
