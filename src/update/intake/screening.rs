//! The intake's work on the records of one block.

use super::checks::Checks;
use super::control::{ControlCheck, End, Position};
use crate::error::{DataError, Error, Result};
use crate::exit::Action;
use crate::record::{Block, Rejection};

/// What screening some records came to, beside the records that passed.
pub struct Findings<'a> {
    /// How many records of the file's own entity or plain file passed.
    pub passed: u64,
    /// For each record that was left out, how many passed before it.
    pub gaps: Vec<u64>,
    pub rejects: Vec<Rejection>,
    pub controls: Vec<ControlCheck<'a>>,
    /// For each target, the records that the identify exit gave it. The file's own has none here.
    pub routed: Vec<Vec<u8>>,
}

pub struct Screening<'s, 'a> {
    pub checks: &'s Checks<'a>,
    /// The file's name in messages.
    pub file: &'s str,
    pub findings: Findings<'a>,
    out: &'s mut Block,
    /// For each target, room for the words of a key.
    words: Vec<Vec<u64>>,
}

impl<'s, 'a> Screening<'s, 'a> {
    /// The records that pass go into `out`.
    pub fn new(
        checks: &'s Checks<'a>,
        file: &'s str,
        controls: Vec<ControlCheck<'a>>,
        out: &'s mut Block,
    ) -> Self {
        let routed = vec![Vec::new(); checks.targets.len()];
        let findings =
            Findings { passed: 0, gaps: Vec::new(), rejects: Vec::new(), controls, routed };
        let words = checks.targets.iter().map(|target| target.blank_words()).collect();
        Self { checks, file, findings, out, words }
    }

    /// Whether these records alone have more rejects than are allowed, so that the rest need no look.
    #[inline]
    pub fn is_hopeless(&self) -> bool {
        self.findings.rejects.len() as u64 > self.checks.intake.max_rejects
    }

    /// Keeps the record if it is the header or the trailer, and else adds it to their totals.
    #[inline]
    pub fn is_control(
        &mut self,
        position: Position,
        record: &[u8],
        ends_file: bool,
    ) -> Result<bool> {
        let Findings { controls, gaps, passed, .. } = &mut self.findings;
        if position.index == 0 || ends_file {
            let is_due = |check: &&mut ControlCheck| match check.end {
                End::Header => position.index == 0,
                End::Trailer => ends_file,
            };
            if let Some(check) = controls.iter_mut().find(is_due) {
                gaps.push(*passed);
                return check.take(position, record, self.file, self.checks.date).map(|()| true);
            }
        }
        controls.iter_mut().for_each(|check| check.add_record(record));
        Ok(false)
    }

    /// Takes a record in the file's own layout, or rejects its `original`.
    #[inline]
    pub fn take_own(
        &mut self,
        position: Position,
        record: &[u8],
        original: &[u8],
        action: Action,
    ) -> Result<()> {
        let shape = &self.checks.intake.shape;
        let prepared = if record.len() == shape.len() {
            self.prepare_own(record, action)
        } else {
            let padded = self.padded(position, record)?;
            self.prepare_own(&padded, action)
        };
        prepared.or_else(|error| self.reject(error, position, original))
    }

    fn padded(&self, position: Position, record: &[u8]) -> Result<Vec<u8>> {
        let shape = &self.checks.intake.shape;
        if record.len() > shape.len() {
            let problem = format!(
                "the record has {} bytes, and the copybook only {}",
                record.len(),
                shape.len()
            );
            return Err(position.locate(DataError::new("", problem), self.file).into());
        }
        let mut padded = vec![shape.codepage().space(); shape.len()];
        padded[..record.len()].copy_from_slice(record);
        Ok(padded)
    }

    #[inline]
    fn prepare_own(&mut self, record: &[u8], action: Action) -> Result<()> {
        let Checks { intake, .. } = self.checks;
        let own = self.checks.own();
        own.numerics.check(record)?;
        let ready = self.out.room(own.record_len);
        match &intake.mover {
            Some(mover) => mover.apply(record, ready)?,
            None => ready.copy_from_slice(record),
        }
        if action != Action::AsItIs {
            self.checks.apply_action(own, action, ready)?;
        }
        // Without rejects to allow, a bad key is left for the merge to find.
        if intake.max_rejects > 0 {
            own.check_key(ready, &mut self.words[0], intake.mover.is_none())?;
        }
        self.out.keep(own.record_len);
        self.findings.passed += 1;
        Ok(())
    }

    /// Takes a record that the exit has given in the stored layout of target number `target`, or
    /// rejects its `original`.
    pub fn take_routed(
        &mut self,
        target: usize,
        position: Position,
        record: &mut [u8],
        original: &[u8],
        action: Action,
    ) -> Result<()> {
        self.prepare_routed(target, record, action)
            .or_else(|error| self.reject(error, position, original))
    }

    fn prepare_routed(&mut self, number: usize, record: &mut [u8], action: Action) -> Result<()> {
        let target = &self.checks.targets[number];
        if self.checks.definition.intake(target.dataset).mover.is_none() {
            target.numerics.check(record)?;
        }
        self.checks.apply_action(target, action, record)?;
        if self.checks.intake.max_rejects > 0 {
            target.check_key(record, &mut self.words[number], false)?;
        }
        if number == 0 {
            self.out.push(record);
            self.findings.passed += 1;
        } else {
            self.findings.routed[number].extend_from_slice(record);
        }
        Ok(())
    }

    /// Sets `original` aside for a data error. Any other error stays one.
    #[cold]
    fn reject(&mut self, error: Error, position: Position, original: &[u8]) -> Result<()> {
        let Error::Data(error) = error else { return Err(error) };
        self.findings.gaps.push(self.findings.passed);
        self.findings.rejects.push(Rejection::new(position.locate(*error, self.file), original));
        Ok(())
    }
}
