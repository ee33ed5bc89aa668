//! Knows files of other formats by their first bytes.

use crate::error::DataError;

const UNPACK: &str = "unpack it first; gzip and zstd are read as they are";
const CONVERT: &str = "convert it to CSV or Parquet, which `encode` reads";
pub const PARQUET_START: &[u8] = b"PAR1\x15";

/// Each format's mark, the offset of that, what such a file is, and what to do with it.
const FORMATS: [(&[u8], usize, &str, &str); 13] = [
    (
        PARQUET_START,
        0,
        "a Parquet file",
        "`encode` makes records of it, as does a feed that ends in .parquet",
    ),
    (b"PK\x03\x04", 0, "a workbook or a zip file", "save a workbook as CSV, and unpack a zip file"),
    (b"\xD0\xCF\x11\xE0\xA1\xB1", 0, "an old Office document", "save it as CSV"),
    (b"1AY&SY", 4, "a bzip2 file", UNPACK),
    (b"\xFD7zXZ\0", 0, "an xz file", UNPACK),
    (b"7z\xBC\xAF\x27\x1C", 0, "a 7-Zip file", UNPACK),
    (b"\x04\x22\x4D\x18", 0, "an LZ4 file", UNPACK),
    (b"ustar", 257, "a tar archive", UNPACK),
    (
        b"\xC9\xD5\xD4\xD9\xF0\xF1",
        2,
        "a TSO XMIT file",
        "RECEIVE it, and transfer the data set itself in binary",
    ),
    (b"Obj\x01", 0, "an Avro file", CONVERT),
    (b"ARROW1\0\0", 0, "an Arrow file", CONVERT),
    (b"\x10\0\0\0\0\0\x0A\0\x0C\0", 8, "an Arrow stream", CONVERT),
    (b"%PDF-1.", 0, "a PDF document", "pass the data file itself"),
];

/// The error for the file `name`, if its `start` is that of another format.
pub fn foreign(name: &str, start: &[u8]) -> Option<DataError> {
    let (.., what, help) = FORMATS
        .iter()
        .find(|(mark, at, ..)| start.get(*at..).is_some_and(|rest| rest.starts_with(mark)))?;
    Some(DataError::new(name, format!("this is {what}")).help((*help).to_owned()))
}
