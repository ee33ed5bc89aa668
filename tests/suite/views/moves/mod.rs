//! Seeded pairs of layouts: a feed with its own copybook and a view's WRITE must move a record
//! alike, or find the same fault in it.

mod branches;
mod layouts;

use fastrand::Rng;

use crate::model::seeds;
use crate::sandbox::Sandbox;
use layouts::Pair;

const RECORDS: usize = 40;
/// Each bad record takes a run of the view, so only the first few are tried.
const TRIED_REJECTS: usize = 4;
const ROLL: &str = "roll --date 2026-03-02 --feed a=in.dat";

fn repository(pair: &Pair, tables: &str) -> Sandbox {
    let sandbox = Sandbox::with_copybook(&pair.target_copybook());
    let definition = format!("repository.codepage = '{}'\n{tables}", pair.target_page.name);
    sandbox.write("f.cpy", pair.source_copybook()).write("keyroll.toml", definition);
    sandbox
}

fn with_feed(pair: &Pair) -> Sandbox {
    let tables = format!(
        "[entity.a]\ncopybook = 'c.cpy'\nkind = 'current'\nkey = ['ID']
         feed = {{ copybook = 'f.cpy', codepage = '{}', max_rejects = {RECORDS} }}",
        pair.source_page.name
    );
    repository(pair, &tables)
}

fn with_view(pair: &Pair) -> Sandbox {
    let tables = format!(
        "repository.views = ['v.view']\noutput.v.copybook = 'c.cpy'
         file.in = {{ path = 'in.dat', copybook = 'f.cpy', codepage = '{}' }}",
        pair.source_page.name
    );
    let sandbox = repository(pair, &tables);
    sandbox.write("v.view", "VIEW v READS in ENDVIEW");
    sandbox
}

/// The lines of the feed's rejects file.
fn rejects(feed: &Sandbox) -> Vec<serde_json::Value> {
    let lines = std::fs::read_to_string(feed.path("out/2026-03-02/a.rejects.jsonl"));
    lines.unwrap_or_default().lines().map(|line| line.parse().unwrap()).collect()
}

/// The start of a view's message for the fault that `reject` describes.
fn as_message(reject: &serde_json::Value) -> String {
    let field = reject["field"].as_str().map(|field| format!(", field {field}"));
    let reason = reject["reason"].as_str().unwrap().replace("`its feed`", "`in`");
    let reason = reason.replace("the entity `a`", "the output `v`");
    let reason = reason.replace("; found:", "\n  found:").replace("; expected:", "\n  expected:");
    let reason = reason.replace("; note:", "\n  note:");
    format!("{}: {reason}\n  view: ", field.unwrap_or_default())
}

#[derive(Default)]
struct Totals {
    moved: usize,
    rejected: usize,
}

fn compare(seed: u64, totals: &mut Totals) {
    let mut random = Rng::with_seed(seed);
    let pair = Pair::new(&mut random);
    let records: Vec<_> = (0..RECORDS).map(|id| pair.record(&mut random, id)).collect();
    let case = format!("seed {seed}\n{}\n{}", pair.source_copybook(), pair.target_copybook());
    let feed = with_feed(&pair);
    let view = with_view(&pair);
    feed.write("in.dat", records.concat()).ok("init");
    let roll = feed.run(ROLL);
    assert!(roll.code <= 4, "{case}\n{}", roll.stderr);

    let rejects = rejects(&feed);
    let index = |reject: &serde_json::Value| reject["record"].as_u64().unwrap() as usize - 1;
    for reject in rejects.iter().take(TRIED_REJECTS) {
        let message = view.write("in.dat", &records[index(reject)]).fails(8, "run --out o");
        assert!(message.contains(&as_message(reject)), "{case}\n{reject}\n{message}");
    }

    let is_good = |at: &usize| rejects.iter().all(|reject| index(reject) != *at);
    let good: Vec<_> = (0..RECORDS).filter(is_good).flat_map(|at| records[at].clone()).collect();
    let run = view.write("in.dat", good).run("run --out o");
    assert_eq!(run.code, 0, "{case}\n{}", run.stderr);
    assert!(feed.ok("export a").stdout == view.read("o/v.dat"), "{case}");
    totals.moved += RECORDS - rejects.len();
    totals.rejected += rejects.len();
}

#[test]
fn a_feed_and_a_write_move_records_alike() {
    let mut totals = Totals::default();
    for seed in seeds() {
        compare(seed, &mut totals);
    }
    let Totals { moved, rejected } = totals;
    assert!(moved > rejected && rejected > moved / 20, "{moved} moved, {rejected} rejected");
}
