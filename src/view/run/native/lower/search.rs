//! LOOKUP and FOR EACH. The usual ones find their records without a call.

use std::mem::offset_of;
use std::sync::Arc;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value as Word};

use super::builder::{Lowering, Place, refer_to};
use super::digits::bounds;
use super::facts::Fact;
use super::slot::MAX_COPIED_BYTES;
use crate::ids::EntityId;
use crate::merge::Key;
use crate::view::field::Coding;
use crate::view::plan::Guard;
use crate::view::program::{Lookup, Probe, Search, Statement, Value, Within};
use crate::view::run::dates;
use crate::view::run::keyed_rows::{HASH_FACTOR, HASH_SEED};
use crate::view::run::native::callbacks::{self, Callback};
use crate::view::run::native::shortcuts::{Shortcut, Version};
use crate::view::run::table::{DatedRow, LoadedIndex};
use crate::view::summary_cell::WORD_BYTES;

/// The members of a [`KeyedRows`](crate::view::run::keyed_rows::KeyedRows) that is not empty.
pub struct Table {
    pub rows: Word,
    pub places: Word,
    pub last_place: Word,
    pub row_len: usize,
}

impl<'a> Lowering<'_, 'a> {
    /// Whether the step may insert into the entity, or reject its records.
    pub fn changes(&self, entity: EntityId) -> bool {
        self.stage.step.demand(self.stage.run.program, entity).takes_inserts
    }

    /// Whether a [`Shortcut`] can have the entity's versions. It cannot while inserts are held back.
    pub fn has_versions_at_hand(&self, entity: EntityId) -> bool {
        let rules = &self.stage.run.program.catalog.entities[entity].rules;
        let is_copyable =
            rules.record_len <= MAX_COPIED_BYTES && !self.stage.guards.contains(&Guard::PostsEarly);
        rules.kind.has_versions()
            && rules.key.is_all_common()
            && (is_copyable || !self.changes(entity))
    }

    /// Whether `slot` has the very shape of the entity's records.
    fn is_slot_for(&self, slot: usize, entity: EntityId) -> bool {
        let program = self.stage.run.program;
        Arc::ptr_eq(&program.slots[slot], &program.slots[usize::from(entity)])
            && self.record_len(slot) == program.catalog.entities[entity].rules.record_len
    }

    pub fn shortcut(&self, entity: EntityId, member: usize) -> Place {
        assert!(usize::from(entity) < self.stage.run.program.catalog.entities.len());
        Place::at(self.arguments.shortcuts)
            .plus(usize::from(entity) * size_of::<Shortcut>() + member)
    }

    /// An address in the entity's shortcut. `prepare` is called if that is still 0.
    fn prepared(
        &mut self,
        statement: &'a Statement,
        entity: EntityId,
        member: usize,
        prepare: Callback,
    ) -> Word {
        let [unknown, known] = self.blocks();
        let result = self.builder.append_block_param(known, I64);
        let place = self.shortcut(entity, member);
        let address = self.load(I64, place);
        self.ins().brif(address, known, &[address.into()], unknown, &[]);
        self.builder.switch_to_block(unknown);
        let reference = refer_to(&mut self.references.statements, statement);
        let more = [self.count(entity.into()), self.word(self.changes(entity).into())];
        self.carry_out(prepare, reference, &more);
        let address = self.load(I64, place);
        self.require(address);
        self.ins().jump(known, &[address.into()]);
        self.builder.switch_to_block(known);
        result
    }

    /// Returns the fact that its result is, if a later lookup may use that.
    pub fn lookup(&mut self, statement: &'a Statement, lookup: &'a Lookup) -> Option<Option<Fact>> {
        let search = &lookup.search;
        let mut words = Vec::new();
        let mut key = Vec::new();
        for probe in &search.key {
            self.probe(probe, self.stage.run.program.searched_key(search), &mut words, &mut key)?;
        }
        let as_of = match &search.as_of {
            Some(date) => Some(self.number(date)?.whole()?),
            None => None,
        };
        let is_lasting = match search.within {
            Within::Buffer(entity) => {
                self.is_slot_for(search.slot, entity) && !self.changes(entity)
            }
            within => matches!(within, Within::Index(_)),
        };
        let sought = is_lasting.then_some(Fact::Found { within: search.within, key, date: as_of });
        if let Some(address) = sought.as_ref().and_then(|sought| self.facts.get(sought)) {
            self.take_found(lookup, address, false);
            return Some(sought);
        }
        // The words are all in hand, so the key may go where the texts that made it were.
        self.scratch_used = 0;
        let room = self.take_scratch(WORD_BYTES * words.len())?;
        let date = as_of.unwrap_or_else(|| self.word(self.stage.today.0.into()));
        let by_call = |own: &mut Self| {
            words
                .iter()
                .enumerate()
                .for_each(|(at, &word)| own.store(word, room.plus(WORD_BYTES * at)));
            let reference = refer_to(&mut own.references.lookups, (statement, lookup));
            let len = own.count(WORD_BYTES * words.len());
            own.carry_out(callbacks::look_up, reference, &[len, date]);
            date
        };
        let run = self.stage.run;
        match search.within {
            Within::Buffer(entity)
                if self.has_versions_at_hand(entity) && self.is_slot_for(search.slot, entity) =>
            {
                self.require_as_of(date);
                let at_hand = |own: &mut Self| {
                    let address = own.version(statement, entity, date);
                    own.take_found(lookup, address, !is_lasting);
                    date
                };
                self.either(at_hand, by_call);
            }
            Within::Index(index) if !run.loaded_index(index).order.is_empty() => {
                self.require_as_of(date);
                let index = run.loaded_index(index);
                let at_hand = |own: &mut Self| {
                    let address = own.latest_row(index, search.slot, &words, date);
                    own.take_found(lookup, address, false);
                    date
                };
                self.either(at_hand, by_call);
            }
            _ => _ = by_call(self),
        }
        Some(sought)
    }

    /// Notes what the lookup into `slot` that has just been made has found.
    pub fn remember_lookup(&mut self, sought: Fact, slot: usize) {
        let address = self.facts.get(&sought).unwrap_or_else(|| {
            let address = self.present_address(slot);
            self.facts.add(sought, address);
            address
        });
        self.facts.add(Fact::Address(slot), address);
    }

    fn require_as_of(&mut self, date: Word) {
        if self.known(date).and_then(dates::day).is_none() {
            self.require_date(date);
        }
    }

    /// Adds the words of one field of a key, and the values that they are made from.
    fn probe(
        &mut self,
        Probe { at, field, value }: &'a Probe,
        key: &Key,
        words: &mut Vec<Word>,
        sources: &mut Vec<Word>,
    ) -> Option<()> {
        let flip = key.fields[*at].flip() as i64;
        match (value, &field.coding) {
            (Value::Text(text), Coding::Text { justified: false }) => {
                let text = self.text(text).filter(|text| text.most <= field.len)?;
                let own = self.words_of(text, field.len)?;
                sources.extend(&own);
                words.extend(own.into_iter().map(|word| self.ins().bxor_imm(word, flip)));
            }
            (Value::Number(number), Coding::Number(kind, _))
                if key.words_of(at + 1) == key.words_of(*at) + 1 =>
            {
                let number = self.number(number)?;
                let units = self.raised(number.units, i32::from(kind.scale) - number.scale)?;
                let (least, most) = bounds(kind, u128::MAX);
                self.require_within(units, least, most);
                sources.push(number.units);
                words.push(self.ins().bxor_imm(units, i64::MIN ^ flip));
            }
            _ => return None,
        }
        Some(())
    }

    /// The address of the entity's version on `date`.
    fn version(&mut self, statement: &'a Statement, entity: EntityId, date: Word) -> Word {
        let newest = self.prepared(
            statement,
            entity,
            offset_of!(Shortcut, newest),
            callbacks::prepare_versions,
        );
        let [check, found] = self.blocks();
        let version = self.builder.append_block_param(check, I64);
        self.ins().jump(check, &[newest.into()]);
        self.builder.switch_to_block(check);
        // The first version is from date 0.
        let from = self.load(I64, Place::at(version).plus(offset_of!(Version, from)));
        let is_later = self.ins().icmp(IntCC::UnsignedGreaterThan, from, date);
        let earlier = self.ins().iadd_imm(version, -(size_of::<Version>() as i64));
        self.ins().brif(is_later, check, &[earlier.into()], found, &[]);
        self.builder.switch_to_block(found);
        self.load(I64, Place::at(version).plus(offset_of!(Version, address)))
    }

    /// The address of the last row with this key, which must be in force on `date`, or of the blank
    /// record if there is none.
    fn latest_row(&mut self, index: &LoadedIndex, slot: usize, key: &[Word], date: Word) -> Word {
        let len = self.record_len(slot);
        let key_len = WORD_BYTES * key.len();
        assert!(index.record(&index.order[0]).len() == len);
        assert!(index.keys.row_len == key_len + 2 * WORD_BYTES);
        let table = Table {
            rows: self.count(index.keys.rows_address),
            places: self.count(index.keys.places_address),
            last_place: self.count(index.keys.last_place),
            row_len: index.keys.row_len,
        };
        let [absent, done] = self.blocks();
        let result = self.builder.append_block_param(done, I64);
        let entry = self.row_with_key(&table, key, absent);
        if index.is_dated {
            let end = self.load_u32(entry.plus(key_len + WORD_BYTES + size_of::<u32>()));
            let before_first = self.address_of(index.order.as_ptr().wrapping_sub(1));
            let row =
                Place::at(self.multiply_and_add(end, size_of::<DatedRow>() as i64, before_first));
            let from = self.load_u32(row.plus(offset_of!(DatedRow, from.0)));
            let until = self.load_u32(row.plus(offset_of!(DatedRow, until.0)));
            for (earlier, later) in [(from, date), (date, until)] {
                let is_in_order = self.ins().icmp(IntCC::UnsignedLessThanOrEqual, earlier, later);
                self.require(is_in_order);
            }
        }
        let address = self.load(I64, entry.plus(key_len));
        self.ins().jump(done, &[address.into()]);
        self.builder.switch_to_block(absent);
        let blank = self.blank(slot);
        self.ins().jump(done, &[blank.into()]);
        self.builder.switch_to_block(done);
        result
    }

    fn load_u32(&mut self, place: Place) -> Word {
        let half = self.load(I32, place);
        self.ins().uextend(I64, half)
    }

    /// The row that begins with `key`. If there is none, the code goes to `absent`.
    pub fn row_with_key(&mut self, table: &Table, key: &[Word], absent: Block) -> Place {
        let hash = key.chunks(2).fold(self.word(*HASH_SEED as i64), |hash, pair| {
            let second = pair.get(1).copied().unwrap_or_else(|| self.word(0));
            let mixed = self.ins().bxor(hash, pair[0]);
            let factor = self.ins().bxor_imm(second, HASH_FACTOR as i64);
            let [high, low] = [self.ins().umulhi(mixed, factor), self.ins().imul(mixed, factor)];
            self.ins().bxor(high, low)
        });
        let [look, compare, found] = self.blocks();
        let place = self.builder.append_block_param(look, I64);
        self.ins().jump(look, &[hash.into()]);
        self.builder.switch_to_block(look);
        let at = self.ins().band(place, table.last_place);
        let address = self.multiply_and_add(at, size_of::<u32>() as i64, table.places);
        let number = self.load_u32(Place::at(address));
        self.ins().brif(number, compare, &[], absent, &[]);
        self.builder.switch_to_block(compare);
        let end = self.multiply_and_add(number, table.row_len as i64, table.rows);
        let row = Place { offset: -(table.row_len as i32), ..Place::at(end) };
        let difference = key.iter().enumerate().fold(self.word(0), |difference, (at, &word)| {
            let own = self.load(I64, row.plus(WORD_BYTES * at));
            let differs = self.ins().bxor(own, word);
            self.ins().bor(difference, differs)
        });
        let next = self.ins().iadd_imm(place, 1);
        self.ins().brif(difference, look, &[next.into()], found, &[]);
        self.builder.switch_to_block(found);
        row
    }

    /// Ends a lookup with the record at `address`, which is the blank one for a miss.
    fn take_found(&mut self, Lookup { search, required }: &Lookup, address: Word, copies: bool) {
        let blank = self.blank(search.slot);
        let is_found = self.ins().icmp(IntCC::NotEqual, address, blank);
        if required.is_some() {
            self.require(is_found);
        }
        if copies {
            self.copy_into(search.slot, Place::at(address));
            self.set_found(search.slot, is_found);
        } else if self.facts.get(&Fact::Address(search.slot)) != Some(address) {
            self.lend(search.slot, address, is_found);
        }
        let [found, missed, counted] = self.blocks();
        self.ins().brif(is_found, found, &[], missed, &[]);
        self.builder.switch_to_block(missed);
        self.count_one(search.counter + 1);
        self.jump_and_begin(counted, found);
        self.count_one(search.counter);
        self.jump_and_begin(counted, counted);
    }

    /// A loop over all of the current key's records of an entity that does not change.
    pub fn for_each(
        &mut self,
        statement: &'a Statement,
        search: &Search,
        body: &'a [Statement],
    ) -> Option<()> {
        let Within::Buffer(entity) = search.within else { return None };
        let takes_all = search.key.is_empty() && search.as_of.is_none();
        if !takes_all || !self.is_slot_for(search.slot, entity) || self.changes(entity) {
            return None;
        }
        let list =
            self.prepared(statement, entity, offset_of!(Shortcut, listed), callbacks::prepare_list);
        let first = self.load(I64, Place::at(list));
        let is_empty = self.ins().icmp_imm(IntCC::Equal, first, 0);
        let misses = self.ins().uextend(I64, is_empty);
        self.increase(self.counter(search.counter + 1), misses);
        let [check, run, done] = self.blocks();
        let item = self.builder.append_block_param(check, I64);
        self.ins().jump(check, &[list.into()]);
        self.builder.switch_to_block(check);
        let address = self.load(I64, Place::at(item));
        self.ins().brif(address, run, &[], done, &[]);
        self.builder.switch_to_block(run);
        let yes = self.flag(true);
        self.lend(search.slot, address, yes);
        self.count_one(search.counter);
        self.loop_body(body);
        let next = self.ins().iadd_imm(item, size_of::<usize>() as i64);
        self.ins().jump(check, &[next.into()]);
        self.builder.switch_to_block(done);
        Some(())
    }
}
