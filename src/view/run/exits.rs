//! Calls exits for views, and lends them the buffers.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

use super::machine::{ExitSubject, Flow, Machine};
use super::outside::Outside;
use crate::codec::DayNumber;
use crate::error::Result;
use crate::exit::{Buffers, Call, Code, Declaration};
use crate::ids::{EntityId, ExitId, ViewId};
use crate::merge::{KeyField, List, Selection};
use crate::parallel::lock;
use crate::parallel::watch::Pulse;
use crate::view::Catalog;
use crate::view::fault::FaultResult;
use crate::view::program::{ExitCall, Lookup, Route};

struct ExitBuffers<'l, 'a> {
    outside: &'l mut dyn Outside<'a>,
    catalog: &'l Catalog,
    declaration: &'l Declaration,
    list: &'l mut List<'a>,
    /// The entity whose records are in `list`.
    listed: Option<EntityId>,
    /// The records that the exit has got, by entity and index. COBOL may write to what it only reads.
    copies: BTreeMap<(EntityId, usize), Vec<u8>>,
    has_inserted: bool,
}

impl ExitBuffers<'_, '_> {
    fn entity(&self, name: &str, declared: &[&[EntityId]], setting: &str) -> Result<EntityId> {
        let is_match =
            |&entity: &EntityId| self.catalog.entities[entity].name.eq_ignore_ascii_case(name);
        let found = declared.iter().copied().flatten().copied().find(is_match);
        found.ok_or_else(|| {
            self.declaration
                .failed(format!("it used the entity {name:?}, which is not among its `{setting}`"))
        })
    }
}

impl Buffers for ExitBuffers<'_, '_> {
    fn get(&mut self, name: &str, index: usize) -> Result<Option<&mut [u8]>> {
        let entity =
            self.entity(name, &[&self.declaration.reads, &self.declaration.entities], "reads")?;
        if self.listed.replace(entity) != Some(entity) {
            self.outside.buffer(entity)?.list(Selection::All, &[], self.list);
        }
        let Some(&held) = self.list.items.get(index) else { return Ok(None) };
        let mut record = self.list.record(held).to_vec();
        self.catalog.entities[entity].shape.hand_to(self.declaration, &mut record)?;
        // An earlier copy keeps its place, since the exit may still point at it.
        let copy =
            self.copies.entry((entity, index)).and_modify(|copy| copy.copy_from_slice(&record));
        Ok(Some(copy.or_insert(record)))
    }

    fn insert(&mut self, name: &str, record: &[u8]) -> Result<()> {
        let entity = self.entity(name, &[&self.declaration.entities], "entities")?;
        let shape = &self.catalog.entities[entity].shape;
        self.declaration.check_len(record, shape.len(), name)?;
        let mut record = record.to_vec();
        shape.take_from(self.declaration, &mut record, &shape.initial)?;
        self.listed = None;
        let failure = shape.check_numbers(self.declaration, &record, &shape.initial).err();
        let is_inherited = failure.is_some() && {
            // A number that a stored record has wrong already is not the exit's fault.
            self.outside.buffer(entity)?.list(Selection::All, &[], self.list);
            let mut stored = self.list.items.iter().map(|&held| self.list.record(held));
            stored.any(|stored| shape.check_numbers(self.declaration, &record, stored).is_ok())
        };
        self.outside.insert(entity, &record)?;
        self.has_inserted = true;
        failure.filter(|_| !is_inherited).map_or(Ok(()), Err)
    }
}

impl<'a> Machine<'a> {
    /// Calls an exit on `exit_record`. A disabled view is noted, and gives `Skip`.
    #[inline(always)]
    fn call(
        &mut self,
        exit: ExitId,
        view: Option<ViewId>,
        parameter: &str,
        date: DayNumber,
        repeat: u32,
        outside: &mut dyn Outside<'a>,
    ) -> FaultResult<Code> {
        let run = self.stage.run;
        if !self.postings.held.is_empty() {
            let Declaration { reads, entities, .. } = run.pool(exit).declaration;
            reads
                .iter()
                .chain(entities)
                .try_for_each(|&entity| self.release_for(entity, outside))?;
        }
        let Self { postings, instances, exit_record, exit_list, frame, subject, .. } = self;
        let pool = run.pool(exit);
        let catalog = &run.program.catalog;
        let instance = match &mut instances[exit] {
            Some(instance) => instance,
            none => none.insert(pool.take()?),
        };
        let mut buffers = ExitBuffers {
            outside,
            catalog,
            declaration: pool.declaration,
            list: exit_list,
            listed: None,
            copies: BTreeMap::new(),
            has_inserted: false,
        };
        let mut call = Call::new(exit_record, parameter, date.0, repeat, Some(&mut buffers));
        let describe = |pulse: &Pulse| match *subject {
            ExitSubject::Key(entity) => {
                let fields = &catalog.entities[entity].rules.key.fields;
                let record = frame.slots[usize::from(entity)].bytes();
                pulse.set_key(
                    entity.into(),
                    fields.iter().map(|field| &record[field.bytes.clone()]),
                );
            }
            ExitSubject::Record(index) => pulse.set_record(index),
            ExitSubject::None => {}
        };
        let code = pool.call(instance, &mut call, view, describe)?;
        if code == Code::DisableView
            && let Some(view) = view
        {
            lock(&run.disabled).insert(
                view,
                format!("the exit `{}` disabled it: {}", pool.declaration.name, call.message)
                    .trim_end_matches([':', ' '])
                    .to_owned(),
            );
            run.is_any_disabled.store(true, Relaxed);
        }
        if buffers.has_inserted {
            postings.has_posted = true;
            pool.declaration.entities.iter().for_each(|&entity| self.note_change(entity));
        }
        Ok(code)
    }

    /// Gives the exit a copy of the record in `slot`.
    #[inline]
    fn copy_for_exit(&mut self, exit: ExitId, slot: usize) -> Result<()> {
        let run = self.stage.run;
        self.exit_record.clear();
        self.exit_record.extend_from_slice(self.frame.slots[slot].bytes());
        run.program.slots[slot].hand_to(run.pool(exit).declaration, &mut self.exit_record)
    }

    /// Checks what the exit has made of the record in `slot`. `taker` names what sets its length.
    #[inline]
    fn take_from_exit(&mut self, exit: ExitId, slot: usize, taker: &str) -> Result<()> {
        let run = self.stage.run;
        let declaration = run.pool(exit).declaration;
        let shape = &run.program.slots[slot];
        let given = self.frame.slots[slot].bytes();
        declaration.check_len(&self.exit_record, given.len(), taker)?;
        shape.take_from(declaration, &mut self.exit_record, given)?;
        shape.check_numbers(declaration, &self.exit_record, given)
    }

    #[inline(never)]
    pub fn write_through(
        &mut self,
        call: &'a ExitCall,
        slot: usize,
        to: Route,
        counter: usize,
        outside: &mut dyn Outside<'a>,
    ) -> FaultResult<Flow> {
        for repeat in 0.. {
            self.copy_for_exit(call.exit, slot)?;
            let code = self.call(
                call.exit,
                Some(call.view),
                &call.parameter,
                self.stage.today,
                repeat,
                outside,
            )?;
            if !matches!(code, Code::GoOn | Code::Again) {
                return Ok(Flow::continue_if(code == Code::Skip));
            }
            self.take_from_exit(call.exit, slot, "its destination")?;
            self.frame.slots[call.slot].exchange(&mut self.exit_record);
            self.counters[counter] += 1;
            self.write(call.slot, to, counter, outside)?;
            if code == Code::GoOn {
                break;
            }
        }
        Ok(Flow::Continue)
    }

    /// Has an exit answer a lookup. The call's slot has a record with the key.
    #[inline(never)]
    pub fn lookup_by_exit(
        &mut self,
        call: &'a ExitCall,
        lookup: &Lookup,
        outside: &mut dyn Outside<'a>,
    ) -> FaultResult<Flow> {
        let search = &lookup.search;
        let date = self.as_of(&lookup.search)?.unwrap_or(self.stage.today);
        self.copy_for_exit(call.exit, call.slot)?;
        match self.call(call.exit, Some(call.view), &call.parameter, date, 0, outside)? {
            Code::GoOn => {
                self.take_from_exit(call.exit, call.slot, "its copybook")?;
                self.check_answer(call)?;
                self.frame.slots[search.slot].exchange(&mut self.exit_record);
                self.counters[search.counter] += 1;
            }
            Code::NOT_FOUND if lookup.required.is_some() => return Err(self.missed(lookup)),
            Code::NOT_FOUND => {
                self.frame.set_missed(search.slot);
                self.counters[search.counter + 1] += 1;
            }
            _ => return Ok(Flow::Stop),
        }
        Ok(Flow::Continue)
    }

    fn check_answer(&self, call: &ExitCall) -> Result<()> {
        let run = self.stage.run;
        let asked = self.frame.slots[call.slot].bytes();
        let file = run.program.catalog.files.iter().find(|file| file.exit == Some(call.exit));
        let key = &file.expect("a lookup exit is a file").keying.key;
        let answer = &self.exit_record;
        let is_kept = |field: &KeyField| asked[field.bytes.clone()] == answer[field.bytes.clone()];
        if key.fields.iter().all(is_kept) || key.compare(asked, answer).is_eq() {
            return Ok(());
        }
        let [asked, answer] = [asked, answer].map(|record| key.show(record, false));
        Err(run
            .pool(call.exit)
            .declaration
            .failed(format!("it was asked for {asked}, and gave {answer}")))
    }

    /// Calls a source exit on the current key's buffers.
    pub fn call_source_exit(
        &mut self,
        exit: ExitId,
        outside: &mut dyn Outside<'a>,
    ) -> FaultResult<()> {
        let parameter = &self.stage.run.pool(exit).declaration.parameter;
        for repeat in 0.. {
            self.exit_record.clear();
            if self.call(exit, None, parameter, self.stage.today, repeat, outside)? != Code::Again {
                break;
            }
        }
        // What a source exit inserts is on account of no record.
        self.postings.clear();
        Ok(())
    }
}

impl Drop for Machine<'_> {
    /// Gives the instances back, even after a fault, so that each is closed.
    fn drop(&mut self) {
        for (exit, instance) in self.instances.drain_enumerated(..) {
            if let Some(instance) = instance {
                self.stage.run.pool(exit).give_back(instance);
            }
        }
    }
}
