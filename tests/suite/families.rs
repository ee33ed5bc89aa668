//! Entities with different common keys, in one repository.

use std::collections::BTreeMap;

use fastrand::Rng;
use keyroll::{Date, Roll};

use crate::bytes::ebcdic;
use crate::model::{export, open, seeds};
use crate::sandbox::Sandbox;

/// A record has its own key, the key of a record of the other family, and a value.
const COPYBOOK: &str = "01 R. 05 K PIC 99. 05 OTHER PIC 99. 05 V PIC 9(4).";
const DEFINITION: &str = "repository.views = ['v']
[entity]
order = { copybook = 'c.cpy', kind = 'event', key = ['K'] }
person = { family = 'people', copybook = 'c.cpy', kind = 'current', key = ['K'] }
spent = { family = 'people', copybook = 'c.cpy', kind = 'virtual', key = ['K'] }";
const VIEWS: &str = "
VIEW pass-on READS order FROM FEED
  LOOKUP p IN person KEY({OTHER}) BEFORE
  RECORD spent SET K = {OTHER} SET OTHER = {K} SET V = {V}
  WRITE(DEST=ENTITY={spent})
  SET V = {p.V}
  WRITE(DEST=FILE={before})
ENDVIEW
VIEW add-up READS spent
  LOOKUP p IN person
  RECORD person FROM INPUT SET V = {p.V} + {V}
  WRITE(DEST=ENTITY={person})
ENDVIEW
VIEW after READS before
  LOOKUP p IN person KEY({K}) REQUIRED
  RECORD person FROM p
  WRITE(DEST=DEFAULT)
ENDVIEW";

fn repository() -> Sandbox {
    let sandbox = Sandbox::with_copybook(COPYBOOK);
    sandbox.write("keyroll.toml", DEFINITION).write("v", VIEWS).ok("init");
    sandbox
}

fn bytes(records: impl IntoIterator<Item = [u32; 3]>) -> Vec<u8> {
    records
        .into_iter()
        .flat_map(|[key, other, value]| ebcdic(&format!("{key:02}{other:02}{value:04}")))
        .collect()
}

#[test]
fn families_look_into_each_other_and_write_to_each_other_night_after_night() {
    for seed in seeds() {
        let (random, sandbox) = (&mut Rng::with_seed(seed), repository());
        let (mut people, mut all_orders) = (BTreeMap::<u32, [u32; 3]>::new(), Vec::new());
        for (year, month, day) in [(2025, 12, 30), (2026, 1, 2), (2026, 1, 6), (2026, 2, 2)] {
            let count = random.usize(..30);
            let mut orders: Vec<_> =
                (0..count).map(|_| [20, 40, 9].map(|end| random.u32(..end))).collect();
            orders.sort_by_key(|order| order[0]);
            let keys: Vec<_> = (0..40).filter(|_| random.u8(..8) == 0).collect();
            let fed: Vec<_> = keys.into_iter().map(|key| [key, 0, random.u32(..99)]).collect();
            sandbox.write("o", bytes(orders.clone())).write("p", bytes(fed.clone()));
            let date = Date::constant(year, month, day);
            let roll =
                Roll::new(date).feed("order", sandbox.path("o")).feed("person", sandbox.path("p"));
            let books = open(&sandbox, random);
            books.roll(&roll).unwrap();

            let value =
                |people: &BTreeMap<u32, [u32; 3]>, key| people.get(&key).map_or(0, |own| own[2]);
            let before =
                bytes(orders.iter().map(|&[key, other, _]| [other, key, value(&people, other)]));
            people.extend(fed.iter().map(|person| (person[0], *person)));
            for &[key, other, amount] in &orders {
                people.insert(other, [other, key, value(&people, other) + amount]);
            }
            let after = bytes(orders.iter().map(|order| people[&order[1]]));
            all_orders.extend(orders);
            all_orders.sort_by_key(|order| order[0]);
            assert!(sandbox.read(&format!("out/{date}/before.dat")) == before, "seed {seed}");
            assert!(sandbox.read(&format!("out/{date}/after.dat")) == after, "seed {seed}");
            assert!(
                export(&books, "person", None, None) == bytes(people.values().copied()),
                "seed {seed}"
            );
            assert!(
                export(&books, "order", None, None) == bytes(all_orders.clone()),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn families_commit_together_or_not_at_all() {
    let sandbox = repository();
    sandbox.write("o", bytes([[1, 7, 9999]])).ok("roll --date 2026-03-04 --feed order=o");
    assert!(sandbox.ok("get 7 --family people").text().starts_with("person in weekly"));
    assert!(sandbox.ok("get 1").text().starts_with("order in weekly"));
    assert!(sandbox.fails(12, "get 7 --family peple").contains("people"));

    // The orders are merged first, and the sum then overflows in the other family.
    sandbox.write("o", bytes([[2, 7, 1]])).run("roll --date 2026-03-05 --feed order=o").exits(8);
    assert_eq!(sandbox.ok("export order").stdout, bytes([[1, 7, 9999]]));
    sandbox.ok("verify");
    let refusal = sandbox.run("plan --date 2026-03-05 --shards 2 -o plan").exits(12).stderr;
    assert!(refusal.contains("several families"), "{refusal}");
}

#[test]
fn a_cycle_is_refused_and_before_breaks_it() {
    let sandbox = repository();
    let message = sandbox.edit("v", " BEFORE", "").fails(12, "check");
    assert!(message.contains("BEFORE"), "{message}");
    let message =
        sandbox.write("v", VIEWS).edit("v", "person KEY({K})", "person").fails(12, "check");
    assert!(message.contains("the whole key"), "{message}");
}

#[test]
fn writes_that_would_lose_records_are_named_and_the_advice_works() {
    let sandbox = repository();
    sandbox.edit("v", "ENTITY={spent})", "ENTITY={spent}) WRITE(DEST=ENTITY={person})");
    assert!(sandbox.ok("check").stderr.contains("never sees this write"));
    sandbox.edit("keyroll.toml", "kind = 'current'", "kind = 'current', feed.contents = 'full'");
    assert!(sandbox.fails(12, "check").contains("write to a virtual entity"));

    sandbox.write("v", VIEWS).write("p", bytes([[7, 0, 0], [8, 0, 0]]));
    sandbox.ok("roll --date 2026-03-04 --feed person=p");
    sandbox.write("o", bytes([[1, 7, 1], [2, 7, 10]])).ok("roll --date 2026-03-05 --feed order=o");
    assert_eq!(sandbox.ok("export person").stdout, bytes([[7, 2, 11], [8, 0, 0]]));
}
