//! The store's JSON files. The first two lines hold the checksum of the rest. That is so in every
//! format, which lets a damaged file be told from a newer one.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{DataError, Error, Result};

/// The version of everything under `data/`.
const FORMAT: u32 = 3;

fn heading(checksum: u64) -> String {
    format!("{{\n  \"checksum\": \"{checksum:016x}\",\n")
}

/// The file's text, and its checksum.
pub fn encode(object: &impl Serialize) -> (String, u64) {
    let json = serde_json::to_string_pretty(object).expect("stored objects have only text keys");
    let body = format!("  \"format\": {FORMAT},{}\n", &json[1..]);
    let checksum = crc_fast::crc64_nvme(body.as_bytes());
    (heading(checksum) + &body, checksum)
}

pub fn decode<T: DeserializeOwned>(name: &str, bytes: &[u8]) -> Result<(T, u64)> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let checksum = crc_fast::crc64_nvme(bytes.get(heading(0).len()..).unwrap_or_default());
    if !bytes.starts_with(heading(checksum).as_bytes()) {
        return Err(DataError::damaged(name, "it does not match its checksum").into());
    }
    let unreadable = |error: serde_json::Error| DataError::damaged(name, &error.to_string());
    let Versioned { format } = serde_json::from_slice(bytes).map_err(unreadable)?;
    if format > FORMAT {
        let reason =
            format!("the store has format {format}, and this keyroll reads formats up to {FORMAT}");
        return Err(Error::refused(reason, "use a newer keyroll".to_owned()));
    }
    Ok((serde_json::from_slice(bytes).map_err(unreadable)?, checksum))
}
