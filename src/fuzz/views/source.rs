//! The text of a view that uses any statement, function and picture.

use fastrand::Rng;

use super::records::{NUMBERS, TEXTS, WORDS, number_clauses};

const CONSTANTS: [&str; 12] =
    ["0", "1", "2", "3", "7", "12", "100", "0.5", "0.08", "1.005", "365", "4611686018427387904"];
const ORDERS: [&str; 6] = ["=", "<>", "<", "<=", ">", ">="];
const ROLES: [&str; 7] = ["SUM", "SUM", "MIN", "MAX", "GROUP", "SUM", "LAST"];

struct Writer<'r> {
    random: &'r mut Rng,
    /// What may stand before a field's name: nothing, or a lookup's name and a point.
    records: Vec<String>,
    /// The loop variables that go over the table.
    entries: Vec<String>,
    names: usize,
}

pub fn view(random: &mut Rng) -> String {
    let is_summary = random.u8(..4) == 0;
    let mut writer = Writer { random, records: vec![String::new()], entries: Vec::new(), names: 0 };
    let mut view =
        "VIEW v READS facts\nLET n = {C}\nLET x = 1\nLET y = {N0}\nLET t = {T0}\n".to_owned();
    if writer.random.u8(..3) == 0 {
        let clauses = number_clauses(writer.random, 9, true);
        view = view.replace("LET x = 1", &format!("KEEP x {clauses} = 1"));
    }
    view += &writer.block(2);
    let columns = writer.random.usize(1..5);
    view.extend((0..columns).map(|at| writer.column(at, is_summary)));
    if !is_summary {
        view += "COLUMN SHOWN PIC X(90) = TEXT({x})\n";
        view += &format!("WRITE(SOURCE=DATA)\nRECORD facts FROM INPUT\n{}", writer.change());
        view += "WRITE(SOURCE=DATA, DEST=FILE={changed})\n";
        let occasion = writer.pick(["", "", "START", "BREAK {K}", "BREAK {C}, {T0}", "END"]);
        if !occasion.is_empty() {
            let value = writer.number(1);
            view += &format!(
                "AT {occasion} LET x = {value} WRITE(SOURCE=INPUT, DEST=FILE={{changed}}) ENDAT\n"
            );
        }
    }
    view + "ENDVIEW"
}

impl Writer<'_> {
    fn pick<const N: usize>(&mut self, choices: [&'static str; N]) -> &'static str {
        choices[self.random.usize(..N)]
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("a{}", self.names)
    }

    fn field(&mut self, kind: char, count: usize) -> String {
        let record = &self.records[self.random.usize(..self.records.len())];
        format!("{{{record}{kind}{}}}", self.random.usize(..count))
    }

    fn date(&mut self) -> String {
        self.pick([
            "{D0}",
            "{D1}",
            "{D0}",
            "{D1}",
            "RUNDAY(-3)",
            "DATE({D1})",
            "2025-12-31",
            "ADDDAYS({D0}, {C})",
            "MONTHEND(ADDMONTHS({D1}, -{K}))",
        ])
        .into()
    }

    fn number(&mut self, depth: u8) -> String {
        let kind = self.random.u8(..if depth == 0 { 10 } else { 33 });
        let [a, b] =
            [(); 2].map(|()| if kind < 10 { String::new() } else { self.number(depth - 1) });
        match kind {
            0 | 1 => self.pick(CONSTANTS).into(),
            2 | 3 => self.pick(["{x}", "{y}"]).into(),
            4 => match self.random.choice(&self.entries) {
                Some(entry) => format!("{{{entry}}}"),
                None => self.pick(["{E(2)}", "{E(n)}", "{K}"]).into(),
            },
            5..10 => self.field('N', NUMBERS),
            10..16 => format!("({a} {} {b})", self.pick(["+", "-", "*"])),
            16 => format!("({a} / {b})"),
            17 => format!("({a} * {b} / {})", CONSTANTS[self.random.usize(1..CONSTANTS.len())]),
            18 => format!("({a} / {} + {b})", self.pick(["100", "0.08", "3"])),
            19 => format!("ROUNDED({a} / (ABS({b}) + 2), {})", self.random.u8(..4)),
            20..23 => format!("ROUNDED({a}, {})", self.random.i8(-1..5)),
            23 => format!("MOD({a}, {})", self.pick(["7", "0.3", "-4", "100", "{K} + 1"])),
            24 => format!("(-{a})"),
            25 => format!("ABS({a})"),
            26 => format!("NUMBER(TEXT({a}))"),
            27 => format!("{}({a}, {})", self.pick(["TRUNC", "ROUNDEVEN"]), self.random.i8(-1..4)),
            28 => format!("{}({a}, {b})", self.pick(["LEAST", "GREATEST"])),
            29 => format!("POWER(MOD({a}, 3), {})", self.pick(["0", "2", "{C}"])),
            30 => format!("(LENGTH({}) + POSITION(\"A\", {}))", self.text(1), self.text(0)),
            31 => {
                format!("{}({})", self.pick(["WEEKDAY", "FISCALYEAR", "FISCALMONTH"]), self.date())
            }
            _ => {
                let period = self.pick(["DAYS", "MONTHS", "YEARS"]);
                format!("{period}BETWEEN({}, {})", self.date(), self.date())
            }
        }
    }

    fn text(&mut self, depth: u8) -> String {
        let kind = self.random.u8(..if depth == 0 { 5 } else { 19 });
        let [a, b] = [(); 2].map(|()| if kind < 5 { String::new() } else { self.text(depth - 1) });
        let [first, len] = [1, 0].map(|least| self.random.u8(least..12));
        match kind {
            0 => format!("\"{}\"", self.pick(WORDS)),
            1 => self.pick(["{t}", "PARAM(\"p\", \"AB\")"]).into(),
            2..5 => self.field('T', TEXTS),
            5 | 6 => format!("({a} & {b})"),
            7 | 8 => format!("TRIM({a})"),
            9 => format!("SUBSTR({a}, {first}, {len})"),
            10 => format!("SUBSTR({a}, {})", self.pick(["2", "9", "{C}"])),
            11 => format!("LEFT({a}, {len})"),
            12 => format!("RIGHT({a}, {len})"),
            13 => format!("REPEAT({a}, 2)"),
            14 => format!("{}({a})", self.pick(["UPPER", "LOWER"])),
            15 => format!("REPLACE({a}, \"A\", \"xy\")"),
            16 => format!("FORMAT(MOD({}, 9999), \"Z,ZZ9.99-\")", self.number(0)),
            17 => format!("DATETEXT({}, \"DD.MM.YY\")", self.date()),
            _ => format!("TEXT({}, {len})", self.number(first % 2)),
        }
    }

    fn test(&mut self, depth: u8) -> String {
        let order = self.pick(ORDERS);
        match self.random.u8(..if depth == 0 { 10 } else { 13 }) {
            0..3 => format!("{} {order} {}", self.number(1), self.number(1)),
            3..5 => format!("{} {order} {}", self.text(1), self.text(1)),
            5 => format!("{} IN ({}, {})", self.number(0), self.number(1), self.number(0)),
            6 => format!("{} IN ({}, {})", self.text(0), self.text(1), self.text(0)),
            7 => {
                let pattern = self.pick(["BEGINS_WITH", "BEGINS_WITH", "ENDS_WITH", "CONTAINS"]);
                format!("{} {pattern} \"{}\"", self.text(1), self.pick(WORDS))
            }
            8 => format!("ISNUMERIC({})", self.field('N', NUMBERS)),
            9 => match self.records.last().and_then(|record| record.strip_suffix('.')) {
                Some(lookup) if !lookup.starts_with("each") => format!("ISFOUND({{{lookup}}})"),
                _ => format!("ISSPACES({})", self.field('T', TEXTS)),
            },
            10 => format!("NOT ({})", self.test(depth - 1)),
            _ => {
                format!("({} {} {})", self.test(0), self.pick(["AND", "OR"]), self.test(depth - 1))
            }
        }
    }

    fn block(&mut self, depth: u8) -> String {
        let outer = (self.records.len(), self.entries.len());
        let block =
            (0..self.random.u8(1..3 + depth)).map(|_| self.statement(depth) + "\n").collect();
        if depth < 2 {
            self.records.truncate(outer.0);
            self.entries.truncate(outer.1);
        }
        block
    }

    fn statement(&mut self, depth: u8) -> String {
        match self.random.u8(..if depth == 0 { 9 } else { 14 }) {
            0 if self.random.u8(..4) == 0 => {
                format!("IF {{C}} = 3 AND ({}) THEN FAIL({}) ENDIF", self.test(0), self.text(1))
            }
            0 => format!("SKIPIF(({}) AND {{C}} = 1)", self.test(1)),
            1 => format!("IF {{C}} = 2 AND ({}) THEN REJECT({}) ENDIF", self.test(0), self.text(1)),
            2..6 => format!("LET {} = {}", self.pick(["x", "y"]), self.number(2)),
            6 => format!("LET t = {}", self.text(2)),
            7 | 8 => {
                let name = self.name();
                let search = match self.random.u8(..4) {
                    0 => format!("by-text KEY({})", self.text(1)),
                    1 => format!("by-number KEY({})", self.number(1)),
                    _ => format!("by-number KEY({{K}}) ASOF {}", self.date()),
                };
                self.records.push(format!("{name}."));
                format!("LOOKUP {name} IN {search}")
            }
            9..12 => {
                let [first, second] = [(); 2].map(|()| self.test(2));
                let [a, b, c] = [(); 3].map(|()| self.block(depth - 1));
                format!("IF {first} THEN\n{a}ELSEIF {second} THEN\n{b}ELSE\n{c}ENDIF")
            }
            12 => {
                let name = self.name();
                self.entries.push(name.clone());
                let body = self.block(0);
                self.entries.pop();
                format!("FOR EACH {name} IN {{E}}\n{body}ENDFOR")
            }
            _ => {
                let name = format!("each-{}", self.name());
                self.records.push(format!("{name}."));
                let body = self.block(0);
                self.records.pop();
                format!("FOR EACH {name} IN by-text\n{body}ENDFOR")
            }
        }
    }

    fn column(&mut self, at: usize, is_summary: bool) -> String {
        let role = if is_summary { self.pick(ROLES) } else { "" };
        let (clauses, value) = if role != "SUM" && self.random.u8(..3) == 0 {
            let justified = self.pick(["", "", "", "JUST"]);
            let len = self.pick(["7", "12", "21", "40", "60", "150"]);
            (format!("PIC X({len}) {justified}"), self.text(2))
        } else if self.random.u8(..3) == 0 {
            let is_signed = self.random.bool();
            let clauses = number_clauses(self.random, 2, is_signed);
            (clauses, format!("MOD({}, {})", self.number(1), self.pick(["90", "101"])))
        } else {
            (number_clauses(self.random, 9, true), self.number(2))
        };
        format!("COLUMN C{at} {clauses} {role} = {value}\n")
    }

    fn change(&mut self) -> String {
        match self.random.u8(..4) {
            0 => format!("SET T1 = LEFT({}, 2)\n", self.text(1)),
            1 => "SET E(n) = {E(1)}\n".into(),
            _ => "SET N1 = {N1} / 2\nSET N2 = {N2}\nSET N3 = {N3}\nSET N4 = {N4}\n".into(),
        }
    }
}
