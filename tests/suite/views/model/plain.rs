//! The plain evaluator. It runs one view after another over whole lists of records, and finds
//! everything by filtering and sorting.

use std::collections::BTreeMap;

use ethnum::I256;

use super::syntax::{ENTITIES, Number, Occasion, Search, Statement, Test, View};
use crate::bytes::{ebcdic, packed, sign};

pub const TODAY: i64 = 20_260_304;
/// Every value is held at this scale, which no expression of the model outgrows.
const SCALE: u32 = 30;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Record {
    pub key: i64,
    pub sub_key: i64,
    pub date: i64,
    pub flag: &'static str,
    pub text: &'static str,
    pub cents: i64,
}

impl Record {
    pub fn bytes(&self) -> Vec<u8> {
        let Self { key, sub_key, date, flag, text, cents } = *self;
        [
            ebcdic(&format!("{key:02}{sub_key}{date:08}{flag:1}{text:2}")),
            packed(cents, 4, sign(cents)),
        ]
        .concat()
    }
}

fn rank(text: &str) -> Vec<u8> {
    ebcdic(&format!("{text:2}"))
}

fn ten(power: u32) -> I256 {
    I256::new(10).pow(power)
}

#[derive(Default)]
pub struct Model {
    /// By entity: `history`, `weekly`, and all that this pass brought, as it came.
    pub entities: BTreeMap<&'static str, [Vec<Record>; 3]>,
    /// The file `rows`, and each pipe and output, with the key and the view that wrote each record.
    pub written: BTreeMap<String, Vec<(i64, usize, Record)>>,
}

struct Frame {
    view: usize,
    /// The input, the prior record, the lookups that were found, and the token.
    records: BTreeMap<String, Record>,
    variable: I256,
    kept: [I256; 2],
}

/// What a view has from the records that it has selected.
#[derive(Default)]
struct State {
    kept: [I256; 2],
    last: Option<Record>,
}

impl Model {
    /// The records of `entity` in the `parts` that are wanted, less those that others replace.
    pub fn merged(&self, entity: &str, parts: [bool; 3], key: Option<i64>) -> Vec<Record> {
        let of_key = |part: &Vec<Record>| {
            part.iter()
                .filter(|record| key.is_none_or(|key| key == record.key))
                .cloned()
                .collect::<Vec<_>>()
        };
        let mut all = self.entities[entity].each_ref().map(of_key);
        let order = |record: &Record| {
            (record.key, record.sub_key, if entity == "snapshot" { record.date } else { 0 })
        };
        let latest = |records: Vec<Record>| -> Vec<_> {
            records
                .into_iter()
                .map(|record| (order(&record), record))
                .collect::<BTreeMap<_, _>>()
                .into_values()
                .collect()
        };
        let has_versions = ENTITIES[..2].contains(&entity);
        if has_versions {
            let stored = latest(all[..2].concat());
            let stamp = |record: &Record| Record {
                date: if entity == "snapshot" { TODAY } else { record.date },
                ..record.clone()
            };
            all[2] = latest(all[2].iter().map(stamp).collect());
            all[2].retain(|new| {
                let newest =
                    stored.iter().rfind(|old| (old.key, old.sub_key) == (new.key, new.sub_key));
                newest.is_none_or(|old| {
                    Record {
                        date: if entity == "snapshot" { TODAY } else { old.date },
                        ..old.clone()
                    } != *new
                })
            });
        }
        let mut records: Vec<_> = all
            .into_iter()
            .zip(parts)
            .filter(|(_, wanted)| *wanted)
            .flat_map(|(part, _)| part)
            .collect();
        records.sort_by_key(order);
        if has_versions { latest(records) } else { records }
    }

    pub fn exported(&self, entity: &str, key: Option<i64>) -> Vec<Record> {
        let mut records = self.merged(entity, [true; 3], key);
        records.retain(|record| entity != "current" || record.flag != "D");
        records
    }

    fn listed(&self, name: &str) -> Vec<Record> {
        self.written.get(name).into_iter().flatten().map(|(.., record)| record.clone()).collect()
    }

    /// Those of `records` that no other of their key has followed by `date`.
    fn in_force(records: &[Record], date: i64, key: impl Fn(&Record) -> (i64, i64)) -> Vec<Record> {
        let is_followed = |record: &Record| {
            records.iter().any(|other| {
                key(other) == key(record) && record.date < other.date && other.date <= date
            })
        };
        records
            .iter()
            .filter(|record| record.date <= date && !is_followed(record))
            .cloned()
            .collect()
    }

    fn live(&self, date: i64, key: Option<i64>) -> Vec<Record> {
        let mut records = Self::in_force(&self.exported("snapshot", key), date, |record| {
            (record.key, record.sub_key)
        });
        records.retain(|record| record.flag != "D");
        records
    }

    fn search(&self, search: &Search, as_of: Option<i64>, frame: &Frame) -> Vec<Record> {
        let key = Some(frame.records[""].key);
        let mut records = match (&*search.source, as_of) {
            ("snapshot", Some(date)) => self.live(date, key),
            ("rows", Some(date)) => {
                Self::in_force(&self.listed("rows"), date, |record| (0, record.sub_key))
            }
            (entity, _) if ENTITIES.contains(&entity) => self.exported(entity, key),
            (token, _) if token.starts_with('t') => {
                frame.records.get(token).cloned().into_iter().collect()
            }
            (output, _) => self.listed(output),
        };
        records.retain(|record| search.key.is_none_or(|sub_key| sub_key == record.sub_key));
        records
    }

    /// Runs views that a token joins, or one view.
    pub fn run(&mut self, group: &[(usize, &View)]) {
        let (_, View { source, scope, .. }) = group[0];
        let input = match *scope {
            _ if !ENTITIES.contains(&&**source) => self.listed(source),
            "FROM ALL" => self.exported(source, None),
            "FROM FEED" => self.merged(source, [false, false, true], None),
            "FROM weekly, FEED" => self.merged(source, [false, true, true], None),
            "FROM history" => self.merged(source, [true, false, false], None),
            _ => self.live(20_260_201, None),
        };
        let mut groups = BTreeMap::<_, Record>::new();
        let mut states = BTreeMap::<usize, State>::new();
        for (at, record) in input.iter().enumerate() {
            let prior = input[..at]
                .last()
                .filter(|prior| prior.key == record.key || !ENTITIES.contains(&&**source));
            let mut tokens = BTreeMap::<String, Record>::new();
            for &(number, view) in group {
                let Some(record) = (view.source == *source)
                    .then_some(record)
                    .or(tokens.get(&view.source))
                    .cloned()
                else {
                    continue;
                };
                let mut frame = Frame {
                    view: number,
                    records: tokens.clone(),
                    variable: I256::ZERO,
                    kept: Default::default(),
                };
                frame.records.extend(
                    prior
                        .map(|prior| ("prior".into(), prior.clone()))
                        .into_iter()
                        .chain([(String::new(), record.clone())]),
                );
                if view.skip.as_ref().is_some_and(|test| frame.test(test)) {
                    continue;
                }
                let state = states.entry(number).or_default();
                self.at_blocks(number, view, state, Some(&record));
                frame.kept = state.kept;
                let is_selected = self.block(&view.body, &mut frame);
                state.kept = frame.kept;
                if let (true, Some(summed)) = (is_selected, &view.summed) {
                    let group = (
                        view.name.clone(),
                        record.sub_key,
                        view.is_report.then(|| rank(record.text)),
                    );
                    let row = groups.entry(group).or_insert(Record { cents: 0, ..record.clone() });
                    row.date = row.date.min(record.date);
                    if view.is_report {
                        row.key = row.key.max(record.key);
                        row.flag = "R";
                        row.cents += cents(frame.number(summed));
                    } else {
                        row.key = record.key;
                        row.text = std::cmp::max_by_key(row.text, record.text, |text| rank(text));
                        row.cents += cents(modulo(frame.number(summed), 2) - ten(SCALE));
                    }
                }
                tokens =
                    frame.records.into_iter().filter(|(name, _)| name.starts_with('t')).collect();
            }
        }
        for &(number, view) in group {
            self.at_blocks(number, view, states.entry(number).or_default(), None);
        }
        groups
            .into_iter()
            .for_each(|((name, ..), row)| self.written.entry(name).or_default().push((0, 0, row)));
    }

    /// Runs the blocks that are due before `next`, or else at the end.
    fn at_blocks(&mut self, number: usize, view: &View, state: &mut State, next: Option<&Record>) {
        let last = std::mem::replace(&mut state.last, next.cloned());
        let values = |record: &Record, fields: &str| {
            (
                fields.contains('K').then_some(record.key),
                fields.contains('S').then_some(record.sub_key),
            )
        };
        let breaks = |fields| {
            last.as_ref().is_some_and(|last| {
                Some(values(last, fields)) != next.map(|next| values(next, fields))
            })
        };
        for (occasion, body) in &view.at_blocks {
            let is_due = match occasion {
                Occasion::Start => last.is_none(),
                Occasion::Break(fields) => breaks(fields),
                Occasion::End => next.is_none(),
            };
            if is_due {
                let seen = last.as_ref().or(next).cloned().unwrap_or_default();
                let records = [(String::new(), seen)].into();
                let mut frame =
                    Frame { view: number, records, variable: I256::ZERO, kept: state.kept };
                self.block(body, &mut frame);
                state.kept = frame.kept;
            }
        }
        if breaks("K") {
            state.kept[1] = I256::ZERO;
        }
    }

    /// False if the record was skipped.
    fn block(&mut self, body: &[Statement], frame: &mut Frame) -> bool {
        body.iter().all(|statement| self.statement(statement, frame))
    }

    fn statement(&mut self, statement: &Statement, frame: &mut Frame) -> bool {
        match statement {
            Statement::SkipIf(test) => return !frame.test(test),
            Statement::If(test, then, otherwise) => {
                return self.block(if frame.test(test) { then } else { otherwise }, frame);
            }
            Statement::Let(number) => {
                frame.variable = rounded(modulo(frame.number(number), 100), 3)
            }
            Statement::Keep(keep, number) => {
                frame.kept[*keep] =
                    I256::from(cents(modulo(frame.number(number), 100))) * ten(SCALE - 2)
            }
            Statement::Lookup(search) => {
                let found = self.search(search, search.as_of.or(Some(TODAY)), frame).into_iter();
                let found = found
                    .max_by_key(|record| if search.source == "snapshot" { record.date } else { 0 });
                frame.records.remove(&search.alias);
                frame.records.extend(found.map(|record| (search.alias.clone(), record)));
            }
            Statement::ForEach(search, body) => {
                return self.search(search, search.as_of, frame).into_iter().all(|record| {
                    frame.records.insert(search.alias.clone(), record);
                    self.block(body, frame)
                });
            }
            Statement::Write { to, from, sub_key, deletes, amount } => {
                let key = frame.records[""].key;
                let cents = cents(modulo(frame.number(amount), 1000) - 500 * ten(SCALE));
                let record = Record {
                    key,
                    sub_key: *sub_key,
                    flag: if *deletes { "D" } else { "A" },
                    cents,
                    ..frame.record(from)
                };
                match self.entities.get_mut(&**to) {
                    Some([.., fed]) => fed.push(record),
                    None if to.starts_with('t') => drop(frame.records.insert(to.clone(), record)),
                    None => {
                        self.written.entry(to.clone()).or_default().push((key, frame.view, record))
                    }
                }
            }
        }
        true
    }
}

fn modulo(value: I256, modulus: i128) -> I256 {
    value.rem_euclid(modulus * ten(SCALE))
}

fn rounded(value: I256, decimals: u32) -> I256 {
    let unit = ten(SCALE - decimals);
    (value + value.signum() * unit / 2) / unit * unit
}

fn cents(value: I256) -> i64 {
    (value / ten(SCALE - 2)).as_i64()
}

impl Frame {
    fn record(&self, name: &str) -> Record {
        self.records.get(name).cloned().unwrap_or_default()
    }

    fn number(&self, number: &Number) -> I256 {
        match number {
            Number::Cents(cents) => I256::from(*cents) * ten(SCALE - 2),
            Number::Field(record, 'S') => I256::from(self.record(record).sub_key) * ten(SCALE),
            Number::Field(record, _) => self.number(&Number::Cents(self.record(record).cents)),
            Number::Variable => self.variable,
            Number::Kept(keep) => self.kept[*keep],
            Number::Rounded(number, decimals) => rounded(self.number(number), *decimals),
            Number::Binary(a, operator, b) => match (self.number(a), operator, self.number(b)) {
                (a, '+', b) => a + b,
                (a, '-', b) => a - b,
                (a, '*', b) => a * b / ten(SCALE),
                (a, _, b) => a * ten(20) / (b.abs() + ten(SCALE)) * ten(SCALE - 20),
            },
        }
    }

    fn test(&self, test: &Test) -> bool {
        match test {
            Test::Below(a, b) => self.number(a) < self.number(b),
            Test::TextBelow(record, text) => rank(self.record(record).text) < rank(text),
            Test::Found(alias) => self.records.contains_key(alias),
        }
    }
}
