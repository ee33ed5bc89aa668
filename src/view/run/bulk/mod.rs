//! The fast path for reports: views that only select, look up and summarise run a batch of records
//! at a time, one operation after another. Views of one input share the operations they have in common.
//!
//! `recipe` recognises such views, and `columns` works their operations out. Whatever is unusual in
//! a record (a fault, a new group, a large number) is left to the machine, which takes that record
//! up at the statement where it was met.

mod columns;
mod recipe;

pub use columns::Columns;
pub use recipe::Recipe;

use super::machine::Machine;
use super::outside::Outside;
use super::summary::Accumulator;
use crate::codec::Wide;
use crate::view::fault::Fault;
use crate::view::program::{Action, Summary};
use crate::view::summary_cell::{ordered, read_ordered, read_total, write_total};
use crate::view::syntax::Role;
use columns::BAD;
use recipe::{Course, Stride};

/// Few enough that a batch's records and columns stay in the processor's cache.
pub const BATCH_RECORDS: usize = 512;

/// One view's way through a batch.
#[derive(Default)]
pub struct Rows {
    /// Those that are still selected.
    live: Vec<u32>,
    /// Where the group of each is.
    groups: Vec<usize>,
    /// Those left to the machine, each with the statement to go on from.
    left: Vec<(u32, usize)>,
}

impl Rows {
    /// Keeps the rows that `verdict` gives 1, and leaves those that it gives [`BAD`] to the machine.
    /// Returns how many it gave 0.
    #[inline(always)]
    fn sift(&mut self, statement: usize, verdict: impl Fn(usize) -> i64) -> u64 {
        let (before, mut kept) = (self.live.len() + self.left.len(), 0);
        for at in 0..self.live.len() {
            let row = self.live[at];
            let verdict = verdict(row as usize);
            if verdict == BAD {
                self.left.push((row, statement));
            }
            self.live[kept] = row;
            kept += usize::from(verdict == 1);
        }
        self.live.truncate(kept);
        (before - kept - self.left.len()) as u64
    }
}

impl<'a> Machine<'a> {
    /// Runs the views of `recipe` on the batch in `columns`. A fault comes with its row.
    pub fn run_bulk(
        &mut self,
        recipe: &'a Recipe,
        columns: &mut Columns<'a>,
        outside: &mut impl Outside<'a>,
    ) -> Result<(), (usize, Box<Fault>)> {
        columns.work_out(recipe, self.stage);
        let mut rows = std::mem::take(&mut columns.rows);
        for course in &recipe.courses {
            rows.live.clear();
            rows.live.extend(0..columns.len() as u32);
            self.follow(course, columns, &mut rows);
            rows.left.sort_unstable();
            for (row, statement) in rows.left.drain(..) {
                self.take_up(course, columns, row as usize, statement, outside)
                    .map_err(|fault| (row as usize, fault))?;
            }
        }
        columns.rows = rows;
        Ok(())
    }

    fn follow(&mut self, course: &Course, columns: &Columns, rows: &mut Rows) {
        let program = self.stage.run.program;
        let first_counter = program.views[course.view].counters.start;
        self.counters[first_counter] += rows.live.len() as u64;
        for (statement, stride) in course.strides.iter().enumerate() {
            match *stride {
                Stride::Select(test) => {
                    let verdicts = columns.values(test);
                    self.counters[first_counter + 1] += rows.sift(statement, |row| verdicts[row]);
                }
                Stride::Lookup { column, counter, is_required, .. } => {
                    let found = columns.values(column);
                    if is_required || columns.has_bad(column) {
                        rows.sift(statement, |row| {
                            if found[row] == 1 || found[row] == 0 && !is_required { 1 } else { BAD }
                        });
                    }
                    let hits = match columns.is_all_ones(column) {
                        true => rows.live.len() as i64,
                        false => rows.live.iter().map(|&row| found[row as usize]).sum(),
                    };
                    self.counters[counter] += hits as u64;
                    self.counters[counter + 1] += rows.live.len() as u64 - hits as u64;
                }
            }
        }
        add_up(
            course,
            columns,
            rows,
            &program.summaries[course.summary],
            &mut self.accumulators[course.summary],
        );
    }

    fn take_up(
        &mut self,
        course: &Course,
        columns: &Columns<'a>,
        row: usize,
        statement: usize,
        outside: &mut impl Outside<'a>,
    ) -> Result<(), Box<Fault>> {
        let program = self.stage.run.program;
        let view = &program.views[course.view];
        self.frame.slots[program.catalog.number(view.uses.reads)].lend(columns.input(row));
        for (at, stride) in course.strides.iter().enumerate().take(statement + 1) {
            let Stride::Lookup { column, slot, .. } = *stride else { continue };
            match (columns.values(column)[row], &view.body[at].action) {
                (1, _) => self.frame.slots[slot].lend(columns.record(column, row)),
                // The buffer has moved on, so a REQUIRED lookup cannot be made again.
                (0, Action::Lookup(lookup)) if at == statement => {
                    return Err(self.missed(lookup).at(view.body[at].site));
                }
                _ => self.frame.forget(slot),
            }
        }
        self.block(&view.body[statement..], outside).map(drop)
    }
}

fn add_up(
    course: &Course,
    columns: &Columns,
    rows: &mut Rows,
    summary: &Summary,
    accumulator: &mut Accumulator,
) {
    let statement = course.strides.len();
    for &(column, ref fitting) in &course.values {
        if columns.has_bad(column) || *fitting.start() > BAD + 1 {
            let values = columns.values(column);
            rows.sift(statement, |row| if fitting.contains(&values[row]) { 1 } else { BAD });
        }
    }
    match course.key[..] {
        [] => find_groups(accumulator, [], rows, statement),
        [a] => find_groups(accumulator, [a].map(|word| columns.values(word)), rows, statement),
        [a, b] => {
            find_groups(accumulator, [a, b].map(|word| columns.values(word)), rows, statement)
        }
        [a, b, c] => {
            find_groups(accumulator, [a, b, c].map(|word| columns.values(word)), rows, statement)
        }
        _ => {
            let word = |at: usize| columns.values(course.key[at]);
            find_groups_by(rows, statement, |row| {
                accumulator.find((0..course.key.len()).map(|at| word(at)[row] as u64))
            });
        }
    }
    let held = accumulator.rows_mut();
    for (&(column, _), (role, cell)) in course.values.iter().zip(&summary.cells) {
        let values = columns.values(column);
        let cells = rows
            .live
            .iter()
            .zip(&rows.groups)
            .map(|(&row, &group)| (values[row as usize], group + cell.start));
        if *role == Role::Sum {
            cells.for_each(|(units, at)| {
                write_total(read_total(&held[at..]) + Wide::from(units), &mut held[at..])
            });
            continue;
        }
        for (units, at) in cells.map(|(units, at)| (i128::from(units), at)) {
            if (units < read_ordered(&held[at..])) == (*role == Role::Min) {
                held[at..][..size_of::<i128>()].copy_from_slice(&ordered(units));
            }
        }
    }
}

/// With the key's length known, its loops are unrolled.
fn find_groups<const WORDS: usize>(
    accumulator: &Accumulator,
    key: [&[i64]; WORDS],
    rows: &mut Rows,
    statement: usize,
) {
    find_groups_by(rows, statement, |row| {
        accumulator.find(key.map(|words| words[row] as u64).into_iter())
    });
}

#[inline(always)]
fn find_groups_by(
    Rows { live, groups, left }: &mut Rows,
    statement: usize,
    find: impl Fn(usize) -> Option<usize>,
) {
    groups.resize(live.len(), 0);
    let mut kept = 0;
    for at in 0..live.len() {
        let row = live[at];
        let Some(start) = find(row as usize) else {
            left.push((row, statement));
            continue;
        };
        (live[kept], groups[kept]) = (row, start);
        kept += 1;
    }
    live.truncate(kept);
}
