//! The rule of moves, on seeded copybooks with REDEFINES, several 01s and tables: a field that has a
//! namesake in the target reads the same after the move as before.

use fastrand::Rng;
use keyroll::{FileFormat, RecordType};

use crate::model::seeds;
use crate::sandbox::Sandbox;

const RECORDS: usize = 20;
const AREA_BYTES: usize = 40;
/// The pictures of one kind of field: as it is in the source, and widened.
const PICTURES: [[&str; 2]; 4] = [
    ["X(3)", "X(4)"],
    ["S9(3)", "S9(4)"],
    ["S9(3) COMP-3", "S9(5) COMP-3"],
    ["S9(4) COMP", "S9(9) COMP"],
];

struct Part {
    name: String,
    kind: usize,
    is_table: bool,
    follows_filler: bool,
}

/// A record has `ID` and `TYP`, and then the parts of the branch that `TYP` numbers.
struct Layout {
    branches: Vec<Vec<Part>>,
    /// Each branch is an 01 of its own.
    has_several_records: bool,
}

impl Layout {
    fn new(random: &mut Rng) -> Self {
        let branches = (0..random.usize(2..4)).map(|branch| {
            let parts = (0..random.usize(1..4)).map(|at| Part {
                name: format!("F{branch}-{at}"),
                kind: random.usize(..PICTURES.len()),
                is_table: random.u8(..4) == 0,
                follows_filler: random.bool(),
            });
            parts.collect()
        });
        Self { branches: branches.collect(), has_several_records: random.u8(..3) == 0 }
    }

    /// `shift` bytes come before the branches, and the part named `widened` has its wider picture.
    fn copybook(&self, shift: usize, widened: &str) -> String {
        let added = if shift > 0 { format!("05 PIC X({shift}).\n") } else { String::new() };
        let mut text = format!(
            "01 R. 05 ID PIC 99. 05 TYP PIC 9.\n{added}05 AREA-0.\n10 PIC X({AREA_BYTES}).\n"
        );
        for (number, parts) in self.branches.iter().enumerate() {
            text += &if self.has_several_records {
                format!("01 B{number}. 05 PIC X({}).\n", 3 + shift)
            } else {
                format!("05 B{number} REDEFINES AREA-0.\n")
            };
            let level = if self.has_several_records { "05" } else { "10" };
            for Part { name, kind, is_table, follows_filler } in parts {
                text.extend(follows_filler.then(|| format!("{level} FILLER PIC XX.\n")));
                let occurs = if *is_table { " OCCURS 2" } else { "" };
                text += &format!(
                    "{level} {name} PIC {}{occurs}.\n",
                    PICTURES[*kind][usize::from(name == widened)]
                );
            }
        }
        text
    }

    fn when(&self) -> String {
        let rules: Vec<_> =
            (0..self.branches.len()).map(|number| format!("TYP={number}:B{number}")).collect();
        format!("when = {rules:?}")
    }

    /// Each field of a branch, with its kind.
    fn fields(&self, branch: usize) -> Vec<(String, usize)> {
        let entries = |part: &Part| {
            let subscripts: &[_] = if part.is_table { &["(1)", "(2)"] } else { &[""] };
            subscripts
                .iter()
                .map(|subscript| (format!("{}{subscript}", part.name), part.kind))
                .collect::<Vec<_>>()
        };
        self.branches[branch].iter().flat_map(entries).collect()
    }
}

fn record_type(sandbox: &Sandbox, copybook: &str, codepage: &str) -> RecordType {
    let mut format = FileFormat::new(sandbox.path(copybook));
    format.codepage = codepage.into();
    format.record_type().unwrap()
}

/// Returns how many records were moved, and how many were rejected.
fn check(seed: u64) -> [usize; 2] {
    let random = &mut Rng::with_seed(seed);
    let layout = Layout::new(random);
    let widened = random.choice(["", "", "F0-0", "F1-0"]).unwrap();
    let page = random.choice(["037", "037", "500", "latin1"]).unwrap();
    let has_rules = random.bool();
    let when = if has_rules { layout.when() } else { String::new() };
    let sandbox = Sandbox::with_copybook(&layout.copybook(random.usize(1..4), widened));
    sandbox.write("f.cpy", layout.copybook(0, ""));
    let source = record_type(&sandbox, "f.cpy", page);
    let target = record_type(&sandbox, "c.cpy", "037");
    let mut records = Vec::new();
    let mut values = Vec::new();
    for id in 0..RECORDS {
        let branch = random.usize(..layout.branches.len());
        let mut own =
            vec![("ID".to_owned(), id.to_string()), ("TYP".to_owned(), branch.to_string())];
        for (name, kind) in layout.fields(branch) {
            let text = *random.choice(&["A![", "<|b", "7^]"]).unwrap();
            own.push((
                name,
                if kind == 0 { text.to_owned() } else { random.i32(-999..999).to_string() },
            ));
        }
        let mut record = source.blank();
        own.iter().for_each(|(name, value)| record.set(name, value).unwrap());
        records.push(record.bytes().to_vec());
        values.push(own);
    }
    let case = format!("seed {seed}, {page}, {when}\n{}", sandbox.text("c.cpy"));
    let must_move_all = has_rules || page == "037" && widened.is_empty();
    let count_right = |moved: &[u8]| {
        for record in moved.chunks(target.record_length()).map(|bytes| target.record(bytes)) {
            let id: usize = record.get("ID").unwrap().to_string().parse().unwrap();
            for (name, value) in &values[id] {
                let read = record.get(name).unwrap().to_string();
                assert_eq!(read.trim_matches(['"', ' ']), value, "{name} of record {id}, {case}");
            }
        }
        moved.len() / target.record_length()
    };

    let entity =
        format!("[entity.a]\ncopybook = 'c.cpy'\nkind = 'current'\nkey = ['ID']\n{when}\n");
    let feed = format!(
        "[entity.a.feed]\ncopybook = 'f.cpy'\ncodepage = '{page}'\nmax_rejects = {RECORDS}\n{when}"
    );
    sandbox
        .write("keyroll.toml", format!("{entity}{feed}"))
        .write("in", records.concat())
        .ok("init");
    let roll = sandbox.run("roll --date 2026-03-02 --feed a=in");
    assert!(roll.code == 0 || roll.code == 4 && !must_move_all, "{case}\n{}", roll.transcript());
    let moved = count_right(&sandbox.ok("export a").stdout);
    if moved < RECORDS {
        let reasons = sandbox.text("out/2026-03-02/a.rejects.jsonl");
        assert_eq!(reasons.matches("`when`").count(), RECORDS - moved, "{case}\n{reasons}");
        return [moved, RECORDS - moved];
    }

    let views = format!(
        "repository.views = ['v']\n{entity}[file.in]\npath = 'in'\ncopybook = 'f.cpy'\ncodepage = '{page}'\n{when}"
    );
    sandbox
        .write("keyroll.toml", views)
        .write("v", "VIEW v READS in RECORD a FROM INPUT WRITE(SOURCE=DATA, DEST=DEFAULT) ENDVIEW")
        .ok("run --out o");
    assert_eq!(count_right(&sandbox.read("o/v.dat")), RECORDS, "{case}");

    std::fs::remove_dir_all(sandbox.path("data")).unwrap();
    let before = format!("repository.codepage = '{page}'\n{}", entity.replace("c.cpy", "f.cpy"));
    sandbox.write("keyroll.toml", before).ok("init");
    sandbox.ok("load a in --tier history");
    let migration = sandbox.write("keyroll.toml", entity).run("migrate");
    assert_eq!(migration.code, 0, "{case}\n{}", migration.stderr);
    assert_eq!(count_right(&sandbox.ok("export a").stdout), RECORDS, "{case}");
    [RECORDS, 0]
}

#[test]
fn every_field_of_a_records_branch_reads_the_same_after_a_feed_a_view_and_a_migration() {
    let counts: Vec<_> = seeds().map(check).collect();
    let [moved, rejected] = [0, 1].map(|at| counts.iter().map(|counts| counts[at]).sum::<usize>());
    assert!(moved > rejected && rejected > 0, "{moved} moved, {rejected} rejected");
}
