//! Turns work that pushes its results into an iterator, by giving it a thread.

use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};

use crate::error::{Error, Result};

/// How many results may wait to be taken.
const AHEAD: usize = 2;

/// The results of a producer, and last its error if it has one. If this is dropped, the producer
/// stops at its next result.
pub struct Prefetched<T> {
    results: Receiver<T>,
    /// `None` once its end has been seen.
    producer: Option<JoinHandle<Result<()>>>,
}

impl<T: Send + 'static> Prefetched<T> {
    /// `produce` hands each result to its argument, which fails once nobody wants more.
    pub fn spawn(
        produce: impl FnOnce(&(dyn Fn(T) -> Result<()> + Sync)) -> Result<()> + Send + 'static,
    ) -> Result<Self> {
        let (sender, results) = mpsc::sync_channel(AHEAD);
        let send = move |result| {
            sender.send(result).map_err(|_| Error::refused("the reading was stopped", None))
        };
        let producer = thread::Builder::new().spawn(move || produce(&send));
        let producer = producer.map_err(|cause| Error::system("cannot start threads", cause))?;
        Ok(Self { results, producer: Some(producer) })
    }

    /// Stops the producer, and waits until it has.
    pub fn stop(self) {
        drop(self.results);
        if let Some(producer) = self.producer {
            let _stopped = join(producer);
        }
    }
}

impl<T> Iterator for Prefetched<T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        match self.results.recv() {
            Ok(result) => Some(Ok(result)),
            Err(_) => join(self.producer.take()?).err().map(Err),
        }
    }
}

fn join(producer: JoinHandle<Result<()>>) -> Result<()> {
    producer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
