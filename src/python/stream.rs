//! Arrow streams for Python, from a command's output or from a file.

use std::ffi::{CStr, OsString};
use std::fs::File;
use std::io::{self, Chain, Cursor, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::thread::{self, ThreadId};

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_ipc::reader::StreamReader;
use arrow_schema::ArrowError;
use pyo3::exceptions::{PyChildProcessError, PyOSError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

pub const CAPSULE_NAME: &CStr = c"arrow_array_stream";
const PIPE_BYTES: usize = 1 << 20;

/// A running command, whose output is read. It is stopped when it is dropped.
struct Job {
    child: Child,
    output: ChildStdout,
    messages: File,
    /// The thread that started it. Another one may not wait for Python's lock, which that one may hold.
    owner: ThreadId,
}

impl Job {
    fn start(command: &[OsString], folder: &Path) -> io::Result<Self> {
        let messages = tempfile::tempfile()?;
        let (program, arguments) = command.split_first().ok_or(ErrorKind::InvalidInput)?;
        let mut child = Command::new(program)
            .args(arguments)
            .current_dir(folder)
            .stdout(Stdio::piped())
            .stderr(messages.try_clone()?)
            .spawn()?;
        let output = child.stdout.take().expect("it is piped");
        // A small pipe is only slower.
        _ = rustix::pipe::fcntl_setpipe_size(&output, PIPE_BYTES);
        Ok(Self { child, output, messages, owner: thread::current().id() })
    }

    /// Fails after Ctrl-C, and leaves that for Python to raise.
    fn check_signals(&self) -> io::Result<()> {
        let is_interrupted = |python: Python| {
            let raise_again = |_| {
                python
                    .import("_thread")
                    .and_then(|module| module.call_method0("interrupt_main").map(drop))
            };
            python.check_signals().map_err(raise_again).is_err()
        };
        if thread::current().id() == self.owner && Python::attach(is_interrupted) {
            Err(io::Error::other("interrupted"))
        } else {
            Ok(())
        }
    }

    /// Waits for a command whose output has ended. Returns its exit code and its messages, if it has failed.
    fn failure(&mut self) -> io::Result<Option<(i32, String)>> {
        let status = self.child.wait()?;
        let mut text = String::new();
        self.messages.rewind().and_then(|()| self.messages.read_to_string(&mut text))?;
        if matches!(status.code(), Some(0 | 4)) {
            return io::stderr().write_all(text.as_bytes()).map(|()| None);
        }
        Ok(Some((
            status.code().unwrap_or(-1),
            if text.is_empty() { status.to_string() } else { text },
        )))
    }
}

impl Read for Job {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.output.read(buffer).or_else(|error| self.check_signals().and(Err(error)))
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// A command's batches. Where they end, or break off, its exit code says which.
struct Batches(Option<StreamReader<Chain<Cursor<[u8; 1]>, Job>>>);

impl Iterator for Batches {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut reader = self.0.take()?;
        let next = reader
            .get_ref()
            .get_ref()
            .1
            .check_signals()
            .map_err(ArrowError::from)
            .and_then(|()| reader.next().transpose());
        let has_ended = match &next {
            Ok(batch) => batch.is_none(),
            Err(error) => {
                matches!(error, ArrowError::IoError(_, cause) if cause.kind() == ErrorKind::UnexpectedEof)
            }
        };
        match has_ended.then(|| reader.get_mut().get_mut().1.failure()) {
            Some(Ok(Some((_, messages)))) => {
                return Some(Err(ArrowError::ExternalError(
                    messages.trim_end().replace('\0', " ").into(),
                )));
            }
            Some(Err(error)) => return Some(Err(error.into())),
            None if next.is_ok() => self.0 = Some(reader),
            _ => {}
        }
        next.transpose()
    }
}

fn capsule(
    python: Python,
    batches: impl RecordBatchReader + Send + 'static,
) -> PyResult<Py<PyCapsule>> {
    PyCapsule::new_with_value(python, FFI_ArrowArrayStream::new(Box::new(batches)), CAPSULE_NAME)
        .map(Bound::unbind)
}

fn failed(error: ArrowError) -> PyErr {
    PyOSError::new_err(error.to_string())
}

/// Starts a command that writes an Arrow stream, and waits for its first batch. If it fails before that, this
/// raises `ChildProcessError` with its exit code and its messages.
#[pyfunction]
pub fn read_command(
    python: Python,
    command: Vec<OsString>,
    folder: PathBuf,
) -> PyResult<Py<PyCapsule>> {
    let mut job = Job::start(&command, &folder)?;
    let mut first = [0];
    if python.detach(|| job.read_exact(&mut first)).is_err() {
        python.check_signals()?;
        return Err(PyChildProcessError::new_err(
            job.failure()?.unwrap_or((-1, "the command wrote nothing".to_owned())),
        ));
    }
    let reader = python
        .detach(|| StreamReader::try_new(Cursor::new(first).chain(job), None))
        .map_err(failed)?;
    let schema = reader.schema();
    capsule(python, RecordBatchIterator::new(Batches(Some(reader)), schema))
}

/// Opens a file that holds an Arrow stream.
#[pyfunction]
pub fn read_file(python: Python, path: PathBuf) -> PyResult<Py<PyCapsule>> {
    capsule(python, StreamReader::try_new_buffered(File::open(path)?, None).map_err(failed)?)
}
