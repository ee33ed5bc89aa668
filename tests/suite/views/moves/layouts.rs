//! Seeded pairs of copybooks with fields of the same names, and records for the first of a pair.

use fastrand::Rng;

use crate::bytes::{ebcdic, unhex};

#[derive(Clone, Copy)]
pub struct Page {
    pub name: &'static str,
    is_ebcdic: bool,
}

impl Page {
    fn new(random: &mut Rng) -> Self {
        let name =
            random.choice(["037", "037", "1047", "930", "ascii", "latin1", "utf-8"]).unwrap();
        Self { name, is_ebcdic: name.starts_with(|first: char| first.is_ascii_digit()) }
    }

    fn encode(self, text: &str) -> Vec<u8> {
        if self.is_ebcdic { ebcdic(text) } else { text.into() }
    }

    /// A zoned digit that carries a sign.
    fn signed_digit(self, digit: u8, is_negative: bool) -> u8 {
        match (self.is_ebcdic, is_negative) {
            (true, false) => 0xC0 | digit,
            (true, true) => 0xD0 | digit,
            (false, false) => b"{ABCDEFGHI"[usize::from(digit)],
            (false, true) => b"}JKLMNOPQR"[usize::from(digit)],
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Usage {
    Text,
    Justified,
    National,
    Zoned,
    SignSeparate,
    Packed,
    Binary,
    Edited,
}

#[derive(Clone, Copy)]
struct Picture {
    usage: Usage,
    /// The characters, or the digits before the point.
    size: usize,
    decimals: usize,
    is_signed: bool,
}

impl Picture {
    fn new(random: &mut Rng, is_text: bool) -> Self {
        use Usage::{Binary, Edited, Justified, National, Packed, SignSeparate, Text, Zoned};
        let usages: &[_] = if is_text {
            &[Text, Text, Text, Text, Text, Justified, National]
        } else {
            &[Zoned, Zoned, Zoned, Packed, Packed, Packed, Binary, SignSeparate, Edited]
        };
        let usage = *random.choice(usages).unwrap();
        let most = if is_text { random.choice([4, 20, 40, 200]).unwrap() } else { 15 };
        let decimals = if is_text { 0 } else { random.usize(0..4) };
        let is_signed = usage == SignSeparate || random.u8(0..4) > 0;
        Self { usage, size: random.usize(1..=most), decimals, is_signed }
    }

    fn is_text(self) -> bool {
        matches!(self.usage, Usage::Text | Usage::Justified | Usage::National)
    }

    /// A picture for the same field in the target. Most hold all that this one does.
    fn changed(self, random: &mut Rng) -> Self {
        let other = Self::new(random, self.is_text());
        match random.u8(0..10) {
            0..3 => self,
            3 => other,
            _ => Self {
                size: self.size + random.usize(0..3),
                is_signed: self.is_signed || other.is_signed,
                ..other
            },
        }
    }

    fn clauses(self) -> String {
        let size = self.size;
        let sign = if self.is_signed { "S" } else { "" };
        let decimals = "9".repeat(self.decimals);
        let number = format!("{sign}9({size})V{decimals}");
        match self.usage {
            Usage::Text => format!("PIC X({size})"),
            Usage::Justified => format!("PIC X({size}) JUSTIFIED"),
            Usage::National => format!("PIC N({size}) USAGE NATIONAL"),
            Usage::Zoned => format!("PIC {number}"),
            Usage::SignSeparate => format!("PIC {number} LEADING SEPARATE"),
            Usage::Packed => format!("PIC {number} COMP-3"),
            Usage::Binary => format!("PIC {number} COMP"),
            Usage::Edited => format!("PIC -9({size}).9{decimals}"),
        }
    }

    fn text(self, random: &mut Rng, page: Page) -> Vec<u8> {
        let len = random.usize(0..=self.size);
        let text: String = (0..len)
            .map(|_| random.choice("ABZ 09-".chars().collect::<Vec<_>>()).unwrap())
            .collect();
        let text = format!("{text:0$}", self.size);
        if self.usage == Usage::National {
            return text.encode_utf16().flat_map(u16::to_be_bytes).collect();
        }
        let mut bytes = page.encode(&text);
        if random.u8(0..10) == 0 {
            bytes[len..].fill(0);
        }
        bytes
    }

    fn number(self, random: &mut Rng, page: Page) -> Vec<u8> {
        let count = self.size + self.decimals;
        let zeros = random.usize(0..=count);
        let digits: String =
            (0..count).map(|at| if at < zeros { '0' } else { random.digit(10) }).collect();
        let is_negative = self.is_signed && random.u8(0..4) == 0;
        match self.usage {
            Usage::Zoned if self.is_signed => {
                let mut bytes = page.encode(&digits);
                bytes[count - 1] = page.signed_digit(bytes[count - 1] & 0x0F, is_negative);
                bytes
            }
            Usage::SignSeparate => {
                page.encode(&format!("{}{digits}", if is_negative { '-' } else { '+' }))
            }
            Usage::Packed => {
                let sign =
                    random.choice(if is_negative { ['D', 'B'] } else { ['C', 'F'] }).unwrap();
                unhex(&format!("{}{digits}{sign}", "0".repeat(1 - count % 2)))
            }
            Usage::Binary => {
                let len = match count {
                    ..=4 => 2,
                    5..=9 => 4,
                    _ => 8,
                };
                let value = digits.parse::<i64>().unwrap() * if is_negative { -1 } else { 1 };
                value.to_be_bytes()[8 - len..].to_vec()
            }
            Usage::Edited => {
                let (whole, decimals) = digits.split_at(self.size);
                page.encode(&format!("{}{whole}.{decimals}0", if is_negative { '-' } else { ' ' }))
            }
            _ => page.encode(&digits),
        }
    }

    /// A value, which now and then is blank or has a stray byte.
    fn bytes(self, random: &mut Rng, page: Page) -> Vec<u8> {
        let mut bytes =
            if self.is_text() { self.text(random, page) } else { self.number(random, page) };
        let at = random.usize(..bytes.len());
        match random.u8(0..100) {
            0..3 => bytes[at] = random.u8(..),
            3..6 if self.usage != Usage::Binary => bytes.fill(page.encode(" ")[0]),
            6..8 => bytes.fill(0),
            _ => {}
        }
        bytes
    }
}

#[derive(Clone)]
enum Item {
    Field {
        name: String,
        picture: Picture,
    },
    /// A field that redefines longer text.
    Branch {
        name: String,
        picture: Picture,
        has_area_name: bool,
    },
    Table {
        name: String,
        entries: usize,
        has_counter: bool,
        items: Vec<Item>,
    },
}

/// The bytes of an area that a branch redefines, which are enough for any number.
const AREA_BYTES: usize = 24;

impl Item {
    fn new(random: &mut Rng, name: String, depth: usize) -> Self {
        let is_text = random.bool();
        match random.u8(0..12) {
            0 => Self::Branch { name, picture: Picture::new(random, false), has_area_name: true },
            1 | 2 if depth < 2 => {
                let items = (0..random.usize(1..3))
                    .map(|at| Self::new(random, format!("{name}-{at}"), depth + 1))
                    .collect();
                let has_counter = depth == 0 && random.bool();
                Self::Table { name, entries: random.usize(1..4), has_counter, items }
            }
            _ => Self::Field { name, picture: Picture::new(random, is_text) },
        }
    }

    /// The same item in the target.
    fn changed(&self, random: &mut Rng) -> Self {
        let mut changed = self.clone();
        match &mut changed {
            Self::Field { picture, .. } => *picture = picture.changed(random),
            Self::Branch { picture, has_area_name, .. } => {
                *picture = picture.changed(random);
                *has_area_name = random.bool();
            }
            Self::Table { entries, has_counter, items, .. } => {
                *entries += random.usize(0..2);
                *has_counter &= random.u8(0..4) > 0;
                *items = items.iter().map(|item| item.changed(random)).collect();
                random.shuffle(items);
            }
        }
        changed
    }

    fn source(&self, level: usize) -> String {
        match self {
            Self::Field { name, picture } => format!("{level} {name} {}.\n", picture.clauses()),
            Self::Branch { name, picture, has_area_name } => {
                let area = format!("{name}-{}", if *has_area_name { "AREA" } else { "OTHER" });
                let branch = format!("{level} {name} REDEFINES {area} {}.\n", picture.clauses());
                format!("{level} {area} PIC X({AREA_BYTES}).\n{branch}")
            }
            Self::Table { name, entries, has_counter, items } => {
                let head = if *has_counter {
                    let occurs = format!("OCCURS 0 TO {entries} DEPENDING ON {name}-N");
                    format!("{level} {name}-N PIC 9.\n{level} {name} {occurs}.\n")
                } else {
                    format!("{level} {name} OCCURS {entries}.\n")
                };
                items.iter().fold(head, |text, item| text + &item.source(level + 1))
            }
        }
    }

    /// Appends a value to `record`, and the entries that a table leaves unused to `unused`.
    fn fill(&self, random: &mut Rng, page: Page, record: &mut Vec<u8>, unused: &mut Vec<u8>) {
        match self {
            Self::Field { picture, .. } => record.extend(picture.bytes(random, page)),
            Self::Branch { picture, .. } => {
                let end = record.len() + AREA_BYTES;
                record.extend(picture.bytes(random, page));
                record.resize(end, page.encode(" ")[0]);
            }
            Self::Table { entries, has_counter, items, .. } => {
                let used = if *has_counter { random.usize(0..=*entries) } else { *entries };
                if *has_counter {
                    let counter = if random.u8(0..30) == 0 { entries + 1 } else { used };
                    record.extend(page.encode(&counter.to_string()));
                }
                for entry in 0..*entries {
                    let bytes = if entry < used { &mut *record } else { &mut *unused };
                    for item in items {
                        item.fill(random, page, bytes, &mut Vec::new());
                    }
                }
            }
        }
    }
}

/// Two layouts. Both start with the key, `ID`.
pub struct Pair {
    source: Vec<Item>,
    target: Vec<Item>,
    pub source_page: Page,
    pub target_page: Page,
}

impl Pair {
    pub fn new(random: &mut Rng) -> Self {
        let source: Vec<_> =
            (0..random.usize(1..9)).map(|at| Item::new(random, format!("F{at}"), 0)).collect();
        let mut target: Vec<_> = source.iter().map(|item| item.changed(random)).collect();
        target.retain(|_| random.u8(0..8) > 0);
        if random.bool() {
            random.shuffle(&mut target);
        }
        let added = Item::new(random, "ADDED".into(), 0);
        target.insert(random.usize(..=target.len()), added);
        let source_page = Page::new(random);
        let target_page = if random.bool() { source_page } else { Page::new(random) };
        Self { source, target, source_page, target_page }
    }

    pub fn source_copybook(&self) -> String {
        copybook(&self.source)
    }

    pub fn target_copybook(&self) -> String {
        copybook(&self.target)
    }

    /// A record of the source's layout.
    pub fn record(&self, random: &mut Rng, id: usize) -> Vec<u8> {
        let mut record = self.source_page.encode(&format!("{id:03}"));
        let mut unused = Vec::new();
        for item in &self.source {
            item.fill(random, self.source_page, &mut record, &mut unused);
        }
        [record, unused].concat()
    }
}

fn copybook(items: &[Item]) -> String {
    items.iter().fold("01 R.\n10 ID PIC 999.\n".into(), |text, item| text + &item.source(10))
}
