//! One common key with thousands of records, which the buffer handles in ways of its own.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::sandbox::Sandbox;

const COPYBOOK: &str = "01 R. 05 K PIC 9. 05 S PIC 9(5). 05 D PIC 9(8). 05 N PIC 9(5). 05 F PIC X.";

#[derive(Clone, Copy)]
struct Record {
    sub_key: u32,
    date: u32,
    number: u32,
    flag: char,
}

fn text(records: impl IntoIterator<Item = Record>) -> String {
    let line =
        |Record { sub_key, date, number, flag }| format!("1{sub_key:05}{date}{number:05}{flag}");
    records.into_iter().map(line).collect()
}

fn record(sub_key: u32, number: u32) -> Record {
    Record { sub_key, date: 20_260_101, number, flag: 'A' }
}

fn repository(view: &str, master: &str) -> Sandbox {
    let sandbox = Sandbox::with_copybook(COPYBOOK);
    let definition = format!(
        "repository = {{ codepage = 'ascii', views = ['v'] }}
        entity.event = {{ copybook = 'c.cpy', kind = 'event', key = ['K', 'S'] }}
        [entity.master]\ncopybook = 'c.cpy'\nkey = ['K', 'S']\n{master}"
    );
    sandbox.write("keyroll.toml", definition).write("v", view).ok("init");
    sandbox
}

#[test]
fn postings_in_no_order_reach_their_balances() {
    let view = "VIEW post READS event FROM FEED
        LOOKUP old IN master KEY({N})
        RECORD master FROM INPUT SET S = {N} SET N = {old.N} + 1
        WRITE(SOURCE=DATA, DEST=ENTITY={master})
        IF MOD({S}, 2500) = 0 THEN
          LET all = 0 FOR EACH each IN master LET all = {all} + {each.N} ENDFOR
          SET N = {all} WRITE(SOURCE=DATA, DEST=FILE={totals})
        ENDIF ENDVIEW";
    let sandbox = repository(view, "kind = 'current'");
    let mut balances: BTreeMap<_, _> = (0..3000).map(|at| (3 * at, 1)).collect();
    let stored =
        |balances: &BTreeMap<u32, u32>| text(balances.iter().map(|(&key, &sum)| record(key, sum)));
    sandbox.write("old", stored(&balances)).ok("load master old --tier history");
    let random = &mut Rng::with_seed(1);
    let events: Vec<_> = (1..=9000).map(|at| record(at, random.u32(..9000))).collect();
    sandbox.write("feed", text(events.clone())).ok("roll --date 2026-01-02 --feed event=feed");
    events.iter().for_each(|event| *balances.entry(event.number).or_default() += 1);
    assert!(sandbox.ok("export master").text() == stored(&balances));
    let totals = [2500, 5000, 7500].map(|at| record(events[at as usize - 1].number, 3000 + at));
    assert_eq!(sandbox.text("out/2026-01-02/totals.dat"), text(totals));
}

#[test]
fn rejects_leave_the_stored_records_and_the_accepted_ones() {
    let view =
        "VIEW odd READS master FROM FEED IF MOD({N}, 2) = 1 THEN REJECT(\"odd\") ENDIF ENDVIEW
        VIEW high READS master FROM FEED
          IF {N} > 97 THEN LOOKUP next IN master KEY({S} + 1) ENDIF
          IF {N} > 80 THEN REJECT(\"high\") ENDIF ENDVIEW";
    let sandbox = repository(view, "kind = 'current'\nfeed.max_rejects = 9999");
    let mut master: BTreeMap<_, _> = (0..2000).map(|at| (2 * at, record(2 * at, 500))).collect();
    sandbox.write("old", text(master.values().copied())).ok("load master old --tier history");
    let random = &mut Rng::with_seed(2);
    let feed: Vec<_> = (0..3000).map(|at| record(at, random.u32(..100))).collect();
    sandbox
        .write("feed", text(feed.clone()))
        .run("roll --date 2026-01-02 --feed master=feed")
        .exits(4);
    let accepted = feed.into_iter().filter(|fed| fed.number % 2 == 0 && fed.number <= 80);
    master.extend(accepted.map(|fed| (fed.sub_key, fed)));
    assert!(sandbox.ok("export master").text() == text(master.into_values()));
}

#[test]
fn a_lookup_without_a_key_finds_the_live_version_that_took_effect_last() {
    let view = "VIEW v READS event FROM FEED LOOKUP m IN master ASOF {D}
        RECORD event FROM INPUT SET N = {m.N} WRITE(SOURCE=DATA) ENDVIEW";
    let settings = "kind = 'snapshot'\neffective = 'D'\ndeleted = { field = 'F', value = 'D' }";
    let sandbox = repository(view, settings);
    let random = &mut Rng::with_seed(3);
    let date = |random: &mut Rng| 20_250_001 + 100 * random.u32(1..=12) + random.u32(..28);
    let mut versions = BTreeMap::new();
    for number in 1..400 {
        let flag = if random.bool() { 'A' } else { 'D' };
        let version = Record { date: date(random), flag, ..record(random.u32(..25), number) };
        versions.insert((version.sub_key, version.date), version);
    }
    sandbox.write("old", text(versions.values().copied())).ok("load master old --tier history");
    let events: Vec<_> =
        (0..600).map(|at| Record { date: date(random), ..record(at, 0) }).collect();
    sandbox.write("feed", text(events.clone())).ok("roll --date 2026-01-02 --feed event=feed");
    let joined = events.into_iter().map(|event| {
        let in_force =
            (0..25).filter_map(|key| versions.range((key, 0)..=(key, event.date)).last());
        let live = in_force.map(|(_, version)| version).filter(|version| version.flag == 'A');
        let number = live.max_by_key(|version| version.date).map_or(0, |version| version.number);
        Record { number, ..event }
    });
    assert!(sandbox.text("out/2026-01-02/v.dat") == text(joined));
}

#[test]
fn events_inserted_in_no_order_are_found_at_once_and_stored_in_order() {
    let view = "VIEW post READS event FROM FEED
        LOOKUP last IN master KEY({N})
        RECORD master FROM INPUT SET S = {N} SET N = {last.N} + 1
        WRITE(SOURCE=DATA, DEST=ENTITY={master}) ENDVIEW";
    let sandbox = repository(view, "kind = 'event'");
    let random = &mut Rng::with_seed(4);
    let events: Vec<_> = (1..=9000).map(|at| record(at, random.u32(..4000))).collect();
    sandbox.write("feed", text(events.clone())).ok("roll --date 2026-01-02 --feed event=feed");
    let mut counts = BTreeMap::<u32, u32>::new();
    events.iter().for_each(|event| *counts.entry(event.number).or_default() += 1);
    let numbered =
        counts.into_iter().flat_map(|(key, count)| (1..=count).map(move |at| record(key, at)));
    assert!(sandbox.ok("export master").text() == text(numbered));
}
