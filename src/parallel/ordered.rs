//! Runs pieces of work on several threads, and writes their results in order.
//!
//! Each thread takes the next piece, works on it, and queues the result. Whichever thread finds
//! the next result due gives it its place in the output, so no thread waits for its turn. Errors
//! queue like results: the one reported is the first in order, however many threads there are.
//!
//! Taking a piece holds the *reader's lock*, and placing a result the *writer's lock*. What is done
//! under them cannot be shared out, so it limits how many processors a job can use.

use std::sync::{Condvar, Mutex, PoisonError};

use super::InOrder;
use super::mutex::lock;
use super::watch::{Doing, Lock, Pulse, Watch, count_piece, holding, waiting};
use crate::error::{Error, Result};

/// Results that may wait for their place, beyond one for each thread.
const QUEUED_RESULTS: usize = 2;

/// Writes a result in the middle of a piece, so that a huge piece needs no huge buffer.
pub type Flush<'a, Out> = &'a mut dyn FnMut(&mut Out) -> Result<()>;

/// The parts of reading and writing that need neither lock.
pub struct Unlocked<'a, Out> {
    /// Called before a piece is taken, to make its input ready.
    pub read_ahead: &'a (dyn Fn() + Sync),
    /// Called on each result that has its place. It must leave the result empty.
    pub write: &'a (dyn Fn(&mut Out) -> Result<()> + Sync),
}

/// Calls `take` to fill a piece until it returns false, `work` to turn each piece into a result,
/// and `write` on each result, which must leave it empty. Pieces and results are reused.
pub fn run<Piece: Default, Out: Default + Send>(
    threads: usize,
    take: impl FnMut(&mut Piece) -> Result<bool> + Send,
    work: impl Fn(&mut Piece, &mut Out, Flush<Out>) -> Result<()> + Sync,
    write: impl FnMut(&mut Out) -> Result<()> + Send,
) -> Result<()> {
    run_with(threads, take, work, write, Unlocked { read_ahead: &|| (), write: &|_| Ok(()) })
}

/// Like [`run`], but `take` and `place` leave most of the reading and writing to `unlocked`.
pub fn run_with<Piece: Default, Out: Default + Send>(
    threads: usize,
    mut take: impl FnMut(&mut Piece) -> Result<bool> + Send,
    work: impl Fn(&mut Piece, &mut Out, Flush<Out>) -> Result<()> + Sync,
    mut place: impl FnMut(&mut Out) -> Result<()> + Send,
    unlocked: Unlocked<Out>,
) -> Result<()> {
    let pipeline = Pipeline {
        reader: Mutex::new(Reader { take: &mut take, next: 0, ended: false }),
        work: &work,
        writer: Mutex::new(&mut place),
        unlocked,
        queue: Mutex::default(),
        progressed: Condvar::new(),
        window: threads + QUEUED_RESULTS,
    };
    on_threads(threads, &|| pipeline.serve())?;
    lock(&pipeline.queue).error.take().map_or(Ok(()), |(_, error)| Err(error))
}

/// Runs `serve` once on each of `threads` threads. A single one is the caller's own.
fn on_threads(threads: usize, serve: &(dyn Fn() + Sync)) -> Result<()> {
    if threads <= 1 {
        serve();
        return Ok(());
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    let pool =
        pool.map_err(|cause| Error::system("cannot start threads", std::io::Error::other(cause)))?;
    let watch = Watch::current();
    pool.broadcast(|thread| {
        let _attached = watch.as_ref().map(|watch| watch.attach(thread.index()));
        serve();
    });
    Ok(())
}

type Work<'a, Piece, Out> = &'a (dyn Fn(&mut Piece, &mut Out, Flush<Out>) -> Result<()> + Sync);
type Place<'a, Out> = &'a mut (dyn FnMut(&mut Out) -> Result<()> + Send);

struct Pipeline<'a, Piece, Out> {
    reader: Mutex<Reader<'a, Piece>>,
    work: Work<'a, Piece, Out>,
    writer: Mutex<Place<'a, Out>>,
    unlocked: Unlocked<'a, Out>,
    queue: Mutex<Queue<Out>>,
    progressed: Condvar,
    /// How far past the last placed result a thread may work.
    window: usize,
}

struct Reader<'a, Piece> {
    take: &'a mut (dyn FnMut(&mut Piece) -> Result<bool> + Send),
    next: usize,
    ended: bool,
}

#[derive(Default)]
struct Queue<Out> {
    ready: InOrder<Result<Out>>,
    /// How many results have been given their places.
    placed: usize,
    spare: Vec<Out>,
    stopped: bool,
    /// The first error in order, with the number of its piece.
    error: Option<(usize, Error)>,
}

impl<Out> Queue<Out> {
    /// The result that is due, unless another thread is still placing the one before it.
    fn pop(&mut self) -> Option<(usize, Result<Out>)> {
        let is_free = self.ready.due() == self.placed && !self.stopped;
        is_free.then(|| Some((self.placed, self.ready.pop()?))).flatten()
    }

    fn fail(&mut self, number: usize, error: Error) {
        self.stopped = true;
        if self.error.as_ref().is_none_or(|(first, _)| number < *first) {
            self.error = Some((number, error));
        }
    }
}

impl<Piece: Default, Out: Default> Pipeline<'_, Piece, Out> {
    fn serve(&self) {
        let _guard = StopOnPanic(&self.queue, &self.progressed);
        let mut piece = Piece::default();
        while let Some((number, taken)) = self.take(&mut piece) {
            let mut out = lock(&self.queue).spare.pop().unwrap_or_default();
            let done = taken.and_then(|()| {
                (self.work)(&mut piece, &mut out, &mut |out| self.write_early(number, out))
            });
            count_piece();
            lock(&self.queue).ready.add(number, done.map(|()| out));
            self.write_what_is_due();
        }
    }

    fn take(&self, piece: &mut Piece) -> Option<(usize, Result<()>)> {
        if lock(&self.queue).stopped {
            return None;
        }
        (self.unlocked.read_ahead)();
        let mut reader = waiting(|| lock(&self.reader));
        let number = reader.next;
        if reader.ended || !self.wait_until(|queue| number < queue.placed + self.window) {
            return None;
        }
        let taken = holding(Lock::Reader, || (reader.take)(piece));
        reader.next += 1;
        reader.ended = !matches!(taken, Ok(true));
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
        if !self.wait_until(|queue| queue.placed == number) {
            // This is never reported, because the error that stopped the run comes first.
            return Err(Error::refused("an earlier piece of work failed", None));
        }
        self.place(out).and_then(|()| self.write(out))
    }

    fn place(&self, out: &mut Out) -> Result<()> {
        let place = || holding(Lock::Writer, || lock(&self.writer)(out));
        Pulse::current().during(Doing::Writing, place)
    }

    fn write(&self, out: &mut Out) -> Result<()> {
        Pulse::current().during(Doing::Writing, || (self.unlocked.write)(out))
    }

    fn write_what_is_due(&self) {
        loop {
            let Some((number, result)) = lock(&self.queue).pop() else { return };
            let written = result.and_then(|mut out| {
                self.place(&mut out)?;
                lock(&self.queue).placed += 1;
                self.progressed.notify_all();
                self.write(&mut out).map(|()| out)
            });
            match written {
                Ok(out) => lock(&self.queue).spare.push(out),
                Err(error) => {
                    lock(&self.queue).fail(number, error);
                    self.progressed.notify_all();
                }
            }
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
        let mut next = 0;
        let mut written = Vec::new();
        let take = |piece: &mut usize| {
            *piece = next;
            next += 1;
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

    #[test]
    fn a_failure_to_write_outside_the_lock_is_reported_before_later_ones() {
        for threads in [1, 2, 5] {
            let mut numbers = 0..500;
            let take = |piece: &mut usize| Ok(numbers.next().map(|next| *piece = next).is_some());
            let work = |piece: &mut usize, out: &mut usize, _: Flush<usize>| {
                *out = *piece;
                if *piece > 301 { Err(Error::refused("later", None)) } else { Ok(()) }
            };
            let write = |out: &mut usize| {
                if *out >= 300 { Err(Error::refused(out.to_string(), None)) } else { Ok(()) }
            };
            let unlocked = Unlocked { read_ahead: &|| (), write: &write };
            let result = run_with(threads, take, work, |_| Ok(()), unlocked);
            assert_eq!(result.unwrap_err().to_string(), "300");
        }
    }
}
