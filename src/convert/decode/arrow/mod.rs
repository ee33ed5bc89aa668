//! Rows as Arrow's arrays, which `parquet` and `stream` write.

mod bridge;
mod column;
mod parquet;
mod stream;

pub use parquet::ParquetWriter;
pub use stream::StreamWriter;
