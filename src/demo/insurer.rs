//! A seeded source system: a book of policies, and the files that it sends each night.

use std::collections::BTreeMap;

use fastrand::Rng;
use jiff::civil::Date;

use crate::codec::{DayNumber, number};
use crate::copybook::Class;
use crate::definition::Definition;

const SEED: u64 = 1964;
const OPENING_POLICIES: usize = 2000;
const NEW_POLICIES_A_DAY: usize = 12;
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

pub struct Insurer<'a> {
    definition: &'a Definition,
    random: Rng,
    policies: Vec<Policy>,
    issued: usize,
    /// The day in hand, and its files so far.
    today: i64,
    files: Files,
}

enum Value<'a> {
    Text(&'a str),
    Units(i64),
}
use Value::{Text, Units};

impl<'a> Insurer<'a> {
    /// The book as it stands on `date`, and its files.
    pub fn open(definition: &'a Definition, date: Date) -> (Self, Files) {
        let random = Rng::with_seed(SEED);
        let mut insurer = Self {
            definition,
            random,
            policies: Vec::new(),
            issued: 0,
            today: 0,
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
        self.today = DayNumber::from(date).0.into();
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
            3..20 => (policy.state, policy.changes) = (self.pick(&STATES), policy.changes + 1),
            20..30 => {
                (policy.term, policy.premium) = (policy.term + 1, policy.premium * 104 / 100);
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
        let reference = Units(self.random.i64(0..1_000_000_000));
        let transaction = [
            ("TXN-DATE", Units(self.today)),
            ("TXN-TYPE", Text(kind)),
            ("AMOUNT", Units(amount)),
            ("TXN-REF", reference),
        ];
        self.send("transaction", policy, &transaction);
        let balance = [
            ("PAID", Units(policy.paid)),
            ("CLAIMED", Units(policy.claimed)),
            ("LAST-POSTED", Units(self.today)),
        ];
        self.send("balance", policy, &balance);
    }

    fn send_policy(&mut self, policy: &Policy) {
        let time = 220_000 + 100 * self.random.i64(0..60) + self.random.i64(0..60);
        let fields = [
            ("EFFECTIVE-DATE", Units(self.today)),
            ("STATUS", Text(if policy.cancelled { "D" } else { "A" })),
            ("HOLDER", Text(&policy.holder)),
            ("STATE", Text(policy.state)),
            ("PRODUCT", Text(policy.product)),
            ("EXTRACT-TIME", Units(time)),
        ];
        self.send("policy", policy, &fields);
    }

    fn send_term(&mut self, policy: &Policy) {
        let fields = [
            ("TERM-NO", Units(policy.term)),
            ("EFFECTIVE-DATE", Units(self.today)),
            ("PREMIUM", Units(policy.premium)),
            ("COVER-LIMIT(1)", Units(policy.premium / 1000 * 1000)),
            ("COVER-LIMIT(2)", Units(policy.premium / 1000 * 250)),
        ];
        self.send("term", policy, &fields);
    }

    /// Appends one record to `entity`'s file. The copybooks are built in, so nothing here can fail.
    fn send(&mut self, entity: &'static str, policy: &Policy, fields: &[(&str, Value)]) {
        let found = self.definition.entity(entity).expect("the demo defines it");
        let (layout, codepage) = (&found.shape.schema.layout, &found.rules.key.codepage);
        let mut record = vec![codepage.space(); layout.len];
        for (name, value) in [("POLICY-NO", Text(&policy.number))].iter().chain(fields) {
            let place = layout.find(name).expect("the demo's copybook has it");
            let bytes = &mut record[place.bytes];
            match (value, &layout[place.item].class) {
                (Units(units), Class::Number(kind)) => {
                    number::write(kind, (*units).into(), codepage.digits(), bytes)
                }
                (Text(text), _) => bytes
                    .copy_from_slice(&codepage.encode_padded(text, bytes.len()).expect("it fits")),
                (Units(_), _) => unreachable!("{name} is a number"),
            }
        }
        self.files.entry(entity).or_default().extend(record);
    }
}
