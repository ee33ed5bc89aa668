//! `export --spans`: each version of a snapshot, with the days on which it was in force.

use crate::convert::decode::Dated;
use crate::error::Result;
use crate::merge::{Visitor, Walk};
use crate::record::Origin;
use crate::view::Filter;

pub struct Spans<'a> {
    /// How much of each record is shown.
    pub shown_len: usize,
    pub filter: Option<&'a Filter>,
    pub origin: &'a Origin,
}

impl Visitor for Spans<'_> {
    fn channels(&self) -> usize {
        1
    }

    fn visit(&self, walk: &mut Walk) -> Result<()> {
        let mut rows = Vec::new();
        while walk.next_key()? {
            for history in walk.buffer(0)?.histories() {
                let ends = history.iter().skip(1).map(|&(date, _)| Some(date)).chain([None]);
                let spans = history
                    .iter()
                    .zip(ends)
                    .filter_map(|(&(from, version), to)| Some((version?, [Some(from), to])));
                let versions = (0..).zip(spans.clone().map(|(version, _)| version));
                let verdicts =
                    self.filter.map(|filter| filter.judge(versions, self.origin)).transpose()?;
                for (at, (version, dates)) in spans.enumerate() {
                    if verdicts.as_ref().is_none_or(|holds| holds[at]) {
                        Dated { dates, records: [Some(&version[..self.shown_len]), None] }
                            .append_to(&mut rows);
                    }
                }
            }
            walk.emit(0, &rows)?;
            rows.clear();
        }
        Ok(())
    }
}
