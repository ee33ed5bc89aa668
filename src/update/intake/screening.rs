//! The intake's work on the records of one block.

use super::checks::Checks;
use super::control::{ControlCheck, End, Position};
use super::unscreened::Original;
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

    /// Whether `record`, which stands at that end of the file, is its control record.
    pub fn is_control(&self, end: End, record: Original) -> bool {
        self.findings.controls.iter().any(|check| check.end == end && check.claims(record.bytes))
    }

    /// Takes the record that stands where the header or the trailer must.
    pub fn take_control(&mut self, end: End, record: Original) -> Result<()> {
        let Findings { controls, gaps, passed, .. } = &mut self.findings;
        gaps.push(*passed);
        let check = controls.iter_mut().find(|check| check.end == end).expect("it is expected");
        let job = if self.checks.load.is_some() { "load" } else { "roll" };
        check.take(record.position, record.bytes, self.file, self.checks.date, job)
    }

    #[inline]
    pub fn add_to_totals(&mut self, record: &[u8]) {
        self.findings.controls.iter_mut().for_each(|check| check.add_record(record));
    }

    /// Adds `record` to `padded`, with spaces up to the length of the file's layout.
    pub fn pad(&self, position: Position, record: &[u8], padded: &mut Vec<u8>) -> Result<()> {
        let shape = &self.checks.intake.shape;
        if record.len() > shape.len() {
            let problem = format!(
                "the record has {} bytes, and the copybook only {}",
                record.len(),
                shape.len()
            );
            return Err(position.locate(DataError::new("", problem), self.file).into());
        }
        padded.extend_from_slice(record);
        padded.resize(padded.len() + shape.len() - record.len(), shape.codepage().space());
        Ok(())
    }

    /// Takes whole records in the file's own layout. For a bad one, it rejects the `original`.
    pub fn take_own<'r>(
        &mut self,
        records: &[u8],
        action: Action,
        original: impl Fn(usize) -> Original<'r>,
    ) -> Result<()> {
        let Checks { intake, .. } = self.checks;
        let own = self.checks.own();
        let len = own.record_len;
        let records_in = records.chunks_exact(intake.shape.len());
        let out = self.out.room(records_in.len() * len);
        let unmoved = match &intake.mover {
            Some(mover) => mover.apply(records, out),
            None => {
                out.copy_from_slice(records);
                Vec::new()
            }
        };
        let mut unmoved = unmoved.into_iter().peekable();
        let mut kept = 0;
        for (at, record) in records_in.enumerate() {
            let ready = &mut out[at * len..][..len];
            let move_fault = unmoved.next_if(|(bad, _)| *bad == at);
            let check = || {
                own.numerics.check(record)?;
                move_fault.map_or(Ok(()), |(_, error)| Err(error))?;
                if action != Action::AsItIs {
                    self.checks.apply_action(own, action, ready)?;
                }
                // Without rejects to allow, a bad key is left for the merge to find.
                if intake.max_rejects > 0 {
                    own.check_key(ready, &mut self.words[0], intake.mover.is_none())?;
                }
                Ok(())
            };
            if let Err(error) = check() {
                self.findings.reject(error, self.file, original(at))?;
                continue;
            }
            if kept < at {
                out.copy_within(at * len..(at + 1) * len, kept * len);
            }
            kept += 1;
            self.findings.passed += 1;
        }
        self.out.keep(kept * len);
        Ok(())
    }

    /// Takes a record that the exit has given in the stored layout of target number `target`, or
    /// rejects its `original`.
    pub fn take_routed(
        &mut self,
        target: usize,
        record: &mut [u8],
        original: Original,
        action: Action,
    ) -> Result<()> {
        self.prepare_routed(target, record, action)
            .or_else(|error| self.findings.reject(error, self.file, original))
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
}

impl Findings<'_> {
    /// Sets `original` aside for a data error. Any other error stays one.
    #[cold]
    fn reject(&mut self, error: Error, file: &str, original: Original) -> Result<()> {
        let Error::Data(error) = error else { return Err(error) };
        self.gaps.push(self.passed);
        self.rejects.push(Rejection::new(original.position.locate(*error, file), original.bytes));
        Ok(())
    }
}
