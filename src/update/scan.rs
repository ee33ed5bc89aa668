//! A step that reads a plain file, a pipe or an output from end to end.

use super::results::Results;
use crate::error::Result;
use crate::merge::Pass;
use crate::parallel::ordered::{self, Flush, Unlocked};
use crate::record::{Backlog, Excerpt, Gather, Gathered, Records};
use crate::view::Dataset;
use crate::view::{Batch, Stage};

/// Where one record may set off much work, a batch has at most this share of the records so far.
/// That lets threads share even a short file.
const SMALL_BATCH_SHARE: u64 = 64;

/// A [`Batch`] that has been taken from the input.
#[derive(Default)]
struct Taken {
    number: u64,
    first: u64,
    prior: Vec<u8>,
    records: Option<Excerpt>,
}

pub fn scan(
    dataset: Dataset,
    records: &dyn Records,
    stage: &Stage,
    pass: &Pass,
    results: &mut Results,
) -> Result<()> {
    let record_len = records.record_len();
    let most = (pass.range_bytes / record_len).max(1);
    let threads = pass.threads_for(record_len);
    records.pace(most, threads);
    let fans_out = stage.fans_out();
    let total_bytes = records.expected_len();
    let mut backlog = Backlog::new(records);
    let mut numbers = 0..;
    let mut prior = Vec::new();
    let take = |taken: &mut Taken| {
        backlog.read_up_to(1)?;
        let first = backlog.taken();
        let count = if fans_out { (first / SMALL_BATCH_SHARE).max(1) as usize } else { most };
        let records = backlog.take_some(count);
        let done_bytes = backlog.taken() * record_len as u64;
        let Some(bytes) = records.as_ref().map(Excerpt::bytes) else {
            pass.report_progress(done_bytes, Some(done_bytes));
            return Ok(false);
        };
        pass.report_progress(done_bytes, total_bytes);
        let prior = std::mem::replace(&mut prior, bytes[bytes.len() - record_len..].to_vec());
        *taken = Taken { number: numbers.next().unwrap_or_default(), first, prior, records };
        Ok(true)
    };
    let origin = records.origin();
    let rejected = &results.totals.rejects.by_views(dataset, &origin);
    let channels = results.channels.len();
    let work = |taken: &mut Taken, out: &mut Gathered, flush: Flush<Gathered>| {
        let Taken { number, first, prior, records } = std::mem::take(taken);
        let records = records.as_ref().map_or(&[][..], Excerpt::bytes);
        let batch = Batch { number, first, prior: &prior, records, rejected };
        stage.scan(&batch, &origin, Gather::new(out, flush, channels, 2 * pass.range_bytes))
    };
    let unlocked = Unlocked { read_ahead: &|| records.read_ahead(), write: &Gathered::write };
    ordered::run_with(threads, take, work, |out| out.place(results), unlocked)
}
