//! Calls exits for views, and lends them the buffers.

use std::sync::atomic::Ordering::Relaxed;

use super::machine::{GoesOn, Machine};
use super::outside::Outside;
use crate::error::Result;
use crate::exit::{Buffers, Call, Code, Declaration};
use crate::merge::{KeyField, List, Selection};
use crate::parallel::ordered::lock;
use crate::parallel::watch::Pulse;
use crate::view::Catalog;
use crate::view::fault::Ran;
use crate::view::program::{ExitCall, Lookup, Route};

struct Lent<'l, 'a, O> {
    outside: &'l mut O,
    catalog: &'l Catalog,
    declaration: &'l Declaration,
    list: &'l mut List<'a>,
    /// The entity that `list` has.
    listed: Option<usize>,
}

impl<O> Lent<'_, '_, O> {
    fn entity(&self, name: &str, declared: &[&[usize]], key: &str) -> Result<usize> {
        let is_it = |&entity: &usize| self.catalog.entities[entity].name.eq_ignore_ascii_case(name);
        let found = declared.iter().copied().flatten().copied().find(is_it);
        found.ok_or_else(|| {
            self.declaration
                .failed(format!("it used the entity {name:?}, which is not among its `{key}`"))
        })
    }
}

impl<'a, O: Outside<'a>> Buffers for Lent<'_, 'a, O> {
    fn get(&mut self, name: &str, index: usize) -> Result<Option<&[u8]>> {
        let entity =
            self.entity(name, &[&self.declaration.reads, &self.declaration.entities], "reads")?;
        if self.listed.replace(entity) != Some(entity) {
            self.outside.buffer(entity)?.list(Selection::All, &[], self.list);
        }
        Ok(self.list.items.get(index).map(|&held| self.list.record(held)))
    }

    fn insert(&mut self, name: &str, record: &[u8]) -> Result<()> {
        let entity = self.entity(name, &[&self.declaration.entities], "entities")?;
        self.declaration.check_len(record, self.catalog.entities[entity].shape.len(), name)?;
        self.listed = None;
        self.outside.insert(entity, record)
    }
}

impl<'a> Machine<'a> {
    /// Calls an exit on `exit_record`. A disabled view is noted, and gives `Skip`.
    #[inline(always)]
    fn call(
        &mut self,
        exit: usize,
        view: Option<usize>,
        parameter: &str,
        (date, repeat): (u32, u32),
        outside: &mut impl Outside<'a>,
    ) -> Ran<Code> {
        let (run, Self { instances, exit_record, exit_list, frame, subject, .. }) =
            (self.stage.run, self);
        let (pool, catalog) = (run.pool(exit), &run.program.catalog);
        let instance = match &mut instances[exit] {
            Some(instance) => instance,
            none => none.insert(pool.take()?),
        };
        let mut lent =
            Lent { outside, catalog, declaration: pool.declaration, list: exit_list, listed: None };
        let mut call = Call::new(exit_record, parameter, date, repeat, Some(&mut lent));
        let describe = |pulse: &Pulse| match *subject {
            Subject::Key(entity) => {
                let (fields, record) =
                    (&catalog.entities[entity].rules.key.fields, frame.slots[entity].bytes());
                pulse.set_key(entity, fields.iter().map(|field| &record[field.bytes.clone()]));
            }
            Subject::Record(index) => pulse.set_record(index),
            Subject::None => {}
        };
        let code = pool.call(instance, &mut call, view, describe)?;
        if let (Code::DisableView, Some(view)) = (code, view) {
            lock(&run.disabled).insert(
                view,
                format!("the exit `{}` disabled it: {}", pool.declaration.name, call.message)
                    .trim_end_matches([':', ' '])
                    .to_owned(),
            );
            run.is_any_disabled.store(true, Relaxed);
        }
        Ok(code)
    }

    /// Gives the exit a copy of the record in `slot`.
    #[inline]
    fn offer(&mut self, slot: usize) -> usize {
        self.exit_record.clear();
        self.exit_record.extend_from_slice(self.frame.slots[slot].bytes());
        self.exit_record.len()
    }

    #[inline(never)]
    pub fn write_through(
        &mut self,
        call: &'a ExitCall,
        slot: usize,
        (to, counter): (Route, usize),
        outside: &mut impl Outside<'a>,
    ) -> GoesOn {
        for repeat in 0.. {
            let len = self.offer(slot);
            let code = self.call(
                call.exit,
                Some(call.view),
                &call.parameter,
                (self.stage.today.0, repeat),
                outside,
            )?;
            if !matches!(code, Code::GoOn | Code::Again) {
                return Ok(code == Code::Skip);
            }
            self.stage.run.pool(call.exit).declaration.check_len(
                &self.exit_record,
                len,
                "its destination",
            )?;
            self.frame.slots[call.slot].exchange(&mut self.exit_record);
            self.counters[counter] += 1;
            self.write(call.slot, to, outside)?;
            if code == Code::GoOn {
                break;
            }
        }
        Ok(true)
    }

    /// The call's slot has a record with the key.
    #[inline(never)]
    pub fn ask(
        &mut self,
        call: &'a ExitCall,
        lookup: &Lookup,
        outside: &mut impl Outside<'a>,
    ) -> GoesOn {
        let (search, date) =
            (&lookup.search, self.as_of(&lookup.search)?.unwrap_or(self.stage.today));
        let len = self.offer(call.slot);
        match self.call(call.exit, Some(call.view), &call.parameter, (date.0, 0), outside)? {
            Code::GoOn => {
                self.stage.run.pool(call.exit).declaration.check_len(
                    &self.exit_record,
                    len,
                    "its copybook",
                )?;
                self.check_answer(call)?;
                self.frame.slots[search.slot].exchange(&mut self.exit_record);
                self.counters[search.counter] += 1;
            }
            Code::NOT_FOUND if lookup.required.is_some() => return Err(self.missed(lookup)),
            Code::NOT_FOUND => {
                self.frame.forget(search.slot);
                self.counters[search.counter + 1] += 1;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn check_answer(&self, call: &ExitCall) -> Result<()> {
        let (run, asked) = (self.stage.run, self.frame.slots[call.slot].bytes());
        let file = run.program.catalog.files.iter().find(|file| file.exit == Some(call.exit));
        let (key, answer) = (&file.expect("a lookup exit is a file").keying.key, &self.exit_record);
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
    pub fn add_by(&mut self, exit: usize, outside: &mut impl Outside<'a>) -> Ran<()> {
        let parameter = &self.stage.run.pool(exit).declaration.parameter;
        for repeat in 0.. {
            self.exit_record.clear();
            if self.call(exit, None, parameter, (self.stage.today.0, repeat), outside)?
                != Code::Again
            {
                break;
            }
        }
        Ok(())
    }
}

/// What a monitor is told that an exit was called for.
#[derive(Clone, Copy)]
pub enum Subject {
    None,
    /// That of the record in an entity's slot.
    Key(usize),
    /// Of a file, from 0.
    Record(u64),
}

impl Drop for Machine<'_> {
    /// Even after a fault, so that each instance is closed.
    fn drop(&mut self) {
        for (exit, instance) in self.instances.drain(..).enumerate() {
            instance.into_iter().for_each(|instance| self.stage.run.pool(exit).give_back(instance));
        }
    }
}
