//! The repository in `fixtures/ledger`: its records, and its partitions as text.

use crate::bytes::{ebcdic, from_ebcdic, hex, packed, sign, zoned};
use crate::sandbox::Sandbox;

pub fn ledger() -> Sandbox {
    let sandbox = Sandbox::with_fixture("ledger");
    sandbox.ok("init");
    sandbox
}

/// Each is an account number, then its SINCE, STATE, HOLDER and SENT-AT as one text.
pub fn accounts(records: &[(i64, &str)]) -> Vec<u8> {
    records
        .iter()
        .flat_map(|&(number, rest)| [zoned(number, 3, sign(number)), ebcdic(rest)].concat())
        .collect()
}

pub fn balances(records: &[(i64, i64, &str)]) -> Vec<u8> {
    let record = |&(number, amount, state): &(i64, i64, &str)| {
        [packed(amount, 3, sign(amount)), packed(number, 2, sign(number)), ebcdic(state)].concat()
    };
    records.iter().flat_map(record).collect()
}

pub fn postings(records: &[(i16, &str, i64)]) -> Vec<u8> {
    let record = |&(number, book, amount): &(i16, &str, i64)| {
        [ebcdic(book), packed(amount, 3, sign(amount)), number.to_be_bytes().to_vec()].concat()
    };
    records.iter().flat_map(record).collect()
}

fn unpack(nibbles: &str) -> i64 {
    let (digits, sign) = nibbles.split_at(nibbles.len() - 1);
    digits.parse::<i64>().unwrap() * if sign == "D" { -1 } else { 1 }
}

fn decode(entity: &str, record: &[u8]) -> String {
    let number = |bytes: &[u8]| unpack(&hex(bytes));
    match entity {
        "account" => {
            let key = unpack(&format!(
                "{}{}{}{:X}",
                record[0] & 15,
                record[1] & 15,
                record[2] & 15,
                record[2] >> 4
            ));
            let [since, state, holder, sent] =
                [3..11, 11..12, 12..16, 16..18].map(|field| from_ebcdic(&record[field]));
            format!("{key:3} {since} {state} {holder} {sent}")
        }
        "balance" => format!(
            "{:3} {:5} {}",
            number(&record[3..5]),
            number(&record[..3]),
            from_ebcdic(&record[5..])
        ),
        _ => format!(
            "{:3} {} {:5}",
            i16::from_be_bytes([record[5], record[6]]),
            from_ebcdic(&record[..2]),
            number(&record[2..5])
        ),
    }
}

/// Every stored file that `status` lists, read straight from the disk.
pub fn partitions(sandbox: &Sandbox) -> String {
    let status = sandbox.ok("status --json").json();
    let mut text = String::new();
    for (entity, facts) in status["entities"].as_object().unwrap() {
        let record_len = facts["record_length"].as_u64().unwrap() as usize;
        for tier in ["history", "annual", "monthly", "weekly"] {
            for file in facts["tiers"][tier].as_array().unwrap() {
                let path = file["path"].as_str().unwrap();
                let bytes = sandbox.read(path);
                assert_eq!(file["records"], bytes.len() / record_len);
                text += &format!("{path}\n");
                text.extend(
                    bytes.chunks(record_len).map(|record| {
                        format!("  {:22}  {}\n", decode(entity, record), hex(record))
                    }),
                );
            }
        }
    }
    text
}
