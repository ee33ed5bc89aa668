//! A user's file as the records that pass its intake.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::Range;
use std::sync::Mutex;

use super::checks::Checks;
use super::control::{ControlCheck, End};
use super::screening::{Findings, Screening};
use super::unscreened::Unscreened;
use crate::convert::encode::Tally;
use crate::error::DataError;
use crate::error::{Error, Result};
use crate::exit::Action;
use crate::files::source::Source;
use crate::files::source_reader::{Claim, Purpose, SourceReader, Stretch};
use crate::parallel::lock;
use crate::record::{Block, BlockPool, Checksum, Origin, Rejection, Scratch, Spool, Supply};
use crate::update::rejects;
use crate::view::Dataset;

/// So many records are checked and moved together. They stay in the processor's cache meanwhile.
const RUN_RECORDS: usize = 60;

pub struct CheckedFile<'a> {
    pub source: SourceReader<'a>,
    pub checks: Checks<'a>,
    origin: Origin,
    scratch: Scratch,
    /// Memory for records as the file has them.
    unscreened: BlockPool,
    ledger: Mutex<Ledger<'a>>,
}

/// What the blocks that have been accepted add up to.
struct Ledger<'a> {
    /// How many records of the file they were made from, and the checksum of those.
    records: u64,
    checksum: Checksum,
    passed: u64,
    rejects: Vec<Rejection>,
    controls: Vec<ControlCheck<'a>>,
    /// The records that the identify exit gave to other entities.
    routed: BTreeMap<Dataset, Spool>,
}

pub struct Receipt<'a> {
    /// How many records of the file the block was made from, and the checksum of those.
    records: u64,
    checksum: Checksum,
    /// How many records of the file were taken to precede them.
    first: u64,
    findings: Findings<'a>,
    tally: Tally,
    /// The error at which the screening stopped. The rejects before it still count.
    failure: Option<Error>,
}

impl<'a> CheckedFile<'a> {
    pub fn new(source: &'a mut Source, checks: Checks<'a>, scratch: &Scratch) -> Self {
        let mut controls = checks.controls();
        if source.is_text() && !controls.is_empty() {
            controls.clear();
            source.notes.push(format!(
                "{} is text, which has no header or trailer, so none was checked",
                source.file.name()
            ));
        }
        let source = SourceReader::new(source, Purpose::Intake);
        let name = source.name.clone();
        let origin = match checks.identify {
            Some(pool) => Origin::new(
                format!("what the exit `{}` made of {name}", pool.declaration.name),
                None,
            ),
            None => Origin::new(name, source.stride().filter(|_| checks.intake.mover.is_none())),
        };
        let ledger = Ledger {
            records: 0,
            checksum: Checksum::default(),
            passed: 0,
            rejects: Vec::new(),
            controls,
            routed: BTreeMap::new(),
        };
        let scratch = scratch.clone();
        Self {
            source,
            checks,
            origin,
            scratch,
            unscreened: BlockPool::default(),
            ledger: Mutex::new(ledger),
        }
    }

    /// Whether its identify exit must see all of it on one thread, before any step begins.
    ///
    /// That is so for an exit that wants one thread, and for one that may give other entities a
    /// feed. It is so for rows of text too, because only then is a row's number known at its call.
    pub fn is_identified_first(&self) -> bool {
        self.checks.identify.is_some_and(|pool| {
            pool.declaration.is_serial || self.checks.targets.len() > 1 || self.source.is_text
        })
    }

    /// The checksum of the file's own records so far, with its control records and its rejects.
    pub fn checksum(&self) -> Checksum {
        lock(&self.ledger).checksum
    }

    pub fn notes(&self) -> Vec<String> {
        let controls = &lock(&self.ledger).controls;
        self.source
            .notes()
            .into_iter()
            .chain(controls.iter().filter_map(|check| check.note(&self.source.name)))
            .collect()
    }

    pub fn rejects(&self) -> Vec<Rejection> {
        lock(&self.ledger).rejects.clone()
    }

    /// The feeds that the identify exit has made. An entity that it never named has none.
    pub fn take_routed(&self) -> BTreeMap<Dataset, Spool> {
        std::mem::take(&mut lock(&self.ledger).routed)
    }

    fn controls(&self) -> Vec<ControlCheck<'a>> {
        if self.source.is_text { Vec::new() } else { self.checks.controls() }
    }

    /// Takes the control records off, and has the others identified and checked.
    fn screen(
        &self,
        records: &Unscreened,
        ends_file: bool,
        screening: &mut Screening,
    ) -> Result<()> {
        let mut data = 0..records.len();
        let starts_file = !data.is_empty() && records.get(0).position.index == 0;
        if starts_file && screening.is_control(End::Header, records.get(0)) {
            screening.take_control(End::Header, records.get(0))?;
            data.start += 1;
        }
        let has_trailer = ends_file
            && !data.is_empty()
            && screening.is_control(End::Trailer, records.get(data.end - 1));
        data.end -= usize::from(has_trailer);
        match self.checks.identify {
            Some(pool) => pool.with_instance(|instance| {
                screening.identify_all(pool, instance, data.clone().map(|at| records.get(at)))
            })?,
            None => self.screen_runs(records, data.clone(), screening)?,
        }
        if has_trailer && !screening.is_hopeless() {
            screening.take_control(End::Trailer, records.get(data.end))?;
        }
        Ok(())
    }

    fn screen_runs(
        &self,
        records: &Unscreened,
        data: Range<usize>,
        screening: &mut Screening,
    ) -> Result<()> {
        let mut padded = Vec::new();
        for start in data.clone().step_by(RUN_RECORDS) {
            let run = start..data.end.min(start + RUN_RECORDS);
            let original = |at: usize| records.get(start + at);
            run.clone().for_each(|at| screening.add_to_totals(records.get(at).bytes));
            match records {
                Unscreened::Fixed { bytes, record_len, .. } => {
                    let whole = &bytes[run.start * record_len..run.end * record_len];
                    screening.take_own(whole, Action::AsItIs, original)?;
                }
                Unscreened::Framed(batch) => {
                    padded.clear();
                    let are_paddable = run.into_iter().try_for_each(|at| {
                        let record = records.get(at);
                        let SourceReader { description, name, .. } = &self.source;
                        description.check_paddable(&batch.frames[at], record.bytes, name)?;
                        screening.pad(record.position, record.bytes, &mut padded)
                    });
                    // The rejects that come before such a fault still count.
                    screening.take_own(&padded, Action::AsItIs, original)?;
                    are_paddable?;
                }
            }
            if screening.is_hopeless() {
                break;
            }
        }
        Ok(())
    }
}

impl<'a> Supply for CheckedFile<'a> {
    type Claim = Claim<'a>;
    type Receipt = Receipt<'a>;

    fn origin(&self) -> Origin {
        self.origin.clone()
    }

    fn record_len(&self) -> usize {
        self.checks.own().record_len
    }

    fn expected_len(&self) -> Option<u64> {
        let file_len = self.source.file_len.filter(|_| !self.source.is_text)?;
        let records = match self.source.stride() {
            Some(stride) => (file_len / stride).saturating_sub(
                self.controls().iter().filter(|check| !check.is_optional).count() as u64,
            ),
            // Short records may be more, and long ones fewer.
            None => 1 + file_len / (self.checks.intake.shape.len() + size_of::<u32>()) as u64,
        };
        Some(records * self.record_len() as u64)
    }

    fn claim(&self, records: usize, block: &mut Block) -> Result<Option<Claim<'a>>> {
        // A block is limited by whichever layout is the longer.
        let most = records * self.record_len() / self.checks.intake.shape.len();
        self.source.claim(records.min(most.max(1)), block)
    }

    fn fill(&self, claim: Claim, out: &mut Block) -> Result<Receipt<'a>> {
        let mut unscreened = self.unscreened.empty_block();
        let mut loaded = self.source.load(claim, &mut unscreened)?;
        let checksum = loaded.stretch.checksum(&unscreened);
        let records = match &mut loaded.stretch {
            &mut Stretch::Fixed { first } => {
                let record_len = self.checks.intake.shape.len();
                Unscreened::Fixed { first, bytes: unscreened.bytes(), record_len }
            }
            Stretch::Framed(batch) => {
                // Blocks of rows that are still being made are missing from this, until `accept`.
                let before = if self.source.is_text { lock(&self.ledger).records } else { 0 };
                batch.frames.iter_mut().for_each(|frame| frame.index += before);
                Unscreened::Framed(batch)
            }
        };
        let count = records.len();
        let first = if count == 0 { 0 } else { records.get(0).position.index };
        out.room(count * self.record_len());
        let mut screening = Screening::new(&self.checks, &self.source.name, self.controls(), out);
        let screened = self.screen(&records, loaded.ends_file, &mut screening);
        self.source.recycle(loaded.stretch);
        Ok(Receipt {
            records: count as u64,
            checksum,
            first,
            findings: screening.findings,
            tally: loaded.tally,
            failure: screened.err(),
        })
    }

    fn accept(&self, receipt: Receipt<'a>) -> Result<()> {
        let Findings { passed, gaps, mut rejects, controls, routed } = receipt.findings;
        let ledger = &mut *lock(&self.ledger);
        for number in rejects.iter_mut().filter_map(|reject| reject.record.as_mut()) {
            *number += ledger.records - receipt.first;
        }
        ledger.rejects.append(&mut rejects);
        if let Some(excess) = ledger.rejects.get(self.checks.intake.max_rejects as usize) {
            if self.checks.load.is_some() {
                return Err(DataError::from(excess.clone()).into());
            }
            let dataset = self.checks.own().dataset;
            return Err(rejects::too_many(self.checks.definition, dataset, excess.clone()));
        } else if let Some(failure) = receipt.failure {
            return Err(failure);
        }
        // An exit may make any number of records of one, so its records are numbered as it made them.
        if self.checks.identify.is_none() {
            self.origin.add_gaps(gaps.into_iter().map(|before| ledger.passed + before));
        }
        ledger.records += receipt.records;
        ledger.checksum.append(receipt.checksum);
        ledger.passed += passed;
        ledger.controls.iter_mut().zip(controls).for_each(|(check, later)| check.add(later));
        self.source.count(receipt.tally);
        for (target, records) in self.checks.targets.iter().zip(routed) {
            if records.is_empty() {
                continue;
            }
            let spool = match ledger.routed.entry(target.dataset) {
                Entry::Occupied(spool) => spool.into_mut(),
                Entry::Vacant(none) => {
                    none.insert(Spool::new(self.origin(), target.record_len, &self.scratch)?)
                }
            };
            spool.file.append(&records)?;
        }
        Ok(())
    }

    fn finish(&self) -> Result<()> {
        self.source.finish()?;
        let controls = &lock(&self.ledger).controls;
        let found = controls.iter().filter(|check| check.is_found()).count() as u64;
        let has_header = controls.iter().any(|check| check.end == End::Header && check.is_found());
        let is_due = |check: &&ControlCheck| !check.is_optional || check.is_found() || has_header;
        controls.iter().filter(is_due).try_for_each(|check| check.finish(&self.source.name, found))
    }
}
