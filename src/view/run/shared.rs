//! What all steps and threads of a job share: parameters, loaded tables, exits and counts.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::civil::Date;

use super::table::{LoadedIndex, Rows};
use super::trace_filter::Trace;
use crate::error::{Error, Result};
use crate::exit::{Pool, Pools};
use crate::ids::{EntityId, ExitId, ViewId};
use crate::merge::Finder;
use crate::parallel::lock;
use crate::record::{Records, Scratch};
use crate::source::suggest;
use crate::view::program::View;
use crate::view::{Compilation, Dataset, Plan, Program};

pub struct RunOptions<'a> {
    pub date: Date,
    pub parameters: &'a [(String, String)],
    pub trace: Option<Trace>,
    #[cfg_attr(not(feature = "jit"), expect(dead_code))]
    pub compilation: Compilation,
    pub scratch: Scratch,
    /// The memory for all summaries of one thread. Past it, they spill to disk.
    pub summary_bytes: usize,
    /// The memory for each file that is searched. Past it, the file is refused.
    pub lookup_bytes: usize,
    /// Each exit's pool of instances, if the plan needs the exit.
    pub pools: &'a Pools<'a>,
}

pub struct Run<'a> {
    pub program: &'a Program,
    pub plan: &'a Plan,
    pub(super) options: RunOptions<'a>,
    /// Each parameter's value, in the repository's code page.
    pub(super) parameters: Vec<Vec<u8>>,
    /// Each index of the program, once its rows are loaded.
    indexes: Vec<Option<LoadedIndex>>,
    /// The entities that are searched in their stored files, each as it stood before the roll or not.
    pub finders: BTreeMap<(EntityId, bool), Finder<'a>>,
    pub(super) counters: Mutex<Vec<u64>>,
    /// The views that exits have disabled, each with the reason.
    pub(super) disabled: Mutex<BTreeMap<ViewId, String>>,
    pub(super) is_any_disabled: AtomicBool,
}

impl<'a> Run<'a> {
    pub fn new(program: &'a Program, plan: &'a Plan, options: RunOptions<'a>) -> Result<Self> {
        Ok(Self {
            parameters: bind(program, plan, options.parameters)?,
            indexes: program.indexes.iter().map(|_| None).collect(),
            finders: BTreeMap::new(),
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

    pub(super) fn pool(&self, exit: ExitId) -> &Pool<'a> {
        self.options.pools[exit].as_ref().expect("the plan's exits are open")
    }

    #[inline]
    pub fn is_disabled(&self, view: ViewId) -> bool {
        self.is_any_disabled.load(Ordering::Relaxed) && lock(&self.disabled).contains_key(&view)
    }

    pub(super) fn loaded_index(&self, index: usize) -> &LoadedIndex {
        self.indexes[index].as_ref().expect("a step's tables are loaded before it")
    }

    pub fn is_loaded(&self, dataset: Dataset) -> bool {
        self.indexes_of(dataset).iter().all(|&index| self.indexes[index].is_some())
    }

    /// Reads a file or a finished output into memory, to be searched.
    pub fn load(&mut self, dataset: Dataset, records: &dyn Records) -> Result<()> {
        let catalog = &self.program.catalog;
        let record_len = self.program.slots[catalog.number(dataset)].len();
        let rows =
            Rows::read(records, record_len, self.options.lookup_bytes, &catalog.describe(dataset))?;
        for index in self.indexes_of(dataset) {
            if self.indexes[index].is_none() {
                self.indexes[index] = Some(LoadedIndex::new(&rows, &self.program.indexes[index])?);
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
            let name = &program.parameters[at].name;
            let default = &program.parameters[at].default;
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
