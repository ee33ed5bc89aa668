//! Calls compiled code, and serves the calls that it makes to the interpreter.

#![allow(unsafe_code)]

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::code::{CONTINUED, Code, FAILED, References, STOPPED, UNUSUAL};
use super::shortcuts::State;
use crate::ids::{EntityId, ViewId};
use crate::view::fault::{Fault, FaultResult};
use crate::view::program::Statement;
use crate::view::run::dates;
use crate::view::run::keyed_rows::words;
use crate::view::run::machine::{Flow, Machine};
use crate::view::run::outside::Outside;

/// A callback takes the caller and up to three words, and gives one.
pub type Callback = for<'c, 'm, 'a> extern "C" fn(&'c mut Caller<'m, 'a>, i64, i64, i64) -> i64;

pub struct Caller<'m, 'a> {
    machine: &'m mut Machine<'a>,
    outside: &'m mut dyn Outside<'a>,
    references: &'a References<'a>,
    failure: Option<Failure>,
}

enum Failure {
    Fault(Box<Fault>),
    /// A panic cannot unwind through compiled code, so it waits here until that has returned.
    Panic(Box<dyn Any + Send>),
}

impl<'a> Machine<'a> {
    #[inline(always)]
    pub(super) fn call_compiled(
        &mut self,
        code: &'a Code,
        outside: &mut dyn Outside<'a>,
    ) -> FaultResult<Flow> {
        let slots = self.frame.slots.as_mut_ptr().cast();
        let numbers = self.frame.numbers.as_mut_ptr().cast();
        let counters = self.counters.as_mut_ptr().cast();
        let scratch = self.native.scratch.as_mut_ptr().cast();
        let shortcuts = self.native.shortcuts.as_mut_ptr().cast();
        let summaries = self.accumulators.as_mut_ptr().cast();
        let references = code.references();
        let mut caller = Caller { machine: self, outside, references, failure: None };
        // SAFETY: the code was made from this machine's program, and none of these lists is ever
        // moved. It keeps within the scratch room, and within the length of each slot's shape, which
        // no record in that slot is shorter than. It lends slots only what outlives the machine, and
        // a shortcut is emptied whenever its buffer changes. The only records that it writes to are
        // a slot's own copy, a live record and a summary's row.
        let status = unsafe {
            (code.entry)(
                (&raw mut caller).cast(),
                slots,
                numbers,
                counters,
                scratch,
                shortcuts,
                summaries,
            )
        };
        match caller.failure {
            None => Ok(Flow::continue_if(status == CONTINUED)),
            Some(Failure::Fault(fault)) => Err(fault),
            Some(Failure::Panic(panic)) => resume_unwind(panic),
        }
    }
}

impl<'a> Caller<'_, 'a> {
    /// Does the work of `statement`, and returns its status.
    #[inline(always)]
    fn carry_out(
        &mut self,
        statement: &Statement,
        work: impl FnOnce(&mut Machine<'a>, &mut dyn Outside<'a>) -> FaultResult<Flow>,
    ) -> i64 {
        let status = catch_unwind(AssertUnwindSafe(|| match work(self.machine, self.outside) {
            Ok(Flow::Continue) => CONTINUED,
            Ok(Flow::Stop) => STOPPED,
            Err(fault) => self.fail(Failure::Fault(fault.at(statement.site))),
        }));
        status.unwrap_or_else(|panic| self.fail(Failure::Panic(panic)))
    }

    #[cold]
    fn fail(&mut self, failure: Failure) -> i64 {
        self.failure = Some(failure);
        FAILED
    }
}

/// The value that `evaluate` gives. Evaluating changes nothing, so whatever goes wrong here goes
/// wrong again when the interpreter carries out the statement, and is reported then.
#[inline(always)]
fn or_unusual(evaluate: impl FnOnce() -> Option<i64>) -> i64 {
    catch_unwind(AssertUnwindSafe(|| evaluate().unwrap_or(UNUSUAL))).unwrap_or(UNUSUAL)
}

pub extern "C" fn interpret(caller: &mut Caller, statement: i64, _: i64, _: i64) -> i64 {
    let statement = caller.references.statements[statement as usize];
    caller.carry_out(statement, |machine, outside| machine.execute(&statement.action, outside))
}

/// Carries out a LOOKUP, for the key that is the first `len` bytes of the scratch room.
pub extern "C" fn look_up(caller: &mut Caller, lookup: i64, len: i64, date: i64) -> i64 {
    let (statement, lookup) = caller.references.lookups[lookup as usize];
    caller.carry_out(statement, |machine, outside| {
        let today = Some(machine.stage.today);
        match if lookup.search.as_of.is_some() { dates::day(date) } else { today } {
            Some(date) => {
                machine.words.clear();
                machine.words.extend(words(&machine.native.scratch[..len as usize]));
                machine.find(lookup, Some(date), outside)?;
            }
            None => machine.lookup(lookup, outside)?,
        }
        Ok(Flow::Continue)
    })
}

/// Carries out a WRITE that need not wait, and has been counted.
pub extern "C" fn send(caller: &mut Caller, write: i64, slot: i64, _: i64) -> i64 {
    let (statement, to) = caller.references.writes[write as usize];
    caller.carry_out(statement, |machine, outside| {
        machine.send(slot as usize, to, outside).map(|()| Flow::Continue)
    })
}

/// Fills in the versions of an entity's shortcut, for a LOOKUP.
pub extern "C" fn prepare_versions(
    caller: &mut Caller,
    statement: i64,
    entity: i64,
    changes: i64,
) -> i64 {
    caller.carry_out(caller.references.statements[statement as usize], |machine, outside| {
        machine.prepare_versions(EntityId::from(entity as usize), changes != 0, outside)?;
        Ok(Flow::Continue)
    })
}

/// Fills in the list of an entity's shortcut, for a FOR EACH.
pub extern "C" fn prepare_list(caller: &mut Caller, statement: i64, entity: i64, _: i64) -> i64 {
    caller.carry_out(caller.references.statements[statement as usize], |machine, outside| {
        machine.prepare_list(EntityId::from(entity as usize), outside).map(|()| Flow::Continue)
    })
}

/// Whether an exit has disabled the view.
pub extern "C" fn is_disabled(caller: &mut Caller, view: i64, _: i64, _: i64) -> i64 {
    caller.machine.stage.run.is_disabled(ViewId::from(view as usize)).into()
}

/// Whether the view that has just stopped has rejected the record. If so, that gets its name.
pub extern "C" fn has_rejected(caller: &mut Caller, view: i64, _: i64, _: i64) -> i64 {
    let rejection = caller.machine.rejection.as_mut();
    rejection.map(|rejection| rejection.view = ViewId::from(view as usize)).is_some().into()
}

/// Gives a slot room for a record of its own, and returns the address.
pub extern "C" fn make_room(caller: &mut Caller, slot: i64, _: i64, _: i64) -> i64 {
    let slot = &mut caller.machine.frame.slots[slot as usize];
    slot.make_room();
    slot.address as i64
}

/// Gives a slot its own copy of its record.
pub extern "C" fn own_slot(caller: &mut Caller, slot: i64, _: i64, _: i64) -> i64 {
    caller.machine.frame.slots[slot as usize].bytes_mut();
    CONTINUED
}

/// The units of a number, if it has this scale.
pub extern "C" fn number(caller: &mut Caller, number: i64, scale: i64, _: i64) -> i64 {
    or_unusual(|| {
        let value = caller.machine.frame.number(caller.references.numbers[number as usize]).ok()?;
        Some(value.short().filter(|short| i64::from(short.scale) == scale)?.units)
    })
}

pub extern "C" fn test(caller: &mut Caller, test: i64, _: i64, _: i64) -> i64 {
    let test = caller.references.tests[test as usize];
    or_unusual(|| caller.machine.frame.test(test).ok().map(i64::from))
}

/// Puts a text of at most `most` bytes in the scratch room, and returns its length.
pub extern "C" fn text(caller: &mut Caller, text: i64, start: i64, most: i64) -> i64 {
    let Machine { frame, native: State { scratch, .. }, .. } = &mut *caller.machine;
    or_unusual(|| {
        let value = frame.text(caller.references.texts[text as usize]).ok()?;
        scratch[start as usize..][..most as usize].get_mut(..value.len())?.copy_from_slice(&value);
        Some(value.len() as i64)
    })
}

/// Sets a variable to a text in the scratch room.
pub extern "C" fn let_text(caller: &mut Caller, variable: i64, start: i64, len: i64) -> i64 {
    let Machine { frame, native: State { scratch, .. }, .. } = &mut *caller.machine;
    scratch[start as usize..][..len as usize].clone_into(&mut frame.texts[variable as usize]);
    CONTINUED
}
