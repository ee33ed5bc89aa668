//! One transaction, in the layouts of `transactions/` and as a line of CSV.

use std::io::{self, Write};

use fastrand::Rng;

use crate::record::{Record, WORDS};

pub const DATE: u64 = 20_260_102;
pub const CSV_HEADER: &str = "REC-TYPE,BRANCH,TELLER,ACCOUNT-NO,CUSTOMER,POSTED-DATE,VALUE-DATE,\
    SEQUENCE-NO,TXN-CODE,CHANNEL,STATUS-CODE,CURRENCY-CODE,AMOUNT,FEE,TAX,RATE,BALANCE,\
    TERMINAL-ID,MERCHANT,CITY,STATE,REMARK";

/// The fields' values. Money is in cents, and the rate in thousandths.
pub struct Transaction {
    account: u64,
    sequence: u64,
    code: &'static str,
    channel: &'static str,
    merchant: [&'static str; 4],
    city: [&'static str; 2],
    state: &'static str,
    pub remark: &'static str,
    /// `None` leaves the field blank.
    pub branch: Option<u64>,
    value_date: u64,
    rate: i64,
    pub amount: i64,
    pub fee: i64,
    pub tax: i64,
    balance: i64,
    teller: u32,
    customer: i64,
    terminal: u64,
}

impl Transaction {
    pub fn new(random: &mut Rng, account: u64, sequence: u64) -> Self {
        let mut pick = |words: &[&'static str]| words[random.usize(..words.len())];
        Self {
            account,
            sequence,
            code: pick(&["PUR", "PAY", "REF", "ADV"]),
            channel: pick(&["POS", "WEB", "ATM", "BANK"]),
            merchant: [pick(&WORDS), " ", pick(&WORDS), pick(&["", " Market", " and Sons"])],
            city: [pick(&WORDS), "ville"],
            state: pick(&["CA", "NY", "TX", "WA"]),
            remark: pick(&["", "Card present", "Standing order", "Authorised by telephone"]),
            branch: Some(random.u64(..100_000)),
            value_date: DATE + random.u64(..4),
            rate: random.i64(0..20_000),
            amount: random.i64(-100_000..1_000_000),
            fee: random.i64(-500..5_000),
            tax: random.i64(-8_000..80_000),
            balance: random.i64(-100_000_000..1_000_000_000),
            teller: random.u32(..1_000_000),
            customer: random.i64(0..1_000_000_000_000),
            terminal: random.u64(..100_000_000),
        }
    }

    /// Appends it in the layout of `STORED.cpy`.
    pub fn stored(&self, record: &mut Record) {
        self.account_no(record);
        record.zoned(8, DATE);
        record.zoned(4, self.sequence);
        record.text(3, &[self.code]);
        record.text(1, &["A"]);
        record.text(4, &[self.channel]);
        record.text(3, &["USD"]);
        record.text(32, &self.merchant);
        record.text(20, &self.city);
        record.text(2, &[self.state]);
        record.text(50, &[self.remark]);
        self.branch(record);
        record.zoned(8, self.value_date);
        record.signed_zoned(5, self.rate);
        record.packed(7, self.amount);
        record.packed(5, self.fee);
        record.packed(4, self.tax);
        record.packed(7, self.balance);
        record.0.extend(self.teller.to_be_bytes());
        record.0.extend(self.customer.to_be_bytes());
        record.text(8, &[]);
    }

    /// Appends it in the layout of `SENT.cpy`.
    pub fn sent(&self, record: &mut Record) {
        record.text(1, &["D"]);
        self.branch(record);
        record.zoned(9, self.teller.into());
        self.account_no(record);
        record.0.extend(self.customer.to_be_bytes());
        record.zoned(8, DATE);
        record.zoned(8, self.value_date);
        record.zoned(4, self.sequence);
        record.text(3, &[self.code]);
        record.text(4, &[self.channel]);
        record.text(1, &["A"]);
        record.text(3, &["USD"]);
        record.signed_zoned(13, self.amount);
        record.signed_zoned(9, self.fee);
        record.packed(5, self.tax);
        record.signed_zoned(5, self.rate);
        record.packed(7, self.balance);
        record.zoned(8, self.terminal);
        record.text(40, &self.merchant);
        record.text(20, &self.city);
        record.text(2, &[self.state]);
        record.text(25, &[self.remark]);
    }

    /// Writes the columns of `CSV_HEADER`.
    pub fn write_csv(&self, out: &mut impl Write) -> io::Result<()> {
        let Self { teller, account, customer, value_date, sequence, code, channel, .. } = self;
        let Self { terminal, state, remark, .. } = self;
        let branch = self.branch.map(|branch| branch.to_string()).unwrap_or_default();
        let [amount, fee, tax, balance] =
            [self.amount, self.fee, self.tax, self.balance].map(|cents| decimal(cents, 2));
        let rate = decimal(self.rate, 3);
        let merchant = self.merchant.concat();
        let city = self.city.concat();
        writeln!(
            out,
            "D,{branch},{teller},AC{account:010},{customer},{DATE},{value_date},{sequence},{code},\
            {channel},A,USD,{amount},{fee},{tax},{rate},{balance},{terminal:08},{merchant},{city},\
            {state},{remark}"
        )
    }

    fn account_no(&self, record: &mut Record) {
        record.text(2, &["AC"]);
        record.zoned(10, self.account);
    }

    fn branch(&self, record: &mut Record) {
        match self.branch {
            Some(branch) => record.zoned(5, branch),
            None => record.text(5, &[]),
        }
    }
}

fn decimal(value: i64, places: usize) -> String {
    let sign = if value < 0 { "-" } else { "" };
    let one = 10_i64.pow(places as u32);
    format!("{sign}{}.{:0places$}", value.abs() / one, value.abs() % one)
}
