//! Runs pieces of work on several threads, and writes their results in order.
//!
//! Each thread takes the next piece, works on it, and queues the result. Whichever thread finds
//! the next result due writes it, so no thread waits for its turn. Errors queue like results: the
//! one reported is the first in order, however many threads there are.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use super::watch::{Doing, Pulse, Watch, count_piece, waiting};
use crate::error::{Error, Result};

/// Results that may wait to be written, beyond one for each thread.
const QUEUED_RESULTS: usize = 2;

/// Writes a result in the middle of a piece, so that a huge piece needs no huge buffer.
pub type Flush<'a, Out> = &'a mut dyn FnMut(&mut Out) -> Result<()>;

/// Calls `take` to fill a piece until it returns false, `work` to turn each piece into a result,
/// and `write` on each result, which must leave it empty. Pieces and results are reused.
pub fn run<Piece: Default, Out: Default + Send>(
    threads: usize,
    take: impl FnMut(&mut Piece) -> Result<bool> + Send,
    work: impl Fn(&mut Piece, &mut Out, Flush<Out>) -> Result<()> + Sync,
    write: impl FnMut(&mut Out) -> Result<()> + Send,
) -> Result<()> {
    let line = Line {
        source: Mutex::new(Source { take, next: 0, ended: false }),
        write: Mutex::new(write),
        queue: Mutex::new(Queue {
            due: 0,
            writing: false,
            ready: BTreeMap::new(),
            spare: Vec::new(),
            stopped: false,
            error: None,
        }),
        progressed: Condvar::new(),
        window: threads + QUEUED_RESULTS,
    };
    if threads <= 1 {
        line.serve(&work);
    } else {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        let pool = pool
            .map_err(|cause| Error::system("cannot start threads", std::io::Error::other(cause)))?;
        let watch = Watch::current();
        pool.broadcast(|thread| {
            let _attached = watch.as_ref().map(|watch| watch.attach(thread.index()));
            line.serve(&work);
        });
    }
    lock(&line.queue).error.take().map_or(Ok(()), Err)
}

struct Line<Take, Write, Out> {
    source: Mutex<Source<Take>>,
    write: Mutex<Write>,
    queue: Mutex<Queue<Out>>,
    progressed: Condvar,
    /// How far past the result that is due a thread may work.
    window: usize,
}

struct Source<Take> {
    take: Take,
    next: usize,
    ended: bool,
}

struct Queue<Out> {
    due: usize,
    writing: bool,
    ready: BTreeMap<usize, Result<Out>>,
    spare: Vec<Out>,
    stopped: bool,
    error: Option<Error>,
}

/// A panic ends the run anyway, so a poisoned lock needs no answer of its own.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<Take, Write, Out: Default> Line<Take, Write, Out>
where
    Write: FnMut(&mut Out) -> Result<()>,
{
    fn serve<Piece: Default>(&self, work: &impl Fn(&mut Piece, &mut Out, Flush<Out>) -> Result<()>)
    where
        Take: FnMut(&mut Piece) -> Result<bool>,
    {
        let _guard = StopOnPanic(&self.queue, &self.progressed);
        let mut piece = Piece::default();
        while let Some((number, taken)) = self.take(&mut piece) {
            let mut out = lock(&self.queue).spare.pop().unwrap_or_default();
            let done = taken.and_then(|()| {
                work(&mut piece, &mut out, &mut |out| self.write_early(number, out))
            });
            count_piece();
            self.deliver(number, done.map(|()| out));
        }
    }

    fn take<Piece>(&self, piece: &mut Piece) -> Option<(usize, Result<()>)>
    where
        Take: FnMut(&mut Piece) -> Result<bool>,
    {
        let mut source = waiting(|| lock(&self.source));
        let number = source.next;
        if source.ended || !self.wait_until(|queue| number < queue.due + self.window) {
            return None;
        }
        let taken = (source.take)(piece);
        source.next += 1;
        source.ended = !matches!(taken, Ok(true));
        taken.map(|more| more.then_some(())).transpose().map(|taken| (number, taken))
    }

    /// False if the run stopped first.
    fn wait_until(&self, ready: impl Fn(&Queue<Out>) -> bool) -> bool {
        let waited = waiting(|| {
            self.progressed.wait_while(lock(&self.queue), |queue| !queue.stopped && !ready(queue))
        });
        !waited.unwrap_or_else(PoisonError::into_inner).stopped
    }

    fn write_early(&self, number: usize, out: &mut Out) -> Result<()> {
        if !self.wait_until(|queue| queue.due == number) {
            // Never reported: the error that stopped the run comes first.
            return Err(Error::refused("an earlier piece of work failed", None));
        }
        self.write(out)
    }

    fn write(&self, out: &mut Out) -> Result<()> {
        Pulse::current().during(Doing::Writing, || lock(&self.write)(out))
    }

    fn deliver(&self, number: usize, result: Result<Out>) {
        let mut queue = lock(&self.queue);
        queue.ready.insert(number, result);
        while !queue.writing && !queue.stopped {
            let due = queue.due;
            let Some(result) = queue.ready.remove(&due) else { break };
            queue.writing = true;
            drop(queue);
            let written = result.and_then(|mut out| self.write(&mut out).map(|()| out));
            queue = lock(&self.queue);
            queue.writing = false;
            queue.due += 1;
            match written {
                Ok(out) => queue.spare.push(out),
                Err(error) => (queue.stopped, queue.error) = (true, Some(error)),
            }
            self.progressed.notify_all();
        }
    }
}

/// Wakes the other threads if this one panics, so that the panic ends the run and does not hang it.
struct StopOnPanic<'a, Out>(&'a Mutex<Queue<Out>>, &'a Condvar);

impl<Out> Drop for StopOnPanic<'_, Out> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            lock(self.0).stopped = true;
            self.1.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each piece writes its number early and again at its end. Those in `failing` fail between.
    fn numbers(threads: usize, failing: &[usize]) -> (Vec<usize>, Result<()>) {
        let (mut next, mut written) = (0, Vec::new());
        let take = |piece: &mut usize| {
            (*piece, next) = (next, next + 1);
            Ok(next <= 500)
        };
        let work = |piece: &mut usize, out: &mut Vec<usize>, flush: Flush<Vec<usize>>| {
            out.push(*piece);
            if piece.is_multiple_of(7) {
                flush(out)?;
            }
            out.push(*piece);
            if failing.contains(piece) {
                Err(Error::refused(piece.to_string(), None))
            } else {
                Ok(())
            }
        };
        let result = run(threads, take, work, |out| {
            written.append(out);
            Ok(())
        });
        (written, result)
    }

    #[test]
    fn results_and_the_first_error_come_in_order_on_any_number_of_threads() {
        let twice = |count| (0..count).flat_map(|number| [number; 2]).collect::<Vec<_>>();
        for threads in [1, 2, 5] {
            let (written, result) = numbers(threads, &[]);
            assert!(result.is_ok());
            assert_eq!(written, twice(500));
            let (written, result) = numbers(threads, &[300, 301, 302]);
            assert_eq!(result.unwrap_err().to_string(), "300");
            assert_eq!(written, twice(300));
        }
    }
}
