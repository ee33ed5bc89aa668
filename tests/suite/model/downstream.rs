//! Holds `export --spans` and `changes` against the exports that they must agree with.

use keyroll::{Changes, Date, Export, Format, Repository};
use serde_json::Value;

use super::world::{Entity, Kind};
use crate::sandbox::Sandbox;

pub struct Downstream<'a> {
    pub repository: &'a Repository,
    pub sandbox: &'a Sandbox,
    pub entity: &'a Entity,
    pub place: String,
}

fn rows(bytes: &[u8]) -> Vec<Value> {
    serde_json::Deserializer::from_slice(bytes).into_iter().map(Result::unwrap).collect()
}

fn date(value: &Value) -> Option<Date> {
    value.as_str().map(|text| text.parse().unwrap())
}

impl Downstream<'_> {
    /// `earlier` is a kept roll date, and `last` the latest.
    pub fn check(&self, earlier: Date, last: Date) {
        if self.entity.kind == Kind::Snapshot {
            self.check_spans();
        }
        self.check_changes(earlier, last);
    }

    fn export(&self, set: impl FnOnce(&mut Export)) -> Vec<Value> {
        let (mut request, mut bytes) = (Export::new(&self.entity.name), Vec::new());
        request.format = Some(Format::Jsonl);
        set(&mut request);
        self.repository.export(&request, &mut bytes).unwrap();
        rows(&bytes)
    }

    fn state_on(&self, day: Date) -> Vec<Value> {
        self.export(|request| match self.entity.kind {
            Kind::Snapshot => request.as_of = Some(day),
            _ => request.known_on = Some(day),
        })
    }

    /// An export changes only on the date of a version, so those dates and their eves stand for all.
    fn check_spans(&self) {
        let split = |mut row: Value| {
            let [from, to, is_current] = ["valid_from", "valid_to", "is_current"]
                .map(|name| row.as_object_mut().unwrap().remove(name).unwrap());
            assert_eq!(is_current, to.is_null(), "{}", self.place);
            (date(&from).unwrap(), date(&to), row)
        };
        let spans: Vec<_> =
            self.export(|request| request.spans = true).into_iter().map(split).collect();
        let days = self
            .export(|_| ())
            .into_iter()
            .map(|version| version["DAY"].to_string().parse::<Date>().unwrap());
        for day in days
            .flat_map(|day| [day.yesterday().unwrap(), day])
            .collect::<std::collections::BTreeSet<_>>()
        {
            let valid =
                spans.iter().filter(|(from, to, _)| *from <= day && to.is_none_or(|to| day < to));
            assert!(
                valid.map(|(.., row)| row).eq(&self.state_on(day)),
                "{}, spans on {day}",
                self.place
            );
        }
    }

    fn check_changes(&self, since: Date, until: Date) {
        let mut request = Changes::new(&self.entity.name, since);
        request.until = Some(until);
        self.repository.changes(&request, self.sandbox.path("changes")).unwrap();
        let mut state = self.state_on(since);
        for change in rows(&self.sandbox.read("changes")) {
            let (before, after) = (&change["before"], &change["after"]);
            let operation = if before.is_null() {
                "insert"
            } else if after.is_null() {
                "delete"
            } else {
                "update"
            };
            assert_eq!(change["op"], operation, "{}", self.place);
            assert!(
                date(&change["date"]).is_some_and(|day| since < day && day <= until),
                "{}",
                self.place
            );
            if !before.is_null() {
                state.remove(state.iter().position(|row| row == before).expect(&self.place));
            }
            state.extend(Some(after.clone()).filter(|row| !row.is_null()));
        }
        let [mut applied, mut later] = [state, self.state_on(until)]
            .map(|rows| rows.iter().map(Value::to_string).collect::<Vec<_>>());
        applied.sort();
        later.sort();
        assert!(applied == later, "{}, changes", self.place);
    }
}
