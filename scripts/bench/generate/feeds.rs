//! One day's transactions in each form that they can take, written to standard output.

use std::io::{self, BufWriter, Write};

use fastrand::Rng;

use crate::record::{BLANK, Record};
use crate::transaction::{CSV_HEADER, DATE, Transaction};

const BAD_RECORDS: u64 = 36;

/// A record format: `write_fixed` or `write_variable`.
type WriteRecord = fn(&mut Record, &mut dyn Write) -> io::Result<()>;

/// The transactions in key order, each with whether it must be rejected.
///
/// The bad ones are evenly spread. Half have a blank number, and half a number that is too large
/// for the stored layout.
fn transactions(count: u64) -> impl Iterator<Item = (Transaction, bool)> {
    let mut random = Rng::with_seed(4);
    let spacing = (count / BAD_RECORDS).max(2);
    let mut account = 0;
    let mut sequence = 0;
    (0..count).map(move |index| {
        if random.u8(..4) == 0 {
            account += random.u64(1..100);
            sequence = 0;
        }
        sequence += 1;
        let mut transaction = Transaction::new(&mut random, account, sequence);
        let is_bad = index % spacing == spacing / 2;
        if is_bad && (index / spacing).is_multiple_of(2) {
            transaction.branch = None;
        } else if is_bad {
            transaction.tax = 123_456_789;
        }
        (transaction, is_bad)
    })
}

fn output() -> impl Write {
    BufWriter::with_capacity(1 << 20, io::stdout().lock())
}

/// The accepted records in the stored layout. With `is_outdated`, the first of every hundred has
/// another remark.
pub fn write_stored(count: u64, is_outdated: bool) -> io::Result<()> {
    let mut out = output();
    let mut record = Record::default();
    for (index, (mut transaction, _)) in transactions(count).filter(|(_, bad)| !bad).enumerate() {
        if is_outdated && index % 100 == 0 {
            transaction.remark = "Pending";
        }
        transaction.stored(&mut record);
        write_fixed(&mut record, &mut out)?;
    }
    out.flush()
}

/// The feed as it is sent: a header, every record, and a trailer.
pub fn write_sent(count: u64, write: WriteRecord) -> io::Result<()> {
    let mut out = output();
    let mut record = Record::default();
    record.text(1, &["H"]);
    record.zoned(8, DATE);
    record.text(191, &[]);
    write(&mut record, &mut out)?;
    let mut total_amount = 0;
    let mut total_fee = 0;
    for (transaction, _) in transactions(count) {
        total_amount += transaction.amount;
        total_fee += transaction.fee;
        transaction.sent(&mut record);
        write(&mut record, &mut out)?;
    }
    record.text(1, &["T"]);
    record.zoned(9, count);
    record.signed_zoned(17, total_amount);
    record.signed_zoned(17, total_fee);
    record.text(156, &[]);
    write(&mut record, &mut out)?;
    out.flush()
}

/// The bad records as they are sent.
pub fn write_rejects(count: u64, write: WriteRecord) -> io::Result<()> {
    let mut out = output();
    let mut record = Record::default();
    for (transaction, _) in transactions(count).filter(|(_, is_bad)| *is_bad) {
        transaction.sent(&mut record);
        write(&mut record, &mut out)?;
    }
    out.flush()
}

/// Every record as CSV, which has no header or trailer record.
pub fn write_csv(count: u64) -> io::Result<()> {
    let mut out = output();
    writeln!(out, "{CSV_HEADER}")?;
    for (transaction, _) in transactions(count) {
        transaction.write_csv(&mut out)?;
    }
    out.flush()
}

/// Writes the record, and empties it.
pub fn write_fixed(record: &mut Record, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(&record.0)?;
    record.0.clear();
    Ok(())
}

/// Writes an RDW and the record without its trailing blanks, and empties it.
pub fn write_variable(record: &mut Record, out: &mut dyn Write) -> io::Result<()> {
    while record.0.pop_if(|byte| *byte == BLANK).is_some() {}
    let [high, low] = (record.0.len() as u16 + 4).to_be_bytes();
    out.write_all(&[high, low, 0, 0])?;
    write_fixed(record, out)
}
