//! `changes`: what has changed in an entity since a date, as rows for those downstream.

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::ops::RangeBounds;
use std::path::Path;

use jiff::civil::Date;

use super::{Partitions, Repository};
use crate::codec::DayNumber;
use crate::convert::Format;
use crate::convert::decode::{Dated, Form};
use crate::definition::{Entity, describe};
use crate::error::{Error, Result};
use crate::files::{DecodeOptions, Decoded, Decoding, Prefetched};
use crate::merge::{Kind, Lane, List, Rules, Selection, Tier, Tiers, Visitor, Walk};
use crate::record::{Recfm, Scratch};
use crate::store::Manifest;

/// A request for what changed in an entity after a date.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Changes {
    /// The entity's name.
    pub entity: String,
    /// The last day whose changes are not wanted. A snapshot goes by effective dates, and other kinds by
    /// the kept roll dates.
    pub since: Date,
    /// The last day whose changes are wanted.
    pub until: Option<Date>,
    /// The output's format. The default is the one that its ending names, or else JSON Lines.
    pub format: Option<Format>,
    /// How it is written.
    pub decode: DecodeOptions,
}

impl Changes {
    /// A request for all changes after `since`.
    pub fn new(entity: impl Into<String>, since: Date) -> Self {
        Self {
            entity: entity.into(),
            since,
            until: None,
            format: None,
            decode: DecodeOptions::default(),
        }
    }
}

impl Repository {
    /// Writes a row of `op`, `date`, `before`, `after` and `changed` for each change, in key and date order.
    /// The file is written whole or not at all; `-` is standard output.
    pub fn changes(&self, request: &Changes, output: impl AsRef<Path>) -> Result<Decoded> {
        let entity = self.definition.stored_entity(&request.entity)?;
        if let Some(until) = request.until.filter(|&until| until < request.since) {
            return Err(Error::refused(
                format!("--until {until} is before --since {}", request.since),
                None,
            ));
        }
        let path = output.as_ref();
        let format = request.format.or(Format::of(path)).unwrap_or(Format::Jsonl);
        let mut description = describe(entity.state_shape(), Recfm::F);
        let dates = entity.rules.effective.iter();
        let form = Form::Changes {
            unlisted: dates
                .filter_map(|date| description.schema.layout.item_at(&date.bytes))
                .collect(),
        };
        let mut decoding =
            Decoding::new(&request.decode, format, Some(path), &mut description)?.in_form(form)?;
        let mut output = decoding.open_outputs(path, |path| self.output(Some(path), &[]))?;

        let (repository, asked) = (self.clone(), request.clone());
        let blocks = Prefetched::spawn(move |send| {
            repository.find_changes(&asked, |rows| send(rows.to_vec()))
        })?;
        let name = format!("the changes of {}", entity.name);
        let decoded =
            decoding.run_blocks(&description, &name, self.settings.threads, blocks, &mut output)?;
        output.finish().map(|()| decoded)
    }

    fn find_changes(
        &self,
        request: &Changes,
        mut write: impl FnMut(&[u8]) -> Result<()> + Send,
    ) -> Result<()> {
        let entity = self.definition.stored_entity(&request.entity)?;
        let open = |current: &Manifest| {
            let states = self.states_for(request, entity, current)?;
            let open = |state: &Manifest| {
                self.store.open_partitions(state.entities[&entity.name].partitions(), &entity.rules)
            };
            Ok((states.iter().map(open).collect::<Result<Vec<Partitions>>>()?, states))
        };
        let (_, (partitions, states)) = self.read(open)?;
        let stops = changing_tiers(entity, &states, request.since.into());
        let lanes = partitions.iter().map(|partitions| {
            // Events in a tier that has stayed the same say nothing about the others.
            let needed = partitions
                .iter()
                .filter(|(tier, _)| entity.rules.kind.has_versions() || stops.contains(*tier));
            Lane::for_visitor(&entity.rules, needed, stops)
        });
        let finder = ChangeFinder {
            rules: &entity.rules,
            shown_len: entity.state_shape().len(),
            days: (
                Excluded(request.since.into()),
                request.until.map_or(Unbounded, |until| Included(until.into())),
            ),
            state_dates: states.iter().map(|state| state.date.map(DayNumber::from)).collect(),
        };
        let write = |rows: &[u8]| self.settings.check_interruption().and_then(|()| write(rows));
        self.pass(Scratch::system()).emit(lanes.collect(), &finder, write)
    }

    /// The states that the changes are found in. A snapshot's current one has all its history.
    fn states_for(
        &self,
        request: &Changes,
        entity: &Entity,
        current: &Manifest,
    ) -> Result<Vec<Manifest>> {
        if entity.rules.kind == Kind::Snapshot {
            return Ok(vec![current.clone()]);
        }
        let states = self.states_from(current, request.since)?.into_iter();
        let wanted =
            states.filter(|state| request.until.is_none_or(|until| state.date <= Some(until)));
        wanted.map(|state| self.readable(state, |name| name == entity.name)).collect()
    }
}

/// The tiers whose keys may have changed. The others are at most searched.
fn changing_tiers(entity: &Entity, states: &[Manifest], since: DayNumber) -> Tiers {
    let is_changing = |tier: &Tier| {
        let [first, later @ ..] = &states
            .iter()
            .map(|state| state.entities[&entity.name].tiers.get(tier).into_iter().flatten())
            .collect::<Vec<_>>()[..]
        else {
            return false;
        };
        if entity.rules.kind == Kind::Snapshot {
            return first.clone().any(|file| file.latest.is_none_or(|latest| latest > since.0));
        }
        later.iter().any(|files| {
            !files.clone().map(|file| &file.path).eq(first.clone().map(|file| &file.path))
        })
    };
    Tier::ALL.into_iter().filter(is_changing).fold(Tiers::NONE, Tiers::with)
}

/// Has a lane for each state.
struct ChangeFinder<'a> {
    rules: &'a Rules,
    /// How much of each record is shown.
    shown_len: usize,
    days: (Bound<DayNumber>, Bound<DayNumber>),
    state_dates: Vec<Option<DayNumber>>,
}

impl ChangeFinder<'_> {
    fn add(&self, date: Option<DayNumber>, records: [Option<&[u8]>; 2], rows: &mut Vec<u8>) {
        let records = records.map(|record| Some(&record?[..self.shown_len]));
        if records[0] != records[1] {
            Dated { dates: [date, None], records }.append_to(rows);
        }
    }

    fn add_versions(&self, walk: &mut Walk, rows: &mut Vec<u8>) -> Result<()> {
        for history in walk.buffer(0)?.histories() {
            let mut before = None;
            for (date, after) in history {
                if self.days.contains(&date) {
                    self.add(Some(date), [before, after], rows);
                }
                before = after;
            }
        }
        Ok(())
    }

    /// Adds the differences between each of `states` and the next.
    fn add_differences(&self, states: &[List], rows: &mut Vec<u8>) {
        let mut by_key = BTreeMap::new();
        for (number, state) in states.iter().enumerate() {
            for record in state.items.iter().map(|&held| state.record(held)) {
                let own = by_key.entry(self.rules.key.fields_of(record));
                own.or_insert_with(|| vec![Vec::new(); states.len()])[number].push(record);
            }
        }
        for states in by_key.values() {
            for (pair, &date) in states.windows(2).zip(&self.state_dates[1..]) {
                let old = &pair[0];
                let new = &pair[1];
                if self.rules.kind.has_versions() {
                    self.add(date, [old.first().copied(), new.first().copied()], rows);
                } else if old != new {
                    beyond(old, new).for_each(|event| self.add(date, [Some(event), None], rows));
                    beyond(new, old).for_each(|event| self.add(date, [None, Some(event)], rows));
                }
            }
        }
    }
}

/// The `events` that are left when each of `others` has cancelled one that equals it.
fn beyond<'r>(events: &[&'r [u8]], others: &[&'r [u8]]) -> impl Iterator<Item = &'r [u8]> {
    let mut counts = HashMap::<_, usize>::new();
    others.iter().for_each(|&event| *counts.entry(event).or_default() += 1);
    events.iter().copied().filter(move |event| {
        counts.get_mut(event).filter(|count| **count > 0).map(|count| *count -= 1).is_none()
    })
}

impl Visitor for ChangeFinder<'_> {
    fn channels(&self) -> usize {
        1
    }

    fn visit<'a>(&'a self, walk: &mut Walk<'a, '_>) -> Result<()> {
        let mut states: Vec<_> = self.state_dates.iter().map(|_| List::default()).collect();
        let mut rows = Vec::new();
        while walk.next_key()? {
            if self.rules.kind == Kind::Snapshot {
                self.add_versions(walk, &mut rows)?;
            } else {
                for (lane, state) in states.iter_mut().enumerate() {
                    walk.buffer(lane)?.list(Selection::All, &[], state);
                }
                self.add_differences(&states, &mut rows);
            }
            walk.emit(0, &rows)?;
            rows.clear();
        }
        Ok(())
    }
}
