//! Seeded choices of the options that shape columns, against rows that are worked out from the values.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use crate::bytes::{ebcdic, hex, packed};
use crate::sandbox::Sandbox;

const COPYBOOK: &str = "01 R. 05 OWN-NAME PIC X(8). 05 OPENED PIC 9(8) COMP-3. 05 SEEN PIC X(19).
    05 PAID PIC S9(7) COMP-3.";
const DATE_RULES: [&str; 2] = ["OPENED=DDMMCCYY", "SEEN=CCYY-MM-DD-HH.MI.SS"];
const NAMES: [&str; 4] = ["OWN-NAME", "OPENED", "SEEN", "PAID"];

/// A field's bytes, its plain value, and the date that it stands for.
struct Field {
    bytes: Vec<u8>,
    plain: Value,
    date: Value,
}

fn record(random: &mut Rng) -> [Field; 4] {
    let name: String =
        (0..random.usize(..=8)).map(|_| *random.choice(b"ABCabc123,\"").unwrap() as char).collect();
    let (year, month, day) = (random.i64(1900..2100), random.i64(1..=12), random.i64(1..=28));
    let is_set = random.u8(..5) > 0;
    let opened = i64::from(is_set) * (day * 1_000_000 + month * 10_000 + year);
    let date = format!("{year}-{month:02}-{day:02}");
    let seen = if is_set { format!("{date}-23.59.{day:02}") } else { String::new() };
    let paid = random.i64(0..10_000_000) >> random.u8(..20);
    let if_set = |text: String| if is_set { json!(text) } else { Value::Null };
    [
        Field { bytes: ebcdic(&format!("{name:8}")), plain: json!(name), date: Value::Null },
        Field { bytes: packed(opened, 5, 0xF), plain: json!(opened), date: if_set(date.clone()) },
        Field {
            bytes: ebcdic(&format!("{seen:19}")),
            plain: json!(seen),
            date: if_set(format!("{date} 23:59:{day:02}")),
        },
        Field { bytes: packed(paid, 4, 0xC), plain: json!(paid), date: Value::Null },
    ]
}

fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        number => number.to_string(),
    }
}

/// What `flag` makes of the field. `None` if it leaves it out.
fn shaped(field: &Field, flag: &str, blank_is_null: bool) -> Option<Value> {
    let text = as_text(&field.plain);
    let hidden = text.len().saturating_sub(4);
    Some(match flag {
        "--exclude" => return None,
        "--hex" => json!(hex(&field.bytes)),
        "--as-date" => field.date.clone(),
        _ if text.is_empty() && (blank_is_null || flag == "--mask") => Value::Null,
        "--mask" => json!("*".repeat(hidden) + &text[hidden..]),
        _ => field.plain.clone(),
    })
}

#[test]
fn any_options_give_the_rows_that_the_values_call_for() {
    let sandbox = Sandbox::with_copybook(COPYBOOK);
    for seed in 0..40 {
        let random = &mut Rng::with_seed(seed);
        let records: Vec<_> = (0..200).map(|_| record(random)).collect();
        let file: Vec<_> = records.iter().flatten().flat_map(|field| field.bytes.clone()).collect();
        let for_dates = ["", "--hex", "--exclude", "--as-date", "--as-date"];
        let flags =
            [&["", "--hex", "--mask"][..], &for_dates, &for_dates, &["", "--mask", "--exclude"]]
                .map(|flags| *random.choice(flags).unwrap());
        let [is_snake, blank_is_null, is_numbered] = [(); 3].map(|()| random.bool());
        let mut line = format!("decode --exact --threads {}", random.u8(1..3));
        for (at, flag) in flags.iter().enumerate().filter(|(_, flag)| !flag.is_empty()) {
            line += &format!(
                " {flag} {}",
                if *flag == "--as-date" { DATE_RULES[at - 1] } else { NAMES[at] }
            );
        }
        let switches = [
            (is_snake, " --names snake"),
            (blank_is_null, " --blank-text null"),
            (is_numbered, " --record-number"),
        ];
        line.extend(switches.into_iter().filter_map(|(is_on, flag)| is_on.then_some(flag)));

        let row = |(record, number): (&[Field; 4], u64)| {
            let column = |at: usize| {
                let name = if is_snake {
                    NAMES[at].to_lowercase().replace('-', "_")
                } else {
                    NAMES[at].into()
                };
                Some((name, shaped(&record[at], flags[at], blank_is_null)?))
            };
            let number = is_numbered.then(|| ("_record".to_owned(), json!(number)));
            number.into_iter().chain((0..4).filter_map(column)).collect::<Vec<_>>()
        };
        let rows: Vec<_> = records.iter().zip(1..).map(row).collect();

        let lines = sandbox
            .convert(&format!("{} --format jsonl", line.replace(" --exact", "")), &file)
            .exits(0);
        let objects =
            lines.text().lines().map(|line| serde_json::from_str::<Map<_, _>>(line).unwrap());
        assert!(objects.eq(rows.iter().map(|row| Map::from_iter(row.clone()))), "{line}");
        let csv = sandbox.convert(&line, &file).exits(0).stdout;
        let found: Vec<Vec<String>> =
            csv::Reader::from_reader(&csv[..]).deserialize().map(Result::unwrap).collect();
        let expected: Vec<Vec<_>> =
            rows.iter().map(|row| row.iter().map(|(_, value)| as_text(value)).collect()).collect();
        assert_eq!(found, expected, "{line}");
    }
}

#[test]
fn dates_before_and_after_1970_come_back_through_parquet() {
    let sandbox = Sandbox::with_copybook(COPYBOOK);
    let random = &mut Rng::with_seed(1);
    let file: Vec<_> =
        (0..500).flat_map(|_| record(random)).flat_map(|field| field.bytes).collect();
    let flags = format!("--copybook c.cpy --as-date {}", DATE_RULES.join(" --as-date "));
    sandbox.write("in", &file).ok(&format!("decode in {flags} -o out.parquet"));
    assert!(sandbox.ok(&format!("encode out.parquet {flags}")).stdout == file);
}
