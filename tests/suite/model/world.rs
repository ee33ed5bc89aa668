//! Made-up definitions, and records for them.

use std::ops::Range;

use fastrand::Rng;
use jiff::Span;
use keyroll::Date;

use super::delivery::{Delivered, Delivery};
use crate::bytes::{ebcdic, from_ebcdic, packed, zoned};
use crate::sandbox::Sandbox;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Snapshot,
    Current,
    Event,
}

/// A key field's value, ordered as the rules say: text by its EBCDIC bytes, numbers by value.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    Text(Vec<u8>),
    Number(i64),
}

impl Value {
    /// The value as a user would type it.
    pub fn typed(&self) -> String {
        match self {
            Self::Text(bytes) => from_ebcdic(bytes).replace('?', "-").trim_end().to_owned(),
            Self::Number(number) => number.to_string(),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Row {
    pub key: Vec<Value>,
    pub date: Date,
    pub deleted: bool,
    pub payload: u8,
    pub bytes: Vec<u8>,
}

pub fn bytes_of(rows: &[Row]) -> Vec<u8> {
    rows.iter().flat_map(|row| &row.bytes).copied().collect()
}

#[derive(Debug, Clone, Copy)]
enum Field {
    Text(usize),
    Group,
    Zoned,
    LongZoned,
    Packed,
    /// With two decimals.
    ScaledPacked,
    Binary,
}

impl Field {
    fn new(numeric: bool, random: &mut Rng) -> Self {
        let texts = [Self::Text(2), Self::Text(9), Self::Text(20), Self::Group];
        let numbers =
            [Self::Zoned, Self::LongZoned, Self::Packed, Self::ScaledPacked, Self::Binary];
        *random.choice(if numeric { &numbers[..] } else { &texts[..] }).unwrap()
    }

    fn clauses(self) -> String {
        match self {
            Self::Text(len) => format!("PIC X({len})"),
            Self::Group => ". 10 PIC X. 10 PIC XX".into(),
            Self::Zoned => "PIC S99".into(),
            Self::LongZoned => "PIC S9(21)".into(),
            Self::Packed => "PIC S9(3) COMP-3".into(),
            Self::ScaledPacked => "PIC S9(3)V99 COMP-3".into(),
            Self::Binary => "PIC S9(4) COMP".into(),
        }
    }

    /// One of about `variety` values, in any of its spellings.
    fn value(self, variety: usize, random: &mut Rng) -> (Value, Vec<u8>) {
        let pick = random.usize(..variety);
        let number = pick as i64 - variety as i64 / 3;
        let minus = number < 0 || number == 0 && random.bool();
        let sign = *random
            .choice(if minus { &[0xB, 0xD][..] } else { &[0xA, 0xC, 0xE, 0xF][..] })
            .unwrap();
        let text = |len: usize| {
            let letter = |index: usize| ["A", " ", "1", "a", "Z", "-", "9"][index % 7];
            let text = format!("{}{}", letter(pick / 7), letter(pick));
            (Value::Text(ebcdic(&text)), ebcdic(&format!("{text:len$}")))
        };
        let bytes = match self {
            Self::Text(len) => return text(len),
            Self::Group => return text(3),
            Self::Zoned => zoned(number, 2, sign),
            Self::LongZoned => zoned(number, 21, sign),
            Self::Packed => packed(number, 2, sign),
            Self::ScaledPacked => packed(100 * number, 3, sign),
            Self::Binary => (number as i16).to_be_bytes().into(),
        };
        (Value::Number(number), bytes)
    }
}

#[derive(Debug)]
pub struct Entity {
    pub name: String,
    pub kind: Kind,
    key: Vec<Field>,
    /// Sets how many records a block holds, from hundreds down to one.
    filler_len: usize,
    pub has_mark: bool,
    pub full: bool,
    pub own_dates: bool,
    pub duplicates: &'static str,
    pub retained_days: Option<i64>,
    /// The common keys in its `hold` file.
    pub held: Vec<Vec<Value>>,
    pub common_fields: usize,
    delivery: Delivery,
}

/// A record is a date, a mark, a payload, an ignored byte, filler, and the key fields backwards.
const DATE: Range<usize> = 0..8;
const MARK: usize = 8;
const FILLER: usize = 11;

impl Entity {
    fn new(name: String, common: &[bool], random: &mut Rng) -> Self {
        let kind = random.choice([Kind::Snapshot, Kind::Current, Kind::Event]).unwrap();
        let own = random.choice([None, Some(false), Some(true)]).unwrap();
        let has_mark = kind != Kind::Event && random.u8(..4) > 0;
        let key: Vec<_> =
            common.iter().chain(&own).map(|&numeric| Field::new(numeric, random)).collect();
        let delivery = Delivery::new(random);
        let mut entity = Self {
            name,
            kind,
            key,
            delivery,
            filler_len: random.choice([1, 900, 2100]).unwrap(),
            has_mark,
            full: has_mark && random.u8(..4) == 0,
            own_dates: kind == Kind::Snapshot && random.u8(..3) == 0,
            duplicates: random.choice(["error", "first", "last"]).unwrap(),
            retained_days: random.choice([None, Some(5), Some(30)]).unwrap(),
            held: Vec::new(),
            common_fields: common.len(),
        };
        entity.delivery.has_own_layout &= entity.can_move();
        let held =
            (0..random.usize(..8)).map(|_| entity.common_key(&entity.row(Date::ZERO, random)));
        entity.held =
            held.filter(|key| key.iter().any(|value| !value.typed().is_empty())).collect();
        entity
    }

    /// A group of nameless fields has nothing that could move by name.
    pub fn can_move(&self) -> bool {
        !self.key.iter().any(|field| matches!(field, Field::Group))
    }

    fn key_clauses(&self) -> String {
        let keys = self
            .key
            .iter()
            .enumerate()
            .rev()
            .map(|(at, field)| format!("05 K{at} {}.\n", field.clauses()));
        keys.collect()
    }

    pub fn copybook(&self) -> String {
        let head = format!(
            "01 R. 05 DAY PIC 9(8). 05 MARK PIC X. 05 PAYLOAD PIC X. 05 NOISE PIC X. 05 PIC X({}).\n",
            self.filler_len
        );
        head + &self.key_clauses()
    }

    fn table(&self) -> String {
        let Self { name, kind, duplicates, .. } = self;
        let key: Vec<_> = (0..self.key.len()).map(|at| format!("K{at}")).collect();
        let lines = [
            (true, format!("[entity.{name}]\ncopybook = '{name}.cpy'\nkey = {key:?}")),
            (true, format!("kind = '{kind:?}'").to_lowercase()),
            (*kind == Kind::Snapshot, "effective = 'DAY'\nignore = ['NOISE']".into()),
            (*kind == Kind::Current, "ignore = ['NOISE', 'DAY']".into()),
            (self.has_mark, "deleted = { field = 'MARK', value = 'D' }".into()),
            (true, format!("feed.duplicates = '{duplicates}'")),
            (self.full, "feed.contents = 'full'".into()),
            (self.own_dates, "feed.stamp = 'feed'".into()),
            (
                self.retained_days.is_some(),
                format!(
                    "retain = '{} days'\nhold = '{name}.hold'",
                    self.retained_days.unwrap_or(0)
                ),
            ),
            (self.retained_days.is_some() && *kind != Kind::Snapshot, "retain_by = 'DAY'".into()),
            (true, self.delivery.settings(name)),
        ];
        lines.into_iter().filter(|(wanted, _)| *wanted).map(|(_, line)| line + "\n").collect()
    }

    pub fn common_key(&self, row: &Row) -> Vec<Value> {
        row.key[..self.common_fields].to_vec()
    }

    pub fn row(&self, date: Date, random: &mut Rng) -> Row {
        let variety = |at| if at == 0 { 45 / self.key.len() / self.key.len() } else { 3 };
        let (key, key_bytes): (_, Vec<_>) =
            self.key.iter().enumerate().map(|(at, field)| field.value(variety(at), random)).unzip();
        let (deleted, payload) = (self.has_mark && random.u8(..6) == 0, random.u8(..2));
        let mut bytes =
            [vec![0; 9], vec![payload, random.u8(..)], vec![0x40; self.filler_len]].concat();
        bytes.extend(key_bytes.into_iter().rev().flatten());
        Row { key, date, deleted, payload, bytes }.with(date, deleted)
    }

    fn rows(&self, dates: Range<i64>, today: Date, random: &mut Rng) -> Vec<Row> {
        let count = random.choice([0, 1, 3, 10, 60]).unwrap();
        (0..count)
            .map(|_| self.row(today + Span::new().days(random.i64(dates.clone())), random))
            .collect()
    }

    pub fn order(&self, row: &Row) -> (Vec<Value>, Option<Date>) {
        (row.key.clone(), (self.kind == Kind::Snapshot).then_some(row.date))
    }

    /// The row as a roll on `date` would store it.
    pub fn stamp(&self, row: Row, date: Date) -> Row {
        let deleted = row.deleted;
        if self.kind == Kind::Snapshot && !self.own_dates { row.with(date, deleted) } else { row }
    }

    pub fn old_file(&self, date: Date, random: &mut Rng) -> Vec<Row> {
        let mut rows = self.rows(-4..1, date, random);
        rows.sort_by_key(|row| self.order(row));
        rows.dedup_by(|a, b| self.kind != Kind::Event && self.order(a) == self.order(b));
        rows
    }

    pub fn feed(&self, date: Date, shuffled: bool, random: &mut Rng) -> Vec<Row> {
        let mut rows = self.rows(-3..3, date, random);
        let order = |row: &Row| self.order(&self.stamp(row.clone(), date));
        rows.sort_by_key(order);
        rows.dedup_by(|a, b| {
            self.kind != Kind::Event && self.duplicates == "error" && order(a) == order(b)
        });
        if shuffled {
            random.shuffle(&mut rows);
        }
        rows
    }

    /// The file in which its source system would send `rows`.
    pub fn deliver(&self, rows: &[Row], date: Date, random: &mut Rng) -> Delivered {
        let sample = self.row(date, random).bytes;
        let key_len = sample.len() - FILLER - self.filler_len;
        let records: Vec<_> = rows.iter().map(|row| &*row.bytes).collect();
        self.delivery.file(&records, &sample, key_len, date, random)
    }
}

impl Row {
    pub fn says_the_same(&self, other: &Self) -> bool {
        (self.deleted, self.payload) == (other.deleted, other.payload)
    }

    pub fn with_other_payload(mut self) -> Self {
        self.payload ^= 1;
        self.bytes[MARK + 1] = self.payload;
        self
    }

    pub fn with(mut self, date: Date, deleted: bool) -> Self {
        (self.date, self.deleted) = (date, deleted);
        self.bytes[DATE].copy_from_slice(&ebcdic(&date.to_string().replace('-', "")));
        self.bytes[MARK] = ebcdic(if deleted { "D" } else { "A" })[0];
        self
    }
}

/// How many dates can take a late feed.
pub const KEEP: usize = 3;

pub struct World {
    pub entities: Vec<Entity>,
    common_key: usize,
    pub manual: bool,
    pub sunday_first: bool,
    pub keeps_feeds: bool,
    /// The month in which the year starts.
    pub first_month: i8,
}

impl World {
    pub fn new(random: &mut Rng) -> Self {
        let common: Vec<_> = (0..random.usize(1..=2)).map(|_| random.bool()).collect();
        let entities = (0..random.usize(1..=3))
            .map(|at| Entity::new(format!("e{at}"), &common, random))
            .collect();
        Self {
            entities,
            common_key: common.len(),
            manual: random.u8(..6) == 0,
            sunday_first: random.bool(),
            keeps_feeds: random.bool(),
            first_month: random.choice([1, 1, 12, 4]).unwrap(),
        }
    }

    pub fn write(&self, sandbox: &Sandbox) {
        let calendar = if self.manual { "manual" } else { "auto" };
        let day = if self.sunday_first { "sunday" } else { "monday" };
        let mut text = format!(
            "[repository]\ncommon_key = {}\ncalendar = '{calendar}'\nweek_starts = '{day}'\nkeep = {KEEP}\nkeep_feeds = {}\nyear_starts = '{}'\n",
            self.common_key,
            self.keeps_feeds,
            Date::constant(2000, self.first_month, 1).strftime("%B")
        );
        for entity in &self.entities {
            sandbox.write(&format!("{}.cpy", entity.name), entity.copybook());
            for (name, copybook) in Delivery::copybooks(&entity.name, &entity.key_clauses()) {
                sandbox.write(&name, copybook);
            }
            let line = |key: &Vec<Value>| {
                key.iter().map(|value| format!("{:?}", value.typed())).collect::<Vec<_>>().join(",")
                    + "\n"
            };
            sandbox.write(
                &format!("{}.hold", entity.name),
                entity.held.iter().map(line).collect::<String>(),
            );
            text += &entity.table();
        }
        sandbox.write("keyroll.toml", text);
    }
}
