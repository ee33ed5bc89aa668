//! WRITE: to an output, a pipe's readers, a live record or a summary's row.

use std::mem::offset_of;
use std::ops::Range;

use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I64, I128};

use super::builder::{Lowering, Place, refer_to};
use super::search::Table;
use crate::ids::EntityId;
use crate::view::Dataset;
use crate::view::field::Field;
use crate::view::plan::Guard;
use crate::view::program::{Route, Statement};
use crate::view::run::keyed_rows::KeyedRows;
use crate::view::run::native::callbacks;
use crate::view::run::native::shortcuts::Shortcut;
use crate::view::run::stage::PipeReaders;
use crate::view::summary_cell::{TOTAL_BYTES, WORD_BYTES};
use crate::view::syntax::Role;

/// A group's key is hashed here if it has no more bytes than this.
const MAX_HASHED_BYTES: usize = 256;

impl<'a> Lowering<'_, 'a> {
    /// A WRITE without an exit.
    pub fn write(
        &mut self,
        statement: &'a Statement,
        slot: usize,
        to: Route,
        counter: usize,
    ) -> Option<()> {
        if self.stage.guards[counter] != Guard::None {
            return None;
        }
        let by_call = |own: &mut Self| {
            let reference = refer_to(&mut own.references.writes, (statement, to));
            let slot = own.count(slot);
            own.carry_out(callbacks::send, reference, &[slot]);
            slot
        };
        match to {
            Route::Buffer(entity) if self.has_versions_at_hand(entity) => {
                let len = self.stage.run.program.catalog.entities[entity].rules.record_len;
                let record = self.record(slot, len);
                let overwrite = |own: &mut Self| {
                    own.overwrite_live(entity, record);
                    record.base
                };
                self.either(overwrite, by_call);
            }
            Route::Buffer(_) | Route::Channel(_) | Route::Deferred { .. } => _ = by_call(self),
            Route::Token(token) => self.start(token, Some(slot))?,
            _ if self.is_replay => return None,
            Route::Pipe(pipe) => self.pipe(pipe, slot)?,
            Route::Summary(summary) => self.add_to_summary(slot, summary)?,
        }
        self.count_one(counter);
        Some(())
    }

    /// Inserts `record` as [`Live`](crate::merge::Live) allows.
    fn overwrite_live(&mut self, entity: EntityId, record: Place) {
        let rules = &self.stage.run.program.catalog.entities[entity].rules;
        let [live, stored] =
            [offset_of!(Shortcut, live), offset_of!(Shortcut, stored)].map(|member| {
                let address = self.load(I64, self.shortcut(entity, member));
                Place { readable: rules.record_len, ..Place::at(address) }
            });
        self.require(live.base);
        let key = rules.key.fields.iter().map(|field| field.bytes.clone());
        let fixed: Vec<_> =
            key.chain(rules.deleted.iter().map(|mark| mark.bytes.clone())).collect();
        let is_another = self.difference(record, live, &fixed);
        self.forbid(is_another);
        let [compare, copy] = self.blocks();
        self.ins().brif(stored.base, compare, &[], copy, &[]);
        self.builder.switch_to_block(compare);
        let is_change = self.difference(record, stored, rules.compared());
        self.require(is_change);
        self.jump_and_begin(copy, copy);
        let stamp = rules.effective.as_ref().map_or(0..0, |date| date.bytes.clone());
        self.copy(live, record, stamp.start);
        self.copy(live.plus(stamp.end), record.plus(stamp.end), rules.record_len - stamp.end);
        let one = self.word(1);
        self.increase(self.shortcut(entity, offset_of!(Shortcut, overwrites)), one);
    }

    /// Makes the pipe's readers part of this function, if there is room. This has no checks.
    fn pipe(&mut self, pipe: Dataset, slot: usize) -> Option<()> {
        let stage = self.stage;
        let number = stage.run.program.catalog.number(pipe);
        let PipeReaders { fusions, is_kept } = &stage.pipes[number];
        let statements = fusions.iter().map(|fusion| fusion.statements).sum();
        let spare = self.spare_statements.checked_sub(statements).filter(|_| !is_kept)?;
        self.start(number, Some(slot))?;
        self.spare_statements = spare;
        fusions.iter().for_each(|fusion| self.fusion(fusion));
        Some(())
    }

    /// Copies a field. A summary's cell ends in zeros, and is stored in whole words, because those
    /// are soon loaded.
    pub fn copy_field(&mut self, to: &Field, from: &Field) -> Option<()> {
        let target = self.place_to_change(to)?;
        let source = self.place(from)?;
        let is_cell = self.stage.run.program.summaries.iter().any(|own| own.slot == to.slot);
        let tail = if is_cell { to.len % WORD_BYTES } else { 0 };
        let start = to.len - tail;
        self.copy(target, source, start);
        if tail > 0 {
            assert!(to.offset + start + WORD_BYTES <= self.record_len(to.slot));
            let word = self.load_word(source.plus(start), tail);
            let word = self.ins().ishl_imm(word, 8 * (WORD_BYTES - tail) as i64);
            self.store_word(word, target.plus(start), WORD_BYTES);
        }
        Some(())
    }

    /// Adds the record in `slot` to a row that the summary already has.
    fn add_to_summary(&mut self, slot: usize, number: usize) -> Option<()> {
        let summary = &self.stage.run.program.summaries[number];
        if summary.places.is_some() || summary.key_len > MAX_HASHED_BYTES {
            return None;
        }
        let own = Place::at(self.arguments.summaries).plus(number * size_of::<KeyedRows>());
        let table = Table {
            rows: self.load(I64, own.plus(offset_of!(KeyedRows, rows_address))),
            places: self.load(I64, own.plus(offset_of!(KeyedRows, places_address))),
            last_place: self.load(I64, own.plus(offset_of!(KeyedRows, last_place))),
            row_len: summary.row_len,
        };
        self.require(table.places);
        let record = self.record(slot, summary.row_len);
        let key: Vec<_> = (0..summary.key_len)
            .step_by(WORD_BYTES)
            .map(|at| self.load(I64, record.plus(at)))
            .collect();
        let row = self.row_with_key(&table, &key, self.unusual);
        for (role, cell) in &summary.cells {
            assert!(cell.end <= summary.row_len);
            match role {
                Role::Sum => self.add_total(row.plus(cell.start), record.plus(cell.start)),
                Role::Min => self.keep_if(IntCC::UnsignedLessThan, row, record, cell),
                Role::Max => self.keep_if(IntCC::UnsignedGreaterThan, row, record, cell),
                _ => unreachable!("a summary with FIRST or LAST has places"),
            }
        }
        Some(())
    }

    fn add_total(&mut self, total: Place, addend: Place) {
        const HALF: usize = TOTAL_BYTES / 2;
        let [low, low_addend, high_addend] =
            [total, addend, addend.plus(HALF)].map(|place| self.load(I128, place));
        let (low, carries) = self.ins().uadd_overflow(low, low_addend);
        let carry = self.ins().uextend(I128, carries);
        self.store(low, total);
        // The high half changes only when the total changes its sign, or is very large.
        let change = self.ins().iadd(high_addend, carry);
        let [changes, done] = self.blocks();
        self.builder.set_cold_block(changes);
        self.ins().brif(change, changes, &[], done, &[]);
        self.builder.switch_to_block(changes);
        let high = self.load(I128, total.plus(HALF));
        let high = self.ins().iadd(high, change);
        self.store(high, total.plus(HALF));
        self.jump_and_begin(done, done);
    }

    /// Copies a cell from `record` to `row`, if its bytes compare so with those that are there.
    fn keep_if(&mut self, comparison: IntCC, row: Place, record: Place, cell: &Range<usize>) {
        let [replace, done] = self.blocks();
        for start in cell.clone().step_by(WORD_BYTES) {
            let len = (cell.end - start).min(WORD_BYTES);
            let [own, new] = [row, record].map(|place| self.load_word(place.plus(start), len));
            let [differs, same] = self.blocks();
            let is_same = self.ins().icmp(IntCC::Equal, new, own);
            self.ins().brif(is_same, same, &[], differs, &[]);
            self.builder.switch_to_block(differs);
            let replaces = self.ins().icmp(comparison, new, own);
            self.ins().brif(replaces, replace, &[], done, &[]);
            self.builder.switch_to_block(same);
        }
        self.ins().jump(done, &[]);
        self.builder.switch_to_block(replace);
        self.copy(row.plus(cell.start), record.plus(cell.start), cell.len());
        self.ins().jump(done, &[]);
        self.builder.switch_to_block(done);
    }
}
