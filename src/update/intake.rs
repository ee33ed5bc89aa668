//! Makes a file ready before the pass: takes its control records off, has an identify exit see its
//! records, moves them into their entity's layout, and sets the bad ones aside. What is left waits
//! in a scratch file. A source exit's records come the same way.

use std::collections::BTreeMap;

use super::PassOptions;
use super::control::{Controls, not_a_number, number};
use super::rejects::Rejects;
use crate::codec::DayNumber;
use crate::definition::{Definition, Entity, Intake};
use crate::error::{DataError, Error, Result};
use crate::exit::{Action, Call, Code, Instance, Pool};
use crate::files::source::Source;
use crate::merge::Inspector;
use crate::record::{Frame, Origin, Rejection, Scratch, Spool};
use crate::view::Dataset;

const WRITE_BYTES: usize = 256 << 10;

/// The records for one entity or file.
pub struct Taken {
    pub spool: Spool,
    pending: Vec<u8>,
    records: u64,
    /// How many of them were set aside.
    pub rejected: u64,
}

impl Taken {
    fn new(origin: Origin, scratch: &Scratch) -> Result<Self> {
        Ok(Self {
            spool: Spool::new(origin, scratch)?,
            pending: Vec::new(),
            records: 0,
            rejected: 0,
        })
    }

    fn push(&mut self, record: &[u8]) -> Result<()> {
        self.pending.extend_from_slice(record);
        self.records += 1;
        if self.pending.len() >= WRITE_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        self.spool.file.append(&self.pending).map(|()| self.pending.clear())
    }
}

pub struct Intaker<'a> {
    pub definition: &'a Definition,
    pub request: &'a PassOptions,
    pub scratch: &'a Scratch,
    pub pools: &'a [Option<Pool<'a>>],
    pub rejects: &'a mut Rejects,
}

/// One file on its way in.
struct Line<'l, 'a> {
    intaker: &'l mut Intaker<'a>,
    dataset: Dataset,
    intake: &'a Intake,
    file: &'l str,

    taken: BTreeMap<Dataset, Taken>,
    /// The records of its own that were left out, each by how many were taken before it.
    gaps: Vec<u64>,
    moved: Vec<u8>,
    /// By entity: the roll's date as it holds it, and room for its key.
    stamps: Vec<Vec<u8>>,
    words: Vec<Vec<u64>>,
}

impl<'a> Intaker<'a> {
    fn pool(&self, exit: usize) -> &'a Pool<'a> {
        self.pools[exit].as_ref().expect("the exits of the given feeds are open")
    }

    /// Runs `work` with an instance of an exit.
    fn with_instance<T>(pool: &Pool, work: impl FnOnce(&mut Instance) -> Result<T>) -> Result<T> {
        let mut instance = pool.take()?;
        let result = work(&mut instance);
        pool.give_back(instance);
        result
    }

    /// All that a source exit delivers for `entity`.
    pub fn deliver(&self, exit: usize, entity: usize) -> Result<Taken> {
        let (pool, entity, date) = (
            self.pool(exit),
            &self.definition.entities[entity],
            DayNumber::from(self.request.date).0,
        );
        let name = format!("what the exit `{}` delivered", pool.declaration.name);
        let (mut taken, mut record) =
            (Taken::new(Origin::new(name, None), self.scratch)?, Vec::new());
        Self::with_instance(pool, |instance| {
            loop {
                record.clone_from(&entity.shape.initial);
                let mut call = Call::new(&mut record, &pool.declaration.parameter, date, 0, None);
                if pool.call(instance, &mut call, None, |pulse| pulse.set_record(taken.records))?
                    == Code::Skip
                {
                    return taken.flush();
                }
                pool.declaration.check_len(&record, entity.shape.len(), &entity.name)?;
                taken.push(&record)?;
            }
        })?;
        Ok(taken)
    }

    /// Reads `source`, a file of `dataset`, and returns what it holds for each entity or file.
    pub fn take(
        &mut self,
        dataset: Dataset,
        source: &mut Source,
    ) -> Result<BTreeMap<Dataset, Taken>> {
        let (intake, file) = (self.definition.intake(dataset), &source.file.name().to_owned());
        let pool = intake.identify.map(|exit| self.pool(exit));
        let origin = match pool {
            Some(pool) => Origin::new(
                format!("what the exit `{}` made of {file}", pool.declaration.name),
                None,
            ),
            None => Origin::new(file.clone(), source.stride().filter(|_| intake.mover.is_none())),
        };
        let others =
            pool.iter().flat_map(|pool| &pool.declaration.entities).copied().map(Dataset::Entity);
        let taken = others
            .chain([dataset])
            .map(|dataset| Ok((dataset, Taken::new(origin.clone(), self.scratch)?)))
            .collect::<Result<_>>()?;
        let entities = self.definition.entities.iter();
        let stamp = |entity| self.request.feed_rules(entity).map(|feed| feed.date_bytes);
        let stamps = entities.clone().map(stamp).collect::<Result<_>>()?;
        let words = entities.map(|entity| entity.rules.key.blank_words()).collect();
        let mut line = Line {
            intaker: self,
            dataset,
            intake,
            file,
            taken,
            gaps: Vec::new(),
            stamps,
            moved: Vec::new(),
            words,
        };
        match pool {
            Some(pool) => Self::with_instance(pool, |instance| {
                line.read(source, |line, frame, record| {
                    line.identify(pool, instance, frame, record)
                })
            })?,
            None => line.read(source, |line, frame, record| {
                line.take_own(frame, record, record, Action::AsItIs)
            })?,
        }
        let Line { mut taken, gaps, .. } = line;
        // An entity that the exit never named has no feed, which is not the same as an empty one.
        taken.retain(|&other, taken| other == dataset || taken.records > 0);
        taken.values_mut().try_for_each(Taken::flush)?;
        if let (Some(own), None) = (taken.get_mut(&dataset), pool) {
            own.spool.origin.gaps = gaps.into();
        }
        Ok(taken)
    }
}

impl Line<'_, '_> {
    fn own(&mut self) -> &mut Taken {
        self.taken.get_mut(&self.dataset).expect("it is always there")
    }

    fn read(
        &mut self,
        source: &mut Source,
        mut take: impl FnMut(&mut Self, &Frame, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let (mut controls, date) =
            (Controls::new(self.intake, self.file, !source.is_text()), self.intaker.request.date);
        if source.is_text() && (self.intake.header.is_some() || self.intake.trailer.is_some()) {
            source.notes.push(format!(
                "{} is text, which has no header or trailer, so none was checked",
                self.file
            ));
        }
        let description = source.description.clone();
        source.each_frame(|frame, record, is_last| {
            if controls.claim(frame, record, is_last, date)? {
                let records = self.own().records;
                self.gaps.push(records);
                return Ok(());
            }
            controls.add(record);
            if self.intake.identify.is_none() {
                description.check_paddable(frame, record, self.file)?;
            }
            take(self, frame, record)
        })?;
        controls.finish()
    }

    fn identify(
        &mut self,
        pool: &Pool,
        instance: &mut Instance,
        frame: &Frame,
        original: &[u8],
    ) -> Result<()> {
        let (declaration, definition, mut record) =
            (pool.declaration, self.intaker.definition, Vec::new());
        let (catalog, date) =
            (&definition.views.catalog, DayNumber::from(self.intaker.request.date).0);
        let file = self.file;
        let place =
            |error: Error| error.within(&format!("on record {} of {file}", frame.index + 1));
        for repeat in 0.. {
            original.clone_into(&mut record);
            let mut call = Call::new(&mut record, &declaration.parameter, date, repeat, None);
            let code = pool
                .call(instance, &mut call, None, |pulse| pulse.set_record(frame.index))
                .map_err(place)?;
            let (name, action) = (std::mem::take(&mut call.entity), call.action);
            let is_named = |dataset: &&Dataset| catalog.name(**dataset).eq_ignore_ascii_case(&name);
            let target = self.taken.keys().find(is_named).copied();
            match (code, target.or(name.is_empty().then_some(self.dataset))) {
                (Code::Skip, _) => {}
                (_, None) => {
                    return Err(place(declaration.failed(format!(
                        "it named the entity {name:?}, which is not among its `entities`"
                    ))));
                }
                // A record for a named entity has that entity's layout, even if the feed has another.
                (_, Some(own))
                    if own == self.dataset && (target.is_none() || self.intake.mover.is_none()) =>
                {
                    // A record that the exit left alone may be short, as any in its file.
                    if record.len() != original.len().min(self.intake.shape.len()) {
                        declaration
                            .check_len(&record, self.intake.shape.len(), "the feed's layout")
                            .map_err(place)?;
                    }
                    self.take_own(frame, &record, original, action).map_err(place)?;
                }
                (_, Some(other)) => {
                    let len = catalog.shape(other).map_or(0, |shape| shape.len());
                    declaration.check_len(&record, len, catalog.name(other)).map_err(place)?;
                    let checked = self.check_routed(other, &mut record, action);
                    if self.passes(checked, frame, original).map_err(place)? {
                        self.taken.get_mut(&other).map_or(Ok(()), |taken| taken.push(&record))?;
                    }
                }
            }
            if code != Code::Again {
                break;
            }
        }
        Ok(())
    }

    fn mark(&self, dataset: Dataset, action: Action, record: &mut [u8]) -> Result<()> {
        let (Dataset::Entity(at), Some(exit), false) =
            (dataset, self.intake.identify, action == Action::AsItIs)
        else {
            return Ok(());
        };
        let entity = &self.intaker.definition.entities[at];
        let failed = |why| {
            self.intaker
                .pool(exit)
                .declaration
                .failed(format!("it set an action, and `{}` {why}", entity.name))
        };
        let mark = entity.rules.deleted.as_ref().ok_or_else(|| failed("has no `deleted` mark"))?;
        if action == Action::Delete {
            mark.put_in(record);
        } else if mark.is_in(&entity.shape.initial) {
            return Err(failed(
                "marks deletions with spaces or zero, so the exit must set that field itself",
            ));
        } else if mark.is_in(record) {
            record[mark.bytes.clone()].copy_from_slice(&entity.shape.initial[mark.bytes.clone()]);
        }
        Ok(())
    }

    /// Takes a record in the file's own layout, or rejects its `original`.
    fn take_own(
        &mut self,
        frame: &Frame,
        record: &[u8],
        original: &[u8],
        action: Action,
    ) -> Result<()> {
        let (mut ready, shape) = (std::mem::take(&mut self.moved), &self.intake.shape);
        if record.len() > shape.len() {
            let problem = format!(
                "the record has {} bytes, and the copybook only {}",
                record.len(),
                shape.len()
            );
            return Err(DataError::new(self.file, problem).at(frame.index, frame.offset).into());
        }
        record.clone_into(&mut ready);
        ready.resize(shape.len(), shape.codepage().space());
        let prepared = self.prepare(&mut ready, action);
        if self.passes(prepared, frame, original)? {
            self.own().push(&ready)?;
        }
        self.moved = ready;
        Ok(())
    }

    /// Rejects `original` for a data error, which has at most an offset within the record.
    fn passes(&mut self, checked: Result<()>, frame: &Frame, original: &[u8]) -> Result<bool> {
        let Err(Error::Data(error)) = checked else { return checked.map(|()| true) };
        let offset = frame.offset + error.offset.unwrap_or(0);
        let error = DataError { file: self.file.to_owned(), ..*error }.at(frame.index, offset);
        let records = self.own().records;
        self.own().rejected += 1;
        self.gaps.push(records);
        let Intaker { rejects, definition, .. } = self.intaker;
        rejects.add(definition, self.dataset, Rejection::new(error, original)).map(|()| false)
    }

    fn prepare(&mut self, record: &mut Vec<u8>, action: Action) -> Result<()> {
        check_numerics(self.intake, record)?;
        if let (Some(mover), Dataset::Entity(entity)) = (&self.intake.mover, self.dataset) {
            let source = record.clone();
            record.resize(self.intaker.definition.entities[entity].shape.len(), 0);
            mover.apply(&source, record)?;
        }
        self.mark(self.dataset, action, record)?;
        self.check_key(self.dataset, record, self.intake.mover.is_none())
    }

    /// For a record that the exit has given in an entity's own layout.
    fn check_routed(&mut self, entity: Dataset, record: &mut [u8], action: Action) -> Result<()> {
        let intake = self.intaker.definition.intake(entity);
        if intake.mover.is_none() {
            check_numerics(intake, record)?;
        }
        self.mark(entity, action, record)?;
        self.check_key(entity, record, false)
    }

    /// Without rejects to allow, this is left to the merge.
    fn check_key(&mut self, dataset: Dataset, record: &mut [u8], is_in_place: bool) -> Result<()> {
        let (Dataset::Entity(at), 1..) = (dataset, self.intake.max_rejects) else { return Ok(()) };
        let Entity { rules, feed, .. } = &self.intaker.definition.entities[at];
        if let Some(effective) = rules.effective.as_ref().filter(|_| feed.stamped) {
            record[effective.bytes.clone()].copy_from_slice(&self.stamps[at]);
        }
        if rules.key.extract(record, &mut self.words[at]) {
            return Ok(());
        }
        let origin = &Origin::new(String::new(), is_in_place.then_some(0));
        Err(Inspector { rules, origin, unique: false, is_feed: true }.invalid(record, 0).into())
    }
}

fn check_numerics(Intake { shape, numerics, .. }: &Intake, record: &[u8]) -> Result<()> {
    let Some(place) = numerics.iter().find(|place| number(shape, place, record).is_none()) else {
        return Ok(());
    };
    Err(DataError { offset: Some(place.bytes.start as u64), ..not_a_number(shape, place, record) }
        .into())
}
