//! Executes a plan.
//!
//! A [`Run`] lasts for the whole job, and a [`Stage`] for one step. Each range or batch of a step
//! gets a `machine` of its own, which carries out statements on a `frame` of records and variables;
//! `drive` brings it the records. Simple reports run in `bulk` instead.
//! Nothing is allocated or looked up by name for a record. What outlives a range is its counts,
//! and the `summary` rows that it added to.

mod bulk;
mod counts;
mod dates;
mod drive;
mod evaluate;
mod exits;

mod field;
mod frame;
mod machine;
mod origin;
mod outside;
mod pattern;
mod search;
mod short;
mod stage;
mod summary;

mod table;
mod trace;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::civil::Date;

pub use counts::{CarrierCounts, Counters, LookupCounts, ViewCounts};
pub use drive::Batch;
pub use stage::Stage;
pub use trace::Trace;

use super::program::View;
use super::{Dataset, Plan, Program};
use crate::error::{Error, Result};
use crate::exit::Pool;
use crate::parallel::ordered::lock;
use crate::record::{Records, Scratch};
use crate::source::suggest;
use table::{Finder, Rows};

pub struct RunOptions<'a> {
    pub date: Date,
    pub parameters: &'a [(String, String)],
    pub trace: Option<Trace>,
    pub scratch: Scratch,
    /// For all summaries of one thread. Past it, they spill.
    pub summary_bytes: usize,
    /// For each file that is searched. Past it, the file is refused.
    pub lookup_bytes: usize,
    /// By exit: those that the plan needs are open.
    pub pools: &'a [Option<Pool<'a>>],
}

pub struct Run<'a> {
    pub program: &'a Program,
    pub plan: &'a Plan,
    options: RunOptions<'a>,
    /// By parameter, in the repository's code page.
    parameters: Vec<Vec<u8>>,
    /// By index, once its rows are loaded.
    finders: Vec<Option<Finder>>,
    counters: Mutex<Vec<u64>>,
    /// The views that exits have disabled, each with the reason.
    disabled: Mutex<BTreeMap<usize, String>>,
    is_any_disabled: AtomicBool,
}

impl<'a> Run<'a> {
    pub fn new(program: &'a Program, plan: &'a Plan, options: RunOptions<'a>) -> Result<Self> {
        Ok(Self {
            parameters: bind(program, plan, options.parameters)?,
            finders: program.indexes.iter().map(|_| None).collect(),
            counters: Mutex::new(vec![0; program.counters]),
            disabled: Mutex::default(),
            is_any_disabled: AtomicBool::new(false),
            program,
            plan,
            options,
        })
    }

    fn running(&self) -> impl Iterator<Item = &'a View> {
        self.program
            .views
            .iter()
            .zip(&self.plan.runs)
            .filter(|(_, runs)| **runs)
            .map(|(view, _)| view)
    }

    fn indexes_of(&self, dataset: Dataset) -> Vec<usize> {
        let indexes = self.running().flat_map(|view| view.indexes.iter().copied());
        indexes.filter(|&index| self.program.indexes[index].dataset == dataset).collect()
    }

    fn pool(&self, exit: usize) -> &Pool<'a> {
        self.options.pools[exit].as_ref().expect("the plan's exits are open")
    }

    #[inline]
    fn is_disabled(&self, view: usize) -> bool {
        self.is_any_disabled.load(Ordering::Relaxed) && lock(&self.disabled).contains_key(&view)
    }

    fn finder(&self, index: usize) -> &Finder {
        self.finders[index].as_ref().expect("a step's tables are loaded before it")
    }

    pub fn is_loaded(&self, dataset: Dataset) -> bool {
        self.indexes_of(dataset).iter().all(|&index| self.finders[index].is_some())
    }

    /// Reads a file or a finished output into memory, to be searched.
    pub fn load(&mut self, dataset: Dataset, records: &mut dyn Records) -> Result<()> {
        let catalog = &self.program.catalog;
        let record_len = self.program.slots[catalog.number(dataset)].len();
        let rows =
            Rows::read(records, record_len, self.options.lookup_bytes, &catalog.describe(dataset))?;
        for index in self.indexes_of(dataset) {
            if self.finders[index].is_none() {
                self.finders[index] = Some(Finder::new(&rows, &self.program.indexes[index])?);
            }
        }
        Ok(())
    }
}

fn bind(program: &Program, plan: &Plan, given: &[(String, String)]) -> Result<Vec<Vec<u8>>> {
    let names = || program.parameters.iter().map(|parameter| &parameter.name);
    if let Some((name, _)) =
        given.iter().find(|(name, _)| !names().any(|known| known.eq_ignore_ascii_case(name)))
    {
        return Err(Error::refused(
            format!("no view has a PARAM(\"{name}\")"),
            suggest(name, names()),
        ));
    }
    let mut values = vec![Vec::new(); program.parameters.len()];
    for (view, _) in program.views.iter().zip(&plan.runs).filter(|(_, runs)| **runs) {
        for &at in &view.parameters {
            let (name, default) = (&program.parameters[at].name, &program.parameters[at].default);
            match (given.iter().rfind(|(given, _)| given.eq_ignore_ascii_case(name)), default) {
                (Some((_, text)), _) => {
                    program.catalog.codepage.encode(text, &mut values[at]).map_err(|problem| {
                        Error::refused(format!("--param {name}: {problem}"), None)
                    })?
                }
                (None, Some(default)) => values[at].clone_from(default),
                (None, None) => {
                    let reason = format!("the view `{}` needs the parameter `{name}`", view.name);
                    return Err(Error::refused(reason, format!("pass --param {name}=VALUE")));
                }
            }
        }
    }
    Ok(values)
}
