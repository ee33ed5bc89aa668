//! The manual's commands work, and print what it says. A `text` block after an `sh` block is all
//! that the commands print.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::sandbox::Sandbox;

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

fn page(name: &str) -> String {
    fs::read_to_string(Path::new(PROJECT).join(name)).unwrap()
}

/// Runs a page's commands, but for cargo's, and returns how many blocks that was.
fn follow(name: &str, sandbox: &Sandbox) -> usize {
    let text = page(name);
    let blocks: Vec<_> = text.split("```").skip(1).step_by(2).collect();
    let run = |(at, block): (usize, &&str)| {
        let script = block.strip_prefix("sh\n").filter(|script| !script.starts_with("cargo"))?;
        let expected = blocks.get(at + 1).and_then(|next| next.strip_prefix("text\n"));
        let run = sandbox.shell(&format!("exec 2>&1\n{script}"));
        let printed = run.text();
        let fails = expected.is_some_and(|text| text.starts_with("error:"));
        assert_eq!(run.code == 0, !fails, "{script}{printed}");
        assert_eq!(printed, expected.unwrap_or(printed), "{script}");
        Some(())
    };
    blocks.iter().enumerate().filter_map(run).count()
}

/// The paths of the manual's pages.
fn pages() -> Vec<String> {
    let docs = fs::read_dir(Path::new(PROJECT).join("docs")).unwrap();
    let docs = docs.map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    docs.filter(|name| name.ends_with(".md"))
        .chain(["README.md", "CONTRIBUTING.md"].map(String::from))
        .collect()
}

#[test]
fn every_shell_example_prints_what_its_page_shows() {
    // The examples of views have a test and a repository of their own.
    let names = pages().into_iter().filter(|name| name != "docs/view-examples.md");
    let blocks: usize = names.map(|name| follow(&name, &Sandbox::new())).sum();
    assert!(blocks > 30, "{blocks}");
}

/// The words in `text` that begin with two hyphens and a letter.
fn flags_in(text: &str) -> BTreeSet<String> {
    let words = text.split(|own: char| !own.is_ascii_alphanumeric() && own != '-');
    let is_flag = |word: &&str| {
        word.strip_prefix("--")
            .is_some_and(|name| name.starts_with(|own: char| own.is_ascii_lowercase()))
    };
    words.filter(is_flag).map(String::from).collect()
}

#[test]
fn the_manual_has_every_flag_and_no_other() {
    let sandbox = Sandbox::new();
    let help = sandbox.ok("--help");
    let commands =
        help.text().lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let commands = commands.filter(|word| word.starts_with(char::is_lowercase));
    let real = flags_in(
        &commands
            .map(|command| sandbox.ok(&format!("{command} --help")).text().to_owned())
            .collect::<String>(),
    );
    let written = flags_in(&pages().iter().map(|name| page(name)).collect::<String>());
    // Those of cargo, of Spark and of the scripts.
    let others = flags_in(
        "--against --generate --help --keyroll --locked --only --open --path --quick --repository --rounds --shuffle --skip-rivals",
    );
    let mismatched: Vec<_> =
        real.symmetric_difference(&written).filter(|flag| !others.contains(*flag)).collect();
    assert!(mismatched.is_empty(), "{mismatched:?}");
}

#[test]
fn the_manual_has_every_setting() {
    let manual: String = pages().iter().map(|name| page(name)).collect();
    let source = page("src/definition/syntax.rs");
    let tables =
        source.split("\n\n").filter(|item| item.contains("Table {") || item.contains("Table,"));
    let field = |line: &str| {
        Some(
            line.trim()
                .trim_start_matches("pub ")
                .split_once(": ")?
                .0
                .trim_start_matches('_')
                .to_owned(),
        )
    };
    let names = tables.flat_map(str::lines).filter(|line| line.ends_with(',')).filter_map(field);
    let names: Vec<_> = names
        .filter(|name| name.chars().all(|own| own.is_ascii_lowercase() || own == '_'))
        .collect();
    let is_named = |name: &&String| {
        [format!("`{name}`"), format!("`{name} ="), format!("{name}.NAME"), format!(".{name}]")]
            .iter()
            .any(|form| manual.contains(form))
    };
    let missing: Vec<_> = names.iter().filter(|name| !is_named(name)).collect();
    assert!(names.len() > 60 && missing.is_empty(), "{missing:?} of {}", names.len());
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        let is_kept = |c: &char| c.is_alphanumeric() || " -_".contains(*c);
        heading.chars().filter(is_kept).collect::<String>().trim().to_lowercase().replace(' ', "-")
    };
    for name in pages() {
        for rest in page(&name).split("](").skip(1) {
            let link = rest.split_once(')').unwrap().0;
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let own = Path::new(PROJECT).join(&name);
            let target = if file.is_empty() { own } else { own.with_file_name(file) };
            assert!(target.exists(), "{name}: {link}");
            let has_heading = || {
                let text = fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == wanted)
            };
            assert!(wanted.is_empty() || has_heading(), "{name}: {link}");
        }
    }
}

#[test]
fn completions_and_man_pages_know_the_commands() {
    let sandbox = Sandbox::new();
    for shell in ["bash", "zsh", "fish"] {
        assert!(sandbox.ok(&format!("completions {shell}")).text().contains("sort-feeds"));
    }
    assert!(sandbox.ok("man").text().contains(r"keyroll\-rollback(1)"));
    sandbox.ok("man --out man/man1");
    assert!(sandbox.text("man/man1/keyroll-roll.1").contains(r"\-\-sort\-feeds"));
}

/// The first block of `name` that starts with `start`, which includes any language.
fn block(name: &str, start: &str) -> String {
    let text = page(name);
    let found = text.split("```").skip(1).step_by(2).find(|block| block.starts_with(start));
    found.unwrap().split_once('\n').unwrap().1.to_owned()
}

#[test]
fn each_piece_of_a_definition_is_sound_in_a_whole_one() {
    let entities = [
        ("policy", "copybook = 'TXN.cpy'\nkind = 'snapshot'\nkey = ['POLICY-NO']\n"),
        ("transaction", "copybook = 'TXN.cpy'\nkind = 'event'\nkey = ['POLICY-NO']\n"),
    ];
    let mut tried = Vec::new();
    for name in pages().into_iter().filter(|name| page(name).contains("```toml")) {
        assert_eq!(page(&name).matches("```toml").count(), 1, "{name}");
        let mut definition = block(&name, "toml");
        for (entity, settings) in entities {
            let heading = format!("[entity.{entity}]\n");
            if !definition.contains(&heading) {
                definition += &heading;
            }
            definition = definition.replace(&heading, &format!("{heading}{settings}"));
        }
        let sandbox = Sandbox::new();
        sandbox.write("keyroll.toml", definition).write("holds.txt", "P001\n");
        sandbox.write(
            "TXN.cpy",
            "01 T. 05 POLICY-NO PIC X(4). 05 TXN-DATE PIC 9(8). 05 AMOUNT PIC 9(5).",
        );
        sandbox.write(
            "TRAILER.cpy",
            "01 T. 05 REC-TYPE PIC XXX. 05 REC-COUNT PIC 9(5). 05 TOTAL-AMOUNT PIC 9(9).",
        );
        sandbox.write(
            "PARTY.cpy",
            "01 P. 05 PARTY-NO PIC X(4). 05 TYP PIC X. 05 COMPANY PIC X(5). 05 PERSON REDEFINES COMPANY PIC 9(9) COMP-3.",
        );
        sandbox.ok("check");
        tried.push(name);
    }
    assert!(tried.len() >= 4, "{tried:?}");
}

#[test]
fn the_reference_view_numbers_an_invoice_for_each_policy() {
    let sandbox = Sandbox::new();
    sandbox.write("statement.view", block("docs/views.md", "\nVIEW statement"));
    sandbox.write("TXN.cpy", "01 T. 05 POLICY-NO PIC X(4). 05 AMOUNT PIC S9(5)V99.");
    sandbox.write(
        "INVOICE.cpy",
        "01 I. 05 INVOICE-NO PIC 9(6). 05 POLICY-NO PIC X(4). 05 DUE PIC S9(9)V99.",
    );
    sandbox.write(
        "keyroll.toml",
        "repository.views = ['statement.view']
         entity.transaction = { copybook = 'TXN.cpy', kind = 'event', key = ['POLICY-NO'] }
         output.invoice = { copybook = 'INVOICE.cpy', format = 'csv' }",
    );
    sandbox.write("txn.csv", "POLICY-NO,AMOUNT\nP001,1.50\nP001,2.00\nP002,5.00\n").ok("init");
    sandbox.ok("roll --date 2026-03-03 --feed transaction=txn.csv");
    assert_eq!(
        sandbox.text("out/2026-03-03/invoice.csv"),
        "INVOICE-NO,POLICY-NO,DUE\n1,P001,3.50\n2,P002,5.00\n"
    );
}
