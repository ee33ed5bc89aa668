//! LOOKUP and FOR EACH, in the buffer, in a table or in a token.

use super::dates;
use super::frame::Frame;
use super::machine::{Flow, Machine};
use super::outside::Outside;
use crate::codec::{DayNumber, number};
use crate::error::DataError;
use crate::merge::{Key, Selection};
use crate::view::access::{trim_end, write_number, write_text};
use crate::view::fault::{Fault, FaultResult};
use crate::view::field::Coding;
use crate::view::program::{Lookup, Probe, Search, Statement, Value, Within};

impl<'a> Machine<'a> {
    /// Puts the search's key in `words`. False if no record could have it.
    #[inline(always)]
    fn probe(&mut self, search: &Search) -> FaultResult<bool> {
        self.words.clear();
        if search.key.is_empty() {
            return Ok(true);
        }
        let key = self.stage.run.program.searched_key(search);
        let mut is_possible = true;
        for probe in &search.key {
            is_possible &= self.frame.push_probe(probe, key, &mut self.words)?;
        }
        Ok(is_possible)
    }

    #[inline(always)]
    pub fn as_of(&self, search: &Search) -> FaultResult<Option<DayNumber>> {
        search.as_of.as_ref().map(|date| dates::as_of(self.frame.number(date)?)).transpose()
    }

    #[inline(never)]
    pub fn lookup(&mut self, lookup: &Lookup, outside: &mut dyn Outside<'a>) -> FaultResult<()> {
        let search = &lookup.search;
        let is_possible = self.probe(search)?;
        let date = self.as_of(search)?.unwrap_or(self.stage.today);
        self.find(lookup, is_possible.then_some(date), outside)
    }

    /// Looks up the key in `words` as of `date`. There is no date for a key that no record could have.
    #[inline(always)]
    pub fn find(
        &mut self,
        lookup: &Lookup,
        date: Option<DayNumber>,
        outside: &mut dyn Outside<'a>,
    ) -> FaultResult<()> {
        let search = &lookup.search;
        let found = match (search.within, date) {
            (Within::Exit, _) => unreachable!("an exit is asked"),
            (_, None) => None,
            (Within::Buffer(entity), Some(date)) => {
                self.release_for(entity, outside)?;
                let buffer = outside.buffer(entity)?;
                let found = buffer.latest(&self.words, date);
                found.map(|held| self.frame.slots[search.slot].hold(held, || buffer.record(held)))
            }
            (Within::Index(index), Some(date)) => self
                .stage
                .run
                .loaded_index(index)
                .in_force(&self.words, date)
                .map(|row| self.frame.slots[search.slot].lend(row)),
            (Within::Stored { entity, is_before }, Some(date)) => {
                let found = self.stage.run.finders[&(entity, is_before)].find(&self.words, date)?;
                found.map(|record| self.frame.slots[search.slot].lend(record))
            }
            (Within::Token(token), _) => {
                self.frame.slots[token].found.then(|| self.frame.copy_slot(search.slot, token))
            }
        };
        self.counters[search.counter + usize::from(found.is_none())] += 1;
        match (found, &lookup.required) {
            (Some(()), _) => {}
            (None, None) => self.frame.set_missed(search.slot),
            (None, Some(_)) => return Err(self.missed(lookup)),
        }
        Ok(())
    }

    #[cold]
    pub fn missed(&self, Lookup { search, required }: &Lookup) -> Box<Fault> {
        let key = search
            .key
            .iter()
            .map(|probe| format!("{} {}", probe.field.about.name, self.frame.show(&probe.value)));
        let date = self.as_of(search).ok().flatten().map(|date| format!("as of {date}"));
        let sought = key.chain(date).collect::<Vec<_>>().join(", ");
        let error = DataError::new("", required.clone().unwrap_or_default());
        if sought.is_empty() { error } else { error.detail("sought", sought) }.into()
    }

    #[inline(never)]
    pub fn for_each(
        &mut self,
        search: &Search,
        body: &'a [Statement],
        outside: &mut dyn Outside<'a>,
    ) -> FaultResult<Flow> {
        let is_possible = self.probe(search)?;
        let date = self.as_of(search)?;
        let mut flow = Flow::Continue;
        let before = self.counters[search.counter];
        let mut run = |machine: &mut Self, outside: &mut dyn Outside<'a>| {
            machine.counters[search.counter] += 1;
            flow = machine.run_loop_body(search.counter, body, outside)?;
            FaultResult::Ok(flow)
        };
        match search.within {
            Within::Buffer(entity) if is_possible => {
                self.release_for(entity, outside)?;
                let mut list = self.lists.pop().unwrap_or_default();
                outside.buffer(entity)?.list(
                    date.map_or(Selection::All, Selection::AsOf),
                    &self.words,
                    &mut list,
                );
                for &held in &list.items {
                    self.frame.slots[search.slot].hold(held, || list.record(held));
                    if run(self, outside)? == Flow::Stop {
                        break;
                    }
                }
                self.lists.push(list);
            }
            Within::Index(index) if is_possible => {
                let loaded = self.stage.run.loaded_index(index);
                for row in loaded
                    .find(&self.words)
                    .iter()
                    .filter(|row| date.is_none_or(|date| row.is_in_force(date)))
                {
                    self.frame.slots[search.slot].lend(loaded.record(row));
                    if run(self, outside)? == Flow::Stop {
                        break;
                    }
                }
            }
            _ => {}
        }
        self.counters[search.counter + 1] += u64::from(self.counters[search.counter] == before);
        Ok(flow)
    }
}

impl Frame<'_> {
    /// Appends the words of one key field. False if the field could not hold the value.
    #[inline(always)]
    fn push_probe(
        &self,
        Probe { at, field, value }: &Probe,
        key: &Key,
        words: &mut Vec<u64>,
    ) -> FaultResult<bool> {
        Ok(match (value, &field.coding) {
            (Value::Number(number), Coding::Number(kind, _)) => {
                let units = self.number(number)?.units_at(kind.scale.into());
                units
                    .filter(|&units| number::fits(kind, units))
                    .map(|units| key.push_number(*at, units, words))
                    .is_some()
            }
            (Value::Text(text), Coding::Text { justified: false }) => {
                let text = self.text(text)?;
                let text = if text.len() > field.len { trim_end(&text, self.space) } else { &text };
                key.push_bytes(*at, text, words);
                text.len() <= field.len
            }
            _ => {
                let mut stored = self.buffers.borrow();
                stored.bytes.resize(field.len, 0);
                let written = match value {
                    Value::Number(number) => {
                        write_number(field, self.number(number)?, &mut stored.bytes)
                    }
                    Value::Text(text) => write_text(
                        field,
                        &self.text(text)?,
                        &self.run.program.catalog.codepage,
                        &mut stored.bytes,
                    ),
                    Value::Test(_) => unreachable!("a condition is no key"),
                };
                key.push_bytes(*at, &stored.bytes, words);
                written.is_ok()
            }
        })
    }
}
