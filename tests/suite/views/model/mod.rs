//! Seeded views in one roll, against a plain evaluator, on one thread and several.

mod plain;
mod syntax;

use std::collections::BTreeSet;

use fastrand::Rng;
use keyroll::{Date, Load, Roll, Tier};

use crate::model::{export, open, seeds};
use crate::sandbox::Sandbox;
use crate::shards::Twin;
use plain::{Model, Record};
use syntax::{COPYBOOK, DATES, ENTITIES, Maker, TEXTS, View};

const SCOPES: [&str; 5] =
    ["FROM ALL", "FROM FEED", "FROM weekly, FEED", "FROM history", "ASOF 2026-02-01"];

fn records(random: &mut Rng, entity: &str, most: usize) -> Vec<Record> {
    let record = |_| Record {
        key: random.i64(0..8),
        sub_key: random.i64(0..3),
        date: random.choice(&DATES[..3]).copied().unwrap(),
        flag: random.choice(["A", "A", "A", "D"]).unwrap(),
        text: random.choice(&TEXTS[..2]).unwrap(),
        cents: random.choice([0, 150, -333]).unwrap(),
    };
    let mut records: Vec<_> = (0..most).map(record).collect();
    match entity {
        "rows" => {
            records.sort_by_key(|record| (record.date, record.sub_key));
            records.dedup_by_key(|record| (record.date, record.sub_key));
            records.iter_mut().for_each(|record| record.text = random.choice(TEXTS).unwrap());
            random.shuffle(&mut records);
        }
        _ => records.sort_by_key(|record| (record.key, record.sub_key, record.date)),
    }
    match entity {
        "snapshot" => records.dedup_by_key(|record| (record.key, record.sub_key, record.date)),
        "current" => records.dedup_by_key(|record| (record.key, record.sub_key)),
        _ => {}
    }
    records
}

fn bytes(records: &[Record]) -> Vec<u8> {
    records.iter().flat_map(Record::bytes).collect()
}

/// One more view. `joined` is the view before it, if that writes a token.
fn view(
    random: &mut Rng,
    earlier: &[View],
    joined: Option<&View>,
    has_phases: bool,
    is_sharded: bool,
) -> View {
    let number = earlier.len();
    let written = || earlier.iter().flat_map(|view| view.writes.clone());
    let pipes = written().filter(|name| name.starts_with('p'));
    let sources: Vec<_> =
        ENTITIES.into_iter().chain(["rows"]).map(String::from).chain(pipes).collect();
    let mut source = random.choice(sources).unwrap();
    let mut scope = *random.choice(&SCOPES[..4 + usize::from(source == "snapshot")]).unwrap();
    let mut searchable = vec!["rows".to_owned()];
    if let Some(joined) = joined {
        source = joined.source.clone();
        scope = joined.scope;
        searchable.push(format!("t{}", number - 1));
    }
    let has_buffer = ENTITIES.contains(&&*source);
    let mut writable = vec![format!("o{number}"), format!("p{number}")];
    writable.extend(joined.is_none().then(|| format!("t{number}")));
    if has_buffer {
        searchable.extend(ENTITIES.map(String::from));
        writable
            .extend(ENTITIES.into_iter().chain((!has_phases).then_some("all")).map(String::from));
    }
    let summaries =
        earlier.iter().filter(|view| has_phases && view.summed.is_some() && !view.is_report);
    searchable.extend(summaries.map(|view| view.name.clone()));
    if joined.is_some() && random.bool() {
        source = format!("t{}", number - 1);
    }
    let scope = if ENTITIES.contains(&&*source) { scope } else { "" };
    let name = format!("w{number}");
    let needs = vec![source.clone()];
    let view = View {
        name,
        source,
        scope,
        skip: None,
        body: Vec::new(),
        keeps: Vec::new(),
        at_blocks: Vec::new(),
        summed: None,
        is_report: random.u8(..3) == 0,
        needs,
        writes: Vec::new(),
    };
    let mut maker = Maker { random, view, searchable, writable, aliases: Vec::new() };
    if !maker.view.is_report && maker.random.bool() {
        let is_in_order = !is_sharded && maker.random.u8(..4) > 0;
        maker.add_state(is_in_order);
    }
    maker.view.body = maker.block(2);
    if maker.view.writes.is_empty() {
        maker.view.summed =
            Some(if maker.view.is_report { maker.addend() } else { maker.number(2) });
    }
    maker.view
}

/// Views whose written order is also their running order, in fusions.
fn fusions(random: &mut Rng, is_sharded: bool) -> (Vec<View>, Vec<usize>) {
    let mut views = Vec::<View>::new();
    let mut starts = Vec::new();
    let has_phases = random.bool();
    while views.len() < 6 {
        let token = format!("t{}", views.len().wrapping_sub(1));
        let joined = views.last().filter(|last| last.writes.contains(&token));
        let next = view(random, &views, joined, has_phases, is_sharded);
        let is_needed = |name: &String| {
            views.iter().any(|view| view.needs.contains(name) && !view.writes.contains(name))
        };
        // A view of a later phase would run after those below it, so it ends the list.
        if views.last().is_some_and(|last| last.needs.iter().any(|need| need.starts_with('w'))) {
            break;
        } else if next.writes.iter().any(is_needed)
            || joined.is_some() && !next.needs.contains(&token)
        {
            continue;
        }
        starts.extend(joined.is_none().then_some(views.len()));
        views.push(next);
    }
    (views, starts)
}

fn run(seed: u64) -> usize {
    let random = &mut Rng::with_seed(seed);
    let sandbox = Sandbox::with_copybook(COPYBOOK);
    let mut model = Model::default();
    let is_sharded = seed.is_multiple_of(3);
    let (views, starts) = fusions(random, is_sharded);
    let text: String = views.iter().map(View::to_string).collect();
    let summary_bytes = random.choice([0, 1 << 20]).unwrap();
    let mut definition =
        format!("repository = {{ views = ['v'], max_summary_bytes = {summary_bytes} }}\n");
    definition +=
        "file.rows = { path = 'rows', copybook = 'c.cpy', key = ['S'], effective = 'D' }\n";
    let deleted = "deleted = { field = 'F', value = 'D' }\nfeed.duplicates = 'last'";
    for (kind, more) in
        ENTITIES.iter().zip([&format!("effective = 'D'\n{deleted}"), deleted, "", ""])
    {
        definition += &format!(
            "[entity.{kind}]\ncopybook = 'c.cpy'\nkind = '{kind}'\nkey = ['K', 'S']\n{more}\n"
        );
    }
    let is_ordered = |name: &&String| name.starts_with('o') && random.u8(..3) == 0;
    let written: BTreeSet<_> = views.iter().flat_map(|view| &view.writes).collect();
    let ordered: Vec<_> = written.into_iter().filter(is_ordered).collect();
    definition
        .extend(ordered.iter().map(|name| format!("[output.{name}]\norder = ['S', 'N desc']\n")));
    let rows = records(random, "rows", 6);
    sandbox.write("keyroll.toml", definition).write("v", &text).write("rows", bytes(&rows));
    model.written.insert("rows".into(), rows.into_iter().map(|row| (0, 0, row)).collect());
    open(&sandbox, random).init().unwrap();
    let mut roll = Roll::new(Date::constant(2026, 3, 4));
    roll.into = random.choice([None, Some(Tier::History)]).unwrap();
    for entity in ENTITIES {
        let stored = if entity == "virtual" { 0 } else { 12 };
        let parts = [stored, stored, 8].map(|most| records(random, entity, most));
        for (tier, records) in
            [Tier::History, Tier::Weekly].into_iter().zip(&parts).filter(|_| stored > 0)
        {
            open(&sandbox, random)
                .load(&Load::new(entity, sandbox.write("old", bytes(records)).path("old"), tier))
                .unwrap();
        }
        roll = roll.feed(entity, sandbox.write(entity, bytes(&parts[2])).path(entity));
        model.entities.insert(entity, parts);
    }
    let repository = open(&sandbox, random);
    let twin = is_sharded.then(|| Twin::of(&sandbox));
    let report = repository
        .roll(&roll)
        .unwrap_or_else(|error| panic!("seed {seed}: {error}\n{text}"))
        .report;

    if let Some(twin) = twin {
        twin.follow(&sandbox, &roll, &report, 3);
    }

    let numbered: Vec<_> = views.iter().enumerate().collect();
    numbered.chunk_by(|_, (next, _)| !starts.contains(next)).for_each(|group| model.run(group));
    model.written.entry("all".into()).or_default().sort_by_key(|&(key, view, _)| (key, view));
    for name in ordered {
        let records = model.written.entry(name.clone()).or_default();
        records.sort_by_key(|(.., record)| (record.sub_key, -record.cents));
    }
    for entity in &ENTITIES[..3] {
        assert!(
            export(&repository, entity, None, None) == bytes(&model.exported(entity, None)),
            "seed {seed}, {entity}\n{text}"
        );
    }
    for (name, output) in &report.outputs {
        let expected: Vec<_> = model
            .written
            .get(name)
            .into_iter()
            .flatten()
            .flat_map(|(.., record)| record.bytes())
            .collect();
        assert!(sandbox.read(&output.path) == expected, "seed {seed}, {name}\n{text}");
    }
    for (name, pipe) in &report.pipes {
        assert_eq!(
            pipe.written,
            model.written.get(name).map_or(0, Vec::len) as u64,
            "seed {seed}, {name}\n{text}"
        );
    }
    report.outputs.values().map(|output| output.records as usize).sum()
}

#[test]
fn compiled_views_equal_the_plain_evaluator() {
    let records: usize = seeds().map(run).sum();
    assert!(records > 20 * seeds().count(), "the views hardly wrote anything: {records}");
}
