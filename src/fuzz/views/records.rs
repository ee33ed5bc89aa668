//! A layout with numbers of every kind, and valid records of it.

use fastrand::Rng;

use crate::codec::{CodePage, Dialect, Exact, Notation};
use crate::copybook::Class;
use crate::view::Shape;

/// The fields are N0, N1 and so on, and T0, T1 and so on.
pub const NUMBERS: usize = 5;
pub const TEXTS: usize = 3;
/// The place of D0.
pub const DATE_BYTES: std::ops::Range<usize> = 11..19;
pub const WORDS: [&str; 8] = ["", "A", "a", " B", "AB 1", "12", "ABCDEFGH", "ABCDEFGHi j"];
const DATES: [&str; 8] = [
    "20240229", "20000229", "19000301", "20251231", "20260101", "20260331", "00010101", "99991231",
];

/// The clauses of a numeric field with at least `whole` digits before its point.
pub fn number_clauses(random: &mut Rng, whole: usize, is_signed: bool) -> String {
    let most = if random.u8(..5) == 0 { 24 } else { 10 };
    let whole = whole + random.usize(..most).min(30 - whole);
    let decimals = ["", "", "V9", "V99", "V99", "V9(5)", "V9(8)"][random.usize(..7)];
    let sign = if is_signed { "S" } else { "" };
    let usages = [
        "",
        "COMP-3",
        "COMP-3",
        "COMP",
        "COMP-5",
        "LEADING",
        "LEADING SEPARATE",
        "TRAILING SEPARATE",
    ];
    match random.u8(..24) {
        0 => format!("PIC -({whole})9.99"),
        1 => format!("PIC {sign}9({whole})PP COMP-3"),
        _ => {
            let usage = usages[random.usize(..if is_signed { 8 } else { 5 })];
            format!("PIC {sign}9({whole}){decimals} {usage}")
        }
    }
}

pub struct Records {
    pub copybook: String,
    pub codepage: &'static str,
    dialect: Dialect,
    /// The name, class and length of each field, with those of the table repeated.
    fields: Vec<(String, Class, usize)>,
}

impl Records {
    pub fn new(random: &mut Rng) -> Self {
        let codepage = random.choice(["037", "037", "ascii"]).unwrap();
        let mut sentences =
            ["K PIC S99 COMP-3", "J PIC X(9)", "D0 PIC 9(8)", "D1 PIC S9(8) COMP-3"]
                .map(String::from)
                .to_vec();
        for at in 0..NUMBERS {
            let is_signed = random.u8(..4) > 0;
            sentences.push(format!("N{at} {}", number_clauses(random, 1, is_signed)));
        }
        sentences.extend((0..TEXTS).map(|at| format!("T{at} PIC X({})", random.usize(1..20))));
        let entry = format!("E {}", number_clauses(random, 1, true));
        let plain: String = sentences.iter().map(|sentence| format!("05 {sentence}.\n")).collect();
        let copybook = format!("01 R.\n{plain}05 C PIC 9.\n05 {entry} OCCURS 3.\n");
        sentences.extend(["C PIC 9".into(), entry.clone(), entry.clone(), entry]);
        let page: CodePage = codepage.parse().unwrap();
        let field = |sentence: &String| {
            let shape = Shape::parse(&format!("05 {sentence}."), &page).unwrap();
            let item = &shape.schema.layout[0];
            (item.name.clone().unwrap(), item.class.clone(), shape.len())
        };
        let fields = sentences.iter().map(field).collect();
        Self {
            copybook,
            codepage,
            dialect: Dialect { codepage: page, ..Dialect::default() },
            fields,
        }
    }

    pub fn record(&self, random: &mut Rng, key: usize) -> Vec<u8> {
        let mut record = Vec::new();
        for (name, class, len) in &self.fields {
            let mut bytes = vec![0; *len];
            // A value that the field cannot hold is passed over.
            while {
                let value = value(random, name, class, key);
                self.dialect
                    .write(class, &value, Notation::Plain, &mut bytes, &mut Vec::new())
                    .is_err()
            } {}
            record.extend(bytes);
        }
        record
    }
}

fn value(random: &mut Rng, name: &str, class: &Class, key: usize) -> String {
    match (name, class.precision()) {
        ("K", _) => key.to_string(),
        ("J", _) => WORDS[key].into(),
        ("C", _) => random.u8(1..=3).to_string(),
        ("D0" | "D1", _) => random.choice(DATES).unwrap().into(),
        (_, None) => random.choice(WORDS).unwrap().into(),
        (_, Some((_, scale))) => {
            let most = if random.u8(..8) == 0 { 21 } else { 7 };
            let power = 10_i128.pow(random.u32(..most));
            let edges = [power, power - 1, power / 2, i64::MAX.into(), -i128::from(i64::MIN)];
            let magnitude = match random.usize(..60) {
                at @ ..5 => edges[at],
                ..15 => edges[random.usize(..3)],
                _ => random.i128(..=power).rem_euclid(power),
            };
            Exact::new(if random.bool() { magnitude } else { -magnitude }, scale.into()).to_string()
        }
    }
}
