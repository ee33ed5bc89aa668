//! Many seeded rolls, each compared with a plain model that sorts.
//!
//! `world` makes up a definition and its feeds, `delivery` their files, and `story` what happens
//! night after night. `plain` is the model, and `downstream` holds spans and changes against exports. `KEYROLL_SEEDS=N` runs more seeds than the usual.

mod delivery;
mod downstream;
mod plain;
mod story;
mod world;

use fastrand::Rng;
use keyroll::{Compilation, Date, Export, Repository, Roll, Settings, Tier};

use crate::sandbox::Sandbox;
use world::{Row, World};

pub fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("KEYROLL_SEEDS").map_or(200, |count| count.parse().unwrap())
}

/// Opens the repository on one thread or several, with ranges from one record up.
pub fn open(sandbox: &Sandbox, random: &mut Rng) -> Repository {
    let mut settings = Settings::default();
    settings.threads = random.choice([1, 2, 5]).unwrap();
    settings.range_bytes = random.choice([1, 300, 20_000, 1 << 20]).unwrap();
    settings.sort_memory_bytes = random.choice([1, 8000, 1 << 20]).unwrap();
    settings.compilation = random.choice([Compilation::Always, Compilation::Never]).unwrap();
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

fn start(random: &mut Rng) -> (Sandbox, World) {
    let (sandbox, world) = (Sandbox::new(), World::new(random));
    world.write(&sandbox);
    open(&sandbox, random).init().unwrap();
    (sandbox, world)
}

#[test]
fn rolls_equal_the_model() {
    seeds().for_each(story::tell);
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
