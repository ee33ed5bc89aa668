//! Writes the benchmark's files. It shares no code with keyroll.

mod accounts;
mod feeds;
mod insurance;
mod record;
mod shapes;
mod transaction;

use std::error::Error;

use feeds::{write_fixed, write_variable};

const USAGE: &str = "usage: generate accounts FOLDER KEYS FEED_RECORDS HISTORY_FACTOR
       generate insurance FOLDER POLICIES MOST_TRANSACTIONS
       generate shape FOLDER KEY RECORD_BYTES BYTES
       generate transactions FORM RECORDS > FILE
FORM is plain.dat, outdated.dat, sent.dat, sent.v, sent.csv, rejects.dat or rejects.v";

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["accounts", folder, keys, feed_records, factor] => {
            accounts::write(folder, keys.parse()?, feed_records.parse()?, factor.parse()?)?;
        }
        ["insurance", folder, policies, most] => {
            insurance::write(folder, policies.parse()?, most.parse()?)?
        }
        ["shape", folder, key, len, bytes] => {
            shapes::write(folder, key, len.parse()?, bytes.parse()?)?
        }
        ["transactions", "plain.dat", count] => feeds::write_stored(count.parse()?, false)?,
        ["transactions", "outdated.dat", count] => feeds::write_stored(count.parse()?, true)?,
        ["transactions", "sent.dat", count] => feeds::write_sent(count.parse()?, write_fixed)?,
        ["transactions", "sent.v", count] => feeds::write_sent(count.parse()?, write_variable)?,
        ["transactions", "sent.csv", count] => feeds::write_csv(count.parse()?)?,
        ["transactions", "rejects.dat", count] => {
            feeds::write_rejects(count.parse()?, write_fixed)?
        }
        ["transactions", "rejects.v", count] => {
            feeds::write_rejects(count.parse()?, write_variable)?
        }
        _ => return Err(USAGE.into()),
    }
    Ok(())
}
