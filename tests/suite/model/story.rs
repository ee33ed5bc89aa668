//! One seed's nights: rolls, supplements, reruns, late and replaced feeds, migrations, erasures and amendments.

use fastrand::Rng;
use jiff::Span;
use keyroll::{Amend, Counts, Date, Erase, Export, Load, Migrate, Report, Roll, Tier};

use super::delivery::Delivered;
use super::downstream::Downstream;
use super::plain::{self, Model};
use super::world::{KEEP, Kind, Row, Value, World, bytes_of};
use super::{export, open, start};
use crate::sandbox::Sandbox;
use crate::shards::Twin;

const FIRST_DAY: Date = Date::constant(2025, 11, 20);

/// A roll, as the model needs it. A late feed changes the nights, and the model goes through them anew.
#[derive(Clone)]
struct Night {
    date: Date,
    into: Option<Tier>,
    /// For each entity that has a feed: its good records, and the number of its bad ones.
    feeds: Vec<Option<(Vec<Row>, u64)>>,
    /// The amendments after it: the entity, the record that was removed, and any that was added.
    amendments: Vec<(usize, Row, Option<Row>)>,
}

struct Story<'a> {
    sandbox: Sandbox,
    world: &'a World,
    random: Rng,
    /// The models and the date before the first night.
    loaded: (Vec<Model<'a>>, Option<Date>),
    models: Vec<Model<'a>>,
    nights: Vec<Night>,
    last_roll: Option<Roll>,
    /// The seed and the step, for messages.
    place: String,
    files: usize,
    has_erased: bool,
}

impl Story<'_> {
    fn load(&mut self) {
        for model in &mut self.models {
            for tier in Tier::ALL {
                let rows = model.entity.old_file(FIRST_DAY, &mut self.random);
                let mut load = Load::new(
                    &model.entity.name,
                    self.sandbox.write("old", bytes_of(&rows)).path("old"),
                    tier,
                );
                load.date = Some(FIRST_DAY);
                open(&self.sandbox, &mut self.random).load(&load).unwrap();
                model.tiers[tier as usize] = rows;
            }
        }
        self.loaded = (self.models.clone(), Some(FIRST_DAY));
    }

    /// Makes up a feed for the entity at `at`, and adds its file to `roll`.
    fn feed(&mut self, at: usize, roll: &mut Roll) -> (Vec<Row>, Delivered) {
        let entity = &self.world.entities[at];
        let rows = entity.feed(roll.date, roll.sort_feeds, &mut self.random);
        let file = entity.deliver(&rows, roll.date, &mut self.random);
        self.files += 1;
        let name = format!("feed-{}", self.files);
        roll.feeds.push((entity.name.clone(), self.sandbox.write(&name, &file.bytes).path(&name)));
        (rows, file)
    }

    /// Has the models go through the night at `at`, and returns their counts.
    fn follow(&mut self, at: usize) -> Vec<Counts> {
        let previous = self.nights[..at].last().map(|night| night.date).or(self.loaded.1);
        let Night { date, into, feeds, .. } = &self.nights[at];
        let due = plain::due(self.world, previous, *date);
        let roll = |(model, feed): (&mut Model, Option<(Vec<Row>, u64)>)| {
            let (rows, rejected) = feed.unzip();
            model.roll(*date, due, *into, rows, rejected.unwrap_or(0))
        };
        self.models.iter_mut().zip(feeds.clone()).map(roll).collect()
    }

    /// Has the models go through the first `count` nights anew, with their amendments. There are no counts if
    /// one of those cannot be made.
    fn follow_anew(&mut self, count: usize) -> Option<Vec<Vec<Counts>>> {
        self.models = self.loaded.0.clone();
        let night = |at| {
            let counts = self.follow(at);
            let mut amendments = self.nights[at].amendments.iter();
            amendments
                .all(|(entity, old, new)| self.models[*entity].amend(old, new.as_ref()))
                .then_some(counts)
        };
        (0..count).map(night).collect()
    }

    fn check_counts(&self, report: &Report, counts: Vec<Counts>) {
        for (entity, mut counts) in self.world.entities.iter().zip(counts) {
            // A tier is also written when only confirmations move into it, and the model has those in no tier.
            let written = &report.entities[&entity.name].written;
            if entity.own_dates && counts.written.iter().all(|tier| written.contains(tier)) {
                counts.written.clone_from(written);
            }
            assert_eq!(report.entities[&entity.name], counts, "{}, {}", self.place, entity.name);
        }
    }

    fn check_store(&mut self, date: Date) {
        let repository = open(&self.sandbox, &mut self.random);
        for model in &self.models {
            let name = &model.entity.name;
            let place = format!("{}, {name}", self.place);
            for tier in Tier::ALL {
                assert!(
                    export(&repository, name, Some(tier), None)
                        == bytes_of(&model.tiers[tier as usize]),
                    "{place}, {tier}"
                );
            }
            assert!(export(&repository, name, None, None) == bytes_of(&model.export()), "{place}");
            if model.entity.kind == Kind::Snapshot {
                let day = date - Span::new().days(self.random.i64(0..20));
                assert!(
                    export(&repository, name, None, Some(day)) == bytes_of(&model.as_of(day)),
                    "{place}, as of {day}"
                );
            }
        }
    }

    fn submit(&mut self, roll: &Roll) -> Option<Report> {
        let rolled = open(&self.sandbox, &mut self.random)
            .roll(roll)
            .unwrap_or_else(|error| panic!("{}: {error}", self.place));
        (!rolled.repeated).then_some(rolled.report)
    }

    fn roll(&mut self, date: Date, twin: Option<&Twin>) {
        let mut roll = Roll::new(date);
        roll.supplement = self.nights.last().is_some_and(|night| night.date == date);
        roll.again = roll.supplement;
        roll.allow_deletes = true;
        roll.into = self.random.choice(Tier::ALL).filter(|_| self.random.u8(..6) == 0);
        roll.sort_feeds = self.random.u8(..4) == 0;
        let feeds: Vec<_> = (0..self.models.len())
            .map(|at| (self.random.u8(..5) > 0).then(|| self.feed(at, &mut roll)))
            .collect();
        let Some(report) = self.submit(&roll) else { return assert!(roll.supplement) };
        twin.iter()
            .for_each(|twin| twin.follow(&self.sandbox, &roll, &report, self.random.usize(..5)));
        for (entity, feed) in self.world.entities.iter().zip(&feeds) {
            let bad =
                feed.as_ref().map(|(_, file)| (file.bad_numbers.clone(), file.bad_bytes.clone()));
            assert!(
                rejects(&self.sandbox, &report, &entity.name) == bad.unwrap_or_default(),
                "{}",
                self.place
            );
        }
        let feeds = feeds
            .into_iter()
            .map(|feed| feed.map(|(rows, file)| (rows, file.bad_numbers.len() as u64)));
        self.nights.push(Night {
            date,
            into: roll.into,
            feeds: feeds.collect(),
            amendments: Vec::new(),
        });
        let counts = self.follow(self.nights.len() - 1);
        self.check_counts(&report, counts);
        for Model { entity, expired, .. } in &self.models {
            let file = report.outputs.get(&format!("{}.expired", entity.name));
            assert!(
                file.map(|file| self.sandbox.read(&file.path)).unwrap_or_default()
                    == bytes_of(expired),
                "{}",
                self.place
            );
        }
        self.last_roll = Some(roll);
    }

    /// The last roll does nothing when it is run again, even without `--again`.
    fn rerun(&mut self) {
        let Some(mut roll) = self.last_roll.clone() else { return };
        roll.again = false;
        assert!(self.submit(&roll).is_none(), "{}", self.place);
    }

    /// Adds a feed to one of the latest dates or to a day between them, or replaces one.
    fn late(&mut self) {
        let mut dates: Vec<_> = self.nights.iter().rev().map(|night| night.date).collect();
        dates.dedup();
        dates.truncate(KEEP);
        let day_before = dates[0].yesterday().unwrap();
        dates.extend(Some(day_before).filter(|day| dates.last() < Some(day)));
        let mut roll = Roll::new(self.random.choice(dates).unwrap());
        let nights_before = self.nights.clone();
        let first = self.nights.partition_point(|night| night.date < roll.date);
        if self.nights[first].date != roll.date {
            self.nights.insert(
                first,
                Night {
                    date: roll.date,
                    into: None,
                    feeds: vec![None; self.models.len()],
                    amendments: Vec::new(),
                },
            );
        }
        let at = self.random.usize(..self.models.len());
        let entity = &self.world.entities[at];
        roll.late = true;
        roll.allow_deletes = true;
        roll.instead =
            entity.kind != Kind::Event && entity.duplicates == "error" || self.random.bool();
        let (rows, file) = self.feed(at, &mut roll);
        let rolled = open(&self.sandbox, &mut self.random).roll(&roll);
        if rolled.as_ref().is_ok_and(|rolled| rolled.repeated) {
            return assert!(rows.is_empty(), "{}", self.place);
        }
        let had_it = self
            .nights
            .iter()
            .position(|night| night.date == roll.date && night.feeds[at].is_some());
        let target = had_it.filter(|_| roll.instead).unwrap_or(first);
        for night in self.nights.iter_mut().filter(|night| roll.instead && night.date == roll.date)
        {
            night.feeds[at] = None;
        }
        let (all_rows, rejected) = self.nights[target].feeds[at].get_or_insert_default();
        all_rows.extend(rows);
        *rejected += file.bad_numbers.len() as u64;
        let Some(mut counts) = self.follow_anew(self.nights.len()) else {
            assert!(
                rolled.unwrap_err().to_string().contains("cannot be made again"),
                "{}",
                self.place
            );
            self.nights = nights_before;
            self.follow_anew(self.nights.len()).unwrap();
            return;
        };
        let report = rolled.unwrap_or_else(|error| panic!("{}: {error}", self.place)).report;
        assert!(self.submit(&roll).is_none(), "{}", self.place);
        // A sifted copy has fewer records to count.
        if !(self.has_erased && self.world.keeps_feeds) {
            self.check_counts(&report, counts.swap_remove(first));
        }
        self.last_roll = None;
    }

    /// An entity, and one of the records that an export of it has.
    fn any_record(&mut self) -> Option<(usize, Row)> {
        let at = self.random.usize(..self.models.len());
        Some((at, self.random.choice(self.models[at].export())?))
    }

    fn erase(&mut self, twin: Option<&Twin>) {
        let Some((at, row)) = self.any_record() else { return };
        let key = self.models[at].entity.common_key(&row);
        if self
            .world
            .entities
            .iter()
            .any(|own| own.retained_days.is_some() && own.held.contains(&key))
        {
            return;
        }
        let request = Erase::new(&key.iter().map(Value::typed).collect::<Vec<_>>());
        let repository = open(&self.sandbox, &mut self.random);
        let erased =
            repository.erase(&request).unwrap_or_else(|error| panic!("{}: {error}", self.place));
        assert!(repository.erase(&request).unwrap().repeated, "{}", self.place);
        twin.iter().for_each(|twin| _ = open(&twin.0, &mut self.random).erase(&request).unwrap());
        for (model, loaded) in self.models.iter_mut().zip(&mut self.loaded.0) {
            assert_eq!(
                erased.entities[&model.entity.name].removed,
                model.erase(&key),
                "{}",
                self.place
            );
            loaded.erase(&key);
        }
        self.has_erased = true;
    }

    /// Removes a record, or gives it another payload, an earlier date, or another key under its common key.
    fn amend(&mut self, twin: Option<&Twin>) {
        let Some((at, old)) = self.any_record() else { return };
        let entity = &self.world.entities[at];
        let mut others = (0..200).map(|_| entity.row(old.date, &mut self.random));
        let relative = others.find(|row| entity.common_key(row) == entity.common_key(&old));
        let earlier = old.clone().with(old.date.yesterday().unwrap(), old.deleted);
        let changes = [None, Some(old.clone().with_other_payload()), Some(earlier), relative];
        let new = self.random.choice(changes).unwrap();
        self.files += 1;
        let mut request = Amend::new(&entity.name, format!("number {}", self.files));
        request.remove = Some(self.sandbox.write("remove", &old.bytes).path("remove"));
        request.add = new.as_ref().map(|new| self.sandbox.write("add", &new.bytes).path("add"));
        let repository = open(&self.sandbox, &mut self.random);
        let amended = repository.amend(&request);
        assert_eq!(
            amended.is_ok(),
            self.models[at].amend(&old, new.as_ref()),
            "{}: {amended:?}",
            self.place
        );
        if amended.is_ok() {
            assert!(repository.amend(&request).unwrap().repeated, "{}", self.place);
            twin.iter()
                .for_each(|twin| _ = open(&twin.0, &mut self.random).amend(&request).unwrap());
            self.nights.last_mut().unwrap().amendments.push((at, old, new));
        }
    }

    /// Holds what the store tells of its past against the model as it was after one of the kept dates.
    fn check_past(&mut self) {
        let mut dates: Vec<_> = self.nights.iter().rev().map(|night| night.date).collect();
        dates.dedup();
        let known = self.random.choice(&dates[..dates.len().min(KEEP + 1)]).copied().unwrap();
        self.follow_anew(self.nights.partition_point(|night| night.date <= known)).unwrap();
        let repository = open(&self.sandbox, &mut self.random);
        for model in &self.models {
            let place = format!("{}, {}, known on {known}", self.place, model.entity.name);
            let (mut request, mut bytes) = (Export::new(&model.entity.name), Vec::new());
            request.known_on = Some(known);
            repository.export(&request, &mut bytes).unwrap();
            assert!(bytes == bytes_of(&model.export()), "{place}");
            let downstream = Downstream {
                repository: &repository,
                sandbox: &self.sandbox,
                entity: model.entity,
                place,
            };
            downstream.check(known, dates[0]);
        }
    }

    /// Migrates an entity to a longer record and back. In between, the last roll is still known.
    fn migrate(&mut self) {
        let Some(entity) = self.world.entities.iter().find(|entity| entity.can_move()) else {
            return;
        };
        let mut request = Migrate::new();
        request.allow_loss = true;
        for added in ["05 ADDED PIC S9(5) COMP-3.", ""] {
            self.sandbox.write(&format!("{}.cpy", entity.name), entity.copybook() + added);
            open(&self.sandbox, &mut self.random).migrate(&request).unwrap();
            if self.last_roll.as_ref().is_some_and(|roll| !roll.supplement) {
                self.rerun();
            }
        }
    }
}

/// The numbers and the bytes of an entity's rejects, from their files.
fn rejects(sandbox: &Sandbox, report: &Report, entity: &str) -> (Vec<u64>, Vec<u8>) {
    let Some(files) = report.rejects.get(entity) else { return Default::default() };
    let number = |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["record"].as_u64();
    (sandbox.text(&files.reasons).lines().filter_map(number).collect(), sandbox.read(&files.path))
}

pub fn tell(seed: u64) {
    let mut random = Rng::with_seed(seed);
    let (sandbox, world) = start(&mut random);
    let models: Vec<_> = world.entities.iter().map(Model::new).collect();
    let mut story = Story {
        sandbox,
        world: &world,
        random,
        loaded: (models.clone(), None),
        models,
        nights: Vec::new(),
        last_roll: None,
        place: String::new(),
        files: 0,
        has_erased: false,
    };
    if seed.is_multiple_of(2) {
        story.load();
    }
    // A twin follows in shards, which take no late feeds.
    let twin = seed.is_multiple_of(9).then(|| Twin::of(&story.sandbox));
    let mut date = FIRST_DAY;
    for step in 0..10 {
        story.place = format!("seed {seed}, step {step}");
        date += Span::new().days(story.random.choice([0, 1, 1, 1, 1, 2, 7, 30, 200]).unwrap());
        story.roll(date, twin.as_ref());
        match story.random.u8(..14) {
            0 | 1 => story.rerun(),
            2 | 3 if twin.is_none() => story.late(),
            4 if twin.is_none() => story.migrate(),
            5 => story.erase(twin.as_ref()),
            6 | 7 => story.amend(twin.as_ref()),
            _ => {}
        }
        story.check_store(date);
    }
    story.check_past();
    assert!(
        open(&story.sandbox, &mut story.random).verify().unwrap().damage.is_empty(),
        "seed {seed}"
    );
}
