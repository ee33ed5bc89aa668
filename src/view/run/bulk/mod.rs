//! The fast path for reports: views that only select, look up and summarise run a batch of records
//! at a time, one operation after another. Views of one input share the operations they have in common.
//!
//! `plan` recognises such views, and `columns` works their operations out. Whatever is unusual in
//! a record (a fault, a new group, a large number) is left to the machine, which takes that record
//! up at the statement where it was met.

mod columns;
mod plan;
mod rows;

pub use columns::ColumnBatch;
pub use plan::BulkPlan;

use super::machine::Machine;
use super::outside::Outside;
use super::summary::Accumulator;
use crate::codec::Wide;
use crate::view::fault::Fault;
use crate::view::program::{Action, Summary};
use crate::view::summary_cell::{ordered, read_ordered, read_total, write_total};
use crate::view::syntax::Role;
use plan::{BAD, BulkStep, BulkView};
use rows::BatchRows;

/// Few enough that a batch's records and columns stay in the processor's cache.
pub const BATCH_RECORDS: usize = 512;

impl<'a> Machine<'a> {
    /// Runs the views of `bulk_plan` on the batch in `columns`. A fault comes with its row.
    pub fn run_bulk(
        &mut self,
        bulk_plan: &'a BulkPlan,
        columns: &mut ColumnBatch<'a>,
        outside: &mut dyn Outside<'a>,
    ) -> Result<(), (usize, Box<Fault>)> {
        columns.work_out(bulk_plan, self.stage);
        let mut rows = std::mem::take(&mut columns.rows);
        for bulk_view in &bulk_plan.views {
            rows.live.clear();
            rows.live.extend(0..columns.len() as u32);
            self.run_view_in_bulk(bulk_view, columns, &mut rows);
            rows.left.sort_unstable();
            for (row, statement) in rows.left.drain(..) {
                self.resume_row(bulk_view, columns, row as usize, statement, outside)
                    .map_err(|fault| (row as usize, fault))?;
            }
        }
        columns.rows = rows;
        Ok(())
    }

    fn run_view_in_bulk(
        &mut self,
        bulk_view: &BulkView,
        columns: &ColumnBatch,
        rows: &mut BatchRows,
    ) {
        let program = self.stage.run.program;
        let first_counter = program.views[bulk_view.view].counters.start;
        self.counters[first_counter] += rows.live.len() as u64;
        for (statement, step) in bulk_view.steps.iter().enumerate() {
            match *step {
                BulkStep::Select(test) => {
                    let verdicts = columns.values(test);
                    self.counters[first_counter + 1] +=
                        rows.retain_by(statement, |row| verdicts[row]);
                }
                BulkStep::Lookup { column, counter, is_required, .. } => {
                    let found = columns.values(column);
                    if is_required || columns.has_bad(column) {
                        rows.retain_by(statement, |row| {
                            if found[row] == 1 || found[row] == 0 && !is_required { 1 } else { BAD }
                        });
                    }
                    let hits = if columns.is_all_ones(column) {
                        rows.live.len() as i64
                    } else {
                        rows.live.iter().map(|&row| found[row as usize]).sum()
                    };
                    self.counters[counter] += hits as u64;
                    self.counters[counter + 1] += rows.live.len() as u64 - hits as u64;
                }
            }
        }
        add_up(
            bulk_view,
            columns,
            rows,
            &program.summaries[bulk_view.summary],
            &mut self.accumulators[bulk_view.summary],
        );
    }

    fn resume_row(
        &mut self,
        bulk_view: &BulkView,
        columns: &ColumnBatch<'a>,
        row: usize,
        statement: usize,
        outside: &mut dyn Outside<'a>,
    ) -> Result<(), Box<Fault>> {
        let program = self.stage.run.program;
        let view = &program.views[bulk_view.view];
        self.frame.slots[program.catalog.number(view.uses.reads)].lend(columns.input(row));
        for (at, step) in bulk_view.steps.iter().enumerate().take(statement + 1) {
            let BulkStep::Lookup { column, slot, .. } = *step else { continue };
            match (columns.values(column)[row], &view.body[at].action) {
                (1, _) => self.frame.slots[slot].lend(columns.record(column, row)),
                // The buffer has moved on, so a REQUIRED lookup cannot be made again.
                (0, Action::Lookup(lookup)) if at == statement => {
                    return Err(self.missed(lookup).at(view.body[at].site));
                }
                _ => self.frame.set_missed(slot),
            }
        }
        self.block(&view.body[statement..], outside).map(drop)
    }
}

fn add_up(
    bulk_view: &BulkView,
    columns: &ColumnBatch,
    rows: &mut BatchRows,
    summary: &Summary,
    accumulator: &mut Accumulator,
) {
    let statement = bulk_view.steps.len();
    for &(column, ref fitting) in &bulk_view.values {
        if columns.has_bad(column) || *fitting.start() > BAD + 1 {
            let values = columns.values(column);
            rows.retain_by(statement, |row| if fitting.contains(&values[row]) { 1 } else { BAD });
        }
    }
    match bulk_view.key[..] {
        [] => find_groups(accumulator, [], rows, statement),
        [a] => find_groups(accumulator, [a].map(|word| columns.values(word)), rows, statement),
        [a, b] => {
            find_groups(accumulator, [a, b].map(|word| columns.values(word)), rows, statement)
        }
        [a, b, c] => {
            find_groups(accumulator, [a, b, c].map(|word| columns.values(word)), rows, statement)
        }
        _ => {
            let word = |at: usize| columns.values(bulk_view.key[at]);
            find_groups_by(rows, statement, |row| {
                accumulator.find((0..bulk_view.key.len()).map(|at| word(at)[row] as u64))
            });
        }
    }
    let held = accumulator.rows_mut();
    for (&(column, _), (role, cell)) in bulk_view.values.iter().zip(&summary.cells) {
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

/// Finds each row's group. The key's length is a constant, so that its loops are unrolled.
fn find_groups<const WORDS: usize>(
    accumulator: &Accumulator,
    key: [&[i64]; WORDS],
    rows: &mut BatchRows,
    statement: usize,
) {
    find_groups_by(rows, statement, |row| {
        accumulator.find(key.map(|words| words[row] as u64).into_iter())
    });
}

#[inline(always)]
fn find_groups_by(
    BatchRows { live, groups, left }: &mut BatchRows,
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
        live[kept] = row;
        groups[kept] = start;
        kept += 1;
    }
    live.truncate(kept);
}
