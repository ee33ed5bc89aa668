//! Many seeded rolls, each compared with a plain model that sorts.
//!
//! `world` makes up a definition and its feeds, `delivery` their files, and `plain` is the model. `KEYROLL_SEEDS=N` runs more
//! seeds than the usual.

mod delivery;
mod plain;
mod world;

use fastrand::Rng;
use jiff::Span;
use keyroll::{Date, Export, Load, Report, Repository, Roll, Settings, Tier};

use crate::sandbox::Sandbox;
use crate::shards::Twin;
use delivery::Delivered;
use plain::Model;
use world::{Kind, Row, World, bytes_of};

pub fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("KEYROLL_SEEDS").map_or(200, |count| count.parse().unwrap())
}

/// Opens the repository on one thread or several, with ranges from one record up.
pub fn open(sandbox: &Sandbox, random: &mut Rng) -> Repository {
    let mut settings = Settings::default();
    settings.threads = random.choice([1, 2, 5]).unwrap();
    settings.range_bytes = random.choice([1, 300, 20_000, 1 << 20]).unwrap();
    settings.sort_memory_bytes = random.choice([1, 8000, 1 << 20]).unwrap();
    Repository::open(sandbox.path(""), settings).unwrap_or_else(|error| panic!("{error}"))
}

pub fn export(
    repository: &Repository,
    name: &str,
    tier: Option<Tier>,
    as_of: Option<Date>,
) -> Vec<u8> {
    let (mut request, mut bytes) = (Export::new(name), Vec::new());
    (request.tier, request.as_of) = (tier, as_of);
    repository.export(&request, &mut bytes).unwrap();
    bytes
}

/// The numbers and the bytes of an entity's rejects, from their files.
fn rejects(sandbox: &Sandbox, report: &Report, entity: &str) -> (Vec<u64>, Vec<u8>) {
    let Some(files) = report.rejects.get(entity) else { return Default::default() };
    let number = |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["record"].as_u64();
    (sandbox.text(&files.reasons).lines().filter_map(number).collect(), sandbox.read(&files.path))
}

fn start(random: &mut Rng) -> (Sandbox, World) {
    let (sandbox, world) = (Sandbox::new(), World::new(random));
    world.write(&sandbox);
    open(&sandbox, random).init().unwrap();
    (sandbox, world)
}

fn run(seed: u64) {
    let random = &mut Rng::with_seed(seed);
    let (sandbox, world) = start(random);
    let mut models: Vec<_> = world.entities.iter().map(Model::new).collect();
    let mut date = Date::constant(2025, 11, 20);
    for model in &mut models {
        for tier in Tier::ALL.into_iter().filter(|_| seed.is_multiple_of(2)) {
            let rows = model.entity.old_file(date, random);
            let mut load = Load::new(
                &model.entity.name,
                sandbox.write("old", bytes_of(&rows)).path("old"),
                tier,
            );
            load.date = Some(date);
            open(&sandbox, random).load(&load).unwrap();
            model.tiers[tier as usize] = rows;
        }
    }
    let mut previous = seed.is_multiple_of(2).then_some(date);
    let twin = seed.is_multiple_of(9).then(|| Twin::of(&sandbox));
    for step in 0..12 {
        let days = random.choice([0, 1, 1, 1, 1, 2, 7, 30, 200]).unwrap();
        date += Span::new().days(days);
        let mut roll = Roll::new(date);
        (roll.supplement, roll.again, roll.allow_deletes) = (step > 0 && days == 0, true, true);
        (roll.into, roll.sort_feeds) =
            (random.choice(Tier::ALL).filter(|_| random.u8(..6) == 0), random.u8(..4) == 0);
        let mut feeds = Vec::new();
        for entity in &world.entities {
            let feed = (random.u8(..5) > 0).then(|| entity.feed(date, roll.sort_feeds, random));
            let file = feed.as_ref().map(|rows| entity.deliver(rows, date, random));
            if let Some(Delivered { bytes, .. }) = &file {
                roll =
                    roll.feed(&entity.name, sandbox.write(&entity.name, bytes).path(&entity.name));
            }
            feeds.push((feed, file.unwrap_or_default()));
        }
        let repository = open(&sandbox, random);
        let rolled = repository
            .roll(&roll)
            .unwrap_or_else(|error| panic!("seed {seed}, step {step}: {error}"));
        if rolled.repeated {
            assert!(roll.supplement);
            continue;
        }
        twin.iter()
            .for_each(|twin| twin.follow(&sandbox, &roll, &rolled.report, random.usize(..5)));
        for (model, (feed, file)) in models.iter_mut().zip(feeds) {
            let (name, due) = (&model.entity.name, plain::due(&world, previous, date));
            let place = format!("seed {seed}, step {step}, {name}");
            assert_eq!(
                rolled.report.entities[name],
                model.roll(date, due, roll.into, feed, file.bad_numbers.len() as u64),
                "{place}"
            );
            assert!(
                rejects(&sandbox, &rolled.report, name) == (file.bad_numbers, file.bad_bytes),
                "{place}"
            );
            for tier in Tier::ALL {
                assert!(
                    export(&repository, name, Some(tier), None)
                        == bytes_of(&model.tiers[tier as usize]),
                    "{place}, {tier}"
                );
            }
            assert!(export(&repository, name, None, None) == bytes_of(&model.export()), "{place}");
            if model.entity.kind == Kind::Snapshot {
                let day = date - Span::new().days(random.i64(0..20));
                assert!(
                    export(&repository, name, None, Some(day)) == bytes_of(&model.as_of(day)),
                    "{place}, as of {day}"
                );
            }
        }
        previous = Some(date);
    }
}

#[test]
fn rolls_equal_the_model() {
    seeds().for_each(run);
}

#[test]
fn the_first_record_out_of_order_is_named_however_the_ranges_fall() {
    let mut refusals = 0;
    for seed in seeds() {
        let random = &mut Rng::with_seed(seed);
        let (sandbox, world) = start(random);
        let (entity, date) = (&world.entities[0], Date::constant(2026, 3, 2));
        let mut rows = entity.feed(date, false, random);
        if rows.is_empty() {
            continue;
        }
        let moved = rows.remove(random.usize(..rows.len()));
        rows.insert(random.usize(..=rows.len()), moved);
        let order = |row: &Row| entity.order(&entity.stamp(row.clone(), date));
        let Some(before) = rows.windows(2).position(|pair| order(&pair[0]) > order(&pair[1]))
        else {
            continue;
        };
        let file = entity.deliver(&rows, date, random);
        let roll =
            Roll::new(date).feed(&entity.name, sandbox.write("feed", file.bytes).path("feed"));
        for _ in 0..4 {
            match open(&sandbox, random).roll(&roll) {
                Err(keyroll::Error::Data(error)) => {
                    assert_eq!(error.record, Some(file.numbers[before + 1]), "seed {seed}: {error}")
                }
                other => panic!("seed {seed}: {other:?}"),
            }
        }
        refusals += 1;
    }
    assert!(refusals > seeds().end / 4);
}
