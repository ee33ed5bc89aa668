//! The native part of the Python package, whose own source is in `keyroll`.
//!
//! Every job runs the command in a process of its own, so that no file and no exit can take the interpreter down.

mod stream;

use std::ffi::OsString;
use std::fs::File;
use std::path::PathBuf;

use arrow_array::RecordBatchReader;
use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use parquet::arrow::ArrowWriter;
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::exit::Exits;

/// Runs the command in this process, and returns its exit code.
#[pyfunction]
fn main(python: Python, arguments: Vec<OsString>) -> u8 {
    python.detach(|| crate::run_arguments(arguments, Exits::default()))
}

/// Writes the Arrow stream in `capsule` as a Parquet file.
#[pyfunction]
#[allow(unsafe_code)]
fn save_parquet(python: Python, capsule: &Bound<PyCapsule>, path: PathBuf) -> PyResult<()> {
    let unreadable = |error: arrow_schema::ArrowError| {
        let text = error.to_string();
        // Polars exports a column of the type Null in a form that Arrow forbids.
        let advice = if text.contains("\"Null\"") {
            " Cast each column of the type Null to String."
        } else {
            ""
        };
        PyValueError::new_err(text + advice)
    };
    let unwritten = |error: parquet::errors::ParquetError| PyOSError::new_err(error.to_string());
    let pointer =
        capsule.pointer_checked(Some(stream::CAPSULE_NAME))?.cast::<FFI_ArrowArrayStream>();
    // SAFETY: by Arrow's protocol, a capsule of this name holds a stream, which its consumer may move out.
    let mut batches =
        unsafe { RecordBatchStreamReader::from_raw(pointer.as_ptr()) }.map_err(unreadable)?;
    let mut writer =
        ArrowWriter::try_new(File::create(path)?, batches.schema(), None).map_err(unwritten)?;
    while let Some(batch) = python.detach(|| batches.next()) {
        let batch = batch.map_err(unreadable)?;
        python.detach(|| writer.write(&batch)).map_err(unwritten)?;
        python.check_signals()?;
    }
    python.detach(|| writer.close()).map(drop).map_err(unwritten)
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(main, module)?)?;
    module.add_function(wrap_pyfunction!(save_parquet, module)?)?;
    module.add_function(wrap_pyfunction!(stream::read_command, module)?)?;
    module.add_function(wrap_pyfunction!(stream::read_file, module)?)
}
