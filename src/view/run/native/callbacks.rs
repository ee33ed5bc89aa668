//! Calls compiled code, and serves the calls that it makes to the interpreter.

#![allow(unsafe_code)]

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::code::{CONTINUED, Code, FAILED, References, SCRATCH_BYTES, STOPPED, UNUSUAL};
use crate::codec::{DateFormat, Exact};
use crate::view::fault::{Fault, FaultResult};
use crate::view::program::{Period, Statement};
use crate::view::run::dates;
use crate::view::run::machine::{Flow, Machine};
use crate::view::run::outside::Outside;
use crate::view::run::summary::words;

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
        if self.scratch.is_empty() {
            self.scratch = vec![0; SCRATCH_BYTES];
        }
        let slots = self.frame.slots.as_mut_ptr().cast();
        let numbers = self.frame.numbers.as_mut_ptr().cast();
        let counters = self.counters.as_mut_ptr();
        let scratch = self.scratch.as_mut_ptr();
        let references = code.references();
        let mut caller = Caller { machine: self, outside, references, failure: None };
        // SAFETY: the code was made from this machine's program, whose slots, numbers and counters
        // are never moved. It keeps within the scratch room, and within the length of each slot's
        // shape, which no record in that slot is shorter than. It writes only to a slot's own copy.
        let status =
            unsafe { (code.entry)((&raw mut caller).cast(), slots, numbers, counters, scratch) };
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
                machine.words.extend(words(&machine.scratch[..len as usize]));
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
    let Machine { frame, scratch, .. } = &mut *caller.machine;
    or_unusual(|| {
        let value = frame.text(caller.references.texts[text as usize]).ok()?;
        scratch[start as usize..][..most as usize].get_mut(..value.len())?.copy_from_slice(&value);
        Some(value.len() as i64)
    })
}

/// Sets a variable to a text in the scratch room.
pub extern "C" fn let_text(caller: &mut Caller, variable: i64, start: i64, len: i64) -> i64 {
    let Machine { frame, scratch, .. } = &mut *caller.machine;
    scratch[start as usize..][..len as usize].clone_into(&mut frame.texts[variable as usize]);
    CONTINUED
}

/// The whole periods between two dates. A period is known by its discriminant.
pub extern "C" fn between(_: &mut Caller, period: i64, from: i64, to: i64) -> i64 {
    let period = [Period::Day, Period::Month, Period::Year][period as usize];
    let date = |digits: i64| DateFormat::Plain.date(digits.try_into().ok()?);
    or_unusual(|| {
        Exact::short(&dates::between(period, date(from)?, date(to)?)).map(|count| count.units)
    })
}

/// The address of the row to which a summary's next record is added, if it has one already.
pub extern "C" fn summary_row(caller: &mut Caller, number: i64, _: i64, _: i64) -> i64 {
    let Machine { stage, frame, accumulators, is_replay, .. } = &mut *caller.machine;
    let summary = &stage.run.program.summaries[number as usize];
    let accumulator = &mut accumulators[number as usize];
    match accumulator.find(words(&frame.slots[summary.slot].bytes()[..summary.key_len])) {
        Some(start) if !*is_replay => accumulator.rows_mut()[start..][..summary.row_len]
            .as_mut_ptr()
            .expose_provenance() as i64,
        _ => UNUSUAL,
    }
}
