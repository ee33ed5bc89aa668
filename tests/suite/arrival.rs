//! Records that bring their own dates give the same result in whatever order they arrive.

use fastrand::Rng;

use crate::sandbox::Sandbox;

fn dated(kind: &str) -> Sandbox {
    let sandbox = Sandbox::with_copybook("01 A. 05 K PIC 9. 05 DAY PIC 9(8). 05 V PIC X.");
    let definition = format!(
        "repository.codepage = 'ascii'\n[entity.a]\ncopybook = 'c.cpy'\nkind = '{kind}'\nkey = ['K']
        effective = 'DAY'\ndeleted = {{ field = 'V', value = 'D' }}\nfeed.stamp = 'feed'"
    );
    sandbox.write("keyroll.toml", definition).ok("init");
    sandbox
}

/// Each key has a value on each of five days. They arrive in a shuffled order, over a year's end.
fn shuffled(kind: &str, seed: u64) -> (Sandbox, Vec<Vec<char>>) {
    let random = &mut Rng::with_seed(seed);
    let sandbox = dated(kind);
    let values: Vec<Vec<_>> = (0..10)
        .map(|_| (0..5).map(|_| random.choice(['A', 'A', 'B', 'D']).unwrap()).collect())
        .collect();
    let mut orders = vec![[0, 1, 2, 3, 4]; values.len()];
    orders.iter_mut().for_each(|order| random.shuffle(order));
    for (night, date) in
        ["2025-12-26", "2025-12-29", "2025-12-30", "2026-01-02", "2026-02-02"].iter().enumerate()
    {
        let records = orders.iter().enumerate().map(|(key, order)| {
            format!("{key}2025120{}{}", order[night] + 1, values[key][order[night]])
        });
        sandbox
            .write("feed", records.collect::<String>())
            .ok(&format!("roll --date {date} --feed a=feed"));
    }
    (sandbox, values)
}

#[test]
fn a_snapshot_has_on_each_day_what_its_source_said_of_that_day() {
    for seed in 0..20 {
        let (sandbox, values) = shuffled("snapshot", seed);
        for day in 0..5 {
            let live = values.iter().enumerate().filter(|(_, own)| own[day] != 'D');
            let expected = live.map(|(key, own)| {
                let since = own[..=day]
                    .iter()
                    .rposition(|value| *value != own[day])
                    .map_or(0, |before| before + 1);
                format!("{key}2025120{}{}", since + 1, own[day])
            });
            let exported = sandbox.ok(&format!("export a --as-of 2025-12-0{}", day + 1));
            assert_eq!(exported.text(), expected.collect::<String>(), "seed {seed}, day {day}");
        }
    }
}

#[test]
fn in_a_current_entity_the_latest_date_wins() {
    for seed in 0..20 {
        let (sandbox, values) = shuffled("current", seed);
        let live = values.iter().enumerate().filter(|(_, own)| own[4] != 'D');
        let expected: String = live.map(|(key, own)| format!("{key}{}", own[4])).collect();
        let stored = sandbox.ok("export a").stdout;
        let undated: String =
            stored.chunks(10).flat_map(|record| [record[0], record[9]]).map(char::from).collect();
        assert_eq!(undated, expected, "seed {seed}");
    }
}

#[test]
fn an_older_record_is_a_stale_duplicate() {
    let sandbox = dated("current");
    sandbox.write("new", "120260109A").ok("roll --date 2026-01-10 --feed a=new");
    let report = sandbox
        .write("old", "120260105B")
        .ok("roll --date 2026-01-11 --feed a=old --report -")
        .json();
    assert_eq!(
        ["duplicates", "stale", "changed"].map(|count| report["entities"]["a"][count].as_u64()),
        [1, 1, 0].map(Some)
    );
}
