//! Writes the benchmark's files. It shares no code with keyroll.

mod accounts;
mod insurance;
mod record;
mod shapes;

use std::error::Error;

const USAGE: &str = "usage: generate accounts FOLDER KEYS FEED_RECORDS HISTORY_FACTOR
       generate insurance FOLDER POLICIES
       generate shape FOLDER KEY RECORD_BYTES BYTES";

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["accounts", folder, keys, feed_records, factor] => {
            accounts::write(folder, keys.parse()?, feed_records.parse()?, factor.parse()?)?;
        }
        ["insurance", folder, policies] => insurance::write(folder, policies.parse()?)?,
        ["shape", folder, key, len, bytes] => {
            shapes::write(folder, key, len.parse()?, bytes.parse()?)?
        }
        _ => return Err(USAGE.into()),
    }
    Ok(())
}
