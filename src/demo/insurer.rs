//! A seeded source system: a book of policies, and the files that it sends each night.

use std::collections::BTreeMap;
use std::fmt::Display;

use fastrand::Rng;

use crate::{Date, Decimal, RecordType, Repository};

const SEED: u64 = 1964;
const OPENING_POLICIES: usize = 2000;
const NEW_POLICIES_A_DAY: usize = 12;
const ENTITIES: [&str; 4] = ["balance", "policy", "term", "transaction"];
const STATES: [&str; 8] = ["CA", "FL", "IL", "NY", "OH", "OR", "TX", "WA"];
const PRODUCTS: [&str; 3] = ["AUTO", "HOME", "LIFE"];
const TRADES: [&str; 6] = ["Bakery", "Books", "Cycles", "Garage", "Joinery", "Nursery"];
const PLACES: [&str; 6] = ["Bridge", "Harbor", "Hilltop", "Market", "Orchard", "Station"];

/// Each entity's records, in key order.
pub type Files = BTreeMap<&'static str, Vec<u8>>;

struct Policy {
    number: String,
    holder: String,
    state: &'static str,
    product: &'static str,
    term: i64,
    /// Amounts are in cents.
    premium: i64,
    paid: i64,
    claimed: i64,
    cancelled: bool,
    changes: u32,
}

pub struct Insurer {
    /// The type of each entity's records, by its name.
    record_types: BTreeMap<&'static str, RecordType>,
    random: Rng,
    policies: Vec<Policy>,
    issued: usize,
    /// The day in hand, as YYYYMMDD.
    today: String,
    /// That day's files so far.
    files: Files,
}

/// The name and value of some fields of a record.
type Fields<'a> = [(&'a str, &'a dyn Display)];

fn cents(amount: i64) -> Decimal {
    Decimal { units: amount.into(), scale: 2 }
}

impl Insurer {
    /// The book as it stands on `date`, and its files.
    pub fn open(repository: &Repository, date: Date) -> (Self, Files) {
        let record_type = |name| repository.record_type(name).expect("the demo defines it");
        let mut insurer = Self {
            record_types: ENTITIES.map(|name| (name, record_type(name))).into(),
            random: Rng::with_seed(SEED),
            policies: Vec::new(),
            issued: 0,
            today: String::new(),
            files: Files::new(),
        };
        let files = insurer.day(date, OPENING_POLICIES);
        (insurer, files)
    }

    pub fn trade(&mut self, date: Date) -> Files {
        let mut files = self.day(date, NEW_POLICIES_A_DAY);
        // From the opening balances on, a view keeps them.
        files.remove("balance");
        files
    }

    pub fn busiest_policy(&self) -> String {
        self.policies
            .iter()
            .max_by_key(|policy| policy.changes)
            .map(|policy| policy.number.clone())
            .unwrap_or_default()
    }

    fn day(&mut self, date: Date, new_policies: usize) -> Files {
        self.today = date.strftime("%Y%m%d").to_string();
        let mut policies = std::mem::take(&mut self.policies);
        policies.iter_mut().for_each(|policy| self.serve(policy));
        policies.retain(|policy| !policy.cancelled);
        policies.extend((0..new_policies).map(|_| self.issue()));
        self.policies = policies;
        std::mem::take(&mut self.files)
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.u32(..choices.len() as u32) as usize]
    }

    fn issue(&mut self) -> Policy {
        self.issued += 1;
        let mut policy = Policy {
            number: format!("P{:07}", self.issued),
            holder: format!("{} {}", self.pick(&PLACES), self.pick(&TRADES)),
            state: self.pick(&STATES),
            product: self.pick(&PRODUCTS),
            term: 1,
            premium: self.random.i64(30_000..300_000),
            paid: 0,
            claimed: 0,
            cancelled: false,
            changes: 0,
        };
        self.send_policy(&policy);
        self.send_term(&policy);
        self.post(&mut policy, "PRM");
        policy
    }

    /// One day in a policy's life. On most days nothing happens, and it is sent all the same.
    fn serve(&mut self, policy: &mut Policy) {
        match self.random.u32(..1000) {
            0..3 => policy.cancelled = true,
            3..20 => {
                policy.state = self.pick(&STATES);
                policy.changes += 1;
            }
            20..30 => {
                policy.term += 1;
                policy.premium = policy.premium * 104 / 100;
                self.send_term(policy);
            }
            30..110 => self.post(policy, "PRM"),
            110..125 => self.post(policy, "CLM"),
            _ => {}
        }
        self.send_policy(policy);
    }

    fn post(&mut self, policy: &mut Policy, kind: &str) {
        let (amount, total) = match kind {
            "PRM" => (policy.premium / 12, &mut policy.paid),
            _ => (-self.random.i64(5_000..500_000), &mut policy.claimed),
        };
        *total += amount.abs();
        let reference = self.random.i64(0..1_000_000_000);
        let today = self.today.clone();
        let transaction: &Fields = &[
            ("TXN-DATE", &today),
            ("TXN-TYPE", &kind),
            ("AMOUNT", &cents(amount)),
            ("TXN-REF", &reference),
        ];
        self.send("transaction", policy, transaction);
        let balance: &Fields = &[
            ("PAID", &cents(policy.paid)),
            ("CLAIMED", &cents(policy.claimed)),
            ("LAST-POSTED", &today),
        ];
        self.send("balance", policy, balance);
    }

    fn send_policy(&mut self, policy: &Policy) {
        let time = 220_000 + 100 * self.random.i64(0..60) + self.random.i64(0..60);
        let fields: &Fields = &[
            ("EFFECTIVE-DATE", &self.today.clone()),
            ("STATUS", if policy.cancelled { &"D" } else { &"A" }),
            ("HOLDER", &policy.holder),
            ("STATE", &policy.state),
            ("PRODUCT", &policy.product),
            ("EXTRACT-TIME", &time),
        ];
        self.send("policy", policy, fields);
    }

    fn send_term(&mut self, policy: &Policy) {
        let fields: &Fields = &[
            ("TERM-NO", &policy.term),
            ("EFFECTIVE-DATE", &self.today.clone()),
            ("PREMIUM", &cents(policy.premium)),
            ("COVER-LIMIT(1)", &(policy.premium / 1000 * 1000)),
            ("COVER-LIMIT(2)", &(policy.premium / 1000 * 250)),
        ];
        self.send("term", policy, fields);
    }

    /// Appends one record to `entity`'s file. The copybooks are built in, so nothing here can fail.
    fn send(&mut self, entity: &'static str, policy: &Policy, fields: &Fields) {
        let mut record = self.record_types[entity].blank();
        let key: &Fields = &[("POLICY-NO", &policy.number)];
        for (name, value) in key.iter().chain(fields) {
            record.set(name, value).expect("the demo's copybook has room for it");
        }
        self.files.entry(entity).or_default().extend(record.bytes());
    }
}
